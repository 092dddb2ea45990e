//! How a request becomes a call of its handler: admission, routing, the session, shards, hooks,
//! blocked clients, and calls from scripts.
//!
//! Dispatch works from a command's row and the node's state. It names no handler.

mod admission;
pub mod audit;
pub mod blocked;
mod call;
pub mod client_info;
mod execute;
mod hooks;
mod invoke;
pub mod permission;
mod routing;
mod run;
pub mod script_host;
mod script_shards;
mod secrets;
pub mod session;
pub mod timing;

pub use admission::{Admission, admit, refuse};
pub use call::{Call, Context};
pub use run::run;
