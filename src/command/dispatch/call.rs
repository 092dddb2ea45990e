//! One command as it runs: all that its handler is given.

use super::session::{Effect, Session};
use crate::command::error::Error;
use crate::command::table::Row;
use crate::node::Node;
use crate::node::topology::Topology;
use crate::node::waiters::{Waiter, Wants};
use crate::resp::{OwnedArgs, Reply};
use crate::script::Found;
use crate::store::Keyspace;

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

impl Call<'_, '_> {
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
            client: self.session.client.clone(),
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
