//! Carrying out the fault rules that a request triggers.

use std::sync::Arc;

use super::fault_rule::FaultAction;
use super::faults::Triggered;
use super::state::Yard;
use crate::audit::InjectedFault;
use crate::command::Error;
use crate::node::control::{Moment, Pending, RequestInfo, Resolution};
use crate::resp::{OwnedArgs, Protocol, Reply};

fn refusal(error: impl AsRef<[u8]>) -> Resolution {
    Resolution::Answer(Reply::encode(Protocol::Resp2, |reply| reply.error(error)))
}

impl Yard {
    /// The rules that match act in the order in which they were added.
    pub(super) fn apply_faults(
        self: Arc<Self>,
        moment: Moment,
        request: &RequestInfo<'_>,
    ) -> Option<Pending> {
        let triggered = self.faults.trigger(moment, request);
        if triggered.is_empty() {
            return None;
        }
        let (node, db, keys) = (request.node, request.db, OwnedArgs::new(request.keys));
        Some(Box::pin(async move {
            for fault in triggered {
                match self.act(&fault, node, db, &keys).await {
                    Ok(Resolution::Proceed) => {}
                    Ok(resolution) => return resolution,
                    Err(error) => return refusal(error),
                }
            }
            Resolution::Proceed
        }))
    }

    async fn act(
        &self,
        fault: &Triggered,
        node: usize,
        db: usize,
        keys: &OwnedArgs,
    ) -> Result<Resolution, Error> {
        let mut progress = fault.progress.subscribe();
        self.tell_auditor(InjectedFault::RuleFired { rule: &fault.rule.text, keys: &keys.args() });
        match fault.rule.action {
            FaultAction::Expire => _ = self.end_leases(Some(node), db, keys, None).await?,
            FaultAction::Advance(ms) => self.advance(None, ms).await?,
            _ => {}
        }
        fault.progress.send_modify(|progress| progress.fired = true);
        let let_go = progress
            .wait_for(|progress| progress.removed || progress.resumes > fault.resumes_before);
        match &fault.rule.action {
            FaultAction::Error(text) => return Ok(refusal(text)),
            FaultAction::Disconnect => return Ok(Resolution::Disconnect),
            FaultAction::Hold => _ = let_go.await,
            FaultAction::Delay(span) => _ = tokio::time::timeout(*span, let_go).await,
            FaultAction::Expire | FaultAction::Advance(_) => return Ok(Resolution::Proceed),
        }
        // One test's request must not land in the next test.
        if fault.rule.moment == Moment::Before && fault.progress.borrow().reset {
            return Err(Error::new(
                "ERR the request was held by a fault rule until YARD.RESET, and has not run",
            ));
        }
        Ok(Resolution::Proceed)
    }
}
