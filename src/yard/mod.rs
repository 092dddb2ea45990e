//! A yard: a group of nodes with one clock, its fault rules, and the `YARD.*` commands.

mod commands;
mod fault_rule;
mod faults;
mod nodes;
mod ports;
mod state;
mod time;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::{Handle, Runtime};

pub use fault_rule::FaultRule;
pub use nodes::NodeAction;
#[cfg(test)]
pub use ports::Addresses;
pub use state::Yard;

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
pub struct Server {
    runtime: Option<Runtime>,
    first_yard: Arc<Yard>,
}

/// What a server's first yard and its private yards share.
pub struct Shared {
    config: Arc<Config>,
    real_time: RealTime,
    fences: Arc<Fences>,
    pub auditor: Option<Auditor>,
    /// Those of `--fault`, which each yard starts with.
    rules: Vec<FaultRule>,
    private: Mutex<HashMap<Vec<u8>, Arc<Yard>>>,
}

impl Server {
    /// Every port listens when this returns.
    pub fn start(config: Config) -> Result<Self, StartError> {
        let shared = Shared::new(config)?;
        let sockets = ports::Sockets::bind(&shared.config)?;
        let runtime = server::runtime(shared.config.threads)?;
        let first_yard =
            Yard::new(shared.clone(), shared.config.clone(), None, sockets.addresses());
        let server = Self { runtime: Some(runtime), first_yard };
        let _inside = server.runtime().enter();
        server.first_yard.serve(sockets)?;
        Ok(server)
    }

    pub fn first_yard(&self) -> &Arc<Yard> {
        &self.first_yard
    }

    /// One per node; none if it serves only a Unix socket.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.first_yard.node_addresses()
    }

    pub fn sentinel_addresses(&self) -> Vec<SocketAddr> {
        self.first_yard.addresses.sentinels.clone()
    }

    pub fn control_address(&self) -> Option<SocketAddr> {
        self.first_yard.addresses.control
    }

    pub fn auditor(&self) -> Option<&Auditor> {
        self.first_yard.shared.auditor.as_ref()
    }

    pub fn runtime(&self) -> &Handle {
        self.runtime.as_ref().expect("it is taken only on drop").handle()
    }

    pub async fn shutdown_requested(&self) {
        self.first_yard.stopping.cancelled().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let (runtime, first_yard) =
            (self.runtime.take().expect("it is taken only here"), &self.first_yard);
        let stop = move || runtime.block_on(first_yard.close());
        // A runtime can be neither entered nor dropped inside another, such as an async test's.
        if Handle::try_current().is_ok() {
            std::thread::scope(|scope| _ = scope.spawn(stop));
        } else {
            stop();
        }
    }
}

impl Shared {
    pub fn new(config: Config) -> Result<Arc<Self>, StartError> {
        config.validate()?;
        let parse = |words: &Vec<Vec<u8>>| {
            FaultRule::parse(&words.iter().map(Vec::as_slice).collect::<Vec<_>>(), config.nodes)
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
    pub fn open_private(self: &Arc<Self>, test: &[u8]) -> Result<Arc<Yard>, Error> {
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
        let yard = Yard::new(self.clone(), config, Some(test), sockets.addresses());
        yard.serve(sockets).map_err(|error| format!("ERR {error}"))?;
        private.insert(test.into(), yard.clone());
        Ok(yard)
    }

    pub fn private(&self, test: &[u8]) -> Result<Arc<Yard>, Error> {
        self.private
            .lock()
            .get(test)
            .cloned()
            .ok_or_else(|| Error::quoting("ERR no yard is named '", test, "'"))
    }
}
