//! Calling a handler, and counting and reporting what it did.

use std::time::Instant;

use super::call::Call;
use super::{hooks, timing};
use crate::node::interest::Interest;

/// Calls the handler, whose arity has been checked, and writes its error if it has one.
#[inline(always)]
pub fn invoke(call: &mut Call, interests: Interest) {
    let start = call.reply.len();
    let is_sampled = !call.context.woken && call.node.stats.command(call.row.id).count(call.keys);
    let may_be_slow = timing::is_timed(call.row.flags, interests);
    if is_sampled || may_be_slow {
        time_handler(call, is_sampled, may_be_slow)
    } else {
        call_handler(call)
    }
    if call.reply.bytes().get(start) == Some(&b'-') {
        count_failure(call, start);
    }
    if interests.intersects(hooks::AFTER) {
        hooks::after(call, start);
    }
}

#[inline(always)]
fn call_handler(call: &mut Call) {
    if let Err(error) = (call.row.handler)(call, call.request) {
        call.reply.error(error);
    }
}

#[inline(never)]
fn time_handler(call: &mut Call, is_sampled: bool, may_be_slow: bool) {
    let started = Instant::now();
    call_handler(call);
    let ended = Instant::now();
    if is_sampled {
        call.node.stats.command(call.row.id).add_sample(ended - started);
    }
    if may_be_slow {
        timing::finish(call, started, ended);
    }
}

#[cold]
fn count_failure(call: &Call, reply_start: usize) {
    call.node.stats.command(call.row.id).failed.add(1);
    // A script's own reply is counted, and mostly repeats the error of its last call.
    if !call.context.in_script {
        call.node.stats.count_error(&call.reply.bytes()[reply_start + 1..]);
    }
}
