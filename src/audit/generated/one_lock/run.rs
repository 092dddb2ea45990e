//! Runs a program: its workers take turns at random, one command at a time.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;

use super::noise;
use super::program::{Bug, Check, Program, Take, Tokens};
use super::truth::Truth;
use crate::audit::generated::companion::Doing;
use crate::audit::generated::scripts::*;
use crate::audit::generated::server::{Connections, POOL_SIZE, Server};

const LEASE_MS: i64 = 3000;
const LEASE: &str = "3000";
const SLOW_WORK_MS: i64 = 7000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    Renew,
    Release,
}

#[derive(Debug)]
enum Task {
    Begin,
    Take(usize),
    GiveLease(usize),
    Decide,
    Work,
    Reenter,
    /// The first command of a release or a renewal on one node, and the write that may follow.
    Check(Purpose, usize),
    Write(Purpose, usize),
    Stop,
    Wait(i64),
    Other(Vec<String>),
}

#[derive(Default)]
struct Worker {
    tasks: VecDeque<Task>,
    key: usize,
    token: String,
    granted: usize,
    retries: usize,
}

pub struct Run<'a> {
    program: &'a Program,
    server: &'a mut Server,
    rng: Rng,
    workers: Vec<Worker>,
    /// The one whose turn it is.
    turn: usize,
    truth: Truth,
    has_shown_bug: bool,
    has_crashed: bool,
}

