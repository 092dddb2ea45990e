//! The large form of a hash, a set and a sorted set's index.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::sizes::is_sparse;

/// A hash table whose entries are also numbered without gaps, which makes a random pick O(1).
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    entries: IndexMap<K, V, RandomState>,
    key_bytes: usize,
}

impl<K: Borrow<[u8]> + Hash + Eq, V> Table<K, V> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The table and its keys, but not what the values point to.
    pub fn heap_bytes(&self) -> usize {
        // An entry also has its hash, and its number in the index.
        let slot = size_of::<(K, V)>() + 2 * size_of::<usize>();
        size_of::<Self>() + self.entries.capacity() * slot + self.key_bytes
    }

    pub fn get(&self, key: &[u8]) -> Option<&V> {
        self.entries.get(key)
    }

    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut V> {
        self.entries.get_mut(key)
    }

    /// Adds a key that is not there yet.
    pub fn add(&mut self, key: K, value: V) {
        self.key_bytes += key.borrow().len();
        let replaced = self.entries.insert(key, value);
        debug_assert!(replaced.is_none());
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<V> {
        let value = self.entries.swap_remove(key)?;
        self.key_bytes -= key.len();
        if is_sparse(self.len(), self.entries.capacity()) {
            self.entries.shrink_to(2 * self.len());
        }
        Some(value)
    }

    pub fn range(&self, positions: Range<usize>) -> impl Iterator<Item = (&[u8], &V)> {
        self.entries[positions].iter().map(|(key, value)| (key.borrow(), value))
    }

    /// The positions that one step of a scan visits. Their start is the next cursor.
    ///
    /// The scan runs downwards. An entry only ever moves down, into the gap that a removal leaves,
    /// so one that is yet to be visited cannot get behind the cursor.
    pub fn scan(&self, cursor: u64, count: usize) -> Range<usize> {
        let end = match usize::try_from(cursor) {
            Ok(0) | Err(_) => self.len(),
            Ok(cursor) => cursor.min(self.len()),
        };
        end.saturating_sub(count.max(1))..end
    }
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: IndexMap::default(), key_bytes: 0 }
    }
}
