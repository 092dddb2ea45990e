//! What a holder's checks show of its key's pattern: that it is a lock, and how it is used.

use super::Judge;
use crate::audit::naming::{self, Look, Naming};
use crate::audit::pattern::Seen;
use crate::audit::report::Form;

/// A value that is kept longer, read once and deleted, is more likely a one-time link's.
const SEPARATE_CHECK_LEASE_MS_MAX: i64 = 120_000;

impl Judge<'_> {
    pub(super) fn note_atomic_check(&mut self, index: usize) {
        let watched = self.act.watched_since.is_some() && !self.act.touch.checked;
        if watched {
            self.saw(Seen::READS_FIRST);
        }
        let (hold, pattern) = (&self.lock.holds[index], self.pattern());
        if pattern.has(Seen::ATOMIC_CHECK) {
            return;
        }
        // Sets, counts in a hash, cached values and one-time codes are checked and changed all day
        // by code that locks nothing.
        let telling = match (hold.form, pattern.naming) {
            (Form::Members, _) => false,
            _ if watched => hold.look == Look::Random,
            (_, Naming::Lock) => true,
            (Form::Hash, _) if !pattern.has(Seen::EXCLUSIVE) => false,
            (_, Naming::Silent) if self.releases() => true,
            _ => hold.look == Look::Random,
        };
        if telling && (watched || self.presents_part_of(hold)) {
            self.saw(Seen::ATOMIC_CHECK);
        }
    }

    /// The step before this release was a read of the holder's token.
    pub(super) fn note_separate_check(&mut self, index: usize) {
        let hold = &self.lock.holds[index];
        let left_ms = hold.seat(self.node).map(|seat| seat.deadline_ms - self.event.at_ms);
        let grant = self.books.journal.get(hold.id);
        if hold.reads == 1
            && hold.look == Look::Random
            && left_ms.is_some_and(|left_ms| left_ms <= SEPARATE_CHECK_LEASE_MS_MAX)
            && grant.is_some_and(|grant| naming::is_spelt_as_token(grant.token()))
        {
            self.saw(Seen::SEPARATE_CHECK);
        }
    }

    /// The step is known to be this holder's, so another connection than its own shows a pool.
    pub(super) fn note_token_of(&mut self, index: usize) {
        let (hold, connection) = (&self.lock.holds[index], self.act.connection);
        let is_elsewhere = hold.seat(self.node).is_some_and(|seat| seat.connection != connection);
        if is_elsewhere && !hold.is_anonymous() {
            self.saw(Seen::POOLED);
        }
    }
}
