//! One test's entries from a mishap on, and the questions that all verdicts ask of them.

use crate::audit::report::Provoked;
use crate::audit::{Cause, ObservedEvent};
use crate::explore::hold::Hold;
use crate::explore::request::Signature;
use crate::explore::runner::RunEnd;
use crate::explore::staging::{Staging, Strike};
use crate::explore::trace::{Entry, Note, TestLog};

pub struct Aftermath<'a> {
    pub staging: &'a Staging,
    pub strike: &'a Strike,
    pub log: &'a TestLog,
    /// As it went with no mishap.
    pub hold: &'a Hold,
    /// The run was ended during this test, so the client may have had more to say.
    pub has_hung: bool,
    /// The command failed, in a run that had no other mishap.
    pub has_failed_alone: bool,
}

impl<'a> Aftermath<'a> {
    pub fn new(
        staging: &'a Staging,
        log: &'a TestLog,
        end: &RunEnd,
        is_alone: bool,
    ) -> Option<Self> {
        let (has_hung, has_failed_alone) =
            (end.is_overdue && !log.has_ended, is_alone && end.has_failed());
        let strike = staging.strike.as_ref().filter(|_| !log.stages_its_own)?;
        Some(Self { staging, strike, log, hold: &staging.trial.hold, has_hung, has_failed_alone })
    }

    pub fn entry(&self, index: usize) -> &'a Entry {
        &self.log.entries[index]
    }

    /// What real clients did in the mishap's yard, from this entry on.
    pub fn clients_from(
        &self,
        start: usize,
    ) -> impl Iterator<Item = (usize, &'a Entry)> + Clone + use<'a> {
        let yard = self.strike.connection.yard();
        self.log
            .from(start)
            .filter(move |(_, entry)| !entry.is_rivals && entry.connection.yard() == yard)
    }

    /// The same, on the lock's own key.
    pub fn on_lock_from(
        &self,
        start: usize,
    ) -> impl Iterator<Item = (usize, &'a Entry)> + Clone + use<'a> {
        let lock = &self.strike.lock;
        self.clients_from(start).filter(move |(_, entry)| entry.is_on(lock.db, &lock.key))
    }

    pub fn is_attempt(&self, entry: &Entry) -> bool {
        entry.signature == self.hold.take().signature
    }

    pub fn is_release(&self, entry: &Entry) -> bool {
        entry.is_release() || entry.signature == self.hold.release().signature
    }

    /// Whether the step at `index` may be the test's, which deletes its keys afterwards: by name, if
    /// they are there, or all that it can list. The step at `own` is the application's.
    pub fn may_be_tidying(&self, own: usize, index: usize) -> bool {
        let (hold, step) = (self.hold, self.entry(index));
        let mut afterwards = hold.test.log.from(hold.outline.release + 1);
        let looks_at_free_lock =
            |(_, entry): (usize, &Entry)| entry.is_on_key_of(hold.take()) && !entry.is_lock_step;
        let is_holders_kind = hold.is_later_step(step.signature) || self.is_attempt(step);
        let names_more = step.request.as_ref().is_some_and(|request| request.keys.len() > 1);
        match step.caller.is_same_call(&self.entry(own).caller) {
            _ if step.caller.is_of_the_test() => true,
            Some(true) => false,
            _ => {
                hold.test.does_unlocked(step)
                    || self.log.has_note_between(Note::Listing, own, index)
                    || (!is_holders_kind && (names_more || afterwards.any(looks_at_free_lock)))
            }
        }
    }

    /// The attempt that the mishap struck, unless it was granted all the same.
    pub fn first_refusal(&self) -> Option<usize> {
        let (index, attempt) =
            self.on_lock_from(self.strike.from).find(|(_, entry)| self.is_attempt(entry))?;
        attempt.grant().is_none().then_some(index)
    }

    /// Where the time ends in which no client can think that it has the lock: at a grant or a flush.
    pub fn next_grant_or_flush(&self, after: usize) -> usize {
        let grant = self.on_lock_from(after + 1).find(|(_, entry)| entry.grant().is_some());
        let end = grant.map_or(self.log.entries.len(), |(index, _)| index);
        let flush = self.log.notes_between(after, end).find(|(_, note)| *note == Note::Flush);
        flush.map_or(end, |(place, _)| place)
    }

    /// A script that was answered `NOSCRIPT` since the mishap, and did not run after that.
    pub fn script_never_run(&self) -> Option<Signature> {
        let mut notes = self.log.notes.iter().filter(|(place, _)| *place >= self.strike.from);
        notes.find_map(|&(place, note)| {
            let Note::UnknownScript(script) = note else { return None };
            let is_it = |(_, entry): (usize, &Entry)| entry.signature == script;
            let has_run = self.clients_from(place).any(is_it);
            (!has_run && self.hold.test.log.from(0).any(is_it)).then_some(script)
        })
    }

    /// The request that the mishap failed for good.
    pub fn failure(&self) -> Option<&'a (Signature, ObservedEvent)> {
        let (failures, script) = (&self.staging.failures, self.script_never_run());
        failures.iter().find(|(signature, _)| script.is_none_or(|script| script == *signature))
    }

    /// A finding on the lock of the entry at `subject`, which cites these too.
    pub fn provoked(
        &self,
        rule: &'static str,
        cause: &'static Cause,
        subject: usize,
        cited: impl IntoIterator<Item = usize>,
    ) -> Provoked {
        let event = |index: usize| self.entry(index).touch.event.clone();
        let cited = cited.into_iter().chain(self.staging.rivals_grant);
        self.provoked_at(rule, cause, event(subject), cited.map(event).collect())
    }

    pub fn provoked_at(
        &self,
        rule: &'static str,
        cause: &'static Cause,
        subject: ObservedEvent,
        mut events: Vec<ObservedEvent>,
    ) -> Provoked {
        let culprit = self.failure().map(|(_, event)| event.clone());
        events.extend(culprit);
        Provoked {
            rule,
            cause,
            is_proved: true,
            subject,
            other: None,
            events,
            form: self.hold.grant().form,
        }
    }
}
