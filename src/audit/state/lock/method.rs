//! Whether a step took a key as a lock is taken, and how.

use bstr::ByteSlice;

use crate::audit::decode::{Expiry, KeyAccess, SetCondition, Step, Write};
use crate::audit::event::{EventId, Form, TakeMethod, TokenKind};
use crate::audit::recognize::{is_time, token_kind};
use crate::resp::parse_integer;

/// A step that has ended, as it concerns one key.
pub struct KeyStep<'a> {
    pub step: &'a Step<'a>,
    pub access: &'a KeyAccess,
    /// For a transaction that watched the key, the first event after its `WATCH`.
    pub watched_since: Option<EventId>,
    /// The connection has a `WATCH` open.
    pub is_watching: bool,
}

/// What earlier steps show of a key that a plain write stores to.
#[derive(Clone, Copy, Default)]
pub struct EarlierReads {
    /// Its name or a declaration says that it may be a lock.
    pub may_be_lock: bool,
    /// The read that found it free.
    pub miss: Option<EventId>,
    /// For a swap, the read that found a value there.
    pub hit: Option<EventId>,
}

/// `earlier` is asked only for a write that checked nothing itself.
#[inline]
pub fn take_method(
    key: &KeyStep<'_>,
    earlier: impl FnOnce() -> EarlierReads,
) -> Option<TakeMethod> {
    let KeyStep { step, access, .. } = *key;
    let looked = match access.write {
        _ if !access.done => return None,
        Write::Set(SetCondition::Absent) => true,
        Write::Set(SetCondition::Always) | Write::Join { by_owner_field: true } => {
            access.if_absent || access.missed
        }
        Write::Join { by_owner_field: false } if step.script.is_some() => {
            step.arguments().contains(&step.offered(access)).then_some(())?;
            access.checked || access.probed
        }
        Write::Join { by_owner_field: false } => false,
        Write::Count(1) => {
            return (earlier().may_be_lock && !step.is_helper(access)).then_some(TakeMethod::Count);
        }
        _ => return None,
    };
    let method = if looked { after_own_check(key) } else { unchecked(key, earlier())? };
    (!step.is_helper(access)).then_some(method)
}

#[inline]
fn after_own_check(key: &KeyStep<'_>) -> TakeMethod {
    let KeyStep { step, access, .. } = *key;
    let ignores_others = access.form == Form::Hash
        && !access.probed
        && access.named.is_some_and(|named| Some(named) == access.offered_id());
    // A flag that a script raises when a count runs over, or a number that it stores for good.
    let stores_flag = || {
        let value = step.offered(access);
        let counts = step.accesses().iter().any(|other| matches!(other.write, Write::Count(_)));
        let is_flag = counts && !step.arguments().contains(&value);
        parse_integer(value).is_some() && (is_flag || access.expiry == Some(Expiry::Never))
    };
    if ignores_others || (!access.if_absent && stores_flag()) {
        TakeMethod::Doubtful
    } else {
        TakeMethod::Exclusive
    }
}

fn unchecked(key: &KeyStep<'_>, earlier: EarlierReads) -> Option<TakeMethod> {
    let KeyStep { step, access, .. } = *key;
    let (value, is_leased) = (step.offered(access), access.sets_expiry());
    match earlier {
        _ if access.form == Form::Members => None,
        // Taking the job is what keeps others out, whatever an earlier step read.
        _ if is_leased && is_assigned(key) && (earlier.miss.is_none() || moves_a_job(step)) => {
            Some(TakeMethod::Assigned)
        }
        EarlierReads { miss: Some(_), may_be_lock, .. } if key.watched_since.is_some() => {
            (may_be_lock || is_leased).then_some(TakeMethod::Exclusive)
        }
        // A write that has just compared the value rests on no earlier look.
        EarlierReads { miss: Some(read), may_be_lock: true, .. } if !access.checked => {
            Some(TakeMethod::AfterRead(read))
        }
        EarlierReads { hit: Some(read), may_be_lock: true, .. } if is_time(value) => {
            Some(TakeMethod::Takeover(read))
        }
        _ => None,
    }
}

/// It does more than count up a fencing number, or store an owner, beside the lock.
fn moves_a_job(step: &Step<'_>) -> bool {
    step.accesses().iter().any(|other| matches!(other.write, Write::Update | Write::Leave))
}

/// A script took a job, and set a token that it was given beside it.
fn is_assigned(key: &KeyStep<'_>) -> bool {
    let KeyStep { step, access, .. } = *key;
    let value = step.offered(access);
    step.script.is_some()
        && access.form == Form::String
        && !access.read
        && token_kind(value) == TokenKind::Random
        && step.changes_others(access)
        && step.arguments().iter().any(|argument| argument.contains_str(value))
}
