//! Reading entries by their ids.

use either::Either;

use super::ids;
use super::shared::{count, write_entries};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::length;
use crate::store::collection::stream::Stream;

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("xlen", 2, Flags::READ_FAST, Keys::FIRST, length::<Stream>)
        .uses(KeyFlags::PROBES)
        .doc("key", "Counts the entries."),
    Command::new("xrange", -4, Flags::READONLY, Keys::FIRST, |call, args| range(call, args, false))
        .doc("key start end [COUNT count]", "Reads the entries between two ids."),
    Command::new("xrevrange", -4, Flags::READONLY, Keys::FIRST, |call, args| {
        range(call, args, true)
    })
    .doc("key end start [COUNT count]", "Reads the entries between two ids, newest first."),
];

fn range(call: &mut Call, args: &[&[u8]], is_reversed: bool) -> CommandResult {
    let (start, end) = if is_reversed { (args[3], args[2]) } else { (args[2], args[3]) };
    let (first, last) = (ids::range_start(start)?, ids::range_end(end)?);
    let mut most = usize::MAX;
    for option in args[4..].chunks(2) {
        match option {
            [name, value] if args::is(name, "count") => most = count(value)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    match call.keys.read::<Stream>(args[1])? {
        None => call.reply.array(0),
        Some(_) if most == 0 => call.reply.null_array(),
        Some(stream) => {
            let found = stream.entries().range(first, last);
            let found = if is_reversed { Either::Left(found.rev()) } else { Either::Right(found) };
            write_entries(call.reply, found.take(most));
        }
    }
    Ok(())
}
