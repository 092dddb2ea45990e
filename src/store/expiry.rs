//! Ending leases: on the way to a key, on demand, and by turning the wheels.

use super::change::Notification;
use super::keyspace::{Home, Keyspace};
use super::wheel::Turn;

impl Keyspace<'_> {
    /// Removes the key if its lease has ended, and says whether it did.
    pub fn expire_if_due(&mut self, key: &[u8]) -> bool {
        let home = self.home(key);
        let before = self.guards[home.guard].expired;
        self.find_for_write(home, key);
        self.guards[home.guard].expired > before
    }

    /// Ends the key's lease as if it had run out, and says whether it had one.
    pub fn end_lease(&mut self, key: &[u8]) -> bool {
        let home = self.home(key);
        let found = self.find_for_write(home, key);
        let leased = found.filter(|id| self.table_mut(home).timer(*id).deadline_ms().is_some());
        leased.map(|id| self.expire(home, id)).is_some()
    }

    /// Expires what is due in the held shards, in at most `turns` steps; true if that was all.
    pub fn expire_due(&mut self, mut turns: usize) -> bool {
        self.homes().all(|home| {
            (0..self.guards[home.guard].tables.len())
                .all(|db| self.in_db(db, |keys| keys.turn_wheel(home, &mut turns)))
        })
    }

    /// No lease in the held shards ends before this.
    pub fn next_turn_ms(&self) -> Option<i64> {
        let tables = self.guards.iter().flat_map(|shard| shard.tables.iter().flatten());
        tables.filter_map(|table| table.next_turn_ms()).min()
    }

    fn turn_wheel(&mut self, home: Home, turns: &mut usize) -> bool {
        let passed_ms = self.now.passed_ms;
        while self.table(home).is_some() {
            let Some(fewer) = turns.checked_sub(1) else { return false };
            match self.table_mut(home).turn_wheel(passed_ms) {
                Turn::Due(id) => self.expire(home, id),
                Turn::Moved => {}
                Turn::Idle => break,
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
            observer.expired(self.db, record.key(), deadline_ms.min(self.now.ms));
        }
        self.announce(record.key(), Notification::EXPIRED);
    }
}
