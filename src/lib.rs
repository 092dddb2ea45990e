//! An in-memory lock server that speaks Redis's protocol.
#![allow(dead_code, unused_imports)]

mod audit;
mod config;
mod glob;
mod node;
mod resp;
mod script;
mod store;

#[cfg(test)]
mod testing;
