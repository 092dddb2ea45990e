//! Taking a lock, and being refused it.

use super::{HOLDS_MAX, Judge, Taking, unseat};
use crate::audit::breach::{Proviso, Why};
use crate::audit::hold::{Awaited, Cause, Hold, Seat, SeatState, Sighting, Successor};
use crate::audit::ids::TokenId;
use crate::audit::naming::{self, Look, Naming};
use crate::audit::pattern::{Grant, Seen};
use crate::audit::report::{Action, Form, ShownBy};
use crate::audit::step::Write;
use crate::resp::parse_integer;

/// One connection refused so often is polling, though it may be the holder's connection too.
const POLLS_MIN: u32 = 3;
/// What is won on a second try and kept for longer is a reservation: of a seat, say, or a name.
const RETRIED_LEASE_MS_MAX: i64 = 300_000;

impl Judge<'_> {
    pub(super) fn acquire(&mut self, taking: Taking) -> bool {
        let (touch, node) = (self.act.touch, self.node);
        let Some(token) = touch.offered_id() else { return false };
        let beside_others = touch.write == Write::Join { by_owner_field: false };
        let mut deadline_ms = self.deadline_ms();
        let mut shared = touch.form == Form::Members;
        let mut barged = None;
        if let Some(occupant) = self.occupant() {
            let holder = &self.lock.holds[occupant];
            if beside_others {
                deadline_ms = deadline_ms.or(holder.seat(node).map(|seat| seat.deadline_ms));
                self.lock.holds.retain(|hold| hold.token != token || !hold.is_live_on(node));
                self.saw(Seen::SHARED);
                self.extend_all();
            } else if taking == Taking::Doubtful && holder.token == token {
                return self.modify();
            } else if taking == Taking::Doubtful {
                barged = Some(occupant);
            } else {
                // It went in a way that we do not follow.
                self.lock.holds.remove(occupant);
            }
        }
        if self.lock.holds.len() >= HOLDS_MAX {
            self.books.dropped_holders += 1;
            return false;
        }
        shared |= beside_others && touch.shared_mode.unwrap_or(self.pattern().has(Seen::SHARED));

        let deadline_ms = deadline_ms.unwrap_or(i64::MAX);
        let connection = self.act.connection;
        let seat = Seat { connection, granted: self.id, deadline_ms, state: SeatState::Live };
        let spreading =
            |hold: &Hold| hold.token == token && hold.is_holding() && !hold.is_live_on(node);
        let index = match self.find(spreading).filter(|_| self.scene.has_independent_nodes()) {
            Some(index) => {
                self.saw(Seen::REDLOCK);
                self.lock.holds[index].seats.retain(|old| old.connection.node() != node);
                self.lock.holds[index].seats.push(seat);
                index
            }
            None => self.begin(token, seat, shared),
        };
        self.describe(Action::Acquired, index);
        (self.event.lease_until_ms, self.event.shared) = (Some(deadline_ms), shared);

        if touch.form == Form::Native {
            self.saw(Seen::NATIVE);
        } else if taking == Taking::Exclusive
            || (self.lock.holds[index].look == Look::Random
                && self.pattern().naming == Naming::Lock)
        {
            self.saw(Seen::EXCLUSIVE);
        }
        if self.act.watched_since.is_some() {
            self.saw(Seen::WATCHED_TAKE);
        }
        // A member's lease is its score.
        if deadline_ms == i64::MAX && touch.form != Form::Members {
            self.charge(index, Why::NoLease, &[], None);
        }
        if let Some(victim) = barged {
            self.event.victim = self.lock.holds[victim].id;
            self.event.ends = self.unseat(victim, Cause::Stolen);
            self.charge(victim, Why::HeldAfterRacyTake, &[], Some(ShownBy::Token));
        }
        let quorum = self.quorum();
        let hold = &mut self.lock.holds[index];
        hold.peak = hold.peak.max(hold.live_seats());
        if hold.peak >= quorum {
            let first = !std::mem::replace(&mut hold.counted, true);
            self.pattern_mut().holds += u64::from(first);
            if self.lock.holds.len() > 1 {
                self.succeed(index);
            }
        }
        true
    }

    pub(super) fn unseat(&mut self, hold: usize, cause: Cause) -> bool {
        let quorum = self.quorum();
        unseat(&mut self.lock.holds[hold], self.node, quorum, cause, self.id, self.event.at_ms)
    }

    fn begin(&mut self, token: TokenId, seat: Seat, shared: bool) -> usize {
        let (touch, value) = (self.act.touch, self.act.offered);
        let is_key = naming::repeats_key(value, self.act.name);
        let look = match touch.form {
            _ if is_key => Look::Constant,
            Form::Native => Look::Random,
            _ => naming::look(value),
        };
        self.lock.holds.push(Hold { shared, ..Hold::new(token, look, touch.form, seat) });
        let index = self.lock.holds.len() - 1;
        self.pattern_mut().note_taker(seat.connection);
        if is_key {
            self.charge(index, Why::TokenIsKey, &[], None);
        } else if look != Look::Random && touch.form != Form::Members {
            self.compare_with_last_grant(index);
        }
        if let Some(awaited) = self.lock.awaited.take() {
            self.note_retry(index, awaited);
        }
        index
    }

    /// A cache that two clients race to fill is won on a second try too, but with the same content
    /// as before, and is then left standing.
    #[inline(never)]
    fn note_retry(&mut self, index: usize, Awaited { refusals, taker, token }: Awaited) {
        let (hold, connection) = (&mut self.lock.holds[index], self.act.connection);
        let is_content =
            hold.look == Look::Payload || (hold.token == token && !hold.is_anonymous());
        let is_random = hold.look == Look::Random;
        let deadline_ms = hold.seats[0].deadline_ms;
        let is_reservation =
            deadline_ms < i64::MAX && deadline_ms - self.event.at_ms > RETRIED_LEASE_MS_MAX;
        hold.won_by_retry = refusals.by.has(connection)
            && !is_content
            && !is_reservation
            && (taker != connection || is_random || refusals.count >= POLLS_MIN);
        if hold.won_by_retry && is_random && deadline_ms < i64::MAX {
            self.saw(Seen::RETRY);
        }
    }

    /// One process may use one token again and again, over any of its connections. So holders
    /// who never met are rivals only if the token names no one, or their clients' names differ.
    #[inline(never)]
    fn compare_with_last_grant(&mut self, index: usize) {
        let (hold, name) = (&self.lock.holds[index], self.act.command.client_name);
        let look = hold.look;
        let grant = Grant {
            event: self.id,
            key: self.act.touch.key,
            token: hold.token,
            small_number: look == Look::SmallNumber,
            connection: self.act.connection,
            client_name: (!name.is_empty()).then(|| self.books.ids.token(name)),
            epoch: self.scene.epoch,
        };
        let last = self.pattern_mut().last_grant.replace(grant);
        let Some(last) = last.filter(|last| last.epoch == grant.epoch) else { return };
        if last.token != grant.token {
            if last.small_number && grant.small_number {
                self.saw(Seen::NUMBERED);
            }
            return;
        }
        if last.connection == grant.connection || last.connection.node() != self.node {
            return;
        }
        let named_apart = last.client_name.zip(grant.client_name).is_some_and(|(a, b)| a != b);
        // Each key's own counter starts at the same number.
        let number = parse_integer(self.act.offered);
        let may_be_fence = last.key != grant.key
            && number.is_some_and(|number| self.scene.totals.contains(&number));
        let why = match look {
            Look::SmallNumber if may_be_fence => return,
            Look::Constant => Why::RivalsShareToken,
            _ if named_apart && last.key == grant.key => Why::RivalsShareToken,
            Look::SmallNumber => Why::SameNumber,
            _ => return,
        };
        self.charge(index, why, &[last.event], None);
    }

    /// Tells those who lost the lock that this hold has it now.
    #[inline(never)]
    fn succeed(&mut self, index: usize) {
        let Hold { id, token, shared, form, .. } = self.lock.holds[index];
        let (quorum, connection) = (self.quorum(), self.act.connection);
        for earlier in 0..self.lock.holds.len() {
            let hold = &mut self.lock.holds[earlier];
            if hold.loss().is_none() || (quorum == 1 && hold.seat(self.node).is_none()) {
                continue;
            }
            let (same_token, same_connection) = (hold.token == token, hold.came_by(connection));
            let same_holder = same_token && !hold.is_anonymous();
            let compatible = (shared && hold.shared)
                || form == Form::Members
                || (same_holder && (same_connection || form == Form::Hash));
            let in_time = self.event.at_ms < hold.promised_ms(quorum);
            let Some(loss) = hold.loss_mut() else { continue };
            let unsure = matches!(loss.cause, Cause::Deleted { .. } | Cause::Flushed);
            if (loss.returned || unsure) && (same_holder || same_connection) {
                hold.seats.iter_mut().for_each(|seat| seat.state = SeatState::Yielded);
            } else if loss.successor.is_none() && !loss.returned {
                loss.successor = Some(Successor { hold: id, compatible, same_token });
                if loss.cause == Cause::Vanished && in_time && !compatible && !same_holder {
                    let shown_by = if same_token { ShownBy::Connection } else { ShownBy::Token };
                    let (events, may_know) = ([loss.event, id], self.lock.last_read > loss.event);
                    let before = self.breaches.len();
                    self.charge(earlier, Why::HeldAfterVanishing, &events, Some(shown_by));
                    if may_know {
                        self.provided(before, Proviso::ReleasesNeverReadFirst);
                    }
                }
            }
        }
    }

    #[inline(never)]
    pub(super) fn refuse(&mut self) -> bool {
        let (touch, connection) = (self.act.touch, self.act.connection);
        self.event.action = Action::Refused;
        self.pattern_mut().refusals += 1;
        if touch.form == Form::Native {
            self.event.token = None;
        } else if touch.offered.is_none() {
            let token = self.act.attempted_token();
            self.event.token = (!token.is_empty()).then(|| self.books.ids.token(token));
        }
        let token = self.event.token;
        let elsewhere = |hold: &Hold| {
            Some(hold.token) == token && hold.is_holding() && hold.seat(self.node).is_none()
        };
        if self.scene.has_independent_nodes() && self.find(elsewhere).is_some() {
            self.saw(Seen::REDLOCK);
        }
        self.note_refused_connection(token);
        let Some(index) = self.occupant() else { return true };
        let (quorum, is_presented) = (self.quorum(), self.presents(self.lock.holds[index].token));
        let hold = &mut self.lock.holds[index];
        hold.refusals.count = hold.refusals.count.saturating_add(1);
        hold.refusals.by.add(connection);
        // After a fault, it is the holder's own retry; after a read, its re-entry.
        let is_twin = is_presented && hold.is_holding() && hold.peak >= quorum;
        if is_twin && hold.induced_by.is_none() && !touch.read {
            if hold.is_anonymous() {
                self.charge(index, Why::RivalsShareToken, &[], None);
            } else if !hold.came_by(connection) {
                hold.twin = Some(Sighting { event: self.id, connection, watched: false });
            }
        }
        true
    }

    fn note_refused_connection(&mut self, token: Option<TokenId>) {
        let connection = self.act.connection;
        // It asks again, so it was the one that deleted its lock, or knows that it has gone.
        self.lock.holds.retain(|hold| !(hold.came_by(connection) && hold.was_deleted()));
        let last = std::mem::replace(&mut self.lock.last_refused, token.zip(Some(connection)));
        let has_moved = last.is_some_and(|(last_token, by)| {
            Some(last_token) == token && by != connection && by.node() == self.node
        });
        if has_moved && naming::look(self.act.attempted_token()) == Look::Random {
            self.saw(Seen::POOLED);
        }
    }

    /// Remembers who was refused during a hold that ends, if a retry would settle what the key is.
    pub(super) fn remember_waiters(&mut self, index: usize) {
        if self.lock.holds[index].refusals.count > 0
            && self.pattern().naming == Naming::Silent
            && !self.pattern().is_lock()
        {
            self.lock.awaited = self.lock.holds[index].waiters();
        }
    }
}
