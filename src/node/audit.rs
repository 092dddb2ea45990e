//! What a node tells the auditor. A node with no auditor pays one branch per command.
//!
//! Each call is made with the shards of the keys concerned still held, so a key's events arrive in
//! the order in which they happened. Several threads call at once.

use super::key_effect::KeyEffect;
use super::sender::Sender;

/// Stands for a reply that another server gave, and its `MONITOR` did not show.
pub const REPLY_NOT_SHOWN: &[u8] = b"+(not shown)\r\n";

pub trait AuditSink: Send + Sync {
    /// The sink for one connection's commands. It holds the script or transaction under way.
    fn connection(&self) -> Box<dyn CommandSink>;

    /// A lease ran out, or was ended by `YARD.EXPIRE`.
    fn expired(&self, expiry: &Expired<'_>);
}

pub trait CommandSink: Send + Sync {
    /// Every command that was answered or began to wait, whether or not it changed anything. The
    /// commands of a script or transaction come first, and then its `EVAL` or `EXEC`.
    fn executed(&mut self, command: &Executed<'_>);
}

pub struct Expired<'a> {
    pub node: usize,
    pub db: usize,
    pub key: &'a [u8],
    /// The field of a hash, if the lease was that field's own.
    pub field: Option<&'a [u8]>,
    pub deadline_ms: i64,
}

pub struct Executed<'a> {
    pub node: usize,
    pub db: usize,
    /// The node's clock, which may have been moved.
    pub now_ms: i64,
    /// Unique within a node.
    pub client_id: u64,
    pub client_name: &'a [u8],
    pub client_address: &'a str,
    pub sender: Option<&'a Sender>,
    pub effect: KeyEffect,
    pub args: &'a [&'a [u8]],
    /// In either protocol. Empty while the client waits.
    pub reply: &'a [u8],
    pub in_script: bool,
    pub in_transaction: bool,
    pub details: &'a dyn CommandDetails,
}

/// What costs something to find out, and is seldom wanted.
pub trait CommandDetails {
    fn for_each_key(&self, visit: &mut dyn FnMut(&[u8]));

    /// When the lease of one of the command's keys ends, if it has one.
    fn deadline_ms(&self, key: &[u8]) -> Option<i64>;

    /// Gives the text of the script that the command ran, if it is known.
    fn with_script_source(&self, visit: &mut dyn FnMut(&[u8]));
}
