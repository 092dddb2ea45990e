//! Commands on whole databases.

use crate::command::handlers::prelude::*;

const WRITE_ALL: Flags = Flags::WRITE.union(Flags::ALL_SHARDS);

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("dbsize", 1, Flags::READ_FAST.union(Flags::ALL_SHARDS), Keys::NONE, dbsize)
        .in_categories(Categories::KEYSPACE)
        .doc("", "Counts the keys."),
    Command::new("flushdb", -1, WRITE_ALL, Keys::NONE, |call, args| {
        flush(call, args, Some(call.keys.db))
    })
    .in_categories(Categories::DANGEROUS_KEYSPACE)
    .effect(KeyEffect::FlushDb)
    .doc("[ASYNC | SYNC]", "Empties the current database."),
    Command::new("flushall", -1, WRITE_ALL, Keys::NONE, |call, args| flush(call, args, None))
        .in_categories(Categories::DANGEROUS_KEYSPACE)
        .effect(KeyEffect::FlushAll)
        .doc("[ASYNC | SYNC]", "Empties every database."),
    Command::new("swapdb", 3, WRITE_ALL.union(Flags::FAST), Keys::NONE, swapdb)
        .in_categories(Categories::DANGEROUS_KEYSPACE)
        .effect(KeyEffect::FlushAll)
        .doc("index1 index2", "Swaps two databases."),
];

/// How far `DBSIZE` catches up with leases that the expiry task has not reached.
const CATCH_UP_TURNS: usize = 10_000;

fn dbsize(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    if call.context.is_direct() {
        call.keys.expire_due(CATCH_UP_TURNS);
    }
    call.reply.count(call.keys.totals().keys);
    Ok(())
}

fn flush(call: &mut Call, args: &[&[u8]], db: Option<usize>) -> CommandResult {
    if !args::is_flush_mode(&args[1..]) {
        return Err(Error::SYNTAX);
    }
    call.node.flush(call.keys, db);
    call.reply.ok();
    Ok(())
}

fn swapdb(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if call.in_cluster() {
        return Err(Error::new("ERR SWAPDB is not allowed in cluster mode"));
    }
    let one = args::small_integer(args[1]).map_err(|_| Error::new("ERR invalid first DB index"))?;
    let other =
        args::small_integer(args[2]).map_err(|_| Error::new("ERR invalid second DB index"))?;
    let (one, other) = (args::database(call, one)?, args::database(call, other)?);
    if one != other {
        call.node.replace_databases(
            call.keys,
            |db| db == one || db == other,
            |keys| keys.swap(one, other),
        );
    }
    call.reply.ok();
    Ok(())
}
