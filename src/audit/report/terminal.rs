//! The report as plain text.

use std::fmt::{self, Display, Formatter};

use super::{Action, Dropped, Event, Finding, Outcome, Report};
use crate::audit::text::counted;

/// Findings told in full; each of the rest gets one line.
const FINDINGS_IN_FULL_MAX: usize = 20;
const UNPLACED_MAX: usize = 10;
/// A longer name overflows its own row, and does not widen the others.
const CLIENT_COLUMN_MAX: usize = 48;

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (index, finding) in self.findings.iter().enumerate() {
            if finding.expected || finding.allowed || index >= FINDINGS_IN_FULL_MAX {
                writeln!(out, "{}", finding.headline())?;
            } else {
                writeln!(out, "{finding}")?;
            }
        }
        if !self.unplaced.is_empty() {
            writeln!(
                out,
                "Not audited, since nothing shows that they are locks (--audit-keys GLOB says so):"
            )?;
            for unplaced in self.unplaced.iter().take(UNPLACED_MAX) {
                writeln!(out, "  {}, taken {}", unplaced.pattern, counted(unplaced.count, "time"))?;
            }
            if let Some(more @ 1..) = self.unplaced.len().checked_sub(UNPLACED_MAX) {
                writeln!(out, "  and {more} more")?;
            }
        }
        for warning in &self.warnings {
            writeln!(out, "warning: {warning}")?;
        }
        if let Some(dropped) = self.dropped.sentence() {
            writeln!(out, "{dropped}")?;
        }
        writeln!(out, "lockyard audit: {}", self.summary())
    }
}

impl Report {
    /// The outcome, in a sentence or two.
    pub fn summary(&self) -> String {
        let holds = counted(self.patterns.iter().map(|totals| totals.holds).sum(), "hold");
        let seen = format!("{holds} of {}", counted(self.patterns.len() as u64, "lock pattern"));
        let failing = self.findings.iter().filter(|finding| finding.fails).count() as u64;
        let others = match self.findings.len() as u64 - failing {
            0 => String::new(),
            others => format!(" Expected, allowed or below --audit-fail-on: {others}."),
        };
        let elsewhere = "Did the tests go to another Redis?";
        match self.outcome {
            Outcome::Passed => {
                format!("passed, after {seen}.{others}")
            }
            Outcome::Failed => {
                format!("FAILED, with {} in {seen}.{others}", counted(failing, "finding"))
            }
            Outcome::NoLocks if self.unmatched_keys.is_empty() && !self.unplaced.is_empty() => {
                "FAILED: no lock was seen. If a key that was not audited is one, name it with \
                 --audit-keys."
                    .into()
            }
            Outcome::NoLocks if self.unmatched_keys.is_empty() => {
                format!("FAILED: no lock was seen. {elsewhere}")
            }
            Outcome::NoLocks => {
                format!(
                    "FAILED: no lock was seen for --audit-keys {}. {elsewhere}",
                    self.unmatched_keys.join(", ")
                )
            }
        }
    }
}

impl Dropped {
    pub fn sentence(&self) -> Option<String> {
        let parts = [
            (self.events, "older event", "left off the timelines"),
            (self.faults, "older fault", "left off the timelines"),
            (self.holders, "holder", "not followed to the end"),
        ];
        let parts = parts.iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> =
            parts.map(|(count, noun, fate)| format!("{} {fate}", counted(*count, noun))).collect();
        (!parts.is_empty()).then(|| format!("Dropped to stay within limits: {}.", parts.join("; ")))
    }
}

impl Finding {
    pub fn headline(&self) -> String {
        let mut line = format!("{} {} on {}", self.kind, self.rule, self.key);
        if self.count > 1 {
            let place = if self.pattern == self.key {
                String::new()
            } else {
                format!(" on {}", self.pattern)
            };
            line += &format!(" ({} times{place})", self.count);
        }
        match (self.expected, self.allowed) {
            (true, _) => line + ": expected",
            (_, true) => line + ": allowed",
            _ => line,
        }
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}\n  {}", self.headline(), self.message)?;
        if !self.tests.is_empty() {
            writeln!(out, "  In: {}", self.tests.join(", "))?;
        }
        if let Some(cause) = &self.induced_by {
            writeln!(out, "  Induced by: {cause}")?;
        }
        let start_ms = self.events.first().map_or(0, |event| event.at_ms);
        let widths = self.clients.iter().map(|client| client.chars().count());
        let width = widths.filter(|width| *width <= CLIENT_COLUMN_MAX).max().unwrap_or(0);
        let several_nodes = self.events.iter().any(|event| event.node > 0);
        for event in &self.events {
            let seconds = (event.at_ms - start_ms) as f64 / 1000.0;
            let node = if several_nodes { format!("node {}  ", event.node) } else { String::new() };
            writeln!(out, "  {seconds:+9.3} s  {node}{:width$}  {}", event.client, event.told())?;
            for call in &event.calls {
                writeln!(out, "{:indent$}{call}", "", indent = width + node.len() + 19)?;
            }
        }
        let mut fix = self.fix.lines();
        writeln!(out, "  Fix: {}", fix.next().unwrap_or_default())?;
        fix.try_for_each(|command| writeln!(out, "    {command}"))
    }
}

impl Event {
    /// The command and its reply, or what happened with no command.
    pub fn told(&self) -> String {
        match self.action {
            Action::Expired => "(the lease ends)".into(),
            Action::Lost => "(the server loses the lock)".into(),
            Action::Flushed => "(the test ends)".into(),
            _ => format!("{} -> {}", self.command, self.reply),
        }
    }
}
