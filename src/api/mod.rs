//! The public API: a builder, the handle that it gives, and fault rules for that handle.

mod builder;
mod fault;
mod handle;

pub use builder::Builder;
pub use fault::{Action, Fault, FaultId};
pub use handle::Lockyard;

/// Why a server did not start, or refused a request. Its text says what to change.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
}

impl Error {
    fn new(message: impl ToString) -> Self {
        Self { message: message.to_string() }
    }
}
