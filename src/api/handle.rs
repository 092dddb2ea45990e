use std::fmt;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::error::Error;
use super::fault::{Fault, FaultId};
use crate::command;
use crate::resp::OwnedArgs;
use crate::yard::{FaultRule, NodeAction, Server, Yard};

/// A running server. Dropping it stops the server and frees its ports.
///
/// Its methods do what the `YARD.*` commands do. They return when the effect is complete, and
/// may be called from sync or async code. Nodes are numbered from 0.
pub struct Lockyard {
    server: Arc<Server>,
    yard: Arc<Yard>,
}

impl Lockyard {
    pub(super) fn new(server: Server) -> Self {
        Self { yard: server.first_yard().clone(), server: Arc::new(server) }
    }

    /// The first node's address.
    pub fn address(&self) -> SocketAddr {
        self.yard.node_addresses()[0]
    }

    /// The first node as a `redis://` URL, or `rediss://` if it speaks only TLS, with the password if there is one.
    pub fn url(&self) -> String {
        self.yard.config.url(self.address())
    }

    /// A node's address; under Sentinel, that of the present master.
    pub fn node_address(&self, node: usize) -> Option<SocketAddr> {
        self.node_addresses().get(node).copied()
    }

    /// Every node's address, by number.
    pub fn node_addresses(&self) -> Vec<SocketAddr> {
        self.yard.node_addresses()
    }

    /// The Sentinels' addresses, if it was started with them.
    pub fn sentinel_addresses(&self) -> Vec<SocketAddr> {
        self.yard.addresses.sentinels.clone()
    }

    /// The control port's address, if it was started with `control-port`.
    pub fn control_address(&self) -> Option<SocketAddr> {
        self.yard.addresses.control
    }

    /// Stops the clock.
    pub fn freeze_clock(&self) -> Result<(), Error> {
        self.on_server(|yard| async move { yard.set_frozen(true).await })
    }

    /// Restarts the clock, with no jump.
    pub fn resume_clock(&self) -> Result<(), Error> {
        self.on_server(|yard| async move { yard.set_frozen(false).await })
    }

    /// Moves the clock on by whole milliseconds, and returns once all that fell due has happened.
    pub fn advance(&self, span: Duration) -> Result<(), Error> {
        self.on_server(|yard| async move { yard.advance(None, whole_ms(span)).await })
    }

    /// Moves one node's clock alone.
    pub fn advance_node(&self, node: usize, span: Duration) -> Result<(), Error> {
        self.on_server(|yard| async move { yard.advance(Some(node), whole_ms(span)).await })
    }

    /// Ends the lease on a key of database 0, on every node, and says whether there was one.
    /// A hash with no lease of its own loses every field that has one.
    pub fn expire(&self, key: impl AsRef<[u8]>) -> Result<bool, Error> {
        let key = OwnedArgs::new(&[key.as_ref()]);
        self.on_server(|yard| async move { yard.end_leases(None, 0, &key, None).await })
    }

    /// As [`expire`](Self::expire), for one field of a hash.
    pub fn expire_field(
        &self,
        key: impl AsRef<[u8]>,
        field: impl AsRef<[u8]>,
    ) -> Result<bool, Error> {
        let (key, field) = (OwnedArgs::new(&[key.as_ref()]), field.as_ref().to_vec());
        self.on_server(|yard| async move { yard.end_leases(None, 0, &key, Some(&field)).await })
    }

    /// Adds a fault rule. One that names no command or no node is refused.
    pub fn add_fault(&self, fault: Fault) -> Result<FaultId, Error> {
        let words: Vec<&[u8]> = fault.words.iter().map(Vec::as_slice).collect();
        let added = FaultRule::parse(&words, self.yard.nodes.len())
            .and_then(|rule| self.yard.faults.add(rule));
        added.map(FaultId).map_err(refused)
    }

    /// Blocks until the rule has fired, or `patience` of real time has passed, and says which.
    pub fn wait_for_fault(&self, fault: FaultId, patience: Duration) -> Result<bool, Error> {
        self.on_server(|yard| async move { yard.faults.wait(fault.0, patience).await })
    }

