//! A hold: one holder's time with a lock, from the take until nothing more can come of it.

use std::cell::Cell;
use std::sync::Arc;

use serde::Serialize;
use smallvec::SmallVec;

use super::caller::{Caller, Code};
use super::id::{Connection, Connections, EventId, TestId, ThreadId, TokenId};

/// What sampling the stacks of one hold's commands may add to it, on a busy machine.
const SAMPLING_MS_MAX: i64 = 10;

/// A key's name or a token. Most fit with no allocation.
pub type Text = SmallVec<[u8; 48]>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// The value names the holder.
    #[default]
    String,
    /// A field names the holder.
    Hash,
    /// Each member of a set or sorted set is a holder, as in a semaphore.
    Members,
    /// `LOCK.ACQUIRE`.
    Native,
    /// One field of a shared hash is the lock, and its value names the holder.
    Field,
    /// Whoever counts the key up to 1 holds it.
    Counter,
}

/// How well a value could tell holders apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// `locked`, `true`.
    Constant,
    /// `1`, `42`: a constant, unless others like it turn up.
    SmallNumber,
    /// `worker-3`, a process id.
    Label,
    /// A Unix time, which may be when the holder means the lock to end.
    Timestamp,
    Random,
    /// JSON, markup, a URL or prose.
    Payload,
}

#[derive(Debug)]
pub struct Hold {
    /// The event that began it.
    pub id: EventId,
    pub test: TestId,
    /// Of its first grant.
    pub caller: Caller,
    pub token: TokenId,
    pub token_text: Text,
    pub token_kind: TokenKind,
    pub form: Form,
    pub state: HoldState,
    /// One for each node that granted it.
    pub grants: SmallVec<[NodeGrant; 1]>,
    /// The most nodes that it had at once.
    pub peak: usize,
    /// It has had enough nodes to hold the lock.
    pub has_won: bool,
    /// A read lock or a permit, which others may hold too.
    pub shared: bool,
    /// It cut its own lease short or stored something else, and so means the key to stay.
    pub means_to_leave: bool,
    /// The test shortened its lease, to stage a loss.
    pub was_cut_by_test: bool,
    /// Its script was given the time at which it is to end, which may be when its work must.
    pub was_given_a_deadline: bool,
    /// Its key was taken to be free, on a watched server. The attempt may have been refused.
    pub is_presumed: bool,
    /// Its connection was refused during the hold before.
    pub won_by_retry: bool,
    /// The latest event that gave it a lease, and when that was.
    pub leased: (EventId, i64),
    /// A member's score, which may be its lease; or what a counter has come to.
    pub score: Option<f64>,
    /// The read that found the lock free, if that was a step of its own.
    pub free_read: Option<EventId>,
    /// The latest read of its token in a step of its own.
    pub read: Option<Observation>,
    pub reads: u32,
    /// Someone asked, in a step of its own, about the key but not its owner.
    pub probed: bool,
    /// An attempt with this very token was refused: a rival's, or the holder's own retry.
    pub twin: Option<Observation>,
    /// The latest release that bore a token which never held the lock or tried to.
    pub failed_release: Option<EventId>,
    /// The test chose that token.
    pub is_failed_release_directed: bool,
    pub overwrite: Option<Overwrite>,
    pub refusals: Refusals,
    /// The clock move or fault that befell it.
    pub induced_by: Option<Arc<str>>,
    /// One bit for each rule that has reported it, so that each counts it once.
    pub reported: Cell<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub event: EventId,
    pub at_ms: i64,
    pub connection: Connection,
    pub thread: Option<ThreadId>,
    /// Under `WATCH`, and so for that connection's use alone.
    pub watched: bool,
    /// By a client that had been refused the lock, as far as threads or times tell.
    pub is_waiters: bool,
}

/// Something else was stored over the holder's token, with no check.
#[derive(Clone, Copy, Debug)]
pub struct Overwrite {
    pub event: EventId,
    pub token: TokenId,
    pub stored: TokenKind,
}

