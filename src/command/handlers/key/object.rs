//! `OBJECT`: how a value is kept and used. To ask is no use of the key.

use crate::command::handlers::prelude::*;
use crate::resp::parse_integer;
use crate::store::ValueRef;

const fn row(name: &'static str, handler: Handler, summary: &'static str) -> Command {
    Command::new(name, 3, Flags::READONLY, Keys::range(2, 2, 1), handler)
        .effect(KeyEffect::None)
        .uses(KeyFlags::PROBES)
        .doc("key", summary)
}

register!(Group::Generic, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("object", "Tells how values are kept."),
    row("object|encoding", encoding, "Answers Redis's name for the form that a value has."),
    row("object|idletime", idle_time, "Answers the seconds since a key was last used."),
    row("object|freq", frequency, "Answers how often a key is used, under an LFU policy."),
    row("object|refcount", references, "Answers 1: no value is shared."),
    help_row("object|help"),
];

fn encoding(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    /// The longest string that Redis keeps in one allocation with its header.
    const EMBEDDED_BYTES_MAX: usize = 44;
    call.reply.bulk_or_null(call.keys.peek(args[2]).map(|value| match value {
        ValueRef::String(text) if parse_integer(text).is_some() => "int",
        ValueRef::String(text) if text.len() <= EMBEDDED_BYTES_MAX => "embstr",
        ValueRef::String(_) => "raw",
        ValueRef::Collection(collection) => collection.encoding(),
    }));
    Ok(())
}

fn idle_time(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    match call.keys.idle_seconds(args[2]) {
        None => call.reply.null(),
        Some(_) if call.session.config.counts_key_use() => {
            return Err(wrong_policy("selected, idle time"));
        }
        Some(seconds) => call.reply.integer(seconds.into()),
    }
    Ok(())
}

fn frequency(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    match call.keys.frequency(args[2], call.session.config.frequency) {
        None => call.reply.null(),
        Some(count) if call.session.config.counts_key_use() => call.reply.integer(count.into()),
        Some(_) => return Err(wrong_policy("not selected, access frequency")),
    }
    Ok(())
}

fn wrong_policy(what: &str) -> Error {
    format!(
        "ERR An LFU maxmemory policy is {what} not tracked. Please note that when switching between \
         policies at runtime LRU and LFU data will take some time to adjust."
    )
    .into()
}

fn references(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if call.keys.exists(args[2]) {
        call.reply.integer(1)
    } else {
        call.reply.null()
    }
    Ok(())
}
