//! Estimating how many distinct elements there are, in the strings that Redis makes for it.
//!
//! An element's hash picks one of 16,384 registers, and gives a rank: the place of the first set bit
//! among the rest. A register keeps the highest rank that it was given. A string is a header, then
//! the registers: as runs while most are zero (sparse), and else six bits each (dense).

mod dense;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod hash;
mod registers;
mod sketch;
mod sparse;

#[cfg(any(test, fuzzing))]
pub use fuzz::fuzz;
pub use registers::Registers;
pub use sketch::{Invalid, Sketch};
