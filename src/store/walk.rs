//! Work on whole databases. All of it needs every shard held.

use std::sync::atomic::Ordering;

use super::keyspace::Keyspace;
use super::lazy_free;
use super::shards::Store;
use super::slot::{SHARDS, ShardSet, slot_of};
use super::table::Table;
use super::value::Record;

/// Vacant entries that one `SCAN` passes over for each that it was asked for.
const VACANCIES_PER_KEY: usize = 1000;

/// Tables that are smaller together are freed at once: some thousands of keys.
const LAZY_FREE_BYTES_MIN: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub keys: usize,
    pub leases: usize,
    /// Hashes that have a leased field.
    pub leased_hashes: usize,
}

impl Keyspace<'_> {
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.records_from(0).filter_map(|(_, record)| record)
    }

    pub fn records_in_slot(&self, slot: usize) -> impl Iterator<Item = &Record> {
        self.records().filter(move |record| slot_of(record.key()) == slot)
    }

    /// Up to `count` keys, and the cursor to go on from, which is 0 at the end. An entry never
    /// moves, so a key that stays is met exactly once.
    pub fn scan(&self, cursor: u64, count: usize) -> (u64, Vec<&Record>) {
        let mut found = Vec::new();
        for (visited, (cursor, record)) in self.records_from(cursor).enumerate() {
            if (record.is_some() && found.len() == count)
                || visited > count.saturating_mul(VACANCIES_PER_KEY)
            {
                return (cursor, found);
            }
            found.extend(record);
        }
        (0, found)
    }

    pub fn random_key(&self) -> Option<&[u8]> {
        let places = || self.tables().map(|(_, table)| table.id_end() as usize);
        let mut place = fastrand::usize(..places().sum::<usize>().max(1));
        let start = self.tables().find_map(|(shard, table)| {
            match place.checked_sub(table.id_end() as usize) {
                Some(beyond) => {
                    place = beyond;
                    None
                }
                None => Some(cursor_at(shard, place as u32)),
            }
        })?;
        let onward = self.records_from(start).filter_map(|(_, record)| record);
        onward.chain(self.records()).next().map(Record::key)
    }

    pub fn totals(&self) -> Totals {
        self.tables().fold(Totals::default(), |sum, (_, table)| Totals {
            keys: sum.keys + table.len,
            leases: sum.leases + table.leases,
            leased_hashes: sum.leased_hashes + table.leased_hashes(),
        })
    }

    /// Every database with keys has a number below this.
    pub fn db_end(&self) -> usize {
        self.guards.iter().map(|shard| shard.tables.len()).max().unwrap_or(0)
    }

    pub fn changes(&self) -> u64 {
        self.guards.iter().map(|shard| shard.changes).sum()
    }

    pub fn expired_keys(&self) -> u64 {
        self.guards.iter().map(|shard| shard.expired).sum()
    }

    pub fn expired_fields(&self) -> u64 {
        self.guards.iter().map(|shard| shard.expired_fields).sum()
    }

    pub fn reset_counts(&mut self) {
        self.guards.iter_mut().for_each(|shard| (shard.expired, shard.expired_fields) = (0, 0));
    }

    /// Empties one database or all, and announces nothing.
    pub fn clear(&mut self, db: Option<usize>) {
        let mut tables = Vec::new();
        for shard in self.guards.iter_mut() {
            match db {
                Some(db) => tables.extend(shard.tables.get_mut(db).and_then(Option::take)),
                None => tables.extend(shard.tables.drain(..).flatten()),
            }
        }
        if tables.iter().map(|table| table.bytes).sum::<usize>() >= LAZY_FREE_BYTES_MIN {
            lazy_free::free(tables);
        }
        self.recount();
    }

    /// Announces nothing.
    pub fn swap(&mut self, one: usize, other: usize) {
        for shard in self.guards.iter_mut() {
            let needed = shard.tables.len().max(one.max(other) + 1);
            shard.tables.resize(needed, None);
            shard.tables.swap(one, other);
        }
    }

    /// A copy of all the keys, with their leases.
    pub fn snapshot(&self) -> Store {
        assert_eq!(self.held, ShardSet::ALL);
        let mut copy = Store::default();
        for (cell, shard) in copy.cells.iter_mut().zip(self.guards.iter()) {
            cell.shard.get_mut().tables.clone_from(&shard.tables);
            *cell.bytes.get_mut() = shard.bytes();
        }
        copy
    }

    /// Goes back to a snapshot, and announces nothing.
    pub fn restore(&mut self, snapshot: &Store) {
        assert_eq!(self.held, ShardSet::ALL);
        self.clear(None);
        for (shard, cell) in self.guards.iter_mut().zip(&snapshot.cells) {
            shard.tables.clone_from(&cell.shard.lock().tables);
        }
        self.recount();
        self.store.alarm.ring_by(self.next_turn_ms());
    }

    fn recount(&self) {
        for home in self.homes() {
            let bytes = self.guards[home.guard].bytes();
            self.store.cells[home.shard].bytes.store(bytes, Ordering::Relaxed);
        }
    }

    fn tables(&self) -> impl Iterator<Item = (usize, &Table)> {
        assert_eq!(self.held, ShardSet::ALL);
        let tables = self.homes().filter_map(|home| Some((home.shard, self.table(home)?)));
        tables.filter(|(_, table)| table.len > 0)
    }

    /// Each place from `cursor` on, with its own cursor, and its record if it has a live one.
    fn records_from(&self, cursor: u64) -> impl Iterator<Item = (u64, Option<&Record>)> {
        let (first_shard, first_id) = (cursor as usize % SHARDS, cursor / SHARDS as u64);
        let tables = self.tables().filter(move |(shard, _)| *shard >= first_shard);
        tables.flat_map(move |(shard, table)| {
            let from =
                if shard == first_shard { first_id.try_into().unwrap_or(u32::MAX) } else { 0 };
            (from..table.id_end())
                .map(move |id| (cursor_at(shard, id), table.live_record(id, self.now.passed_ms)))
        })
    }
}

fn cursor_at(shard: usize, id: u32) -> u64 {
    u64::from(id) * SHARDS as u64 + shard as u64
}
