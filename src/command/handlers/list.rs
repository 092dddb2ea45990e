//! Lists.

use either::Either;

use super::prelude::*;
use super::shared::collection::{
    Indexes, at_least, length, magnitude, remove_some, signed_count, zero_is_unlimited,
};
use super::shared::pop::{self, BLOCKING_POP, KEYS_THEN_TIMEOUT, Pop};
use crate::node::waiters::Wants;
use crate::resp::Reply;
use crate::store::collection::{End, List};

const BLOCKING_MOVE: Flags = BLOCKING_POP.union(Flags::DENYOOM);

register!(Group::List, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("blmove", 6, BLOCKING_MOVE, Keys::FIRST_TWO, blmove)
        .uses_first(KeyFlags::POPS, KeyFlags::INSERTS)
        .effect(KeyEffect::PopOrWait)
        .doc(
            "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
            "Moves an element to another list, or waits for one.",
        ),
    Command::new("blmpop", -5, BLOCKING_POP, Keys::counted(2), pop::many_or_block::<List>)
        .uses(KeyFlags::POPS)
        .effect(KeyEffect::Update)
        .doc(
            "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
            "Pops from the first list that has elements, or waits for one.",
        ),
    Command::new("blpop", -3, BLOCKING_POP, KEYS_THEN_TIMEOUT, |call, args| {
        pop::one_or_block::<List>(call, args, End::Left)
    })
    .uses(KeyFlags::POPS)
    .effect(KeyEffect::PopOrWait)
    .doc("key [key ...] timeout", "Pops a first element, or waits for one."),
    Command::new("brpop", -3, BLOCKING_POP, KEYS_THEN_TIMEOUT, |call, args| {
        pop::one_or_block::<List>(call, args, End::Right)
    })
    .uses(KeyFlags::POPS)
    .effect(KeyEffect::PopOrWait)
    .doc("key [key ...] timeout", "Pops a last element, or waits for one."),
    Command::new("brpoplpush", 4, BLOCKING_MOVE, Keys::FIRST_TWO, |call, args| {
        move_or_block(call, args, End::Right, End::Left)
    })
    .uses_first(KeyFlags::POPS, KeyFlags::INSERTS)
    .effect(KeyEffect::PopOrWait)
    .doc(
        "source destination timeout",
        "Moves the last element to the head of a list, or waits for one.",
    ),
    Command::new("lindex", 3, Flags::READONLY, Keys::FIRST, lindex)
        .doc("key index", "Reads the element at an index."),
    Command::new("linsert", 5, Flags::GROW, Keys::FIRST, linsert)
        .uses(KeyFlags::INSERTS)
        .effect(KeyEffect::Update)
        .doc("key <BEFORE | AFTER> pivot element", "Inserts an element beside another."),
    Command::new("llen", 2, Flags::READ_FAST, Keys::FIRST, length::<List>)
        .uses(KeyFlags::PROBES)
        .doc("key", "Counts the elements."),
    Command::new("lmove", 5, Flags::GROW, Keys::FIRST_TWO, lmove)
        .uses_first(KeyFlags::POPS, KeyFlags::INSERTS)
        .effect(KeyEffect::Update)
        .doc(
            "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
            "Moves an element to another list.",
        ),
    Command::new("lmpop", -4, Flags::WRITE, Keys::counted(1), pop::many::<List>)
        .uses(KeyFlags::POPS)
        .effect(KeyEffect::Update)
        .doc(
            "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
            "Pops from the first list that has elements.",
        ),
    Command::new("lpop", -2, Flags::WRITE_FAST, Keys::FIRST, |call, args| {
        pop(call, args, End::Left)
    })
    .uses(KeyFlags::POPS)
    .effect(KeyEffect::Update)
    .doc("key [count]", "Pops the first elements."),
    Command::new("lpos", -3, Flags::READONLY, Keys::FIRST, lpos)
        .doc("key element [RANK rank] [COUNT count] [MAXLEN length]", "Finds where an element is."),
    Command::new("lpush", -3, Flags::GROW_FAST, Keys::FIRST, |call, args| {
        push(call, args, End::Left)
    })
    .uses(KeyFlags::INSERTS)
    .effect(KeyEffect::Update)
    .doc("key element [element ...]", "Adds elements at the head."),
    Command::new("lpushx", -3, Flags::GROW_FAST, Keys::FIRST, |call, args| {
        push_if_exists(call, args, End::Left)
    })
    .uses(KeyFlags::INSERTS)
    .effect(KeyEffect::Update)
    .doc("key element [element ...]", "Adds elements at the head of a list that exists."),
    Command::new("lrange", 4, Flags::READONLY, Keys::FIRST, lrange)
        .doc("key start stop", "Reads a range of elements."),
    Command::new("lrem", 4, Flags::WRITE, Keys::FIRST, lrem)
        .uses(KeyFlags::DELETES)
        .effect(KeyEffect::Update)
        .doc("key count element", "Removes copies of an element."),
    Command::new("lset", 4, Flags::GROW, Keys::FIRST, lset)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc("key index element", "Replaces the element at an index."),
    Command::new("ltrim", 4, Flags::WRITE, Keys::FIRST, ltrim)
        .uses(KeyFlags::DELETES)
        .effect(KeyEffect::Update)
        .doc("key start stop", "Keeps only a range of elements."),
    Command::new("rpop", -2, Flags::WRITE_FAST, Keys::FIRST, |call, args| {
        pop(call, args, End::Right)
    })
    .uses(KeyFlags::POPS)
    .effect(KeyEffect::Update)
    .doc("key [count]", "Pops the last elements."),
    Command::new("rpoplpush", 3, Flags::GROW, Keys::FIRST_TWO, |call, args| {
        move_now(call, args, End::Right, End::Left)
    })
    .uses_first(KeyFlags::POPS, KeyFlags::INSERTS)
    .effect(KeyEffect::Update)
    .doc("source destination", "Moves the last element to the head of a list."),
    Command::new("rpush", -3, Flags::GROW_FAST, Keys::FIRST, |call, args| {
        push(call, args, End::Right)
    })
    .uses(KeyFlags::INSERTS)
    .effect(KeyEffect::Update)
    .doc("key element [element ...]", "Adds elements at the tail."),
    Command::new("rpushx", -3, Flags::GROW_FAST, Keys::FIRST, |call, args| {
        push_if_exists(call, args, End::Right)
    })
    .uses(KeyFlags::INSERTS)
    .effect(KeyEffect::Update)
    .doc("key element [element ...]", "Adds elements at the tail of a list that exists."),
];

