//! Reading and writing fields.

use smallvec::SmallVec;

use super::arguments::only_fields;
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::length;
use crate::command::handlers::shared::visit;
use crate::command::handlers::string::float::LongDouble;
use crate::resp::{Reply, parse_integer};
use crate::store::collection::Hash;

register!(Group::Hash, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("hdel", -3, Flags::WRITE_FAST, Keys::FIRST, hdel)
        .uses(KeyFlags::DELETES)
        .effect(KeyEffect::RemoveFields)
        .doc("key field [field ...]", "Removes fields."),
    Command::new("hexists", 3, Flags::READ_FAST, Keys::FIRST, hexists)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::HasField)
        .doc("key field", "Says whether a field is there."),
    Command::new("hget", 3, Flags::READ_FAST, Keys::FIRST, hget)
        .effect(KeyEffect::GetField)
        .doc("key field", "Reads a field."),
    Command::new("hgetall", 2, Flags::READONLY, Keys::FIRST, hgetall)
        .effect(KeyEffect::Inspect)
        .doc("key", "Reads all fields and values."),
    Command::new("hgetdel", -5, Flags::WRITE_FAST, Keys::FIRST, hgetdel)
        .uses(KeyFlags::POPS)
        .effect(KeyEffect::GetAndRemoveFields)
        .doc("key FIELDS numfields field [field ...]", "Reads fields and removes them."),
    Command::new("hincrby", 4, Flags::GROW_FAST, Keys::FIRST, hincrby)
        .effect(KeyEffect::CountField)
        .doc("key field increment", "Adds an integer to a field."),
    Command::new("hincrbyfloat", 4, Flags::GROW_FAST, Keys::FIRST, hincrbyfloat)
        .effect(KeyEffect::Update)
        .doc("key field increment", "Adds a decimal number to a field."),
    Command::new("hkeys", 2, Flags::READONLY, Keys::FIRST, hkeys)
        .effect(KeyEffect::Inspect)
        .doc("key", "Lists the fields."),
    Command::new("hlen", 2, Flags::READ_FAST, Keys::FIRST, length::<Hash>)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::Probe)
        .doc("key", "Counts the fields."),
    Command::new("hmget", -3, Flags::READ_FAST, Keys::FIRST, hmget)
        .effect(KeyEffect::Inspect)
        .doc("key field [field ...]", "Reads several fields."),
    Command::new("hmset", -4, Flags::GROW_FAST, Keys::FIRST, hmset)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::SetFields)
        .doc("key field value [field value ...]", "Sets fields."),
    Command::new("hrandfield", -2, Flags::READONLY, Keys::FIRST, visit::random::<Hash>)
        .doc("key [count [WITHVALUES]]", "Picks fields at random."),
    Command::new("hscan", -3, Flags::READONLY, Keys::FIRST, visit::scan::<Hash>)
        .doc("key cursor [MATCH pattern] [COUNT count] [NOVALUES]", "Walks the fields in steps."),
    Command::new("hset", -4, Flags::GROW_FAST, Keys::FIRST, hset)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::SetFields)
        .doc("key field value [field value ...]", "Sets fields, and counts the new ones."),
    Command::new("hsetnx", 4, Flags::GROW_FAST, Keys::FIRST, hsetnx)
        .uses(KeyFlags::INSERTS)
        .effect(KeyEffect::SetFieldIfAbsent)
        .doc("key field value", "Sets a field that is not there yet."),
    Command::new("hstrlen", 3, Flags::READ_FAST, Keys::FIRST, hstrlen)
        .uses(KeyFlags::PROBES)
        .doc("key field", "Gives the length of a field's value."),
    Command::new("hvals", 2, Flags::READONLY, Keys::FIRST, hvals)
        .effect(KeyEffect::Inspect)
        .doc("key", "Lists the values."),
];

fn hget(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(call.keys.read::<Hash>(args[1])?.and_then(|hash| hash.get(args[2])));
    Ok(())
}

fn hexists(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let value = call.keys.read::<Hash>(args[1])?.and_then(|hash| hash.get(args[2]));
    call.reply.integer(value.is_some().into());
    Ok(())
}

fn hstrlen(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let value = call.keys.read::<Hash>(args[1])?.and_then(|hash| hash.get(args[2]));
    call.reply.count(value.map_or(0, <[u8]>::len));
    Ok(())
}

