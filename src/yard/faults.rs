//! A yard's fault rules: keeping them, and carrying out those that a request triggers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::Yard;
use super::fault_rule::{FaultAction, FaultRule};
use crate::audit::Disturbance;
use crate::command::Error;
use crate::node::control::{Moment, Pending, RequestInfo, Resolution};
use crate::node::interest::{Interest, Interests};
use crate::resp::{OwnedArgs, Protocol, Reply};

/// Every request is held against each rule that can still fire.
const RULES_MAX: usize = 10_000;

/// What those who wait on a rule can see of it.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// Set once its action has had its effect, or has its request in hand.
    fired: bool,
    resumes: u64,
    removed: bool,
    /// Removed with all the others, as the test ended.
    reset: bool,
}

struct Entry {
    rule: FaultRule,
    matches: u64,
    progress: watch::Sender<Progress>,
}

impl Entry {
    fn hits(&self) -> u64 {
        self.matches.saturating_sub(self.rule.skip)
    }

    fn is_spent(&self) -> bool {
        self.rule.times != 0 && self.hits() >= self.rule.times
    }
}

pub struct RuleState {
    pub id: u64,
    pub text: String,
    pub hits: u64,
}

#[derive(Default)]
struct Rules {
    last_id: u64,
    by_id: BTreeMap<u64, Entry>,
}

pub struct Faults {
    /// Each node's, told whether any rule can still fire.
    interests: Vec<Interests>,
    rules: Mutex<Rules>,
}

/// A rule that a request has triggered.
struct Triggered {
    rule: FaultRule,
    progress: watch::Sender<Progress>,
    resumes_before: u64,
}

impl Faults {
    pub fn new(interests: Vec<Interests>) -> Self {
        Self { interests, rules: Mutex::default() }
    }

    pub fn add(&self, rule: FaultRule) -> Result<u64, Error> {
        self.update(|rules| {
            if rules.by_id.len() >= RULES_MAX {
                return Err(format!(
                    "ERR there are {RULES_MAX} fault rules; delete some, or send YARD.RESET"
                )
                .into());
            }
            rules.last_id += 1;
            rules
                .by_id
                .insert(rules.last_id, Entry { rule, matches: 0, progress: Default::default() });
            Ok(rules.last_id)
        })
    }

    pub fn list(&self) -> Vec<RuleState> {
        let state = |(id, entry): (&u64, &Entry)| RuleState {
            id: *id,
            text: entry.rule.text.clone(),
            hits: entry.hits(),
        };
        self.rules.lock().by_id.iter().map(state).collect()
    }

    pub fn resume(&self, id: u64) -> Result<(), Error> {
        self.progress(id)?.send_modify(|progress| progress.resumes += 1);
        Ok(())
    }

    pub fn remove(&self, id: u64) -> Result<(), Error> {
        let entry = self.update(|rules| rules.by_id.remove(&id)).ok_or_else(|| no_rule(id))?;
        entry.progress.send_modify(|progress| progress.removed = true);
        Ok(())
    }

    pub fn clear(&self) {
        for entry in self.update(|rules| std::mem::take(&mut rules.by_id)).into_values() {
            entry
                .progress
                .send_modify(|progress| (progress.removed, progress.reset) = (true, true));
        }
    }

    /// Whether the rule has fired by the end of `patience`.
    pub async fn wait(&self, id: u64, patience: Duration) -> Result<bool, Error> {
        let mut progress = self.progress(id)?.subscribe();
        _ = tokio::time::timeout(
            patience,
            progress.wait_for(|progress| progress.fired || progress.removed),
        )
        .await;
        Ok(progress.borrow().fired)
    }

    fn trigger(&self, moment: Moment, request: &RequestInfo<'_>) -> Vec<Triggered> {
        self.update(|rules| {
            let mut triggered = Vec::new();
            for entry in rules
                .by_id
                .values_mut()
                .filter(|entry| !entry.is_spent() && entry.rule.matches(moment, request))
            {
                entry.matches += 1;
                if entry.hits() > 0 {
                    let resumes_before = entry.progress.borrow().resumes;
                    triggered.push(Triggered {
                        rule: entry.rule.clone(),
                        progress: entry.progress.clone(),
                        resumes_before,
                    });
                    // The request ends here, so later rules keep their turn for another.
                    if matches!(entry.rule.action, FaultAction::Error(_) | FaultAction::Disconnect)
                    {
                        break;
                    }
                }
            }
            triggered
        })
    }

    fn progress(&self, id: u64) -> Result<watch::Sender<Progress>, Error> {
        self.rules
            .lock()
            .by_id
            .get(&id)
            .map(|entry| entry.progress.clone())
            .ok_or_else(|| no_rule(id))
    }

    fn update<T>(&self, change: impl FnOnce(&mut Rules) -> T) -> T {
        let mut rules = self.rules.lock();
        let result = change(&mut rules);
        let armed = !rules.by_id.values().all(Entry::is_spent);
        self.interests.iter().for_each(|interests| interests.set(Interest::FAULTS, armed));
        result
    }
}

fn no_rule(id: u64) -> Error {
    format!("ERR no fault rule has the id {id}").into()
}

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
        self.disturb(Disturbance::Fault { rule: &fault.rule.text, keys: &keys.args() });
        match fault.rule.action {
            FaultAction::Expire => _ = self.end_leases(Some(node), db, keys).await?,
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
