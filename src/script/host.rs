//! What the server gives a script to run with, and what it learns back.

use crate::resp::Reply;

/// The server, as a running script sees it.
pub trait Host {
    /// Runs one command and writes one reply, errors too. `args` is never empty.
    fn call(&mut self, args: &[&[u8]], reply: &mut Reply);

    /// Whether the user may send this request, for `redis.acl_check_cmd`.
    fn check(&self, args: &[&[u8]]) -> Result<bool, Vec<u8>>;

    /// Asked about every 100,000 instructions. True ends the script, whatever it catches.
    fn is_killed(&mut self) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Invocation<'a> {
    pub keys: &'a [&'a [u8]],
    pub argv: &'a [&'a [u8]],
    pub memory_bytes_max: usize,
    pub use_plan: bool,
}

/// What ran a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Plan,
    Vm,
}
