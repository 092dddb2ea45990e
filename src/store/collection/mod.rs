//! The values that hold many elements. They know nothing of keys or RESP.
//!
//! A small collection keeps the order that Redis's compact encodings give, and changes form at
//! Redis's default sizes, because tests written against Redis come to depend on that order.

mod field_leases;
mod fields;
mod hash;
mod list;
mod pack;
mod ranked;
mod set;
mod sizes;
mod sorted_set;
pub mod stream;
mod table;
#[cfg(test)]
mod tests;

pub use field_leases::FIELD_DEADLINE_MS_MAX;
pub use hash::Hash;
pub use list::{End, List};
pub use set::Set;
pub use sorted_set::SortedSet;
pub use stream::Stream;

/// Every entry of the keyspace has room for its largest value, so this is paid for each lock.
const INLINE_BYTES_MAX: usize = 32;
const _: () = assert!(size_of::<Hash>() <= INLINE_BYTES_MAX);
const _: () = assert!(size_of::<List>() <= INLINE_BYTES_MAX);
const _: () = assert!(size_of::<Set>() <= INLINE_BYTES_MAX);
const _: () = assert!(size_of::<SortedSet>() <= INLINE_BYTES_MAX);
const _: () = assert!(size_of::<Stream>() <= INLINE_BYTES_MAX);
