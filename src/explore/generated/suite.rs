//! A generated program's tests, and running them as the explorer's command.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::application::sell;
use super::lock::{SCRIPTS, random_id};
use super::program::{Program, Teardown, Work};
use super::world::{Failure, Thread, World};
use crate::explore::{Clock, RunEnd, RunOrder, Runner, Stage, Stop};
use crate::testing::Rig;

/// Time moves by at most this between two ticks of the stage.
const STEP_MS_MAX: u64 = 100;

pub struct Simulation<'a> {
    program: &'a Program,
    now_ms: Arc<AtomicU64>,
    pub runs: usize,
}

impl<'a> Simulation<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, now_ms: Arc::default(), runs: 0 }
    }
}

impl Runner for Simulation<'_> {
    fn clock(&self) -> Clock {
        let now_ms = self.now_ms.clone();
        Arc::new(move || Duration::from_millis(now_ms.load(Ordering::Relaxed)))
    }

    fn run(&mut self, stage: &Arc<Stage>, order: &RunOrder<'_>) -> Result<RunEnd, Stop> {
        self.runs += 1;
        let rig =
            Rig::new(|config| (config.nodes, config.audit.enabled) = (self.program.nodes(), true));
        stage.attach(&rig.yard);
        let (world, clock) = (World::new(self.program, rig, self.now_ms.clone()), self.clock());
        let (started, mut suite) = (clock(), pin!(suite(&world)));
        let has_passed = loop {
            world.next_alarm_ms.set(world.now_ms() + STEP_MS_MAX);
            if let Poll::Ready(has_passed) =
                suite.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                break Some(has_passed);
            }
            if world.has_moved.take() {
                continue;
            }
            let step_ms = world.next_alarm_ms.get() - world.now_ms();
            world.rig.yard.nodes.iter().for_each(|node| node.clock.advance(step_ms as i64));
            self.now_ms.fetch_add(step_ms, Ordering::Relaxed);
            let busy_until = stage.tick();
            if order.time_limit.is_some_and(|limit| clock() > busy_until + limit) {
                break None;
            }
        };
        Ok(RunEnd {
            status: u8::from(has_passed != Some(true)),
            is_overdue: has_passed.is_none(),
            elapsed: clock() - started,
            auditor: world.rig.yard.shared.auditor.clone().unwrap(),
            output: None,
        })
    }
}

/// Whether all its tests pass.
async fn suite<'a>(world: &'a World<'a>) -> bool {
    let (program, is_over) = (world.program, Cell::new(false));
    let runner = Thread { world, number: 1, origin: "setup", call: 0 };
    let tests = async {
        for node in (0..program.nodes()).filter(|_| program.sends_digests) {
            for script in SCRIPTS {
                _ = runner.send_all(node, &[&["SCRIPT", "LOAD", script]]).await;
            }
        }
        let mut all_pass = true;
        for number in 0..program.tests {
            all_pass &= marked_test(runner, number).await;
            if !all_pass && program.stops_at_first_failure {
                break;
            }
        }
        is_over.set(true);
        all_pass
    };
    tokio::join!(tests, heartbeat(Thread { number: 8, origin: "app", ..runner }, &is_over)).0
}

async fn marked_test(runner: Thread<'_>, number: usize) -> bool {
    let program = runner.world.program;
    let item = match program.shares_key_across_tests {
        _ if program.has_random_keys => random_id(),
        true => "7".into(),
        false => (7 + number).to_string(),
    };
    if program.is_marked {
        _ = runner.send(&["YARD.TEST", "BEGIN", &format!("test_{number}")]).await;
    }
    // One test's seed is what the work of the one before it wrote.
    let passes = test(Thread { origin: "test", ..runner }, &item, 900 - number as i64).await;
    _ = tear_down(runner, &item).await;
    if program.is_marked {
        _ = runner.send(&["YARD.TEST", "END", "EXPLAIN"]).await;
    }
    passes == Ok(true)
}

async fn test(test: Thread<'_>, item: &str, seed: i64) -> Result<bool, Failure> {
    let (world, key) = (test.world, format!("stock:{item}"));
    test.send(&["SET", &key, &seed.to_string()]).await?;
    world.done_elsewhere.set(0);
    let call = async |number, delay_ms| {
        world.sleep(delay_ms).await;
        world.calls.set(world.calls.get() + 1);
        sell(Thread { number, origin: "app", call: world.calls.get(), ..test }, item).await
    };
    let second = async {
        if world.program.has_second_thread { call(2, 100).await.map(Some) } else { Ok(None) }
    };
    let (first, second) = tokio::join!(call(1, 0), second);
    let calls = 1 + i64::from(second?.is_some());
    let expected = match world.program.work {
        Work::StoresResult | Work::Elsewhere => seed,
        _ => seed - calls,
    };
    let stock = test.send(&["GET", &key]).await?;
    Ok(first? && world.done_elsewhere.get() == calls && stock == Some(expected.to_string()))
}

async fn tear_down(runner: Thread<'_>, item: &str) -> Result<(), Failure> {
    for node in 0..runner.world.program.nodes() {
        let send = async |words: &[&str]| runner.send_all(node, &[words]).await;
        let keys = match runner.world.program.teardown {
            Teardown::Nothing => None,
            Teardown::Flushes => send(&["FLUSHALL"]).await.map(|_| None)?,
            Teardown::DeletesByName => Some(format!("stock:{item} lock:stock:{item}")),
            Teardown::DeletesAllListed => send(&["KEYS", "*"]).await?,
        };
        for key in keys.iter().flat_map(|keys| keys.split_whitespace()) {
            send(&["DEL", key]).await?;
        }
    }
    Ok(())
}

async fn heartbeat(thread: Thread<'_>, is_over: &Cell<bool>) {
    let mut pause_ms = 10;
    while thread.world.program.has_heartbeat && !is_over.get() {
        thread.world.sleep(pause_ms).await;
        pause_ms = (2 * pause_ms).min(1000);
        let beats = thread.send(&["GET", "heartbeat"]).await.ok().flatten();
        let beats = beats.and_then(|beats| beats.parse().ok()).unwrap_or(0) + 1;
        _ = thread.send(&["SET", "heartbeat", &beats.to_string()]).await;
    }
}
