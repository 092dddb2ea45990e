//! Which ports a yard has. All are bound before any is served, so that a start fails whole.

use std::net::SocketAddr;

use socket2::Socket;

use crate::config::Config;
use crate::os;
use crate::server::{self, BindError};

const SENTINELS: usize = 3;

/// Where a client on this machine reaches a yard.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    /// One per node or, under Sentinel, the first master's and the first replica's.
    pub data: Vec<SocketAddr>,
    /// One per node, where it has a TLS port beside a plain one.
    pub extra_tls: Vec<SocketAddr>,
    pub sentinels: Vec<SocketAddr>,
    pub control: Option<SocketAddr>,
}

/// Each port has a socket for each address in `bind`.
#[derive(Default)]
pub struct Sockets {
    pub data: Vec<Vec<Socket>>,
    pub extra_tls: Vec<Vec<Socket>>,
    pub sentinels: Vec<Vec<Socket>>,
    pub control: Option<Vec<Socket>>,
    pub unix: Option<Socket>,
}

impl Sockets {
    pub fn bind(config: &Config) -> Result<Self, BindError> {
        let mut sockets = Self::default();
        if config.listens_on_tcp() {
            let (data, sentinels) =
                if config.sentinel.is_some() { (2, SENTINELS) } else { (config.nodes, 0) };
            sockets.data = bind_ports(config, config.first_port(), data + sentinels)?;
            sockets.sentinels = sockets.data.split_off(data);
            if let Some(first) = config.first_extra_tls_port() {
                sockets.extra_tls = bind_ports(config, first, data)?;
            }
        }
        sockets.control =
            config.control_port.map(|port| server::bind_tcp(config, port)).transpose()?;
        sockets.unix =
            config.unix_socket.as_ref().map(|path| server::bind_unix(config, path)).transpose()?;
        Ok(sockets)
    }

    pub fn addresses(&self) -> Addresses {
        let reachable = |port: &Vec<Socket>| os::reachable(os::local_address(&port[0]));
        Addresses {
            data: self.data.iter().map(reachable).collect(),
            extra_tls: self.extra_tls.iter().map(reachable).collect(),
            sentinels: self.sentinels.iter().map(reachable).collect(),
            control: self.control.as_ref().map(reachable),
        }
    }
}

/// Counts up from `first` or, if that is 0, picks free ones.
fn bind_ports(config: &Config, first: u16, count: usize) -> Result<Vec<Vec<Socket>>, BindError> {
    let port = |offset| if first == 0 { 0 } else { first + offset as u16 };
    (0..count).map(|offset| server::bind_tcp(config, port(offset))).collect()
}
