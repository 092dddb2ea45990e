//! Releases and renewals: whose they were, whose lock they hit, and how they were checked.

use super::Judge;
use crate::audit::breach::{Proviso, Why};
use crate::audit::hold::{Cause, Hold, Loss, SeatState, State, Successor};
use crate::audit::ids::EventId;
use crate::audit::op::Condition;
use crate::audit::pattern::Seen;
use crate::audit::report::{Action, Form, ShownBy};
use crate::audit::step::Write;

/// A lease cut to this is being ended, as tests do in place of waiting, and not renewed.
const CUT_SHORT_MS: i64 = 100;

impl Judge<'_> {
    pub(super) fn modify(&mut self) -> bool {
        let target = self.target();
        let guarded = self.is_guarded();
        match (target, self.act.touch.done) {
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

    pub(super) fn releases(&self) -> bool {
        matches!(self.act.touch.write, Write::Delete | Write::Leave)
    }

    /// The hold that the write fell on.
    fn target(&self) -> Option<usize> {
        let (touch, first) = (self.act.touch, self.occupant()?);
        let live = |hold: &Hold| hold.is_live_on(self.node);
        match touch.write {
            Write::Leave => self.find(|hold| live(hold) && touch.named == Some(hold.token)),
            Write::Join { .. } => {
                self.find(|hold| live(hold) && touch.offered_id() == Some(hold.token))
            }
            _ if self.lock.holds.len() == 1 => Some(first),
            _ => self.find(|hold| live(hold) && self.presents(hold.token)).or(Some(first)),
        }
    }

    fn is_guarded(&self) -> bool {
        // A script may keep the owner in a key beside the lock, or check one key of several.
        let checked_beside = || {
            let mut touches = self.act.step.touches.iter();
            touches.any(|other| other.checked && other.seen.is_some_and(|seen| self.presents(seen)))
        };
        self.act.touch.checked
            || self.act.watched_since.is_some_and(|since| self.lock.last_read >= since)
            || (self.act.arguments.is_some() && checked_beside())
    }

    /// The earlier holder that made this write, if it was not the present one.
    fn intruder(&self, target: usize, guarded: bool) -> Option<(usize, ShownBy)> {
        if self.lock.holds.len() == 1 {
            return None;
        }
        let (holder, connection) = (&self.lock.holds[target], self.act.connection);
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
        let pooled = self.pattern().has(Seen::POOLED);
        let is_sure = |hold: &Hold| hold.loss().is_some() && !hold.was_deleted();
        let read_here =
            |hold: &Hold| hold.read.is_some_and(|read| pooled || read.connection == connection);
        if !guarded
            && !read_here(holder)
            && let Some(lost) =
                self.find(|hold| is_sure(hold) && read_here(hold) && hold.token != holder.token)
        {
            return Some((lost, ShownBy::Token));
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

    #[inline(never)]
    fn intrude(&mut self, lost: usize, target: usize, shown_by: ShownBy, guarded: bool) -> bool {
        let Hold { id: victim, token, .. } = self.lock.holds[target];
        let same_token = self.lock.holds[lost].token == token;
        let Some(loss) = self.lock.holds[lost].loss_mut() else { return false };
        if loss.cause == Cause::Flushed {
            // A straggler from the last test. What it does to this one's holder shows nothing.
            self.yield_seat(lost);
            self.unseat(target, Cause::Flushed);
            return false;
        }
        loss.successor.get_or_insert(Successor { hold: victim, compatible: false, same_token });
        let lost_at = loss.event;
        let read = self.check_before(lost).or(self.check_before(target));
        if !guarded {
            self.charge_unguarded(lost, read);
        }
        let why = if self.releases() { Why::StolenByRelease } else { Why::StolenByRenewal };
        self.charge(lost, why, &[lost_at, victim, read.unwrap_or(victim)], Some(shown_by));
        self.come_back(lost, shown_by);
        if shown_by == ShownBy::Connection {
            self.provided(0, Proviso::Unpooled);
        }
        self.event.victim = victim;
        if self.releases() {
            self.saw(Seen::RELEASED);
            self.yield_seat(lost);
            self.event.ends = self.unseat(target, Cause::Stolen);
        } else if self.act.touch.offered_id().is_some_and(|offered| offered != token) {
            self.event.ends = self.unseat(target, Cause::Stolen);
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
        if !guarded && self.releases() && cause != Some(Cause::Expired) {
            let mut losses = self.lock.holds.iter_mut().filter_map(Hold::loss_mut);
            let unexplained = losses.find(|loss| loss.is_open_expiry() && !loss.maybe_returned);
            unexplained.into_iter().for_each(|loss| loss.maybe_returned = true);
        }
        let Some((lost, shown_by)) = found else {
            if guarded && self.releases() && self.occupant().is_some() {
                self.saw(Seen::VAIN_CHECK);
            }
            return self.act.touch.checked;
        };
        if self.recovers(lost) {
            return self.modify();
        }
        let recorded = self.come_back(lost, shown_by);
        // Whoever comes back to an expired lock is late, but a deletion is a theft only unpooled.
        if shown_by == ShownBy::Connection && matches!(cause, Some(Cause::Deleted { .. })) {
            self.provided(0, Proviso::Unpooled);
        }
        if recorded && !guarded {
            self.charge_unguarded(lost, self.check_before(lost));
        }
        if self.releases() {
            if recorded {
                self.saw(Seen::RELEASED);
            }
            self.yield_seat(lost);
        }
        recorded
    }

    /// A write that succeeds shows that a killed node's replica had the lock, and has taken over.
    fn recovers(&mut self, lost: usize) -> bool {
        let (touch, is_free) = (self.act.touch, self.occupant().is_none());
        let hold = &mut self.lock.holds[lost];
        let vanished = hold.loss().is_some_and(|loss| loss.cause == Cause::Vanished);
        let needed_the_key = touch.checked || touch.write != Write::Set(Condition::Always);
        let Some(seat) = hold.seat_mut(self.node) else { return false };
        if vanished && is_free && touch.done && needed_the_key {
            seat.state = SeatState::Live;
            hold.state = State::Holding;
        }
        hold.is_holding()
    }

    /// Who sent an unchecked write to a free key. It may be no holder, but a test tidying up.
    fn lost_without_token(&self) -> Option<(usize, ShownBy)> {
        if !matches!(
            self.act.touch.write,
            Write::Delete | Write::Renew | Write::Set(Condition::Present)
        ) {
            return None;
        }
        let connection = self.act.connection;
        let is_lost = |hold: &Hold| {
            hold.loss().is_some_and(|loss| loss.cause != Cause::Deleted { by_waiter: false })
        };
        let is_expired = |hold: &Hold| hold.loss().is_some_and(Loss::is_open_expiry);
        let read_here = |hold: &Hold| hold.read.is_some_and(|read| read.connection == connection);
        if let Some(lost) =
            self.find(|hold| is_lost(hold) && read_here(hold) && !hold.is_anonymous())
        {
            return Some((lost, ShownBy::Token));
        }
        // Where every release is guarded, a plain delete is no holder's.
        if self.releases() && self.pattern().is_never_released_by(Seen::UNGUARDED_RELEASE) {
            return None;
        }
        self.find(|hold| is_lost(hold) && hold.came_by(connection))
            .or_else(|| self.find(is_expired).filter(|_| self.pattern().has(Seen::POOLED)))
            .map(|lost| (lost, ShownBy::Connection))
    }

    /// The read of this hold's token, in a step of its own, on which this write relies.
    fn check_before(&self, index: usize) -> Option<EventId> {
        let (hold, connection) = (&self.lock.holds[index], self.act.connection);
        let read = hold.read?;
        // Through a pool, the check may be on any connection.
        (read.connection == connection || !read.watched).then_some(read.event)
    }

    #[inline(never)]
    fn charge_unguarded(&mut self, index: usize, read: Option<EventId>) {
        if !self.releases() {
            return self.charge(index, Why::BlindRenewal, read.as_slice(), None);
        }
        self.saw(Seen::UNGUARDED_RELEASE);
        if read.is_some() {
            self.saw(Seen::READS_FIRST);
        }
        let why = if read.is_some() { Why::RacyRelease } else { Why::BlindRelease };
        self.charge(index, why, read.as_slice(), None);
    }

    fn yield_seat(&mut self, index: usize) {
        if let Some(seat) = self.lock.holds[index].seat_mut(self.node) {
            seat.state = SeatState::Yielded;
        }
    }

    fn release(&mut self, target: usize, guarded: bool) -> bool {
        let (node, connection) = (self.node, self.act.connection);
        let hold = &self.lock.holds[target];
        let (own_connection, twin) = (hold.came_by(connection), hold.twin);
        let won = hold.is_holding() && hold.peak >= self.quorum();
        // So is one whose own lock was deleted: it passes the damage on.
        let is_suspect = |other: &Hold| {
            other.came_by(connection)
                && other.loss().is_some_and(|loss| loss.cause == Cause::Deleted { by_waiter: true })
        };
        let by_waiter = !own_connection
            && (hold.refusals.by.has(connection) || self.find(is_suspect).is_some());
        let read = self.check_before(target);
        if guarded {
            self.note_atomic_check(target);
        } else {
            self.charge_unguarded(target, read);
        }
        if read == Some(self.lock.last_event) {
            self.note_separate_check(target);
        }
        // Had the refused one been the holder, retrying, it would be the one to release.
        if let Some(twin) = twin.filter(|twin| own_connection && twin.connection != connection) {
            self.charge(target, Why::RivalsShareToken, &[twin.event], None);
        }
        let identified = (guarded || read.is_some()) && !self.lock.holds[target].is_anonymous();
        if identified {
            self.note_token_of(target);
        } else if !own_connection && !by_waiter {
            self.pattern_mut().note_stranger(connection);
        }
        if self.lock.holds[target].won_by_retry {
            self.saw(Seen::RETRY);
        }
        if won {
            self.count_release(target);
        }
        self.remember_waiters(target);
        self.describe(Action::Released, target);
        if self.lock.holds[target].loss().is_some() {
            // A Redlock holder that had kept only a minority of its nodes.
            self.come_back(target, if identified { ShownBy::Token } else { ShownBy::Connection });
            self.yield_seat(target);
        } else if own_connection || identified {
            self.event.ends = true;
            self.lock.holds[target].state = State::Leaving;
            self.yield_seat(target);
        } else {
            self.event.ends = self.unseat(target, Cause::Deleted { by_waiter });
        }
        if self.act.touch.write == Write::Delete && self.lock.holds.len() > 1 {
            self.lock.holds.retain(|hold| !hold.is_live_on(node));
        }
        true
    }

    fn count_release(&mut self, index: usize) {
        let hold = &self.lock.holds[index];
        let mut shows = Seen::RELEASED;
        shows.set(Seen::UNREAD_RELEASE, hold.read.is_none());
        shows.set(Seen::UNPROBED_RELEASE, !hold.probed);
        self.saw(shows);
        self.pattern_mut().releases += 1;
    }

    #[inline(never)]
    fn renew(&mut self, target: usize, guarded: bool) -> bool {
        let (touch, connection) = (self.act.touch, self.act.connection);
        let hold = &self.lock.holds[target];
        let old_ms = hold.seat(self.node).map_or(i64::MAX, |seat| seat.deadline_ms);
        let new_ms = self.deadline_ms().unwrap_or(old_ms);
        let (own_connection, form) = (hold.came_by(connection), hold.form);
        let other_token = touch.offered_id().filter(|offered| *offered != hold.token);
        let is_refused_rival = touch.refused && other_token.is_some() && !guarded;
        let rewrites = other_token.filter(|_| matches!(touch.write, Write::Set(_)));
        let cut_short =
            new_ms < old_ms && (!own_connection || new_ms - self.event.at_ms <= CUT_SHORT_MS);
        self.describe(Action::Renewed, target);

        if old_ms == i64::MAX {
            self.second_step_of = (new_ms < i64::MAX).then_some(self.event.hold);
        } else if rewrites.is_some() && touch.write == Write::Set(Condition::Always) && !guarded {
            // A test that plays another holder, or a result stored over a placeholder.
            self.describe(Action::Intruded, target);
            self.lock.holds[target].winding_down = true;
        } else if new_ms == i64::MAX {
            self.charge(target, Why::LeaseRemoved, &[], None);
        } else if guarded {
            self.saw(Seen::RENEWED);
            self.note_atomic_check(target);
            self.note_token_of(target);
        } else if form != Form::Members
            && !(cut_short && touch.write == Write::Renew && !touch.refused)
        {
            self.saw(Seen::RENEWED);
            self.charge_unguarded(target, self.check_before(target));
            if is_refused_rival {
                self.charge(target, Why::StolenByRenewal, &[], Some(ShownBy::Token));
                self.describe(Action::Intruded, target);
            }
        }
        let hold = &mut self.lock.holds[target];
        // A leader that is refused its own lock goes on to renew it.
        hold.twin.take_if(|twin| guarded && twin.event == self.lock.last_event);
        // Its check is spent, and a later bare delete cannot lean on it.
        if !touch.checked {
            hold.read = None;
        }
        if new_ms < old_ms
            && old_ms < i64::MAX
            && (guarded || rewrites.is_some())
            && form == Form::String
        {
            hold.winding_down = true;
        }
        if let Some(token) = rewrites {
            hold.token = token;
            self.saw(Seen::REWRITTEN);
        }
        self.event.lease_until_ms = self.deadline_ms();
        self.extend_all();
        true
    }

    /// A key has one lease, whoever set it and however many hold it.
    pub(super) fn extend_all(&mut self) {
        let Some(deadline_ms) = self.deadline_ms() else { return };
        for hold in self.lock.holds.iter_mut().filter(|hold| hold.is_live_on(self.node)) {
            hold.leased = self.id;
            if let Some(seat) = hold.seat_mut(self.node) {
                seat.deadline_ms = deadline_ms;
            }
        }
    }
}
