//! Finds locking bugs in what a yard's clients do.

pub mod report;
mod rule;
mod text;
