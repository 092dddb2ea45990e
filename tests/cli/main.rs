//! The binary, as users run it.

mod audit;
#[path = "../support/certificates.rs"]
mod certificates;
mod companion;
mod config;
mod environment;
mod explore;
mod lock;
mod process;
mod run;
mod serve;
mod signals;
mod terminal;
mod tls;
mod watch;
