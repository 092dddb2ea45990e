//! Many clients increment one counter, by a read and then a write, under one lock.

use std::sync::Barrier;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use redis::{Connection, cmd};

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::TIMEOUT;
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{LOCKYARD, Program, REDIS};
use crate::rounds::alternate;
use crate::server::Server;
use crate::stats::{Samples, figure};
use crate::workload::{RELEASE, digest};

const LOCK: &str = "lock:counter";
const COUNTER: &str = "counter";
const CHANNEL: &str = "released";
const LEASE_MS: u64 = 30_000;

const RELEASE_AND_PUBLISH: &str = "
    if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
    redis.call('publish', ARGV[2], '')
    return redis.call('del', KEYS[1])";

#[derive(Clone, Copy)]
enum Waiting {
    Polled { every_ms: u64 },
    Subscribed,
    Native,
}

const WAYS: [(&str, Program, Waiting); 5] = [
    ("Redis, polled every 50 ms", REDIS, Waiting::Polled { every_ms: 50 }),
    ("Redis, polled every 1 ms", REDIS, Waiting::Polled { every_ms: 1 }),
    ("Redis, woken by pub/sub", REDIS, Waiting::Subscribed),
    ("lockyard, polled every 50 ms", LOCKYARD, Waiting::Polled { every_ms: 50 }),
    ("lockyard, `LOCK.ACQUIRE`", LOCKYARD, Waiting::Native),
];

struct Round {
    increments_per_second: f64,
    waits_ms: Samples,
}

pub fn compare(options: &Options) -> Result<Figures> {
    let (clients, increments_each) = options.size((100, 50), (8, 5));
    let rounds =
        alternate(options.rounds(3), &mut WAYS.to_vec(), |&mut (name, program, waiting)| {
            let server = Server::start(program, Placement::Anywhere)?;
            count_up(&server, waiting, clients, increments_each).context(name)
        })?;
    let rates = |way: usize| rounds[way].iter().map(|round| round.increments_per_second).collect();
    let waits = |way: usize, share: f64| -> Samples {
        rounds[way].iter().map(|round| round.waits_ms.quantile(share)).collect()
    };
    let mut table =
        Table::new(["lock", "increments/s", "median wait ms", "p99 wait ms", "worst wait ms"]);
    for (way, (name, ..)) in WAYS.iter().enumerate() {
        let columns = [rates(way), waits(way, 0.5), waits(way, 0.99), waits(way, 1.0)];
        table.row(name, columns.map(|samples| figure(samples.median())));
    }
    let (polled, native) = (0, WAYS.len() - 1);
    let goals = vec![
        Goal::new(
            "the counter: native throughput over Redis's polled every 50 ms",
            rates(native).over(&rates(polled)),
            Bound::AtLeast(5.0),
        ),
        Goal::new(
            "the same, worst wait",
            waits(native, 1.0).over(&waits(polled, 1.0)),
            Bound::AtMost(0.1),
        ),
    ];
    Ok(Figures { table, goals })
}

fn count_up(server: &Server, waiting: Waiting, clients: usize, each: usize) -> Result<Round> {
    let mut control = server.connect()?;
    cmd("SET").arg(COUNTER).arg(0).exec(&mut control)?;
    for script in [RELEASE, RELEASE_AND_PUBLISH] {
        cmd("SCRIPT").arg("LOAD").arg(script).exec(&mut control)?;
    }
    let connect = |id| Client::connect(server, waiting, id);
    let mut connected = (0..clients).map(connect).collect::<Result<Vec<_>>>()?;

    let start = Barrier::new(clients);
    let shifts = scope(|scope| {
        let mut threads = Vec::new();
        for client in &mut connected {
            threads.push(scope.spawn(|| {
                start.wait();
                let began = Instant::now();
                let waits = (0..each).map(|_| client.increment()).collect::<Result<Vec<_>>>()?;
                Ok((began, waits))
            }));
        }
        let shifts = threads.into_iter().map(|thread| thread.join().expect("a client panicked"));
        shifts.collect::<Result<Vec<_>>>()
    })?;
    let elapsed = shifts.iter().map(|(began, _)| began.elapsed()).max().context("no clients")?;

    let total: usize = cmd("GET").arg(COUNTER).query(&mut control)?;
    ensure!(total == clients * each, "{} increments made a total of {total}", clients * each);
    let waits = shifts.into_iter().flat_map(|(_, waits)| waits);
    Ok(Round {
        increments_per_second: total as f64 / elapsed.as_secs_f64(),
        waits_ms: waits.map(|wait| wait.as_secs_f64() * 1e3).collect(),
    })
}

struct Client {
    commands: Connection,
    messages: Connection,
    waiting: Waiting,
    token: String,
    release_digest: String,
}

impl Client {
    fn connect(server: &Server, waiting: Waiting, id: usize) -> Result<Self> {
        let script = if let Waiting::Subscribed = waiting { RELEASE_AND_PUBLISH } else { RELEASE };
        Ok(Client {
            commands: server.connect()?,
            messages: server.connect()?,
            waiting,
            token: format!("client-{id}"),
            release_digest: digest(script),
        })
    }

    /// Returns how long the lock took to get.
    fn increment(&mut self) -> Result<Duration> {
        let asked = Instant::now();
        let release = self.acquire()?;
        let waited = asked.elapsed();
        let value: u64 = cmd("GET").arg(COUNTER).query(&mut self.commands)?;
        cmd("SET").arg(COUNTER).arg(value + 1).exec(&mut self.commands)?;
        ensure!(release.query::<u8>(&mut self.commands)? == 1, "a holder lost the lock");
        Ok(waited)
    }

    /// Returns the command that releases the lock.
    fn acquire(&mut self) -> Result<redis::Cmd> {
        let mut try_lock = || {
            let mut set = cmd("SET");
            set.arg(&[LOCK, &self.token, "NX", "PX"])
                .arg(LEASE_MS)
                .query::<bool>(&mut self.commands)
        };
        match self.waiting {
            Waiting::Polled { every_ms } => {
                while !try_lock()? {
                    sleep(Duration::from_millis(every_ms));
                }
            }
            // As Redisson does: subscribe only when refused, then try again at each release.
            Waiting::Subscribed if !try_lock()? => {
                let mut releases = self.messages.as_pubsub();
                releases.subscribe(CHANNEL)?;
                while !try_lock()? {
                    releases.get_message()?;
                }
            }
            Waiting::Subscribed => {}
            Waiting::Native => {
                let mut acquire = cmd("LOCK.ACQUIRE");
                acquire.arg(LOCK).arg(LEASE_MS).arg("WAIT").arg(TIMEOUT.as_millis() as u64);
                let fence: u64 = acquire.query(&mut self.commands)?;
                return Ok(cmd("LOCK.RELEASE").arg(LOCK).arg(fence).clone());
            }
        }
        let arguments = [&self.release_digest, "1", LOCK, &self.token, CHANNEL];
        Ok(cmd("EVALSHA").arg(&arguments).clone())
    }
}
