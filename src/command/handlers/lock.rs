//! The native lock: a string key with a lease, whose value is a fencing number.

use super::key::expiry;
use super::prelude::*;
use super::string;
use crate::node::waiters::Wants;
use crate::resp::parse_integer;
use crate::store::{Lease, Notification};

register!(Group::Lock, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("lock.acquire", -3, Flags::GROW_FAST.union(Flags::BLOCKING), Keys::FIRST, acquire)
        .effect(KeyEffect::LockAcquire)
        .doc(
            "key ttl-ms [WAIT ms]",
            "Takes a lock in order of arrival, and answers its fencing number.",
        ),
    Command::new("lock.extend", 4, Flags::WRITE_FAST, Keys::FIRST, extend)
        .effect(KeyEffect::LockExtend)
        .doc("key fence ttl-ms", "Gives the holder a new lease, counted from now."),
    Command::new("lock.release", 3, Flags::WRITE_FAST, Keys::FIRST, release)
        .effect(KeyEffect::LockRelease)
        .doc("key fence", "Releases the holder's lock to the longest waiter."),
    Command::new("lock.info", 2, Flags::READ_FAST, Keys::FIRST, info)
        .effect(KeyEffect::None)
        .doc("key", "Answers a lock's fence, lease and queue length."),
];

fn acquire(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let key = args[1];
    let deadline_ms = TimeUnit::Milliseconds.positive_deadline(call, args[2])?;
    let give_up_ms = match args[3..] {
        [] => None,
        [option, ms] if args::is(option, "wait") => args::timeout_ms(call, ms)?,
        _ => return Err(Error::SYNTAX),
    };
    // A script that has just freed the lock may not take it again ahead of the queue.
    let is_free = call.keys.string(key)?.is_none();
    if is_free && (call.context.woken || queue_length(call, key) == 0) {
        let fence = call.node.fences.next();
        string::set::store(
            call,
            key,
            itoa::Buffer::new().format(fence).as_bytes(),
            Lease::Until(deadline_ms),
        );
        call.reply.integer(fence);
    } else if give_up_ms.is_none() || !call.block(&[key], Wants::Lock, give_up_ms)? {
        call.reply.null();
    }
    Ok(())
}

fn extend(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let deadline_ms = TimeUnit::Milliseconds.positive_deadline(call, args[3])?;
    let holds = holds(call, args[1], args[2])?;
    if holds {
        expiry::renew(call, args[1], deadline_ms);
    }
    call.reply.integer(holds.into());
    Ok(())
}

fn release(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let holds = holds(call, args[1], args[2])?;
    if holds {
        call.keys.remove(args[1], Notification::DEL);
    }
    call.reply.integer(holds.into());
    Ok(())
}

/// A lock taken by `SET NX` has a fence only if its value is a number, and may have no lease.
fn info(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let key = args[1];
    let Some(token) = call.keys.string(key)? else {
        call.reply.null();
        return Ok(());
    };
    let waiters = queue_length(call, key);
    call.reply.map(3);
    call.reply.bulk("fence");
    match parse_integer(token) {
        Some(fence) => call.reply.integer(fence),
        None => call.reply.null(),
    }
    call.reply.bulk("ttl");
    call.reply.integer(
        call.keys
            .deadline_ms(key)
            .flatten()
            .map_or(-1, |deadline_ms| deadline_ms - call.keys.now.ms),
    );
    call.reply.bulk("waiters");
    call.reply.count(waiters);
    Ok(())
}

fn holds(call: &Call, key: &[u8], fence: &[u8]) -> Result<bool, Error> {
    args::integer(fence)?;
    Ok(call.keys.string(key)? == Some(fence))
}

fn queue_length(call: &Call, key: &[u8]) -> usize {
    call.node.waiters.queue_length(call.keys.db, key, Wants::Lock)
}
