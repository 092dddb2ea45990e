//! `XGROUP`: making and removing groups and consumers.

use super::ids;
use super::shared::{announce_detail, change_group, edit_or_create, no_group};
use crate::command::handlers::prelude::*;
use crate::store::collection::stream::{ConsumerGroup, Entries, Stream, StreamId};

const fn row(name: &'static str, arity: i32, flags: Flags, handler: Handler) -> Command {
    Command::new(name, arity, flags, Keys::range(2, 2, 1), handler).effect(KeyEffect::Update)
}

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("xgroup", "Manages consumer groups."),
    row("xgroup|create", -5, Flags::GROW, create).uses(KeyFlags::INSERTS).doc(
        "key group <id | $> [MKSTREAM] [ENTRIESREAD count]",
        "Makes a group that reads the entries after an id.",
    ),
    row("xgroup|createconsumer", 5, Flags::GROW, create_consumer)
        .uses(KeyFlags::INSERTS)
        .doc("key group consumer", "Adds a consumer to a group."),
    row("xgroup|delconsumer", 5, Flags::WRITE, delete_consumer)
        .uses(KeyFlags::DELETES)
        .doc("key group consumer", "Removes a consumer, and forgets what is pending for it."),
    row("xgroup|destroy", 4, Flags::WRITE, destroy)
        .uses(KeyFlags::DELETES)
        .doc("key group", "Removes a group."),
    row("xgroup|setid", -5, Flags::WRITE, set_id)
        .uses(KeyFlags::UPDATES)
        .doc("key group <id | $> [ENTRIESREAD count]", "Sets the id that a group reads after."),
    help_row("xgroup|help"),
];

const NO_KEY: Error = Error::new(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to \
     use the MKSTREAM option to create an empty stream automatically.",
);

#[derive(Default)]
struct Options {
    makes_stream: bool,
    entries_read: Option<i64>,
}

impl Options {
    fn parse(args: &[&[u8]]) -> Result<Self, Error> {
        let (mut options, mut words) = (Self::default(), &args[5..]);
        loop {
            words = match words {
                [] => return Ok(options),
                [word, rest @ ..] if args::is(word, "mkstream") && args::is(args[1], "create") => {
                    options.makes_stream = true;
                    rest
                }
                [name, count, rest @ ..] if args::is(name, "entriesread") => {
                    options.entries_read = match args::integer(count)? {
                        ..-1 => Err(Error::new("ERR value for ENTRIESREAD must be positive or -1")),
                        -1 => Ok(None),
                        count => Ok(Some(count)),
                    }?;
                    rest
                }
                _ => return Err(Error::subcommand_syntax(args)),
            };
        }
    }

    fn entries_read(&self, entries: &Entries) -> Option<i64> {
        self.entries_read.map(|count| count.min(entries.added))
    }
}

fn create(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (key, options) = (args[2], Options::parse(args)?);
    let last_id = call.keys.read::<Stream>(key)?.map(|stream| stream.entries().last_id);
    if last_id.is_none() && !options.makes_stream {
        return Err(NO_KEY);
    }
    if args.len() > 8 {
        return Err(Error::subcommand_syntax(args));
    }
    let id = if args[4] == b"$" { last_id.unwrap_or(StreamId::ZERO) } else { ids::exact(args[4])? };
    let mut stream = edit_or_create(call, key)?;
    let group = ConsumerGroup::new(id, options.entries_read(stream.entries()));
    if !stream.add_group(args[3], group) {
        return Err(Error::new("BUSYGROUP Consumer Group name already exists"));
    }
    if last_id.is_none() {
        stream.changed("xgroup-create");
        drop(stream);
    } else {
        drop(stream);
        announce_detail(call.keys, key, "xgroup-create");
    }
    call.reply.ok();
    Ok(())
}

fn set_id(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let options = Options::parse(args)?;
    require_group(call, args)?;
    if args.len() > 7 {
        return Err(Error::subcommand_syntax(args));
    }
    let id = (args[4] != b"$").then(|| ids::bound(args[4], 0)).transpose()?;
    change_group(call.keys, args[2], args[3], |group, entries| {
        group.last_delivered = id.unwrap_or(entries.last_id);
        group.entries_read = options.entries_read(entries);
    });
    announce_detail(call.keys, args[2], "xgroup-setid");
    call.reply.ok();
    Ok(())
}

fn destroy(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let existed = call.keys.edit::<Stream>(args[2])?.ok_or(NO_KEY)?.remove_group(args[3]);
    if existed {
        announce_detail(call.keys, args[2], "xgroup-destroy");
        call.recheck_waiters(args[2]);
    }
    call.reply.integer(existed.into());
    Ok(())
}

fn create_consumer(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    require_group(call, args)?;
    let now_ms = call.keys.now.ms;
    let is_new = change_group(call.keys, args[2], args[3], |group, _| {
        !group.consumers().contains_key(args[4]) && group.see_consumer(args[4], now_ms)
    });
    if is_new {
        announce_detail(call.keys, args[2], "xgroup-createconsumer");
    }
    call.reply.integer(is_new.into());
    Ok(())
}

fn delete_consumer(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    require_group(call, args)?;
    let pending =
        change_group(call.keys, args[2], args[3], |group, _| group.remove_consumer(args[4]));
    if pending.is_some() {
        announce_detail(call.keys, args[2], "xgroup-delconsumer");
    }
    call.reply.count(pending.unwrap_or(0));
    Ok(())
}

fn require_group(call: &Call, args: &[&[u8]]) -> CommandResult {
    let stream = call.keys.read::<Stream>(args[2])?.ok_or(NO_KEY)?;
    stream.groups().get(args[3]).map(drop).ok_or_else(|| no_group(args[2], args[3]))
}
