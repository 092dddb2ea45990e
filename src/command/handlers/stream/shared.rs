//! What the commands on streams share: finding groups, announcing changes and writing entries.

use crate::command::error::cut;
use crate::command::handlers::prelude::*;
use crate::config::KeyspaceEvents;
use crate::resp::{Reply, parse_integer};
use crate::store::collection::stream::{
    ConsumerGroup, Entries, Entry, References, Retention, Stream, StreamId,
};
use crate::store::{Edit, Keyspace, Notification};

/// The stream at `key`, which is made if there is none.
pub fn edit_or_create<'k, 's>(
    call: &'k mut Call<'_, 's>,
    key: &'k [u8],
) -> Result<Edit<'k, 's, Stream>, Error> {
    let config = &call.session.config;
    let retention =
        Retention { seconds: config.stream_idmp_seconds, messages: config.stream_idmp_messages };
    let is_new = !call.keys.exists(key);
    let mut stream = call.keys.edit_or_create::<Stream>(key)?;
    if is_new {
        stream.producers_mut().set_retention(retention);
    }
    Ok(stream)
}

/// Announces a change to something other than the entries. `WATCH` and tracking ignore those.
pub fn announce_detail(keys: &mut Keyspace<'_>, key: &[u8], event: &'static str) {
    keys.announce(key, Notification::new(event, KeyspaceEvents::STREAM).detail());
}

pub fn find_group<'k>(
    keys: &'k Keyspace<'_>,
    key: &[u8],
    name: &[u8],
) -> Result<Option<&'k ConsumerGroup>, Error> {
    Ok(keys.read::<Stream>(key)?.and_then(|stream| stream.groups().get(name)))
}

pub fn require_group<'k>(
    keys: &'k Keyspace<'_>,
    key: &[u8],
    name: &[u8],
) -> Result<&'k ConsumerGroup, Error> {
    find_group(keys, key, name)?.ok_or_else(|| no_key_or_group(key, name, ""))
}

/// Changes a group that the caller has found.
pub fn change_group<T>(
    keys: &mut Keyspace<'_>,
    key: &[u8],
    name: &[u8],
    change: impl FnOnce(&mut ConsumerGroup, &Entries) -> T,
) -> T {
    let stream = keys.edit::<Stream>(key).ok().flatten();
    stream.and_then(|mut stream| stream.change_group(name, change)).expect("the caller found it")
}

/// Reads or claims for a consumer, which is made if it is new, in a group that the caller has found.
pub fn as_consumer<T>(
    call: &mut Call,
    key: &[u8],
    [group, consumer]: [&[u8]; 2],
    work: impl FnOnce(&mut ConsumerGroup, &Entries) -> T,
) -> T {
    let now_ms = call.keys.now.ms;
    let (is_new, result) = change_group(call.keys, key, group, |group, entries| {
        (group.see_consumer(consumer, now_ms), work(group, entries))
    });
    if is_new {
        announce_detail(call.keys, key, "xgroup-createconsumer");
    }
    // A reader that is blocked with `CLAIM` may now have an entry to wait for.
    call.recheck_waiters(key);
    result
}

pub fn no_key_or_group(key: &[u8], group: &[u8], ending: &str) -> Error {
    let (key, group, ending) = (whole(key), whole(group), ending.as_bytes());
    [b"NOGROUP No such key '", key, b"' or consumer group '", group, b"'", ending].concat().into()
}

pub fn no_group(key: &[u8], group: &[u8]) -> Error {
    let (key, group) = (whole(key), whole(group));
    [b"NOGROUP No such consumer group '", group, b"' for key name '", key, b"'"].concat().into()
}

pub fn unknown_option(command: &str, option: &[u8]) -> Error {
    [b"ERR Unrecognized ", command.as_bytes(), b" option '", whole(option), b"'"].concat().into()
}

fn whole(word: &[u8]) -> &[u8] {
    cut(word, usize::MAX)
}

pub fn integer_or(arg: &[u8], complaint: &'static str) -> Result<i64, Error> {
    parse_integer(arg).ok_or(Error::new(complaint))
}

/// A count, of which a negative one is 0.
pub fn count(arg: &[u8]) -> Result<usize, Error> {
    Ok(usize::try_from(args::integer(arg)?).unwrap_or(0))
}

pub fn references(word: &[u8]) -> Option<References> {
    use References::{Delete, Keep, Respect};
    args::choose(word, &[("keepref", Keep), ("delref", Delete), ("acked", Respect)])
}

pub fn write_id(reply: &mut Reply, id: StreamId) {
    reply.bulk(id.to_string());
}

pub fn write_ids(reply: &mut Reply, ids: &[StreamId]) {
    reply.bulks(ids.iter().map(StreamId::to_string));
}

pub fn write_entry(reply: &mut Reply, entry: Entry<'_>) {
    reply.array(2);
    write_id(reply, entry.id);
    reply.bulks(entry.strings());
}

pub fn write_entries<'a>(reply: &mut Reply, entries: impl Iterator<Item = Entry<'a>> + Clone) {
    reply.array(entries.clone().count());
    for entry in entries {
        if reply.overflowed() {
            break;
        }
        write_entry(reply, entry);
    }
}
