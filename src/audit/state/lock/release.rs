//! A release that removed the present holder's lock.

use super::threads::Releaser;
use super::transition::{Transition, emit};
use crate::audit::decode::Write;
use crate::audit::event::{EventId, Hold, HoldState, LossCause, OwnerCheck, ShownBy, What};
use crate::audit::history::RecordKind;
use crate::audit::recognize::{Evidence, Naming};
use crate::audit::state::key::ContendedHold;

impl Transition<'_, '_> {
    pub(super) fn release(&mut self, target: usize, guarded: bool) -> bool {
        let (node, connection) = (self.node, self.connection);
        let hold = &self.lock.holds[target];
        let mut is_own = hold.came_by(connection);
        let has_won = hold.is_holding() && hold.peak >= self.quorum();
        // So is one whose own lock was deleted: it passes the damage on.
        let is_suspect = |other: &Hold| {
            let cause = other.loss().map(|loss| loss.cause);
            other.came_by(connection) && cause == Some(LossCause::Deleted { by_waiter: true })
        };
        let mut by_waiter =
            !is_own && (hold.refusals.by.has(connection) || self.find(is_suspect).is_some());
        let read = self.check_before(target);
        if guarded {
            self.note_atomic_check(target);
        }
        if read == Some(self.lock.last_event) {
            self.note_separate_check(target);
        }
        self.emit_release(target, OwnerCheck::of(guarded, read));
        let identified = (guarded || read.is_some()) && !self.lock.holds[target].is_anonymous();
        if identified {
            self.note_token_of(target);
            // A thread that was refused, looks and deletes is breaking the lock, and is no helper.
            if guarded || !self.is_by_a_waiter_for(target) {
                self.note_releasing_thread(target);
            }
        } else {
            let releaser = self.caller().thread.and_then(|_| self.releaser_by_thread(target));
            by_waiter &= releaser.is_none();
            if !is_own && !by_waiter && !matches!(releaser, Some(Releaser::Refused(_))) {
                self.pattern_mut().note_stranger(connection);
            }
            match releaser {
                Some(Releaser::Holder) => is_own = true,
                Some(Releaser::Helper) => self.note_releasing_thread(target),
                Some(Releaser::Refused(refusal)) => {
                    (is_own, by_waiter) = (false, true);
                    self.emit_theft_after(refusal, target, OwnerCheck::of(guarded, read));
                }
                None => {}
            }
        }
        if has_won && !self.is_staged() {
            self.count_release(target);
        }
        if self.caller().call.is_some() {
            self.note_releasing_call(target);
        }
        self.note_retries(target);
        self.describe(RecordKind::Released, target);
        if self.lock.holds[target].loss().is_some() {
            // A Redlock holder that had kept only a minority of its nodes.
            let shown_by = if identified { ShownBy::Token } else { ShownBy::Connection };
            self.come_back(target, shown_by, false);
            self.give_up(target);
        } else if is_own || identified {
            self.record.ends = true;
            self.lock.holds[target].state = HoldState::Releasing;
            self.give_up(target);
        } else {
            self.record.ends = self.take_from(target, LossCause::Deleted { by_waiter });
        }
        if self.access.write == Write::Delete && self.lock.holds.len() > 1 {
            self.lock.holds.retain(|hold| !hold.is_live_on(node));
        }
        true
    }

    /// The read of this hold's token, in a step of its own, on which this write relies.
    pub(super) fn check_before(&self, index: usize) -> Option<EventId> {
        let hold = &self.lock.holds[index];
        let is_no_waiter = || self.caller().is_known() && !self.is_by_a_waiter_for(index);
        let read = hold.read.filter(|read| !(read.is_waiters && is_no_waiter()))?;
        let is_anothers = read.thread.is_some_and(|reader| Some(reader) != hold.caller.thread);
        if is_anothers && self.caller().is_same_thread(hold.caller) {
            return None;
        }
        // Through a pool, the check may be on any connection.
        (read.connection == self.connection || !read.watched).then_some(read.event)
    }

    pub(super) fn emit_release(&mut self, index: usize, check: OwnerCheck) {
        self.saw(match check {
            OwnerCheck::Atomic => Evidence::CHECKED_RELEASE,
            OwnerCheck::Separate(_) => Evidence::UNCHECKED_RELEASE | Evidence::READS_FIRST,
            OwnerCheck::None => Evidence::UNCHECKED_RELEASE,
        });
        emit!(self, What::Released { hold: &self.lock.holds[index], check });
    }

    #[inline]
    pub(super) fn evidence_of_release(&self, index: usize) -> Evidence {
        match self.lock.holds[index].caller.is_directed_by_test(self.caller()) {
            true => Evidence::RELEASED,
            false => Evidence::RELEASED | Evidence::RELEASED_UNPROMPTED,
        }
    }

    fn count_release(&mut self, index: usize) {
        self.note_release_order(index);
        let hold = &self.lock.holds[index];
        let mut shows = self.evidence_of_release(index);
        shows.set(Evidence::UNREAD_RELEASE, hold.read.is_none());
        shows.set(Evidence::UNPROBED_RELEASE, !hold.probed);
        self.saw(shows);
        self.pattern_mut().releases += 1;
    }

    /// Remembers who was refused during a hold that ends, if a retry would settle what the key is.
    fn note_retries(&mut self, index: usize) {
        if self.lock.holds[index].won_by_retry {
            self.saw(Evidence::RETRY);
        }
        let (hold, pattern) = (&self.lock.holds[index], self.pattern());
        if hold.refusals.count > 0 && pattern.naming == Naming::Silent && !pattern.is_lock() {
            self.lock.last_hold = ContendedHold::of(hold);
        }
    }
}
