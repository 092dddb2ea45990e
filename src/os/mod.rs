//! What differs between systems. The halves for Unix and for Windows give the same names.
//!
//! Running a user's command differs too, and has its two halves in `cli::job`.

mod cache;
mod heap;
mod tcp;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use cache::prefetch;
pub use heap::{free_and_return, return_free_memory};
pub use tcp::{local_address, reachable, tcp_socket};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// What a shell gives for a command that this signal killed.
#[cfg(feature = "cli")]
pub fn status_of_signal(signal: i32) -> u8 {
    128 + signal as u8
}
