//! Reaching a server as its client, for `lock`, `watch` and the companion.

mod connection;
mod tls_flags;
mod url;

pub use connection::{Answer, CallError, Connection};
pub use tls_flags::{tls_arguments, with_tls_files};
pub use url::{Address, Login, Url};
