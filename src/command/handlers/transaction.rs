//! `MULTI`, `EXEC` and `WATCH`.

use std::sync::atomic::Ordering;

use super::prelude::*;
use crate::command::dispatch::permission::{self, Route};
use crate::command::dispatch::session::Transaction;
use crate::command::dispatch::{Context, blocked};

const QUICK: Flags = Flags::NOSCRIPT.union(Flags::FAST).union(Flags::ALLOW_BUSY);
const AT_ONCE: Flags = QUICK.union(Flags::UNQUEUED);

register!(Group::Transactions, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("multi", 1, AT_ONCE, Keys::NONE, multi).doc("", "Starts queueing commands."),
    Command::new(
        "exec",
        1,
        Flags::NOSCRIPT.union(Flags::UNQUEUED).union(Flags::EXEC),
        Keys::NONE,
        exec,
    )
    .effect(KeyEffect::Exec)
    .doc("", "Runs the queued commands as one, unless a watched key has changed."),
    Command::new("discard", 1, AT_ONCE, Keys::NONE, discard)
        .effect(KeyEffect::Unwatch)
        .doc("", "Drops the queued commands."),
    Command::new("watch", -2, AT_ONCE, Keys::ALL, watch)
        .uses(KeyFlags::PROBES)
        .effect(KeyEffect::Watch)
        .doc("key [key ...]", "Makes EXEC depend on keys staying as they are."),
    Command::new("unwatch", 1, QUICK, Keys::NONE, unwatch)
        .effect(KeyEffect::Unwatch)
        .doc("", "Forgets the watched keys."),
];

fn multi(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    if call.session.transaction.is_some() {
        return Err(Error::new("ERR MULTI calls can not be nested"));
    }
    call.session.transaction = Some(Transaction::default());
    call.reply.ok();
    Ok(())
}

fn exec(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let transaction =
        call.session.transaction.take().ok_or(Error::new("ERR EXEC without MULTI"))?;
    // A lease that has ended breaks a watch, whether or not the wheel has got to it.
    for (db, key) in &call.session.watched {
        call.keys.in_db(*db, |keys| keys.expire_if_due(key));
    }
    blocked::serve_ready(call.node, call.keys);
    let broken = call.session.client.watch_broken.load(Ordering::SeqCst);
    call.session.unwatch(call.node);
    if transaction.aborted {
        return Err(Error::new("EXECABORT Transaction discarded because of previous errors."));
    }
    if broken {
        call.reply.null_array();
        return Ok(());
    }
    call.reply.array(transaction.queued.len());
    let context = Context { in_transaction: true, ..Context::default() };
    for (row, request) in &transaction.queued {
        let (node, request) = (call.node, &request.args());
        call.session.refresh_config(node);
        if let Err(error) = permission::check(node, call.session, row, request, Route::Exec) {
            node.stats.count_error(error.as_ref());
            call.reply.error(error);
            continue;
        }
        Call {
            node,
            keys: call.keys,
            session: call.session,
            reply: call.reply,
            row,
            request,
            context,
            script: None,
        }
        .execute();
        if call.reply.overflowed() {
            call.session.client.close();
        }
    }
    Ok(())
}

fn discard(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    if call.session.transaction.is_none() {
        return Err(Error::new("ERR DISCARD without MULTI"));
    }
    call.session.discard(call.node);
    call.reply.ok();
    Ok(())
}

fn watch(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if call.session.transaction.is_some() {
        return Err(Error::new("ERR WATCH inside MULTI is not allowed"));
    }
    for &key in &args[1..] {
        // A lease that ended before the watch began must not break it.
        call.keys.expire_if_due(key);
        if call.node.watches.add(call.keys.db, key, &call.session.client) {
            call.session.watched.push((call.keys.db, key.into()));
        }
    }
    call.reply.ok();
    Ok(())
}

fn unwatch(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.session.unwatch(call.node);
    call.reply.ok();
    Ok(())
}
