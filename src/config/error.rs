//! Why a setting was refused.

use std::fmt::Display;

/// A setting was refused. The message names it, the cause and, in a file, the line.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub(crate) fn at(self, place: impl Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

/// A user's bytes, made fit for one line of a terminal or log.
pub fn quoted(text: &[u8]) -> String {
    const SHOWN_BYTES_MAX: usize = 200;
    let shown = &text[..text.len().min(SHOWN_BYTES_MAX)];
    let cut = if shown.len() < text.len() { "..." } else { "" };
    format!("'{}{cut}'", String::from_utf8_lossy(shown).escape_debug())
}
