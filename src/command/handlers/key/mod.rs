//! Commands on keys of any type, and on their leases.

mod dump;
pub mod expiry;
mod generic;
mod object;
mod sort;
