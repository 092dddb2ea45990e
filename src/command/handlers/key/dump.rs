//! `DUMP` and `RESTORE`: a key's value as one string.

use crate::command::handlers::prelude::*;
use crate::store::collection::stream::NodeLimits;
use crate::store::payload::{self, Refusal};
use crate::store::{Lease, Notification};

register!(Group::Generic, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("dump", 2, Flags::READONLY, Keys::FIRST, dump)
        .doc("key", "Answers a key's value as a payload that lockyard's RESTORE takes."),
    Command::new("restore", -4, Flags::GROW, Keys::FIRST, restore)
        .uses(KeyFlags::OVERWRITES)
        .in_categories(Categories::DANGEROUS_KEYSPACE)
        .effect(KeyEffect::Store)
        .doc(
            "key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds | FREQ frequency]",
            "Makes a key from a payload of lockyard's DUMP.",
        ),
];

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(match refusal {
            Refusal::VersionOrChecksum => "ERR DUMP payload version or checksum are wrong",
            Refusal::FromRedis => {
                "ERR Bad data format: the payload is from Redis, and lockyard restores only its own"
            }
            Refusal::Malformed => "ERR Bad data format",
        })
    }
}

fn dump(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(call.keys.value(args[1]).map(payload::dump));
    Ok(())
}

fn restore(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (key, options) = (args[1], Options::parse(&args[4..])?);
    if !options.replaces && call.keys.exists(key) {
        return Err(Error::new("BUSYKEY Target key name already exists."));
    }
    let ttl = args::integer(args[2])?;
    if ttl < 0 {
        return Err(Error::new("ERR Invalid TTL value, must be >= 0"));
    }
    let record = payload::restore(key, args[3], NodeLimits::of(&call.session.config))?;
    let deadline_ms = (ttl > 0).then(|| options.unit.deadline(call, ttl)).transpose()?;
    call.reply.ok();
    if deadline_ms.is_some_and(|deadline_ms| deadline_ms <= call.keys.now.ms) {
        call.keys.remove(key, Notification::DEL);
        return Ok(());
    }
    let (old, type_name) = (call.keys.take(key), record.value().type_name());
    call.keys.put(key, record, Lease::from(deadline_ms), Notification::generic("restore"));
    if let Some(seconds) = options.idle_seconds {
        call.keys.set_idle_seconds(key, seconds);
    }
    if let Some(frequency) = options.frequency {
        call.keys.set_frequency(key, frequency);
    }
    if let Some(old) = old {
        call.keys.announce(key, Notification::OVERWRITTEN);
        if old.value().type_name() != type_name {
            call.keys.announce(key, Notification::TYPE_CHANGED);
        }
    }
    Ok(())
}

struct Options {
    replaces: bool,
    unit: TimeUnit,
    idle_seconds: Option<i64>,
    frequency: Option<u8>,
}

impl Options {
    fn parse(mut words: &[&[u8]]) -> Result<Self, Error> {
        let mut options = Self {
            replaces: false,
            unit: TimeUnit::Milliseconds,
            idle_seconds: None,
            frequency: None,
        };
        while let Some(word) = words.split_off_first() {
            let mut number = || args::integer(words.split_off_first().ok_or(Error::SYNTAX)?);
            match &word.to_ascii_lowercase()[..] {
                b"replace" => options.replaces = true,
                b"absttl" => options.unit = TimeUnit::UnixMilliseconds,
                b"idletime" if options.frequency.is_none() => match number()? {
                    ..0 => return Err(Error::new("ERR Invalid IDLETIME value, must be >= 0")),
                    seconds => options.idle_seconds = Some(seconds),
                },
                b"freq" if options.idle_seconds.is_none() => {
                    let complaint = Error::new("ERR Invalid FREQ value, must be >= 0 and <= 255");
                    options.frequency = Some(number()?.try_into().map_err(|_| complaint)?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }
}
