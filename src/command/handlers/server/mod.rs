//! Commands about a node as a whole.

mod acl;
mod admin;
mod config;
mod databases;
pub mod info;
mod introspection;
mod memory;
mod slow_log;
