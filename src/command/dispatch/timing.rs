//! Timing commands for the slow log.
//!
//! Reading the clock twice costs a tenth of what taking a lock does. So a command that takes
//! constant time is timed only while the threshold is low enough to catch one.

use std::time::Instant;

use super::call::Call;
use super::secrets;
use super::session::Effect;
use crate::command::table::Flags;
use crate::node::interest::Interest;
use crate::node::slow_log::SlowCommand;

/// A script times itself once it runs long, and a transaction's commands are logged one by one.
const NOT_TIMED: Flags = Flags::FAST.union(Flags::UNTIMED).union(Flags::SCRIPT).union(Flags::EXEC);

#[inline(always)]
pub fn is_timed(flags: Flags, interests: Interest) -> bool {
    !flags.intersects(NOT_TIMED) || interests.contains(Interest::TIMING_ALL)
}

/// For a script, which found at `started` that it may take long.
pub fn finish_script(call: &mut Call, started: Instant) {
    if !is_timed(call.row.flags, call.node.interests.get()) {
        finish(call, started, Instant::now());
    }
}

pub fn finish(call: &mut Call, started: Instant, now: Instant) {
    call.node.clock.catch_up(now);
    let micros = (now - started).as_micros() as u64;
    // The threshold that counts is the one that this command may have just set.
    if call.row.flags.contains(Flags::ADMIN) {
        call.session.refresh_config(call.node);
    }
    let options = &call.session.config.slow_log;
    let is_slow = u64::try_from(options.threshold_micros).is_ok_and(|least| micros >= least);
    let will_run_again = matches!(call.session.effect, Some(Effect::Blocked));
    if !is_slow || will_run_again || call.row.flags.contains(Flags::EXEC) {
        return;
    }
    let (client_address, client_name) = match call.context.in_script {
        true => Default::default(),
        false => (call.session.client.origin.address.clone(), call.session.name.clone()),
    };
    call.node.stats.command(call.row.id).slow.add(micros);
    let request = &secrets::redacted(call.request);
    let unix_seconds = call.keys.now.ms / 1000;
    let command = SlowCommand { unix_seconds, micros, client_address, client_name };
    call.node.slow_log.add(command, request, options);
}
