//! Findings that the explorer proved in one run, and tells in the report of another.

use std::sync::Arc;

use super::finding::finding;
use super::model::{AuditOutcome, Finding, Timeline};
use super::whole::Report;
use crate::audit::event::{Event, Form, PatternId, What};
use crate::audit::findings::{Cause, Detection, Disposition, FoldKey, Folded, Kind};
use crate::audit::history::RecordKind;
use crate::audit::observe::ObservedEvent;
use crate::audit::recognize::Certainty;
use crate::audit::rules::rule_named;
use crate::audit::text::{as_glob, printable, shell_word};

/// What a client did after a mishap.
#[derive(Clone)]
pub struct Provoked {
    pub rule: &'static str,
    pub cause: &'static Cause,
    pub is_proved: bool,
    /// A step on the lock that it is reported on.
    pub subject: ObservedEvent,
    /// The step whose key the message calls the other one.
    pub other: Option<ObservedEvent>,
    pub events: Vec<ObservedEvent>,
    pub form: Form,
}

/// A finding, with what it needs of the run in which it was made.
pub struct PortableFinding {
    pub finding: Finding,
    timeline: Option<Timeline>,
    /// How the warning starts that says that its allowance, or its part of the baseline, is unused.
    unused_warning: Option<String>,
}

impl PortableFinding {
    /// For the report that has its timeline already.
    pub fn for_its_own_run(self) -> Self {
        Self { timeline: None, ..self }
    }
}

impl Report {
    /// The name of a pattern whose keys this run showed to be locks.
    pub fn lock_pattern(&self, id: PatternId) -> Option<&str> {
        let name = self.locks.pattern_names().get(id.0 as usize)?;
        self.locks.snapshot().patterns[id].is_lock().then_some(name)
    }

    /// Puts into words what happened in this report's run.
    pub fn describe(&self, provoked: &Provoked, pattern: &str) -> Option<PortableFinding> {
        let (fold, folded) = self.fold(provoked);
        self.locks.pattern_names().get(fold.patterns[0].0 as usize)?;
        let certainty = if provoked.is_proved { Certainty::Finding } else { Certainty::Advice };
        let mut finding = finding(&fold, &folded, certainty, &self.locks)?;
        finding.pattern = pattern.into();
        let allowance = format!("{}={}", fold.rule, as_glob(pattern));
        finding.settled_by = Some(format!("--audit-allow {}", shell_word(&allowance)));
        let findings = &self.locks.snapshot().findings;
        let unused_warning = match fold.disposition {
            Disposition::Allowed(index) => {
                Some(format!("--audit-allow {} matched", findings.allowed[index].spell("=")))
            }
            Disposition::InBaseline(index) => {
                let pattern = printable(findings.baseline.known[index].pattern.as_bytes());
                Some(format!("{} on {pattern} is in the baseline", fold.rule))
            }
            _ => None,
        };
        let timeline = finding.moment.and_then(|moment| self.locks.at(moment.lock));
        Some(PortableFinding { finding, timeline, unused_warning })
    }

    /// What the auditor itself advised in this report's run, by this rule on this key.
    pub fn portable_advice(&self, rule: &str, key: &[u8]) -> Option<PortableFinding> {
        let key = printable(key);
        let finding =
            self.advice.iter().find(|one| one.rule.name == rule && one.key == key)?.clone();
        let timeline = finding.moment.and_then(|moment| self.locks.at(moment.lock));
        Some(PortableFinding { finding, timeline, unused_warning: None })
    }

    fn fold(&self, provoked: &Provoked) -> (FoldKey, Folded) {
        let (snapshot, rule) = (self.locks.snapshot(), rule_named(provoked.rule));
        let (subject, findings) = (provoked.subject.0.entry(), &snapshot.findings);
        let record = subject.record;
        let cited = provoked.events.iter().chain([&provoked.subject]).chain(&provoked.other);
        let mut story: Vec<_> = cited.map(|event| event.0.clone()).collect();
        let last = story.iter().map(|kept| kept.entry().record.id).max();
        let expiry = snapshot.history.lock_entries().find(|entry| {
            let ended = entry.record;
            ended.kind == RecordKind::Expired && ended.hold == record.id && Some(ended.id) < last
        });
        story.extend(expiry.map(|entry| entry.keep()));
        story.sort_unstable_by_key(|kept| kept.entry().record.id);
        story.dedup_by_key(|kept| kept.entry().record.id);
        let event = Event {
            id: record.id,
            pattern: record.pattern,
            form: provoked.form,
            ..Event::on_no_key(record.test, record.connection, What::TestEnded)
        };
        let mut first = Detection::new(provoked.cause, &event)
            .citing(story.iter().map(|kept| kept.entry().record.id));
        first.other = provoked.other.as_ref().map(|other| other.0.entry().record.id);
        let allowed = findings.allowed.iter().position(|one| one.covers(rule, subject.key()));
        let known = || findings.baseline.find(rule, subject.key()).map(Disposition::InBaseline);
        let fold = FoldKey {
            rule,
            cause: std::ptr::from_ref(provoked.cause).addr(),
            patterns: first.patterns.clone(),
            condition: first.condition,
            disposition: allowed
                .map(Disposition::Allowed)
                .or_else(known)
                .unwrap_or(Disposition::Open),
        };
        let mut folded = Folded::new(&snapshot.history, &first, false);
        (folded.count, folded.story) = (1, Arc::from(story));
        (fold, folded)
    }

    /// Takes in a finding from another run, after those that it has.
    pub fn adopt(&mut self, portable: PortableFinding) {
        let PortableFinding { mut finding, timeline, unused_warning } = portable;
        let is_advice = finding.kind == Kind::Advice;
        let list = if is_advice { &mut self.advice } else { &mut self.findings };
        match (&mut finding.moment, timeline) {
            (Some(moment), Some(mut timeline)) => {
                (timeline.findings, timeline.advice) = Default::default();
                if is_advice { &mut timeline.advice } else { &mut timeline.findings }
                    .push(list.len());
                moment.lock = self.locks.append(timeline);
            }
            (Some(moment), None) => {
                let place = self.locks.place_at(moment.lock);
                place.into_iter().for_each(|place| self.locks.mark(place, list.len(), is_advice));
            }
            (None, _) => {}
        }
        if finding.fails {
            self.outcome = AuditOutcome::Failed;
        }
        list.push(finding);
        if let Some(start) = unused_warning {
            self.warnings.retain(|warning| !warning.starts_with(&start));
        }
    }

    /// Leaves out what the auditor found by itself, so that the explorer's verdict stands alone.
    pub fn forget_findings(&mut self) {
        (self.findings, self.advice, self.warnings) = Default::default();
        self.locks.unmark_all();
        if self.outcome == AuditOutcome::Failed {
            self.outcome = AuditOutcome::Passed;
        }
    }
}
