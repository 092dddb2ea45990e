//! What one command did to one key, in the few terms that matter to a lock and its data.

use crate::audit::event::Form;

/// A key's lease after a write, on its node's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Never,
    At(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetCondition {
    Always,
    Absent,
    Present,
    /// The command itself compared the value with the holder's.
    Compared,
}

/// `done` says that a write found what it needed, and so changed something.
#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    /// A read that can show who the owner is. Its value is there if it is one string.
    Read {
        found: bool,
        value: Option<&'a [u8]>,
    },
    /// A read that shows only whether the key is there.
    Probe {
        found: bool,
    },
    /// Any other read.
    ReadData,
    /// The command names a holder: by a field, a member, or a value to compare.
    Name(&'a [u8]),
    /// The command is about this one field or member.
    Field(&'a [u8]),
    /// The command compares the value before it writes.
    Compare,
    Set {
        value: &'a [u8],
        condition: SetCondition,
        done: bool,
    },
    /// The write answered the value that it replaced.
    Swap {
        old: Option<&'a [u8]>,
    },
    /// A field or member was written. A member has no value, and `None` stands for it.
    Put {
        field: &'a [u8],
        value: Option<&'a [u8]>,
        if_absent: bool,
        done: bool,
    },
    Score(f64),
    /// The holder is marked as one that shares the lock with no one.
    Exclusive,
    /// A field was counted up or down, to `total`.
    CountField {
        field: &'a [u8],
        by: i64,
        total: i64,
    },
    Remove {
        field: &'a [u8],
        done: bool,
    },
    Delete {
        done: bool,
    },
    Expire {
        expiry: Expiry,
        done: bool,
    },
    /// The key or some of its members went, and we cannot tell which.
    Trim,
    /// The members with scores from and to these went.
    TrimScores(f64, f64),
    /// The key was counted up or down, to this.
    Count {
        total: i64,
        is_down: bool,
    },
    /// The value was changed in place, as data is.
    Update,
    Form(Form),
    /// An attempt to take the key with this token was answered with an error.
    FailedTake(&'a [u8]),
    /// The key holds another kind of value than the command works on.
    WrongType {
        writes: bool,
    },
}
