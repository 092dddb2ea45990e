//! A yard: a group of nodes with one clock, its fault rules, and the `YARD.*` commands. A
//! [`Server`] runs one yard, and the private ones that tests open.

mod audit;
mod commands;
mod endpoints;
mod error;
mod fault_index;
mod fault_rule;
mod faults;
mod intercept;
mod join;
mod nodes;
mod ports;
mod server;
mod staging;
mod state;
mod time;

pub use endpoints::{Endpoints, Topology};
pub use fault_rule::FaultRule;
pub use nodes::NodeAction;
#[cfg(test)]
pub use ports::Addresses;
pub use server::Server;
#[cfg(test)]
pub use state::Shared;
pub use state::{Interceptor, Yard};
