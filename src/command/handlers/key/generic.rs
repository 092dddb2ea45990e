//! Commands on keys of any type.

use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::scan;
use crate::glob;
use crate::store::{Keyspace, Notification, Record, ValueRef};

const READ_ALL: Flags = Flags::READONLY.union(Flags::ALL_SHARDS);

register!(Group::Generic, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("del", -2, Flags::WRITE.union(Flags::UNTIMED), Keys::ALL, del)
        .uses(KeyFlags::REMOVES)
        .effect(KeyEffect::Delete)
        .doc("key [key ...]", "Deletes keys."),
    Command::new("unlink", -2, Flags::WRITE_FAST, Keys::ALL, del)
        .uses(KeyFlags::REMOVES)
        .effect(KeyEffect::Delete)
        .doc("key [key ...]", "Deletes keys."),
    Command::new("exists", -2, Flags::READ_FAST, Keys::ALL, exists)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::Probe)
        .doc("key [key ...]", "Counts the keys that exist."),
    Command::new("touch", -2, Flags::READ_FAST, Keys::ALL, touch)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::None)
        .doc("key [key ...]", "Counts the keys that exist, as a use of each."),
    Command::new("type", 2, Flags::READ_FAST, Keys::FIRST, type_of)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::Probe)
        .doc("key", "Answers the type of a key's value."),
    Command::new("keys", 2, READ_ALL, Keys::NONE, keys)
        .in_categories(Categories::DANGEROUS_KEYSPACE)
        .doc("pattern", "Answers all the keys that match."),
    Command::new("scan", -2, READ_ALL, Keys::NONE, scan)
        .doc("cursor [MATCH pattern] [COUNT count] [TYPE type]", "Walks the keys, some at a time."),
    Command::new("randomkey", 1, READ_ALL, Keys::NONE, randomkey).doc("", "Answers some key."),
    Command::new("rename", 3, Flags::WRITE, Keys::FIRST_TWO, rename)
        .uses_first(KeyFlags::POPS, KeyFlags::OVERWRITES)
        .effect(KeyEffect::Remove)
        .doc("key newkey", "Renames a key, over any other."),
    Command::new("renamenx", 3, Flags::WRITE_FAST, Keys::FIRST_TWO, renamenx)
        .uses_first(KeyFlags::POPS, KeyFlags::CREATES)
        .effect(KeyEffect::Remove)
        .doc("key newkey", "Renames a key if the name is free."),
    Command::new("copy", -3, Flags::GROW, Keys::FIRST_TWO, copy)
        .uses_first(KeyFlags::READS, KeyFlags::OVERWRITES)
        .effect(KeyEffect::Update)
        .doc("source destination [DB db] [REPLACE]", "Copies a key, with its lease."),
    Command::new("move", 3, Flags::WRITE_FAST, Keys::FIRST, move_key)
        .effect(KeyEffect::Remove)
        .doc("key db", "Moves a key to another database."),
];

const SAME_KEY: Error = Error::new("ERR source and destination objects are the same");

fn del(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let deleted = args[1..].iter().filter(|key| call.keys.remove(key, Notification::DEL)).count();
    call.reply.count(deleted);
    Ok(())
}

fn exists(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.count(args[1..].iter().filter(|key| call.keys.exists(key)).count());
    Ok(())
}

fn touch(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let was_off = std::mem::take(&mut call.keys.stamping.is_off);
    call.reply.count(args[1..].iter().filter_map(|key| call.keys.value(key)).count());
    call.keys.stamping.is_off = was_off;
    Ok(())
}

fn type_of(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.status(call.keys.peek(args[1]).map_or("none", ValueRef::type_name));
    Ok(())
}

fn keys(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let found: Vec<_> =
        call.keys.records().map(Record::key).filter(|key| glob::matches(args[1], key)).collect();
    call.reply.bulks(found);
    Ok(())
}

