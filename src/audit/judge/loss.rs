//! Losing a lock, and what it means when the holder comes back, or never does.

use smallvec::{SmallVec, smallvec};

use super::Judge;
use crate::audit::breach::{Breach, Proviso, Why};
use crate::audit::hold::{Cause, Hold, Loss, SeatState, State};
use crate::audit::ids::EventId;
use crate::audit::naming::Naming;
use crate::audit::pattern::{Pattern, Seen};
use crate::audit::report::{Action, Form, Kind, Rule, ShownBy};

/// Takes one node from a hold, and says whether that was the end of it.
pub fn unseat(
    hold: &mut Hold,
    node: usize,
    quorum: usize,
    cause: Cause,
    event: EventId,
    at_ms: i64,
) -> bool {
    if let Some(seat) = hold.seat_mut(node) {
        seat.state = SeatState::Gone;
    }
    let left = hold.live_seats();
    if !hold.is_holding() || hold.peak < quorum || left >= quorum {
        return hold.is_holding() && left == 0;
    }
    hold.state = State::Lost(Box::new(Loss::new(cause, event, at_ms)));
    true
}

/// What is shown by a holder that still acts as one at `now_ms`, with the events to cite.
fn consequences(
    hold: &Hold,
    loss: &Loss,
    quorum: usize,
    now_ms: i64,
) -> SmallVec<[(Why, [EventId; 3]); 3]> {
    let next = loss.successor.map_or(loss.event, |successor| successor.hold);
    let ended_ms = if loss.cause == Cause::Expired { loss.at_ms } else { hold.promised_ms(quorum) };
    let mut found = SmallVec::new();
    let double_hold = match loss.cause {
        Cause::Expired | Cause::Vanished if now_ms >= ended_ms || loss.cause == Cause::Expired => {
            let by_ms = now_ms.saturating_sub(ended_ms);
            found.push((Why::Overrun { by_ms }, [hold.leased, loss.event, loss.event]));
            Why::HeldAfterOverrun
        }
        Cause::Expired | Cause::Vanished => Why::HeldAfterVanishing,
        Cause::Deleted { .. } => {
            found.push((Why::StolenByRelease, [loss.event; 3]));
            Why::HeldAfterTheft
        }
        Cause::Stolen => Why::HeldAfterTheft,
        Cause::Flushed => return found,
    };
    if let Some(successor) = loss.successor.filter(|successor| !successor.compatible) {
        found.push((double_hold, [hold.leased, loss.event, next]));
        if successor.same_token {
            found.push((Why::RivalsShareToken, [next; 3]));
        }
    }
    found
}

impl Judge<'_> {
    /// A holder that lost the lock acts as if it had it. Says whether that is worth recording.
    pub(super) fn come_back(&mut self, index: usize, shown_by: ShownBy) -> bool {
        let hold = &self.lock.holds[index];
        let Some(loss) = hold.loss() else { return false };
        // A watchdog's last renewal can cross with its own holder's release.
        let may_be_watchdog = loss.cause == Cause::Deleted { by_waiter: false }
            && hold.form == Form::String
            && (self.carries_lease() || self.act.touch.offered.is_some());
        if loss.cause == Cause::Flushed || may_be_watchdog {
            return false;
        }
        // With no token to go by, a successor with the same one may be the same holder.
        let may_be_itself = shown_by == ShownBy::Connection
            && !hold.is_anonymous()
            && loss.successor.is_some_and(|successor| successor.same_token);
        let found = consequences(hold, loss, self.quorum(), self.event.at_ms);
        if shown_by == ShownBy::Token && !loss.returned {
            self.note_token_of(index);
            if self.pattern().naming == Naming::Silent {
                self.note_atomic_check(index);
            }
        }
        for (why, events) in found {
            if !(may_be_itself && matches!(why.rule(), Rule::SharedToken | Rule::DoubleHold)) {
                let is_violation = why.rule().kind() == Kind::Violation;
                self.charge(index, why, &events, is_violation.then_some(shown_by));
            }
        }
        if let Some(loss) = self.lock.holds[index].loss_mut() {
            loss.returned = true;
        }
        self.describe(Action::Late, index);
        true
    }
}

/// Why a holder is no longer followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The run is over, so a lock that is still held will never be released.
    Run,
    /// The test is over, the run goes on, or there is no room for it.
    Forgotten,
}

/// Where a release begins with a look at the key, one that comes too late ends with it.
fn late_release(loss: &Loss, pattern: &Pattern) -> Option<(EventId, i64)> {
    let reads_first =
        pattern.has(Seen::READS_FIRST) || pattern.is_never_released_by(Seen::UNREAD_RELEASE);
    let probes_first = pattern.is_never_released_by(Seen::UNPROBED_RELEASE);
    loss.looked_back.filter(|_| reads_first).or(loss.probed_back.filter(|_| probes_first))
}

/// What a hold amounts to if nothing more is heard of it.
pub fn settle(
    hold: &Hold,
    pattern: &Pattern,
    quorum: usize,
    ending: Ending,
) -> SmallVec<[Breach; 1]> {
    let breach = |why: Why, events: &[EventId], shown_by| Breach {
        why,
        proviso: why.proviso(),
        events: events.iter().copied().chain([hold.id]).collect(),
        induced_by: hold.induced_by.clone(),
        shown_by,
    };
    // Members are dropped by their scores, out of our sight.
    if hold.winding_down || hold.form == Form::Members || hold.peak < quorum {
        return SmallVec::new();
    }
    if hold.is_holding() && ending == Ending::Run {
        return smallvec![breach(Why::StillHeld, &[hold.leased], None)];
    }
    let Some(loss) = hold.loss().filter(|loss| loss.is_open_expiry()) else {
        return SmallVec::new();
    };
    if let Some((read, at_ms)) = late_release(loss, pattern) {
        let overlapped = loss.successor.is_some_and(|successor| successor.hold < read);
        let late = |(why, [a, b, c]): (Why, [EventId; 3])| {
            let proviso = match why {
                Why::Overrun { .. } => Proviso::None,
                Why::HeldAfterOverrun if overlapped => Proviso::Unpooled,
                _ => return None,
            };
            Some(Breach { proviso, ..breach(why, &[a, b, c, read], Some(ShownBy::Connection)) })
        };
        return consequences(hold, loss, quorum, at_ms).into_iter().filter_map(late).collect();
    }
    if loss.maybe_returned && pattern.has(Seen::UNGUARDED_RELEASE) {
        return SmallVec::new();
    }
    smallvec![breach(Why::LeftToExpire, &[hold.leased, loss.event], None)]
}
