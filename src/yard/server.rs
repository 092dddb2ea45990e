//! A whole server: its threads, and the yards that run on them.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::runtime::{Handle, Runtime};

use super::error::StartError;
use super::ports;
use super::state::{Shared, Yard};
use crate::audit::Auditor;
use crate::config::Config;
use crate::node::unsupported::UnsupportedCommands;
use crate::server;

/// A running server: its threads, its first yard, and the private yards that tests open.
/// Dropping it stops them all and frees their ports.
pub struct Server {
    runtime: Option<Runtime>,
    first_yard: Arc<Yard>,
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

    pub fn unsupported(&self) -> &Arc<UnsupportedCommands> {
        &self.first_yard.shared.unsupported
    }

    pub fn auditor(&self) -> Option<&Auditor> {
        let shared = &self.first_yard.shared;
        shared.auditor.as_ref().or(shared.companions_auditor.get())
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
