//! Strings: locks taken with `SET`, plain values and counters.

mod bounded_counter;
mod contents;
mod counter;
pub mod float;
pub mod set;
mod subsequence;