fn hmget(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    write_values(call.reply, call.keys.read::<Hash>(args[1])?, &args[2..]);
    Ok(())
}

fn write_values(reply: &mut Reply, hash: Option<&Hash>, fields: &[&[u8]]) {
    reply.array(fields.len());
    for field in fields {
        reply.bulk_or_null(hash.and_then(|hash| hash.get(field)));
    }
}

fn hgetall(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    write_all(call, args[1], Reply::map, |reply, field, value| {
        reply.bulk(field);
        reply.bulk(value);
    })
}

fn hkeys(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    write_all(call, args[1], Reply::array, |reply, field, _| reply.bulk(field))
}

fn hvals(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    write_all(call, args[1], Reply::array, |reply, _, value| reply.bulk(value))
}

fn write_all(
    call: &mut Call,
    key: &[u8],
    header: fn(&mut Reply, usize),
    write: impl Fn(&mut Reply, &[u8], &[u8]),
) -> CommandResult {
    let hash = call.keys.read::<Hash>(key)?;
    header(call.reply, hash.map_or(0, Hash::len));
    for (field, value) in hash.into_iter().flat_map(Hash::iter) {
        write(call.reply, field, value);
    }
    Ok(())
}

fn hset(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let added = set_pairs(call, "hset", args[1], &args[2..])?;
    call.reply.count(added);
    Ok(())
}

fn hmset(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    set_pairs(call, "hmset", args[1], &args[2..])?;
    call.reply.ok();
    Ok(())
}

fn hsetnx(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut hash = call.keys.edit_or_create::<Hash>(args[1])?;
    let is_new = hash.get(args[2]).is_none();
    if is_new {
        hash.insert(args[2], args[3]);
        hash.changed_fields("hset", [args[2]]);
    }
    call.reply.integer(is_new.into());
    Ok(())
}

/// Sets fields and values given by turns, and counts the new fields.
fn set_pairs(call: &mut Call, name: &str, key: &[u8], words: &[&[u8]]) -> Result<usize, Error> {
    let (pairs, []) = words.as_chunks() else { return Err(Error::arity(name)) };
    let mut hash = call.keys.edit_or_create::<Hash>(key)?;
    let added = pairs.iter().filter(|[field, value]| hash.insert(field, value)).count();
    hash.changed_fields("hset", words.iter().step_by(2));
    Ok(added)
}

fn hincrby(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let increment = args::integer(args[3])?;
    let mut hash = call.keys.edit_or_create::<Hash>(args[1])?;
    let sum = (hash.get(args[2]).map_or(Some(0), parse_integer))
        .ok_or(Error::new("ERR hash value is not an integer"))?
        .checked_add(increment)
        .ok_or(Error::OVERFLOW)?;
    hash.update(args[2], itoa::Buffer::new().format(sum).as_bytes());
    hash.changed_fields("hincrby", [args[2]]);
    call.reply.integer(sum);
    Ok(())
}

fn hincrbyfloat(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let increment = LongDouble::argument(args[3])?;
    if !increment.is_finite() {
        return Err(Error::new("ERR value is NaN or Infinity"));
    }
    let mut hash = call.keys.edit_or_create::<Hash>(args[1])?;
    let sum = (hash.get(args[2]).map_or(Some(LongDouble::ZERO), LongDouble::parse))
        .ok_or(Error::new("ERR hash value is not a float"))?
        .add_to_text(increment)?;
    hash.update(args[2], sum.as_bytes());
    hash.changed_fields("hincrbyfloat", [args[2]]);
    call.reply.bulk(sum);
    Ok(())
}

fn hdel(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut removed = SmallVec::<[&[u8]; 4]>::new();
    if let Some(mut hash) = call.keys.edit::<Hash>(args[1])? {
        removed.extend(args[2..].iter().copied().filter(|field| hash.remove(field)));
        hash.changed_fields("hdel", &removed);
    }
    call.reply.count(removed.len());
    Ok(())
}

fn hgetdel(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let hash = call.keys.edit::<Hash>(args[1])?;
    let fields = only_fields(args)?;
    let Some(mut hash) = hash else {
        write_values(call.reply, None, fields);
        return Ok(());
    };
    let mut removed: Vec<&[u8]> = Vec::new();
    call.reply.array(fields.len());
    for field in fields {
        call.reply.bulk_or_null(hash.get(field));
        removed.extend(hash.remove(field).then_some(field));
    }
    hash.changed_fields("hdel", removed);
    Ok(())
}
