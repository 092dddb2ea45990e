//! `MEMORY`: what `maxmemory` counts.

use crate::command::handlers::prelude::*;

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("memory", "Tells how much memory is in use."),
    Command::new("memory|usage", -3, Flags::READONLY, Keys::range(2, 2, 1), usage)
        .effect(KeyEffect::None)
        .doc("key [SAMPLES count]", "Answers the bytes that a key and its value take."),
    help_row("memory|help"),
];

/// A value keeps count of its bytes, so there is nothing to sample.
fn usage(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    for option in args[3..].chunks(2) {
        match *option {
            [name, count] if args::is(name, "samples") && args::integer(count)? >= 0 => {}
            _ => return Err(Error::SYNTAX),
        }
    }
    match call.keys.used_bytes(args[2]) {
        Some(bytes) => call.reply.count(bytes),
        None => call.reply.null(),
    }
    Ok(())
}
