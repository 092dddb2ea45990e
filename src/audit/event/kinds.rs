//! The one stream that every rule reads.

use super::caller::Caller;
use super::data::DataWrite;
use super::hold::{Form, Hold, Overwrite};
use super::id::{Connection, EventId, KeyId, PatternId, TestId};
use super::lock::{
    Abandonment, Intrusion, LateReturn, NotOwner, OwnerCheck, Refusal, Renewal, Take, Wait,
};

/// Who did what, when, and to which key.
pub struct Event<'a> {
    /// That of the step's record in the history. One step may be several events.
    pub id: EventId,
    /// On the yard's clock.
    pub at_ms: i64,
    pub test: TestId,
    pub connection: Connection,
    pub caller: Caller,
    pub client_name: &'a [u8],
    pub form: Form,
    pub key: KeyId,
    pub key_name: &'a [u8],
    pub pattern: PatternId,
    pub what: What<'a>,
}

impl<'a> Event<'a> {
    pub fn on_no_key(test: TestId, connection: Connection, what: What<'a>) -> Self {
        let (caller, form, key, pattern) = Default::default();
        let (client_name, key_name) = (&[][..], &[][..]);
        Self {
            id: 0,
            at_ms: 0,
            test,
            connection,
            caller,
            client_name,
            form,
            key,
            key_name,
            pattern,
            what,
        }
    }
}

pub enum What<'a> {
    Taken(Take<'a>),
    Refused(Refusal<'a>),
    Renewed(Renewal<'a>),
    /// A holder gave the lock up, or tried to.
    Released {
        hold: &'a Hold,
        check: OwnerCheck,
    },
    /// The lock was granted within the lease of a holder from which the server had lost it.
    GrantedTwice {
        first: &'a Hold,
        same_token: bool,
        may_know: bool,
    },
    Returned(LateReturn<'a>),
    Intruded(Intrusion<'a>),
    NotOwner(NotOwner),
    /// A key was used both as a lock and as data.
    Collided {
        hold: Option<&'a Hold>,
        overwrite: Option<Overwrite>,
    },
    Abandoned(Abandonment<'a>),
    Waited(Wait<'a>),
    Written(DataWrite<'a>),
    /// Holders, tokens and data are not compared from one test to the next.
    TestEnded,
}

bitflags::bitflags! {
    /// The kinds of [`What`], by which a rule says what it wants to hear of.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct EventKinds: u16 {
        const TAKEN = 1;
        const REFUSED = 1 << 1;
        const RENEWED = 1 << 2;
        const RELEASED = 1 << 3;
        const GRANTED_TWICE = 1 << 4;
        const RETURNED = 1 << 5;
        const INTRUDED = 1 << 6;
        const NOT_OWNER = 1 << 7;
        const COLLIDED = 1 << 8;
        const ABANDONED = 1 << 9;
        const WAITED = 1 << 10;
        const WRITTEN = 1 << 11;
        const TEST_ENDED = 1 << 12;
    }
}

impl What<'_> {
    #[inline]
    pub fn kind(&self) -> EventKinds {
        match self {
            Self::Taken(_) => EventKinds::TAKEN,
            Self::Refused(_) => EventKinds::REFUSED,
            Self::Renewed(_) => EventKinds::RENEWED,
            Self::Released { .. } => EventKinds::RELEASED,
            Self::GrantedTwice { .. } => EventKinds::GRANTED_TWICE,
            Self::Returned(_) => EventKinds::RETURNED,
            Self::Intruded(_) => EventKinds::INTRUDED,
            Self::NotOwner(_) => EventKinds::NOT_OWNER,
            Self::Collided { .. } => EventKinds::COLLIDED,
            Self::Abandoned(_) => EventKinds::ABANDONED,
            Self::Waited(_) => EventKinds::WAITED,
            Self::Written(_) => EventKinds::WRITTEN,
            Self::TestEnded => EventKinds::TEST_ENDED,
        }
    }
}
