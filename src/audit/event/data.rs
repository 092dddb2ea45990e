//! What can happen to the data that a lock may guard.

use super::caller::Caller;
use super::fields::Fields;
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
    SameThread,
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
    /// Whether the thread that touches the data took it, where both threads are known.
    pub is_own: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
pub struct DataAccess {
    pub event: EventId,
    pub at_ms: i64,
    pub connection: Connection,
    pub caller: Caller,
    pub what: DataUse,
    /// `None` for the whole key, and for several fields.
    pub field: Option<TokenId>,
    pub fields: Fields,
    /// What was read or written, if it is one string.
    pub value: Option<TokenId>,
    pub is_number: bool,
    /// A read that shows only whether something is there.
    pub is_probe: bool,
    pub lock: Option<HeldLock>,
}

impl DataAccess {
    pub fn is_read(&self) -> bool {
        matches!(self.what, DataUse::Read { .. })
    }

    /// `INCR` and the filling of a cache may follow a read, and not rest on it.
    pub fn replaces(&self, read: &Self) -> bool {
        read.what == (DataUse::Read { found: true })
            && !read.is_probe
            && self.what == DataUse::Overwrite
            && (read.value.is_none() || read.value != self.value)
    }
}

impl HeldLock {
    pub fn is_own(&self) -> bool {
        self.is_own == Some(true)
    }
}

/// Data was written.
pub struct DataWrite<'a> {
    pub write: &'a DataAccess,
    /// What it stored, if that is one string.
    pub value: &'a [u8],
    /// The latest reads and writes of the same data, oldest first.
    pub earlier: &'a [DataAccess],
    /// The read that it may rest on: its own call's, or else the latest, if nothing has been written since.
    pub read: Option<&'a DataAccess>,
    /// A hold that covers both that read and the write.
    pub covered_by: Option<HeldLock>,
    /// The client may hold a second lock over both.
    pub has_other_lock: bool,
    /// No hold but that of `write` may be the client's, or be there for this data.
    pub has_one_lock_at_most: bool,
    /// The take of the oldest hold that may be the client's.
    pub oldest_hold: Option<EventId>,
    /// The release of the hold under which that read was made, if it is known.
    pub release_of_read_lock: Option<EventId>,
    /// `--audit-guard` names a lock for it.
    pub is_declared: bool,
    /// It puts back the value that the key first had, as a test's set-up does.
    pub restores_seed: bool,
    pub sets_expiry: bool,
    /// That read was of a whole hash. Its call has since written another field, or read one under
    /// a hold that came after it.
    pub has_used_other_fields: bool,
}

impl DataWrite<'_> {
    /// Whether one call into the application read a value, and now stores another in its place.
    pub fn is_update_in_one_call(&self) -> bool {
        self.read_of_this_call().is_some_and(|read| self.write.replaces(read))
    }

    /// Whether one call found no value under a lock of its own, and now stores 1 or -1 for good, as
    /// `int(get(key) or 0) + 1` does. Any other number may be a time, or a cached result.
    pub fn starts_a_count_in_one_call(&self) -> bool {
        let is_miss_under_lock = |read: &DataAccess| {
            read.what == (DataUse::Read { found: false })
                && read.lock.is_some_and(|lock| lock.is_own() && lock.link >= Link::SameId)
        };
        self.read_of_this_call().is_some_and(is_miss_under_lock)
            && self.write.what == DataUse::Overwrite
            && matches!(self.value, b"1" | b"-1")
            && !self.sets_expiry
    }

    /// The rounds of a test's loop may pass for one call, so only its first write counts.
    fn read_of_this_call(&self) -> Option<&DataAccess> {
        let is_of_this_call = |access: &&DataAccess| access.caller.is_same_call(self.write.caller);
        let read = self.read.filter(is_of_this_call)?;
        let is_first = self.earlier.iter().filter(is_of_this_call).all(DataAccess::is_read);
        (is_first && !self.restores_seed).then_some(read)
    }
}
