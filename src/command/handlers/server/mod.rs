//! Commands about a node as a whole.

mod admin;
mod config;
mod databases;
pub mod info;
mod introspection;
mod memory;
