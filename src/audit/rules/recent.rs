//! The latest few things that happened to locks, for a rule that looks them up by key at each step.

use std::collections::VecDeque;

use crate::audit::event::KeyId;

const ITEMS_MAX: usize = 64;
const BUCKETS: usize = 16 * ITEMS_MAX;

pub struct Recent<T> {
    /// Oldest first. Past the limit, the oldest goes.
    items: VecDeque<(KeyId, T)>,
    /// How many have a key in each bucket, so that a search ends early or need not begin.
    counts: [u8; BUCKETS],
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), counts: [0; BUCKETS] }
    }
}

impl<T> Recent<T> {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn add(&mut self, key: KeyId, item: T) {
        if self.items.len() == ITEMS_MAX {
            self.remove_at(0);
        }
        self.counts[key.bucket(BUCKETS)] += 1;
        self.items.push_back((key, item));
    }

    pub fn all(&mut self) -> impl Iterator<Item = (KeyId, &mut T)> {
        self.items.iter_mut().map(|(key, item)| (*key, item))
    }

    /// Latest first.
    pub fn of_key(&mut self, key: KeyId) -> impl Iterator<Item = &mut T> {
        let at_most = self.counts[key.bucket(BUCKETS)].into();
        let items = self.items.iter_mut().rev().filter(move |(its, _)| *its == key);
        items.take(at_most).map(|(_, item)| item)
    }

    pub fn remove(&mut self, key: KeyId, is_done: impl Fn(&T) -> bool) {
        while self.counts[key.bucket(BUCKETS)] > 0
            && let Some(index) =
                self.items.iter().rposition(|(its, item)| *its == key && is_done(item))
        {
            self.remove_at(index);
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&T) -> bool) {
        self.items.retain(|(key, item)| {
            let is_kept = is_kept(item);
            self.counts[key.bucket(BUCKETS)] -= u8::from(!is_kept);
            is_kept
        });
    }

    fn remove_at(&mut self, index: usize) {
        if let Some((key, _)) = self.items.remove(index) {
            self.counts[key.bucket(BUCKETS)] -= 1;
        }
    }
}
