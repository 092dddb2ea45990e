//! Random clients, clock moves and faults, through the layers that do no I/O, against a model.
//!
//! After every step each node's locks must be the model's, to the millisecond. So there is at most
//! one holder, no lock outlives its lease, none is lost early, and waiters are served in order.
//! `SIMULATION_SEED=7 cargo test simulation` replays one run.

mod model;

use std::collections::HashMap;

use fastrand::Rng;

use super::{Rig, TestClient};
use model::{Model, Waiter};

const NODES: usize = 2;
const CLIENTS: usize = 10;
const KEYS: usize = 3;
const NIL: &str = "$-1\r\n";
const RELEASE: &str = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) else return 0 end";

struct Simulation {
    random: Rng,
    rig: Rig,
    models: Vec<Model>,
    /// Client `n` talks to node `n % NODES`.
    clients: Vec<TestClient>,
    /// The token that each client last took for each key, which it goes on presenting.
    tokens: HashMap<(usize, usize), String>,
    /// The last fence of each node and key.
    fences: HashMap<(usize, usize), i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Request {
    SetNx,
    Acquire,
    AcquireWaiting,
    Renew,
    Release,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    Expire,
    Advance(i64),
    /// Held by a rule while the clock moves.
    Hold(i64),
    Error,
    Disconnect,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let rig = Rig::new(|config| (config.nodes, config.script_plans) = (NODES, random.bool()));
        let clients = (0..CLIENTS).map(|client| rig.connect(client % NODES)).collect();
        let models = (0..NODES).map(|_| Model::default()).collect();
        Self { random, rig, models, clients, tokens: HashMap::new(), fences: HashMap::new() }
    }

    fn control(&self, line: &str) -> String {
        let reply = self.rig.connect(0).ask(line);
        assert!(reply.starts_with(['+', ':']), "{line}: {reply}");
        reply[1..].trim_end().into()
    }

    fn span_ms(&mut self) -> i64 {
        self.random.choice([1, 2, 20, 63, 64, 65, 200]).unwrap()
    }

    fn step(&mut self) {
        let (client, key, ms) =
            (self.random.usize(..CLIENTS), self.random.usize(..KEYS), self.span_ms());
        let node = client % NODES;
        let model = &mut self.models[node];
        match self.random.u8(..100) {
            0..6 => self.advance(ms),
            6..9 => {
                model.advance(ms);
                self.control(&format!("YARD.CLOCK ADVANCE {ms} NODE {node}"));
            }
            9..12 => {
                self.models.iter_mut().for_each(|model| _ = model.free(key));
                self.control(&format!("YARD.EXPIRE lock:{key}"));
            }
            12..14 => {
                model.lag();
                self.control(&format!("YARD.NODE LAG {node}"));
            }
            14 => {
                model.fail_over();
                self.control(&format!("YARD.NODE FAILOVER {node}"));
            }
            15 => {
                model.restart();
                ["KILL", "START"]
                    .iter()
                    .for_each(|action| _ = self.control(&format!("YARD.NODE {action} {node}")));
            }
            16..18 => {
                self.control(&format!("YARD.NODE PAUSE {node}"));
                self.advance(ms);
                assert_eq!(self.clients[client].receive(), "", "a paused node answers nothing");
                self.control(&format!("YARD.NODE RESUME {node}"));
            }
            18..22 => self.hang_up(client, key),
            _ if model.queue.iter().any(|waiter| waiter.client == client) => {}
            _ => self.request(client, key),
        }
        (0..NODES).for_each(|node| self.check(node));
    }

    fn advance(&mut self, ms: i64) {
        self.models.iter_mut().for_each(|model| model.advance(ms));
        self.control(&format!("YARD.CLOCK ADVANCE {ms}"));
    }

    /// Sometimes just after a lock is freed, so that a grant is on its way to the client.
    fn hang_up(&mut self, client: usize, key: usize) {
        let node = client % NODES;
        let model = &mut self.models[node];
        model.take_waiter(|waiter| waiter.client == client);
        if self.random.bool() {
            model.free(key);
            self.control(&format!("YARD.EXPIRE lock:{key} NODE {node}"));
        }
        self.clients[client] = self.rig.connect(node);
    }

