//! Who is subscribed to what, and delivery to them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use hashbrown::HashMap;
use parking_lot::RwLock;

use super::clients::{ClientHandle, Mail};
use super::registry::{self, Registry};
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

pub struct Channels {
    channels: Registry<Subscribers>,
    shard_channels: Registry<Subscribers>,
    /// Under one lock, since every message is held against all of them at one moment.
    patterns: RwLock<HashMap<Vec<u8>, Subscribers>>,
    /// Lets a lock's release publish to nobody without taking any lock here.
    subscriptions: AtomicUsize,
}

impl Default for Channels {
    fn default() -> Self {
        Self {
            channels: registry::new(),
            shard_channels: registry::new(),
            patterns: RwLock::default(),
            subscriptions: 0.into(),
        }
    }
}

impl Channels {
    pub fn subscribe(&self, topic: Topic, name: &[u8], client: &Arc<ClientHandle>) {
        let join = |subscribers: &mut Subscribers| {
            if subscribers.insert(client.id, client.clone()).is_none() {
                self.subscriptions.fetch_add(1, Ordering::SeqCst);
            }
        };
        match self.by_name(topic) {
            Some(names) => join(&mut names.entry(name.into()).or_default()),
            None => join(self.patterns.write().entry_ref(name).or_default()),
        }
    }

    pub fn unsubscribe(&self, topic: Topic, name: &[u8], client_id: u64) {
        let leave_empty = |subscribers: &mut Subscribers| {
            if subscribers.remove(&client_id).is_some() {
                self.subscriptions.fetch_sub(1, Ordering::SeqCst);
            }
            subscribers.is_empty()
        };
        if let Some(names) = self.by_name(topic) {
            names.remove_if_mut(name, |_, subscribers| leave_empty(subscribers));
        } else {
            let mut patterns = self.patterns.write();
            if patterns.get_mut(name).is_some_and(leave_empty) {
                patterns.remove(name);
            }
        }
    }

    /// To the channel's subscribers, then to matching patterns'. Gives the number of deliveries.
    #[inline]
    pub fn publish(&self, channel: &[u8], message: &[u8]) -> usize {
        if self.subscriptions.load(Ordering::SeqCst) == 0 {
            return 0;
        }
        // Taken first, so that a client changing between a pattern and a channel misses nothing.
        let patterns = self.patterns.read();
        let direct = self
            .channels
            .get(channel)
            .map_or(0, |to| deliver(&to, &[b"message", channel, message]));
        let matching = patterns.iter().filter(|(pattern, _)| glob::matches(pattern, channel));
        direct
            + matching
                .map(|(pattern, to)| deliver(to, &[b"pmessage", pattern, channel, message]))
                .sum::<usize>()
    }

    pub fn publish_to_shard(&self, channel: &[u8], message: &[u8]) -> usize {
        self.shard_channels
            .get(channel)
            .map_or(0, |to| deliver(&to, &[b"smessage", channel, message]))
    }

    pub fn names(&self, topic: Topic) -> Vec<Vec<u8>> {
        match self.by_name(topic) {
            Some(names) => names.iter().map(|entry| entry.key().clone()).collect(),
            None => self.patterns.read().keys().cloned().collect(),
        }
    }

    pub fn subscriptions(&self) -> Vec<(Topic, Vec<u8>, Arc<ClientHandle>)> {
        let mut all = Vec::new();
        for topic in Topic::ALL {
            let mut add = |name: &Vec<u8>, subscribers: &Subscribers| {
                all.extend(
                    subscribers.values().map(|client| (topic, name.clone(), client.clone())),
                );
            };
            match self.by_name(topic) {
                Some(names) => names.iter().for_each(|entry| add(entry.key(), entry.value())),
                None => self.patterns.read().iter().for_each(|(name, to)| add(name, to)),
            }
        }
        all
    }

    pub fn name_count(&self, topic: Topic) -> usize {
        self.by_name(topic).map_or_else(|| self.patterns.read().len(), Registry::len)
    }

    pub fn subscriber_count(&self, topic: Topic, name: &[u8]) -> usize {
        match self.by_name(topic) {
            Some(names) => names.get(name).map_or(0, |subscribers| subscribers.len()),
            None => self.patterns.read().get(name).map_or(0, BTreeMap::len),
        }
    }

    /// `None` for patterns.
    fn by_name(&self, topic: Topic) -> Option<&Registry<Subscribers>> {
        match topic {
            Topic::Channel => Some(&self.channels),
            Topic::Shard => Some(&self.shard_channels),
            Topic::Pattern => None,
        }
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
