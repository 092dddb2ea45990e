//! Where a yard is, and how to log in: all that its clients need to be told.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::{Deserialize, Serialize};

use super::state::Yard;
use crate::command::Error;

#[derive(Serialize, Deserialize)]
pub struct Endpoints {
    /// Never empty.
    pub nodes: Vec<SocketAddr>,
    pub sentinels: Vec<SocketAddr>,
    pub control: Option<SocketAddr>,
    /// The first node's TLS port, be it its only one or not.
    pub tls: Option<SocketAddr>,
    /// That of `nodes` and `sentinels`.
    pub scheme: String,
    pub topology: Topology,
    /// Empty if there is none.
    pub password: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub enum Topology {
    Standalone,
    Cluster,
    Sentinel { master: String },
}

impl Yard {
    pub fn endpoints(&self) -> Result<Endpoints, &'static str> {
        let nodes: Vec<_> = self.node_addresses().into_iter().map(reachable).collect();
        if nodes.is_empty() {
            return Err("'run' needs TCP, but 'bind' is empty");
        }
        Ok(Endpoints {
            nodes,
            sentinels: self.addresses.sentinels.iter().copied().map(reachable).collect(),
            control: self.addresses.control.map(reachable),
            tls: self.tls_addresses().first().copied(),
            scheme: self.config.url_scheme().into(),
            topology: match self.config.sentinel.clone() {
                Some(master) => Topology::Sentinel { master },
                None if self.config.cluster => Topology::Cluster,
                None => Topology::Standalone,
            },
            password: self.config.password.clone(),
        })
    }

    pub(super) fn endpoints_json(&self) -> Result<String, Error> {
        let endpoints = self.endpoints().map_err(|reason| format!("ERR {reason}"))?;
        Ok(serde_json::to_string(&endpoints).expect("it has no map, so nothing in it can fail"))
    }

    /// One per node, whether or not it has a plain port too; none without TLS.
    pub fn tls_addresses(&self) -> Vec<SocketAddr> {
        match self.config.is_tls_only() {
            true => self.node_addresses(),
            false => self.addresses.extra_tls.clone(),
        }
    }
}

/// Listening on every address is not an address to dial.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    address
}
