//! A yard's fault rules: keeping them, and finding those that a request triggers.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::fault_index::FaultIndex;
use super::fault_rule::{FaultAction, FaultRule};
use crate::command::Error;
use crate::node::control::{Moment, RequestInfo};
use crate::node::interest::{Interest, Interests};

/// Spent rules count too: they stay listed, with their hits, until they are deleted.
const RULES_MAX: usize = 10_000;

/// What those who wait on a rule can see of it.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// Set once its action has had its effect, or has its request in hand.
    pub fired: bool,
    pub resumes: u64,
    pub removed: bool,
    /// Removed with all the others, as the test ended.
    pub reset: bool,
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
    /// Those that can still fire.
    armed: FaultIndex,
}

pub struct Faults {
    /// Each node's, told whether any rule can still fire.
    interests: Vec<Interests>,
    rules: Mutex<Rules>,
}

/// A rule that a request has triggered.
pub struct Triggered {
    pub rule: FaultRule,
    pub progress: watch::Sender<Progress>,
    pub resumes_before: u64,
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
            rules.armed.insert(rules.last_id, &rule);
            rules
                .by_id
                .insert(rules.last_id, Entry { rule, matches: 0, progress: Default::default() });
            Ok(rules.last_id)
        })
    }

    pub fn last_id(&self) -> u64 {
        self.rules.lock().last_id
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
        let remove = |rules: &mut Rules| {
            rules.by_id.remove(&id).inspect(|entry| rules.armed.remove(id, &entry.rule))
        };
        let entry = self.update(remove).ok_or_else(|| no_rule(id))?;
        entry.progress.send_modify(|progress| progress.removed = true);
        Ok(())
    }

    pub fn clear(&self) {
        let removed = self.update(|rules| {
            rules.armed = FaultIndex::default();
            std::mem::take(&mut rules.by_id)
        });
        for entry in removed.into_values() {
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

    pub fn trigger(&self, moment: Moment, request: &RequestInfo<'_>) -> Vec<Triggered> {
        self.update(|rules| {
            let (mut triggered, mut spent) = (Vec::new(), Vec::new());
            for id in rules.armed.candidates(moment, request) {
                let entry = rules.by_id.get_mut(&id).expect("an armed rule is listed");
                if !entry.rule.matches(moment, request) {
                    continue;
                }
                entry.matches += 1;
                spent.extend(entry.is_spent().then_some(id));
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
            spent.into_iter().for_each(|id| rules.armed.remove(id, &rules.by_id[&id].rule));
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
        let was_idle = rules.armed.is_empty();
        let result = change(&mut rules);
        if rules.armed.is_empty() != was_idle {
            self.interests.iter().for_each(|interests| interests.set(Interest::FAULTS, was_idle));
        }
        result
    }
}

fn no_rule(id: u64) -> Error {
    format!("ERR no fault rule has the id {id}").into()
}
