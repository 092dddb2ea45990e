//! Hashes.

use super::prelude::*;
use super::shared::collection::{at_least, length, remove_each};
use super::shared::visit;
use super::string::float::LongDouble;
use crate::resp::{Reply, parse_integer};
use crate::store::collection::Hash;

register!(Group::Hash, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("hdel", -3, Flags::WRITE_FAST, Keys::FIRST, hdel)
        .effect(KeyEffect::RemoveFields)
        .doc("key field [field ...]", "Removes fields."),
    Command::new("hexists", 3, Flags::READ_FAST, Keys::FIRST, hexists)
        .effect(KeyEffect::HasField)
        .doc("key field", "Says whether a field is there."),
    Command::new("hget", 3, Flags::READ_FAST, Keys::FIRST, hget)
        .effect(KeyEffect::GetField)
        .doc("key field", "Reads a field."),
    Command::new("hgetall", 2, Flags::READONLY, Keys::FIRST, hgetall)
        .effect(KeyEffect::Inspect)
        .doc("key", "Reads all fields and values."),
    Command::new("hgetdel", -5, Flags::WRITE_FAST, Keys::FIRST, hgetdel)
        .effect(KeyEffect::GetAndRemoveFields)
        .doc("key FIELDS numfields field [field ...]", "Reads fields and removes them."),
    Command::new("hgetex", -5, Flags::WRITE_FAST, Keys::FIRST, hgetex)
        .effect(KeyEffect::GetFieldsWithLease)
        .doc(
            "key [PERSIST] FIELDS numfields field [field ...]",
            "Reads fields. Giving them an expiry is not supported.",
        ),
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
        .effect(KeyEffect::Probe)
        .doc("key", "Counts the fields."),
    Command::new("hmget", -3, Flags::READ_FAST, Keys::FIRST, hmget)
        .effect(KeyEffect::Inspect)
        .doc("key field [field ...]", "Reads several fields."),
    Command::new("hmset", -4, Flags::GROW_FAST, Keys::FIRST, hmset)
        .effect(KeyEffect::SetFields)
        .doc("key field value [field value ...]", "Sets fields."),
    Command::new("hrandfield", -2, Flags::READONLY, Keys::FIRST, visit::random::<Hash>)
        .doc("key [count [WITHVALUES]]", "Picks fields at random."),
    Command::new("hscan", -3, Flags::READONLY, Keys::FIRST, visit::scan::<Hash>)
        .doc("key cursor [MATCH pattern] [COUNT count] [NOVALUES]", "Walks the fields in steps."),
    Command::new("hset", -4, Flags::GROW_FAST, Keys::FIRST, hset)
        .effect(KeyEffect::SetFields)
        .doc("key field value [field value ...]", "Sets fields, and counts the new ones."),
    Command::new("hsetex", -6, Flags::GROW_FAST, Keys::FIRST, hsetex)
        .effect(KeyEffect::SetFieldsWithOptions)
        .doc(
            "key [FNX | FXX] [KEEPTTL] FIELDS numfields field value [field value ...]",
            "Sets fields if none or all exist. Giving them an expiry is not supported.",
        ),
    Command::new("hsetnx", 4, Flags::GROW_FAST, Keys::FIRST, hsetnx)
        .effect(KeyEffect::SetFieldIfAbsent)
        .doc("key field value", "Sets a field that is not there yet."),
    Command::new("hstrlen", 3, Flags::READ_FAST, Keys::FIRST, hstrlen)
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
        hash.changed("hset");
    }
    call.reply.integer(is_new.into());
    Ok(())
}

/// Sets fields and values given by turns, and counts the new fields.
fn set_pairs(call: &mut Call, name: &str, key: &[u8], words: &[&[u8]]) -> Result<usize, Error> {
    let (pairs, []) = words.as_chunks() else { return Err(Error::arity(name)) };
    let mut hash = call.keys.edit_or_create::<Hash>(key)?;
    let added = pairs.iter().filter(|[field, value]| hash.insert(field, value)).count();
    hash.changed("hset");
    Ok(added)
}

