//! What a holder's checks show of its key's pattern: that it is a lock, and how it is used.

use super::Judge;
use crate::audit::hold::Hold;
use crate::audit::naming::{self, Look, Naming};
use crate::audit::pattern::Seen;
use crate::audit::report::Form;

/// A value that is kept longer, checked once and deleted, is more likely a one-time link's.
const SHORT_LEASE_MS_MAX: i64 = 120_000;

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
        let may_be_credential = pattern.is_credential
            && pattern.naming != Naming::Lock
            && hold.form == Form::String
            && hold.refusals.count == 0
            && !self.had_short_lease(hold);
        if telling && !may_be_credential && (watched || self.presents_part_of(hold)) {
            self.saw(Seen::ATOMIC_CHECK);
        }
    }

    fn had_short_lease(&self, hold: &Hold) -> bool {
        let leased = self.books.journal.get(hold.leased).map(|entry| entry.event.at_ms);
        hold.seat(self.node).zip(leased).is_some_and(|(seat, leased_ms)| {
            seat.deadline_ms.saturating_sub(leased_ms) <= SHORT_LEASE_MS_MAX
        })
    }

    /// The step before this release was a read of the holder's token.
    pub(super) fn note_separate_check(&mut self, index: usize) {
        let hold = &self.lock.holds[index];
        let grant = self.books.journal.get(hold.id);
        if hold.reads == 1
            && hold.look == Look::Random
            && self.had_short_lease(hold)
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
