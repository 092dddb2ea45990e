//! Reading strings, and changing parts of them.

use crate::command::handlers::prelude::*;
use crate::store::Notification;

register!(Group::String, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("get", 2, Flags::READ_FAST, Keys::FIRST, get)
        .effect(KeyEffect::Get)
        .doc("key", "Answers a string."),
    Command::new("getdel", 2, Flags::WRITE_FAST, Keys::FIRST, getdel)
        .uses(KeyFlags::POPS)
        .effect(KeyEffect::Delete)
        .doc("key", "Answers a string and deletes it."),
    Command::new("mget", -2, Flags::READ_FAST, Keys::ALL, mget)
        .effect(KeyEffect::GetMany)
        .doc("key [key ...]", "Answers several strings."),
    Command::new("strlen", 2, Flags::READ_FAST, Keys::FIRST, strlen)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::Probe)
        .doc("key", "Answers a string's length."),
    Command::new("getrange", 4, Flags::READONLY, Keys::FIRST, getrange)
        .effect(KeyEffect::Inspect)
        .doc("key start end", "Answers part of a string."),
    Command::new("substr", 4, Flags::READONLY, Keys::FIRST, getrange)
        .effect(KeyEffect::Inspect)
        .doc("key start end", "The old name of GETRANGE."),
    Command::new("append", 3, Flags::GROW_FAST, Keys::FIRST, append)
        .uses(KeyFlags::INSERTS)
        .effect(KeyEffect::Update)
        .doc("key value", "Adds to the end of a string."),
    Command::new("setrange", 4, Flags::GROW, Keys::FIRST, setrange)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc("key offset value", "Overwrites part of a string."),
];

fn get(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(call.keys.string(args[1])?);
    Ok(())
}

fn getdel(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    get(call, args)?;
    call.keys.remove(args[1], Notification::DEL);
    Ok(())
}

fn mget(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.array(args.len() - 1);
    args[1..].iter().for_each(|key| call.reply.bulk_or_null(call.keys.string(key).unwrap_or(None)));
    Ok(())
}

fn strlen(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.count(call.keys.string(args[1])?.map_or(0, <[u8]>::len));
    Ok(())
}

fn getrange(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (start, end) = (args::integer(args[2])?, args::integer(args[3])?);
    let value = call.keys.string(args[1])?.unwrap_or_default();
    // Unlike a list's range, an end before the beginning is moved up to the first byte.
    let place =
        |index: i64| if index < 0 { (index + value.len() as i64).max(0) } else { index } as usize;
    let range = place(start)..value.len().min(place(end) + 1);
    let reversed = end < 0 && start < 0 && start > end;
    call.reply.bulk(value.get(range).filter(|_| !reversed).unwrap_or_default());
    Ok(())
}

fn append(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let length = call.keys.string(args[1])?.map_or(0, <[u8]>::len);
    write_at(call, args[1], length, args[2], length)
}

fn setrange(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let offset = usize::try_from(args::integer(args[2])?)
        .map_err(|_| Error::new("ERR offset is out of range"))?;
    let length = call.keys.string(args[1])?.map_or(0, <[u8]>::len);
    if args[3].is_empty() {
        call.reply.count(length);
        return Ok(());
    }
    write_at(call, args[1], offset, args[3], length)
}

fn write_at(
    call: &mut Call,
    key: &[u8],
    offset: usize,
    patch: &[u8],
    old_length: usize,
) -> CommandResult {
    let end = offset + patch.len();
    if end > call.session.config.argument_bytes_max {
        return Err(Error::new("ERR string exceeds maximum allowed size (proto-max-bulk-len)"));
    }
    call.keys.edit_string(key, end, |bytes| bytes[offset..end].copy_from_slice(patch));
    call.keys.announce(key, Notification::string(call.row.name));
    call.reply.count(end.max(old_length));
    Ok(())
}
