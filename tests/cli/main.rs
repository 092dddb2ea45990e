//! The binary, as users run it.

mod audit;
mod config;
mod environment;
mod lock;
mod process;
mod run;
mod serve;
mod signals;
mod terminal;
