//! Reading and writing single keys. A key past its deadline is absent, whatever the wheel is at.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use super::change::{Change, Notification, Observer};
use super::guards::Guards;
use super::shards::{Store, Tables};
use super::slot::{ShardSet, shard_of};
use super::stamp::Stamping;
use super::table::{Place, Table, Vacancy};
use super::value::{Kind, Record, ValueRef};
use crate::clock::Now;

#[derive(Debug)]
pub struct WrongType;

/// What a write does to the key's lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lease {
    None,
    Keep,
    /// A deadline that is still ahead.
    Until(i64),
}

impl From<Option<i64>> for Lease {
    fn from(deadline_ms: Option<i64>) -> Self {
        deadline_ms.map_or(Self::None, Self::Until)
    }
}

/// Held shards, at one moment. Touching a key of any other shard is a bug, and panics.
pub struct Keyspace<'s> {
    pub(super) store: &'s Store,
    pub(super) held: ShardSet,
    pub(super) guards: Guards<'s>,
    pub(super) observer: Option<&'s dyn Observer>,
    pub now: Now,
    /// The database that keys are looked up in.
    pub db: usize,
    pub client_id: Option<u64>,
    pub stamping: Stamping,
    /// Changed keys that someone waits on, with their databases. Whoever holds the keyspace
    /// serves them before letting go.
    pub ready: VecDeque<(usize, Box<[u8]>)>,
    /// A read has taken an overdue key for gone, and left it for the wheel to remove.
    pub met_overdue_key: Cell<bool>,
}

/// A key's shard, and that shard's place among the guards.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub shard: usize,
    pub guard: usize,
}

impl<'s> Keyspace<'s> {
    #[inline(always)]
    pub(super) fn new(
        store: &'s Store,
        held: ShardSet,
        guards: Guards<'s>,
        now: Now,
        observer: Option<&'s dyn Observer>,
    ) -> Self {
        Self {
            store,
            held,
            guards,
            observer,
            now,
            db: 0,
            client_id: None,
            stamping: Stamping::default(),
            ready: VecDeque::new(),
            met_overdue_key: Cell::new(false),
        }
    }

    pub fn held(&self) -> ShardSet {
        self.held
    }

    #[inline]
    pub fn first_shard(&self) -> Option<usize> {
        self.held.first()
    }

