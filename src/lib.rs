//! An in-memory lock server that speaks Redis's protocol, to run inside a test.
//!
//! Any Redis client connects to it. The test can then do what it cannot do to Redis: move the
//! clock, end a lease, or fail a request on cue.
//!
//! ```
//! use std::time::Duration;
//!
//! let yard = lockyard::Lockyard::builder().frozen_clock().start()?;
//! let mut redis = redis::Client::open(yard.url())?.get_connection()?;
//! let mut take = |holder| redis::cmd("SET").arg(&["job", holder, "NX", "PX", "3000"]).query::<bool>(&mut redis);
//!
//! assert!(take("first")?);
//! assert!(!take("second")?);
//! yard.advance(Duration::from_secs(3))?;
//! assert!(take("second")?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default feature `cli` builds the `lockyard` binary. A test needs none of it, so depend on
//! this crate with `default-features = false`.

// Parts of the server are there for the command line alone. The default build finds what is dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
mod audit;
#[cfg(feature = "cli")]
mod cli;
mod client;
mod clock;
mod command;
mod config;
#[cfg(feature = "cli")]
mod explore;
mod glob;
mod hyperloglog;
mod node;
mod os;
mod resp;
mod script;
mod server;
mod store;
mod tls;
mod watch;
mod yard;

#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;
#[cfg(test)]
mod testing;

pub use api::{Action, Builder, Error, Fault, FaultId, Lockyard};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::command_line;
