//! Adding entries, and setting the id that the next one must pass.

use super::idempotence::Message;
use super::ids;
use super::shared::{announce_detail, edit_or_create, write_id};
use super::trim::TrimOptions;
use crate::command::handlers::prelude::*;
use crate::store::collection::stream::{NODE_BYTES_MAX, NodeLimits, Stream, StreamId, Trim};

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("xadd", -5, Flags::GROW_FAST, Keys::FIRST, xadd)
        .uses(KeyFlags::UPDATES).effect(KeyEffect::Update).doc(
        "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [IDMPAUTO producer | IDMP producer message] \
         [<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] <* | id> field value [field value ...]",
        "Adds an entry.",
    ),
    Command::new("xsetid", -3, Flags::GROW_FAST, Keys::FIRST, xsetid)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc(
            "key id [ENTRIESADDED count] [MAXDELETEDID id]",
            "Sets the id that the next entry's must be greater than.",
        ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum NewId {
    FromClock,
    InMillisecond(u64),
    Exactly(StreamId),
}

impl NewId {
    fn parse(arg: &[u8]) -> Result<Self, Error> {
        match ids::with_open_sequence(arg) {
            Some(ms) => Ok(Self::InMillisecond(ms)),
            None if arg == b"*" => Ok(Self::FromClock),
            None => ids::exact(arg).map(Self::Exactly),
        }
    }

    fn after(self, last: StreamId, now_ms: i64) -> Result<StreamId, Error> {
        let next = last.next().ok_or(Error::new(
            "ERR The stream has exhausted the last possible ID, unable to add more items",
        ))?;
        let id = match self {
            Self::FromClock => next.max(StreamId { ms: now_ms as u64, sequence: 0 }),
            Self::InMillisecond(ms) if ms == next.ms => next,
            Self::InMillisecond(ms) => StreamId { ms, sequence: 0 },
            Self::Exactly(id) => id,
        };
        (id > last).then_some(id).ok_or(Error::new(
            "ERR The ID specified in XADD is equal or smaller than the target stream top item",
        ))
    }
}

struct Addition<'a> {
    may_create: bool,
    trim: Option<Trim>,
    message: Option<Message<'a>>,
    id: NewId,
    /// Fields and values in turn.
    strings: &'a [&'a [u8]],
}

impl<'a> Addition<'a> {
    fn parse(call: &Call, mut words: &'a [&'a [u8]]) -> Result<Self, Error> {
        let (mut trim, mut may_create, mut message) = (TrimOptions::default(), true, None);
        let (id, strings) = loop {
            words = match words {
                [] => break (NewId::FromClock, words),
                [word, rest @ ..] if args::is(word, "nomkstream") => {
                    may_create = false;
                    rest
                }
                [id, strings @ ..] => match trim.take(words)? {
                    Some(rest) => rest,
                    None => match Message::take(&mut message, words)? {
                        Some(rest) => rest,
                        None => break (NewId::parse(id)?, strings),
                    },
                },
            };
        };
        if message.is_some() && id != NewId::FromClock {
            return Err(Error::new(
                "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs",
            ));
        }
        let trim = trim.finish(call)?;
        if strings.is_empty() || strings.len() % 2 == 1 {
            return Err(Error::arity("xadd"));
        }
        if id == NewId::Exactly(StreamId::ZERO) {
            return Err(Error::new("ERR The ID specified in XADD must be greater than 0-0"));
        }
        if strings.iter().map(|string| string.len()).sum::<usize>() > NODE_BYTES_MAX {
            return Err(Error::new("ERR Elements are too large to be stored"));
        }
        Ok(Self { may_create, trim, message, id, strings })
    }
}

fn xadd(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let addition = Addition::parse(call, &args[2..])?;
    if addition.may_create || call.keys.exists(args[1]) {
        let id = add(call, args[1], addition)?;
        write_id(call.reply, id);
    } else {
        call.reply.null();
    }
    Ok(())
}

/// Gives the entry's id, which is that of the first one if the message has come before.
fn add(call: &mut Call, key: &[u8], addition: Addition<'_>) -> Result<StreamId, Error> {
    let Addition { trim, message, id, strings, .. } = addition;
    let (config, now_ms) = (&call.session.config, call.keys.now.ms);
    let limits = NodeLimits::of(config);
    let message = message.map(|message| message.names(strings));
    let mut stream = edit_or_create(call, key)?;
    let producers = stream.producers_mut();
    producers.forget_old(now_ms);
    if let Some(id) = message.as_ref().and_then(|(from, name)| producers.entry_of(from, name)) {
        producers.duplicates = producers.duplicates.saturating_add(1);
        return Ok(id);
    }
    let id = id.after(stream.entries().last_id, now_ms)?;
    stream.entries_mut().push(id, strings, limits);
    if let Some((producer, name)) = message {
        stream.producers_mut().record(producer, &name, id, now_ms);
    }
    stream.changed("xadd");
    if trim.is_some_and(|trim| stream.trim(trim) > 0) {
        stream.changed("xtrim");
    }
    Ok(id)
}

fn xsetid(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let smaller = |what: &str, than: &str| {
        Err(format!("ERR The {what} specified in XSETID is smaller than {than}").into())
    };
    let id = ids::exact(args[2])?;
    let (mut added, mut max_deleted_id) = (None, StreamId::ZERO);
    for option in args[3..].chunks(2) {
        match option {
            [name, count] if args::is(name, "entriesadded") => match args::integer(count)? {
                ..0 => return Err(Error::new("ERR entries_added must be positive")),
                count => added = Some(count),
            },
            [name, deleted] if args::is(name, "maxdeletedid") => {
                max_deleted_id = ids::exact(deleted)?;
                if id < max_deleted_id {
                    return smaller("ID", "the provided max_deleted_entry_id");
                }
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    let mut stream = call.keys.edit::<Stream>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    let entries = stream.entries_mut();
    if id < entries.max_deleted_id {
        return smaller("ID", "current max_deleted_entry_id");
    }
    if id < entries.newest_id() {
        return smaller("ID", "the target stream top item");
    }
    if added.is_some_and(|added| added < entries.len() as i64) {
        return smaller("entries_added", "the target stream length");
    }
    entries.last_id = id;
    entries.added = added.unwrap_or(entries.added);
    if max_deleted_id != StreamId::ZERO {
        entries.max_deleted_id = max_deleted_id;
    }
    drop(stream);
    announce_detail(call.keys, args[1], "xsetid");
    call.reply.ok();
    Ok(())
}
