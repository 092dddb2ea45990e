//! The addresses that clients are given in place of the real ones, as behind a port mapping.

#[derive(Clone, Debug, Default)]
pub struct Announce {
    pub cluster: Announced,
    pub cluster_hostname: Option<String>,
    /// 0 for none.
    pub cluster_bus_port: u16,
    /// For clients that come over TLS, in place of `cluster.port`. 0 for none.
    pub cluster_tls_port: u16,
    pub cluster_endpoint: EndpointType,
    /// For the master and the replica that Sentinels watch.
    pub replica: Announced,
    pub sentinel: Announced,
}

#[derive(Clone, Debug, Default)]
pub struct Announced {
    pub ip: Option<String>,
    /// That of the first port of its kind, from which the others count up. 0 for none.
    pub port: u16,
}

/// What a cluster's clients are told to connect to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EndpointType {
    #[default]
    Ip,
    Hostname,
    /// The host that they used before.
    Unknown,
}

impl Announce {
    /// For one node of a cluster, which `CONFIG SET` can then change alone.
    pub fn for_node(&self, number: usize) -> Self {
        let mut own = self.clone();
        own.cluster.port = count_up(self.cluster.port, number).unwrap_or(0);
        own.cluster_tls_port = count_up(self.cluster_tls_port, number).unwrap_or(0);
        own.cluster_bus_port = count_up(self.cluster_bus_port, number).unwrap_or(0);
        own
    }

    /// For a private yard: no mapping leads to its ports.
    pub fn without_ports(&self) -> Self {
        let mut own = self.clone();
        (own.cluster.port, own.cluster_bus_port, own.replica.port, own.sentinel.port) =
            (0, 0, 0, 0);
        own.cluster_tls_port = 0;
        own
    }
}

impl Announced {
    /// The host and port to give for the `index`th port of its kind.
    pub fn address(&self, index: usize, real_host: &str, real_port: u16) -> (String, u16) {
        let host = self.ip.as_deref().unwrap_or(real_host);
        (host.into(), count_up(self.port, index).unwrap_or(real_port))
    }
}

fn count_up(first: u16, index: usize) -> Option<u16> {
    u16::try_from(usize::from(first) + index).ok().filter(|_| first != 0)
}
