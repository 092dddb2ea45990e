//! Strings as whole numbers: the `INCR` family.

use crate::command::handlers::prelude::*;

register!(Group::String, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("incr", 2, Flags::GROW_FAST, Keys::FIRST, |call, args| add(call, args[1], 1))
        .effect(KeyEffect::Count)
        .doc("key", "Adds one."),
    Command::new("decr", 2, Flags::GROW_FAST, Keys::FIRST, |call, args| add(call, args[1], -1))
        .effect(KeyEffect::Count)
        .doc("key", "Subtracts one."),
    Command::new("incrby", 3, Flags::GROW_FAST, Keys::FIRST, incrby)
        .effect(KeyEffect::Count)
        .doc("key increment", "Adds a whole number."),
    Command::new("decrby", 3, Flags::GROW_FAST, Keys::FIRST, decrby)
        .effect(KeyEffect::Count)
        .doc("key decrement", "Subtracts a whole number."),
];

fn incrby(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    add(call, args[1], args::integer(args[2])?)
}

fn decrby(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let amount =
        args::integer(args[2])?.checked_neg().ok_or(Error::new("ERR decrement would overflow"))?;
    add(call, args[1], amount)
}

fn add(call: &mut Call, key: &[u8], amount: i64) -> CommandResult {
    let current = call.keys.string(key)?.map_or(Ok(0), args::integer)?;
    let sum = current.checked_add(amount).ok_or(Error::OVERFLOW)?;
    call.keys.update_string(key, itoa::Buffer::new().format(sum).as_bytes(), "incrby");
    call.reply.integer(sum);
    Ok(())
}