    fn request(&mut self, client: usize, key: usize) {
        use Request::*;
        let node = client % NODES;
        let request = self
            .random
            .choice([
                SetNx,
                Acquire,
                AcquireWaiting,
                AcquireWaiting,
                Renew,
                Release,
                Release,
                Delete,
            ])
            .unwrap();
        let (ttl_ms, wait_ms, ms) = (self.span_ms(), self.span_ms(), self.span_ms());
        let fresh = format!("token-{}", self.random.u64(..));
        let token = self.tokens.get(&(client, key)).cloned().unwrap_or("0".into());
        let is_native = token.parse::<i64>().is_ok();
        let line = match request {
            SetNx => format!("SET lock:{key} {fresh} NX PX {ttl_ms}"),
            Acquire => format!("LOCK.ACQUIRE lock:{key} {ttl_ms}"),
            AcquireWaiting => format!("LOCK.ACQUIRE lock:{key} {ttl_ms} WAIT {wait_ms}"),
            Renew if is_native => format!("LOCK.EXTEND lock:{key} {token} {ttl_ms}"),
            Renew => format!("SET lock:{key} {token} IFEQ {token} PX {ttl_ms}"),
            Release if is_native => format!("LOCK.RELEASE lock:{key} {token}"),
            Release => format!("EVAL \"{RELEASE}\" 1 lock:{key} {token}"),
            Delete => format!("DEL lock:{key}"),
        };
        let mishaps = [
            Mishap::Expire,
            Mishap::Advance(ms),
            Mishap::Hold(ms),
            Mishap::Error,
            Mishap::Disconnect,
        ];
        let mishap = self.random.choice(mishaps).filter(|_| self.random.u8(..4) == 0);
        let is_before = request == AcquireWaiting || self.random.bool();
        let mut reply = self.send(client, &line, mishap, is_before);

        mishap.filter(|_| is_before).inspect(|mishap| self.suffer(*mishap, node, key));
        let is_cut_short = matches!(mishap, Some(Mishap::Error | Mishap::Disconnect));
        let model = &mut self.models[node];
        let succeeds = !(is_before && is_cut_short)
            && match request {
                SetNx => model.acquire(key, Some(&fresh), ttl_ms),
                Acquire | AcquireWaiting => model.acquire(key, None, ttl_ms),
                Renew => model.renew(key, &token, ttl_ms),
                Release => model.release(key, &token),
                Delete => model.free(key),
            };
        if request == AcquireWaiting && !succeeds && !is_cut_short {
            model.queue.push_back(Waiter {
                client,
                key,
                ttl_ms,
                gives_up_ms: model.now_ms + wait_ms,
            });
            return assert_eq!(reply, "", "{line}");
        }
        mishap.filter(|_| !is_before).inspect(|mishap| self.suffer(*mishap, node, key));
        match mishap {
            Some(Mishap::Error) => return assert_eq!(reply, "-ERR cue\r\n"),
            Some(Mishap::Disconnect) => {
                return assert!(reply.is_empty() && self.clients[client].is_closed);
            }
            _ => assert_eq!(
                ![NIL, ":0\r\n"].contains(&&*reply),
                succeeds,
                "{line} under {mishap:?}: {reply}"
            ),
        }
        if succeeds && matches!(request, SetNx | Acquire | AcquireWaiting) {
            reply.retain(|letter| letter.is_ascii_digit());
            self.tokens.insert((client, key), if request == SetNx { fresh } else { reply });
        }
    }

    fn send(
        &mut self,
        client: usize,
        line: &str,
        mishap: Option<Mishap>,
        is_before: bool,
    ) -> String {
        let Some(mishap) = mishap else { return self.clients[client].ask(line) };
        let action = match mishap {
            Mishap::Expire => "EXPIRE".into(),
            Mishap::Advance(ms) => format!("ADVANCE {ms}"),
            Mishap::Hold(_) => "HOLD".into(),
            Mishap::Error => "ERROR cue".into(),
            Mishap::Disconnect => "DISCONNECT".into(),
        };
        let id = self.control(&format!(
            "YARD.FAULT ADD {} * {action}",
            if is_before { "BEFORE" } else { "AFTER" }
        ));
        let reply = self.clients[client].ask(line);
        if let Mishap::Hold(ms) = mishap {
            assert_eq!(reply, "", "{line} is held");
            self.control(&format!("YARD.CLOCK ADVANCE {ms}"));
        }
        self.control(&format!("YARD.FAULT DEL {id}"));
        reply + &self.clients[client].receive()
    }

    fn suffer(&mut self, mishap: Mishap, node: usize, key: usize) {
        match mishap {
            Mishap::Expire => _ = self.models[node].free(key),
            Mishap::Advance(ms) | Mishap::Hold(ms) => {
                self.models.iter_mut().for_each(|model| model.advance(ms))
            }
            Mishap::Error | Mishap::Disconnect => {}
        }
    }

    fn check(&mut self, node: usize) {
        for (Waiter { client, key, .. }, is_granted) in
            std::mem::take(&mut self.models[node].answered)
        {
            let reply = self.clients[client].receive();
            assert_eq!(reply != NIL, is_granted, "client {client} got {reply:?}");
            if is_granted {
                let fence: i64 = reply[1..].trim_end().parse().unwrap();
                assert!(self.fences.insert((node, key), fence).is_none_or(|last| last < fence));
                self.tokens.insert((client, key), fence.to_string());
            }
        }
        for client in (node..CLIENTS).step_by(NODES) {
            assert_eq!(self.clients[client].receive(), "", "client {client} is owed nothing");
            if self.clients[client].is_closed {
                self.clients[client] = self.rig.connect(node);
            }
        }
        let (model, mut observer) = (&mut self.models[node], self.rig.connect(node));
        for key in 0..KEYS {
            let left_ms = model.locks.get(&key).map_or(-2, |lock| lock.ends_ms - model.now_ms);
            assert_eq!(
                observer.ask(&format!("PTTL lock:{key}")),
                format!(":{left_ms}\r\n"),
                "lock:{key}"
            );
            let Some(lock) = model.locks.get_mut(&key) else { continue };
            let token = observer.ask(&format!("GET lock:{key}")).lines().nth(1).unwrap().to_owned();
            assert_eq!(*lock.token.get_or_insert(token.clone()), token, "lock:{key}");
            let waiters = model.queue.iter().filter(|waiter| waiter.key == key).count();
            assert!(
                observer
                    .ask(&format!("LOCK.INFO lock:{key}"))
                    .ends_with(&format!(":{waiters}\r\n"))
            );
        }
    }
}

#[test]
fn locks_behave_as_the_model_says() {
    let seeds = std::env::var("SIMULATION_SEED")
        .map_or(0..=19, |seed| seed.parse().map(|seed| seed..=seed).unwrap());
    for seed in seeds {
        let outcome = std::panic::catch_unwind(|| {
            let mut simulation = Simulation::new(seed);
            (0..400).for_each(|_| simulation.step());
        });
        assert!(outcome.is_ok(), "replay with SIMULATION_SEED={seed}");
    }
}
