//! Who has `WATCH`ed which key.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::clients::ClientHandle;
use super::interest::{Interest, Interests};
use super::registry::{self, Registry};

/// By client id.
type Watchers = HashMap<u64, Arc<ClientHandle>>;

pub struct Watches {
    interests: Interests,
    /// By key, then by database. Every write looks here while any key is watched.
    keys: Registry<HashMap<usize, Watchers>>,
    key_count: Mutex<usize>,
}

impl Watches {
    pub fn new(interests: Interests) -> Self {
        Self { interests, keys: registry::new(), key_count: Mutex::default() }
    }

    /// False if it watches the key already. The caller holds the key's shard.
    pub fn add(&self, db: usize, key: &[u8], client: &Arc<ClientHandle>) -> bool {
        let mut databases = self.keys.entry(key.into()).or_default();
        let watchers = databases.entry(db).or_default();
        if watchers.is_empty() {
            self.count_keys(1);
        }
        watchers.insert(client.id, client.clone()).is_none()
    }

    pub fn remove(&self, db: usize, key: &[u8], client_id: u64) {
        self.keys.remove_if_mut(key, |_, databases| {
            if let Some(watchers) = databases.get_mut(&db)
                && watchers.remove(&client_id).is_some()
                && watchers.is_empty()
            {
                databases.remove(&db);
                self.count_keys(-1);
            }
            databases.is_empty()
        });
    }

    pub fn touch(&self, db: usize, key: &[u8]) {
        if let Some(databases) = self.keys.get(key) {
            databases.get(&db).into_iter().for_each(break_all);
        }
    }

    /// The caller holds every shard, so no watch is added meanwhile.
    pub fn touch_where(&self, mut touched: impl FnMut(usize, &[u8]) -> bool) {
        for entry in &self.keys {
            let touched = entry.value().iter().filter(|(db, _)| touched(**db, entry.key()));
            touched.for_each(|(_, watchers)| break_all(watchers));
        }
    }

    pub fn key_count(&self) -> usize {
        *self.key_count.lock()
    }

    fn count_keys(&self, change: isize) {
        let mut count = self.key_count.lock();
        *count = count.wrapping_add_signed(change);
        self.interests.set(Interest::WATCHES, *count > 0);
    }
}

fn break_all(watchers: &Watchers) {
    watchers.values().for_each(|client| client.watch_broken.store(true, Ordering::SeqCst));
}
