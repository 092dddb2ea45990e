//! Steps that wrote nothing: a look at the owner, or a script that found it was not the owner.

use super::transition::Transition;
use crate::audit::event::{Form, Hold, Intent, Observation, ShownBy};
use crate::audit::recognize::Evidence;

const LOOK_AFTER_REFUSAL_MS_MAX: i64 = 10;

impl Transition<'_, '_> {
    #[inline(never)]
    pub(super) fn inspect(&mut self) -> bool {
        let access = self.access;
        self.record.intent = Some(Intent::Check);
        if self.step.script.is_none() {
            return if access.read {
                self.read_alone()
            } else {
                access.probed && self.probe_alone()
            };
        }
        let is_own = |hold: &Hold| hold.is_live_on(self.node) && self.presents(hold.token);
        if let Some(own) = self.find(is_own).filter(|_| access.read || !self.carries_lease()) {
            let read = Some(self.observation(false));
            let hold = &mut self.lock.holds[own];
            (hold.read, self.record.hold) = (read, hold.id);
            return true;
        }
        let is_taken = self.occupant().is_some();
        // A release or a renewal asks who has the lock. Only a taker asks whether anyone has.
        if is_taken && access.probed && !self.is_release_by_field() {
            return self.refuse();
        }
        if let Some(lost) = self.lost_by_token() {
            return self.come_back(lost, ShownBy::Token, false);
        }
        if is_taken && self.carries_lease() && !self.is_release_by_field() {
            return self.refuse();
        }
        if access.read {
            if is_taken {
                self.saw(Evidence::VAIN_CHECK);
            }
            self.find_not_owner();
        }
        access.read
    }

    pub(super) fn observation(&self, watched: bool) -> Observation {
        let (event, at_ms) = (self.record.id, self.record.at_ms);
        let (connection, thread) = (self.connection, self.caller().thread);
        Observation { event, at_ms, connection, thread, watched, is_waiters: false }
    }

    /// The release of a re-entrant lock asks what its take does, and may be given a lease too. It
    /// answers nil to one who is not the owner, where a take answers the lease that is left, or 0.
    fn is_release_by_field(&self) -> bool {
        self.access.named.is_some()
            && match self.step.answered_nil {
                Some(false) => false,
                Some(true) if self.lost_by_token().is_some() => true,
                _ => self.intent() == Intent::Release,
            }
    }

    fn read_alone(&mut self) -> bool {
        let (access, node, connection) = (self.access, self.node, self.connection);
        self.lock.last_read = self.record.id;
        let is_read = |hold: &Hold| match access.named {
            Some(named) if hold.form != Form::String => named == hold.token,
            _ => true,
        };
        let occupant = self.find(|hold| hold.is_live_on(node) && is_read(hold));
        // A test's assertion is no check of the application's.
        if self.is_staged() {
            return true;
        }
        let is_waiters = occupant.is_some_and(|index| self.is_a_waiters_look(index));
        if let Some(index) = occupant {
            let caller = self.caller();
            let read = Observation { is_waiters, ..self.observation(self.is_watching) };
            let hold = &mut self.lock.holds[index];
            // The taker's own check is not displaced by another's look.
            let rank = |read: Observation| {
                let is_takers = read.thread.is_some() && read.thread == hold.caller.thread;
                (!read.is_waiters, is_takers, hold.came_by(read.connection))
            };
            if hold.read.is_none_or(|earlier| rank(read) >= rank(earlier)) {
                hold.read = Some(read);
            }
            hold.reads = hold.reads.saturating_add(1);
            hold.twin = None;
            if hold.came_by(connection) || hold.caller.is_same_call(caller) {
                self.record.hold = hold.id;
                return true;
            }
        }
        let is_sure = |index: &usize| !self.lock.holds[*index].was_deleted();
        if let Some(lost) = self.lost_by_token().filter(is_sure) {
            return self.come_back(lost, ShownBy::Token, false);
        }
        if occupant.is_none() && access.named.is_some() {
            self.find_not_owner();
        }
        let latest = self.lock.holds.iter().rposition(|hold| self.may_be_from(hold));
        let latest = latest.filter(|_| !is_waiters);
        if let Some(loss) = latest.and_then(|latest| self.lock.holds[latest].loss_mut()) {
            loss.late_read.get_or_insert((self.record.id, self.record.at_ms));
            if loss.is_open_expiry() {
                self.saw(Evidence::VAIN_CHECK);
            }
            // A watched read is for a write: a release or a renewal, where no take is watched.
            if self.is_watching && !self.pattern().has(Evidence::WATCHED_TAKE) {
                self.saw(Evidence::READS_FIRST);
            }
        }
        true
    }

    /// Where no thread tells, a look that comes straight after a refusal is taken for that client's.
    fn is_a_waiters_look(&self, occupant: usize) -> bool {
        if self.caller().thread.is_some() {
            return self.is_by_a_waiter_for(occupant);
        }
        let refusals = &self.lock.holds[occupant].refusals;
        refusals.count > 0
            && self.record.at_ms - refusals.last_ms <= LOOK_AFTER_REFUSAL_MS_MAX
            && (refusals.by.has(self.connection) || self.pattern().has(Evidence::POOLED))
    }

    /// A lone `EXISTS` or the like, as in `if (lock.isLocked()) lock.unlock()`. It names no one, so
    /// it is taken for a late holder's only until another has had the lock.
    fn probe_alone(&mut self) -> bool {
        if let Some(occupant) = self.occupant() {
            self.lock.holds[occupant].probed = true;
            return false;
        }
        let (pooled, connection) = (self.pattern().has(Evidence::POOLED), self.connection);
        let may_ask = self.lock.holds.last().is_some_and(|hold| {
            hold.is_awaited()
                && self.may_be_on_thread_of(hold)
                && (pooled || hold.form == Form::Hash || hold.came_by(connection))
        });
        let loss = self.lock.holds.last_mut().filter(|_| may_ask).and_then(Hold::loss_mut);
        let Some(loss) = loss.filter(|loss| loss.successor.is_none() && loss.late_probe.is_none())
        else {
            return false;
        };
        loss.late_probe = Some((self.record.id, self.record.at_ms));
        self.saw(Evidence::VAIN_CHECK);
        true
    }
}
