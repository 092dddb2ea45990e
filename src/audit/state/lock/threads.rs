//! Telling holders apart by their threads, where a write bears no token that does.

use super::transition::{Transition, emit};
use crate::audit::event::{
    Caller, EventId, Hold, Intent, Intrusion, Loss, LossCause, OwnerCheck, ShownBy, What,
};
use crate::audit::recognize::Evidence;

/// Who sent a release that bears no token of its own.
pub enum Releaser {
    Holder,
    /// One whose latest attempt, this one, was refused.
    Refused(EventId),
    /// A thread that never asked for the lock, and so releases it for its holder.
    Helper,
}

impl Transition<'_, '_> {
    /// A test may play several clients on one thread, each in a call of its own.
    fn is_apart_from(&self, holder: &Hold, earlier: Caller) -> bool {
        let caller = self.caller();
        caller.is_other_thread(holder.caller)
            || (caller.is_same_call(earlier) && caller.is_other_call(holder.caller))
    }

    /// Whether this step may be the holder's, or that of a helper which releases for it.
    pub(super) fn may_be_on_thread_of(&self, hold: &Hold) -> bool {
        let is_its_own = |other: &Hold| other.caller.is_same_thread(self.caller());
        !hold.caller.is_other_thread(self.caller())
            || (self.pattern().has(Evidence::HANDED_OVER)
                && !self.lock.holds.iter().any(is_its_own)
                && self.former.refused_threads.get(self.lock.id, self.caller()).is_none())
    }

    /// The same, and it came by the hold's connection.
    pub(super) fn may_be_from(&self, hold: &Hold) -> bool {
        hold.came_by(self.connection) && self.may_be_on_thread_of(hold)
    }

    /// The hold that this step's thread took and lost, if the present holder is someone else.
    pub(super) fn lost_by_thread(&self, holder: Option<&Hold>) -> Option<usize> {
        let may_be_unaware = |loss: &Loss| {
            !loss.maybe_returned && loss.cause != LossCause::Deleted { by_waiter: false }
        };
        self.lock.holds.iter().rposition(|hold| {
            hold.caller.is_same_thread(self.caller())
                && hold.loss().is_some_and(may_be_unaware)
                && hold.is_unreleased_on(self.node)
                && holder.is_none_or(|holder| self.is_apart_from(holder, hold.caller))
        })
    }

    /// Whether this step's sender is not the holder, and was last refused the lock.
    pub(super) fn is_by_a_waiter_for(&self, index: usize) -> bool {
        let refused = self.former.refused_threads.get(self.lock.id, self.caller());
        refused.is_some_and(|refused| self.is_apart_from(&self.lock.holds[index], refused))
    }

    /// `None` where threads do not tell.
    #[cold]
    pub(super) fn releaser_by_thread(&mut self, target: usize) -> Option<Releaser> {
        let (caller, holder) = (self.caller(), &self.lock.holds[target]);
        holder.caller.thread?;
        // A pool's thread may have been refused in an earlier task.
        let refusal = self.former.refused_threads.remove(self.lock.id, caller);
        match refusal.filter(|(_, refused)| !refused.is_other_call(caller)) {
            Some((event, refused)) if self.is_apart_from(holder, refused) => {
                Some(Releaser::Refused(event))
            }
            _ if caller.is_other_thread(holder.caller) => Some(Releaser::Helper),
            _ if refusal.is_none() || caller.is_same_call(holder.caller) => Some(Releaser::Holder),
            _ => None,
        }
    }

    /// One that has looked at the lock may be clearing a stale one. That shows if its holder returns.
    pub(super) fn emit_theft_after(&mut self, refusal: EventId, target: usize, check: OwnerCheck) {
        let victim = &self.lock.holds[target];
        if victim.read.is_none() && !victim.probed && !victim.shared {
            let (intent, shown_by, refusal) = (Intent::Release, ShownBy::Thread, Some(refusal));
            let theft = Intrusion { intruder: None, refusal, victim, intent, check, shown_by };
            emit!(self, What::Intruded(theft));
        }
    }

    /// The step is the holder's release.
    #[inline]
    pub(super) fn note_releasing_thread(&mut self, index: usize) {
        if self.caller().is_other_thread(self.lock.holds[index].caller) && !self.is_staged() {
            self.saw(Evidence::HANDED_OVER);
        }
    }

    /// The step deleted the key.
    #[cold]
    pub(super) fn note_releasing_call(&mut self, index: usize) {
        if self.caller().is_other_call(self.lock.holds[index].caller) {
            self.saw(Evidence::INVALIDATED);
        }
    }

    /// The step is an attempt to take the lock.
    #[cold]
    pub(super) fn note_caller_of_attempt(&mut self, is_granted: bool) {
        let (caller, key) = (self.caller(), self.lock.id);
        match is_granted {
            true => _ = self.former.refused_threads.remove(key, caller),
            false => self.former.refused_threads.add(key, caller, self.record.id),
        }
    }
}
