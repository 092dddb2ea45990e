//! Sorted sets.

mod add;
mod combine;
mod members;
mod range;
mod shared;

pub use add::zadd;
