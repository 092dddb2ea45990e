//! Where the store's changes go: watches, tracking, keyspace notifications, waiters, the auditor.

use super::Node;
use super::audit::Expired;
use super::interest::Interest;
use super::notifications;
use crate::store::{Change, Keyspace, Observer};

const LISTENERS: Interest =
    Interest::WATCHES.union(Interest::WAITERS).union(Interest::TRACKING).union(Interest::NOTIFY);

impl Observer for Node {
    fn is_listening(&self) -> bool {
        self.interests.any(LISTENERS)
    }

    fn changed(&self, change: &Change<'_>) -> bool {
        let interests = self.interests.get();
        let cares = |interest| change.event.modifies && interests.contains(interest);
        if cares(Interest::WATCHES) {
            self.watches.touch(change.db, change.key);
        }
        if cares(Interest::TRACKING) {
            self.tracking.changed(change.key, change.client_id);
        }
        if interests.contains(Interest::NOTIFY) {
            let wanted = self.config.read().keyspace_events;
            notifications::publish(&self.channels, wanted, change);
        }
        cares(Interest::WAITERS) && self.waiters.is_awaited(change.db, change.key)
    }

    fn leased_a_field(&self) {
        if !self.interests.any(Interest::FIELD_LEASES) {
            self.interests.set(Interest::FIELD_LEASES, true);
        }
    }

    fn expired(&self, db: usize, key: &[u8], field: Option<&[u8]>, deadline_ms: i64) {
        if let Some(audit) = &self.audit {
            audit.expired(&Expired { node: self.number, db, key, field, deadline_ms });
        }
    }
}

impl Node {
    /// Empties one database or all. Every shard must be held.
    pub fn flush(&self, keys: &mut Keyspace<'_>, db: Option<usize>) {
        self.note_peak_bytes();
        self.replace_databases(
            keys,
            |changed| db.is_none_or(|db| db == changed),
            |keys| keys.clear(db),
        );
        self.tracking.flushed();
    }

    /// Makes a change to whole databases, which the store cannot announce key by key.
    pub fn replace_databases(
        &self,
        keys: &mut Keyspace<'_>,
        is_changed: impl Fn(usize) -> bool,
        change: impl FnOnce(&mut Keyspace<'_>),
    ) {
        let touch_present = |keys: &mut Keyspace<'_>| {
            self.watches.touch_where(|db, key| {
                is_changed(db) && keys.in_db(db, |keys| keys.is_stored(key))
            });
        };
        touch_present(keys);
        change(keys);
        touch_present(keys);
        keys.ready
            .extend(self.waiters.awaited_keys().into_iter().filter(|(db, _)| is_changed(*db)));
    }
}