impl Pop for List {
    const WANTS: Wants = Wants::List;
    const WIDTH: usize = 1;

    fn parse_end(word: &[u8]) -> Result<End, Error> {
        pop::end(word, "left", "right")
    }

    fn event(end: End) -> &'static str {
        if end == End::Left { "lpop" } else { "rpop" }
    }

    fn pop_into(&mut self, end: End, reply: &mut Reply) {
        reply.bulk_or_null(self.pop(end));
    }
}

fn push_event(end: End) -> &'static str {
    if end == End::Left { "lpush" } else { "rpush" }
}

fn push(call: &mut Call, args: &[&[u8]], end: End) -> CommandResult {
    let mut list = call.keys.edit_or_create::<List>(args[1])?;
    args[2..].iter().for_each(|&element| list.push(end, element));
    list.changed(push_event(end));
    call.reply.count(list.len());
    Ok(())
}

fn push_if_exists(call: &mut Call, args: &[&[u8]], end: End) -> CommandResult {
    if call.keys.read::<List>(args[1])?.is_some() {
        return push(call, args, end);
    }
    call.reply.integer(0);
    Ok(())
}

fn pop(call: &mut Call, args: &[&[u8]], end: End) -> CommandResult {
    if args.len() > 3 {
        return Err(Error::arity(List::event(end)));
    }
    let count = pop::count(args)?;
    let Some(mut list) = call.keys.edit::<List>(args[1])? else {
        if count.is_some() {
            call.reply.null_array()
        } else {
            call.reply.null()
        }
        return Ok(());
    };
    let taken = count.unwrap_or(1).min(list.len());
    if count.is_some() {
        call.reply.array(taken);
    }
    (0..taken).for_each(|_| list.pop_into(end, call.reply));
    if taken > 0 {
        list.changed(List::event(end));
    }
    Ok(())
}

fn lmove(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    move_now(call, args, List::parse_end(args[3])?, List::parse_end(args[4])?)
}

fn blmove(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    move_or_block(call, args, List::parse_end(args[3])?, List::parse_end(args[4])?)
}

fn move_or_block(call: &mut Call, args: &[&[u8]], from: End, to: End) -> CommandResult {
    let timeout = args::timeout(call, args[args.len() - 1])?;
    let is_empty = call.keys.read::<List>(args[1])?.is_none();
    if is_empty && call.block(&args[1..2], Wants::List, timeout)? {
        return Ok(());
    }
    move_now(call, args, from, to)
}

