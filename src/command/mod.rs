//! The command table, its dispatch, and the handlers, one file per family. Knows no sockets.

mod admission;
pub mod args;
mod call;
mod error;
mod listeners;
#[cfg(test)]
mod manual;
mod routing;
mod scan;
pub mod session;
mod syntax;
pub mod table;
pub mod wake;

mod bounded_counter;
mod client;
mod client_tracking;
mod cluster;
mod collection;
mod config;
mod connection;
mod control;
mod counters;
mod databases;
mod expiry;
mod float;
mod info;
mod introspection;
mod keys;
mod locks;
mod pubsub;
mod script_host;
mod script_shards;
mod scripting;
mod sentinel;
mod server;
mod set_string;
mod strings;
mod subsequence;
mod transactions;
mod unsupported;

pub use admission::{Admission, Admitted, admit, refuse, resolve};
pub use call::run;
pub use error::Error;

use call::{Call, Context};
use error::Outcome;
use table::{Command, Flags, Keys};

/// Every command, under the name of its group in `COMMAND DOCS`.
const FAMILIES: &[(&str, &[Command])] = &[
    ("string", set_string::COMMANDS),
    ("string", strings::COMMANDS),
    ("string", counters::COMMANDS),
    ("string", float::COMMANDS),
    ("string", bounded_counter::COMMANDS),
    ("string", subsequence::COMMANDS),
    ("hash", collection::hash::COMMANDS),
    ("list", collection::list::COMMANDS),
    ("set", collection::set::COMMANDS),
    ("sorted-set", collection::sorted_set::COMMANDS),
    ("generic", keys::COMMANDS),
    ("generic", expiry::COMMANDS),
    ("scripting", scripting::COMMANDS),
    ("transactions", transactions::COMMANDS),
    ("pubsub", pubsub::COMMANDS),
    ("connection", connection::COMMANDS),
    ("connection", client::COMMANDS),
    ("connection", client_tracking::COMMANDS),
    ("server", databases::COMMANDS),
    ("server", server::COMMANDS),
    ("server", config::COMMANDS),
    ("server", info::COMMANDS),
    ("server", introspection::COMMANDS),
    ("cluster", cluster::COMMANDS),
    ("sentinel", sentinel::COMMANDS),
    ("lock", locks::COMMANDS),
    ("yard", control::COMMANDS),
];
