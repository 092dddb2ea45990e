//! How far a trial has come.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::action::Lock;
use crate::audit::{Connection, ObservedEvent};
use crate::explore::mishap::Mishap;
use crate::explore::request::Signature;
use crate::explore::trial::Trial;
use crate::node::clients::ClientHandle;

/// For a client that cannot give up, there is nothing to wait for.
const BRIEF_STAY: Duration = Duration::from_millis(100);
const ENDLESS_METHODS: [&str; 2] = [".lock", ".lockInterruptibly"];

/// How long clients are kept waiting.
#[derive(Clone, Copy)]
pub struct Patience {
    /// By the rival. A client that would give up later than this is never seen to.
    pub rival: Duration,
    /// By a lock that its holder seems to have left.
    pub left_lock: Duration,
}

pub struct Strike {
    pub at: Duration,
    /// The entries from this index on came after it.
    pub from: usize,
    /// The one whose request it struck.
    pub connection: Connection,
    pub lock: Lock,
    /// What was done to the client, for the report.
    pub story: String,
}

/// A reply or a request that is held back.
pub struct Gate {
    pub(super) _open_on_drop: oneshot::Sender<()>,
    pub until: Duration,
    /// For the reply to a renewal, its client and the renewal's entry.
    pub(super) probed: Option<(Arc<ClientHandle>, usize)>,
}

/// The requests that came on a connection while an answer was held back.
pub struct Backlog {
    pub(super) connection: Connection,
    /// Of those that have not run yet.
    pub(super) bytes: usize,
    /// The connection's latest request is one of them.
    pub(super) has_latest: bool,
}

/// Its numbers index the entries of the test in this run.
pub struct Staging {
    pub trial: Trial,
    pub(super) patience: Patience,
    pub(super) occurrences: usize,
    /// The step at the trial's point: the client's grant or, for a pause, the step before it.
    pub own_step: Option<usize>,
    pub strike: Option<Strike>,
    pub rivals_grant: Option<usize>,
    /// The first request of each signature that did not run: for an error of ours, or `NOSCRIPT`.
    pub failures: Vec<(Signature, ObservedEvent)>,
    /// Where the lock was released on its holder's behalf.
    pub cleared: Option<usize>,
    /// The other client's step that ended a pause.
    pub passing: Option<usize>,
    /// Where a pause ended.
    pub resumed: Option<usize>,
    /// A renewal or check for whose answer the work was seen to wait.
    pub awaited_answer: Option<usize>,
    /// The connection whose next reply matters.
    pub(super) answering: Option<Connection>,
    pub(super) refused_since: Option<Duration>,
    pub(super) errors: usize,
    pub(super) gate: Option<Gate>,
    pub(super) backlog: Option<Backlog>,
    pub(super) is_closed: bool,
}

impl Staging {
    pub fn new(trial: Trial, mut patience: Patience) -> Self {
        let entry_point = trial.hold.take().caller.methods.split(' ').next().unwrap_or_default();
        if entry_point.starts_with("Redis")
            && ENDLESS_METHODS.iter().any(|name| entry_point.ends_with(name))
        {
            patience.rival = BRIEF_STAY;
        }
        Self {
            trial,
            patience,
            occurrences: 0,
            own_step: None,
            strike: None,
            rivals_grant: None,
            failures: Vec::new(),
            cleared: None,
            passing: None,
            resumed: None,
            awaited_answer: None,
            answering: None,
            refused_since: None,
            errors: 0,
            gate: None,
            backlog: None,
            is_closed: false,
        }
    }

    /// Whether a client that might have given up was granted the lock once the rival had left.
    pub fn was_outwaited(&self) -> bool {
        let is_granted_later = self.cleared.is_some() && self.own_step >= self.cleared;
        self.trial.mishap == Mishap::Rival && is_granted_later && self.patience.rival > BRIEF_STAY
    }
}
