//! The one error of the public API.

/// Why a server did not start, or refused a request. Its text says what to change.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
}

impl Error {
    pub(super) fn new(message: impl ToString) -> Self {
        Self { message: message.to_string() }
    }
}
