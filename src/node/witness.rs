//! What a node tells the auditor. A node with no witness pays one branch per command.

/// Called with the shards of the keys concerned still held, so that each key's events arrive in
/// the order in which they happened. Several threads call at once.
pub trait Witness: Send + Sync {
    /// Every command that ran, whether or not it changed anything. The commands of a script or
    /// transaction come first, and then its `EVAL` or `EXEC`.
    fn executed(&self, command: &Executed<'_>);

    /// A lease ran out, or was ended by `YARD.EXPIRE`.
    fn expired(&self, node: usize, db: usize, key: &[u8], deadline_ms: i64);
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
    /// The table's name for the command, in lower case.
    pub name: &'static str,
    pub args: &'a [&'a [u8]],
    /// The client's request as it came, if it ran straight from the input; else empty. For a
    /// script's call, that is the script's.
    pub wire: &'a [u8],
    /// In either protocol; read it with [`Token`](crate::resp::Token).
    pub reply: &'a [u8],
    pub in_script: bool,
    pub in_transaction: bool,
}
