//! Commands on keys of any type, and on their leases.

pub mod expiry;
mod generic;
mod sort;
