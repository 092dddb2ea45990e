//! How a connection reaches the yard above it: control commands, fault rules and `SHUTDOWN`.
//!
//! Nothing here runs with a shard held. Each call only hands back work for the server to await.

use std::pin::Pin;
use std::sync::Arc;

use super::clients::ClientHandle;
use super::sender::Sender;
use crate::resp::{OwnedArgs, Protocol};

pub type Pending = Pin<Box<dyn Future<Output = Resolution> + Send>>;

/// How a request goes on once its pending work is done.
#[derive(Debug, PartialEq, Eq)]
pub enum Resolution {
    Proceed,
    /// These bytes are its reply.
    Answer(Vec<u8>),
    Disconnect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    Before,
    After,
}

/// A request, as fault rules see it.
pub struct RequestInfo<'a> {
    pub node: usize,
    pub db: usize,
    /// The table's name, such as `set` or `client|setname`.
    pub command: &'static str,
    pub keys: &'a [&'a [u8]],
    pub script: Option<&'a [u8]>,
    /// The name of the function that it calls. Its script is then the library.
    pub function: Option<&'a [u8]>,
    pub client_name: &'a [u8],
}

/// A request, as the explorer sees it.
pub struct StagedRequest<'a> {
    pub info: &'a RequestInfo<'a>,
    /// Empty after a request that had to wait.
    pub args: &'a [&'a [u8]],
    pub client: &'a Arc<ClientHandle>,
    pub sender: Option<&'a Sender>,
    /// The connection is between `MULTI` and the end of `EXEC`.
    pub in_transaction: bool,
    /// It names a script by a digest that the node does not know.
    pub is_unknown_script: bool,
}

/// A `YARD.*` or `SENTINEL FAILOVER` request.
pub struct ControlRequest {
    pub args: OwnedArgs,
    pub protocol: Protocol,
    pub db: usize,
    /// The address that the client dialled, to give it others that it can reach.
    pub host: String,
}

pub trait Control: Send + Sync {
    fn execute(self: Arc<Self>, request: ControlRequest) -> Pending;

    /// Asked only while the node's `FAULTS` interest is on.
    fn intercept(self: Arc<Self>, moment: Moment, request: &RequestInfo<'_>) -> Option<Pending>;

    /// Asked only while its `STAGED` interest is on, and before `intercept`.
    fn stage(self: Arc<Self>, moment: Moment, request: &StagedRequest<'_>) -> Option<Pending>;

    fn shut_down(&self);
}
