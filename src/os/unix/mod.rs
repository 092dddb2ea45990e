//! Linux and macOS.

mod files;
mod placeholder;
#[cfg(feature = "cli")]
pub mod process;
#[cfg(feature = "cli")]
pub mod signals;
pub mod unix_socket;

pub use files::{STANDARD_INPUT, open_to_read, temporary_file_builder};
pub use placeholder::Placeholder;
