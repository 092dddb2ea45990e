//! Hashes, and the leases of their fields.

mod arguments;
mod fields;
mod leases;
