//! What really happened in a run, known from inside the program.

use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct Truth {
    /// The rules that the run broke.
    pub broken: BTreeSet<&'static str>,
    pub now_ms: i64,
    /// By key and node, the worker that the server has as the holder, and until when.
    holders: HashMap<(usize, usize), (usize, i64)>,
    /// By worker, the key that it believes it holds, and the earliest end of its leases.
    beliefs: HashMap<usize, (usize, i64)>,
    /// Some holder's lock was left to expire, or is still held.
    abandoned: bool,
    pub has_release: bool,
}

impl Truth {
    pub fn granted(&mut self, worker: usize, key: usize, node: usize, lease_ms: i64) {
        self.holders.insert((key, node), (worker, self.now_ms + lease_ms));
    }

    pub fn renewed(&mut self, worker: usize, key: usize, node: usize, lease_ms: i64) {
        if self.holders.get(&(key, node)).is_some_and(|(holder, _)| *holder != worker) {
            self.broken.insert("stolen-release");
        }
        self.granted(worker, key, node, lease_ms);
    }

    /// The worker has been granted enough nodes.
    pub fn believes(&mut self, worker: usize, key: usize) {
        if self.beliefs.iter().any(|(other, (held, _))| *other != worker && *held == key) {
            self.broken.insert("double-hold");
        }
        let own = self
            .holders
            .iter()
            .filter(|((held, _), (holder, _))| (*held, *holder) == (key, worker));
        let until_ms = own.map(|(_, (_, until_ms))| *until_ms).min();
        self.beliefs.insert(worker, (key, until_ms.unwrap_or(self.now_ms)));
    }

    pub fn is_late(&self, worker: usize) -> bool {
        self.beliefs.get(&worker).is_some_and(|(_, until_ms)| *until_ms <= self.now_ms)
    }

    /// The worker sends some command in the belief that it holds the lock.
    pub fn acts(&mut self, worker: usize) {
        if self.is_late(worker) {
            self.broken.insert("lease-overrun");
        }
    }

    pub fn deleted(&mut self, worker: usize, key: usize, node: usize) {
        if self.holders.remove(&(key, node)).is_some_and(|(holder, _)| holder != worker) {
            self.broken.insert("stolen-release");
        }
    }

    pub fn stops(&mut self, worker: usize) {
        self.beliefs.remove(&worker);
    }

    /// It sends no release: it returned early, or its own check told it that it was too late.
    pub fn abandons(&mut self) {
        self.abandoned = true;
    }

    pub fn restarted(&mut self, node: usize) {
        self.holders.retain(|(_, on), _| *on != node);
    }

    pub fn finish(mut self) -> BTreeSet<&'static str> {
        if self.abandoned && self.has_release {
            self.broken.insert("leaked-lock");
        }
        self.broken
    }
}
