use std::path::Path;

use super::error::Error;
use super::handle::Lockyard;
use crate::config::{Config, ConfigError};
use crate::yard::Server;

/// Sets up a [`Lockyard`]. With no options it is one node on a free loopback port.
///
/// A refused option is reported by [`start`](Self::start).
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until it is started"]
pub struct Builder {
    config: Result<Config, Error>,
}

impl Lockyard {
    /// For a server with options.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Starts one node on a free loopback port.
    pub fn start() -> Result<Self, Error> {
        Self::builder().start()
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self { config: Ok(Config { port: 0, always_tcp: true, ..Config::default() }) }
    }
}

impl Builder {
    /// Listens on this port, and further nodes on those after it. 0 picks free ones.
    pub fn port(self, port: u16) -> Self {
        self.option("port", [port.to_string()])
    }

    /// Makes clients log in.
    pub fn password(self, password: impl AsRef<[u8]>) -> Self {
        self.option("requirepass", [password])
    }

    /// The number of worker threads.
    pub fn threads(self, threads: usize) -> Self {
        self.option("threads", [threads.to_string()])
    }

    /// The number of nodes. They are independent, as Redlock wants, unless they form a
    /// [`cluster`](Self::cluster).
    pub fn nodes(self, nodes: usize) -> Self {
        self.option("nodes", [nodes.to_string()])
    }

    /// Shares the slots among the nodes, and speaks the Cluster protocol.
    pub fn cluster(self) -> Self {
        self.option("cluster-enabled", ["yes"])
    }

    /// Makes the node a master of this name, with a replica and three Sentinels.
    pub fn sentinel(self, master_name: &str) -> Self {
        self.option("sentinel", [master_name])
    }

    /// Starts with the clock stopped, so that only the test moves it.
    pub fn frozen_clock(self) -> Self {
        self.option("clock", ["frozen"])
    }

    /// Any directive, as in a config file: `.option("maxmemory", ["10mb"])`.
    pub fn option(self, name: &str, values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let values: Vec<_> = values.into_iter().collect();
        let values: Vec<&[u8]> = values.iter().map(AsRef::as_ref).collect();
        self.change(|config| config.set(name.as_bytes(), &values))
    }

    /// Reads a `redis.conf`. Options that follow override it.
    pub fn config_file(self, path: impl AsRef<Path>) -> Self {
        self.change(|config| config.load_file(path.as_ref()))
    }

    /// Starts the server on threads of its own, from sync or async code alike. Every port
    /// listens when this returns.
    ///
    /// # Errors
    /// An option was refused, or a port is in use.
    pub fn start(self) -> Result<Lockyard, Error> {
        Ok(Lockyard::new(Server::start(self.config?).map_err(Error::new)?))
    }

    fn change(self, change: impl FnOnce(&mut Config) -> Result<(), ConfigError>) -> Self {
        Self {
            config: self
                .config
                .and_then(|mut config| change(&mut config).map(|()| config).map_err(Error::new)),
        }
    }
}
