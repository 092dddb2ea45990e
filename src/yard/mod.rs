//! A yard: a group of nodes with one clock, its fault rules, and the `YARD.*` commands.

mod faults;
mod group;
mod nodes;
mod orders;
mod ports;
mod rule;
mod time;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::{Handle, Runtime};

pub use group::Group;
pub use nodes::NodeAction;
#[cfg(test)]
pub use ports::Addresses;
pub use rule::Rule;

use crate::audit::Auditor;
use crate::clock::RealTime;
use crate::command::Error;
use crate::config::{Config, ConfigError};
use crate::node::Fences;
use crate::server::{self, BindError};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("fault rule: {0}")]
    Fault(String),
    #[error("{0}")]
    Audit(String),
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}

/// A running server: its threads, its first yard, and the private yards that tests open.
/// Dropping it stops them all and frees their ports.
pub struct Yard {
    runtime: Option<Runtime>,
    root: Arc<Group>,
}

/// What a server's first yard and its private yards share.
pub struct Family {
    config: Arc<Config>,
    real_time: RealTime,
    fences: Arc<Fences>,
    pub auditor: Option<Auditor>,
    /// Those of `--fault`, which each yard starts with.
    rules: Vec<Rule>,
    private: Mutex<HashMap<Vec<u8>, Arc<Group>>>,
}

impl Yard {
    /// Every port listens when this returns.
    pub fn start(config: Config) -> Result<Self, StartError> {
        let family = Family::new(config)?;
        let sockets = ports::Sockets::bind(&family.config)?;
        let runtime = server::runtime(family.config.threads)?;
        let root = Group::new(family.clone(), family.config.clone(), None, sockets.addresses());
        let yard = Self { runtime: Some(runtime), root };
        let _inside = yard.runtime().enter();
        yard.root.serve(sockets)?;
        Ok(yard)
    }

    pub fn root(&self) -> &Arc<Group> {
        &self.root
    }

    /// One per node; none if it serves only a Unix socket.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.root.node_addresses()
    }

    pub fn sentinel_addresses(&self) -> Vec<SocketAddr> {
        self.root.addresses.sentinels.clone()
    }

    pub fn control_address(&self) -> Option<SocketAddr> {
        self.root.addresses.control
    }

    pub fn auditor(&self) -> Option<&Auditor> {
        self.root.family.auditor.as_ref()
    }

    pub fn runtime(&self) -> &Handle {
        self.runtime.as_ref().expect("it is taken only on drop").handle()
    }

    pub async fn shutdown_requested(&self) {
        self.root.stopping.cancelled().await;
    }
}

impl Drop for Yard {
    fn drop(&mut self) {
        let (runtime, root) = (self.runtime.take().expect("it is taken only here"), &self.root);
        let stop = move || runtime.block_on(root.close());
        // A runtime can be neither entered nor dropped inside another, such as an async test's.
        if Handle::try_current().is_ok() {
            std::thread::scope(|scope| _ = scope.spawn(stop));
        } else {
            stop();
        }
    }
}

impl Family {
    pub fn new(config: Config) -> Result<Arc<Self>, StartError> {
        config.validate()?;
        let parse = |words: &Vec<Vec<u8>>| {
            Rule::parse(&words.iter().map(Vec::as_slice).collect::<Vec<_>>(), config.nodes)
        };
        let rules = config.faults.iter().map(parse).collect::<Result<_, _>>();
        Ok(Arc::new(Self {
            rules: rules.map_err(|error| StartError::Fault(error.message()))?,
            auditor: config
                .audit
                .enabled
                .then(|| Auditor::new(&config.audit))
                .transpose()
                .map_err(StartError::Audit)?,
            config: Arc::new(config),
            real_time: RealTime::start(),
            fences: Arc::default(),
            private: Mutex::default(),
        }))
    }

    /// A yard with the first one's options, on free ports.
    pub fn open_private(self: &Arc<Self>, test: &[u8]) -> Result<Arc<Group>, Error> {
        let mut private = self.private.lock();
        if private.contains_key(test) {
            return Err(Error::quoting("ERR there is a yard named '", test, "' already"));
        }
        if private.len() >= self.config.yards_max {
            let most = self.config.yards_max;
            return Err(format!(
                "ERR {most} private yards are open; send YARD.DROP for some, or raise yards-max"
            )
            .into());
        }
        let control_port = self.config.control_port.map(|_| 0);
        let config = Arc::new(Config {
            port: 0,
            unix_socket: None,
            control_port,
            ..Config::clone(&self.config)
        });
        let sockets = ports::Sockets::bind(&config).map_err(|error| format!("ERR {error}"))?;
        let group = Group::new(self.clone(), config, Some(test), sockets.addresses());
        group.serve(sockets).map_err(|error| format!("ERR {error}"))?;
        private.insert(test.into(), group.clone());
        Ok(group)
    }

    pub fn private(&self, test: &[u8]) -> Result<Arc<Group>, Error> {
        self.private
            .lock()
            .get(test)
            .cloned()
            .ok_or_else(|| Error::quoting("ERR no yard is named '", test, "'"))
    }
}
