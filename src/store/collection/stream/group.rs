//! A consumer group: how far it has read, its consumers, and the entries not yet acknowledged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::entries::Entries;
use super::id::StreamId;

/// A pending entry is in three trees, whose nodes are about two thirds full.
const PENDING_BYTES: usize =
    (size_of::<(StreamId, Pending)>() + size_of::<(Age, StreamId)>() + size_of::<StreamId>()) * 3
        / 2;
const CONSUMER_BYTES: usize = size_of::<(Arc<[u8]>, Consumer)>() * 3 / 2;

/// Sorts pending entries by how long they have been idle, released ones first, and then by the
/// order in which they were changed.
type Age = (Option<i64>, u64);

#[derive(Clone, Debug)]
pub struct Pending {
    /// `None` once `XNACK` has released it.
    pub owner: Option<Arc<[u8]>>,
    /// 0 once released.
    pub delivered_ms: i64,
    pub deliveries: i64,
    change: u64,
}

impl Pending {
    /// When it will have been idle for so long. A released entry always has.
    pub fn idle_at_ms(&self, idle_ms: i64) -> i64 {
        match self.owner {
            Some(_) if idle_ms > 0 => self.delivered_ms.saturating_add(idle_ms),
            _ => i64::MIN,
        }
    }

    fn age(&self) -> Age {
        (self.owner.as_ref().map(|_| self.delivered_ms), self.change)
    }
}

#[derive(Clone, Debug)]
pub struct Consumer {
    /// When it last tried to read or claim.
    pub seen_ms: i64,
    /// When it last got something.
    pub active_ms: Option<i64>,
    pub pending: BTreeSet<StreamId>,
}

#[derive(Clone, Debug, Default)]
pub struct ConsumerGroup {
    pub last_delivered: StreamId,
    /// How many of all the entries ever added it has passed, if that is known.
    pub entries_read: Option<i64>,
    pending: BTreeMap<StreamId, Pending>,
    by_age: BTreeMap<Age, StreamId>,
    changes: u64,
    consumers: BTreeMap<Arc<[u8]>, Consumer>,
    name_bytes: usize,
}

impl ConsumerGroup {
    pub fn new(last_delivered: StreamId, entries_read: Option<i64>) -> Self {
        Self { last_delivered, entries_read, ..Self::default() }
    }

    pub fn heap_bytes(&self) -> usize {
        self.pending.len() * PENDING_BYTES + self.consumers.len() * CONSUMER_BYTES + self.name_bytes
    }

    pub fn pending(&self) -> &BTreeMap<StreamId, Pending> {
        &self.pending
    }

    /// The pending entries, the longest idle first.
    pub fn pending_by_age(&self) -> impl Iterator<Item = (StreamId, &Pending)> {
        self.by_age.values().map(|id| (*id, &self.pending[id]))
    }

    pub fn consumers(&self) -> &BTreeMap<Arc<[u8]>, Consumer> {
        &self.consumers
    }

    /// Notes that a consumer has been seen, and says whether it is new.
    pub fn see_consumer(&mut self, name: &[u8], now_ms: i64) -> bool {
        if let Some(consumer) = self.consumers.get_mut(name) {
            consumer.seen_ms = now_ms;
            return false;
        }
        let consumer = Consumer { seen_ms: now_ms, active_ms: None, pending: BTreeSet::new() };
        self.consumers.insert(name.into(), consumer);
        self.name_bytes += name.len();
        true
    }

    /// The consumer must have been seen.
    pub fn mark_active(&mut self, consumer: &[u8], now_ms: i64) {
        self.consumer_mut(consumer).active_ms = Some(now_ms);
    }

    /// Its pending entries go with it. Says how many they were.
    pub fn remove_consumer(&mut self, name: &[u8]) -> Option<usize> {
        let consumer = self.consumers.remove(name)?;
        self.name_bytes -= name.len();
        Some(consumer.pending.into_iter().filter(|id| self.acknowledge(*id)).count())
    }

    /// Makes an entry pending for a consumer, which must have been seen.
    pub fn assign(&mut self, id: StreamId, consumer: &[u8], delivered_ms: i64, deliveries: i64) {
        let owner = self.consumers.get_key_value(consumer).map(|(name, _)| name.clone());
        self.set_pending(id, owner, delivered_ms, deliveries);
        self.consumer_mut(consumer).pending.insert(id);
    }

    /// Makes an entry pending for nobody, so that anyone may claim it at once.
    pub fn release(&mut self, id: StreamId, deliveries: i64) {
        self.set_pending(id, None, 0, deliveries);
    }

    /// Says whether the entry was pending.
    pub fn acknowledge(&mut self, id: StreamId) -> bool {
        let Some(pending) = self.pending.remove(&id) else { return false };
        self.by_age.remove(&pending.age());
        if let Some(consumer) = pending.owner.and_then(|name| self.consumers.get_mut(&name)) {
            consumer.pending.remove(&id);
        }
        true
    }

    /// Moves on to `id`, which is the first entry after the last one delivered.
    pub fn advance(&mut self, id: StreamId, entries: &Entries) {
        let has_missed_none = self.last_delivered >= entries.oldest_id()
            && !entries.has_gaps_from(self.last_delivered);
        self.entries_read = match self.entries_read {
            Some(read) if has_missed_none => Some(read.saturating_add(1)),
            _ => entries.added_up_to(id),
        };
        self.last_delivered = id;
    }

    /// How many entries it has yet to read, where that can be told without counting.
    pub fn lag(&self, entries: &Entries) -> Option<i64> {
        let oldest = entries.oldest_id();
        if entries.len() == 0 || self.last_delivered.max(entries.max_deleted_id) < oldest {
            return Some(entries.len() as i64);
        }
        let read = self.entries_read.filter(|_| !entries.has_gaps_from(self.last_delivered));
        Some(entries.added - read.or_else(|| entries.added_up_to(self.last_delivered))?)
    }

    fn set_pending(
        &mut self,
        id: StreamId,
        owner: Option<Arc<[u8]>>,
        delivered_ms: i64,
        deliveries: i64,
    ) {
        self.acknowledge(id);
        self.changes += 1;
        let pending = Pending { owner, delivered_ms, deliveries, change: self.changes };
        self.by_age.insert(pending.age(), id);
        self.pending.insert(id, pending);
    }

    fn consumer_mut(&mut self, name: &[u8]) -> &mut Consumer {
        self.consumers.get_mut(name).expect("the consumer has been seen")
    }
}
