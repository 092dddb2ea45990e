//! The binary, as users run it.

mod audit;
#[path = "../support/certificates.rs"]
mod certificates;
mod companion;
mod config;
mod environment;
mod explore;
#[cfg(unix)]
mod lock;
mod process;
#[cfg(unix)]
mod run;
mod serve;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod terminal;
mod tls;
mod watch;
#[cfg(windows)]
mod windows;
