//! The report as plain text.

use std::fmt::{self, Display, Formatter};

use super::explored;
use super::model::{Finding, ReportedEvent};
use super::whole::Report;
use crate::audit::event::Intent;
use crate::audit::findings::Kind;
use crate::audit::history::RecordKind;
use crate::audit::text::counted;

/// Findings told in full; each of the rest gets one line.
const FINDINGS_IN_FULL_MAX: usize = 20;
/// Advice that fails nothing is short, so that people still read it.
const ADVICE_MAX: usize = 5;
const UNPLACED_MAX: usize = 10;
/// A longer name overflows its own row, and does not widen the others.
const CLIENT_COLUMN_MAX: usize = 48;
/// A thread's name and a path take more room than an address.
const SITE_COLUMN_MAX: usize = 72;

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.write_text(out, |_| false)
    }
}

/// The report for a reader who has seen why each test failed.
pub struct AfterTests<'a>(pub &'a Report);

impl Display for AfterTests<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.write_text(out, |finding| finding.is_explained)
    }
}

impl Report {
    fn write_text(&self, out: &mut Formatter<'_>, is_known: fn(&Finding) -> bool) -> fmt::Result {
        let failing_advice = self.advice.iter().filter(|advice| advice.fails);
        for (index, finding) in self.findings.iter().chain(failing_advice).enumerate() {
            if finding.is_accepted() || is_known(finding) || index >= FINDINGS_IN_FULL_MAX {
                writeln!(out, "{}", finding.headline())?;
            } else {
                writeln!(out, "{finding}")?;
            }
        }
        self.write_advice(out)?;
        self.write_unplaced(out)?;
        explored::write_table(self.explored.as_deref().unwrap_or_default(), out)?;
        for warning in &self.warnings {
            writeln!(out, "warning: {warning}")?;
        }
        self.notes().iter().try_for_each(|note| writeln!(out, "{note}"))?;
        writeln!(out, "lockyard audit: {}", self.summary())
    }

    fn write_advice(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut open = self.advice.iter().filter(|advice| !advice.fails && !advice.is_accepted());
        for advice in open.by_ref().take(ADVICE_MAX) {
            advice.write_opening(out)?;
            advice.write_replay(out)?;
            advice.write_settling(out)?;
        }
        match open.count() {
            0 => Ok(()),
            more => writeln!(out, "More advice is in the --report file: {more}."),
        }
    }

    fn write_unplaced(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if !self.unplaced.is_empty() {
            writeln!(
                out,
                "Not audited, since nothing shows that they are locks (--audit-keys GLOB says so):"
            )?;
        }
        for unplaced in self.unplaced.iter().take(UNPLACED_MAX) {
            writeln!(out, "  {}, taken {}", unplaced.pattern, counted(unplaced.count, "time"))?;
        }
        match self.unplaced.len().saturating_sub(UNPLACED_MAX) {
            0 => Ok(()),
            more => writeln!(out, "  and {more} more"),
        }
    }
}

impl Finding {
    pub fn headline(&self) -> String {
        let mut line = format!("{} {} on {}", self.kind, self.rule, self.key);
        line.extend(self.headline_test.as_ref().map(|test| format!(", in {test}")));
        if self.count > 1 {
            let place = if self.pattern == self.key {
                String::new()
            } else {
                format!(" on {}", self.pattern)
            };
            line += &format!(" ({} times{place})", self.count);
        }
        let accepted = [
            (self.expected, ": expected"),
            (self.allowed, ": allowed"),
            (self.in_baseline, ": in the baseline"),
        ];
        line + accepted.iter().find(|(is, _)| *is).map_or("", |(_, words)| words)
    }

