//! Putting requests and steps into the trace.

use std::sync::Arc;

use super::state::{Stage, State};
use crate::audit::{Connection, ObservedStep, StepObserver, TouchEffect};
use crate::explore::point::TestName;
use crate::explore::request::Request;
use crate::explore::rival;
use crate::explore::trace::{Entry, Note, Trace};
use crate::node::control::{Moment, StagedRequest};

/// About 300 MB. Later steps are not traced, and no mishap strikes after them.
const ENTRIES_MAX: usize = 500_000;

/// Notes what shows in no step. Says whether the request ends the running test.
pub fn note_request(
    trace: &mut Trace,
    test: &TestName,
    moment: Moment,
    staged: &StagedRequest<'_>,
    request: &Request,
) -> bool {
    let log = trace.tests.entry(test.clone()).or_default();
    match (moment, request.command) {
        (Moment::After, _) if staged.is_unknown_script => {
            log.note(Note::UnknownScript(request.signature))
        }
        (Moment::After, _) => {}
        (_, "keys" | "scan") => log.note(Note::Listing),
        (_, "yard.test|begin" | "yard.test|end" | "yard.reset") => {
            log.has_ended = test.is_some();
            log.has_passed =
                request.words.get(3).is_some_and(|word| word.eq_ignore_ascii_case(b"passed"));
            if request.command == "yard.reset" {
                log.note(Note::Flush);
            }
            return true;
        }
        // The auditor forgets which keys were locks.
        (_, "yard.audit|reset") => {
            for log in trace.tests.values_mut().filter(|log| !log.entries.is_empty()) {
                log.stages_its_own = true;
            }
        }
        (_, "yard.fault|add" | "yard.audit|expect" | "sentinel|failover") => {
            log.stages_its_own = true
        }
        (_, command) => {
            log.stages_its_own |= command.starts_with("yard.node|") && command != "yard.node|list"
        }
    }
    false
}

impl StepObserver for Stage {
    fn observe(&self, step: ObservedStep<'_>) {
        let mut state = self.state.lock();
        let State { trace, entries, connections, stagings, .. } = &mut *state;
        *entries += step.touches.len();
        trace.is_cut_short |= *entries > ENTRIES_MAX;
        if trace.is_cut_short {
            return;
        }
        let test = step.test.cloned();
        let mut staging = stagings.get_mut(&test);
        let log = trace.tests.entry(test).or_default();
        if step.is_flush {
            return log.note(Note::Flush);
        }
        let is_rivals = step.client_address == rival::ADDRESS.as_bytes();
        let request = connections
            .get(&step.connection)
            .map(|state| state.request.clone())
            .unwrap_or_default();
        let is_lock_step = step.touches.iter().any(|touch| {
            matches!(
                touch.effect,
                TouchEffect::Grant(_) | TouchEffect::Release | TouchEffect::OnLock(_)
            )
        });
        let at = (self.clock)();
        for touch in step.touches {
            log.entries.push(Entry {
                at,
                connection: step.connection,
                is_rivals,
                is_lock_step,
                is_watched: request.is_watched,
                command: request.command,
                signature: request.signature,
                fingerprint: request.fingerprint(&touch.key),
                caller: request.caller.clone(),
                request: (is_lock_step || request.is_script()).then(|| request.clone()),
                touch,
            });
            staging.iter_mut().for_each(|staging| staging.follow(log, log.entries.len() - 1));
        }
    }
}

impl State {
    /// `None` for one that is only queued.
    pub(super) fn request(
        &mut self,
        connection: Connection,
        moment: Moment,
        staged: &StagedRequest<'_>,
    ) -> Option<Arc<Request>> {
        let state = self.connections.entry(connection).or_default();
        if moment == Moment::After {
            return (!staged.in_transaction).then(|| state.request.clone());
        }
        let mut request = Request::new(staged);
        match request.command {
            "exec" => {
                let is_watched = std::mem::take(&mut state.is_watching);
                request = request.running(std::mem::take(&mut state.queued), is_watched);
            }
            "discard" | "reset" => (state.queued, state.is_watching) = Default::default(),
            _ if staged.in_transaction => {
                Request::queue(&mut state.queued, request);
                return None;
            }
            "watch" | "unwatch" => state.is_watching = request.command == "watch",
            _ => {}
        }
        state.request = Arc::new(request);
        Some(state.request.clone())
    }
}
