//! `SLOWLOG`: the commands that took long.

use crate::command::handlers::prelude::*;
use crate::resp::parse_integer;

const SHOWN_BY_DEFAULT: usize = 10;

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("slowlog", "Tells of the commands that took long."),
    Command::new("slowlog|get", -2, Flags::ADMIN, Keys::NONE, get)
        .doc("[count]", "Answers the newest entries."),
    Command::new("slowlog|len", 2, Flags::ADMIN, Keys::NONE, len).doc("", "Counts the entries."),
    Command::new("slowlog|reset", 2, Flags::ADMIN, Keys::NONE, reset).doc("", "Empties the log."),
    help_row("slowlog|help"),
];

fn get(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let count = match args[2..] {
        [] => SHOWN_BY_DEFAULT,
        [count] => match parse_integer(count) {
            Some(-1) => usize::MAX,
            Some(count @ 0..) => count as usize,
            _ => return Err(Error::new("ERR count should be greater than or equal to -1")),
        },
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let entries = call.node.slow_log.newest(count);
    call.reply.array(entries.len());
    for entry in entries {
        call.reply.array(6);
        call.reply.count(entry.id);
        call.reply.integer(entry.command.unix_seconds);
        call.reply.integer(entry.command.micros as i64);
        call.reply.bulks(&entry.words);
        call.reply.bulk(&entry.command.client_address);
        call.reply.bulk(&entry.command.client_name);
    }
    Ok(())
}

fn len(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.count(call.node.slow_log.len());
    Ok(())
}

fn reset(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.node.slow_log.clear();
    call.reply.ok();
    Ok(())
}
