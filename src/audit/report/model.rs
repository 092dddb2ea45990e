//! The parts of the JSON report.
//!
//! Times are Unix milliseconds on the yard's clock, which may be frozen: events with one time are
//! ordered by `id`. Strings have passed through [`printable`](crate::audit::text::printable), so they hold
//! no control characters (but for the line ends in `fix`); they may well hold markup.

use serde::Serialize;

use crate::audit::event::{Form, Intent, ShownBy};
use crate::audit::findings::{Kind, RuleName};
use crate::audit::history::{RecordKind, Site};
use crate::audit::recognize::Recognition;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AuditOutcome {
    Passed,
    Failed,
    /// No lock was seen at all, or none for one of the `--audit-keys` globs.
    #[default]
    NoLocks,
}

/// Every time that one rule was broken on one key pattern, with one fix, told by one of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: RuleName,
    pub kind: Kind,
    pub key: String,
    /// Such as `lock:order:*`.
    pub pattern: String,
    pub count: u64,
    /// One sentence on what goes wrong.
    pub message: String,
    /// A sentence, and then the commands that would be right, one a line.
    pub fix: String,
    pub clients: Vec<String>,
    /// The few that show it, in order.
    pub events: Vec<ReportedEvent>,
    /// The lines that make it, if a companion told them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Site>,
    /// What was done at each of those, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sites_message: Option<String>,
    pub tests: Vec<String>,
    /// The test that its events are from, if a companion marked it.
    #[serde(skip)]
    pub headline_test: Option<String>,
    /// Each test that drew it has been failed for it.
    #[serde(skip)]
    pub is_explained: bool,
    /// Announced by `YARD.AUDIT EXPECT`.
    pub expected: bool,
    /// Accepted by `--audit-allow`.
    pub allowed: bool,
    /// It was in the `--baseline`.
    pub in_baseline: bool,
    /// None of those, and at or above `--audit-fail-on`.
    pub fails: bool,
    /// The clock move or fault behind it.
    pub induced_by: Option<String>,
    /// For a violation, what tells the holders apart.
    pub shown_by: Option<ShownBy>,
    /// `None` only for advice on a key that has no timeline.
    pub moment: Option<Moment>,
    /// For advice, the option that would make it a finding or accept it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled_by: Option<String>,
    /// If `explore` found it.
    #[serde(flatten)]
    pub provocation: Option<Provocation>,
}

/// How to see a finding of the explorer's again.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Provocation {
    pub mishap: &'static str,
    /// The value for `--replay`.
    pub replay: String,
    /// The whole command line, for a shell.
    pub replay_command: String,
    /// A sentence, and then the commands with which a test stages the mishap itself, one a line.
    pub regression: Option<String>,
    /// The file that has the output of the run.
    pub output: Option<String>,
}

/// Where a finding is on a timeline. Its events are kept there even when those around them are not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Moment {
    /// An index into the report's `locks`.
    pub lock: usize,
    /// An [`ReportedEvent::id`], in both the finding's events and the lock's.
    pub event: u64,
    pub at_ms: i64,
}

/// One atomic step on one key: a command, a script, a transaction, or the end of a lease.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReportedEvent {
    /// Rises through the run.
    pub id: u64,
    pub at_ms: i64,
    pub node: usize,
    pub action: RecordKind,
    /// What the client meant by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<Intent>,
    /// Given in a finding, whose events may be on several keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The connection's or thread's name and the address, or that alone; empty if no client did it.
    pub client: String,
    /// Where it was sent from, if a companion told that. It has one at most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Site>,
    /// Such as `SET lock:7 ada NX PX 3000`; empty if no client did it.
    pub command: String,
    pub reply: String,
    /// What a script or transaction ran, each as `GET lock:7 -> ada`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// The [`TimelineHold::id`] of whoever acted, or whose lease ended.
    pub hold: Option<u64>,
    /// Another's hold that this step removed or renewed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub victim: Option<u64>,
}

