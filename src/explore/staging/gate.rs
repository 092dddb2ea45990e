//! A reply that is held back: for a pause, or to see whether the work waits for it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::action::{Action, Cue};
use super::state::{Backlog, Gate, Staging};
use crate::audit::shape_of;
use crate::explore::hold::is_named_after;
use crate::explore::race::Until;
use crate::explore::trace::{Entry, TestLog};
use crate::node::clients::ClientHandle;

/// What the reply to a renewal is delayed by, beyond twice the time to the write that followed it.
const PROBE_SLACK: Duration = Duration::from_millis(400);
const PROBE_MAX: Duration = Duration::from_secs(4);

impl Staging {
    /// Whether this is the other client's step that a pause waits for.
    pub(super) fn passes(&self, entry: &Entry, own: &Entry) -> bool {
        let Some(race) = self.trial.race.as_ref().filter(|_| self.gate.is_some()) else {
            return false;
        };
        entry.is_in_yard_of(own)
            && entry.connection != own.connection
            && match &race.until {
                Until::Read => {
                    entry.is_on_key_of(own) && entry.is_read() && !entry.caller.is_of_the_test()
                }
                Until::Write => entry.is_on_key_of(own) && entry.is_plain_write(),
                Until::Grant(key) => entry.begins_a_clients_hold() && key.matches(entry.key()),
                Until::Never => false,
            }
    }

    /// A watchdog's answer tells the worker nothing, and on the wire the two may share a connection.
    /// So the answer is delayed: only the worker's own holds up the work.
    pub(super) fn probe(&mut self, cue: &Cue<'_>, own: &Entry) -> Option<Action> {
        let (hold, from) = (&self.trial.hold, self.strike.as_ref()?.from);
        let question = self.trial.question(cue.request.signature)?;
        let (asked, entry) =
            cue.log.from(from).rfind(|(_, entry)| entry.connection == cue.connection)?;
        (entry.connection == own.connection || entry.bears(&own.grant()?.token)).then_some(())?;
        let (_, write) = hold.writes().find(|(index, _)| *index > question)?;
        let delay = 2 * write.at.saturating_sub(hold.entry(question).at) + PROBE_SLACK;
        (delay <= PROBE_MAX)
            .then(|| self.hold_back(cue.now + delay, Some((cue.client.clone(), asked))))
    }

    pub(super) fn hold_back(
        &mut self,
        until: Duration,
        probed: Option<(Arc<ClientHandle>, usize)>,
    ) -> Action {
        let (sender, receiver) = oneshot::channel();
        self.gate = Some(Gate { _open_on_drop: sender, until, probed });
        Action::Wait(receiver)
    }

    /// Whether this step shows that the holder has gone on.
    fn is_progress(&self, entry: &Entry, log: &TestLog) -> bool {
        let hold = &self.trial.hold;
        let token = self.own_step.and_then(|own| log.entries[own].grant()).map(|own| &own.token);
        let is_own_release = entry.signature == hold.release().signature
            && (!hold.release().bears(&hold.grant().token)
                || token.is_some_and(|own| entry.bears(own)));
        !entry.is_rivals && (is_own_release || (!entry.is_read() && self.is_on_guarded_data(entry)))
    }

    /// Data that is named after the lock or, if the holder writes none, any data.
    fn is_on_guarded_data(&self, entry: &Entry) -> bool {
        let hold = &self.trial.hold;
        let mut named = hold
            .writes()
            .filter(|(_, write)| is_named_after(write.key(), hold.take().key()))
            .peekable();
        entry.is_data()
            && (named.peek().is_none()
                || named.any(|(_, write)| shape_of(write.key()) == shape_of(entry.key())))
    }

    /// Its time is up.
    pub(super) fn open_gate(&mut self, log: &TestLog) {
        let Some(gate) = self.gate.take() else { return };
        self.resumed.get_or_insert(log.entries.len());
        if let Some((client, asked)) = gate.probed {
            let is_quiet = log.from(asked + 1).all(|(_, entry)| !self.is_progress(entry, log));
            self.awaited_answer = is_quiet.then_some(asked);
            let bytes = client.details.lock().activity.input_bytes;
            self.backlog = Some(Backlog {
                connection: log.entries[asked].connection,
                bytes,
                has_latest: false,
            });
        }
    }

    pub(super) fn count_against_backlog(&mut self, cue: &Cue<'_>) {
        let Some(backlog) = self.backlog.as_mut().filter(|one| one.connection == cue.connection)
        else {
            return;
        };
        backlog.has_latest = backlog.bytes > 0;
        let header = |count: usize| count.to_string().len() + 3;
        let words = cue.args.iter().map(|word| header(word.len()) + word.len() + 2);
        backlog.bytes = backlog.bytes.saturating_sub(header(cue.args.len()) + words.sum::<usize>());
    }

    /// If the worker had sent a request behind the delayed answer, it waited for that request's.
    pub(super) fn check_backlog(&mut self, entry: &Entry, log: &TestLog) {
        let hold = &self.trial.hold;
        let is_in_backlog = |one: &Backlog| one.has_latest && one.connection == entry.connection;
        let is_like_work = || {
            hold.data().any(|(_, step)| step.fingerprint.loose == entry.fingerprint.loose)
                && !hold.test.does_the_like_unlocked(entry, 0)
        };
        if self.backlog.as_ref().is_some_and(is_in_backlog)
            && (self.is_progress(entry, log) || self.is_on_guarded_data(entry) || is_like_work())
        {
            self.awaited_answer = None;
        }
    }
}
