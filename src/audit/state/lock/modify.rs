//! Releases and renewals: whose they were, whose lock they hit, and how they were checked.

use super::transition::{Transition, emit};
use crate::audit::decode::{SetCondition, Write};
use crate::audit::event::{
    GrantState, Hold, HoldState, Intrusion, LeaseChange, Loss, LossCause, OwnerCheck, ShownBy,
    Successor, What,
};
use crate::audit::recognize::Evidence;

impl Transition<'_, '_> {
    /// Says whether the step is worth recording.
    pub(super) fn modify(&mut self) -> bool {
        let (target, guarded) = (self.target(), self.is_guarded());
        self.record.intent = Some(self.intent());
        match (target, self.access.done) {
            (Some(target), true) => match self.intruder(target, guarded) {
                Some((lost, shown_by)) => self.intrude(lost, target, shown_by, guarded),
                None if self.releases() => self.release(target, guarded),
                None => self.renew(target, guarded),
            },
            // An option such as `GT` held it back.
            (Some(_), false) if !guarded => false,
            _ => self.miss(guarded),
        }
    }

    /// The hold that the write fell on.
    fn target(&self) -> Option<usize> {
        let (access, first) = (self.access, self.occupant()?);
        let is_live = |hold: &Hold| hold.is_live_on(self.node);
        match access.write {
            Write::Leave => self.find(|hold| is_live(hold) && access.named == Some(hold.token)),
            Write::Join { .. } => {
                self.find(|hold| is_live(hold) && access.offered_id() == Some(hold.token))
            }
            _ if self.lock.holds.len() == 1 => Some(first),
            _ => self.find(|hold| is_live(hold) && self.presents(hold.token)).or(Some(first)),
        }
    }

    pub(super) fn is_guarded(&self) -> bool {
        // A script may keep the owner in a key beside the lock, or check one key of several.
        let checked_beside = || {
            let mut others = self.step.accesses().iter();
            others.any(|other| other.checked && other.seen.is_some_and(|seen| self.presents(seen)))
        };
        self.access.checked
            || self.watched_since.is_some_and(|since| self.lock.last_read >= since)
            || (self.step.script.is_some() && checked_beside())
    }

    /// The earlier holder that made this write, if it was not the present one.
    fn intruder(&self, target: usize, guarded: bool) -> Option<(usize, ShownBy)> {
        if self.lock.holds.len() == 1 {
            return None;
        }
        let (holder, connection) = (&self.lock.holds[target], self.connection);
        let presented = self.presents_part_of(holder);
        if presented && !holder.is_anonymous() {
            return None;
        }
        // A reader's script may tidy up after other readers.
        if let Some(lost) = self.lost_by_token().filter(|_| !presented && !holder.shared) {
            return Some((lost, ShownBy::Token));
        }
        if guarded && !holder.is_anonymous() {
            return None;
        }
        let caller = self.caller();
        if caller.thread.is_some() {
            let could_pass =
                |lost: &usize| !guarded || self.lock.holds[*lost].token == holder.token;
            if let Some(lost) = self.lost_by_thread(Some(holder)).filter(could_pass) {
                return Some((lost, ShownBy::Thread));
            }
            let is_anothers =
                |hold: &Hold| hold.loss().is_none() || hold.caller.is_other_thread(caller);
            if caller.is_same_thread(holder.caller) && self.lock.holds.iter().all(is_anothers) {
                return None;
            }
        }
        let pooled = self.pattern().has(Evidence::POOLED);
        let is_sure = |hold: &Hold| hold.loss().is_some() && !hold.was_deleted();
        let read_here =
            |hold: &Hold| hold.read.is_some_and(|read| pooled || read.connection == connection);
        let has_checked = |hold: &Hold| read_here(hold) && self.was_read_by_its_holder(hold);
        if !guarded
            && !read_here(holder)
            && let Some(lost) =
                self.find(|hold| is_sure(hold) && has_checked(hold) && hold.token != holder.token)
        {
            // Only the connections say that a read of the present holder's token was not this client's.
            return Some((
                lost,
                if holder.read.is_some() { ShownBy::Connection } else { ShownBy::Token },
            ));
        }
        let could_pass = |hold: &Hold| {
            (!guarded || hold.token == holder.token)
                && hold.loss().is_some_and(|loss| !loss.maybe_returned)
        };
        let lost =
            self.find(|hold| is_sure(hold) && hold.came_by(connection) && could_pass(hold))?;
        // It checked, and saw a token that only the present holder has.
        let saw_own = read_here(holder) && self.lock.holds[lost].token != holder.token;
        // One that asks for the lock again does not think that it has it.
        let is_shared = holder.came_by(connection) || holder.refusals.by.has(connection);
        (!pooled && !saw_own && !is_shared).then_some((lost, ShownBy::Connection))
    }

    /// A waiter or a monitor may look at who has the lock too, and that says nothing of the holder.
    fn was_read_by_its_holder(&self, hold: &Hold) -> bool {
        let Some(read) = hold.read.filter(|read| !read.is_waiters) else { return false };
        let took_it_later = |other: &Hold| other.id > hold.id && other.came_by(read.connection);
        let may_be_pooled = || {
            self.pattern().has(Evidence::POOLED)
                && !hold.was_deleted()
                && !self.lock.holds.iter().any(took_it_later)
        };
        self.may_be_on_thread_of(hold) && (hold.came_by(read.connection) || may_be_pooled())
    }

