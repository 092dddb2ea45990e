//! What can happen to the data that a lock may guard.

use super::id::{Connection, EventId, KeyId, PatternId, TokenId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataUse {
    Read {
        found: bool,
    },
    /// The client says what the value is to be.
    Overwrite,
    /// The server works out the new value: `DECR`, `LPUSH`.
    Update,
    /// The step made its own check: a script, `WATCH`, `SET IFEQ`.
    CheckedWrite,
}

/// Why a hold is taken to be that of a client that touches data. The surest comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// It is one of several that are open.
    AnyHold,
    OnlyHold,
    SameConnection,
    /// The two keys share an id.
    SameId,
    Declared,
}

/// A lock under which data was touched.
#[derive(Clone, Copy, Debug)]
pub struct HeldLock {
    pub hold: EventId,
    pub key: KeyId,
    pub pattern: PatternId,
    pub taker: Connection,
    pub link: Link,
}

#[derive(Clone, Copy, Debug)]
pub struct DataAccess {
    pub event: EventId,
    pub at_ms: i64,
    pub connection: Connection,
    pub what: DataUse,
    /// `None` for the whole key.
    pub field: Option<TokenId>,
    /// What was read or written, if it is one string.
    pub value: Option<TokenId>,
    pub is_number: bool,
    pub lock: Option<HeldLock>,
}

impl DataAccess {
    pub fn is_read(&self) -> bool {
        matches!(self.what, DataUse::Read { .. })
    }
}

/// Data was written.
pub struct DataWrite<'a> {
    pub write: &'a DataAccess,
    /// The latest reads and writes of the same data, oldest first.
    pub earlier: &'a [DataAccess],
    /// The read that it may rest on: the latest, if nothing has been written since.
    pub read: Option<&'a DataAccess>,
    /// A hold that covers both that read and the write.
    pub covered_by: Option<HeldLock>,
    /// The client may hold a second lock over both.
    pub has_other_lock: bool,
    /// The take of the oldest hold that may be the client's.
    pub oldest_hold: Option<EventId>,
    /// The release of the hold under which that read was made, if it is known.
    pub release_of_read_lock: Option<EventId>,
    /// `--audit-guard` names a lock for it.
    pub is_declared: bool,
    /// It puts back the value that the key first had, as a test's set-up does.
    pub restores_seed: bool,
}
