//! The keys: sixteen shards, each a mutex over a table per database.
//!
//! All access is through a [`Keyspace`], which is a set of held shards and one reading of the
//! clock. Shards are locked in ascending order and never across an `await`.

mod change;
pub mod collection;
mod edit;
mod expiry;
mod guards;
mod keyspace;
mod slot;
mod table;
mod value;
mod walk;
mod wheel;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub use change::{Change, Notification, Observer};
pub use expiry::Alarm;
pub use keyspace::{Keyspace, Lease, WrongType};
pub use slot::{SHARDS, SLOTS, ShardSet, shard_of, slot_of};
pub use value::{Collection, Kind, Record, ValueRef};

use crate::clock::Clock;
use guards::Guards;
use table::Table;

/// How long a thread waits for a shard before it asks whether to go on waiting.
const LOCK_PATIENCE: Duration = Duration::from_millis(1);

#[derive(Clone, Default)]
struct Shard {
    /// By database number; made on first write.
    tables: Vec<Option<Box<Table>>>,
    changes: u64,
    expired: u64,
}

/// Aligned so that threads on different shards share no cache line.
#[derive(Default)]
#[repr(align(64))]
struct ShardCell {
    shard: Mutex<Shard>,
    /// Written under the mutex, read without it.
    bytes: AtomicUsize,
}

#[derive(Default)]
pub struct Store {
    cells: [ShardCell; SHARDS],
    pub alarm: Alarm,
}

impl Store {
    /// Takes the shards, then reads the clock. While a shard is taken it asks `give_up`, and if
    /// told to, lets go of all.
    #[inline(always)]
    pub fn lock<'s>(
        &'s self,
        shards: ShardSet,
        clock: &Clock,
        observer: Option<&'s dyn Observer>,
        give_up: impl Fn() -> bool,
    ) -> Option<Keyspace<'s>> {
        let guards = match shards.only().and_then(|shard| self.cells[shard].shard.try_lock()) {
            Some(guard) => Guards::One([guard]),
            None => Guards::Other(self.lock_in_turn(shards, &give_up)?),
        };
        Some(Keyspace::new(self, shards, guards, clock.now(), observer))
    }

    #[inline(never)]
    fn lock_in_turn(
        &self,
        shards: ShardSet,
        give_up: &dyn Fn() -> bool,
    ) -> Option<Vec<MutexGuard<'_, Shard>>> {
        let mut guards = Vec::with_capacity(shards.len());
        for shard in shards.iter() {
            let mutex = &self.cells[shard].shard;
            let mut guard = mutex.try_lock();
            while guard.is_none() {
                if give_up() {
                    return None;
                }
                guard = mutex.try_lock_for(LOCK_PATIENCE);
            }
            guards.extend(guard);
        }
        Some(guards)
    }

    pub fn used_bytes(&self) -> usize {
        self.cells.iter().map(|cell| cell.bytes.load(Ordering::Relaxed)).sum()
    }
}
