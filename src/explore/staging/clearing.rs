//! Clearing away the lock that a mishap left, so that clients and later tests can go on.

use std::time::Duration;

use super::action::Action;
use super::state::Staging;
use crate::explore::mishap::Mishap;
use crate::explore::race::RaceKind;
use crate::explore::rival;
use crate::explore::trace::TestLog;

/// A release may still be on its way when its test ends.
const RELEASE_GRACE: Duration = Duration::from_millis(300);

impl Staging {
    /// The test ends. What it leaves must not be in the next one's way.
    pub fn close(&mut self, log: &TestLog, now: Duration) -> Option<Action> {
        if self.strike.is_none() || std::mem::replace(&mut self.is_closed, true) {
            return None;
        }
        match self.occupant(log)? {
            grant if log.entries[grant].is_rivals => self.clear(log),
            _ => Some(self.hold_back(now + RELEASE_GRACE, None)),
        }
    }

    /// Lets time pass. Call it again after carrying out what it gives.
    pub fn tick(&mut self, log: &TestLog, now: Duration) -> Option<Action> {
        let is_gate_due = self.gate.as_ref().is_some_and(|gate| gate.until <= now);
        let is_due =
            self.leaves_at().is_some_and(|time| time <= now) || (self.is_closed && is_gate_due);
        if is_due && self.cleared.is_none() {
            match self.occupant(log) {
                Some(_) => return self.clear(log),
                None => {
                    (self.refused_since, self.is_closed) =
                        (None, self.is_closed || self.rivals_grant.is_some())
                }
            }
        }
        if is_gate_due {
            self.open_gate(log);
        }
        None
    }

    /// When the lock is to be cleared, if it is still there.
    fn leaves_at(&self) -> Option<Duration> {
        match self.rivals_grant {
            _ if self.is_closed => None,
            Some(_) => Some(self.strike.as_ref()?.at + self.patience.rival),
            None => Some(self.refused_since? + self.patience.left_lock),
        }
    }

    /// Until when the run may be slow because of this trial.
    pub fn busy_until(&self) -> Option<Duration> {
        let waits = self.leaves_at().filter(|_| self.refused_since.is_some());
        let gate = self.gate.as_ref().map(|gate| gate.until);
        [self.strike.as_ref().map(|strike| strike.at), waits, gate].into_iter().flatten().max()
    }

    /// The grant that the mishap has left in place: the rival's, or the client's own.
    fn occupant(&self, log: &TestLog) -> Option<usize> {
        let may_be_left = match self.trial.race.as_ref().map(|race| &race.kind) {
            Some(kind) => matches!(kind, RaceKind::Order),
            None => matches!(
                self.trial.mishap,
                Mishap::LostReply | Mishap::WorkError | Mishap::ColdScripts
            ),
        };
        let own = self.own_step.filter(|_| may_be_left && self.strike.is_some());
        let index = self.rivals_grant.or(own).filter(|_| self.cleared.is_none())?;
        let grant = &log.entries[index];
        log.open_grant(grant.location(), log.entries.len()).filter(|open| *open == index)
    }

    fn clear(&mut self, log: &TestLog) -> Option<Action> {
        let (hold, lock) = (&self.trial.hold, self.strike.as_ref()?.lock.clone());
        self.cleared = Some(log.entries.len());
        // Only a script can have more to it than a deletion, such as waking waiters.
        let script = hold.release().request.as_deref().filter(|request| request.is_script());
        let release = script.zip(hold.take_request());
        let release = release.map(|(release, take)| rival::release(release, take, &lock.take));
        Some(Action::Clear { lock, release })
    }
}
