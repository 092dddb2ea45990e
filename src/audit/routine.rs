//! Most holds are taken and released as they should be, with no one else near, and no rule has
//! anything to say of them. Such a step is booked here just as the judge would book it, for far less.
//! The generated programs must give the same reports with this shortcut and without.

use std::collections::hash_map::Entry;

use super::engine::Books;
use super::hold::{Hold, Seat, SeatState};
use super::ids::Connection;
use super::journal::Event;
use super::naming::{self, Look};
use super::op::{Condition, Expiry};
use super::pattern::Seen;
use super::report::{Action, Form};
use super::step::{Step, Touch, Write};
use super::tracker::Tracker;
use crate::node::witness::Executed;

const SHOWN_BY_RELEASE: Seen = Seen::ATOMIC_CHECK
    .union(Seen::RELEASED)
    .union(Seen::UNREAD_RELEASE)
    .union(Seen::UNPROBED_RELEASE);

impl Tracker {
    /// `None` leaves the step to the judge.
    #[inline]
    pub fn book_routine(
        &mut self,
        books: &mut Books,
        step: &Step,
        command: &Executed<'_>,
    ) -> Option<()> {
        #[cfg(test)]
        (!books.judges_every_step).then_some(())?;
        let [touch] = &step.touches[..] else { return None };
        (touch.done && !self.scene.has_independent_nodes()).then_some(())?;
        match touch.write {
            Write::Set(Condition::Absent) => self.take(books, step, touch, command),
            Write::Delete if touch.checked => self.release(books, step, touch, command),
            _ => None,
        }
    }

    /// A key with no holder, past or present, is set to a random token with a lease.
    #[inline(never)]
    fn take(
        &mut self,
        books: &mut Books,
        step: &Step,
        touch: &Touch,
        command: &Executed<'_>,
    ) -> Option<()> {
        let (token, Expiry::At(node_ms)) = (touch.offered_id()?, touch.expiry?) else {
            return None;
        };
        let (name, value) = (step.name(touch, command), step.offered_text(touch, command));
        let deadline_ms = self.scene.yard_time(command.node, node_ms);
        let shows = match touch.form {
            Form::String if naming::look(value) == Look::Random => Seen::EXCLUSIVE,
            Form::Native => Seen::NATIVE,
            _ => return None,
        };
        if deadline_ms == i64::MAX
            || naming::repeats_key(value, name)
            || self.locks.contains_key(&touch.key)
        {
            return None;
        }
        let mut lock = self.open_lock(books, touch, name)?;
        let (connection, id) =
            (Connection::new(command.node, command.client_id), books.journal.next_id());
        self.take_miss(connection);
        let pattern = &mut books.patterns[lock.pattern];
        pattern.seen |= shows;
        pattern.holds += 1;
        pattern.note_taker(connection);
        let seat = Seat { connection, granted: id, deadline_ms, state: SeatState::Live };
        lock.holds.push(Hold {
            peak: 1,
            counted: true,
            ..Hold::new(token, Look::Random, touch.form, seat)
        });
        lock.last_event = id;
        let event = self.scene.event_of(touch, connection, &lock, Action::Acquired);
        let event = Event { hold: id, lease_until_ms: Some(deadline_ms), ..event };
        books.journal.record(event, step.texts(name, value, command));
        self.locks.insert(touch.key, lock);
        Some(())
    }

    /// A key's one holder, for whom no one has waited, deletes it after an atomic check.
    #[inline(never)]
    fn release(
        &mut self,
        books: &mut Books,
        step: &Step,
        touch: &Touch,
        command: &Executed<'_>,
    ) -> Option<()> {
        let Entry::Occupied(entry) = self.locks.entry(touch.key) else { return None };
        let (lock, connection) = (entry.get(), Connection::new(command.node, command.client_id));
        let pattern = &mut books.patterns[lock.pattern];
        let [hold] = &lock.holds[..] else { return None };
        let [seat] = &hold.seats[..] else { return None };
        let shows_nothing_new = pattern.seen.contains(SHOWN_BY_RELEASE)
            && (seat.connection == connection || pattern.has(Seen::POOLED))
            && hold.look == Look::Random
            && hold.read.is_none()
            && hold.refusals.count == 0
            && !hold.won_by_retry;
        let is_live = hold.is_holding()
            && seat.state == SeatState::Live
            && seat.connection.node() == command.node;
        if !shows_nothing_new || !is_live || lock.awaited.is_some() || touch.offered.is_some() {
            return None;
        }
        pattern.releases += 1;
        let event = self.scene.event_of(touch, connection, lock, Action::Released);
        let event = Event { hold: hold.id, form: hold.form, ends: true, ..event };
        books.journal.record(event, step.texts(step.name(touch, command), &[], command));
        let lock = entry.remove();
        self.keep_spare(lock);
        Some(())
    }
}
