//! The verdict in words: what was found, in how much traffic, and what was not looked at.

use super::explored;
use super::model::{AuditOutcome, Dropped};
use super::whole::Report;
use crate::audit::text::counted;

/// The rest are counted.
const REFUSALS_NAMED_MAX: usize = 10;

impl Report {
    /// The verdict, in a few sentences.
    pub fn summary(&self) -> String {
        let mut sentences = vec![self.verdict()];
        sentences.extend(self.explored.as_deref().and_then(explored::sentence));
        let accepted = self.findings.iter().filter(|finding| !finding.fails).count();
        if accepted > 0 {
            sentences.push(format!(
                "Expected, allowed, in the baseline or below --audit-fail-on: {accepted}."
            ));
        }
        let advice =
            self.advice.iter().filter(|advice| !advice.fails && !advice.is_accepted()).count();
        if advice > 0 {
            sentences.push(format!("Advice: {advice}."));
        }
        let gaps = self.not_looked_at();
        if !gaps.is_empty() {
            sentences.push(format!("Not looked at: {}.", gaps.join("; ")));
        }
        sentences.join(" ")
    }

    fn verdict(&self) -> String {
        let holds = counted(self.patterns.iter().map(|totals| totals.holds).sum(), "hold");
        let patterns = counted(self.patterns.len() as u64, "lock pattern");
        let commands = counted(self.traffic.commands, "command");
        let seen = format!("{holds} of {patterns}, among {commands}");
        let audit = match self.outcome {
            AuditOutcome::Passed if self.command_failed() => {
                format!("Nothing was found in {seen}.")
            }
            AuditOutcome::Passed => format!("passed, after {seen}."),
            AuditOutcome::Failed => {
                format!(
                    "FAILED, with {} in {seen}.",
                    counted(self.failing().count() as u64, "finding")
                )
            }
            AuditOutcome::NoLocks if !self.needs_locks => {
                format!("no lock was seen{} That fails nothing.", self.why_no_locks(&commands))
            }
            AuditOutcome::NoLocks => {
                format!("FAILED: no lock was seen{}", self.why_no_locks(&commands))
            }
        };
        match self.command.filter(|_| self.command_failed()) {
            Some(command) => {
                let audit = audit.replacen("FAILED", "The audit FAILED too", 1);
                format!("the command FAILED, with status {}. {audit}", command.status)
            }
            None => audit,
        }
    }

    fn why_no_locks(&self, commands: &str) -> String {
        let globs = match self.unmatched_keys.is_empty() {
            true => String::new(),
            false => format!(" for --audit-keys {}", self.unmatched_keys.join(", ")),
        };
        let hint = if self.unseen.as_ref().is_some_and(|unseen| unseen.unknown_steps > 0) {
            "Steps on keys whose values are not known were not judged. If this is a capture that \
             began on an empty server, say so with --assume-empty."
        } else if self.traffic.steps == 0 {
            "None named a key. Did the tests go to another Redis?"
        } else if !self.unmatched_keys.is_empty() {
            "No key that matches was taken as a lock is."
        } else if self.unplaced.is_empty() {
            "None took a key as a lock is taken. Do these tests reach the code that locks?"
        } else {
            "If a key that was not audited is one, name it with --audit-keys."
        };
        format!("{globs}, among {commands}. {hint}")
    }

    fn not_looked_at(&self) -> Vec<String> {
        let Dropped { holders, keys, data_steps, findings, .. } = self.dropped;
        let mut gaps = Vec::new();
        if self.outcome != AuditOutcome::NoLocks && !self.unplaced.is_empty() {
            gaps.push(format!(
                "{} that may be locks",
                counted(self.unplaced.len() as u64, "key pattern")
            ));
        }
        if let refused @ 1.. = self.refused.iter().map(|refused| refused.count).sum() {
            gaps.push(counted(refused, "unsupported command"));
        }
        gaps.extend(self.unseen.iter().flat_map(|unseen| unseen.phrases()));
        if holders + keys + data_steps + findings > 0 {
            gaps.push("what came after a limit was reached".into());
        }
        let was_contended = self.patterns.iter().any(|totals| totals.refusals > 0);
        if self.outcome == AuditOutcome::Passed && !was_contended && self.explored.is_none() {
            gaps.push("what the code does when it is refused a lock, since it never was".into());
        }
        gaps
    }

    /// What else a reader should know, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let refused = self.refused.iter().map(|refused| (refused.command.as_str(), refused.count));
        refusals_sentence(refused).into_iter().chain(self.dropped.sentence()).collect()
    }
}

pub fn refusals_sentence<'a>(
    counts: impl ExactSizeIterator<Item = (&'a str, u64)>,
) -> Option<String> {
    let more = counts.len().saturating_sub(REFUSALS_NAMED_MAX);
    let named = counts
        .take(REFUSALS_NAMED_MAX)
        .map(|(name, count)| format!("{name} ({})", counted(count, "time")));
    let parts: Vec<_> = named.chain((more > 0).then(|| format!("{more} more"))).collect();
    (!parts.is_empty())
        .then(|| format!("Refused, since lockyard does not support them: {}.", parts.join(", ")))
}

impl Dropped {
    fn sentence(&self) -> Option<String> {
        let parts = [
            (self.events, "older event", "left off the timelines"),
            (self.faults, "older fault", "left off the timelines"),
            (self.holders, "holder", "not followed to the end"),
            (
                self.keys,
                "key",
                "with no room for a pattern, and so audited only if named as a lock",
            ),
            (self.data_steps, "step", "on data not followed"),
            (self.findings, "detection", "with no room for a finding"),
        ];
        let parts = parts.iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> =
            parts.map(|(count, noun, fate)| format!("{} {fate}", counted(*count, noun))).collect();
        (!parts.is_empty()).then(|| format!("Dropped to stay within limits: {}.", parts.join("; ")))
    }
}