fn scan(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (cursor, mut wanted_type) = (scan::cursor(args[1])?, None);
    let options = scan::Options::parse(&args[2..], |words| match words {
        [option, name, ..] if args::is(option, "type") => {
            wanted_type = Some(*name);
            Ok(2)
        }
        [option, ..] if args::is(option, "novalues") => {
            Err(Error::new("ERR NOVALUES option can only be used in HSCAN"))
        }
        _ => Err(Error::SYNTAX),
    })?;
    let (cursor, mut found) = call.keys.scan(cursor, options.count);
    found.retain(|record| {
        options.matches(record.key())
            && wanted_type.is_none_or(|name| args::is(name, record.value().type_name()))
    });
    scan::write_cursor(call.reply, cursor);
    call.reply.bulks(found.into_iter().map(Record::key));
    Ok(())
}

fn randomkey(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(call.keys.random_key());
    Ok(())
}

fn rename(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    rename_if(call, args[1], args[2], true)?;
    call.reply.ok();
    Ok(())
}

fn renamenx(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let is_free = !call.keys.exists(args[2]);
    rename_if(call, args[1], args[2], is_free)?;
    call.reply.integer(is_free.into());
    Ok(())
}

fn rename_if(call: &mut Call, from: &[u8], to: &[u8], allowed: bool) -> CommandResult {
    let deadline_ms = call.keys.deadline_ms(from).ok_or(Error::NO_SUCH_KEY)?;
    if allowed
        && from != to
        && let Some(record) = call.keys.take(from)
    {
        let (record, event) = (record.renamed(to), Notification::generic("rename_to"));
        call.keys.put_after(to, record, deadline_ms.into(), event, |keys, existed| {
            announce_as_new(keys, to, existed);
            keys.announce(from, Notification::generic("rename_from"));
        });
    }
    Ok(())
}

/// Redis deletes a key that is renamed or copied over, so it too counts as new.
fn announce_as_new(keys: &mut Keyspace<'_>, key: &[u8], existed: bool) {
    if existed {
        keys.announce(key, Notification::NEW);
    }
}

fn copy(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (from, to) = (args[1], args[2]);
    let (mut db, mut replace, mut words) = (call.keys.db, false, args[3..].iter());
    while let Some(word) = words.next() {
        if args::is(word, "replace") {
            replace = true;
        } else {
            let number = words.next().filter(|_| args::is(word, "db")).ok_or(Error::SYNTAX)?;
            db = args::database(call, args::small_integer(number)?)?;
        }
    }
    if db == call.keys.db && from == to {
        return Err(SAME_KEY);
    }
    let allowed = replace || !call.keys.in_db(db, |keys| keys.exists(to));
    let record = call.keys.value(from).filter(|_| allowed).map(|value| Record::copied(to, value));
    call.reply.integer(record.is_some().into());
    if let Some(record) = record {
        let lease = call.keys.deadline_ms(from).flatten().into();
        call.keys.in_db(db, |keys| {
            keys.put_after(to, record, lease, Notification::generic("copy_to"), |keys, existed| {
                announce_as_new(keys, to, existed)
            })
        });
    }
    Ok(())
}

fn move_key(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if call.in_cluster() {
        return Err(Error::new("ERR MOVE is not allowed in cluster mode"));
    }
    let (key, db) = (args[1], args::database(call, args::small_integer(args[2])?)?);
    if db == call.keys.db {
        return Err(SAME_KEY);
    }
    let lease = call.keys.deadline_ms(key).flatten().into();
    let is_free = !call.keys.in_db(db, |keys| keys.exists(key));
    let record = if is_free { call.keys.take(key) } else { None };
    call.reply.integer(record.is_some().into());
    if let Some(record) = record {
        let source = call.keys.db;
        call.keys.in_db(db, |keys| {
            keys.put_after(key, record, lease, Notification::generic("move_to"), |keys, _| {
                keys.in_db(source, |keys| keys.announce(key, Notification::generic("move_from")));
            });
        });
    }
    Ok(())
}
