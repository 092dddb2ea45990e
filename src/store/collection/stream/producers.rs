//! What idempotent `XADD` remembers: the entry that each producer's recent messages became.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::id::StreamId;

/// A producer is in two trees, and a message in a tree and a queue.
const PRODUCER_BYTES: usize = 2 * size_of::<(Name, Producer, i64, Name)>();
const MESSAGE_BYTES: usize = 2 * size_of::<(Name, StreamId, i64, Name)>();

type Name = Arc<[u8]>;

/// How long a message is remembered, and how many of each producer's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub seconds: i64,
    pub messages: usize,
}

#[derive(Clone, Debug, Default)]
struct Producer {
    entries: BTreeMap<Name, StreamId>,
    /// Each message with its time, oldest first. Never empty.
    messages: VecDeque<(i64, Name)>,
}

#[derive(Clone, Debug, Default)]
pub struct Producers {
    retention: Retention,
    producers: BTreeMap<Name, Producer>,
    /// Each producer, by the time of its oldest message.
    by_age: BTreeSet<(i64, Name)>,
    messages: usize,
    name_bytes: usize,
    /// How many messages have ever been recorded.
    pub recorded: i64,
    /// How many have ever come again.
    pub duplicates: i64,
}

impl Producers {
    pub fn heap_bytes(&self) -> usize {
        self.producers.len() * PRODUCER_BYTES + self.messages * MESSAGE_BYTES + self.name_bytes
    }

    pub fn retention(&self) -> Retention {
        self.retention
    }

    /// A change forgets every message.
    pub fn set_retention(&mut self, retention: Retention) {
        if retention != self.retention {
            let Self { recorded, duplicates, .. } = *self;
            *self = Self { retention, recorded, duplicates, ..Self::default() };
        }
    }

    /// How many producers and messages would be left after `forget_old`.
    pub fn counts(&self, now_ms: i64) -> (usize, usize) {
        let is_old = |ms: &i64| self.is_old(*ms, now_ms);
        let (mut producers, mut messages) = (self.producers.len(), self.messages);
        for (_, name) in self.by_age.iter().take_while(|(ms, _)| is_old(ms)) {
            let all = &self.producers[name].messages;
            let old = all.iter().take_while(|(ms, _)| is_old(ms)).count();
            producers -= usize::from(old == all.len());
            messages -= old;
        }
        (producers, messages)
    }

    pub fn forget_old(&mut self, now_ms: i64) {
        while let Some((_, name)) = self.by_age.first().filter(|(ms, _)| self.is_old(*ms, now_ms)) {
            self.forget_oldest(name.clone());
        }
    }

    /// Each producer and message, with its entry and its time. A producer's oldest come first.
    pub fn messages(&self) -> impl Iterator<Item = (&[u8], &[u8], StreamId, i64)> {
        self.producers.iter().flat_map(|(name, Producer { entries, messages })| {
            messages.iter().map(|(ms, message)| (&**name, &**message, entries[message], *ms))
        })
    }

    pub fn entry_of(&self, producer: &[u8], message: &[u8]) -> Option<StreamId> {
        self.producers.get(producer)?.entries.get(message).copied()
    }

    /// Remembers a message that is not yet known.
    pub fn record(&mut self, producer: &[u8], message: &[u8], id: StreamId, now_ms: i64) {
        // Redis ages a message by its entry's id, which may be ahead of the clock.
        let ms = now_ms.max(id.ms.try_into().unwrap_or(i64::MAX));
        let (name, message) = (Name::from(producer), Name::from(message));
        let producer = self.producers.entry(name.clone()).or_insert_with(|| {
            self.name_bytes += name.len();
            self.by_age.insert((ms, name.clone()));
            Producer::default()
        });
        self.name_bytes += message.len();
        self.messages += 1;
        self.recorded = self.recorded.saturating_add(1);
        producer.entries.insert(message.clone(), id);
        producer.messages.push_back((ms, message));
        if producer.messages.len() > self.retention.messages {
            self.forget_oldest(name);
        }
    }

    fn is_old(&self, ms: i64, now_ms: i64) -> bool {
        ms <= now_ms - self.retention.seconds * 1000
    }

    fn forget_oldest(&mut self, name: Name) {
        let producer = self.producers.get_mut(&name).expect("the caller found it");
        let (ms, message) = producer.messages.pop_front().expect("a producer has messages");
        producer.entries.remove(&message);
        self.messages -= 1;
        self.name_bytes -= message.len();
        let (_, name) = self.by_age.take(&(ms, name)).expect("every producer has an age");
        if let Some((next_ms, _)) = producer.messages.front() {
            self.by_age.insert((*next_ms, name));
        } else {
            self.name_bytes -= name.len();
            self.producers.remove(&name);
        }
    }
}
