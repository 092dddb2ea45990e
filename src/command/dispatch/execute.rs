//! Executing one command with its shards held, for a client, a transaction or a script.

use super::call::Call;
use super::invoke::invoke;
use super::{blocked, hooks};
use crate::command::table::Flags;
use crate::node::interest::Interest;
use crate::store::Notification;

const CARE_ABOUT_EXPIRY: Interest = Interest::WAITERS
    .union(Interest::NOTIFY)
    .union(Interest::TRACKING)
    .union(Interest::FIELD_LEASES);
const BEFORE: Interest = CARE_ABOUT_EXPIRY.union(Interest::MONITORS);

impl Call<'_, '_> {
    #[inline(always)]
    pub fn execute(&mut self) {
        let interests = self.node.interests.get();
        if interests.intersects(BEFORE) {
            before(self);
        }
        invoke(self, interests);
    }
}

#[inline(never)]
fn before(call: &mut Call) {
    let interests = call.node.interests.get();
    let is_script = call.row.flags.intersects(Flags::SCRIPT);
    if is_script && interests.contains(Interest::MONITORS) {
        hooks::feed_monitors(call);
    }
    if is_script || !interests.intersects(CARE_ABOUT_EXPIRY) {
        return;
    }
    for key in call.row.keys.of(call.request) {
        // A lease that has ended goes to its longest waiter before this command can see it free.
        // Fields whose leases have ended go here too, so no handler meets one.
        if call.keys.expire_if_due(key) {
            blocked::serve_key(call.node, call.keys, key);
        }
        if interests.contains(Interest::NOTIFY)
            && call.row.flags.contains(Flags::READONLY)
            && !call.keys.exists(key)
        {
            call.keys.announce(key, Notification::MISS);
        }
    }
}
