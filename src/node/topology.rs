//! How a node stands to the others: alone, in a cluster, or watched by Sentinels.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use super::channels::Channels;
use crate::store::SLOTS;

pub enum Topology {
    Standalone,
    Cluster(Arc<Cluster>),
    /// Shared by the master and by the node that answers for its Sentinels.
    Sentinel(Arc<SentinelGroup>),
}

/// What a port is for, and so what its clients may send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListenerRole {
    Master,
    Replica,
    Sentinel,
    Control,
}

/// Forty hex digits, as Redis names a process or a cluster node.
pub fn random_id() -> String {
    std::iter::repeat_with(|| fastrand::digit(16)).take(40).collect()
}

pub struct Cluster {
    pub members: Vec<Member>,
}

pub struct Member {
    pub id: String,
    pub port: u16,
    pub channels: Arc<Channels>,
    pub is_up: AtomicBool,
}

impl Cluster {
    /// The even split that `redis-cli --cluster create` makes.
    pub fn slots_of(&self, member: usize) -> RangeInclusive<usize> {
        let start =
            |member: usize| (2 * member * SLOTS + self.members.len()) / (2 * self.members.len());
        start(member)..=start(member + 1) - 1
    }

    pub fn owner(&self, slot: usize) -> usize {
        let guess = slot * self.members.len() / SLOTS;
        if self.slots_of(guess).contains(&slot) { guess } else { guess + 1 }
    }
}

pub struct SentinelGroup {
    pub master_name: String,
    /// The master's and the replica's at the start; each failover swaps them.
    pub data_ports: [u16; 2],
    pub sentinels: Vec<(String, u16)>,
    pub failovers: AtomicU64,
    pub is_up: AtomicBool,
    pub is_lagging: AtomicBool,
}

impl SentinelGroup {
    pub fn master_port(&self) -> u16 {
        self.data_ports[self.failovers.load(SeqCst) as usize % 2]
    }

    pub fn replica_port(&self) -> u16 {
        self.data_ports[1 - self.failovers.load(SeqCst) as usize % 2]
    }

    /// How many other Sentinels must agree that the master is down.
    pub fn quorum(&self) -> usize {
        self.sentinels.len() / 2 + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_slot_has_one_owner() {
        for size in 1..=9 {
            let member = |port| Member {
                id: random_id(),
                port,
                channels: Arc::default(),
                is_up: true.into(),
            };
            let cluster = Cluster { members: (0..size).map(member).collect() };
            let owned = (0..size.into())
                .flat_map(|member| cluster.slots_of(member).map(move |slot| (slot, member)));
            assert!(owned.eq((0..SLOTS).map(|slot| (slot, cluster.owner(slot)))));
        }
    }
}
