//! The report as a whole.

use serde::Serialize;

use super::explored::Explored;
use super::model::{
    AuditOutcome, CommandEnd, Dropped, Finding, PatternTotals, Refused, Traffic, Unplaced,
};
use super::timeline::Timelines;
use super::unseen::Unseen;

pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    /// Of the audit alone. `command` says whether the tests themselves passed.
    pub outcome: AuditOutcome,
    /// `None` for a server that runs no command, or while it still runs.
    pub command: Option<CommandEnd>,
    /// Seeing no lock is a failure. It is none under a companion, which may be run for one test.
    #[serde(skip)]
    pub needs_locks: bool,
    pub traffic: Traffic,
    /// Those that fail the run first; then violations before hazards.
    pub findings: Vec<Finding>,
    /// What is likely and not proved, the most likely first.
    pub advice: Vec<Finding>,
    /// One per key and test, in order of first use, for as far back as the history reaches.
    pub locks: Timelines,
    /// Totals for the whole run, whatever the history dropped.
    pub patterns: Vec<PatternTotals>,
    pub unplaced: Vec<Unplaced>,
    pub refused: Vec<Refused>,
    /// Whole sentences: an `--audit-allow` that matched nothing, an expectation never met.
    pub warnings: Vec<String>,
    /// The `--audit-keys` globs that matched no lock.
    pub unmatched_keys: Vec<String>,
    pub dropped: Dropped,
    /// Only from `watch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
    /// From `explore`, if its first run passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explored: Option<Vec<Explored>>,
    /// How many times `explore` ran the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<usize>,
}

impl Report {
    pub fn command_failed(&self) -> bool {
        self.command.is_some_and(|command| command.status != 0)
    }

    pub fn failing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.advice).filter(|finding| finding.fails)
    }
}
