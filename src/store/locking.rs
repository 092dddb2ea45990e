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
    /// Takes the shards, then the clock's latest reading. If `needs_all` says so once they are held,
    /// it takes all instead. While a shard is taken it asks `give_up`, and if told to, lets go of all.
    #[inline(always)]
    pub fn lock<'s>(
        &'s self,
        shards: ShardSet,
        clock: &Clock,
        observer: Option<&'s dyn Observer>,
        needs_all: impl Fn() -> bool,
        give_up: impl Fn() -> bool,
    ) -> Option<Keyspace<'s>> {
        let only = shards.only().and_then(|shard| self.cells[shard].shard.try_lock());
        let (held, guards) = match only.filter(|_| !needs_all()) {
            Some(guard) => (shards, Guards::One([guard])),
            None => self.lock_some_or_all(shards, needs_all, give_up)?,
        };
        Some(Keyspace::new(self, held, guards, clock.latest(), observer))
    }

    #[inline(never)]
    fn lock_some_or_all(
        &self,
        shards: ShardSet,
        needs_all: impl Fn() -> bool,
        give_up: impl Fn() -> bool,
    ) -> Option<(ShardSet, Guards<'_>)> {
        let guards = self.lock_in_turn(shards, &give_up)?;
        if [ShardSet::NONE, ShardSet::ALL].contains(&shards) || !needs_all() {
            return Some((shards, Guards::Other(guards)));
        }
        // More cannot be added out of order.
        drop(guards);
        Some((ShardSet::ALL, Guards::Other(self.lock_in_turn(ShardSet::ALL, &give_up)?)))
    }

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
