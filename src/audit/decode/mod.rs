//! From commands and their replies to steps. Nothing past this room reads RESP.
//!
//! `command` turns a row's [`KeyEffect`](crate::node::key_effect::KeyEffect) into operations on keys,
//! `access` sums them up key by key, and `decoder` says when a script or transaction is one step.

mod access;
mod builder;
mod caller;
mod command;
mod decoder;
mod operation;
mod options;
mod outline;
mod reply;
mod step;

pub use access::{Failure, KeyAccess, Write};
pub use decoder::Decoder;
pub use operation::{Expiry, SetCondition};
pub use outline::{Outline, outline};
pub use step::{Step, StepKind};
