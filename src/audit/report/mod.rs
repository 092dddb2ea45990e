//! What an audit found. These types are the JSON report, and every other format is made from them.
//!
//! Times are Unix milliseconds on the yard's clock, which may be frozen: events with one time are
//! ordered by `id`. Strings have passed through [`printable`](super::text::printable), so they hold
//! no control characters (but for the line ends in `fix`); they may well hold markup.

mod build;
mod file;
mod html;
mod junit;
mod terminal;
mod timeline;

use serde::{Deserialize, Serialize};

pub use super::rule::{Kind, Rule};
pub(super) use build::{Provisional, build};
pub(super) use file::Destination;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub outcome: Outcome,
    /// Those that fail the run first; then violations before hazards.
    pub findings: Vec<Finding>,
    /// One per key and test, in order of first use, for as far back as the history reaches.
    pub locks: Vec<Lock>,
    /// Totals for the whole run, whatever the history dropped.
    pub patterns: Vec<PatternTotals>,
    pub unplaced: Vec<Unplaced>,
    /// Whole sentences: an `--audit-allow` that matched nothing, an expectation never met.
    pub warnings: Vec<String>,
    /// The `--audit-keys` globs that matched no lock.
    pub unmatched_keys: Vec<String>,
    pub dropped: Dropped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    /// No lock was seen at all, or none for one of the `--audit-keys` globs.
    #[default]
    NoLocks,
}

/// Every breach of one rule on one key pattern, told by the first of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: Rule,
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
    pub events: Vec<Event>,
    pub tests: Vec<String>,
    /// Announced by `YARD.AUDIT EXPECT`.
    pub expected: bool,
    /// Accepted by `--audit-allow`.
    pub allowed: bool,
    /// Neither of those, and at or above `--audit-fail-on`.
    pub fails: bool,
    /// The clock move or fault behind it.
    pub induced_by: Option<String>,
    /// For a violation, what tells the holders apart.
    pub shown_by: Option<ShownBy>,
    pub moment: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShownBy {
    Token,
    Connection,
}

/// Where a finding is on a timeline. Its events are kept there even when those around them are not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    /// An index into [`Report::locks`].
    pub lock: usize,
    /// An [`Event::id`], in both the finding's events and the lock's.
    pub event: u64,
    pub at_ms: i64,
}

/// One atomic step on one key: a command, a script, a transaction, or the end of a lease.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Rises through the run.
    pub id: u64,
    pub at_ms: i64,
    pub node: usize,
    pub action: Action,
    /// The connection's name and address, or its address alone; empty if no client did it.
    pub client: String,
    /// Such as `SET lock:7 ada NX PX 3000`; empty if no client did it.
    pub command: String,
    pub reply: String,
    /// What a script or transaction ran, each as `GET lock:7 -> ada`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// The [`Hold::id`] of whoever acted, or whose lease ended.
    pub hold: Option<u64>,
    /// Another's hold that this step removed or renewed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub victim: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Under Redlock, once for each node.
    Acquired,
    /// An attempt that found the lock taken.
    Refused,
    /// Also re-entry, and leaving a re-entered lock.
    Renewed,
    Released,
    /// A read of the owner, in a step of its own.
    Checked,
    /// A holder came back to a lock that was no longer its own.
    Late,
    /// Someone other than the holder deleted, overwrote or renewed it.
    Intruded,
    Expired,
    /// It went before its time, in a restart, a failover or a jump of one node's clock.
    Lost,
    /// The test ended.
    Flushed,
}

/// One key's timeline in one test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub key: String,
    pub db: usize,
    pub pattern: String,
    pub test: Option<String>,
    pub form: Form,
    pub from_ms: i64,
    pub to_ms: i64,
    /// In order of their start.
    pub holds: Vec<Hold>,
    /// Waiters' attempts are those with [`Action::Refused`].
    pub events: Vec<Event>,
    pub faults: Vec<Fault>,
    pub overlaps: Vec<Overlap>,
    pub statistics: Statistics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// The value names the holder.
    String,
    /// A field names the holder.
    Hash,
    /// Each member of a set or sorted set is a holder, as in a semaphore.
    Members,
    /// `LOCK.ACQUIRE`.
    Native,
}

/// One holder's time with the lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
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
    pub end: End,
    /// If the holder went on after `to_ms` as if it had the lock, until when.
    pub believed_until_ms: Option<i64>,
    /// The first lease and then each renewal. Empty if it never had one.
    pub leases: Vec<Lease>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    Released,
    Expired,
    /// Deleted or overwritten by another.
    Stolen,
    Lost,
    Flushed,
    StillHeld,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// The [`Event::id`] that set it.
    pub event: u64,
    pub from_ms: i64,
    pub until_ms: i64,
}

/// A clock move, a fault rule that fired, or something done to a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub at_ms: i64,
    /// Later than `at_ms` for a move of the whole clock.
    pub until_ms: i64,
    /// It came after all events with a lower id.
    pub before_event: u64,
    /// Such as `YARD.CLOCK ADVANCE 7000`.
    pub what: String,
}

/// Two holders at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overlap {
    pub from_ms: i64,
    pub to_ms: i64,
    /// The hold that had lost the lock, and the one that was given it.
    pub holds: [u64; 2],
}

/// Of the holds on one timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spread {
    pub median: i64,
    pub p99: i64,
    pub max: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PatternTotals {
    pub pattern: String,
    pub recognised_by: Recognition,
    pub holds: u64,
    pub releases: u64,
    pub refusals: u64,
}

/// Why keys are taken for locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recognition {
    AuditKeys,
    NativeLock,
    Name,
    OwnerCheck,
    Retry,
}

/// Keys that were taken as a lock is, with nothing to show that they are locks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unplaced {
    /// The first of them.
    pub key: String,
    pub pattern: String,
    /// How many times one was taken.
    pub count: u64,
}

/// What the caps cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    /// The oldest events: judged, but on no timeline.
    pub events: u64,
    /// The oldest clock moves and faults, likewise.
    pub faults: u64,
    /// Holders that were no longer followed, because too many were at once.
    pub holders: u64,
}
