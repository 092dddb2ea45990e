//! Who is subscribed to what, and delivery to them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use hashbrown::HashMap;
use parking_lot::RwLock;

use super::clients::{ClientHandle, Mail};
use crate::glob;
use crate::resp::Reply;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Channel,
    Pattern,
    Shard,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];
}

type Subscribers = BTreeMap<u64, Arc<ClientHandle>>;

#[derive(Default)]
pub struct Channels {
    /// Indexed by `Topic`.
    topics: RwLock<[HashMap<Vec<u8>, Subscribers>; 3]>,
    /// Lets a lock's release publish to nobody without taking the lock above.
    subscriptions: AtomicUsize,
}

impl Channels {
    pub fn subscribe(&self, topic: Topic, name: &[u8], client: &Arc<ClientHandle>) {
        let mut topics = self.topics.write();
        if topics[topic as usize]
            .entry_ref(name)
            .or_default()
            .insert(client.id, client.clone())
            .is_none()
        {
            self.subscriptions.fetch_add(1, Ordering::SeqCst);
        }
    }

    pub fn unsubscribe(&self, topic: Topic, name: &[u8], client_id: u64) {
        let names = &mut self.topics.write()[topic as usize];
        let Some(subscribers) = names.get_mut(name) else { return };
        if subscribers.remove(&client_id).is_some() {
            self.subscriptions.fetch_sub(1, Ordering::SeqCst);
        }
        if subscribers.is_empty() {
            names.remove(name);
        }
    }

    /// To the channel's subscribers and to matching patterns'. Gives the number of deliveries.
    #[inline]
    pub fn publish(&self, channel: &[u8], message: &[u8]) -> usize {
        if self.subscriptions.load(Ordering::SeqCst) == 0 {
            return 0;
        }
        let [channels, patterns, _] = &*self.topics.read();
        let direct =
            channels.get(channel).map_or(0, |to| deliver(to, &[b"message", channel, message]));
        let matching = patterns.iter().filter(|(pattern, _)| glob::matches(pattern, channel));
        direct
            + matching
                .map(|(pattern, to)| deliver(to, &[b"pmessage", pattern, channel, message]))
                .sum::<usize>()
    }

    pub fn publish_to_shard(&self, channel: &[u8], message: &[u8]) -> usize {
        let [.., shards] = &*self.topics.read();
        shards.get(channel).map_or(0, |to| deliver(to, &[b"smessage", channel, message]))
    }

    pub fn names(&self, topic: Topic) -> Vec<Vec<u8>> {
        self.topics.read()[topic as usize].keys().cloned().collect()
    }

    pub fn name_count(&self, topic: Topic) -> usize {
        self.topics.read()[topic as usize].len()
    }

    pub fn subscriber_count(&self, topic: Topic, name: &[u8]) -> usize {
        self.topics.read()[topic as usize].get(name).map_or(0, BTreeMap::len)
    }
}

/// All subscribers on one protocol share one encoding.
fn deliver(subscribers: &Subscribers, parts: &[&[u8]]) -> usize {
    let mut frames: [Option<Bytes>; 2] = [None, None];
    for client in subscribers.values() {
        let protocol = client.protocol();
        let frame = frames[protocol as usize % 2].get_or_insert_with(|| {
            Bytes::from(Reply::encode(protocol, |reply| {
                reply.push(parts.len());
                parts.iter().for_each(|part| reply.bulk(part));
            }))
        });
        client.post(Mail::Push(frame.clone()));
    }
    subscribers.len()
}
