//! Commands: their [`table`], their [`dispatch`] and their handlers. Knows no sockets.

pub mod acl;
pub mod args;
pub mod dispatch;
mod error;
mod handlers;
pub mod table;

pub use error::Error;
