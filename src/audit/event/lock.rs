//! What can happen to a lock.

use serde::Serialize;

use super::hold::{Form, Hold, Loss, Successor, TokenKind};
use super::id::{Connection, EventId, KeyId, PatternId, TestId, TokenId};

/// What a client meant by a step, whatever came of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intent {
    Take,
    Renew,
    Release,
    Check,
    Wait,
    Read,
    Write,
}

/// What tells one client from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShownBy {
    Token,
    Connection,
    Thread,
}

impl ShownBy {
    pub fn token_unless(is_shared: bool) -> Self {
        if is_shared { Self::Connection } else { Self::Token }
    }
}

/// A lock that is held now.
#[derive(Clone, Copy, Debug)]
pub struct OpenHold {
    pub id: EventId,
    pub test: TestId,
    pub key: KeyId,
    pub pattern: PatternId,
    pub connection: Connection,
    /// `None` if it names no one.
    pub token: Option<TokenId>,
    pub form: Form,
}

/// Why a hold is taken to be the same client's as an attempt on another lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    /// Only the connection is the same, and it may be shared.
    Connection,
    /// Only the thread is the same, and a test may play several clients on one.
    Thread,
    /// The token is the same. It may be that of a whole process.
    Token,
    /// One call into the application took the one lock, and would have waited for the other.
    Call,
    /// The field of a re-entrant lock is the same, and that must name a thread.
    Field,
}

/// A lock that a client holds while it asks for another.
#[derive(Clone, Copy, Debug)]
pub struct OuterHold {
    pub hold: OpenHold,
    pub actor: Actor,
    pub is_same_thread: bool,
    pub is_same_call: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TakeMethod {
    /// Only one client could have won.
    Exclusive,
    /// A script gave the key to the client, with the job that it guards.
    Assigned,
    /// The key was read as free in this earlier step.
    AfterRead(EventId),
    /// The holder's timestamp was read as stale in this earlier step, and is now swapped.
    Takeover(EventId),
    /// A counter went from nothing to 1.
    Count,
    /// A flag or a number that a script stored, or a field added with no look at the others.
    Doubtful,
}

/// A lock was granted; under Redlock, on one node.
pub struct Take<'a> {
    pub hold: &'a Hold,
    pub method: TakeMethod,
    /// The first grant of this hold.
    pub begins: bool,
    /// `None` without a lease.
    pub lease_ms: Option<i64>,
    /// The value is the key's own name.
    pub repeats_key: bool,
    /// The value is a number that some counter has come to, so it may be a fence.
    pub may_be_fence: bool,
    /// The holder whose token was written over.
    pub displaced: Option<&'a Hold>,
    /// Latest first. Given with the grant that wins the lock.
    pub outer: &'a [OuterHold],
}

/// An attempt did not get the lock.
pub struct Refusal<'a> {
    /// `None` if the attempt was answered with an error, and no one has the lock.
    pub holder: Option<&'a Hold>,
    pub token: Option<TokenId>,
    /// The attempt bore the token of the one who holds the lock.
    pub bears_holders_token: bool,
    /// The server keeps the client waiting.
    pub blocks: bool,
    /// Latest first.
    pub outer: &'a [OuterHold],
    /// The locks that anyone in the yard holds, oldest first.
    pub open: &'a [OpenHold],
}

/// How a release or a renewal made sure of the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnerCheck {
    Atomic,
    /// By this read, in a step of its own.
    Separate(EventId),
    None,
}

impl OwnerCheck {
    pub fn of(is_atomic: bool, read: Option<EventId>) -> Self {
        match read {
            _ if is_atomic => Self::Atomic,
            Some(read) => Self::Separate(read),
            None => Self::None,
        }
    }

    pub fn read(self) -> Option<EventId> {
        if let Self::Separate(read) = self { Some(read) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaseChange {
    /// The lock had none.
    First {
        ms: i64,
    },
    Removed,
    /// With no check, as a test does in place of waiting.
    CutShort,
    /// From one length to another. The new one is unknown if the renewal found no lock.
    Renewed {
        old_ms: Option<i64>,
        new_ms: Option<i64>,
    },
}

/// A holder changed the lease, or tried to.
pub struct Renewal<'a> {
    pub hold: &'a Hold,
    pub check: OwnerCheck,
    pub change: LeaseChange,
    /// By a `SET`, and not by `EXPIRE` or the like.
    pub rewrites_value: bool,
}

/// A holder that had lost the lock acted as if it had it.
pub struct LateReturn<'a> {
    pub hold: &'a Hold,
    pub loss: &'a Loss,
    pub intent: Intent,
    /// How long after the end of its lease. `None` if the lease that it was given has not ended.
    pub overran_by_ms: Option<i64>,
    /// Another who was let in meanwhile, and may not share the lock with it.
    pub rival: Option<Successor>,
    pub shown_by: ShownBy,
    /// It is known for this holder only if its connection, or its thread, stands for it alone.
    pub assumes_no_pool: bool,
    /// It only looked at the key, as each release of its pattern does first.
    pub only_looked: bool,
    /// The reply told it that the lock is no longer its own.
    pub is_told: bool,
}

/// One client's release or renewal hit another's lock.
pub struct Intrusion<'a> {
    /// `None` for one that never had the lock.
    pub intruder: Option<&'a Hold>,
    /// The attempt by which such a one was refused, if that was a step of its own.
    pub refusal: Option<EventId>,
    pub victim: &'a Hold,
    pub intent: Intent,
    pub check: OwnerCheck,
    pub shown_by: ShownBy,
}

/// What a token has had to do with a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenHistory {
    Refused { event: EventId },
    Released { hold: EventId, event: EventId, at_ms: i64 },
}

/// A client asked whether it is the owner, by itself or as part of a write, and is not.
pub struct NotOwner {
    pub token: TokenId,
    pub history: TokenHistory,
    pub intent: Intent,
}

/// Why a holder is no longer followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The run is over, so a lock that is still held will never be released.
    Run,
    /// Its test is over, by a flush or by `YARD.TEST END`.
    Test,
    /// The run goes on, or there is no room for it.
    Undecided,
}

/// A holder never released its lock.
pub struct Abandonment<'a> {
    pub hold: &'a Hold,
    /// The end of its lease, if that has come.
    pub expiry: Option<EventId>,
    pub ending: Ending,
    /// The latest look at the key, by anyone.
    pub last_read: EventId,
}

impl Abandonment<'_> {
    /// Whether the holder could yet have released it, had its test not ended.
    pub fn is_cut_short(&self) -> bool {
        self.expiry.is_none() && self.ending == Ending::Test
    }

    /// Whether it surely had the lock, and had all the time that it needed to release it.
    pub fn is_proved(&self) -> bool {
        !self.is_cut_short() && !self.hold.is_presumed
    }

    /// The retry that this hold refused, if it can be no one else's.
    pub fn own_retry(&self) -> Option<EventId> {
        let twin = self.hold.twin.filter(|_| self.hold.token_kind == TokenKind::Random)?;
        Some(twin.event)
    }
}

/// A client begins or ends a wait outside the lock's own key.
#[derive(Clone, Copy)]
pub enum Wait<'a> {
    /// A blocking pop, for at most this long.
    Pop {
        timeout_ms: i64,
    },
    Subscribed {
        channel: &'a [u8],
    },
    Unsubscribed {
        channel: &'a [u8],
    },
}
