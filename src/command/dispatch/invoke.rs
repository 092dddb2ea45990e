//! Calling a handler, and counting and reporting what it did.

use std::time::Instant;

use super::call::Call;
use super::{hooks, timing};
use crate::node::interest::Interest;

/// Calls the handler, whose arity has been checked, and writes its error if it has one.
#[inline(always)]
pub fn invoke(call: &mut Call, interests: Interest) {
    let start = call.reply.len();
    let stats = call.node.stats.command(call.row.id);
    let timed = if call.context.woken { None } else { stats.start(call.keys) };
    let started = timing::is_timed(call.row.flags, interests).then(Instant::now);
    if let Err(error) = (call.row.handler)(call, call.request) {
        call.reply.error(error);
    }
    if let Some(started) = timed {
        stats.finish(started);
    }
    if let Some(started) = started {
        timing::finish(call, started);
    }
    if let [b'-', error @ ..] = &call.reply.bytes()[start..] {
        stats.failed.add(1);
        // A script's own reply is counted, and mostly repeats the error of its last call.
        if !call.context.in_script {
            call.node.stats.count_error(error);
        }
    }
    if interests.intersects(hooks::AFTER) {
        hooks::after(call, start);
    }
}
