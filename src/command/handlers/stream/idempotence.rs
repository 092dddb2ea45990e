//! Idempotent `XADD`: naming a message, so that sending it again adds nothing.

use std::borrow::Cow;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::ids;
use crate::command::handlers::prelude::*;
use crate::config::{STREAM_IDMP_MESSAGES_MAX, STREAM_IDMP_SECONDS_MAX};
use crate::store::collection::stream::{Retention, Stream};

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("xcfgset", -2, Flags::WRITE_FAST, Keys::FIRST, xcfgset)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc(
            "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]",
            "Sets how long a stream remembers idempotent messages, and how many.",
        ),
    Command::new("xidmprecord", 5, Flags::GROW_FAST, Keys::FIRST, xidmprecord)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc("key producer message id", "Remembers an entry as a producer's idempotent message."),
];

/// `IDMP producer message`, or `IDMPAUTO producer`.
pub struct Message<'a> {
    producer: &'a [u8],
    name: Option<&'a [u8]>,
}

impl<'a> Message<'a> {
    /// Reads the option that `words` start with, if it is one, and gives the words after it.
    pub fn take(
        found: &mut Option<Self>,
        words: &'a [&'a [u8]],
    ) -> Result<Option<&'a [&'a [u8]]>, Error> {
        let (option, producer, name, rest) = match words {
            [word, producer, rest @ ..] if args::is(word, "idmpauto") => {
                ("IDMPAUTO", *producer, None, rest)
            }
            [word, producer, name, rest @ ..] if args::is(word, "idmp") => {
                ("IDMP", *producer, Some(*name), rest)
            }
            _ => return Ok(None),
        };
        if found.replace(Self { producer, name }).is_some() {
            return Err(Error::new("ERR syntax error, IDMP/IDMPAUTO specified multiple times"));
        }
        let missing = match (producer, name) {
            ([], _) => "producer",
            (_, Some([])) => "idempotent",
            _ => return Ok(Some(rest)),
        };
        Err(format!("ERR syntax error, {option} requires a non-empty {missing} ID").into())
    }

    /// The producer's name and the message's. `IDMPAUTO` names it by a hash of its fields and
    /// values, in whatever order they come.
    pub fn names(self, strings: &[&[u8]]) -> (&'a [u8], Cow<'a, [u8]>) {
        let hash = || {
            let pairs = strings.chunks(2).map(|pair| xxh3_128_with_seed(pair[1], xxh3_64(pair[0])));
            pairs.fold(0, u128::wrapping_add).to_le_bytes().to_vec().into()
        };
        (self.producer, self.name.map_or_else(hash, Cow::Borrowed))
    }
}

fn xcfgset(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut stream = call.keys.edit::<Stream>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    let (mut seconds, mut messages) = (None, None);
    for option in args[2..].chunks(2) {
        let (setting, name, most, unit) = match option {
            [name, _] if args::is(name, "idmp-duration") => {
                (&mut seconds, "IDMP-DURATION", STREAM_IDMP_SECONDS_MAX, "seconds")
            }
            [name, _] if args::is(name, "idmp-maxsize") => {
                (&mut messages, "IDMP-MAXSIZE", STREAM_IDMP_MESSAGES_MAX, "entries")
            }
            _ => return Err(Error::SYNTAX),
        };
        if setting.is_some() {
            return Err(format!("ERR {name} specified multiple times").into());
        }
        if !(1..=most).contains(setting.insert(args::integer(option[1])?)) {
            return Err(format!("ERR {name} must be between 1 and {most} {unit}").into());
        }
    }
    if seconds.or(messages).is_none() {
        return Err(Error::new("ERR At least one parameter must be specified"));
    }
    let old = stream.producers().retention();
    stream.producers_mut().set_retention(Retention {
        seconds: seconds.unwrap_or(old.seconds),
        messages: messages.map_or(old.messages, |count| count as usize),
    });
    call.reply.ok();
    Ok(())
}

fn xidmprecord(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (producer, message, id) = (args[2], args[3], ids::exact(args[4])?);
    if producer.is_empty() {
        return Err(Error::new("ERR producer ID must be non-empty"));
    }
    if message.is_empty() {
        return Err(Error::new("ERR idempotent ID must be non-empty"));
    }
    let now_ms = call.keys.now.ms;
    let mut stream = call.keys.edit::<Stream>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    if !stream.entries().contains(id) {
        return Err(Error::new("ERR No such message in stream"));
    }
    let producers = stream.producers_mut();
    producers.forget_old(now_ms);
    match producers.entry_of(producer, message) {
        None => producers.record(producer, message, id, now_ms),
        Some(known) if known == id => {}
        Some(_) => {
            return Err(Error::new(
                "ERR IID already exists for this producer with a different stream ID",
            ));
        }
    }
    call.reply.ok();
    Ok(())
}
