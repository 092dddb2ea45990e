//! What a key costs.

use super::keyspace::Keyspace;
use super::table::ENTRY_BYTES;

impl Keyspace<'_> {
    /// All that `maxmemory` counts for the key.
    pub fn used_bytes(&self, key: &[u8]) -> Option<usize> {
        self.live(key).map(|(table, id)| ENTRY_BYTES + table.record(id).heap_bytes())
    }
}