/// Pushes before it pops: that is the order of Redis's events, a destination of the wrong type
/// loses nothing, and a list of one that is rotated keeps its expiry.
fn move_now(call: &mut Call, args: &[&[u8]], from: End, to: End) -> CommandResult {
    let element = call.keys.read::<List>(args[1])?.and_then(|source| {
        source.get(if from == End::Left { 0 } else { source.len() - 1 }).map(Box::<[u8]>::from)
    });
    let Some(element) = element else {
        call.reply.null();
        return Ok(());
    };
    let mut destination = call.keys.edit_or_create::<List>(args[2])?;
    destination.push(to, element);
    destination.changed(push_event(to));
    drop(destination);
    let mut source = call.keys.edit_or_create::<List>(args[1])?;
    source.pop_into(from, call.reply);
    source.changed(List::event(from));
    Ok(())
}

/// A client's index counted from the head, if the list reaches that far.
fn from_head(list: &List, index: i64) -> Option<usize> {
    Indexes(index, index).within(list.len()).next()
}

fn lindex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let element = match call.keys.read::<List>(args[1])? {
        Some(list) => from_head(list, args::integer(args[2])?).and_then(|index| list.get(index)),
        None => None,
    };
    call.reply.bulk_or_null(element);
    Ok(())
}

fn lset(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut list = call.keys.edit::<List>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    // Redis keeps only the low 32 bits of this one index.
    let index = args::integer(args[2])? as i32;
    let index = from_head(&list, index.into()).ok_or(Error::new("ERR index out of range"))?;
    list.set(index, args[3]);
    list.changed("lset");
    call.reply.ok();
    Ok(())
}

fn linsert(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let side = pop::end(args[2], "before", "after")?;
    let Some(mut list) = call.keys.edit::<List>(args[1])? else {
        call.reply.integer(0);
        return Ok(());
    };
    let Some(pivot) = list.iter().position(|element| element == args[3]) else {
        call.reply.integer(-1);
        return Ok(());
    };
    list.insert(pivot + usize::from(side == End::Right), args[4]);
    list.changed("linsert");
    call.reply.count(list.len());
    Ok(())
}

fn lrange(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let indexes = Indexes::parse(args[2], args[3])?;
    match call.keys.read::<List>(args[1])? {
        Some(list) => call.reply.bulks(list.range(indexes.within(list.len()))),
        None => call.reply.array(0),
    }
    Ok(())
}

fn ltrim(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let indexes = Indexes::parse(args[2], args[3])?;
    if let Some(mut list) = call.keys.edit::<List>(args[1])? {
        let keep = indexes.within(list.len());
        list.trim(keep);
        list.changed("ltrim");
    }
    call.reply.ok();
    Ok(())
}

fn lrem(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let count = signed_count(args[2])?;
    let from = if count < 0 { End::Right } else { End::Left };
    remove_some(call, args[1], "lrem", |list: &mut List| {
        list.remove(args[3], from, zero_is_unlimited(magnitude(count)))
    })
}

fn lpos(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (mut rank, mut count, mut compared_max) = (1, None, 0);
    for option in args[3..].chunks(2) {
        match *option {
            [name, value] if args::is(name, "rank") => rank = lpos_rank(value)?,
            [name, value] if args::is(name, "count") => {
                count = Some(at_least(0, value, "ERR COUNT can't be negative")?);
            }
            [name, value] if args::is(name, "maxlen") => {
                compared_max = at_least(0, value, "ERR MAXLEN can't be negative")?;
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    let mut found = (call.keys.read::<List>(args[1])?.into_iter())
        .flat_map(|list| {
            let all = list.iter().enumerate();
            if rank < 0 { Either::Left(all.rev()) } else { Either::Right(all) }
        })
        .take(zero_is_unlimited(compared_max))
        .filter_map(|(index, element)| (element == args[2]).then_some(index))
        .skip(magnitude(rank) - 1);
    if let Some(count) = count {
        let found: Vec<_> = found.take(zero_is_unlimited(count)).collect();
        call.reply.array(found.len());
        found.into_iter().for_each(|index| call.reply.count(index));
    } else if let Some(index) = found.next() {
        call.reply.count(index);
    } else {
        call.reply.null();
    }
    Ok(())
}

fn lpos_rank(arg: &[u8]) -> Result<i64, Error> {
    match signed_count(arg)? {
        0 => Err(Error::new(
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
             or use negative to start from the end of the list",
        )),
        rank => Ok(rank),
    }
}