    #[inline]
    pub fn value(&self, key: &[u8]) -> Option<ValueRef<'_>> {
        let (table, id) = self.live(key)?;
        let record = table.record(id);
        self.note_use(table, id);
        Some(record.value())
    }

    /// As `value`, but it does not count as a use of the key. Nor do `exists` and `deadline_ms`.
    #[inline]
    pub fn peek(&self, key: &[u8]) -> Option<ValueRef<'_>> {
        self.live(key).map(|(table, id)| table.record(id).value())
    }

    #[inline]
    pub fn exists(&self, key: &[u8]) -> bool {
        self.live(key).is_some()
    }

    /// Whether the key has an entry, be it one whose lease has ended unannounced.
    pub fn is_stored(&self, key: &[u8]) -> bool {
        self.table(self.home(key)).is_some_and(|table| table.find(key).is_ok())
    }

    #[inline]
    pub fn string(&self, key: &[u8]) -> Result<Option<&[u8]>, WrongType> {
        match self.value(key) {
            None => Ok(None),
            Some(ValueRef::String(value)) => Ok(Some(value)),
            Some(ValueRef::Collection(_)) => Err(WrongType),
        }
    }

    #[inline]
    pub fn read<T: Kind>(&self, key: &[u8]) -> Result<Option<&T>, WrongType> {
        match self.value(key) {
            None => Ok(None),
            Some(ValueRef::Collection(collection)) => T::of(collection).map(Some).ok_or(WrongType),
            Some(ValueRef::String(_)) => Err(WrongType),
        }
    }

    /// `None` for no key, and `Some(None)` for a key with no lease.
    pub fn deadline_ms(&self, key: &[u8]) -> Option<Option<i64>> {
        self.live(key).map(|(table, id)| table.timer(id).deadline_ms())
    }

    /// Stores `record`, which is `key`'s, in place of whatever was there.
    #[inline]
    pub fn put(&mut self, key: &[u8], record: Record, lease: Lease, event: Notification) {
        self.put_after(key, record, lease, event, |_, _| {});
    }

    /// As `put`, where other events come first. `announce_first` is told whether the key existed.
    #[inline]
    pub fn put_after(
        &mut self,
        key: &[u8],
        record: Record,
        lease: Lease,
        event: Notification,
        announce_first: impl FnOnce(&mut Self, bool),
    ) {
        let old = self.store_record(key, record, lease);
        if self.is_observed() {
            announce_first(self, old.is_some());
            if let Some(old) = old {
                self.announce(key, Notification::OVERWRITTEN);
                if self.peek(key).map(ValueRef::type_name) != Some(old.value().type_name()) {
                    self.announce(key, Notification::TYPE_CHANGED);
                }
            }
            self.announce(key, event);
        }
    }

    /// Takes a lock with one lookup: stores a leased string if the key is free, and says whether it was.
    #[inline]
    pub fn put_if_free(
        &mut self,
        key: &[u8],
        value: &[u8],
        deadline_ms: i64,
        event: Notification,
    ) -> bool {
        let home = self.home(key);
        let Err(vacancy) = self.find_place(home, key) else { return false };
        self.write(home, |table| {
            let id = table.insert_with(vacancy, |place| Record::write_string(place, key, value));
            table.set_first_deadline(id, deadline_ms);
        });
        self.store.alarm.ring_by(Some(deadline_ms));
        if self.is_observed() {
            [Notification::NEW, event, Notification::LEASED]
                .into_iter()
                .for_each(|event| self.announce(key, event));
        }
        true
    }

    /// Changes a string as `INCR` does: the lease stays, and the key does not count as overwritten.
    pub fn update_string(&mut self, key: &[u8], value: &[u8], event: &'static str) {
        self.replace_string(key, value);
        self.announce(key, Notification::string(event));
    }

    /// As `update_string`, but the caller must announce it.
    pub fn replace_string(&mut self, key: &[u8], value: &[u8]) {
        self.store_record(key, Record::string(key, value), Lease::Keep);
    }

    /// Changes a string in place, or a new empty one, once it is padded with zeros to `length`.
    /// The caller has checked the type, and must announce the change.
    pub fn edit_string(&mut self, key: &[u8], length: usize, edit: impl FnOnce(&mut [u8])) {
        if !self.exists(key) {
            self.store_record(key, Record::string(key, b""), Lease::None);
        }
        let home = self.home(key);
        let id = self.find_for_write(home, key).expect("it was found or made");
        self.write(home, |table| table.change(id, |record| edit(record.padded(length))));
    }

    /// Sets or clears the lease of a key that exists.
    #[inline]
    pub fn set_deadline(&mut self, key: &[u8], deadline_ms: Option<i64>) {
        let home = self.home(key);
        if let Some(id) = self.find_for_write(home, key) {
            self.write(home, |table| table.set_deadline(id, deadline_ms));
            self.store.alarm.ring_by(deadline_ms);
            self.announce(
                key,
                Notification::generic(if deadline_ms.is_some() { "expire" } else { "persist" }),
            );
        }
    }

    /// Says whether the key was there.
    #[inline(always)]
    pub fn remove(&mut self, key: &[u8], event: Notification) -> bool {
        self.remove_with(key, |record| *record = None)
            .inspect(|()| self.announce(key, event))
            .is_some()
    }

    /// As `remove`, but it gives what the key held, and the caller must announce it.
    pub fn take(&mut self, key: &[u8]) -> Option<Record> {
        self.remove_with(key, Option::take)?
    }

    #[inline(always)]
    fn remove_with<T>(
        &mut self,
        key: &[u8],
        empty: impl FnOnce(&mut Option<Record>) -> T,
    ) -> Option<T> {
        let home = self.home(key);
        let place = self.find_or_expire(home, key)?;
        Some(self.write(
            home,
            #[inline(always)]
            |table| table.remove_at(place, empty),
        ))
    }

    #[inline(always)]
    pub fn announce(&mut self, key: &[u8], event: Notification) {
        if self.is_observed() {
            self.announce_fields(key, event, &[]);
        }
    }

    /// The one way out for every change.
    #[inline]
    pub(super) fn announce_fields(&mut self, key: &[u8], event: Notification, fields: &[&[u8]]) {
        if let Some(observer) = self.observer.filter(|observer| observer.is_listening()) {
            let client_id = self.client_id.filter(|_| event != Notification::EXPIRED);
            if observer.changed(&Change { db: self.db, key, event, fields, client_id }) {
                self.ready.push_back((self.db, key.into()));
            }
        }
    }

    /// Runs `work` on another database.
    pub fn in_db<T>(&mut self, db: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.db, db);
        let result = work(self);
        self.db = own;
        result
    }

    #[inline]
    pub(super) fn is_observed(&self) -> bool {
        self.observer.is_some_and(Observer::is_listening)
    }

    /// Gives back what the key held before.
    #[inline]
    fn store_record(&mut self, key: &[u8], record: Record, lease: Lease) -> Option<Record> {
        let home = self.home(key);
        let found = self.find_place(home, key);
        let deadline_ms =
            if let Lease::Until(deadline_ms) = lease { Some(deadline_ms) } else { None };
        let field_deadline_ms = record.field_deadline_ms();
        let (id, old) = self.write(home, |table| {
            let (id, old) = match found {
                Ok(id) => (id, Some(table.change(id, |old| std::mem::replace(old, record)))),
                Err(vacancy) => (table.insert(vacancy, record), None),
            };
            if lease != Lease::Keep {
                table.set_deadline(id, deadline_ms);
            }
            (id, old)
        });
        self.time_fields(home, id, field_deadline_ms);
        self.store.alarm.ring_by(deadline_ms);
        if old.is_none() {
            self.announce(key, Notification::NEW);
        }
        old
    }

    /// Follows any change that may have moved the first deadline among an entry's fields.
    #[inline(always)]
    pub(super) fn time_fields(&mut self, home: Home, id: u32, deadline_ms: Option<i64>) {
        self.table_mut(home).set_field_timer(id, deadline_ms);
        self.store.alarm.ring_by(deadline_ms);
        if let (Some(_), Some(observer)) = (deadline_ms, self.observer) {
            observer.leased_a_field();
        }
    }

    #[inline(always)]
    pub(super) fn home(&self, key: &[u8]) -> Home {
        // With one shard held, dispatch has already hashed the key to choose it.
        let (Guards::One(_), Some(shard)) = (&self.guards, self.held.first()) else {
            return self.home_among_many(key);
        };
        debug_assert_eq!(shard, shard_of(key), "the key's shard is not held");
        Home { shard, guard: 0 }
    }

    #[inline(never)]
    fn home_among_many(&self, key: &[u8]) -> Home {
        let shard = shard_of(key);
        assert!(self.held.contains(shard), "the key's shard is not held");
        Home { shard, guard: self.held.rank(shard) }
    }

    pub(super) fn homes(&self) -> impl Iterator<Item = Home> + use<> {
        self.held.iter().enumerate().map(|(guard, shard)| Home { shard, guard })
    }

    #[inline]
    pub(super) fn table(&self, home: Home) -> Option<&Table> {
        self.guards[home.guard].tables.get(self.db)?.as_deref()
    }

    #[inline(always)]
    pub(super) fn table_mut(&mut self, home: Home) -> &mut Table {
        let tables = &mut self.guards[home.guard].tables;
        if !matches!(tables.get(self.db), Some(Some(_))) {
            return add_table(tables, self.db, self.now.passed_ms);
        }
        tables[self.db].as_mut().expect("it is there")
    }

    /// Makes one change to a table, and counts it and its memory.
    #[inline(always)]
    pub(super) fn write<T>(&mut self, home: Home, change: impl FnOnce(&mut Table) -> T) -> T {
        let used = &self.store.cells[home.shard].bytes;
        self.guards[home.guard].changes += 1;
        let table = self.table_mut(home);
        let others = used.load(Ordering::Relaxed) - table.bytes;
        let result = change(table);
        used.store(others + table.bytes, Ordering::Relaxed);
        result
    }

    #[inline(always)]
    pub(super) fn live(&self, key: &[u8]) -> Option<(&Table, u32)> {
        let table = self.table(self.home(key))?;
        let id = table.find(key).ok()?;
        if table.timer(id).has_passed(self.now.passed_ms) {
            self.met_overdue_key.set(true);
            return None;
        }
        Some((table, id))
    }

    /// As `find_for_write`, for a key that is to be made if it is absent.
    #[inline(always)]
    pub(super) fn find_place(&mut self, home: Home, key: &[u8]) -> Result<u32, Vacancy> {
        let passed_ms = self.now.passed_ms;
        let table = self.table_mut(home);
        let mut vacancy = match table.locate(key) {
            Ok(place) if table.timer(place.id).has_passed(passed_ms) => {
                self.expire(home, place.id);
                place.vacated()
            }
            Ok(Place { id, .. }) => {
                self.note_use(self.table(home).expect("the key is in it"), id);
                return Ok(id);
            }
            Err(vacancy) => vacancy,
        };
        vacancy.stamp = self.stamping.first(self.now.ms);
        Err(vacancy)
    }

    /// As a read finds it, but a dead entry is removed on the way.
    #[inline(always)]
    pub(super) fn find_for_write(&mut self, home: Home, key: &[u8]) -> Option<u32> {
        let id = self.find_or_expire(home, key)?.id;
        self.note_use(self.table(home)?, id);
        Some(id)
    }

    #[inline(always)]
    fn note_use(&self, table: &Table, id: u32) {
        table.restamp(id, |stamp| self.stamping.next(stamp, self.now.ms));
    }

    /// As `find_for_write`, but it does not count as a use of the key.
    #[inline(always)]
    pub(super) fn find_or_expire(&mut self, home: Home, key: &[u8]) -> Option<Place> {
        let table = self.table(home)?;
        let place = table.locate(key).ok()?;
        if table.timer(place.id).has_passed(self.now.passed_ms) {
            self.expire(home, place.id);
            return None;
        }
        Some(place)
    }
}

#[cold]
fn add_table(tables: &mut Tables, db: usize, passed_ms: i64) -> &mut Table {
    tables.resize(tables.len().max(db + 1), None);
    tables[db].insert(Box::new(Table::new(passed_ms)))
}
