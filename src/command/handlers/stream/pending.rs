//! Listing, acknowledging and releasing the entries that a group has been given.

use either::Either;

use super::ids;
use super::shared::{change_group, count, find_group, require_group, unknown_option, write_id};
use crate::command::handlers::prelude::*;
use crate::resp::Reply;
use crate::store::collection::stream::{ConsumerGroup, StreamId};

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("xack", -4, Flags::WRITE_FAST, Keys::FIRST, xack)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc("key group id [id ...]", "Acknowledges entries, which are then pending no more."),
    Command::new("xnack", -7, Flags::WRITE_FAST, Keys::FIRST, xnack)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc(
            "key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
            "Releases pending entries, so that any consumer may claim them at once.",
        ),
    Command::new("xpending", -3, Flags::READONLY, Keys::FIRST, xpending).doc(
        "key group [[IDLE ms] start end count [consumer]]",
        "Counts or lists the entries that are not yet acknowledged.",
    ),
];

fn xack(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut acknowledged = 0;
    if find_group(call.keys, args[1], args[2])?.is_some() {
        let ids = ids::all_exact(&args[3..])?;
        acknowledged = change_group(call.keys, args[1], args[2], |group, _| {
            ids.into_iter().filter(|id| group.acknowledge(*id)).count()
        });
    }
    call.reply.count(acknowledged);
    Ok(())
}

/// What `XNACK` does to an entry's count of deliveries.
#[derive(Clone, Copy)]
enum Deliveries {
    OneFewer,
    Same,
    Exactly(i64),
}

fn xnack(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    use Deliveries::{Exactly, OneFewer, Same};
    require_group(call.keys, args[1], args[2])?;
    let modes = [("silent", OneFewer), ("fail", Same), ("fatal", Exactly(i64::MAX))];
    let mut deliveries = args::choose(args[3], &modes)
        .ok_or(Error::new("ERR mode must be SILENT, FAIL, or FATAL"))?;
    let (mut words, mut ids, mut is_forced) = (&args[4..], None, false);
    loop {
        words = match words {
            [] => break,
            [name, count, rest @ ..] if args::is(name, "ids") => {
                let count = args::small_integer(count).ok().filter(|count| *count > 0);
                let count = count.ok_or(Error::new("ERR numids must be a positive integer"))?;
                let (listed, rest) = rest
                    .split_at_checked(count as usize)
                    .ok_or(Error::new("ERR number of IDs doesn't match numids"))?;
                ids = Some(listed);
                rest
            }
            [name, count, rest @ ..] if args::is(name, "retrycount") => {
                deliveries = match args::integer(count)? {
                    ..0 => return Err(Error::new("ERR Invalid RETRYCOUNT value, must be >= 0")),
                    count => Exactly(count),
                };
                rest
            }
            [word, rest @ ..] if args::is(word, "force") => {
                is_forced = true;
                rest
            }
            [word, ..] => return Err(unknown_option("XNACK", word)),
        };
    }
    let ids = ids::all_exact(ids.ok_or(Error::new("ERR syntax error, expected IDS keyword"))?)?;
    let mut released = 0;
    change_group(call.keys, args[1], args[2], |group, entries| {
        for id in ids {
            let so_far = group.pending().get(&id).map(|pending| pending.deliveries);
            if let Some(so_far) = so_far.or((is_forced && entries.contains(id)).then_some(0)) {
                let deliveries = match deliveries {
                    OneFewer => (so_far - 1).max(0),
                    Same => so_far,
                    Exactly(count) => count,
                };
                group.release(id, deliveries);
                released += 1;
            }
        }
    });
    call.recheck_waiters(args[1]);
    call.reply.count(released);
    Ok(())
}

fn xpending(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (idle_ms, words) = match &args[3..] {
        [] => {
            write_summary(call.reply, require_group(call.keys, args[1], args[2])?);
            return Ok(());
        }
        words if !(3..=6).contains(&words.len()) => return Err(Error::SYNTAX),
        [name, idle_ms, rest @ ..] if args::is(name, "idle") => (args::integer(idle_ms)?, rest),
        words => (0, words),
    };
    let [start, end, most, rest @ ..] = words else { return Err(Error::SYNTAX) };
    let most = count(most)?;
    let (first, last) = (ids::range_start(start)?, ids::range_end(end)?);
    let (group, now_ms) = (require_group(call.keys, args[1], args[2])?, call.keys.now.ms);
    let found: Vec<_> = pending_ids(group, rest.first().copied(), first)
        .take_while(|id| *id <= last)
        .map(|id| (id, &group.pending()[&id]))
        .filter(|(_, pending)| pending.idle_at_ms(idle_ms) <= now_ms)
        .take(most)
        .collect();
    call.reply.array(found.len());
    for (id, pending) in found {
        call.reply.array(4);
        write_id(call.reply, id);
        call.reply.bulk(pending.owner.as_deref().unwrap_or_default());
        let is_released = pending.owner.is_none();
        call.reply.integer(if is_released { -1 } else { (now_ms - pending.delivered_ms).max(0) });
        call.reply.integer(pending.deliveries);
    }
    Ok(())
}

/// The group's pending ids from `first` on, or only one consumer's.
fn pending_ids<'g>(
    group: &'g ConsumerGroup,
    consumer: Option<&[u8]>,
    first: StreamId,
) -> impl Iterator<Item = StreamId> + use<'g> {
    match consumer.map(|name| group.consumers().get(name)) {
        None => Either::Left(group.pending().range(first..).map(|(id, _)| *id)),
        Some(found) => {
            Either::Right(found.into_iter().flat_map(move |it| it.pending.range(first..).copied()))
        }
    }
}

fn write_summary(reply: &mut Reply, group: &ConsumerGroup) {
    let mut ids = group.pending().keys();
    reply.array(4);
    reply.count(ids.len());
    reply.bulk_or_null(ids.clone().next().map(StreamId::to_string));
    reply.bulk_or_null(ids.next_back().map(StreamId::to_string));
    if group.pending().is_empty() {
        return reply.null_array();
    }
    let owners = group.consumers().iter().filter(|(_, consumer)| !consumer.pending.is_empty());
    reply.array(owners.clone().count());
    for (name, consumer) in owners {
        reply.bulks([name, consumer.pending.len().to_string().as_bytes()]);
    }
}
