//! Breaches, folded by rule and key pattern, and what was said to excuse them.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::breach::{Breach, Proviso, Why};
use super::ids::EventId;
use super::journal::{Journal, Kept};
use super::pattern::{PatternId, Patterns};
use super::report::Rule;
use super::text::printable;
use crate::glob;

/// The events around a finding that are kept with it, for its timeline.
const CONTEXT_EVENTS_MAX: usize = 64;
/// Later findings keep only the events that they cite.
const FINDINGS_WITH_CONTEXT_MAX: usize = 500;
const TESTS_PER_FINDING_MAX: usize = 100;
pub const WARNINGS_MAX: usize = 100;
pub const EXPECTATIONS_MAX: usize = 1000;

type Hasher = foldhash::fast::RandomState;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    Open,
    Expected,
    /// By this `--audit-allow`.
    Allowed(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Heading {
    pub rule: Rule,
    pub pattern: PatternId,
    pub standing: Standing,
    pub proviso: Proviso,
}

impl Heading {
    pub fn stands(&self, patterns: &Patterns) -> bool {
        self.proviso.holds_for(&patterns[self.pattern])
    }
}

#[derive(Clone)]
pub struct Folded {
    pub count: u64,
    pub tests: IndexSet<Arc<str>, Hasher>,
    /// The first breach, and its events with those around them.
    pub breach: Breach,
    pub history: Arc<[Kept]>,
}

/// A rule, on the keys that match a glob or on all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excuse {
    pub rule: Rule,
    pub glob: Option<Vec<u8>>,
}

impl Excuse {
    /// Reads `RULE` or `RULE=GLOB`.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut parts = text.splitn(2, |byte| *byte == b'=');
        let rule = Rule::parse(parts.next().unwrap_or_default())?;
        Ok(Self { rule, glob: parts.next().map(Vec::from) })
    }

    pub fn covers(&self, rule: Rule, key: &[u8]) -> bool {
        self.rule == rule && self.glob.as_ref().is_none_or(|glob| glob::matches(glob, key))
    }

    pub fn spell(&self, between: &str) -> String {
        match &self.glob {
            Some(glob) => format!("{}{between}{}", self.rule, printable(glob)),
            None => self.rule.to_string(),
        }
    }
}

#[derive(Clone)]
pub struct Expectation {
    pub excuse: Excuse,
    pub met_by: IndexSet<Heading, Hasher>,
    /// The first event that it may cover.
    pub from: EventId,
    /// Its test has ended with a flush. It covers no more, but `CHECK` may still ask after it.
    pub retired: bool,
    pub checked: bool,
}

impl Expectation {
    pub fn is_met(&self, patterns: &Patterns) -> bool {
        self.met_by.iter().any(|heading| heading.stands(patterns))
    }
}

/// The test that a yard is running.
#[derive(Clone, Default)]
pub struct Case {
    pub test: Option<Arc<str>>,
    pub expectations: Vec<Expectation>,
    /// Its breaches that nothing excuses: the first key of each, and whether `CHECK` has told it.
    pub open: IndexMap<Heading, (String, bool), Hasher>,
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub findings: IndexMap<Heading, Folded, Hasher>,
    pub allowed: Vec<Excuse>,
    pub warnings: Vec<String>,
}

impl Ledger {
    pub fn file(&mut self, case: &mut Case, journal: &Journal, mut breach: Breach) {
        breach.events.sort_unstable();
        breach.events.dedup();
        breach.events.retain(|id| journal.get(*id).is_some());
        let Some(last) = breach.events.last().and_then(|id| journal.get(*id)) else { return };
        let (rule, key) = (breach.why.rule(), last.key());
        let (pattern, proviso) = (last.event.pattern, breach.proviso);
        let mut heading = Heading { rule, pattern, standing: Standing::Open, proviso };
        if let Some(index) = self.allowed.iter().position(|allowed| allowed.covers(rule, key)) {
            heading.standing = Standing::Allowed(index);
        }
        for expectation in &mut case.expectations {
            if !expectation.retired && expectation.excuse.covers(rule, key) {
                heading.standing = Standing::Expected;
                expectation.met_by.insert(heading);
            }
        }
        if heading.standing == Standing::Open {
            case.open.entry(heading).or_insert_with(|| (printable(key), false)).1 = false;
        }
        let with_context = self.findings.len() < FINDINGS_WITH_CONTEXT_MAX;
        let folded = self.findings.entry(heading).or_insert_with(|| Folded {
            count: 0,
            tests: IndexSet::default(),
            history: history(journal, &breach.events, with_context),
            breach,
        });
        folded.count += 1;
        if let Some(test) = &case.test
            && folded.tests.len() < TESTS_PER_FINDING_MAX
            && folded.tests.last() != Some(test)
        {
            folded.tests.insert(test.clone());
        }
    }

    /// If a finding tells of this hold as having no lease, it now tells of the second step.
    pub fn add_second_step(
        &mut self,
        journal: &Journal,
        pattern: PatternId,
        hold: EventId,
        step: EventId,
    ) {
        let standings = (0..self.allowed.len()).map(Standing::Allowed);
        for standing in standings.chain([Standing::Open, Standing::Expected]) {
            let heading =
                Heading { rule: Rule::NoExpiry, pattern, standing, proviso: Proviso::None };
            if let Some(folded) = self.findings.get_mut(&heading)
                && *folded.breach.events == [hold]
            {
                folded.breach.why = Why::LeaseInSecondStep;
                folded.breach.events.push(step);
                folded.history = history(journal, &folded.breach.events, false);
            }
        }
    }

    /// Notes the expectations of a test that has ended, if they were never met nor asked after.
    pub fn warn_of_unmet(&mut self, case: &Case, patterns: &Patterns) {
        let unmet = case.expectations.iter().filter(|one| !one.checked && !one.is_met(patterns));
        let test = case.test.as_ref().map(|test| format!(" in {test}")).unwrap_or_default();
        for expectation in unmet.take(WARNINGS_MAX - self.warnings.len()) {
            let expected = expectation.excuse.spell(" on ");
            self.warnings.push(format!("{expected} was expected{test}, and did not happen."));
        }
    }
}

/// The cited events, which are in order and in the journal, and the latest others among them.
fn history(journal: &Journal, cited: &[EventId], with_context: bool) -> Arc<[Kept]> {
    let mut entries: Vec<_> = cited.iter().filter_map(|id| journal.get(*id)).collect();
    if let (true, Some(first), Some(last)) =
        (with_context, entries.first().copied(), entries.last().copied())
    {
        let since = journal.entries().rev().take_while(|entry| entry.id > first.id);
        let around = since.filter(|entry| {
            (entry.event.key, entry.event.scope) == (last.event.key, last.event.scope)
                && !cited.contains(&entry.id)
        });
        entries.extend(around.take(CONTEXT_EVENTS_MAX));
    }
    entries.iter().map(|entry| entry.keep()).collect()
}
