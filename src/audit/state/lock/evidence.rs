//! What a holder's steps show of its key's pattern: that it is a lock, and how it is used.

use super::transition::Transition;
use crate::audit::event::{Form, Hold, TokenKind};
use crate::audit::recognize::{Evidence, Naming, is_spelt_as_token};

/// A value that is kept longer, checked once and deleted, is more likely a one-time link's.
const SHORT_LEASE_MS_MAX: i64 = 120_000;

impl Transition<'_, '_> {
    pub(super) fn note_atomic_check(&mut self, index: usize) {
        let watched = self.watched_since.is_some() && !self.access.checked;
        if watched {
            self.saw(Evidence::READS_FIRST);
        }
        let (hold, pattern) = (&self.lock.holds[index], self.pattern());
        if pattern.has(Evidence::ATOMIC_CHECK) {
            return;
        }
        // Sets, counts in a hash, cached values and one-time codes are checked and changed all day
        // by code that locks nothing.
        let is_telling = match (hold.form, pattern.naming) {
            _ if hold.is_permit() => false,
            (Form::Counter, _) => false,
            _ if watched => hold.token_kind == TokenKind::Random,
            (_, Naming::Lock) => true,
            (Form::Hash, _) if !pattern.has(Evidence::EXCLUSIVE) => false,
            (_, Naming::Silent) if self.releases() => true,
            _ => hold.token_kind == TokenKind::Random,
        };
        let may_be_credential = pattern.has(Evidence::CREDENTIAL)
            && pattern.naming != Naming::Lock
            && matches!(hold.form, Form::String | Form::Field)
            && hold.refusals.count == 0
            && !self.had_short_lease(hold);
        if is_telling && !may_be_credential && (watched || self.presents_part_of(hold)) {
            self.saw(Evidence::ATOMIC_CHECK);
        }
    }

    fn had_short_lease(&self, hold: &Hold) -> bool {
        hold.lease_ms(self.node).is_some_and(|ms| ms <= SHORT_LEASE_MS_MAX)
    }

    pub(super) fn note_lease(&mut self, lease_ms: i64) {
        self.saw(Evidence::LEASED);
        if lease_ms <= SHORT_LEASE_MS_MAX {
            self.saw(Evidence::SHORT_LEASE);
        }
    }

    /// The step before this release was a read of the holder's token.
    pub(super) fn note_separate_check(&mut self, index: usize) {
        let hold = &self.lock.holds[index];
        if hold.reads == 1
            && hold.token_kind == TokenKind::Random
            && self.had_short_lease(hold)
            && is_spelt_as_token(&hold.token_text)
        {
            self.saw(Evidence::SEPARATE_CHECK);
        }
    }

    /// The step is known to be this holder's, so another connection than its own shows a pool.
    pub(super) fn note_token_of(&mut self, index: usize) {
        let hold = &self.lock.holds[index];
        let grant = hold.grant(self.node);
        if grant.is_some_and(|grant| grant.connection != self.connection) && !hold.is_anonymous() {
            self.saw(Evidence::POOLED);
        }
    }

    /// One client gives its locks up in the opposite order. If a later hold on this one's connection
    /// outlasts it, that is more likely another client's.
    pub(super) fn note_release_order(&mut self, index: usize) {
        let hold = &self.lock.holds[index];
        if !self.pattern().has(Evidence::MULTIPLEXED)
            && let Some(later) = self.open.later_on(hold.taker(), hold.id)
        {
            self.run.patterns[later.pattern].evidence |= Evidence::MULTIPLEXED;
            self.saw(Evidence::MULTIPLEXED);
        }
    }
}
