//! A stream as plain data. The order of each struct's fields is the format.

use serde::{Deserialize, Serialize};

use super::refusal::{Refusal, require};
use crate::config::{STREAM_IDMP_MESSAGES_MAX, STREAM_IDMP_SECONDS_MAX};
use crate::store::collection::stream::{
    ConsumerGroup, NODE_BYTES_MAX, NodeLimits, Producers, Retention, Stream, StreamId,
};

#[derive(Serialize, Deserialize)]
#[serde(remote = "StreamId")]
struct SavedId {
    ms: u64,
    sequence: u64,
}

#[derive(Serialize, Deserialize)]
pub struct SavedStream<'a> {
    #[serde(borrow)]
    entries: Vec<SavedEntry<'a>>,
    #[serde(with = "SavedId")]
    last_id: StreamId,
    #[serde(with = "SavedId")]
    max_deleted_id: StreamId,
    added: i64,
    groups: Vec<SavedGroup<'a>>,
    producers: SavedProducers<'a>,
}

#[derive(Serialize, Deserialize)]
struct SavedEntry<'a> {
    #[serde(with = "SavedId")]
    id: StreamId,
    /// Fields and values in turn.
    #[serde(borrow)]
    strings: Vec<&'a [u8]>,
}

#[derive(Serialize, Deserialize)]
struct SavedGroup<'a> {
    name: &'a [u8],
    #[serde(with = "SavedId")]
    last_delivered: StreamId,
    entries_read: Option<i64>,
    consumers: Vec<SavedConsumer<'a>>,
    /// The longest idle first.
    pending: Vec<SavedPending<'a>>,
}

#[derive(Serialize, Deserialize)]
struct SavedConsumer<'a> {
    name: &'a [u8],
    seen_ms: i64,
    active_ms: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct SavedPending<'a> {
    #[serde(with = "SavedId")]
    id: StreamId,
    #[serde(borrow)]
    owner: Option<&'a [u8]>,
    delivered_ms: i64,
    deliveries: i64,
}

#[derive(Serialize, Deserialize)]
struct SavedProducers<'a> {
    kept_seconds: i64,
    kept_messages: usize,
    recorded: i64,
    duplicates: i64,
    #[serde(borrow)]
    messages: Vec<SavedMessage<'a>>,
}

#[derive(Serialize, Deserialize)]
struct SavedMessage<'a> {
    producer: &'a [u8],
    name: &'a [u8],
    #[serde(with = "SavedId")]
    id: StreamId,
    at_ms: i64,
}

/// For times and counts, so that no difference of two overflows.
fn none_negative(numbers: impl IntoIterator<Item = i64>) -> Result<(), Refusal> {
    require(numbers.into_iter().all(|number| number >= 0))
}

impl<'a> SavedStream<'a> {
    pub fn of(stream: &'a Stream) -> Self {
        let entries = stream.entries();
        Self {
            entries: (entries.iter())
                .map(|it| SavedEntry { id: it.id, strings: it.strings().collect() })
                .collect(),
            last_id: entries.last_id,
            max_deleted_id: entries.max_deleted_id,
            added: entries.added,
            groups: stream
                .groups()
                .iter()
                .map(|(name, group)| SavedGroup::of(name, group))
                .collect(),
            producers: SavedProducers::of(stream.producers()),
        }
    }

    pub fn restore(self, limits: NodeLimits) -> Result<Stream, Refusal> {
        let mut stream = Stream::default();
        let entries = stream.entries_mut();
        for SavedEntry { id, strings } in self.entries {
            require(
                id > entries.last_id && !strings.is_empty() && strings.len().is_multiple_of(2),
            )?;
            require(strings.iter().map(|string| string.len()).sum::<usize>() <= NODE_BYTES_MAX)?;
            entries.push(id, &strings, limits);
        }
        require(self.last_id >= entries.last_id && self.added >= entries.added)?;
        (entries.last_id, entries.max_deleted_id) = (self.last_id, self.max_deleted_id);
        entries.added = self.added;
        for group in self.groups {
            require(stream.add_group(group.name, group.restore()?))?;
        }
        *stream.producers_mut() = self.producers.restore()?;
        Ok(stream)
    }
}

impl<'a> SavedGroup<'a> {
    fn of(name: &'a [u8], group: &'a ConsumerGroup) -> Self {
        let consumers = group.consumers().iter().map(|(name, consumer)| SavedConsumer {
            name,
            seen_ms: consumer.seen_ms,
            active_ms: consumer.active_ms,
        });
        let pending = group.pending_by_age().map(|(id, pending)| SavedPending {
            id,
            owner: pending.owner.as_deref(),
            delivered_ms: pending.delivered_ms,
            deliveries: pending.deliveries,
        });
        Self {
            name,
            last_delivered: group.last_delivered,
            entries_read: group.entries_read,
            consumers: consumers.collect(),
            pending: pending.collect(),
        }
    }

    fn restore(&self) -> Result<ConsumerGroup, Refusal> {
        none_negative(self.entries_read)?;
        let mut group = ConsumerGroup::new(self.last_delivered, self.entries_read);
        for &SavedConsumer { name, seen_ms, active_ms } in &self.consumers {
            none_negative([seen_ms].into_iter().chain(active_ms))?;
            require(group.see_consumer(name, seen_ms))?;
            if let Some(active_ms) = active_ms {
                group.mark_active(name, active_ms);
            }
        }
        for &SavedPending { id, owner, delivered_ms, deliveries } in &self.pending {
            none_negative([delivered_ms, deliveries])?;
            require(owner.is_none_or(|owner| group.consumers().contains_key(owner)))?;
            match owner {
                Some(owner) => group.assign(id, owner, delivered_ms, deliveries),
                None => group.release(id, deliveries),
            }
        }
        require(group.pending().len() == self.pending.len())?;
        Ok(group)
    }
}

impl<'a> SavedProducers<'a> {
    fn of(producers: &'a Producers) -> Self {
        let messages = producers.messages().map(|(producer, name, id, at_ms)| SavedMessage {
            producer,
            name,
            id,
            at_ms,
        });
        Self {
            kept_seconds: producers.retention().seconds,
            kept_messages: producers.retention().messages,
            recorded: producers.recorded,
            duplicates: producers.duplicates,
            messages: messages.collect(),
        }
    }

    fn restore(self) -> Result<Producers, Refusal> {
        require((1..=STREAM_IDMP_SECONDS_MAX).contains(&self.kept_seconds))?;
        require((1..=STREAM_IDMP_MESSAGES_MAX as usize).contains(&self.kept_messages))?;
        none_negative([self.recorded, self.duplicates])?;
        let mut producers = Producers::default();
        producers
            .set_retention(Retention { seconds: self.kept_seconds, messages: self.kept_messages });
        for SavedMessage { producer, name, id, at_ms } in self.messages {
            require(producers.entry_of(producer, name).is_none())?;
            producers.record(producer, name, id, at_ms);
        }
        (producers.recorded, producers.duplicates) = (self.recorded, self.duplicates);
        Ok(producers)
    }
}
