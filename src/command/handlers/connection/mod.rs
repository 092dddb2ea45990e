//! Commands about the client's own connection, and about others'.

pub mod client;
mod client_tracking;
pub mod handshake;
