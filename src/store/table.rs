//! One database's keys within one shard: a slab of entries, an index into it, and their leases.
//!
//! The index is linear hashing, chained through the entries. It grows a bucket at a time and the
//! slab a page at a time, so no insertion ever pays for moving the rest. Both shrink in the same way.

use std::hash::{BuildHasher, Hasher};

use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;
use prefetch_index::prefetch_index;

use super::field_timers::FieldTimers;
use super::slab::{Entry, Slab};
use super::stamp::{STAMP_BITS, Stamp};
use super::value::Record;
use super::wheel::{NO_ENTRY, Timer, Turn, Wheel};

/// An index of up to so many buckets never shrinks.
const BUCKETS_KEPT: usize = 1024;
/// What `maxmemory` counts for a key beside its heap: the entry, and its share of the index.
pub const ENTRY_BYTES: usize = size_of::<Entry>() + 6;
const _: () = assert!(size_of::<Entry>() <= 88, "memory per lock is a headline figure");

const STAMP_MASK: u32 = (1 << STAMP_BITS) - 1;

/// Proof that a key is absent, which spares hashing it again to insert it.
#[derive(Debug)]
pub struct Vacancy {
    hash: u32,
    pub(super) stamp: Stamp,
}

/// Where a key is, which spares hashing it again to remove it.
#[derive(Clone, Copy)]
pub struct Place {
    pub id: u32,
    hash: u32,
}

impl Place {
    /// For a key that has been removed from here.
    pub fn vacated(self) -> Vacancy {
        Vacancy { hash: self.hash, stamp: Stamp::default() }
    }
}

/// An entry's id is its position in the slab, which it keeps for life.
#[derive(Clone)]
pub struct Table {
    slab: Slab,
    buckets: Vec<u32>,
    /// One less than the first power of two above their number.
    mask: usize,
    pub len: usize,
    pub leases: usize,
    pub bytes: usize,
    wheel: Wheel,
    /// Made when a field first has a lease.
    field_timers: Option<Box<FieldTimers>>,
}

impl Table {
    pub fn new(passed_ms: i64) -> Self {
        Self {
            slab: Slab::default(),
            buckets: vec![NO_ENTRY; 8],
            mask: 15,
            len: 0,
            leases: 0,
            bytes: 0,
            wheel: Wheel::new(passed_ms),
            field_timers: None,
        }
    }

    /// Finds the key even if its lease has ended.
    #[inline(always)]
    pub fn find(&self, key: &[u8]) -> Result<u32, Vacancy> {
        self.locate(key).map(|place| place.id)
    }

    #[inline(always)]
    pub fn locate(&self, key: &[u8]) -> Result<Place, Vacancy> {
        let hash = hash_of(key);
        let mut id = self.buckets[self.bucket(hash)];
        while id != NO_ENTRY {
            let entry = &self.slab[id];
            if entry.mark.get() ^ hash <= STAMP_MASK
                && entry.record.as_ref().is_some_and(|record| record.key() == key)
            {
                return Ok(Place { id, hash });
            }
            id = entry.next;
        }
        Err(Vacancy { hash, stamp: Stamp::default() })
    }

    /// Starts loading the key's bucket, and gives its number.
    pub fn prefetch_bucket(&self, key: &[u8]) -> usize {
        let bucket = self.bucket(hash_of(key));
        prefetch_index(&self.buckets, bucket);
        bucket
    }

    /// Starts loading the entry at this depth in a bucket. The bucket may have gone since.
    pub fn prefetch_entry(&self, bucket: usize, depth: usize) {
        let live = |id: &u32| *id != NO_ENTRY;
        let first = self.buckets.get(bucket).copied().filter(live);
        let id = (0..depth).fold(first, |id, _| Some(self.slab[id?].next).filter(live));
        id.into_iter().for_each(|id| self.slab.prefetch(id));
    }

    #[inline]
    pub fn record(&self, id: u32) -> &Record {
        self.slab[id].record.as_ref().expect("the id is of a live entry")
    }

    /// The caller keeps `bytes` right.
    #[inline]
    pub fn record_mut(&mut self, id: u32) -> &mut Record {
        self.slab[id].record.as_mut().expect("the id is of a live entry")
    }

    #[inline]
    pub fn timer(&self, id: u32) -> &Timer {
        &self.slab[id].timer
    }