    fn write_opening(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.headline())?;
        for line in self.sites_message.iter().chain([&self.message]) {
            writeln!(out, "  {line}")?;
        }
        self.write_tests(out)
    }

    fn write_tests(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let shown = if self.kind == Kind::Advice { 3 } else { usize::MAX };
        let (named, others) = self.tests.split_at(self.tests.len().min(shown));
        match (named, others.len()) {
            ([], _) => Ok(()),
            ([_], 0) if self.headline_test.is_some() => Ok(()),
            (_, 0) => writeln!(out, "  In: {}", named.join(", ")),
            (_, more) => writeln!(out, "  In: {}, and {more} more", named.join(", ")),
        }
    }

    fn write_replay(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(provocation) = &self.provocation else { return Ok(()) };
        writeln!(out, "  Replay: {}", provocation.replay_command)?;
        provocation.regression.iter().try_for_each(|text| write_commands(out, "As a test", text))
    }

    fn write_settling(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(option) = &self.settled_by else { return Ok(()) };
        let condition = match option.split(' ').next() {
            Some("--audit-keys") => "If this key is a lock, say so",
            Some("--audit-guard") => "If that lock guards this data, say so",
            _ => "If this is as meant, accept it",
        };
        writeln!(out, "  {condition}: {option}")
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.write_opening(out)?;
        if let Some(cause) = &self.induced_by {
            writeln!(out, "  Induced by: {cause}")?;
        }
        let start_ms = self.events.first().map_or(0, |event| event.at_ms);
        let widths = self.events.iter().map(|event| event.sender().chars().count());
        let most = if self.sites.is_empty() { CLIENT_COLUMN_MAX } else { SITE_COLUMN_MAX };
        let width = widths.filter(|width| *width <= most).max().unwrap_or(0);
        let several_nodes = self.events.iter().any(|event| event.node > 0);
        for event in &self.events {
            let seconds = (event.at_ms - start_ms) as f64 / 1000.0;
            let node = if several_nodes { format!("node {}  ", event.node) } else { String::new() };
            let (client, verb) = (event.sender(), event.verb());
            writeln!(out, "  {seconds:+9.3} s  {node}{client:width$}  {verb:7}  {}", event.told())?;
            for call in &event.calls {
                writeln!(out, "{:indent$}{call}", "", indent = width + node.len() + 28)?;
            }
        }
        write_commands(out, "Fix", &self.fix)?;
        self.write_replay(out)?;
        self.write_settling(out)
    }
}

/// `text` is a sentence, and then one command a line.
fn write_commands(out: &mut Formatter<'_>, label: &str, text: &str) -> fmt::Result {
    let mut lines = text.lines();
    writeln!(out, "  {label}: {}", lines.next().unwrap_or_default())?;
    lines.try_for_each(|command| writeln!(out, "    {command}"))
}

impl ReportedEvent {
    /// Its thread and line, or as far as those are not known, its client.
    fn sender(&self) -> String {
        let Some(site) = self.sites.first() else { return self.client.clone() };
        let who = if site.thread.is_empty() { &self.client } else { &site.thread };
        site.place()
            .or(site.library.clone())
            .map_or(who.clone(), |place| format!("{who} at {place}"))
    }

    fn verb(&self) -> &'static str {
        match self.intent {
            None => "",
            Some(Intent::Take) => "take",
            Some(Intent::Renew) => "renew",
            Some(Intent::Release) => "release",
            Some(Intent::Check) => "check",
            Some(Intent::Wait) => "wait",
            Some(Intent::Read) => "read",
            Some(Intent::Write) => "write",
        }
    }

    /// The command and its reply, or what happened with no command.
    fn told(&self) -> String {
        match self.action {
            RecordKind::Expired => "(the lease ends)".into(),
            RecordKind::Lost => "(the server loses the lock)".into(),
            RecordKind::Flushed => "(the test ends)".into(),
            // A script's answer alone does not say so: Redisson's is nil for a grant.
            RecordKind::Refused if !self.calls.is_empty() => {
                format!("{} -> {} (refused)", self.command, self.reply)
            }
            _ => format!("{} -> {}", self.command, self.reply),
        }
    }
}