impl<'a> Run<'a> {
    /// The rules that the program broke.
    pub fn run(program: &'a Program, server: &'a mut Server, rng: Rng) -> BTreeSet<&'static str> {
        let (workers, truth) = (Vec::new(), Truth::default());
        let (has_shown_bug, has_crashed) = (false, false);
        let mut run =
            Self { program, server, rng, workers, turn: 0, truth, has_shown_bug, has_crashed };
        for _ in 0..program.workers {
            let tasks = (0..program.rounds).map(|_| Task::Begin).collect();
            let token = run.random_token();
            run.workers.push(Worker { tasks, token, ..Worker::default() });
        }
        // In some programs the workers never meet.
        let stickiness = run.rng.choice([0, 50, 80, 100]).unwrap();
        while run.workers.iter().any(|worker| !worker.tasks.is_empty()) {
            if run.worker().tasks.is_empty() || run.rng.u8(..100) >= stickiness {
                run.turn = run.rng.usize(..program.workers);
            }
            if let Some(task) = run.worker().tasks.pop_front() {
                run.perform(task);
            }
        }
        if run.rng.bool() {
            run.advance(2 * LEASE_MS);
        }
        run.truth.finish()
    }

    fn worker(&mut self) -> &mut Worker {
        &mut self.workers[self.turn]
    }

    fn then(&mut self, tasks: impl IntoIterator<Item = Task, IntoIter: DoubleEndedIterator>) {
        tasks.into_iter().rev().for_each(|task| self.worker().tasks.push_front(task));
    }

    fn random_token(&mut self) -> String {
        format!("{:032x}", self.rng.u128(..))
    }

    fn key(&self) -> String {
        self.program.key.replace("{}", &self.workers[self.turn].key.to_string())
    }

    /// `WATCH` needs a connection to itself, which even a multiplexed client then opens.
    fn connection(&mut self, to_itself: bool) -> usize {
        match self.program.connections {
            Connections::Pool if !to_itself => self.rng.usize(..POOL_SIZE),
            Connections::Multiplexed if !to_itself => 0,
            _ => POOL_SIZE + self.turn,
        }
    }

    fn send(&mut self, node: usize, words: &[&str]) -> Option<String> {
        let connection = self.connection(false);
        self.server.send(node, connection, words)
    }

    fn advance(&mut self, ms: i64) {
        self.truth.now_ms += ms;
        self.server.advance(ms);
    }

    fn on_all_nodes(&self, purpose: Purpose) -> impl DoubleEndedIterator<Item = Task> + use<> {
        (0..self.program.nodes).map(move |node| Task::Check(purpose, node))
    }

    fn perform(&mut self, task: Task) {
        let (key, token) = (self.key(), self.worker().token.clone());
        let doing = match &task {
            Task::Take(_) | Task::GiveLease(_) => Doing::Take { waits: self.program.retries > 0 },
            Task::Other(words) if words[1].starts_with(&key) => Doing::Take { waits: false },
            Task::Check(Purpose::Release, _) | Task::Write(Purpose::Release, _) => Doing::Release,
            _ => Doing::Other,
        };
        self.server.now(self.turn, doing);
        match task {
            Task::Begin => self.begin(),
            Task::Take(node) => self.take(node, &key, &token),
            Task::GiveLease(node) => _ = self.send(node, &["PEXPIRE", &key, LEASE]),
            Task::Decide => self.decide(),
            Task::Work => self.work(&key, &token),
            Task::Reenter => {
                self.send(0, &["EVAL", ENTER, "1", &key, &token, LEASE]);
                self.leave(&key, &token);
            }
            Task::Check(purpose, node) => self.check(purpose, node, &key, &token),
            Task::Write(purpose, node) => self.write(purpose, node, &key),
            Task::Stop => self.truth.stops(self.turn),
            Task::Wait(ms) => self.advance(ms),
            Task::Other(words) => {
                _ = self.send(0, &words.iter().map(String::as_str).collect::<Vec<_>>())
            }
        }
    }

    fn begin(&mut self) {
        self.server.begin_task(self.turn);
        (self.worker().key, self.worker().retries) =
            (self.rng.usize(..self.program.keys), self.program.retries);
        self.worker().token = match self.program.tokens {
            Tokens::PerHold => self.random_token(),
            Tokens::PerWorker => self.worker().token.clone(),
            Tokens::WorkerName => format!("worker-{}", self.turn),
            Tokens::Key => self.key(),
            Tokens::Constant(token) => token.into(),
        };
        self.attempt();
        let unique = self.random_token();
        let noise = noise::burst(&mut self.rng, &unique);
        self.then(noise.into_iter().map(Task::Other));
    }

    fn attempt(&mut self) {
        self.worker().granted = 0;
        self.then((0..self.program.nodes).map(Task::Take).chain([Task::Decide]));
    }

    fn take(&mut self, node: usize, key: &str, token: &str) {
        let words: &[&str] = match self.program.take {
            Take::SetNx => &["SET", key, token, "NX", "PX", LEASE],
            Take::SetNxInScript => &["EVAL", SET_NX, "1", key, token, LEASE],
            Take::ExistsThenSetInScript => &["EVAL", EXISTS_THEN_SET, "1", key, token, LEASE],
            Take::Hash => &["EVAL", ENTER, "1", key, token, LEASE],
            Take::Native => &["LOCK.ACQUIRE", key, LEASE],
            Take::NoLease | Take::LeaseInSecondStep => &["SETNX", key, token],
        };
        let Some(answer) = self.send(node, words) else { return };
        self.worker().granted += 1;
        let lease_ms = if self.program.take == Take::NoLease { i64::MAX / 2 } else { LEASE_MS };
        self.truth.granted(self.turn, self.workers[self.turn].key, node, lease_ms);
        if self.worker().granted > self.program.nodes / 2 {
            self.truth.believes(self.turn, self.workers[self.turn].key);
        }
        match self.program.take {
            Take::Native => self.worker().token = answer,
            Take::LeaseInSecondStep => self.then([Task::GiveLease(node)]),
            _ => {}
        }
        if matches!(self.program.take, Take::NoLease | Take::LeaseInSecondStep) {
            self.truth.broken.insert("no-expiry");
        }
        if matches!(self.program.tokens, Tokens::Key | Tokens::Constant(_)) {
            self.truth.broken.insert("shared-token");
        }
    }

    fn decide(&mut self) {
        let program = self.program;
        if self.worker().granted > program.nodes / 2 {
            return self.then([Task::Work]);
        }
        let gives_up = self.worker().retries == 0;
        if !gives_up {
            self.worker().retries -= 1;
            self.advance(2);
            self.attempt();
        }
        // A native lock gives no fence to release with.
        if program.nodes > 1
            || (gives_up && program.releases_when_refused && program.take != Take::Native)
        {
            self.then(self.on_all_nodes(Purpose::Release));
        }
        if program.peeks_when_refused {
            let look = if program.take == Take::Hash { "HLEN" } else { "GET" };
            self.then([Task::Other(vec![look.into(), self.key()])]);
        }
    }

    fn work(&mut self, key: &str, token: &str) {
        let program = self.program;
        if program.has_crash && !std::mem::replace(&mut self.has_crashed, true) {
            return self.crash();
        }
        let other =
            |words: &[&str]| Task::Other(words.iter().map(|word| word.to_string()).collect());
        let mut tasks = Vec::new();
        if program.has_helpers {
            let (owner, fence) = (format!("{key}:owner"), format!("{key}:fence"));
            tasks.push(other(&["SET", &owner, token, "NX", "PX", LEASE]));
            tasks.extend([
                other(&["SETNX", &fence, "0"]),
                other(&["INCR", &fence]),
                other(&["DEL", &owner]),
            ]);
        }
        if program.peeks {
            let peek: &[&str] =
                if program.take == Take::Hash { &["HEXISTS", key, token] } else { &["GET", key] };
            tasks.push(other(peek));
        }
        let shows_bug = !self.has_shown_bug && self.rng.u8(..3) > 0;
        self.has_shown_bug |= shows_bug;
        match program.bug.filter(|_| shows_bug) {
            Some(Bug::EarlyReturn) => {
                self.truth.abandons();
                // Its thread is gone, and another, with a name of its own, takes the next round.
                self.worker().token = self.random_token();
                if program.tokens == Tokens::WorkerName {
                    self.worker().tasks.clear();
                }
                return self.then([Task::Stop]);
            }
            Some(Bug::SlowWork | Bug::SlowWorkThenPlainDelete) => self.advance(SLOW_WORK_MS),
            Some(Bug::NodeRestart) => {
                for node in 0..=program.nodes / 2 {
                    self.truth.restarted(node);
                    self.server.restart(node);
                    // A transaction that was being prepared went with its connection.
                    for worker in &mut self.workers {
                        if let Some(task @ Task::Write(..)) = worker.tasks.front_mut()
                            && let Task::Write(purpose, on) = *task
                            && on == node
                        {
                            *task = Task::Check(purpose, on);
                        }
                    }
                }
            }
            _ if program.take == Take::Hash && program.bug.is_none() => tasks.push(Task::Reenter),
            _ => {}
        }
        if program.renew.is_some() {
            tasks.extend(self.on_all_nodes(Purpose::Renew));
        }
        tasks.extend(self.on_all_nodes(Purpose::Release).chain([Task::Stop]));
        if program.releases_twice {
            tasks.extend(self.on_all_nodes(Purpose::Release));
        }
        self.then(tasks);
        // Others get a turn while it works, even where turns are long.
        if shows_bug && program.bug.is_some() {
            self.turn = self.rng.usize(..program.workers);
        }
    }

    fn crash(&mut self) {
        self.truth.abandons();
        self.worker().tasks = [Task::Stop, Task::Wait(LEASE_MS + 1)].into();
        self.turn = self.rng.usize(..self.program.workers);
    }

    fn leave(&mut self, key: &str, token: &str) -> Option<String> {
        let marker = format!("unlocked:{{{key}}}:{}", self.random_token());
        let answer = self.send(0, &["EVAL", LEAVE, "2", key, &marker, token]);
        self.send(0, &["DEL", &marker]);
        answer
    }

    fn style(&self, purpose: Purpose) -> Check {
        if purpose == Purpose::Release { self.program.release } else { self.program.renew.unwrap() }
    }

    fn check(&mut self, purpose: Purpose, node: usize, key: &str, token: &str) {
        self.truth.acts(self.turn);
        let releases = purpose == Purpose::Release;
        let answer = match (self.program.take, self.style(purpose)) {
            (Take::Hash, _) if releases => self.leave(key, token),
            (Take::Hash, _) => self.send(node, &["EVAL", STAY, "1", key, token, LEASE]),
            (Take::Native, _) if releases => self.send(node, &["LOCK.RELEASE", key, token]),
            (Take::Native, _) => self.send(node, &["LOCK.EXTEND", key, token, LEASE]),
            (_, Check::Script) if releases => self.send(node, &["EVAL", RELEASE, "1", key, token]),
            (_, Check::Script) => self.send(node, &["EVAL", RENEW, "1", key, token, LEASE]),
            (_, Check::Command) if releases => self.send(node, &["DELEX", key, "IFEQ", token]),
            (_, Check::Command) => {
                self.send(node, &["SET", key, token, "IFEQ", token, "PX", LEASE])
            }
            (_, Check::None) => return self.write(purpose, node, key),
            (_, style @ (Check::Watch | Check::Separate)) => {
                let connection = self.connection(style == Check::Watch);
                if style == Check::Watch {
                    self.server.send(node, connection, &["WATCH", key]);
                }
                if self
                    .server
                    .send(node, connection, &["GET", key])
                    .is_some_and(|owner| owner == token)
                {
                    return self.then([Task::Write(purpose, node)]);
                }
                if style == Check::Watch {
                    self.server.send(node, connection, &["UNWATCH"]);
                }
                None
            }
        };
        self.conclude(purpose, node, answer.is_some());
    }

    fn write(&mut self, purpose: Purpose, node: usize, key: &str) {
        self.truth.acts(self.turn);
        let words: &[&str] =
            if purpose == Purpose::Release { &["DEL", key] } else { &["PEXPIRE", key, LEASE] };
        let style = self.style(purpose);
        let answer = if style == Check::Watch {
            let connection = self.connection(true);
            self.server.send(node, connection, &["MULTI"]);
            self.server.send(node, connection, words);
            self.server.send(node, connection, &["EXEC"])
        } else {
            self.truth.broken.insert(match (purpose, style) {
                (Purpose::Renew, _) => "blind-renewal",
                (Purpose::Release, Check::None) => "blind-release",
                (Purpose::Release, _) => "racy-release",
            });
            // A look at the lock before its deletion passes for a check of the owner.
            if purpose == Purpose::Release
                && (self.program.peeks || self.program.peeks_when_refused)
            {
                self.truth.broken.insert("racy-release");
            }
            self.send(node, words)
        };
        self.conclude(purpose, node, answer.is_some());
    }

    fn conclude(&mut self, purpose: Purpose, node: usize, done: bool) {
        let (key, is_late) = (self.worker().key, self.truth.is_late(self.turn));
        self.truth.has_release |= purpose == Purpose::Release && (done || self.program.has_crash);
        match purpose {
            Purpose::Renew if done => self.truth.renewed(self.turn, key, node, LEASE_MS),
            Purpose::Release if done => self.truth.deleted(self.turn, key, node),
            // Its token never reached the server, which saw only a lock left to expire.
            Purpose::Release
                if is_late && matches!(self.program.release, Check::Watch | Check::Separate) =>
            {
                self.truth.abandons();
            }
            _ => {}
        }
        if purpose == Purpose::Release && (done || node + 1 == self.program.nodes) {
            self.truth.stops(self.turn);
        }
    }
}
