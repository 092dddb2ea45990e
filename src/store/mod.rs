//! The keys: sixteen shards, each a mutex over a table per database.
//!
//! All access is through a [`Keyspace`], which is a set of held shards and one reading of the
//! clock. Shards are locked in ascending order and never across an `await`.

mod alarm;
mod change;
pub mod collection;
mod edit;
mod expiry;
mod field_expiry;
mod field_timers;
mod guards;
mod keyspace;
mod lazy_free;
mod locking;
pub mod payload;
mod prefetch;
mod shards;
mod slab;
mod slot;
mod stamp;
mod table;
mod usage;
mod value;
mod walk;
mod wheel;

pub use change::{Change, Notification, Observer};
pub use edit::Edit;
pub use keyspace::{Keyspace, Lease, WrongType};
pub use lazy_free::values_to_free;
pub use shards::Store;
pub use slot::{SHARDS, SLOTS, ShardSet, shard_of, slot_of};
pub use stamp::Stamping;
pub use value::{Collection, Kind, Record, ValueRef};
