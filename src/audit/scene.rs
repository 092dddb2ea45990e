//! What surrounds one yard's locks: its clock, its nodes and its test.

use std::sync::Arc;

use super::hold::Lock;
use super::ids::{Connection, EventId, KeyId};
use super::journal::Event;
use super::ledger::Case;
use super::pattern::{Pattern, Seen};
use super::report::{Action, Form};
use super::step::Touch;

/// Something done to the yard, and the first event after it.
#[derive(Clone)]
pub struct Upset {
    pub before_event: EventId,
    pub at_ms: i64,
    pub what: Arc<str>,
}

#[derive(Clone, Default)]
pub struct NodeState {
    /// How far its clock is ahead of the yard's.
    pub skew_ms: i64,
    /// The first event that its replica lacks.
    pub lagging_since: Option<EventId>,
    /// The latest thing that can end a lease on it early: a jump of its clock, or a failover.
    pub upset: Option<Upset>,
}

#[derive(Default)]
pub struct Scene {
    pub scope: u32,
    /// Changes whenever a test ends. No two yards have the same.
    pub epoch: u64,
    pub case: Case,
    /// On the yard's clock, as of the latest thing that happened.
    pub now_ms: i64,
    /// 1 for a single server, and for a cluster.
    pub independent_nodes: usize,
    pub nodes: Vec<NodeState>,
    /// The latest move of the whole clock, or pause of a node.
    pub delay: Option<Upset>,
    /// The small numbers that counters have come to, which as tokens may be fences.
    pub totals: foldhash::HashSet<i64>,
}

impl Scene {
    pub fn node_mut(&mut self, node: usize) -> &mut NodeState {
        if self.nodes.len() <= node {
            self.nodes.resize(node + 1, NodeState::default());
        }
        &mut self.nodes[node]
    }

    #[inline]
    pub fn yard_time(&self, node: usize, node_ms: i64) -> i64 {
        node_ms.saturating_sub(self.nodes.get(node).map_or(0, |node| node.skew_ms))
    }

    pub fn has_independent_nodes(&self) -> bool {
        self.independent_nodes > 1
    }

    /// How many nodes make a holder. A program may use each node as a server of its own.
    #[inline]
    pub fn quorum(&self, pattern: &Pattern) -> usize {
        if pattern.has(Seen::REDLOCK) { self.independent_nodes / 2 + 1 } else { 1 }
    }

    #[inline]
    pub fn event_of(
        &self,
        touch: &Touch,
        connection: Connection,
        lock: &Lock,
        action: Action,
    ) -> Event {
        let blank = self.event(touch.key, lock, action);
        Event { connection, form: touch.form, token: touch.offered_id(), ..blank }
    }

    /// An event now, with nothing yet said of who or what.
    #[inline]
    pub fn event(&self, key: KeyId, lock: &Lock, action: Action) -> Event {
        Event {
            at_ms: self.now_ms,
            key,
            pattern: lock.pattern,
            scope: self.scope,
            db: lock.db as u32,
            connection: Connection::default(),
            action,
            form: Form::String,
            hold: 0,
            victim: 0,
            token: None,
            lease_until_ms: None,
            ends: false,
            shared: false,
            quorum: 1,
        }
    }
}
