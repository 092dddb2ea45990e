//! Finds locking bugs in what a yard's clients do.
//!
//! A command falls through these in order. `op` says what it did to each key; `gather` and `step` sum
//! up a script or transaction; `tracker` finds each key's holders, and `judge` applies the rules to
//! them, unless the step is `routine`. `journal` keeps the event, `ledger` folds the breaches, and
//! `pattern` gathers the evidence that decides, when a `report` is built, which keys were locks at all.
//!
//! From `tracker` on it is behind one mutex, which is taken with shards held and never the other way round.
//! A correct lock cycle allocates and formats nothing. Its cost is mostly misses of the instruction
//! cache, which is why rare paths are `#[cold]` and shared ones `#[inline(never)]`.

mod breach;
mod control;
mod engine;
mod gather;
#[cfg(test)]
mod generated;
mod hold;
mod ids;
mod journal;
mod judge;
mod ledger;
mod naming;
mod op;
mod pattern;
pub mod report;
mod routine;
mod rule;
mod scene;
mod step;
mod tape;
mod text;
mod trace;
mod tracker;
mod upset;

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::AuditOptions;
use crate::node::witness::{Executed, Witness};
use crate::resp::Reply;
use engine::Engine;
use judge::Ending;
use report::{Destination, Report};
use tracker::Tracker;
pub use upset::Disturbance;

/// One run's audit, of a yard and all the private yards made from it.
#[derive(Clone)]
pub struct Auditor {
    engine: Arc<Mutex<Engine>>,
    destinations: Vec<Destination>,
}

impl Auditor {
    /// Fails on an unknown rule, and on a report that could not be written.
    pub fn new(options: &AuditOptions) -> Result<Self, String> {
        let engine = Arc::new(Mutex::new(Engine::new(options)?));
        let destinations = options.reports.iter().map(|path| Destination::new(path));
        Ok(Self { engine, destinations: destinations.collect::<Result<_, _>>()? })
    }

    /// Starts on one yard. `independent_nodes` is 1 for a cluster.
    pub fn watch(&self, test: Option<&[u8]>, independent_nodes: usize) -> Arc<Watch> {
        let mut engine = self.engine.lock();
        let scene = engine.books.open_scene(test, independent_nodes);
        let yard = scene.epoch;
        engine.yards.insert(yard, Tracker::new(scene));
        Arc::new(Watch { engine: self.engine.clone(), ids: engine.books.ids.clone(), yard })
    }

    /// The report as at the end of the run, when a lock that is still held has leaked.
    pub fn report(&self) -> Report {
        report::build(&self.engine.lock(), Ending::Run)
    }

    /// Writes every `--report` file, each whole or not at all, and tells of those that failed.
    pub fn write(&self, report: &Report) -> Result<(), String> {
        let failures =
            self.destinations.iter().filter_map(|destination| destination.write(report).err());
        let failures: Vec<String> = failures.collect();
        if failures.is_empty() { Ok(()) } else { Err(failures.join("; ")) }
    }
}

/// The witness of all the nodes of one yard.
pub struct Watch {
    engine: Arc<Mutex<Engine>>,
    ids: ids::Ids,
    yard: u64,
}

impl Watch {
    /// `YARD.RESET`.
    pub fn reset(&self, test: Option<&[u8]>) {
        self.engine.lock().track(self.yard, |tracker, books| tracker.reset(books, test));
    }

    /// `YARD.DROP`. Its findings stay, and whatever it is told from now on is ignored.
    pub fn close(&self) {
        let mut engine = self.engine.lock();
        if let Some(tracker) = engine.yards.shift_remove(&self.yard) {
            tracker.close(&mut engine.books);
        }
    }

    /// To be called before the effect. `now_ms` is the time on node 0.
    pub fn disturbed(&self, now_ms: i64, disturbance: Disturbance<'_>) {
        self.engine
            .lock()
            .track(self.yard, |tracker, books| tracker.disturbed(books, now_ms, disturbance));
    }

    /// `YARD.AUDIT`, with the words after it, and the fault rules that have never fired.
    pub fn command(&self, args: &[&[u8]], unfired_rules: &[String], reply: &mut Reply) {
        control::run(&mut self.engine.lock(), self.yard, args, unfired_rules, reply);
    }
}

impl Witness for Watch {
    fn executed(&self, command: &Executed<'_>) {
        let Some(role) = op::role(command.name) else { return };
        gather::gather(&self.ids, self.yard, command, role, |step| {
            let mut engine = self.engine.lock();
            engine.track(self.yard, |tracker, books| tracker.executed(books, command, role, step));
        });
    }

    fn expired(&self, node: usize, db: usize, key: &[u8], deadline_ms: i64) {
        self.engine
            .lock()
            .track(self.yard, |tracker, books| tracker.expired(books, node, db, key, deadline_ms));
    }
}
