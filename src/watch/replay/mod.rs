//! Runs one node's steps on its shadow, and tells the auditor of what is certain in them.
//!
//! A step is replayed whole before any of it is told. A key for which the shadow's replies may not
//! be the server's is *hidden* for that step: the auditor forgets its holders, and hears nothing of it.

mod command;
mod handover;
mod key_command;
mod known;
mod room;
mod state;
mod steps;
mod tell;
mod unknown;

pub use state::{Counts, Replay};
