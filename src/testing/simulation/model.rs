//! What one node should do with locks, in the plainest terms.

use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Debug)]
pub struct Lock {
    /// `None` for a native lock whose fence the simulation has not yet read.
    pub token: Option<String>,
    pub ends_ms: i64,
}

pub struct Waiter {
    pub client: usize,
    pub key: usize,
    pub ttl_ms: i64,
    pub gives_up_ms: i64,
}

#[derive(Default)]
pub struct Model {
    pub now_ms: i64,
    pub locks: BTreeMap<usize, Lock>,
    pub queue: VecDeque<Waiter>,
    /// The locks as they were when the replica stopped following.
    pub replica: Option<BTreeMap<usize, Lock>>,
    /// Waiters that are owed a reply, in order, and whether it is a grant.
    pub answered: Vec<(Waiter, bool)>,
}

impl Model {
    pub fn acquire(&mut self, key: usize, token: Option<&str>, ttl_ms: i64) -> bool {
        let is_free = !self.locks.contains_key(&key);
        if is_free {
            self.locks.insert(
                key,
                Lock { token: token.map(String::from), ends_ms: self.now_ms + ttl_ms },
            );
        }
        is_free
    }

    pub fn renew(&mut self, key: usize, token: &str, ttl_ms: i64) -> bool {
        let own = self.locks.get_mut(&key).filter(|lock| lock.token.as_deref() == Some(token));
        own.map(|lock| lock.ends_ms = self.now_ms + ttl_ms).is_some()
    }

    pub fn release(&mut self, key: usize, token: &str) -> bool {
        self.renew(key, token, 0) && self.free(key)
    }

    pub fn free(&mut self, key: usize) -> bool {
        let was_held = self.locks.remove(&key).is_some();
        if let Some(waiter) = self.take_waiter(|waiter| waiter.key == key) {
            self.acquire(key, None, waiter.ttl_ms);
            self.answered.push((waiter, true));
        }
        was_held
    }

    /// A millisecond at a time, with no wheel.
    pub fn advance(&mut self, ms: i64) {
        for _ in 0..ms {
            self.now_ms += 1;
            let now_ms = self.now_ms;
            while let Some((&key, _)) = self.locks.iter().find(|(_, lock)| lock.ends_ms <= now_ms) {
                self.free(key);
            }
            while let Some(waiter) = self.take_waiter(|waiter| waiter.gives_up_ms <= now_ms) {
                self.answered.push((waiter, false));
            }
        }
    }

    pub fn take_waiter(&mut self, chosen: impl Fn(&Waiter) -> bool) -> Option<Waiter> {
        self.queue.remove(self.queue.iter().position(chosen)?)
    }

    pub fn lag(&mut self) {
        self.replica.get_or_insert_with(|| self.locks.clone());
    }

    pub fn fail_over(&mut self) {
        self.queue.clear();
        if let Some(replica) = self.replica.take() {
            self.locks = replica;
            self.locks.retain(|_, lock| lock.ends_ms > self.now_ms);
        }
    }

    pub fn restart(&mut self) {
        *self = Self { now_ms: self.now_ms, ..Self::default() };
    }
}
