//! One command as it runs: all that its handler is given.

use super::session::{Effect, Session};
use crate::command::error::Error;
use crate::command::table::{Flags, Row};
use crate::node::Node;
use crate::node::interest::Interest;
use crate::node::topology::{ListenerRole, Topology};
use crate::node::tracking::Mode;
use crate::node::waiters::{StreamRead, Waiter, Wants};
use crate::resp::{OwnedArgs, Reply};
use crate::script::Found;
use crate::store::Keyspace;
use crate::store::collection::stream::Cursor;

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
    pub context: Context,
    /// The script that the request names, if admission has found it already.
    pub script: Option<&'a Found>,
}

impl Call<'_, '_> {
    /// Parks the client until one of `keys` is what it wants; the handler is then run again. False
    /// where nothing may block, and the handler must answer as if its time were up.
    pub fn block(
        &mut self,
        keys: &[&[u8]],
        wants: Wants,
        deadline_ms: Option<i64>,
    ) -> Result<bool, Error> {
        Ok(self.park(keys, wants, deadline_ms, self.request, None))
    }

    /// As `block`, until one of the streams has something for its cursor. `request` is then run.
    pub fn block_on_streams(
        &mut self,
        request: &[&[u8]],
        cursors: Vec<Cursor>,
        deadline_ms: Option<i64>,
    ) -> bool {
        let keys: Vec<_> = self.row.keys.of(request).collect();
        let on_replica = self.session.role == ListenerRole::Replica;
        let read = StreamRead { cursors, on_replica, is_tracked: self.is_tracked() };
        self.park(&keys, Wants::Stream, deadline_ms, request, Some(Box::new(read)))
    }

    /// Has a key's waiters looked at after a change that the store does not announce as one.
    pub fn recheck_waiters(&mut self, key: &[u8]) {
        let db = self.keys.db;
        if self.node.interests.any(Interest::WAITERS) && self.node.waiters.is_awaited(db, key) {
            self.keys.ready.push_back((db, key.into()));
        }
    }

    /// Whether the client is to be told when the keys that this command reads change.
    pub fn is_tracked(&self) -> bool {
        let remembers = match self.session.tracking {
            None | Some(Mode::Broadcast) => false,
            Some(Mode::EveryRead) => true,
            Some(Mode::OptIn) => self.session.caching_given,
            Some(Mode::OptOut) => !self.session.caching_given,
        };
        let flags = self.row.flags;
        remembers && flags.contains(Flags::READONLY) && !flags.intersects(Flags::SCRIPT)
    }

    fn park(
        &mut self,
        keys: &[&[u8]],
        wants: Wants,
        deadline_ms: Option<i64>,
        request: &[&[u8]],
        stream_read: Option<Box<StreamRead>>,
    ) -> bool {
        if !self.context.is_direct() {
            return false;
        }
        self.node.waiters.park(Waiter {
            client: self.session.client.clone(),
            db: self.keys.db,
            keys: OwnedArgs::new(keys),
            wants,
            deadline_ms,
            request: OwnedArgs::new(request),
            shards: self.row.keys.shards(request),
            stream_read,
            sender: self.session.sender.clone(),
        });
        self.node.store.alarm.ring_by(deadline_ms);
        self.session.effect = Some(Effect::Blocked);
        true
    }

    pub fn in_cluster(&self) -> bool {
        matches!(self.node.topology(), Topology::Cluster(_))
    }
}
