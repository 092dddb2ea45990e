//! Ending leases: on the way to a key, on demand, and by turning the wheels.

use super::change::Notification;
use super::keyspace::{Home, Keyspace};
use super::table::Place;
use super::wheel::Turn;

impl Keyspace<'_> {
    /// Removes the key if its lease has ended, or else its fields whose leases have. Says whether
    /// the key went.
    pub fn expire_if_due(&mut self, key: &[u8]) -> bool {
        let home = self.home(key);
        let before = self.guards[home.guard].expired;
        let Some(Place { id, .. }) = self.find_or_expire(home, key) else {
            return self.guards[home.guard].expired > before;
        };
        let passed_ms = self.now.passed_ms;
        self.table_mut(home).record(id).field_deadline_ms().is_some_and(|first| first <= passed_ms)
            && self.expire_fields_until(key, passed_ms, usize::MAX) > 0
            && !self.exists(key)
    }

    /// Ends the key's lease as if it had run out or, if it has none, those of all its fields. Says
    /// whether there was any.
    pub fn end_lease(&mut self, key: &[u8]) -> bool {
        let home = self.home(key);
        let found = self.find_for_write(home, key);
        let leased = found.filter(|id| self.table_mut(home).timer(*id).deadline_ms().is_some());
        leased.map(|id| self.expire(home, id)).is_some()
            || self.expire_fields_until(key, i64::MAX, usize::MAX) > 0
    }

    /// Expires what is due in the held shards, in at most `turns` steps; true if that was all.
    pub fn expire_due(&mut self, mut turns: usize) -> bool {
        self.homes().all(|home| {
            (0..self.guards[home.guard].tables.len())
                .all(|db| self.in_db(db, |keys| keys.turn_wheels(home, &mut turns)))
        })
    }

    /// No lease in the held shards ends before this.
    pub fn next_turn_ms(&self) -> Option<i64> {
        let tables = self.guards.iter().flat_map(|shard| shard.tables.iter().flatten());
        tables.filter_map(|table| table.next_turn_ms()).min()
    }

    fn turn_wheels(&mut self, home: Home, turns: &mut usize) -> bool {
        let passed_ms = self.now.passed_ms;
        while self.table(home).is_some() {
            let Some(mut fewer) = turns.checked_sub(1) else { return false };
            match self.table_mut(home).turn_wheel(passed_ms) {
                Turn::Due(id) => self.expire(home, id),
                Turn::Moved => {}
                Turn::Idle => match self.table_mut(home).turn_field_wheel(passed_ms) {
                    Turn::Due(id) => {
                        let key = self.table_mut(home).record(id).key().to_vec();
                        fewer -=
                            self.expire_fields_until(&key, passed_ms, *turns).saturating_sub(1);
                    }
                    Turn::Moved => {}
                    Turn::Idle => break,
                },
            }
            *turns = fewer;
        }
        true
    }

    #[cold]
    pub(super) fn expire(&mut self, home: Home, id: u32) {
        let (deadline_ms, record) =
            self.write(home, |table| (table.timer(id).deadline_ms(), table.remove(id)));
        self.guards[home.guard].expired += 1;
        if let (Some(observer), Some(deadline_ms)) = (self.observer, deadline_ms) {
            observer.expired(self.db, record.key(), None, deadline_ms.min(self.now.ms));
        }
        self.announce(record.key(), Notification::EXPIRED);
    }
}
