//! The run's detections, counted by [`FoldKey`], each kind with the story of one.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::baseline::Baseline;
use super::detection::Detection;
use super::explained::Explained;
use super::folded::Folded;
use super::rule_name::RuleName;
use super::suppression::Suppression;
use super::test::{Disposition, FoldKey, TestFindings};
use crate::audit::event::{KeyId, TestId};
use crate::audit::history::History;
use crate::audit::recognize::Patterns;

/// Later findings keep only the events that they cite.
const FINDINGS_WITH_CONTEXT_MAX: usize = 500;
/// Past this, a detection of a new kind is only counted.
const FOLDED_MAX: usize = 20_000;
const WARNINGS_MAX: usize = 100;
/// About as many as there are events on timelines.
const PLACES_MAX: usize = 100_000;

#[derive(Clone, Default)]
pub struct Findings {
    pub folded: IndexMap<FoldKey, Folded, RandomState>,
    /// For the latest detections, the timeline that each is on and its index in `folded`.
    pub places: VecDeque<(TestId, KeyId, usize)>,
    /// By `YARD.TEST END EXPLAIN`.
    pub explained: Explained,
    pub allowed: Vec<Suppression>,
    pub baseline: Arc<Baseline>,
    pub warnings: Vec<String>,
    /// Detections for which there was no room.
    pub dropped: u64,
}

impl Findings {
    pub fn clear(&mut self) {
        let (allowed, baseline) = (std::mem::take(&mut self.allowed), self.baseline.clone());
        *self = Self { allowed, baseline, ..Self::default() };
    }

    /// Says what accepts a detection, and tells the running test of it if it is that test's.
    pub fn classify(
        &self,
        test: Option<&mut TestFindings>,
        history: &History,
        rule: RuleName,
        detection: &Detection,
    ) -> Option<FoldKey> {
        let key = history.get(detection.subject)?.key();
        let allowed = self.allowed.iter().position(|allowed| allowed.covers(rule, key));
        let known = || self.baseline.find(rule, key).map(Disposition::InBaseline);
        let mut fold = FoldKey {
            rule,
            cause: std::ptr::from_ref(detection.amends.unwrap_or(detection.cause)).addr(),
            patterns: detection.patterns.clone(),
            condition: detection.condition,
            disposition: allowed
                .map(Disposition::Allowed)
                .or_else(known)
                .unwrap_or(Disposition::Open),
        };
        test.into_iter().for_each(|test| test.note(&mut fold, key, history, detection));
        Some(fold)
    }

    pub fn add(
        &mut self,
        test: Option<&mut TestFindings>,
        history: &History,
        rule: RuleName,
        detection: Detection,
    ) {
        if detection.amends.is_some() {
            return self.amend(test, history, rule, &detection);
        }
        let Some(fold) = self.classify(test, history, rule, &detection) else { return };
        if self.folded.len() >= FOLDED_MAX && !self.folded.contains_key(&fold) {
            self.dropped += 1;
            return;
        }
        let hold = detection.hold.unwrap_or(detection.subject);
        let with_context = self.folded.len() < FINDINGS_WITH_CONTEXT_MAX;
        let entry = self.folded.entry(fold);
        let index = entry.index();
        let folded = entry.or_insert_with(|| Folded::new(history, &detection, with_context));
        folded.add(history, &detection);
        if self.places.len() == PLACES_MAX {
            self.places.pop_front();
        }
        self.places
            .extend(history.get(hold).map(|entry| (entry.record.test, entry.record.key, index)));
    }

    /// If a finding tells of this very hold, it now tells this of it.
    fn amend(
        &mut self,
        test: Option<&mut TestFindings>,
        history: &History,
        rule: RuleName,
        detection: &Detection,
    ) {
        let Some(fold) = self.classify(None, history, rule, detection) else { return };
        test.into_iter().for_each(|test| test.amend(&fold, history, detection));
        for disposition in [fold.disposition, Disposition::Expected] {
            if let Some(folded) = self.folded.get_mut(&FoldKey { disposition, ..fold.clone() })
                && folded.example.hold == detection.hold
            {
                folded.tell_by(history, detection);
            }
        }
    }

    /// Notes the expectations of a test that has ended, if they were never met nor asked after.
    pub fn warn_of_unmet(
        &mut self,
        test: &TestFindings,
        name: Option<&Arc<str>>,
        patterns: &Patterns,
    ) {
        let unmet = test.unmet(patterns).filter(|(_, is_checked)| !is_checked);
        let place = name.map(|name| format!(" in {name}")).unwrap_or_default();
        for (expected, _) in unmet.take(WARNINGS_MAX - self.warnings.len()) {
            let expected = expected.spell(" on ");
            self.warnings.push(format!("{expected} was expected{place}, and did not happen."));
        }
    }
}
