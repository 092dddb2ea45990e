//! Running a client's request: taking its shards, executing it, and serving whom it woke.

use super::admission::Admitted;
use super::call::{Call, Context};
use super::session::Session;
use super::{blocked, script_shards};
use crate::command::table::{Flags, Row};
use crate::node::Node;
use crate::node::topology::ListenerRole;
use crate::resp::{OwnedArgs, Reply};
use crate::store::ShardSet;

/// Runs or queues a request. False if its shards are held by a long script: nothing has happened,
/// and it is to be tried again when the node retries its stalled requests. The clock must have
/// caught up since the request arrived.
#[inline]
pub fn run(
    node: &Node,
    session: &mut Session,
    admitted: &Admitted,
    request: &[&[u8]],
    reply: &mut Reply,
) -> bool {
    let row = admitted.row;
    if let Some(transaction) =
        session.transaction.as_mut().filter(|_| !row.flags.contains(Flags::UNQUEUED))
    {
        let request = OwnedArgs::new(request);
        transaction.bytes += request.heap_bytes() + size_of::<(&Row, OwnedArgs)>();
        transaction.queued.push((row, request));
        reply.status("QUEUED");
        return true;
    }
    let shards = shards_for(session, admitted, request);
    let lagged =
        if session.role == ListenerRole::Replica { node.lagged.read().clone() } else { None };
    let Some(mut keys) = node.lock_own_or(lagged.as_deref(), shards) else { return false };
    // A node that is killed closes its clients and then takes its shards: none may write after.
    if session.client.is_closed() {
        return true;
    }
    (keys.db, keys.client_id) = (session.db, Some(session.client.id));
    keys.stamping = session.stamping;
    let (context, script) = (Context::default(), admitted.script.as_ref());
    Call { node, keys: &mut keys, session, reply, row, request, context, script }.execute();
    session.db = keys.db;
    if session.caching_given && session.transaction.is_none() && row.first_word() != "client" {
        session.caching_given = false;
    }
    blocked::serve_ready(node, &mut keys);
    true
}

#[inline]
fn shards_for(session: &Session, admitted: &Admitted, request: &[&[u8]]) -> ShardSet {
    let row = admitted.row;
    if !row.flags.intersects(Flags::ALL_SHARDS | Flags::SCRIPT | Flags::EXEC) {
        return row.keys.shards(request);
    }
    let whole = Flags::ALL_SHARDS | Flags::SCRIPT;
    match &admitted.script {
        Some(script) => script_shards::shards(script, request),
        None if row.flags.intersects(whole) => ShardSet::ALL,
        None if session
            .queued_for(row)
            .iter()
            .any(|(queued, _)| queued.flags.intersects(whole)) =>
        {
            ShardSet::ALL
        }
        None => {
            let watched = session.watched.iter().map(|(_, key)| &**key);
            ShardSet::of(session.keys_of(row, request).into_iter().chain(watched))
        }
    }
}
