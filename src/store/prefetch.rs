//! Loading many keys' entries into the processor's cache at once. One lookup after another would
//! wait for memory two or three times each.

use smallvec::SmallVec;

use super::shards::Store;
use super::slot::shard_of;
use super::table::Table;

/// A smaller store stays in the cache by itself.
const CACHED_BYTES_MAX: usize = 1024 * 1024;
/// Few buckets have more entries.
const DEPTHS: usize = 2;

impl Store {
    #[inline]
    pub fn outgrows_cache(&self) -> bool {
        self.used_bytes() > CACHED_BYTES_MAX
    }

    /// Only a hint: it changes nothing, and skips a shard that is taken.
    pub fn prefetch(&self, db: usize, keys: &[&[u8]]) {
        let buckets = keys.iter().map(|key| (shard_of(key), key)).filter_map(|(shard, key)| {
            self.try_table(shard, db, |table| (shard, table.prefetch_bucket(key)))
        });
        let buckets: SmallVec<[_; 32]> = buckets.collect();
        for depth in 0..DEPTHS {
            for &(shard, bucket) in &buckets {
                self.try_table(shard, db, |table| table.prefetch_entry(bucket, depth));
            }
        }
    }

    fn try_table<T>(&self, shard: usize, db: usize, look: impl FnOnce(&Table) -> T) -> Option<T> {
        self.cells[shard].shard.try_lock()?.tables.get(db)?.as_deref().map(look)
    }
}
