//! The store itself: its shards, and what each holds.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::alarm::Alarm;
use super::slot::SHARDS;
use super::table::Table;

/// By database number; made on first write. The first is in the cache line of the shard's mutex.
pub(super) type Tables = SmallVec<[Option<Box<Table>>; 1]>;

#[derive(Clone, Default)]
pub(super) struct Shard {
    pub tables: Tables,
    pub changes: u64,
    pub expired: u64,
    pub expired_fields: u64,
}

impl Shard {
    pub fn bytes(&self) -> usize {
        self.tables.iter().flatten().map(|table| table.bytes).sum()
    }
}

/// Aligned so that threads on different shards share no cache line.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct ShardCell {
    pub shard: Mutex<Shard>,
    /// Written under the mutex, read without it.
    pub bytes: AtomicUsize,
}

#[derive(Default)]
pub struct Store {
    pub(super) cells: [ShardCell; SHARDS],
    pub alarm: Alarm,
}

impl Store {
    pub fn used_bytes(&self) -> usize {
        self.cells.iter().map(|cell| cell.bytes.load(Ordering::Relaxed)).sum()
    }
}
