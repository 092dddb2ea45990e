//! Who has `WATCH`ed which key.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::clients::ClientHandle;
use super::interest::{Interest, Interests};
use super::keymap::KeyMap;

type Watchers = HashMap<u64, Arc<ClientHandle>>;

pub struct Watches {
    interests: Interests,
    keys: Mutex<KeyMap<Watchers>>,
}

impl Watches {
    pub fn new(interests: Interests) -> Self {
        Self { interests, keys: Mutex::default() }
    }

    /// False if it watches the key already. The caller holds the key's shard.
    pub fn add(&self, db: usize, key: &[u8], client: &Arc<ClientHandle>) -> bool {
        let mut keys = self.keys.lock();
        self.interests.set(Interest::WATCHES, true);
        keys.get_or_default(db, key).insert(client.id, client.clone()).is_none()
    }

    pub fn remove(&self, db: usize, key: &[u8], client_id: u64) {
        let mut keys = self.keys.lock();
        keys.shrink(db, key, |watchers| {
            watchers.remove(&client_id);
            watchers.is_empty()
        });
        self.interests.set(Interest::WATCHES, !keys.is_empty());
    }

    pub fn touch(&self, db: usize, key: &[u8]) {
        self.keys.lock().get(db, key).into_iter().for_each(break_all);
    }

    pub fn touch_where(&self, mut touched: impl FnMut(usize, &[u8]) -> bool) {
        let keys = self.keys.lock();
        keys.iter()
            .filter(|(db, key, _)| touched(*db, key))
            .for_each(|(.., watchers)| break_all(watchers));
    }

    pub fn key_count(&self) -> usize {
        self.keys.lock().len()
    }
}

fn break_all(watchers: &Watchers) {
    watchers.values().for_each(|client| client.watch_broken.store(true, Ordering::SeqCst));
}
