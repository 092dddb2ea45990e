//! Deleting entries by their ids.

use super::{ids, shared};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::{at_least, remove_some};
use crate::store::collection::stream::{References, Stream};

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("xackdel", -6, Flags::WRITE_FAST, Keys::FIRST, |call, args| {
        delete_each(call, args[1], Some(args[2]), &args[3..])
    })
    .uses(KeyFlags::UPDATES.union(KeyFlags::DELETE))
    .effect(KeyEffect::Update)
    .doc(
        "key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
        "Acknowledges entries and deletes them.",
    ),
    Command::new("xdel", -3, Flags::WRITE_FAST, Keys::FIRST, xdel)
        .uses(KeyFlags::DELETES)
        .effect(KeyEffect::Update)
        .doc("key id [id ...]", "Deletes entries."),
    Command::new("xdelex", -5, Flags::WRITE_FAST, Keys::FIRST, |call, args| {
        delete_each(call, args[1], None, &args[2..])
    })
    .uses(KeyFlags::DELETES)
    .effect(KeyEffect::Update)
    .doc(
        "key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
        "Deletes entries, with a choice about those that are pending.",
    ),
];

/// What `XDELEX` and `XACKDEL` answer for each id.
#[derive(Clone, Copy)]
enum Outcome {
    NotFound = -1,
    Deleted = 1,
    StillNeeded = 2,
}

fn xdel(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let exists = call.keys.read::<Stream>(args[1])?.is_some();
    let ids = if exists { ids::all_exact(&args[2..])? } else { Vec::new() };
    remove_some::<Stream>(call, args[1], "xdel", |stream| {
        ids.into_iter().filter(|id| stream.entries_mut().delete(*id)).count()
    })
}

/// With a group, only what is pending there is deleted, once it has been acknowledged.
fn delete_each(
    call: &mut Call,
    key: &[u8],
    group: Option<&[u8]>,
    options: &[&[u8]],
) -> CommandResult {
    let stream = call.keys.edit::<Stream>(key)?;
    let (references, ids) = parse_options(options)?;
    let stream =
        stream.filter(|stream| group.is_none_or(|name| stream.groups().contains_key(name)));
    let Some(mut stream) = stream else {
        call.reply.array(ids.len());
        ids.iter().for_each(|_| call.reply.integer(Outcome::NotFound as i64));
        return Ok(());
    };
    let (ids, old_len) = (ids::all_exact(ids)?, stream.len());
    call.reply.array(ids.len());
    for id in ids {
        let was_pending =
            group.and_then(|name| stream.change_group(name, |group, _| group.acknowledge(id)));
        let outcome = match was_pending {
            Some(false) => Outcome::NotFound,
            _ => match stream.delete(id, references) {
                None => Outcome::StillNeeded,
                Some(false) if was_pending.is_none() => Outcome::NotFound,
                Some(_) => Outcome::Deleted,
            },
        };
        call.reply.integer(outcome as i64);
    }
    if stream.len() < old_len {
        stream.changed("xdel");
    }
    Ok(())
}

fn parse_options<'a>(mut words: &'a [&'a [u8]]) -> Result<(References, &'a [&'a [u8]]), Error> {
    let (mut references, mut ids) = (None, None);
    loop {
        words = match words {
            [] => break,
            [name, count, rest @ ..] if args::is(name, "ids") => {
                let count = at_least(1, count, "ERR Number of IDs must be a positive integer")?;
                let (listed, rest) = rest.split_at_checked(count).ok_or(Error::new(
                    "ERR The `numids` parameter must match the number of arguments",
                ))?;
                ids = Some(listed);
                rest
            }
            [word, rest @ ..] if references.is_none() => {
                references = Some(shared::references(word).ok_or(Error::SYNTAX)?);
                rest
            }
            _ => return Err(Error::SYNTAX),
        };
    }
    Ok((references.unwrap_or_default(), ids.ok_or(Error::new("ERR IDS option is required"))?))
}