    #[inline(never)]
    fn intrude(&mut self, lost: usize, target: usize, shown_by: ShownBy, guarded: bool) -> bool {
        let Hold { id: victim, token, .. } = self.lock.holds[target];
        let same_token = self.lock.holds[lost].token == token;
        let Some(loss) = self.lock.holds[lost].loss_mut() else { return false };
        if loss.cause == LossCause::Flushed {
            // A straggler from the last test. What it does to this one's holder shows nothing.
            self.give_up(lost);
            self.take_from(target, LossCause::Flushed);
            return false;
        }
        loss.successor.get_or_insert(Successor { hold: victim, compatible: false, same_token });
        let check = OwnerCheck::of(guarded, self.check_before(lost).or(self.check_before(target)));
        self.emit_late_write(lost, check);
        let intrusion = Intrusion {
            intruder: Some(&self.lock.holds[lost]),
            refusal: None,
            victim: &self.lock.holds[target],
            intent: self.intent(),
            check,
            shown_by,
        };
        emit!(self, What::Intruded(intrusion));
        self.come_back(lost, shown_by, shown_by != ShownBy::Token);
        self.record.victim = victim;
        if self.releases() {
            self.saw(self.evidence_of_release(lost));
            self.give_up(lost);
            self.record.ends = self.take_from(target, LossCause::Stolen);
        } else if self.access.offered_id().is_some_and(|offered| offered != token) {
            self.record.ends = self.take_from(target, LossCause::Stolen);
        } else {
            self.extend_all();
        }
        true
    }

    /// The write found no lock, or not the one that it asked for.
    #[inline(never)]
    fn miss(&mut self, guarded: bool) -> bool {
        let by_token = self.lost_by_token().map(|lost| (lost, ShownBy::Token));
        let found = by_token.or_else(|| (!guarded).then(|| self.lost_without_token()).flatten());
        let loss = found.and_then(|(lost, _)| self.lock.holds[lost].loss());
        let cause = loss.filter(|loss| !loss.returned).map(|loss| loss.cause);
        if !guarded && self.releases() && cause != Some(LossCause::Expired) {
            let mut losses = self.lock.holds.iter_mut().filter_map(Hold::loss_mut);
            let unexplained = losses.find(|loss| loss.is_open_expiry() && !loss.maybe_returned);
            unexplained.into_iter().for_each(|loss| loss.maybe_returned = true);
        }
        let Some((lost, shown_by)) = found else {
            if guarded && self.releases() && self.occupant().is_some() {
                self.saw(Evidence::VAIN_CHECK);
            }
            if self.access.checked && !self.access.done {
                self.find_not_owner();
            }
            return self.access.checked;
        };
        if self.recovers(lost) {
            return self.modify();
        }
        // Whoever comes back to an expired lock is late, but a deletion is a theft only unpooled.
        let assumes_no_pool =
            shown_by != ShownBy::Token && matches!(cause, Some(LossCause::Deleted { .. }));
        let is_recorded = self.come_back(lost, shown_by, assumes_no_pool);
        if is_recorded {
            self.emit_late_write(lost, OwnerCheck::of(guarded, self.check_before(lost)));
        }
        if self.releases() {
            if is_recorded {
                self.saw(self.evidence_of_release(lost));
            }
            self.give_up(lost);
        }
        is_recorded
    }

    /// A write that succeeds shows that a killed node's replica had the lock, and has taken over.
    fn recovers(&mut self, lost: usize) -> bool {
        let (access, is_free) = (self.access, self.occupant().is_none());
        let hold = &mut self.lock.holds[lost];
        let vanished = hold.loss().is_some_and(|loss| loss.cause == LossCause::Vanished);
        let needed_the_key = access.checked || access.write != Write::Set(SetCondition::Always);
        let Some(grant) = hold.grant_mut(self.node) else { return false };
        if vanished && is_free && access.done && needed_the_key {
            grant.state = GrantState::Live;
            hold.state = HoldState::Holding;
        }
        hold.is_holding()
    }

    /// Who sent an unchecked write to a free key. It may be no holder, but a test tidying up.
    fn lost_without_token(&self) -> Option<(usize, ShownBy)> {
        use Write::{Delete, Renew, Set};
        matches!(self.access.write, Delete | Renew | Set(SetCondition::Present)).then_some(())?;
        let connection = self.connection;
        let is_lost = |hold: &Hold| {
            hold.loss().is_some_and(|loss| loss.cause != LossCause::Deleted { by_waiter: false })
        };
        let is_expired = |hold: &Hold| hold.loss().is_some_and(Loss::is_open_expiry);
        let has_checked = |hold: &Hold| {
            hold.read.is_some_and(|read| read.connection == connection)
                && self.was_read_by_its_holder(hold)
        };
        if let Some(lost) =
            self.find(|hold| is_lost(hold) && has_checked(hold) && !hold.is_anonymous())
        {
            return Some((lost, ShownBy::Token));
        }
        // Where every release is guarded, a plain delete is no holder's.
        if self.releases() && self.pattern().is_never_released_by(Evidence::UNCHECKED_RELEASE) {
            return None;
        }
        if let Some(lost) = self.lost_by_thread(None) {
            return Some((lost, ShownBy::Thread));
        }
        let may_be_pooled =
            |hold: &Hold| self.pattern().has(Evidence::POOLED) && self.may_be_on_thread_of(hold);
        self.find(|hold| is_lost(hold) && self.may_be_from(hold))
            .or_else(|| self.find(|hold| is_expired(hold) && may_be_pooled(hold)))
            .map(|lost| (lost, ShownBy::Connection))
    }

    /// The release or the renewal of a holder that no longer has the lock.
    fn emit_late_write(&mut self, lost: usize, check: OwnerCheck) {
        if self.releases() {
            return self.emit_release(lost, check);
        }
        let change = LeaseChange::Renewed { old_ms: None, new_ms: None };
        self.emit_renewal(lost, check, change);
    }
}
