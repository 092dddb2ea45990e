//! What is remembered of one connection from step to step. The connection owns it.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::audit::event::{EventId, KeyId};

/// `WATCH` on more keys than this guards no lock.
const WATCHED_KEYS_MAX: usize = 1024;
const MISSES_MAX: usize = 4;

#[derive(Default)]
pub struct ClientState {
    /// Each watched key, with the first event after its `WATCH`.
    watched: HashMap<KeyId, EventId>,
    /// The latest reads that found a key free, since the connection last stored a value.
    misses: SmallVec<[(KeyId, EventId); MISSES_MAX]>,
}

impl ClientState {
    pub fn watch(&mut self, key: KeyId, next_event: EventId) {
        if self.watched.len() < WATCHED_KEYS_MAX {
            self.watched.entry(key).or_insert(next_event);
        }
    }

    pub fn unwatch(&mut self) -> impl Iterator<Item = (KeyId, EventId)> + use<> {
        std::mem::take(&mut self.watched).into_iter()
    }

    pub fn is_watching(&self) -> bool {
        !self.watched.is_empty()
    }

    pub fn watched_since(&self, key: KeyId) -> Option<EventId> {
        self.watched.get(&key).copied()
    }

    pub fn note_miss(&mut self, key: KeyId, event: EventId) {
        if self.misses.len() == MISSES_MAX {
            self.misses.remove(0);
        }
        self.misses.push((key, event));
    }

    #[inline]
    pub fn miss(&self, key: KeyId) -> Option<EventId> {
        self.misses.iter().rfind(|(missed, _)| *missed == key).map(|(_, event)| *event)
    }

    /// A miss counts for the next write only.
    #[inline]
    pub fn forget_misses(&mut self) {
        self.misses.clear();
    }
}