    #[inline]
    pub fn stamp(&self, id: u32) -> Stamp {
        Stamp(self.slab[id].mark.get() & STAMP_MASK)
    }

    #[inline(always)]
    pub fn restamp(&self, id: u32, change: impl FnOnce(Stamp) -> Stamp) {
        self.slab[id].mark.update(|mark| mark & !STAMP_MASK | change(Stamp(mark & STAMP_MASK)).0);
    }

    /// Every id, in use or not, is below this.
    pub fn id_end(&self) -> u32 {
        self.slab.id_end()
    }

    pub fn live_record(&self, id: u32, passed_ms: i64) -> Option<&Record> {
        let entry = self.slab.get(id)?;
        entry.record.as_ref().filter(|_| !entry.timer.has_passed(passed_ms))
    }

    #[inline(always)]
    pub fn insert(&mut self, vacancy: Vacancy, record: Record) -> u32 {
        self.insert_with(vacancy, |place| place.insert(record))
    }

    /// `write` makes the record where it will stay.
    #[inline(always)]
    pub fn insert_with(
        &mut self,
        Vacancy { hash, stamp }: Vacancy,
        write: impl FnOnce(&mut Option<Record>) -> &Record,
    ) -> u32 {
        self.len += 1;
        while self.buckets.len() < self.len + self.len / 2 {
            self.split_bucket();
        }
        let bucket = self.bucket(hash);
        let (id, entry) = self.slab.add();
        entry.next = std::mem::replace(&mut self.buckets[bucket], id);
        entry.mark.set(hash & !STAMP_MASK | stamp.0);
        self.bytes += ENTRY_BYTES + write(&mut entry.record).heap_bytes();
        id
    }

    #[inline]
    pub fn change<T>(&mut self, id: u32, change: impl FnOnce(&mut Record) -> T) -> T {
        let record = self.record_mut(id);
        let before = record.heap_bytes();
        let result = change(record);
        let after = record.heap_bytes();
        self.bytes = self.bytes + after - before;
        result
    }

    #[inline(always)]
    pub fn remove(&mut self, id: u32) -> Record {
        let place = Place { id, hash: hash_of(self.record(id).key()) };
        self.remove_at(place, Option::take).expect("the id is of a live entry")
    }

    /// `empty` must take the record out, or drop it where it is, which is quicker.
    #[inline(always)]
    pub fn remove_at<T>(
        &mut self,
        Place { id, hash }: Place,
        empty: impl FnOnce(&mut Option<Record>) -> T,
    ) -> T {
        self.set_deadline(id, None);
        self.set_field_timer(id, None);
        let next = self.slab[id].next;
        self.bytes -= ENTRY_BYTES + self.record(id).heap_bytes();
        let result = self.slab.vacate(id, empty);
        let bucket = self.bucket(hash);
        let mut link = &mut self.buckets[bucket];
        while *link != id {
            let before = *link;
            link = &mut self.slab[before].next;
        }
        *link = next;
        self.len -= 1;
        while self.buckets.len() > BUCKETS_KEPT + 4 * self.len {
            self.merge_bucket();
        }
        result
    }

    #[inline(always)]
    pub fn set_deadline(&mut self, id: u32, deadline_ms: Option<i64>) {
        self.leases -= usize::from(self.wheel.cancel(&mut self.slab, id));
        if let Some(deadline_ms) = deadline_ms {
            self.set_first_deadline(id, deadline_ms);
        }
    }

    /// For an entry that has no lease.
    #[inline(always)]
    pub fn set_first_deadline(&mut self, id: u32, deadline_ms: i64) {
        self.wheel.set(&mut self.slab, id, deadline_ms);
        self.leases += 1;
    }

    /// For the first deadline among the entry's fields.
    #[inline]
    pub fn set_field_timer(&mut self, id: u32, deadline_ms: Option<i64>) {
        if deadline_ms.is_some() || self.field_timers.is_some() {
            self.field_timers().set(id, deadline_ms);
        }
    }

    /// How many hashes have a leased field.
    pub fn leased_hashes(&self) -> usize {
        self.field_timers.as_deref().map_or(0, FieldTimers::len)
    }

    pub fn turn_wheel(&mut self, passed_ms: i64) -> Turn {
        self.wheel.turn(&mut self.slab, passed_ms)
    }

    pub fn turn_field_wheel(&mut self, passed_ms: i64) -> Turn {
        self.field_timers.as_mut().map_or(Turn::Idle, |timers| timers.turn(passed_ms))
    }

