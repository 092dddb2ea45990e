//! `XINFO`: describing a stream, its groups and their consumers.

use super::shared::{no_group, write_entries, write_entry, write_id};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::zero_is_unlimited;
use crate::resp::Reply;
use crate::store::collection::stream::{ConsumerGroup, Entries, Stream, StreamId};

/// How many entries, and pending entries, `FULL` lists unless it is told.
const LISTED_BY_DEFAULT: usize = 10;

const fn row(name: &'static str, arity: i32, handler: Handler) -> Command {
    Command::new(name, arity, Flags::READONLY, Keys::range(2, 2, 1), handler)
}

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("xinfo", "Describes streams."),
    row("xinfo|consumers", 4, consumers).doc("key group", "Describes a group's consumers."),
    row("xinfo|groups", 3, groups).doc("key", "Describes a stream's groups."),
    row("xinfo|stream", -3, stream).doc("key [FULL [COUNT count]]", "Describes a stream."),
    help_row("xinfo|help"),
];

fn consumers(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let stream = call.keys.read::<Stream>(args[2])?.ok_or(Error::NO_SUCH_KEY)?;
    let group = stream.groups().get(args[3]).ok_or_else(|| no_group(args[2], args[3]))?;
    let (reply, since) = (&mut *call.reply, |ms: i64| (call.keys.now.ms - ms).max(0));
    reply.array(group.consumers().len());
    for (name, consumer) in group.consumers() {
        reply.map(4);
        field(reply, "name").bulk(name);
        field(reply, "pending").count(consumer.pending.len());
        field(reply, "idle").integer(since(consumer.seen_ms));
        field(reply, "inactive").integer(consumer.active_ms.map_or(-1, since));
    }
    Ok(())
}

fn groups(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let stream = call.keys.read::<Stream>(args[2])?.ok_or(Error::NO_SUCH_KEY)?;
    let reply = &mut *call.reply;
    reply.array(stream.groups().len());
    for (name, group) in stream.groups() {
        reply.map(6);
        field(reply, "name").bulk(name);
        field(reply, "consumers").count(group.consumers().len());
        field(reply, "pending").count(group.pending().len());
        write_progress(reply, group, stream.entries());
    }
    Ok(())
}

fn stream(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let stream = call.keys.read::<Stream>(args[2])?.ok_or(Error::NO_SUCH_KEY)?;
    let listed = match args[3..] {
        [] => None,
        [full] if args::is(full, "full") => Some(LISTED_BY_DEFAULT),
        [full, name, count] if args::is(full, "full") && args::is(name, "count") => Some(
            usize::try_from(args::integer(count)?).map_or(LISTED_BY_DEFAULT, zero_is_unlimited),
        ),
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let (reply, entries) = (&mut *call.reply, stream.entries());
    reply.map(if listed.is_some() { 15 } else { 16 });
    write_totals(reply, stream, call.keys.now.ms);
    if let Some(listed) = listed {
        write_entries(field(reply, "entries"), entries.iter().take(listed));
        field(reply, "groups").array(stream.groups().len());
        for (name, group) in stream.groups() {
            write_group_in_full(reply, name, group, entries, listed);
        }
        return Ok(());
    }
    field(reply, "groups").count(stream.groups().len());
    for (name, entry) in
        [("first-entry", entries.iter().next()), ("last-entry", entries.iter().next_back())]
    {
        match entry {
            Some(entry) => write_entry(field(reply, name), entry),
            None => field(reply, name).null(),
        }
    }
    Ok(())
}

/// Thirteen fields.
fn write_totals(reply: &mut Reply, stream: &Stream, now_ms: i64) {
    let (entries, producers) = (stream.entries(), stream.producers());
    let (producer_count, message_count) = producers.counts(now_ms);
    field(reply, "length").count(entries.len());
    field(reply, "radix-tree-keys").count(entries.node_count());
    // There is no radix tree. This is the least that Redis's could have.
    field(reply, "radix-tree-nodes").count(entries.node_count() + 1);
    write_id(field(reply, "last-generated-id"), entries.last_id);
    write_id(field(reply, "max-deleted-entry-id"), entries.max_deleted_id);
    field(reply, "entries-added").integer(entries.added);
    write_id(field(reply, "recorded-first-entry-id"), entries.oldest_id());
    field(reply, "idmp-duration").integer(producers.retention().seconds);
    field(reply, "idmp-maxsize").count(producers.retention().messages);
    field(reply, "pids-tracked").count(producer_count);
    field(reply, "iids-tracked").count(message_count);
    field(reply, "iids-added").integer(producers.recorded);
    field(reply, "iids-duplicates").integer(producers.duplicates);
}

/// Three fields.
fn write_progress(reply: &mut Reply, group: &ConsumerGroup, entries: &Entries) {
    write_id(field(reply, "last-delivered-id"), group.last_delivered);
    for (name, count) in [("entries-read", group.entries_read), ("lag", group.lag(entries))] {
        match count {
            Some(count) => field(reply, name).integer(count),
            None => field(reply, name).null(),
        }
    }
}

fn write_group_in_full(
    reply: &mut Reply,
    name: &[u8],
    group: &ConsumerGroup,
    entries: &Entries,
    listed: usize,
) {
    let owned: usize = group.consumers().values().map(|consumer| consumer.pending.len()).sum();
    reply.map(8);
    field(reply, "name").bulk(name);
    write_progress(reply, group, entries);
    field(reply, "pel-count").count(group.pending().len());
    field(reply, "nacked-count").count(group.pending().len() - owned);
    write_pending(field(reply, "pending"), group, group.pending().keys().take(listed), true);
    field(reply, "consumers").array(group.consumers().len());
    for (name, consumer) in group.consumers() {
        reply.map(5);
        field(reply, "name").bulk(name);
        field(reply, "seen-time").integer(consumer.seen_ms);
        field(reply, "active-time").integer(consumer.active_ms.unwrap_or(-1));
        field(reply, "pel-count").count(consumer.pending.len());
        write_pending(field(reply, "pending"), group, consumer.pending.iter().take(listed), false);
    }
}

fn write_pending<'a>(
    reply: &mut Reply,
    group: &ConsumerGroup,
    ids: impl ExactSizeIterator<Item = &'a StreamId>,
    with_owners: bool,
) {
    reply.array(ids.len());
    for id in ids {
        let pending = &group.pending()[id];
        reply.array(3 + usize::from(with_owners));
        write_id(reply, *id);
        if with_owners {
            reply.bulk(pending.owner.as_deref().unwrap_or_default());
        }
        reply.integer(pending.delivered_ms);
        reply.integer(pending.deliveries);
    }
}

/// Writes a field's name. Its value comes next.
fn field<'r>(reply: &'r mut Reply, name: &str) -> &'r mut Reply {
    reply.bulk(name);
    reply
}
