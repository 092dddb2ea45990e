//! TLS by rustls: from certificate files and settings to what a server or a client needs.
//! Errors are sentences that name the file.

#[cfg(feature = "cli")]
mod client;
mod files;
mod provider;
mod server;

#[cfg(feature = "cli")]
pub use client::{ClientFiles, client_config};
pub use server::{common_name, server_config};
