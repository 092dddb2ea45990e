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

mod api;
mod audit;
mod cli;
mod client;
mod clock;
mod command;
mod config;
mod glob;
mod node;
mod resp;
mod script;
mod server;
mod store;
mod yard;

#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;
#[cfg(test)]
mod testing;

pub use api::{Action, Builder, Error, Fault, FaultId, Lockyard};
#[doc(hidden)]
pub use cli::command_line;
