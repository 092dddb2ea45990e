//! The task that ends a node's leases and waits on time. It sleeps until the next deadline.

use std::sync::Arc;
use std::time::Duration;

use crate::command::dispatch::blocked;
use crate::node::Node;
use crate::store::{SHARDS, ShardSet};

/// Wheel turns under one hold of a shard: some tens of microseconds.
const TURNS_PER_SLICE: usize = 256;
/// Timers take no span beyond a few years.
const SLEEP_MAX: Duration = Duration::from_secs(86_400);

pub async fn expire_leases(node: Arc<Node>) {
    let alarm = &node.store.alarm;
    // Shards still to sweep: a long script may hold some, and must not hold up the others.
    let mut unswept = Vec::new();
    loop {
        let generation = node.stalled.generation();
        if alarm.take_if_passed(node.clock.now().passed_ms) {
            node.note_peak_bytes();
            unswept = (0..SHARDS).collect();
        }
        for shard in std::mem::take(&mut unswept) {
            let mut finished = sweep_slice(&node, shard);
            while finished == Some(false) {
                tokio::task::yield_now().await;
                finished = sweep_slice(&node, shard);
            }
            unswept.extend(finished.is_none().then_some(shard));
        }
        if let Some(mut keys) = node.lock(ShardSet::NONE) {
            blocked::time_out_overdue(&node, &mut keys);
        }
        alarm.ring_by(node.waiters.next_deadline_ms());
        let span =
            alarm.deadline_ms().and_then(|deadline_ms| node.clock.now().until_passed(deadline_ms));
        tokio::select! {
            () = alarm.moved() => {}
            () = tokio::time::sleep(span.unwrap_or_default().min(SLEEP_MAX)), if span.is_some() => {}
            () = node.stalled.changed_since(generation), if !unswept.is_empty() => {}
        }
    }
}

/// Whether all that was due has ended; `None` if a long script has the shard.
fn sweep_slice(node: &Node, shard: usize) -> Option<bool> {
    let mut keys = node.lock(ShardSet::one(shard))?;
    let finished = keys.expire_due(TURNS_PER_SLICE);
    node.waiters.recheck_due(&mut keys);
    blocked::serve_ready(node, &mut keys);
    if finished {
        node.store.alarm.ring_by(node.waiters.next_recheck_ms(&keys));
        node.store.alarm.ring_by(keys.next_turn_ms());
    }
    Some(finished)
}