#[derive(Clone, Debug, Default)]
pub struct Refusals {
    pub count: u32,
    pub by: Connections,
    pub last_ms: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct NodeGrant {
    /// The one that took it, which also tells the node.
    pub connection: Connection,
    pub granted: EventId,
    /// On the yard's clock; `i64::MAX` without a lease.
    pub deadline_ms: i64,
    pub state: GrantState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantState {
    Live,
    Gone,
    /// The holder has given it up, in time or not.
    Released,
}

#[derive(Debug)]
pub enum HoldState {
    Holding,
    /// Released on some node, and perhaps not yet on the others.
    Releasing,
    Lost(Box<Loss>),
}

#[derive(Debug)]
pub struct Loss {
    pub cause: LossCause,
    pub event: EventId,
    pub at_ms: i64,
    /// Whoever was given the lock next.
    pub successor: Option<Successor>,
    /// The holder has come back, so it did not leak the lock.
    pub returned: bool,
    /// Someone deleted the key when it was free, which through a pool may have been the holder.
    pub maybe_returned: bool,
    /// Its connection read the key afterwards, at this time.
    pub late_read: Option<(EventId, i64)>,
    /// Likewise, but it did not ask for the owner.
    pub late_probe: Option<(EventId, i64)>,
}

impl Loss {
    pub fn new(cause: LossCause, event: EventId, at_ms: i64) -> Self {
        Self {
            cause,
            event,
            at_ms,
            successor: None,
            returned: false,
            maybe_returned: false,
            late_read: None,
            late_probe: None,
        }
    }

    /// The lease ended and the holder has not come back: a leak, or an overrun yet to show.
    pub fn is_open_expiry(&self) -> bool {
        self.cause == LossCause::Expired && !self.returned
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossCause {
    Expired,
    /// A restart, a failover or one node's clock took it before its time.
    Vanished,
    /// Another holder is known to have removed it.
    Stolen,
    /// Deleted from another connection: by a rival, or by the holder through a pool.
    Deleted {
        by_waiter: bool,
    },
    Flushed,
}

#[derive(Clone, Copy, Debug)]
pub struct Successor {
    pub hold: EventId,
    /// It may be the same holder, taking the lock again, or one who may share it.
    pub compatible: bool,
    pub same_token: bool,
}

impl Hold {
    pub fn grant(&self, node: usize) -> Option<&NodeGrant> {
        self.grants.iter().rfind(|grant| grant.connection.node() == node)
    }

    pub fn grant_mut(&mut self, node: usize) -> Option<&mut NodeGrant> {
        self.grants.iter_mut().rfind(|grant| grant.connection.node() == node)
    }

    /// The connection that took it first.
    pub fn taker(&self) -> Connection {
        self.grants[0].connection
    }

    pub fn is_live_on(&self, node: usize) -> bool {
        self.grant(node).is_some_and(|grant| grant.state == GrantState::Live)
    }

    pub fn is_unreleased_on(&self, node: usize) -> bool {
        self.grant(node).is_some_and(|grant| grant.state != GrantState::Released)
    }

    pub fn live_grants(&self) -> usize {
        self.grants.iter().filter(|grant| grant.state == GrantState::Live).count()
    }

    /// Whether this connection took a grant that the holder has yet to give up.
    pub fn came_by(&self, connection: Connection) -> bool {
        self.grants
            .iter()
            .any(|grant| grant.connection == connection && grant.state != GrantState::Released)
    }

    /// The same, unless the step is known to be another thread's.
    pub fn may_have_sent(&self, connection: Connection, caller: Caller) -> bool {
        self.came_by(connection) && !self.caller.is_other_thread(caller)
    }

    /// Its lease ran out by itself, so lately that it would have been in time with no companion.
    pub fn is_late_by_sampling(&self, now_ms: i64) -> bool {
        let has_just_expired = |loss: &Loss| {
            loss.cause == LossCause::Expired && now_ms - loss.at_ms <= SAMPLING_MS_MAX
        };
        self.caller.code != Code::Unknown
            && self.induced_by.is_none()
            && self.loss().is_some_and(has_just_expired)
    }

    /// Whether it was the test that kept the lock until `late` came, or ended its lease before that.
    pub fn is_kept_by_test(&self, late: Caller) -> bool {
        self.was_cut_by_test
            || self.caller.wraps_tests_work
            || self.caller.is_directed_by_test(late)
    }

    pub fn is_permit(&self) -> bool {
        self.form == Form::Members && self.shared
    }

    pub fn is_holding(&self) -> bool {
        matches!(self.state, HoldState::Holding)
    }

    pub fn loss(&self) -> Option<&Loss> {
        if let HoldState::Lost(loss) = &self.state { Some(loss) } else { None }
    }

    pub fn loss_mut(&mut self) -> Option<&mut Loss> {
        if let HoldState::Lost(loss) = &mut self.state { Some(loss) } else { None }
    }

    /// It lost the lock to a deletion from another connection, which may have been its own pool's.
    pub fn was_deleted(&self) -> bool {
        self.loss().is_some_and(|loss| matches!(loss.cause, LossCause::Deleted { .. }))
    }

    /// Whether anyone else could be expected to present the same token.
    pub fn is_anonymous(&self) -> bool {
        matches!(self.token_kind, TokenKind::Constant | TokenKind::SmallNumber)
    }

    /// Until when the holder was told that it would have `quorum` nodes.
    pub fn promised_ms(&self, quorum: usize) -> i64 {
        let mut deadlines: SmallVec<[i64; 5]> =
            self.grants.iter().map(|grant| grant.deadline_ms).collect();
        deadlines.sort_unstable();
        deadlines[deadlines.len().saturating_sub(quorum)]
    }

    /// How long its latest lease on this node was for.
    pub fn lease_ms(&self, node: usize) -> Option<i64> {
        let deadline_ms = self.grant(node)?.deadline_ms;
        (deadline_ms < i64::MAX).then(|| deadline_ms.saturating_sub(self.leased.1))
    }

    /// It holds the lock, or let it expire and has not been heard from since.
    pub fn is_awaited(&self) -> bool {
        self.is_holding() || self.loss().is_some_and(Loss::is_open_expiry)
    }

    /// Nothing more can come of it.
    pub fn is_over(&self) -> bool {
        match self.state {
            HoldState::Lost(_) => {
                self.grants.iter().all(|grant| grant.state == GrantState::Released)
            }
            _ => self.grants.iter().all(|grant| grant.state != GrantState::Live),
        }
    }

    /// Takes one node from it, and says whether that was the end of it.
    pub fn lose_grant(&mut self, node: usize, quorum: usize, loss: Loss) -> bool {
        if let Some(grant) = self.grant_mut(node) {
            grant.state = GrantState::Gone;
        }
        let left = self.live_grants();
        if !self.is_holding() || self.peak < quorum || left >= quorum {
            return self.is_holding() && left == 0;
        }
        self.state = HoldState::Lost(Box::new(loss));
        true
    }

    /// The events that a finding about it may yet cite.
    pub fn cited(&self) -> impl Iterator<Item = EventId> {
        let loss = self.loss();
        let later = [
            self.read.map(|read| read.event),
            self.twin.map(|twin| twin.event),
            self.free_read,
            self.failed_release,
            self.overwrite.map(|overwrite| overwrite.event),
            loss.map(|loss| loss.event),
            loss.and_then(|loss| Some(loss.successor?.hold)),
            loss.and_then(|loss| Some(loss.late_read?.0)),
            loss.and_then(|loss| Some(loss.late_probe?.0)),
        ];
        [self.id, self.leased.0].into_iter().chain(later.into_iter().flatten())
    }
}
