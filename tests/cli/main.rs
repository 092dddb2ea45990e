//! The binary, as users run it.

mod config;
mod lock;
mod process;
mod run;
mod serve;
mod terminal;
