//! The request before or after which each mishap strikes.

use std::sync::Arc;
use std::time::Duration;

use super::action::{Action, Cue, Lock};
use super::state::{Staging, Strike};
use crate::audit::{Intent, shape_of, word};
use crate::explore::mishap::Mishap;
use crate::explore::request::Request;
use crate::explore::rival;

/// Attempts that are answered with an error, on each node. Code may go ahead after its last retry.
const ERRORS_MAX: usize = 10;
const ERRORS_TIME_MAX: Duration = Duration::from_secs(3);

impl Staging {
    pub fn before(&mut self, cue: &Cue<'_>) -> Option<Action> {
        self.count_against_backlog(cue);
        match (self.trial.mishap, &self.strike) {
            _ if self.is_closed => None,
            (Mishap::ColdScripts, None)
                if cue.request.is_by_digest() && !cue.follows_script_command =>
            {
                let key = self.key_of_attempt(cue)?;
                self.strike(cue, key, "the server forgot its scripts".into());
                Some(Action::ForgetScripts)
            }
            _ if cue.is_unknown_script => None,
            (Mishap::Rival, None) => {
                let key = self.key_of_attempt(cue).filter(|key| self.is_free(cue, key))?;
                self.strike(cue, key, "another client held the lock first".into());
                self.send_rival(cue.request, false)
            }
            (Mishap::AcquireError, _) => self.fail_attempt(cue),
            (Mishap::Takeover, None) => {
                let own = self.own_open_hold(cue)?;
                let is_on_lock = cue.request.db == own.touch.db && cue.request.names(own.key());
                (is_on_lock && self.trial.is_taken_over_at(cue.request.signature)).then_some(())?;
                let take = own.request.as_deref()?;
                self.strike(
                    cue,
                    own.key(),
                    "the lease ended, and another client took the lock".into(),
                );
                self.answering = Some(cue.connection);
                self.send_rival(take, true)
            }
            (Mishap::WorkError, None) => self.fail_work(cue),
            _ => None,
        }
    }

    pub fn after(&mut self, cue: &Cue<'_>) -> Option<Action> {
        self.answering.take_if(|connection| *connection == cue.connection && !self.is_closed)?;
        let own = &cue.log.entries[self.own_step?];
        match self.trial.mishap {
            Mishap::LostReply => {
                self.strike(
                    cue,
                    own.key(),
                    "the lock was granted, and the connection dropped before the reply".into(),
                );
                Some(Action::Disconnect)
            }
            Mishap::ColdScripts => {
                if self.strike.is_none() {
                    self.strike(cue, own.key(), "the server forgot its scripts".into());
                }
                Some(Action::ForgetScripts)
            }
            Mishap::Pause => {
                let limit = self.trial.race.as_ref()?.limit;
                let story = format!(
                    "the reply to {} {} was slow",
                    own.command.to_uppercase(),
                    word(own.key())
                );
                self.strike(cue, own.key(), story);
                Some(self.hold_back(cue.now + limit, None))
            }
            Mishap::Takeover if own.caller.thread.is_none() => self.probe(cue, own),
            _ => None,
        }
    }

    fn strike(&mut self, cue: &Cue<'_>, key: &[u8], story: String) {
        let own = self.own_step.map(|index| &cue.log.entries[index]);
        let take = own.and_then(|own| own.request.as_deref()).unwrap_or(cue.request);
        let nodes = self.nodes(own.map_or(cue.connection, |own| own.connection));
        let yard = Arc::downgrade(cue.yard);
        let lock = Lock { yard, key: key.into(), db: take.db, nodes, take: take.words.clone() };
        self.strike = Some(Strike {
            at: cue.now,
            from: cue.log.entries.len(),
            connection: cue.connection,
            lock,
            story,
        });
    }

    fn send_rival(&mut self, attempt: &Request, ends_lease: bool) -> Option<Action> {
        let (hold, lock) = (&self.trial.hold, &mut self.strike.as_mut()?.lock);
        let grant = hold.grant();
        lock.take = rival::take(attempt, &grant.token, hold.take_request()?);
        // It stays as a holder that renews would. A lock whose value is its deadline cannot be.
        let is_short = |ms: i64| u128::from(ms.unsigned_abs()) < self.patience.rival.as_millis();
        let renews = grant.lease_ms.is_some_and(is_short) && !grant.may_go_stale;
        let lease = renews.then_some(2 * self.patience.rival);
        Some(Action::SendRival { lock: lock.clone(), ends_lease, lease })
    }

    /// Says whether the rival got the lock. If someone else had it, the next attempt will do instead.
    pub fn confirm_rival(&mut self) -> bool {
        if self.trial.mishap == Mishap::Rival && self.rivals_grant.is_none() {
            self.strike = None;
        }
        self.rivals_grant.is_some()
    }

    fn fail_attempt(&mut self, cue: &Cue<'_>) -> Option<Action> {
        let key = self.key_of_attempt(cue)?;
        if self.strike.is_none() {
            self.is_free(cue, key).then_some(())?;
            self.strike(cue, key, "the attempt to take the lock was answered with an error".into());
        }
        let strike = self.strike.as_ref()?;
        self.errors += 1;
        let goes_on = self.errors <= ERRORS_MAX * strike.lock.nodes.len()
            && cue.now <= strike.at + ERRORS_TIME_MAX.min(self.patience.rival);
        let is_on_lock = cue.request.db == strike.lock.db && key == strike.lock.key;
        (is_on_lock && goes_on).then_some(Action::Error)
    }

    fn fail_work(&mut self, cue: &Cue<'_>) -> Option<Action> {
        let (work, request) = (self.trial.work_to_fail()?, cue.request);
        (request.signature == work.signature).then_some(())?;
        let own = self.own_open_hold(cue)?;
        let shape = shape_of(work.key());
        let key = request.keys.iter().find(|key| shape_of(key) == shape)?;
        (request.caller.is_same_thread(&own.caller) != Some(false)).then_some(())?;
        let story =
            format!("{} {} was answered with an error", request.command.to_uppercase(), word(key));
        self.strike(cue, own.key(), story);
        Some(Action::Error)
    }

    /// What a request that did not run was meant to do, if the story needs it.
    pub fn intent_of_failure(&self, request: &Request) -> Option<Intent> {
        let hold = &self.trial.hold;
        let is_known = self.failures.iter().any(|(signature, _)| *signature == request.signature);
        let is_told = matches!(self.trial.mishap, Mishap::WorkError | Mishap::ColdScripts);
        (self.strike.is_some() && is_told && !is_known).then_some(())?;
        Some(match hold.data().find(|(_, step)| step.signature == request.signature) {
            _ if request.signature == hold.take().signature => Intent::Take,
            _ if request.signature == hold.release().signature => Intent::Release,
            _ if hold.is_later_step(request.signature) => Intent::Renew,
            Some((_, step)) if step.is_read() => Intent::Read,
            _ => Intent::Write,
        })
    }
}
