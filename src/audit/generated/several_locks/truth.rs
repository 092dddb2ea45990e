//! What really happened in a run, known from inside the program: which worker did what, and why.

use std::collections::{BTreeMap, BTreeSet};

/// What a worker's next write of some data rests on.
struct Basis {
    version: u32,
    hold: Option<u32>,
}

#[derive(Default)]
pub struct Truth {
    /// The rules that the run broke.
    pub broken: BTreeSet<&'static str>,
    /// By lock, the worker that the server has as its holder, and the number of that hold.
    holders: BTreeMap<String, (usize, u32)>,
    holds: u32,
    /// Each worker with each lock that it has been granted and has not given up.
    beliefs: BTreeSet<(usize, String)>,
    /// By worker, the lock that it is waiting for.
    waits: BTreeMap<usize, String>,
    /// Each lock with another that its holder would have waited for.
    orders: BTreeSet<(String, String)>,
    /// By data, how often it has been written.
    versions: BTreeMap<&'static str, u32>,
    bases: BTreeMap<(usize, &'static str), Basis>,
    /// By worker, the rule that it breaks if it writes before its task ends.
    warnings: BTreeMap<usize, &'static str>,
}

impl Truth {
    fn hold_of(&self, worker: usize, lock: &str) -> Option<u32> {
        self.holders.get(lock).filter(|(holder, _)| *holder == worker).map(|(_, hold)| *hold)
    }

    /// The worker asks for a lock, will wait if it must, and no outer lock keeps others away.
    pub fn would_wait_for(&mut self, worker: usize, lock: &str) {
        let held = self.beliefs.iter().filter(|(holder, _)| *holder == worker);
        self.orders.extend(held.map(|(_, outer)| (outer.clone(), lock.into())));
        let mut later = BTreeSet::from([lock]);
        for _ in 0..self.orders.len() {
            for (outer, inner) in &self.orders {
                if later.contains(outer.as_str()) {
                    later.insert(inner);
                    if inner == lock {
                        self.broken.insert("lock-order");
                    }
                }
            }
        }
    }

    pub fn waits_for(&mut self, worker: usize, lock: &str) {
        self.waits.insert(worker, lock.into());
        let blocker = |waiter: &usize| Some(self.holders.get(self.waits.get(waiter)?)?.0);
        let chain = std::iter::successors(blocker(&worker), blocker);
        if chain.take(self.waits.len()).any(|blocker| blocker == worker) {
            self.broken.insert("deadlock");
        }
    }

    pub fn granted(&mut self, worker: usize, lock: &str) {
        if self.beliefs.iter().any(|(other, held)| *other != worker && held == lock) {
            self.broken.insert("double-hold");
        }
        self.holds += 1;
        self.holders.insert(lock.into(), (worker, self.holds));
        self.beliefs.insert((worker, lock.into()));
        self.waits.remove(&worker);
    }

    /// The lease ended while its holder was at work.
    pub fn expired(&mut self, lock: &str) {
        self.holders.remove(lock);
        self.broken.insert("lease-overrun");
    }

    /// Says whether the lock was the worker's.
    pub fn released(&mut self, worker: usize, lock: &str) -> bool {
        self.beliefs.remove(&(worker, lock.into()));
        self.hold_of(worker, lock).is_some() && self.holders.remove(lock).is_some()
    }

    /// The worker has been answered that it does not have the lock.
    pub fn warned(&mut self, worker: usize, rule: &'static str) {
        self.warnings.insert(worker, rule);
    }

    pub fn ends_task(&mut self, worker: usize) {
        self.waits.remove(&worker);
        self.warnings.remove(&worker);
    }

    pub fn read(&mut self, worker: usize, data: &'static str, lock: &str) {
        let version = *self.versions.entry(data).or_default();
        self.bases.insert((worker, data), Basis { version, hold: self.hold_of(worker, lock) });
    }

    /// It writes what it worked out from its read.
    pub fn saved(&mut self, worker: usize, data: &'static str, lock: &str) {
        let hold = self.hold_of(worker, lock);
        let basis = self.bases.get_mut(&(worker, data)).unwrap();
        let version = self.versions.get_mut(data).unwrap();
        if basis.version != *version {
            self.broken.insert("lost-update");
        }
        if hold.is_none() || basis.hold != hold {
            self.broken.insert("unguarded-write");
        }
        self.broken.extend(self.warnings.get(&worker));
        *version += 1;
        basis.version = *version;
    }
}