/// One key's timeline in one test.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Timeline {
    pub key: String,
    pub db: usize,
    pub pattern: String,
    pub test: Option<String>,
    pub form: Form,
    pub from_ms: i64,
    pub to_ms: i64,
    /// In order of their start.
    pub holds: Vec<TimelineHold>,
    /// Waiters' attempts are those with [`RecordKind::Refused`].
    pub events: Vec<ReportedEvent>,
    pub faults: Vec<TimelineFault>,
    /// How many more there were. Those that ended a lease are kept before others.
    pub faults_omitted: u64,
    /// Some of its events have left the history, and a finding kept these.
    pub is_partial: bool,
    /// The indices of the report's findings that it drew, and of its advice.
    pub findings: Vec<usize>,
    pub advice: Vec<usize>,
    pub overlaps: Vec<Overlap>,
    pub statistics: Statistics,
}

/// One holder's time with the lock.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimelineHold {
    /// The id of the event that began it.
    pub id: u64,
    pub token: String,
    /// The client that took it.
    pub client: String,
    pub nodes: Vec<usize>,
    /// A Redlock attempt that never had most of the nodes, and so never held the lock.
    pub minority: bool,
    /// A read lock or a permit, which others may hold too.
    pub shared: bool,
    /// When it was first refused, if it had to wait.
    pub waited_from_ms: Option<i64>,
    pub from_ms: i64,
    /// When the server stopped counting it as the holder; the timeline's end if it still does.
    pub to_ms: i64,
    pub end: HoldEnd,
    /// If the holder went on after `to_ms` as if it had the lock, until when.
    pub believed_until_ms: Option<i64>,
    /// The first lease and then each renewal. Empty if it never had one.
    pub leases: Vec<TimelineLease>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HoldEnd {
    Released,
    Expired,
    /// Deleted or overwritten by another.
    Stolen,
    Lost,
    Flushed,
    StillHeld,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TimelineLease {
    /// The [`ReportedEvent::id`] that set it.
    pub event: u64,
    pub from_ms: i64,
    pub until_ms: i64,
}

/// A clock move, a fault rule that fired, or something done to a node.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimelineFault {
    pub at_ms: i64,
    /// Later than `at_ms` for a move of the whole clock.
    pub until_ms: i64,
    /// It came after all events with a lower id.
    pub before_event: u64,
    /// Such as `YARD.CLOCK ADVANCE 7000`.
    pub what: String,
}

/// Two holders at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Overlap {
    pub from_ms: i64,
    pub to_ms: i64,
    /// The hold that had lost the lock, and the one that was given it.
    pub holds: [u64; 2],
}

/// Of the holds on one timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Statistics {
    pub holds: u64,
    pub refusals: u64,
    /// From the first refusal to the grant; 0 for a holder that was never refused.
    pub wait_ms: Option<Spread>,
    pub hold_ms: Option<Spread>,
    /// The least that was left of a lease at a release or renewal; negative after an overrun.
    pub least_lease_left_ms: Option<i64>,
    /// The largest share of a lease used by then; above 1 after an overrun.
    pub most_lease_used: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Spread {
    pub median: i64,
    pub p99: i64,
    pub max: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PatternTotals {
    pub pattern: String,
    pub recognised_by: Recognition,
    pub holds: u64,
    pub releases: u64,
    pub refusals: u64,
}

/// Keys that were taken as a lock is, with nothing to show that they are locks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unplaced {
    /// The first of them.
    pub key: String,
    pub pattern: String,
    /// How many times one was taken.
    pub count: u64,
}

/// What the caps cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Dropped {
    /// The oldest events: judged, but on no timeline.
    pub events: u64,
    /// The oldest clock moves and faults, likewise.
    pub faults: u64,
    /// Holders that were no longer followed, because too many were at once.
    pub holders: u64,
    /// Takes of keys that had no room for a pattern of their own, and so are locks only by name.
    pub keys: u64,
    /// Reads and writes of data that were not followed, because too many locks or keys were in use.
    pub data_steps: u64,
    /// Times that a rule was broken, when there was no room for another finding.
    pub findings: u64,
}

/// How the command under `run` ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct CommandEnd {
    /// As a shell gives it: for a signal, 128 and its number.
    pub status: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Traffic {
    /// All that clients sent, but for `YARD.*`.
    pub commands: u64,
    /// The commands, scripts and transactions that named keys or channels.
    pub steps: u64,
}

/// A command that lockyard lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refused {
    pub command: String,
    pub count: u64,
}

impl Finding {
    pub fn is_accepted(&self) -> bool {
        self.expected || self.allowed || self.in_baseline
    }
}
