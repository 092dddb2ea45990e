//! Showing each request to its test's staging, before it runs and before it is answered.

use std::sync::Arc;

use super::act::ERROR;
use super::record::note_request;
use super::state::{Stage, State};
use crate::audit::{Connection, FailedRequest};
use crate::explore::rival;
use crate::explore::staging::{Action, Cue};
use crate::node::control::{Moment, Pending, StagedRequest};
use crate::yard::{Interceptor, Yard};

impl Interceptor for Stage {
    fn intercept(
        &self,
        yard: &Arc<Yard>,
        moment: Moment,
        staged: &StagedRequest<'_>,
    ) -> Option<Pending> {
        if staged.client.origin.address == rival::ADDRESS {
            return None;
        }
        let _acting = self.acting.lock();
        let position = yard.audit()?.position();
        let connection = Connection::new(position.yard, staged.info.node, staged.client.id);
        let mut state = self.state.lock();
        let follows_script_command = state
            .connections
            .get(&connection)
            .is_some_and(|last| last.request.command.starts_with("script"));
        let request = state.request(connection, moment, staged)?;
        let State { trace, stagings, .. } = &mut *state;
        let now = (self.clock)();
        let ends_test = note_request(trace, &position.test, moment, staged, &request);
        let (log, staging) = (&trace.tests[&position.test], stagings.get_mut(&position.test)?);
        let (client, is_unknown_script) = (staged.client, staged.is_unknown_script);
        let cue = Cue {
            yard,
            log,
            request: &request,
            args: staged.args,
            connection,
            client,
            is_unknown_script,
            follows_script_command,
            now,
        };
        let action = match moment {
            Moment::Before if ends_test => staging.close(log, now),
            _ if trace.is_cut_short => None,
            Moment::Before => staging.before(&cue),
            Moment::After => staging.after(&cue),
        };
        let error = match action {
            Some(Action::Error) => Some(ERROR),
            _ => (is_unknown_script && moment == Moment::After)
                .then_some("NOSCRIPT No matching script"),
        };
        let failure = error.zip(error.and_then(|_| staging.intent_of_failure(&request)));
        drop(state);
        if let Some((error, intent)) = failure {
            let (client_address, key) =
                (&client.origin.address, staged.info.keys.first().unwrap_or(&&[][..]).to_vec());
            let (sender, args) = (staged.sender, staged.args);
            let failed = FailedRequest {
                connection,
                client_address,
                sender,
                args,
                key: &key,
                intent,
                error,
            };
            let event =
                yard.audit()?.record_failure(&failed).map(|event| (request.signature, event));
            self.state.lock().stagings.get_mut(&position.test)?.failures.extend(event);
        }
        self.act(&position.test, action?, Some(yard))
    }
}
