//! Keeping the shadow within its limits. Data goes first, and becomes unknown; locks stay.

use foldhash::HashSet;

use super::state::{Counts, Replay};
use crate::watch::knowledge::KeyState;

/// Of what is remembered of single keys, as a share of the shadow's bytes. An entry takes less.
const BYTES_PER_ENTRY: usize = 80;
/// A larger key is not kept, though the auditor follows it as a lock.
const KEPT_KEY_BYTES_MAX: usize = 4096;

impl Replay {
    /// Room is made between steps, so one step could otherwise grow the shadow without end.
    #[inline]
    pub(super) fn is_past_room(&self) -> bool {
        self.outcomes.len() > 1 && self.shadow.used_bytes() > 2 * self.bytes_max
    }

    #[inline]
    pub(super) fn make_room(&mut self, counts: &mut Counts) {
        if self.shadow.used_bytes() > self.bytes_max || self.has_too_many_entries() {
            self.drop_data(counts);
        }
    }

    fn has_too_many_entries(&self) -> bool {
        self.knowledge.entries() > self.bytes_max / BYTES_PER_ENTRY
    }

    #[cold]
    fn drop_data(&mut self, counts: &mut Counts) {
        let Self { shadow, knowledge, audit, .. } = self;
        let (locks, forgotten) = audit.keep_only_locks();
        counts.unseen.holders += forgotten;
        let locks: HashSet<_> = locks.iter().map(|(db, key)| (*db, &key[..])).collect();
        shadow.retain(|db, key, bytes| {
            let is_lock = locks.contains(&(db, key));
            if is_lock && bytes <= KEPT_KEY_BYTES_MAX {
                return true;
            }
            if is_lock {
                counts.unseen.holders += audit.forget_key(db, key);
            }
            knowledge.set(db, key, KeyState::UNKNOWN);
            false
        });
        if self.shadow.used_bytes() > self.bytes_max / 2 {
            self.lose_track(counts);
        } else if self.has_too_many_entries() {
            let state = |(db, key)| (db, key, self.knowledge.state(db, key, self.shadow.now_ms()));
            let states: Vec<_> = locks.into_iter().map(state).collect();
            self.knowledge.reset(false);
            states.into_iter().for_each(|(db, key, state)| self.knowledge.set(db, key, state));
        }
    }
}