    pub fn next_turn_ms(&self) -> Option<i64> {
        let of_fields = self.field_timers.as_deref().and_then(FieldTimers::next_turn_ms);
        self.wheel.next_turn_ms().into_iter().chain(of_fields).min()
    }

    #[cold]
    fn field_timers(&mut self) -> &mut FieldTimers {
        self.field_timers.get_or_insert_with(|| Box::new(FieldTimers::new(self.wheel.reached_ms())))
    }

    #[inline]
    fn bucket(&self, hash: u32) -> usize {
        let bucket = hash as usize & self.mask;
        if bucket < self.buckets.len() { bucket } else { bucket & self.mask >> 1 }
    }

    fn fit_mask(&mut self) {
        self.mask = (2 << self.buckets.len().ilog2()) - 1;
    }

    /// Adds one bucket, and shares with it the entries of the one that stood in for it.
    #[inline(never)]
    fn split_bucket(&mut self) {
        let added = self.buckets.len();
        self.buckets.push(NO_ENTRY);
        self.fit_mask();
        let mut id = std::mem::replace(&mut self.buckets[added - (1 << added.ilog2())], NO_ENTRY);
        while id != NO_ENTRY {
            let bucket = self.bucket(hash_of(self.record(id).key()));
            let head = std::mem::replace(&mut self.buckets[bucket], id);
            id = std::mem::replace(&mut self.slab[id].next, head);
        }
    }

    /// Undoes the latest `split_bucket`.
    #[inline(never)]
    fn merge_bucket(&mut self) {
        let mut id = self.buckets.pop().expect("some buckets are always kept");
        self.fit_mask();
        let left = self.buckets.len();
        let head = &mut self.buckets[left - (1 << left.ilog2())];
        while id != NO_ENTRY {
            id = std::mem::replace(&mut self.slab[id].next, std::mem::replace(head, id));
        }
        if left < self.buckets.capacity() / 4 {
            self.buckets.shrink_to(2 * left);
        }
    }
}

/// The random seed is the process's, so that hashing need not wait for the table to be loaded.
#[inline(always)]
fn hash_of(key: &[u8]) -> u32 {
    let mut hasher = SeedableRandomState::with_seed(0, SharedSeed::global_random()).build_hasher();
    hasher.write(key);
    hasher.finish() as u32
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn finds_what_a_map_finds_while_it_grows_and_shrinks() {
        let (mut table, mut model) = (Table::new(0), HashMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let key = random.u32(..5_000).to_string().into_bytes();
            assert_eq!(table.find(&key).ok(), model.get(&key).copied());
            match model.remove(&key) {
                Some(id) => assert_eq!(table.remove(id).key(), key),
                None => {
                    let id = table.insert(
                        table.find(&key).unwrap_err(),
                        Record::string(&key, &vec![0; random.usize(..99)]),
                    );
                    model.insert(key, id);
                }
            }
        }
        assert!(table.id_end() <= 5_000, "vacant entries are reused");
        model.into_values().for_each(|id| drop(table.remove(id)));
        assert_eq!((table.len, table.bytes), (0, 0));
    }

    #[test]
    fn a_burst_is_given_back_and_the_keys_that_stay_are_still_found() {
        let mut table = Table::new(0);
        let key = |number: usize| number.to_string().into_bytes();
        for round in 0..2 {
            let numbers = round * 50_000..(round + 1) * 50_000;
            for key in numbers.clone().map(key) {
                let id = table.insert(table.find(&key).unwrap_err(), Record::string(&key, b""));
                table.set_deadline(id, Some(1000));
            }
            for key in numbers.filter(|number| number % 10_000 != 0).map(key) {
                table.remove(table.find(&key).unwrap());
            }
            let kept = (0..(round + 1) * 5).map(|nth| table.find(&key(nth * 10_000)).unwrap());
            let mut kept: Vec<_> = kept.collect();
            kept.sort_unstable();
            let walked = (0..table.id_end()).filter(|id| table.live_record(*id, 0).is_some());
            assert_eq!(walked.collect::<Vec<_>>(), kept);
            let entries = (0..table.id_end()).filter_map(|id| table.slab.get(id)).count();
            assert!(entries < 6_000 && table.buckets.capacity() < 6_000, "{entries}");
        }
    }
}