fn hincrby(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let increment = args::integer(args[3])?;
    let mut hash = call.keys.edit_or_create::<Hash>(args[1])?;
    let sum = (hash.get(args[2]).map_or(Some(0), parse_integer))
        .ok_or(Error::new("ERR hash value is not an integer"))?
        .checked_add(increment)
        .ok_or(Error::OVERFLOW)?;
    hash.insert(args[2], itoa::Buffer::new().format(sum).as_bytes());
    hash.changed("hincrby");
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
    hash.insert(args[2], sum.as_bytes());
    hash.changed("hincrbyfloat");
    call.reply.bulk(sum);
    Ok(())
}

fn hdel(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    remove_each(call, args, "hdel", Hash::remove)
}

fn hgetdel(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let hash = call.keys.edit::<Hash>(args[1])?;
    if !args::is(args[2], "fields") {
        let text = "ERR Mandatory argument FIELDS is missing or not at the right position";
        return Err(Error::new(text));
    }
    let fields = &args[4..];
    if at_least(1, args[3], "ERR Number of fields must be a positive integer")? != fields.len() {
        return Err(Error::new("ERR The `numfields` parameter must match the number of arguments"));
    }
    let Some(mut hash) = hash else {
        write_values(call.reply, None, fields);
        return Ok(());
    };
    let len_before = hash.len();
    call.reply.array(fields.len());
    for field in fields {
        call.reply.bulk_or_null(hash.get(field));
        hash.remove(field);
    }
    if hash.len() < len_before {
        hash.changed("hdel");
    }
    Ok(())
}

fn hgetex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let hash = call.keys.read::<Hash>(args[1])?;
    let options = FieldOptions::parse(&args[2..], Access::Get)?;
    write_values(call.reply, hash, options.words);
    Ok(())
}

fn hsetex(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let FieldOptions { words, must_exist } = FieldOptions::parse(&args[2..], Access::Set)?;
    let hash = call.keys.read::<Hash>(args[1])?;
    let exists = |field| hash.is_some_and(|hash| hash.get(field).is_some());
    let met = must_exist.is_none_or(|must| words.iter().step_by(2).all(|f| exists(f) == must));
    if met {
        set_pairs(call, "hsetex", args[1], words)?;
    }
    call.reply.integer(met.into());
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Get,
    Set,
}

/// What follows the key in `HGETEX` and `HSETEX`, in any order.
struct FieldOptions<'a> {
    /// The fields, each with its value for `HSETEX`.
    words: &'a [&'a [u8]],
    /// `FXX` or `FNX`.
    must_exist: Option<bool>,
}

impl<'a> FieldOptions<'a> {
    fn parse(mut rest: &'a [&'a [u8]], access: Access) -> Result<Self, Error> {
        // No field has an expiry, so dropping or keeping it changes nothing.
        let (width, no_op) = if access == Access::Get { (1, "PERSIST") } else { (2, "KEEPTTL") };
        let (mut words, mut must_exist, mut saw_no_op) = (None, None, false);
        while let Some(&word) = rest.split_off_first() {
            let is = |name: &str| args::is(word, name);
            if is("fields") {
                if words.is_some() {
                    return Err(Error::new("ERR FIELDS keyword specified multiple times"));
                }
                let too_few = || Error::new("ERR wrong number of arguments");
                let count = rest.split_off_first().ok_or_else(too_few)?;
                let count = at_least(1, count, "ERR invalid number of fields")?;
                words = Some(rest.split_off(..count.saturating_mul(width)).ok_or_else(too_few)?);
            } else if ["ex", "px", "exat", "pxat"].into_iter().any(is) {
                return Err(Error::unsupported("per-field expiry"));
            } else if is(no_op) {
                if std::mem::replace(&mut saw_no_op, true) {
                    return Err(format!(
                        "ERR Only one of EX, PX, EXAT, PXAT or {no_op} arguments can be specified"
                    )
                    .into());
                }
            } else if access == Access::Set && (is("fxx") || is("fnx")) {
                if must_exist.replace(is("fxx")).is_some() {
                    return Err(Error::new(
                        "ERR Only one of FXX or FNX arguments can be specified",
                    ));
                }
            } else {
                return Err(Error::quoting("ERR unknown argument: ", word, ""));
            }
        }
        Ok(Self { words: words.ok_or(Error::new("ERR missing FIELDS argument"))?, must_exist })
    }
}
