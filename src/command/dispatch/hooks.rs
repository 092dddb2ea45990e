//! Those who follow commands, and not only changes: monitors, tracking and the auditor.

use super::audit;
use super::call::Call;
use super::secrets;
use crate::command::table::Flags;
use crate::node::interest::Interest;

const FOLLOWING_CLIENTS: Interest = Interest::TRACKING.union(Interest::MONITORS);
pub const AFTER: Interest = FOLLOWING_CLIENTS.union(Interest::AUDIT);

#[inline(never)]
pub fn after(call: &mut Call, reply_start: usize) {
    if call.node.interests.any(FOLLOWING_CLIENTS) {
        tell_clients(call);
    }
    audit::executed(call, reply_start);
}

#[inline(never)]
fn tell_clients(call: &Call) {
    let is_script = call.row.flags.intersects(Flags::SCRIPT);
    if call.node.interests.any(Interest::MONITORS) && !is_script && !call.context.woken {
        feed_monitors(call);
    }
    if call.is_tracked() {
        call.row
            .keys
            .of(call.request)
            .for_each(|key| call.node.tracking.remember(key, call.session.client.id));
    }
}

pub fn feed_monitors(call: &Call) {
    if call.row.flags.contains(Flags::ADMIN) {
        return;
    }
    let shown = secrets::redacted(call.request);
    let source = if call.context.in_script { "lua" } else { &call.session.client.origin.address };
    call.node.monitors.feed(call.keys.now.micros, call.keys.db, source, &shown);
}
