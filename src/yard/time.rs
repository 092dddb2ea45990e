//! Moving a yard's clocks, and ending single leases.

use std::sync::Arc;

use super::state::Yard;
use crate::audit::InjectedFault;
use crate::clock::LATEST_MS;
use crate::command::Error;
use crate::command::dispatch::blocked;
use crate::node::Node;
use crate::node::interest::Interest;
use crate::resp::OwnedArgs;
use crate::store::{Keyspace, ShardSet};

/// A node, with every shard held.
pub struct LockedNode<'n> {
    pub node: &'n Node,
    pub keys: Keyspace<'n>,
}

/// Does `work` with the nodes held, once no script is in the way. A script that has made its node
/// busy may never end, so that is an error unless the node has been told to halt it.
pub async fn with_locked<T>(
    nodes: &[Arc<Node>],
    work: impl FnOnce(&mut [LockedNode<'_>]) -> T,
) -> Result<T, Error> {
    loop {
        let (blocker, generation) = {
            let attempt = nodes.iter().map(|node| {
                let generation = node.stalled.generation();
                node.lock(ShardSet::ALL)
                    .map(|keys| LockedNode { node, keys })
                    .ok_or((node, generation))
            });
            match attempt.collect::<Result<Vec<_>, _>>() {
                Ok(mut locked) => {
                    let result = work(&mut locked);
                    for LockedNode { node, keys } in &mut locked {
                        blocked::serve_ready(node, keys);
                        node.store.alarm.wake();
                    }
                    return Ok(result);
                }
                Err(blocked) => blocked,
            }
        };
        if blocker.interests.any(Interest::BUSY) && !blocker.running.is_halted() {
            return Err(Error::busy(&blocker.running));
        }
        blocker.stalled.changed_since(generation).await;
    }
}

impl LockedNode<'_> {
    /// Reads the clock anew and lets all happen that is due. Gives the milliseconds to the next
    /// moment at which something may be.
    fn catch_up(&mut self) -> Option<i64> {
        let Self { node, keys } = self;
        keys.now = node.clock.now();
        keys.expire_due(usize::MAX);
        node.waiters.recheck_due(keys);
        blocked::serve_ready(node, keys);
        blocked::time_out_overdue(node, keys);
        let waits = [node.waiters.next_deadline_ms(), node.waiters.next_recheck_ms(keys)];
        let next_ms = waits.into_iter().flatten().chain(keys.next_turn_ms()).min()?;
        Some(next_ms - keys.now.passed_ms)
    }
}

impl Yard {
    pub async fn set_frozen(&self, frozen: bool) -> Result<(), Error> {
        with_locked(&self.nodes, |nodes| {
            let real_micros = self.shared.real_time.micros();
            for locked in nodes {
                locked.node.clock.set_frozen(frozen, real_micros);
                locked.catch_up();
            }
        })
        .await
    }

    /// Steps from deadline to deadline, so that each expiry, time-out and hand-over happens in
    /// order and at its own time.
    pub async fn advance(&self, node: Option<usize>, ms: i64) -> Result<(), Error> {
        let step_through = |nodes: &mut [LockedNode<'_>]| {
            if nodes.iter().any(|locked| ms > LATEST_MS - locked.keys.now.ms) {
                return Err(Error::new("ERR the clock cannot be moved past the year 9999"));
            }
            self.tell_auditor(InjectedFault::ClockAdvanced { node, ms });
            let mut left_ms = ms;
            // A running clock lets a deadline's millisecond finish. Left to real time, a lease of
            // just this length would outlast the move for a client that is quick.
            let mut may_finish_ms =
                ms > 0 && nodes.iter().any(|locked| locked.keys.now.is_running());
            loop {
                let next_ms = nodes.iter_mut().filter_map(LockedNode::catch_up).min();
                if left_ms == 0 && next_ms == Some(1) && std::mem::take(&mut may_finish_ms) {
                    left_ms = 1;
                }
                if left_ms == 0 {
                    return Ok(());
                }
                let step_ms = next_ms.unwrap_or(left_ms).clamp(1, left_ms);
                nodes.iter().for_each(|locked| locked.node.clock.advance(step_ms));
                left_ms -= step_ms;
            }
        };
        with_locked(self.one_or_all(node)?, step_through).await?
    }

    /// Whether any of the keys had a lease, or this field of them did.
    pub async fn end_leases(
        &self,
        node: Option<usize>,
        db: usize,
        keys: &OwnedArgs,
        field: Option<&[u8]>,
    ) -> Result<bool, Error> {
        with_locked(self.one_or_all(node)?, |nodes| {
            keys.args()
                .iter()
                .for_each(|key| self.tell_auditor(InjectedFault::LeaseEnded { key, field }));
            let mut ended = false;
            for locked in nodes {
                locked.keys.db = db;
                for key in keys.args() {
                    ended |= match field {
                        Some(field) => locked.keys.end_field_lease(key, field),
                        None => locked.keys.end_lease(key),
                    };
                }
            }
            ended
        })
        .await
    }

    pub(super) fn one_or_all(&self, node: Option<usize>) -> Result<&[Arc<Node>], Error> {
        let Some(number) = node else { return Ok(&self.nodes) };
        let missing = || {
            format!("ERR there is no node {number}; the last is {}", self.nodes.len() - 1).into()
        };
        self.nodes.get(number).map(std::slice::from_ref).ok_or_else(missing)
    }
}
