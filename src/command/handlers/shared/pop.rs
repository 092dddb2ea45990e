//! What the pops of lists, sets and sorted sets share.

use super::collection::{at_least, key_count};
use crate::command::handlers::prelude::*;
use crate::node::waiters::Wants;
use crate::resp::Reply;
use crate::store::Kind;
use crate::store::collection::End;

pub const BLOCKING_POP: Flags = Flags::WRITE.union(Flags::BLOCKING);
pub const KEYS_THEN_TIMEOUT: Keys = Keys::range(1, -2, 1);

/// The optional count that follows the key.
pub fn count(args: &[&[u8]]) -> Result<Option<usize>, Error> {
    match args[2..] {
        [] => Ok(None),
        [count] => at_least(0, count, "ERR value is out of range, must be positive").map(Some),
        _ => Err(Error::SYNTAX),
    }
}

/// A collection with two ends to pop from.
pub trait Pop: Kind {
    const WANTS: Wants;
    /// How many values an element is answered with.
    const WIDTH: usize;

    fn parse_end(word: &[u8]) -> Result<End, Error>;

    fn event(end: End) -> &'static str;

    /// Removes one element, and writes the values that it is answered with.
    fn pop_into(&mut self, end: End, reply: &mut Reply);
}

/// `BLPOP` and `BZPOPMIN`, and their twins at the other end.
pub fn one_or_block<T: Pop>(call: &mut Call, args: &[&[u8]], end: End) -> CommandResult {
    let timeout = args::timeout(call, args[args.len() - 1])?;
    let keys = &args[1..args.len() - 1];
    let popped = from_first::<T>(call, keys, end, |collection, key, reply| {
        reply.array(1 + T::WIDTH);
        reply.bulk(key);
        collection.pop_into(end, reply);
    })?;
    if !popped && !call.block(keys, T::WANTS, timeout)? {
        call.reply.null_array();
    }
    Ok(())
}

/// `LMPOP` and `ZMPOP`.
pub fn many<T: Pop>(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if !Many::parse::<T>(&args[1..])?.pop::<T>(call)? {
        call.reply.null_array();
    }
    Ok(())
}

/// `BLMPOP` and `BZMPOP`.
pub fn many_or_block<T: Pop>(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let many = Many::parse::<T>(&args[2..])?;
    let timeout = args::timeout(call, args[1])?;
    if !many.pop::<T>(call)? && !call.block(many.keys, T::WANTS, timeout)? {
        call.reply.null_array();
    }
    Ok(())
}

struct Many<'a> {
    keys: &'a [&'a [u8]],
    end: End,
    count: usize,
}

impl<'a> Many<'a> {
    /// `numkeys key [key ...] end [COUNT count]`
    fn parse<T: Pop>(args: &'a [&'a [u8]]) -> Result<Self, Error> {
        let Some((keys, [end, options @ ..])) = args[1..].split_at_checked(key_count(args[0])?)
        else {
            return Err(Error::SYNTAX);
        };
        let end = T::parse_end(end)?;
        let (count, rest) = match options {
            [name, count, rest @ ..] if args::is(name, "count") => {
                (at_least(1, count, "ERR count should be greater than 0")?, rest)
            }
            rest => (1, rest),
        };
        if rest.is_empty() { Ok(Self { keys, end, count }) } else { Err(Error::SYNTAX) }
    }

    fn pop<T: Pop>(&self, call: &mut Call) -> Result<bool, Error> {
        from_first::<T>(call, self.keys, self.end, |collection, key, reply| {
            let count = self.count.min(collection.len());
            reply.array(2);
            reply.bulk(key);
            reply.array(count);
            for _ in 0..count {
                if T::WIDTH > 1 {
                    reply.array(T::WIDTH);
                }
                collection.pop_into(self.end, reply);
            }
        })
    }
}

/// Pops from the first of `keys` that exists, and says whether one did.
fn from_first<T: Pop>(
    call: &mut Call,
    keys: &[&[u8]],
    end: End,
    pop: impl FnOnce(&mut T, &[u8], &mut Reply),
) -> Result<bool, Error> {
    for key in keys {
        if let Some(mut collection) = call.keys.edit::<T>(key)? {
            pop(&mut collection, key, call.reply);
            collection.changed(T::event(end));
            return Ok(true);
        }
    }
    Ok(false)
}

/// The end that `word` names.
pub fn end(word: &[u8], left: &str, right: &str) -> Result<End, Error> {
    args::choose(word, &[(left, End::Left), (right, End::Right)]).ok_or(Error::SYNTAX)
}
