//! A client's line in `CLIENT LIST` and `ACL LOG`.

use std::time::Instant;

use super::session::Session;
use crate::node::Node;
use crate::node::acl::DEFAULT_USER;
use crate::node::clients::{Activity, ClientHandle, Details};
use crate::node::tracking::Mode;

/// As the client last left its details.
pub fn line(node: &Node, client: &ClientHandle) -> String {
    let details = client.details.lock().clone();
    describe(node, client, &details)
}

/// For the client that is running `command`.
pub fn own_line(node: &Node, session: &Session, command: &'static str) -> String {
    let mut details = session.client.details.lock().clone();
    let (last_command, last_active) = (Some(command), Some(Instant::now()));
    details.activity = Activity { last_command, last_active, ..session.activity(details.activity) };
    describe(node, &session.client, &details)
}

fn describe(node: &Node, client: &ClientHandle, details: &Details) -> String {
    let (activity, tracker) = (details.activity, node.tracking.tracker(client.id));
    let flags = [
        ('O', activity.is_monitor),
        ('P', activity.is_subscriber()),
        ('x', activity.queued.is_some()),
        ('b', activity.is_delayed || node.waiters.is_parked(client.id)),
        ('t', tracker.is_some()),
        ('B', tracker.as_ref().is_some_and(|tracker| tracker.mode == Mode::Broadcast)),
        ('d', client.watch_broken.load(std::sync::atomic::Ordering::SeqCst)),
        ('U', client.origin.local_socket.is_none()),
        ('e', details.no_evict),
        ('T', details.no_touch),
    ];
    let flags: String = flags.into_iter().filter_map(|(letter, on)| on.then_some(letter)).collect();
    let [channels, patterns, shards] = activity.subscriptions;
    format!(
        "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={channels} psub={patterns} \
         ssub={shards} multi={} watch={} qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} obl=0 oll=0 omem={} tot-mem={} \
         events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={} tot-cmds={}",
        client.id,
        client.origin.address,
        client.origin.local_address,
        client.origin.descriptor,
        String::from_utf8_lossy(&details.name),
        client.connected.elapsed().as_secs(),
        activity.last_active.unwrap_or(client.connected).elapsed().as_secs(),
        if flags.is_empty() { "N" } else { &flags },
        activity.db,
        activity.queued.map_or(-1, |queued| queued as i64),
        activity.watched,
        activity.input_bytes,
        activity.queued_bytes,
        activity.output_bytes,
        activity.input_bytes + activity.queued_bytes + activity.output_bytes,
        if activity.output_bytes > 0 { "rw" } else { "r" },
        activity.last_command.unwrap_or("NULL"),
        String::from_utf8_lossy(details.user.as_deref().unwrap_or(DEFAULT_USER)),
        tracker.map_or(-1, |tracker| tracker.redirect_id()),
        client.protocol() as u8,
        String::from_utf8_lossy(&details.library_name),
        String::from_utf8_lossy(&details.library_version),
        activity.commands,
    )
}
