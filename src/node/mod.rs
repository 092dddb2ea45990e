//! One server's shared state.

pub mod witness;
