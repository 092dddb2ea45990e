//! What a staging is shown, and what it may ask the stage to do.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::oneshot;

use crate::audit::Connection;
use crate::explore::request::Request;
use crate::explore::rival::Words;
use crate::explore::trace::{Location, TestLog};
use crate::node::clients::ClientHandle;
use crate::yard::Yard;

pub enum Action {
    /// The rival takes the lock, after the lease of the holder has been ended if there is one.
    SendRival {
        lock: Lock,
        ends_lease: bool,
        lease: Option<Duration>,
    },
    /// The lock is released for whoever has it, so that the tests can go on.
    Clear {
        lock: Lock,
        release: Option<Words>,
    },
    Error,
    Disconnect,
    ForgetScripts,
    /// Until the sender is dropped.
    Wait(oneshot::Receiver<()>),
}

/// A lock in this run, and the request that takes it.
#[derive(Clone)]
pub struct Lock {
    pub yard: Weak<Yard>,
    pub key: Vec<u8>,
    pub db: usize,
    pub nodes: Vec<usize>,
    pub take: Words,
}

/// A request, as it is about to run or to be answered.
pub struct Cue<'a> {
    pub yard: &'a Arc<Yard>,
    pub log: &'a TestLog,
    pub request: &'a Request,
    /// As they were sent.
    pub args: &'a [&'a [u8]],
    pub connection: Connection,
    pub client: &'a Arc<ClientHandle>,
    pub is_unknown_script: bool,
    /// The connection has just loaded a script, or asked whether the node has it.
    pub follows_script_command: bool,
    pub now: Duration,
}

impl Cue<'_> {
    /// Of one of the request's keys.
    pub fn location<'k>(&self, key: &'k [u8]) -> Location<'k> {
        let (yard, node) = (self.connection.yard(), self.connection.node());
        Location { yard, node, db: self.request.db, key }
    }
}
