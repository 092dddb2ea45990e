//! A map that many threads read and write by key, without one lock for all of it.

use dashmap::DashMap;
use foldhash::fast::RandomState;

use crate::store::SHARDS;

pub type Registry<T> = DashMap<Vec<u8>, T, RandomState>;

/// The default size grows with the machine's cores, and one process may hold hundreds of nodes.
pub fn new<T>() -> Registry<T> {
    DashMap::with_hasher_and_shard_amount(RandomState::default(), SHARDS)
}
