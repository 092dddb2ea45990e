//! What surrounds one yard's locks: its clock, its nodes and its test.

use foldhash::HashSet;

use crate::audit::event::{EventId, KeyId, TestId, YardId};
use crate::audit::history::FaultRecord;
use crate::audit::recognize::{Evidence, Pattern};

#[derive(Clone, Default)]
pub struct NodeState {
    /// How far its clock is ahead of the yard's.
    pub skew_ms: i64,
    /// The first event that its replica lacks.
    pub lagging_since: Option<EventId>,
    /// The latest thing that can end a lease on it early: a jump of its clock, or a failover.
    pub fault: Option<FaultRecord>,
}

#[derive(Default)]
pub struct Surroundings {
    pub yard: YardId,
    pub test: TestId,
    /// On the yard's clock, as of the latest thing that happened.
    pub now_ms: i64,
    /// 1 for a single server, and for a cluster.
    pub independent_nodes: usize,
    pub nodes: Vec<NodeState>,
    /// The latest move of the whole clock, or pause of a node.
    pub delay: Option<FaultRecord>,
    /// The databases in which locks have been taken.
    pub dbs: Vec<usize>,
    /// The small numbers that counters have come to, which as tokens may be fences.
    pub totals: HashSet<i64>,
}

impl Surroundings {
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

    /// Whether `other` has the name of this key of this database, in any database that has locks.
    pub fn has_in_some_db(&self, (key, db): (KeyId, usize), other: KeyId) -> bool {
        self.dbs.iter().any(|other_db| key.in_db(db).in_db(*other_db) == other)
    }

    /// How many nodes make a holder. A program may use each node as a server of its own.
    #[inline]
    pub fn quorum(&self, pattern: &Pattern) -> usize {
        if pattern.has(Evidence::REDLOCK) { self.independent_nodes / 2 + 1 } else { 1 }
    }
}
