//! What is wrong with the settings as a whole, and which of them have no effect.

use super::directive::Directive;
use super::error::ConfigError;
use super::settings::Config;

/// A master, its replica and three Sentinels.
const SENTINEL_PORTS: usize = 5;

impl Config {
    /// Checks what no one directive can: combinations, and fields that were assigned directly.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let counts = [
            ("nodes", self.nodes),
            ("threads", self.threads),
            ("databases", self.databases),
            ("maxclients", self.max_clients),
        ];
        for (name, count) in counts {
            Self::default().set(name.as_bytes(), &[count.to_string().as_bytes()])?;
        }
        let ports = if self.sentinel.is_some() { SENTINEL_PORTS } else { self.nodes };
        let announced = match self.sentinel {
            Some(_) => {
                [(self.announce.replica.port, 2), (self.announce.sentinel.port, SENTINEL_PORTS - 2)]
            }
            None if self.cluster => {
                [(self.announce.cluster.port, ports), (self.announce.cluster_bus_port, ports)]
            }
            None => [(0, 1); 2],
        };
        let overflows =
            |(first, count): (u16, usize)| usize::from(first) + count - 1 > usize::from(u16::MAX);
        let conflict = if self.sentinel.is_some() && self.cluster {
            "'sentinel' and 'cluster' exclude each other"
        } else if self.sentinel.is_some() && self.nodes > 1 {
            "'sentinel' serves one master, so 'nodes' must be 1"
        } else if overflows((self.port, ports)) {
            "ports count up from 'port', and the last would be above 65535"
        } else if overflows((self.tls.port, ports)) {
            "ports count up from 'tls-port', and the last would be above 65535"
        } else if self.sentinel.is_some() && self.first_extra_tls_port().is_some() {
            "Sentinels name one port for a node, so 'sentinel' with 'tls-port' needs 'port 0'"
        } else if announced.into_iter().any(overflows) {
            "announced ports count up, and the last would be above 65535"
        } else if !self.listens_on_tcp() && self.unix_socket.is_none() {
            "there is nowhere to listen: 'bind' is empty and there is no 'unixsocket'"
        } else if !self.listens_on_tcp() && (ports > 1 || self.cluster) {
            "'nodes', 'cluster' and 'sentinel' need TCP, which 'port 0' with 'unixsocket' turns off"
        } else if self.acl.file.is_some() && !self.acl.users.is_empty() {
            "'user' and 'aclfile' exclude each other: put all the users in one place"
        } else {
            return Ok(());
        };
        Err(ConfigError::new(conflict))
    }

    /// One line for each directive whose value promises what we lack.
    pub fn warnings(&self) -> Vec<String> {
        let lacks = self.remembered.keys().filter_map(|name| self.warning_about(name));
        let mut names = self.acl.users.iter().filter_map(|words| words.first());
        let defines_default = self.acl.file.is_some() || names.any(|name| name == b"default");
        let overridden = (defines_default && !self.password.is_empty()).then(|| {
            "'requirepass' has no effect: 'aclfile' or 'user default' overrides it".into()
        });
        lacks.chain(overridden).collect()
    }

    fn warning_about(&self, name: &str) -> Option<String> {
        let lack = Directive::find(name.as_bytes())?.lack(self)?;
        Some(format!("'{name}' has no effect: {lack}"))
    }
}
