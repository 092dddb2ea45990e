//! Tests through the wire: each starts a server of its own and talks to it as a client does.

#[path = "../support/certificates.rs"]
mod certificates;
mod field_leases;
mod grammar;
mod recipe;
mod rig;
#[path = "../support/secure.rs"]
mod secure;

mod announce;
mod audit;
mod busy;
mod clock;
mod collections;
mod diagnostics;
mod dump;
mod edges;
mod encodings;
mod faults;
mod functions;
mod limits;
mod lua_build;
mod lua_libraries;
mod native_locks;
mod nodes;
mod plans;
mod protocol;
mod pushes;
mod scripts;
#[cfg(feature = "cli")]
mod stories;
mod strings;
mod tls;
mod transactions;
mod users;
mod yards;
