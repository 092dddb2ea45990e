//! What a command does to its keys, as its row in the table tells the auditor.

use super::time_unit::TimeUnit;

/// Most commands are `Read`, `Update` or `Store`. Each of the others stands for the arguments and
/// the reply of the commands that its comment names, which can take, check, renew or release a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyEffect {
    /// Nothing that concerns a lock or its data. A command that writes keys may not have this.
    None,
    /// Reads its keys as data. A `READONLY` command has this unless it says otherwise.
    Read,
    /// Changes each of its keys in place, in one atomic step: `LPUSH`, `APPEND`.
    Update,
    /// Replaces its first key with what it makes of the others: `SUNIONSTORE`.
    Store,
    /// Reads its first key, and replaces its second if it has one: `SORT`.
    ReadAndStore,
    /// Removes its keys or members of them, and does not say which: `RENAME`, `SPOP`.
    Remove,
    /// As `Remove`, and may first wait for as many seconds as its last argument says: `BLPOP`.
    PopOrWait,

    /// `GET`.
    Get,
    /// `MGET`.
    GetMany,
    /// A read that may show a lock's owner, but not as one string: `GETRANGE`, `HGETALL`.
    Inspect,
    /// Shows only whether its keys are there: `EXISTS`, `HLEN`, `TYPE`.
    Probe,
    /// The same, and answers -2 for no key: `TTL`.
    ProbeLease,
    /// `SET`.
    Set,
    /// `SETNX`.
    SetIfAbsent,
    /// `SETEX`, `PSETEX`.
    SetWithLease(TimeUnit),
    /// `GETSET`.
    Swap,
    /// `MSET`.
    SetMany,
    /// `MSETNX`.
    SetManyIfAbsent,
    /// `MSETEX`.
    SetManyWithOptions,
    /// `GETEX`.
    GetWithLease,
    /// Adds to a number, and answers the total: `INCR`, `DECRBY`.
    Count,
    /// Deletes each of its keys: `DEL`, `GETDEL`.
    Delete,
    /// `DELEX`.
    DeleteIf,
    /// `EXPIRE` and its kin.
    Expire(TimeUnit),
    /// `PERSIST`.
    Persist,

    /// Answers the value of one field or the score of one member, or nil: `HGET`, `ZSCORE`.
    GetField,
    /// Answers 1 or 0 for one field or member: `HEXISTS`, `SISMEMBER`.
    HasField,
    /// `HSET`.
    SetFields,
    /// `HSETNX`.
    SetFieldIfAbsent,
    /// `HSETEX`.
    SetFieldsWithOptions,
    /// `HGETEX`.
    GetFieldsWithLease,
    /// `HEXPIRE` and its kin.
    ExpireFields(TimeUnit),
    /// `HPERSIST`.
    PersistFields,
    /// `HINCRBY`.
    CountField,
    /// `HDEL`, `SREM`, `ZREM`.
    RemoveFields,
    /// `HGETDEL`.
    GetAndRemoveFields,
    /// `SADD`.
    AddMember,
    /// `ZADD`.
    AddScoredMember,
    /// `ZREMRANGEBYSCORE`.
    RemoveByScore,

    LockAcquire,
    LockExtend,
    LockRelease,

    /// Ends the step that its calls make up: `EVAL`, `FCALL`.
    Script,
    Exec,
    Watch,
    /// `UNWATCH`, `DISCARD`, `RESET`.
    Unwatch,
    Subscribe,
    Unsubscribe,
    /// `FLUSHALL`, and `SWAPDB`, after which no holder's key is where it was.
    FlushAll,
    /// `FLUSHDB`.
    FlushDb,
}
