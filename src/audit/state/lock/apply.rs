//! What kind of step it was, and what is left when it is done.

use super::transition::{Transition, emit};
use crate::audit::decode::{Failure, SetCondition, Write};
use crate::audit::event::{EventId, Form, Hold, Intent, Loss, LossCause, TakeMethod, What};
use crate::audit::history::{Record, RecordKind, Texts};
use crate::audit::recognize::{Evidence, is_time, may_be_lease};

impl Transition<'_, '_> {
    /// Gives the id of the step's record, if it was worth one.
    #[inline]
    pub fn apply(mut self, method: Option<TakeMethod>) -> Option<EventId> {
        if self.access.score.is_some() || self.access.trimmed_scores.is_some() {
            self.follow_scores();
        }
        if self.caller().is_application() {
            let (test, caller) = (self.yard.test, self.caller());
            self.pattern_mut().note_application(test, caller);
        }
        let is_recorded = match (self.access.failure, method, self.access.write) {
            (Some(failure), _, _) => self.fail(failure),
            (None, None, _) if self.is_staged_removal() => self.remove_for_the_test(),
            (None, Some(TakeMethod::Assigned), _) if self.lost_by_token().is_some() => {
                self.modify()
            }
            (None, Some(TakeMethod::Count), _)
                if self.occupant().is_some() || self.access.takes_a_permit =>
            {
                self.count(1)
            }
            (None, Some(TakeMethod::Takeover(_)) | None, Write::Set(SetCondition::Always))
                if self.replaces_timestamp() =>
            {
                self.replace_timestamp()
            }
            (None, Some(TakeMethod::Takeover(_)), _)
                if self.occupant().is_some() && self.is_guarded() =>
            {
                self.modify()
            }
            (None, Some(method), _) => self.take(method),
            (None, None, Write::Nothing) if self.access.refused => self.refuse(),
            (None, None, Write::Nothing) => self.inspect(),
            (None, None, Write::Trim) => self.stop_following(Evidence::empty()),
            (None, None, Write::Update) => self.stop_following(Evidence::COUNTED),
            (None, None, Write::Count(total)) => self.count(total),
            (None, None, _) => self.modify(),
        };
        // A read that found the lock free may be what a take rests on.
        let is_recorded = is_recorded || (self.access.missed && self.step.script.is_none());
        if is_recorded {
            self.record.quorum = self.quorum() as u8;
            let is_take = self.record.kind == RecordKind::Acquired;
            let token = if is_take { self.step.offered(self.access) } else { &[] };
            self.run.history.add(self.record, self.step.texts(&self.lock.name, token));
            self.lock.last_event = self.record.id;
        }
        self.lock.holds.retain(|hold| !hold.is_over());
        is_recorded.then_some(self.record.id)
    }

    #[cold]
    fn fail(&mut self, failure: Failure) -> bool {
        let occupant = self.occupant();
        match failure {
            Failure::Take => {
                let is_holders = self.lock.holds.iter().any(|hold| self.presents(hold.token));
                let is_script_to_release =
                    self.step.script.is_some() && self.intent() == Intent::Release;
                if is_script_to_release || (is_holders && self.step.script.is_some()) {
                    return false;
                }
                self.saw(Evidence::ATTEMPT_FAILED);
                self.refuse()
            }
            // A test may look at a lock with the wrong command.
            Failure::WrongType { writes: false } if occupant.is_some() => false,
            Failure::WrongType { .. } if occupant.is_none() && self.step.script.is_none() => false,
            Failure::WrongType { .. } => {
                let intent = if occupant.is_some() { Intent::Write } else { Intent::Take };
                (self.record.kind, self.record.intent) = (RecordKind::Refused, Some(intent));
                let hold = occupant.map(|index| &self.lock.holds[index]);
                emit!(self, What::Collided { hold, overwrite: None });
                true
            }
        }
    }

    /// A gate is counted up by each who tries it, and down or deleted by who leaves. Any other key
    /// that is counted is data.
    fn count(&mut self, total: i64) -> bool {
        let gate = self.occupant().filter(|index| self.lock.holds[*index].form == Form::Counter);
        let Some(index) = gate else {
            let was_gate = self.lock.form == Form::Counter;
            if self.access.takes_a_permit && !was_gate {
                self.saw(Evidence::PERMITS);
            }
            return !was_gate && self.stop_following(Evidence::COUNTED);
        };
        let before = self.lock.holds[index].score.replace(total as f64);
        match total {
            ..=0 => self.modify(),
            _ => before < Some(total as f64) && self.refuse(),
        }
    }

    fn replaces_timestamp(&self) -> bool {
        let holder = self.occupant().map(|index| &self.lock.holds[index]);
        let has_expiry = |holder: &Hold| holder.lease_ms(self.node).is_some();
        holder.is_some_and(|one| may_be_lease(&one.token_text, one.leased.1, has_expiry(one)))
            && is_time(self.step.offered(self.access))
    }

    /// The lock's value is its lease. One who was refused, and read it, takes it over.
    #[cold]
    fn replace_timestamp(&mut self) -> bool {
        let Some(index) = self.occupant() else { return false };
        let (holder, connection) = (&self.lock.holds[index], self.connection);
        if self.is_guarded() && holder.refusals.by.has(connection) && !holder.came_by(connection) {
            self.saw(Evidence::TAKEN_OVER);
            self.take_from(index, LossCause::Expired);
            return self.take(TakeMethod::Exclusive);
        }
        let was_refused = match self.access.swapped {
            _ if self.is_guarded() || self.caller().is_same_call(holder.caller) => false,
            true => holder.refusals.count > 0,
            false => holder.refusals.by.has(connection),
        };
        match holder.read {
            Some(_) if was_refused => self.take(TakeMethod::Takeover(self.lock.last_read)),
            _ => {
                // The holder's new lease, or the stamp of one who lost the race to take it over.
                let is_holders = holder.came_by(connection);
                let hold = &mut self.lock.holds[index];
                hold.token = self.access.offered_id().unwrap_or(hold.token);
                if is_holders || !self.access.swapped {
                    return self.modify();
                }
                self.describe(RecordKind::Intruded, index);
                self.record.intent = Some(Intent::Take);
                true
            }
        }
    }

    /// A semaphore's member is given a new time as its score, or is dropped for an old one.
    #[cold]
    fn follow_scores(&mut self) {
        let (access, node, quorum) = (self.access, self.node, self.quorum());
        let blank = Record { kind: RecordKind::Expired, token: None, ends: true, ..self.record };
        let is_trimmed =
            |score| access.trimmed_scores.is_some_and(|(from, to)| (from..=to).contains(&score));
        let (name, holds) = (&self.lock.name, &mut self.lock.holds);
        holds.retain_mut(|hold: &mut Hold| {
            let Some(score) = hold.score.filter(|_| hold.is_live_on(node)) else { return true };
            if !is_trimmed(score) {
                let is_renewed = access.field_id() == Some(hold.token);
                hold.score = access.score.filter(|_| is_renewed).or(hold.score);
                return true;
            }
            let was_a_lease = is_time(score.to_string().as_bytes());
            if was_a_lease {
                let id = self.run.history.next_id();
                hold.lose_grant(node, quorum, Loss::new(LossCause::Expired, id, blank.at_ms));
                let record = Record { id, hold: hold.id, ..blank };
                self.run.history.add(record, Texts { key: name, ..Texts::default() });
            }
            was_a_lease
        });
        self.record.id = self.run.history.next_id();
    }
}
