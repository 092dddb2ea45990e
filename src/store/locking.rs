//! Taking shards, always in ascending order.

use std::time::Duration;

use parking_lot::MutexGuard;

use super::change::Observer;
use super::guards::Guards;
use super::keyspace::Keyspace;
use super::shards::{Shard, Store};
use super::slot::ShardSet;
use crate::clock::Clock;

/// How long a thread waits for a shard before it asks whether to go on waiting.
const LOCK_PATIENCE: Duration = Duration::from_millis(1);

impl Store {
    /// Takes the shards, then the clock's latest reading. While a shard is taken it asks `give_up`, and if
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
        Some(Keyspace::new(self, shards, guards, clock.latest(), observer))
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
}
