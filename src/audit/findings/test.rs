//! The test that a yard is running: what it expects, and what it has drawn.

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;

use super::detection::{Author, Condition, Detection};
use super::folded::Folded;
use super::rule_name::{Kind, RuleName};
use super::suppression::Suppression;
use crate::audit::event::{EventId, PatternId};
use crate::audit::history::History;
use crate::audit::recognize::{Certainty, Patterns};
use crate::audit::text::printable;
use crate::config::FailOn;

const EXPECTATIONS_MAX: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Disposition {
    Open,
    Expected,
    /// By this `--audit-allow`.
    Allowed(usize),
    /// By this finding of the `--baseline`.
    InBaseline(usize),
}

/// Detections that have all of this in common are counted together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoldKey {
    pub rule: RuleName,
    /// The address of its cause.
    pub cause: usize,
    pub patterns: SmallVec<[PatternId; 2]>,
    pub condition: Condition,
    pub disposition: Disposition,
}

impl std::hash::Hash for FoldKey {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.cause, &self.patterns, self.condition, self.disposition).hash(state);
    }
}

impl FoldKey {
    pub fn certainty(&self, patterns: &Patterns) -> Certainty {
        let most =
            if self.rule.kind == Kind::Advice { Certainty::Advice } else { Certainty::Finding };
        self.condition.certainty(&self.patterns, patterns).min(most)
    }

    /// What it is reported as, if at all.
    pub fn kind(&self, patterns: &Patterns) -> Option<Kind> {
        match self.certainty(patterns) {
            Certainty::Nothing => None,
            Certainty::Advice => Some(Kind::Advice),
            Certainty::Finding => Some(self.rule.kind),
        }
    }
}

#[derive(Clone)]
struct Expectation {
    what: Suppression,
    met_by: IndexSet<FoldKey, RandomState>,
    /// The first event that it may cover.
    from: EventId,
    /// Its test has ended with a flush. It covers no more, but `CHECK` may still ask after it.
    is_retired: bool,
    is_checked: bool,
}

impl Expectation {
    fn is_met(&self, patterns: &Patterns) -> bool {
        self.met_by.iter().any(|key| key.certainty(patterns) > Certainty::Nothing)
    }
}

#[derive(Clone)]
struct Drawn {
    first_key: String,
    folded: Folded,
    is_checked: bool,
}

#[derive(Clone, Default)]
pub struct TestFindings {
    expectations: Vec<Expectation>,
    /// What nothing accepts.
    drawn: IndexMap<FoldKey, Drawn, RandomState>,
}

impl TestFindings {
    pub fn expect(&mut self, what: Suppression, from: EventId) -> Result<(), String> {
        // Once checked, it was an earlier test's, and this one must meet it anew.
        self.expectations.retain(|old| old.what != what || !old.is_checked);
        if self.expectations.iter().any(|old| old.what == what && !old.is_retired) {
            return Ok(());
        }
        if self.expectations.len() == EXPECTATIONS_MAX {
            return Err(format!("a test may have at most {EXPECTATIONS_MAX} expectations"));
        }
        let met_by = IndexSet::default();
        self.expectations.push(Expectation {
            what,
            met_by,
            from,
            is_retired: false,
            is_checked: false,
        });
        Ok(())
    }

    pub fn expects(&self, rule: RuleName, key: &[u8]) -> bool {
        self.expectations.iter().any(|one| !one.is_retired && one.what.covers(rule, key))
    }

    /// Notes a detection on `key`, and marks it as expected if it is.
    pub(super) fn note(
        &mut self,
        fold: &mut FoldKey,
        key: &[u8],
        history: &History,
        detection: &Detection,
    ) {
        for expectation in &mut self.expectations {
            if !expectation.is_retired && expectation.what.covers(fold.rule, key) {
                // What a test expects of its own steps is no mere set-up.
                (fold.disposition, fold.condition.author) = (Disposition::Expected, Author::Anyone);
                expectation.met_by.insert(fold.clone());
            }
        }
        if fold.disposition == Disposition::Open {
            let first = || Drawn {
                first_key: printable(key),
                folded: Folded::new(history, detection, false),
                is_checked: false,
            };
            let drawn = self.drawn.entry(fold.clone()).or_insert_with(first);
            drawn.folded.add(history, detection);
            drawn.is_checked = false;
        }
    }

    pub(super) fn amend(&mut self, fold: &FoldKey, history: &History, detection: &Detection) {
        if let Some(Drawn { folded, .. }) = self.drawn.get_mut(fold)
            && folded.example.hold == detection.hold
        {
            folded.tell_by(history, detection);
        }
    }

    /// What it has drawn that would fail the run.
    pub fn failing(
        &self,
        patterns: &Patterns,
        fail_on: FailOn,
    ) -> IndexMap<FoldKey, Folded, RandomState> {
        let fails = |fold: &FoldKey| fold.kind(patterns).is_some_and(|kind| kind.fails(fail_on));
        let failing = self.drawn.iter().filter(|(fold, _)| fails(fold));
        failing.map(|(fold, drawn)| (fold.clone(), drawn.folded.clone())).collect()
    }

    pub fn unexpected(
        &self,
        patterns: &Patterns,
        least: Certainty,
    ) -> impl Iterator<Item = String> {
        let drawn = self.drawn.iter().filter(move |(fold, _)| fold.certainty(patterns) >= least);
        drawn.map(|(fold, drawn)| format!("unexpected {} on {}", fold.rule, drawn.first_key))
    }

    /// Those that were not met, and whether `CHECK` has told of each.
    pub fn unmet(&self, patterns: &Patterns) -> impl Iterator<Item = (&Suppression, bool)> {
        let unmet = self.expectations.iter().filter(|one| !one.is_met(patterns));
        unmet.map(|one| (&one.what, one.is_checked))
    }

    /// `CHECK` has told of all that is in `told`, which is this test as it then stood.
    pub fn mark_checked(&mut self, told: Self) {
        self.drawn = told.drawn;
        self.drawn.values_mut().for_each(|drawn| drawn.is_checked = true);
        self.expectations.iter_mut().for_each(|expectation| expectation.is_checked = true);
    }

    /// A flush ends a test, though `CHECK` may come after it. `next_event` is the first after the test.
    pub fn flush(&mut self, patterns: &Patterns, next_event: EventId) {
        self.drawn.retain(|_, drawn| !drawn.is_checked);
        self.expectations.retain_mut(|expectation| {
            // One made just before the flush is for the test that it sets up.
            expectation.is_retired |= expectation.from < next_event;
            !(expectation.is_retired && (expectation.is_checked || expectation.is_met(patterns)))
        });
    }

    /// Takes out what was expected since the last event, which is for the test about to begin.
    pub fn split_off_next(&mut self, next_event: EventId) -> Self {
        let is_for_next = |one: &mut Expectation| one.from >= next_event && !one.is_checked;
        Self {
            expectations: self.expectations.extract_if(.., is_for_next).collect(),
            ..Self::default()
        }
    }
}
