//! Running a command: taking its shards, calling its handler, and serving whom it woke.

use super::session::{Effect, Session};
use super::table::{Flags, Row};
use super::{Admitted, Error, listeners, script_shards, wake};
use crate::node::Node;
use crate::node::topology::{Door, Topology};
use crate::node::waiters::{Waiter, Wants};
use crate::resp::{OwnedArgs, Reply};
use crate::script::Found;
use crate::store::{Keyspace, ShardSet};

/// How a command came to run. Only one that a client sent by itself can block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context {
    pub in_script: bool,
    pub in_transaction: bool,
    /// It was blocked, and its turn has come.
    pub woken: bool,
}

impl Context {
    pub fn is_direct(self) -> bool {
        self == Self::default()
    }
}

/// All that a handler works with.
pub struct Call<'a, 's> {
    pub node: &'a Node,
    pub keys: &'a mut Keyspace<'s>,
    pub session: &'a mut Session,
    pub reply: &'a mut Reply,
    pub row: &'static Row,
    pub request: &'a [&'a [u8]],
    /// The client's request as it came, if it runs straight from the input; else empty. For a
    /// script's call, that is the script's.
    pub wire: &'a [u8],
    pub context: Context,
    /// The script that the request names, if admission has found it already.
    pub script: Option<&'a Found>,
}

/// Runs or queues a request. False if its shards are held by a long script: nothing has happened,
/// and it is to be tried again when the node's gate changes.
#[inline]
pub fn run(
    node: &Node,
    session: &mut Session,
    admitted: &Admitted,
    request: &[&[u8]],
    wire: &[u8],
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
    let lagged = if session.door == Door::Replica { node.lagged.read().clone() } else { None };
    let keys = match &lagged {
        Some(store) => store.lock(shards, &node.clock, None, || node.has_slow_script()),
        None => node.lock(shards),
    };
    let Some(mut keys) = keys else { return false };
    // A node that is killed closes its clients and then takes its shards: none may write after.
    if session.peer.is_closed() {
        return true;
    }
    (keys.db, keys.client_id) = (session.db, Some(session.peer.id));
    let (context, script) = (Context::default(), admitted.script.as_ref());
    Call { node, keys: &mut keys, session, reply, row, request, wire, context, script }.execute();
    session.db = keys.db;
    if session.caching_given && session.transaction.is_none() && row.first_word() != "client" {
        session.caching_given = false;
    }
    wake::serve_ready(node, &mut keys);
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

impl Call<'_, '_> {
    /// Calls the handler, whose arity has been checked, and writes its error if it has one.
    #[inline(always)]
    pub fn execute(&mut self) {
        let interests = self.node.interests.get();
        if interests.intersects(listeners::BEFORE) {
            listeners::before(self);
        }
        let start = self.reply.len();
        let stats = &self.node.stats.commands[self.row.id];
        let timed = if self.context.woken { None } else { stats.start(self.keys) };
        if let Err(error) = (self.row.handler)(self, self.request) {
            self.reply.error(error);
        }
        if let Some(started) = timed {
            stats.finish(started);
        }
        if let [b'-', error @ ..] = &self.reply.bytes()[start..] {
            stats.failed.add(1);
            // A script's own reply is counted, and mostly repeats the error of its last call.
            if !self.context.in_script {
                self.node.stats.count_error(error);
            }
        }
        if interests.intersects(listeners::AFTER) {
            listeners::after(self, start);
        }
    }

    /// Parks the client until one of `keys` is what it wants; the handler is then run again. False
    /// where nothing may block, and the handler must answer as if its time were up.
    pub fn block(
        &mut self,
        keys: &[&[u8]],
        wants: Wants,
        deadline_ms: Option<i64>,
    ) -> Result<bool, Error> {
        if !self.context.is_direct() {
            return Ok(false);
        }
        self.node.waiters.park(Waiter {
            peer: self.session.peer.clone(),
            db: self.keys.db,
            keys: OwnedArgs::new(keys),
            wants,
            deadline_ms,
            request: OwnedArgs::new(self.request),
            shards: self.row.keys.shards(self.request),
        });
        self.node.store.alarm.ring_by(deadline_ms);
        self.session.effect = Some(Effect::Blocked);
        Ok(true)
    }

    pub fn in_cluster(&self) -> bool {
        matches!(self.node.topology(), Topology::Cluster(_))
    }
}
