//! The public API: a builder, the handle that it gives, and fault rules for that handle.

mod builder;
mod error;
mod fault;
mod handle;

pub use builder::Builder;
pub use error::Error;
pub use fault::{Action, Fault, FaultId};
pub use handle::Lockyard;