    /// As [`wait_for_fault`](Self::wait_for_fault), for a test whose client shares its thread.
    /// Any async runtime can await it.
    pub async fn wait_for_fault_async(
        &self,
        fault: FaultId,
        patience: Duration,
    ) -> Result<bool, Error> {
        let yard = self.yard.clone();
        let waiting =
            self.server.runtime().spawn(async move { yard.faults.wait(fault.0, patience).await });
        waiting.await.map_err(Error::new)?.map_err(refused)
    }

    /// How often the rule has fired; `None` once it is removed.
    pub fn fault_hits(&self, fault: FaultId) -> Option<u64> {
        self.yard.faults.list().into_iter().find(|rule| rule.id == fault.0).map(|rule| rule.hits)
    }

    /// Lets the requests that the rule holds go on.
    pub fn resume_fault(&self, fault: FaultId) -> Result<(), Error> {
        self.yard.faults.resume(fault.0).map_err(refused)
    }

    /// Removes the rule, and lets go what it holds.
    pub fn remove_fault(&self, fault: FaultId) -> Result<(), Error> {
        self.yard.faults.remove(fault.0).map_err(refused)
    }

    /// Makes a node refuse connections and lose its data. It keeps its port.
    pub fn kill_node(&self, node: usize) -> Result<(), Error> {
        self.act_on_node(NodeAction::Kill, node)
    }

    /// Brings a killed node back, empty.
    pub fn start_node(&self, node: usize) -> Result<(), Error> {
        self.act_on_node(NodeAction::Start, node)
    }

    /// Makes a node answer nothing, while its leases run out.
    pub fn pause_node(&self, node: usize) -> Result<(), Error> {
        self.act_on_node(NodeAction::Pause, node)
    }

    /// Ends a node's pause.
    pub fn resume_node(&self, node: usize) -> Result<(), Error> {
        self.act_on_node(NodeAction::Resume, node)
    }

    /// Stops a node's replica following it.
    pub fn lag_node(&self, node: usize) -> Result<(), Error> {
        self.act_on_node(NodeAction::Lag, node)
    }

    /// Promotes a node's replica: its clients are dropped, and every write since
    /// [`lag_node`](Self::lag_node) is lost.
    pub fn fail_over_node(&self, node: usize) -> Result<(), Error> {
        self.act_on_node(NodeAction::Failover, node)
    }

    /// For the next test: no keys, no rules, all nodes up, and the clock as at the start.
    pub fn reset(&self) -> Result<(), Error> {
        self.on_server(|yard| async move { yard.reset(None).await })
    }

    /// A private yard for a parallel test, with the same options and its own keys, clock and
    /// rules. It shares this server's threads. Dropping it closes it alone.
    pub fn new_yard(&self, test: &str) -> Result<Self, Error> {
        let _inside = self.server.runtime().enter();
        let yard = self.yard.shared.open_private(test.as_bytes()).map_err(refused)?;
        Ok(Self { server: self.server.clone(), yard })
    }

    fn act_on_node(&self, action: NodeAction, node: usize) -> Result<(), Error> {
        let host = self.address().ip().to_string();
        self.on_server(|yard| async move { yard.act_on_node(action, node, &host).await })
    }

    /// Runs on the server's threads, since the caller's may belong to another runtime.
    fn on_server<T, Work>(&self, work: impl FnOnce(Arc<Yard>) -> Work) -> Result<T, Error>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, command::Error>> + Send + 'static,
    {
        let ((sender, outcome), work) = (mpsc::channel(), work(self.yard.clone()));
        self.server.runtime().spawn(async move { sender.send(work.await) });
        outcome.recv().map_err(Error::new)?.map_err(refused)
    }
}

impl Drop for Lockyard {
    fn drop(&mut self) {
        _ = self.on_server(|yard| async move {
            yard.close().await;
            Ok(())
        });
    }
}

impl fmt::Debug for Lockyard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Lockyard")
            .field("nodes", &self.node_addresses())
            .finish_non_exhaustive()
    }
}

fn whole_ms(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

fn refused(error: command::Error) -> Error {
    Error::new(error.message())
}
