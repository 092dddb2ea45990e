//! HyperLogLogs, which are strings.

use super::prelude::*;
use crate::config::KeyspaceEvents;
use crate::hyperloglog::{Invalid, Registers, Sketch};
use crate::store::{Keyspace, Notification};

register!(Group::HyperLogLog, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("pfadd", -2, Flags::GROW_FAST, Keys::FIRST, pfadd)
        .uses(KeyFlags::INSERTS)
        .effect(KeyEffect::Update)
        .doc("key [element ...]", "Adds elements to a HyperLogLog."),
    Command::new("pfcount", -2, Flags::READONLY.union(Flags::MAY_WRITE), Keys::ALL, pfcount)
        .uses(KeyFlags::RW.union(KeyFlags::ACCESS))
        .doc("key [key ...]", "Estimates how many distinct elements were added."),
    Command::new("pfmerge", -2, Flags::GROW, Keys::ALL, pfmerge)
        .uses_first(KeyFlags::INSERTS.union(KeyFlags::ACCESS), KeyFlags::READS)
        .effect(KeyEffect::Store)
        .doc("destkey [sourcekey ...]", "Adds HyperLogLogs to the first."),
    Command::new("pfdebug", 3, Flags::GROW.union(Flags::ADMIN), Keys::range(2, 2, 1), pfdebug)
        .uses(KeyFlags::RW.union(KeyFlags::ACCESS))
        .effect(KeyEffect::Update)
        .doc("<ENCODING | GETREG | TODENSE> key", "Shows or changes a HyperLogLog's form."),
];

/// Breaks a `WATCH`, as any change to the string does, but no subscriber hears of it.
const COUNT_CACHED: Notification = Notification::new("pfcount", KeyspaceEvents::empty());

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::new(match invalid {
            Invalid::Header => "WRONGTYPE Key is not a valid HyperLogLog string value.",
            Invalid::Runs => "INVALIDOBJ Corrupted HLL object detected",
        })
    }
}

fn open(keys: &Keyspace<'_>, key: &[u8]) -> Result<Option<Sketch>, Error> {
    Ok(keys.string(key)?.map(Sketch::parse).transpose()?)
}

fn pfadd(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let found = open(call.keys, args[1])?;
    let (mut changed, mut sketch) = (found.is_none(), found.unwrap_or_default());
    for element in &args[2..] {
        changed |= sketch.add(element, call.session.config.hll_sparse_bytes_max);
    }
    if changed {
        call.keys.update_string(args[1], &sketch.to_bytes(), "pfadd");
    }
    call.reply.integer(changed.into());
    Ok(())
}

fn pfcount(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let count = match args[1..] {
        [key] => count_and_cache(call.keys, key)?,
        _ => union(call.keys, &args[1..])?.estimate(),
    };
    call.reply.integer(count);
    Ok(())
}

fn count_and_cache(keys: &mut Keyspace<'_>, key: &[u8]) -> Result<i64, Error> {
    let Some(mut sketch) = open(keys, key)? else { return Ok(0) };
    Ok(sketch.cached_count().unwrap_or_else(|| {
        let count = sketch.count();
        keys.replace_string(key, &sketch.to_bytes());
        keys.announce(key, COUNT_CACHED);
        count
    }))
}

fn pfmerge(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let union = union(call.keys, &args[1..])?;
    let mut sketch = open(call.keys, args[1])?.unwrap_or_default();
    sketch.merge(&union, call.session.config.hll_sparse_bytes_max);
    call.keys.update_string(args[1], &sketch.to_bytes(), "pfadd");
    call.reply.ok();
    Ok(())
}

fn union(keys: &Keyspace<'_>, names: &[&[u8]]) -> Result<Registers, Error> {
    let mut registers = Registers::default();
    for key in names {
        if let Some(sketch) = open(keys, key)? {
            sketch.add_to(&mut registers);
        }
    }
    Ok(registers)
}

fn pfdebug(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (is, key) = (|name| args::is(args[1], name), args[2]);
    if is("simd") || is("decode") {
        return Err(Error::unsupported(if is("simd") { "PFDEBUG SIMD" } else { "PFDEBUG DECODE" }));
    }
    let mut sketch =
        open(call.keys, key)?.ok_or(Error::new("ERR The specified key does not exist"))?;
    let was_sparse = !sketch.is_dense();
    if is("encoding") {
        call.reply.status(if was_sparse { "sparse" } else { "dense" });
        return Ok(());
    }
    if is("todense") {
        call.reply.integer(was_sparse.into());
    } else if is("getreg") {
        let registers = sketch.registers();
        call.reply.array(registers.ranks().len());
        registers.ranks().iter().for_each(|rank| call.reply.integer((*rank).into()));
    } else {
        return Err(Error::quoting("ERR Unknown PFDEBUG subcommand '", args[1], "'"));
    }
    sketch.make_dense();
    call.keys.replace_string(key, &sketch.to_bytes());
    Ok(())
}
