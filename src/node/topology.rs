//! How a node stands to the others: alone, in a cluster, or watched by Sentinels.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use parking_lot::RwLock;

use super::channels::Channels;
use crate::config::{Config, EndpointType};
use crate::store::SLOTS;

/// Redis's nodes talk to each other on their port plus this, and clients parse it.
const BUS_PORT_OFFSET: u32 = 10_000;

/// A node's settings as they are now, for the others to read what it announces.
pub type LiveConfig = Arc<RwLock<Arc<Config>>>;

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
    /// The same as `port`, unless it has one for each.
    pub tls_port: u16,
    pub config: LiveConfig,
    pub channels: Arc<Channels>,
    pub is_up: AtomicBool,
}

/// How clients are told to reach a member.
pub struct MemberAddress {
    pub ip: String,
    pub hostname: Option<String>,
    pub port: u16,
    pub bus_port: u32,
}

impl Member {
    /// `dialled` is the address that the client used, which stands where none is announced.
    pub fn address(&self, dialled: &str, is_tls: bool) -> MemberAddress {
        let announce = &self.config.read().announce;
        let (ip, plain_port) = announce.cluster.address(0, dialled, self.port);
        let port = match announce.cluster_tls_port {
            _ if !is_tls => plain_port,
            0 if self.tls_port == self.port => plain_port,
            0 => self.tls_port,
            announced => announced,
        };
        let bus_port = match announce.cluster_bus_port {
            0 => u32::from(self.port) + BUS_PORT_OFFSET,
            announced => announced.into(),
        };
        MemberAddress { ip, hostname: announce.cluster_hostname.clone(), port, bus_port }
    }
}

impl MemberAddress {
    pub fn endpoint(&self, preferred: EndpointType) -> Option<&str> {
        match preferred {
            EndpointType::Ip => Some(&self.ip),
            EndpointType::Hostname => Some(self.hostname.as_deref().unwrap_or("?")),
            EndpointType::Unknown => None,
        }
    }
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
    /// One for each of `data_ports`.
    pub run_ids: [String; 2],
    /// Each one's id and port.
    pub sentinels: Vec<(String, u16)>,
    /// The master's.
    pub config: LiveConfig,
    pub failovers: AtomicU64,
    pub is_up: AtomicBool,
    pub is_lagging: AtomicBool,
}

impl SentinelGroup {
    pub fn master_port(&self) -> u16 {
        self.data_ports[self.index_of(ListenerRole::Master)]
    }

    pub fn replica_port(&self) -> u16 {
        self.data_ports[self.index_of(ListenerRole::Replica)]
    }

    /// The host and port that clients are given for the master or the replica.
    pub fn address(&self, role: ListenerRole, dialled: &str) -> (String, u16) {
        let index = self.index_of(role);
        self.config.read().announce.replica.address(index, dialled, self.data_ports[index])
    }

    pub fn sentinel_address(&self, index: usize, dialled: &str) -> (String, u16) {
        self.config.read().announce.sentinel.address(index, dialled, self.sentinels[index].1)
    }

    /// The master's or the replica's.
    pub fn run_id(&self, role: ListenerRole) -> &str {
        &self.run_ids[self.index_of(role)]
    }

    pub fn sentinel_id(&self, port: u16) -> Option<&str> {
        self.sentinels.iter().find(|(_, own)| *own == port).map(|(id, _)| id.as_str())
    }

    fn index_of(&self, role: ListenerRole) -> usize {
        (self.failovers.load(SeqCst) as usize + usize::from(role == ListenerRole::Replica)) % 2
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
                tls_port: port,
                config: Arc::default(),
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
