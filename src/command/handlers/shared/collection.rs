//! The arguments and handlers that hashes, lists, sets and sorted sets share.

use std::ops::Range;

use crate::command::handlers::prelude::*;
use crate::resp::parse_integer;
use crate::store::Kind;

/// An integer of at least `least`. Redis gives one `complaint` for all else, a word included.
pub fn at_least(least: usize, arg: &[u8], complaint: &'static str) -> Result<usize, Error> {
    let number = parse_integer(arg).and_then(|number| usize::try_from(number).ok());
    number.filter(|number| *number >= least).ok_or(Error::new(complaint))
}

/// An integer whose sign gives a direction or a mode, so that its negation must exist.
pub fn signed_count(arg: &[u8]) -> Result<i64, Error> {
    match args::integer(arg)? {
        i64::MIN => Err(Error::new(
            "ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807",
        )),
        count => Ok(count),
    }
}

pub fn magnitude(count: i64) -> usize {
    usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX)
}

/// For counts and limits of which 0 means "all".
pub fn zero_is_unlimited(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

pub fn key_count(arg: &[u8]) -> Result<usize, Error> {
    at_least(1, arg, "ERR numkeys should be greater than 0")
}

/// The `LIMIT` of `SINTERCARD` and `ZINTERCARD`.
pub fn cardinality_limit(mut options: &[&[u8]]) -> Result<usize, Error> {
    let mut limit = 0;
    while let [name, value, rest @ ..] = options
        && args::is(name, "limit")
    {
        limit = at_least(0, value, "ERR LIMIT can't be negative")?;
        options = rest;
    }
    if options.is_empty() { Ok(zero_is_unlimited(limit)) } else { Err(Error::SYNTAX) }
}

/// A first and a last index. Negative ones count from the end.
#[derive(Clone, Copy)]
pub struct Indexes(pub i64, pub i64);

impl Indexes {
    pub fn parse(start: &[u8], stop: &[u8]) -> Result<Self, Error> {
        Ok(Self(args::integer(start)?, args::integer(stop)?))
    }

    pub fn within(self, len: usize) -> Range<usize> {
        let len = len as i64;
        let from_start = |index: i64| if index < 0 { index + len } else { index };
        let start = from_start(self.0).clamp(0, len);
        let end = from_start(self.1).saturating_add(1).clamp(start, len);
        start as usize..end as usize
    }
}

/// `HLEN`, `LLEN`, `SCARD` and `ZCARD`.
pub fn length<T: Kind>(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.count(call.keys.read::<T>(args[1])?.map_or(0, T::len));
    Ok(())
}

/// `SREM` and `ZREM`.
pub fn remove_each<T: Kind>(
    call: &mut Call,
    args: &[&[u8]],
    event: &'static str,
    remove: impl Fn(&mut T, &[u8]) -> bool,
) -> CommandResult {
    remove_some::<T>(call, args[1], event, |collection| {
        args[2..].iter().filter(|element| remove(collection, element)).count()
    })
}

/// Answers how many elements `remove` took. A missing key has none.
pub fn remove_some<T: Kind>(
    call: &mut Call,
    key: &[u8],
    event: &'static str,
    remove: impl FnOnce(&mut T) -> usize,
) -> CommandResult {
    let mut removed = 0;
    if let Some(mut collection) = call.keys.edit::<T>(key)? {
        removed = remove(&mut collection);
        if removed > 0 {
            collection.changed(event);
        }
    }
    call.reply.count(removed);
    Ok(())
}

/// Puts the result of a `*STORE` command in place of whatever `key` held, and answers its size.
pub fn store<T: Kind>(
    call: &mut Call,
    key: &[u8],
    result: T,
    event: &'static str,
) -> CommandResult {
    call.reply.count(result.len());
    call.keys.replace(key, result, event);
    Ok(())
}
