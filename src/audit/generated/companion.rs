//! What a package would say of a program's commands, with its threads and its blind spots.

use std::collections::{HashMap, VecDeque};

use fastrand::Rng;

use super::pick;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Threads {
    OneEach,
    /// Each task takes any thread that is idle.
    Pool,
    /// The same, and a task's release runs on another of the pool's threads.
    HandOver,
    /// A task's data is read and written by threads that it starts.
    FanOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doing {
    Take {
        waits: bool,
    },
    Release,
    Data,
    Other,
    /// The test itself seeds or asserts.
    Testing,
}

#[derive(Debug)]
pub struct Companion {
    rng: Rng,
    threads: Threads,
    /// Whether the take is a lock library's, whose name says whether it waits.
    has_library: bool,
    /// It cannot tell the rounds of a loop apart.
    reuses_calls: bool,
    /// For each command and key.
    samples_max: usize,
    samples: HashMap<String, usize>,
    idle: VecDeque<usize>,
    /// By worker, its thread and its call.
    tasks: HashMap<usize, (usize, usize)>,
    calls: usize,
    pub worker: usize,
    pub doing: Doing,
}

impl Companion {
    /// It leaves `rng` as it is, so that a seed gives one program with and without a companion.
    pub fn random(rng: &Rng) -> Self {
        use Threads::*;
        let mut rng = Rng::with_seed(!rng.get_seed());
        Self {
            threads: pick(
                &mut rng,
                &[OneEach, OneEach, OneEach, Pool, Pool, Pool, HandOver, FanOut],
            ),
            has_library: rng.bool(),
            reuses_calls: rng.u8(..4) == 0,
            samples_max: pick(&mut rng, &[4, usize::MAX]),
            samples: HashMap::new(),
            idle: (100..106).collect(),
            tasks: HashMap::new(),
            calls: 0,
            worker: 0,
            doing: Doing::Other,
            rng,
        }
    }

    pub fn tells_holders_apart(&self) -> bool {
        self.threads != Threads::HandOver
    }

    pub fn begin_task(&mut self, worker: usize) {
        self.calls += usize::from(!self.reuses_calls);
        let thread = match self.threads {
            Threads::OneEach | Threads::FanOut => worker,
            Threads::Pool | Threads::HandOver => {
                self.idle.extend(self.tasks.get(&worker).map(|(thread, _)| thread));
                self.rng.shuffle(self.idle.make_contiguous());
                self.idle.pop_front().unwrap()
            }
        };
        self.tasks.insert(worker, (thread, self.calls));
    }

    /// The `YARD.FROM` to send before this command.
    pub fn words_before(&mut self, command: &[&str]) -> Vec<String> {
        let (thread, call) = self.tasks.get(&self.worker).copied().unwrap_or_default();
        let (thread, origin, call) = match (self.doing, self.threads) {
            (Doing::Testing, _) => (0, "test", String::new()),
            (Doing::Release, Threads::HandOver) => (self.idle[0], "app", "release".into()),
            (Doing::Data, Threads::FanOut) => {
                (1000 + 2 * self.worker + self.rng.usize(..2), "app", call.to_string())
            }
            _ => (thread, "app", call.to_string()),
        };
        let methods = match self.doing {
            Doing::Take { waits: true } if self.has_library => "Lock.lock Shop.sell",
            Doing::Take { waits: false } if self.has_library => "Lock.tryLock Shop.sell",
            Doing::Take { .. } => "Redis.set Locks.acquire Shop.sell",
            _ => pick(
                &mut self.rng,
                &["Redis.call Shop.sell Locks.withLock", "Redis.call RateLimiter.tryAcquire"],
            ),
        };
        let thread = thread.to_string();
        let samples = self.samples.entry(command[..command.len().min(2)].join(" ")).or_default();
        *samples += 1;
        let words =
            ["YARD.FROM", &thread, &thread, origin, &call, "Shop.java", "1", "sell", methods];
        let length = if *samples <= self.samples_max { words.len() } else { 3 };
        words[..length].iter().map(|word| word.to_string()).collect()
    }
}
