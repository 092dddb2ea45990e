//! Changing a collection in place.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::change::Notification;
use super::collection::Hash;
use super::keyspace::{Home, Keyspace, Lease, WrongType};
use super::value::{Collection, Kind, Record, ValueRef};
use crate::config::KeyspaceEvents;

/// A collection open for change. Dropping it counts its memory anew, times its fields and, since
/// no key holds an empty collection but a stream, removes it if nothing is left.
pub struct Edit<'k, 's, T: Kind> {
    keys: &'k mut Keyspace<'s>,
    key: &'k [u8],
    home: Home,
    id: u32,
    counted_bytes: usize,
    /// Made for this edit, and not yet announced.
    unseen: bool,
    kind: PhantomData<T>,
}

impl<'s> Keyspace<'s> {
    #[inline]
    pub fn edit<'k, T: Kind>(
        &'k mut self,
        key: &'k [u8],
    ) -> Result<Option<Edit<'k, 's, T>>, WrongType> {
        let home = self.home(key);
        self.find_for_write(home, key).map(|id| Edit::open(self, key, home, id, false)).transpose()
    }

    #[inline]
    pub fn edit_or_create<'k, T: Kind>(
        &'k mut self,
        key: &'k [u8],
    ) -> Result<Edit<'k, 's, T>, WrongType> {
        let home = self.home(key);
        let found = self.find_place(home, key);
        let is_new = found.is_err();
        let id = found.unwrap_or_else(|vacancy| {
            self.write(home, |table| {
                table.insert(vacancy, Record::collection(key, T::default().wrap()))
            })
        });
        Edit::open(self, key, home, id, is_new)
    }

    /// Stores a command's result, whatever the key held. An empty result deletes the key.
    pub fn replace<T: Kind>(&mut self, key: &[u8], collection: T, event: &'static str) {
        let collection = collection.wrap();
        if collection.len() == 0 {
            self.remove(key, Notification::DEL);
        } else {
            let event = event_of(&collection, event);
            self.put(key, Record::collection(key, collection), Lease::None, event);
        }
    }
}

fn event_of(collection: &Collection, name: &'static str) -> Notification {
    let class = match collection {
        Collection::Hash(_) => KeyspaceEvents::HASH,
        Collection::List(_) => KeyspaceEvents::LIST,
        Collection::Set(_) => KeyspaceEvents::SET,
        Collection::SortedSet(_) => KeyspaceEvents::ZSET,
        Collection::Stream(_) => KeyspaceEvents::STREAM,
    };
    Notification::new(name, class)
}

impl<'k, 's, T: Kind> Edit<'k, 's, T> {
    #[inline]
    fn open(
        keys: &'k mut Keyspace<'s>,
        key: &'k [u8],
        home: Home,
        id: u32,
        unseen: bool,
    ) -> Result<Self, WrongType> {
        match keys.table_mut(home).record(id).value() {
            ValueRef::Collection(collection) if T::of(collection).is_some() => {
                let counted_bytes = collection.heap_bytes();
                Ok(Self { keys, key, home, id, counted_bytes, unseen, kind: PhantomData })
            }
            _ => Err(WrongType),
        }
    }

    /// Announces a change, by its keyspace notification's name.
    #[inline]
    pub fn changed(&mut self, event: &'static str) {
        self.announce(event, &[]);
    }

    /// As `changed`, for these fields of a hash. With none, nothing has changed.
    #[inline]
    pub fn changed_fields<'f, F: AsRef<[u8]> + ?Sized + 'f>(
        &mut self,
        event: &'static str,
        fields: impl IntoIterator<Item = &'f F>,
    ) {
        if self.keys.is_observed() {
            let fields: Vec<_> = fields.into_iter().map(F::as_ref).collect();
            if !fields.is_empty() {
                self.announce(event, &fields);
            }
        }
    }

    #[inline]
    fn announce(&mut self, event: &'static str, fields: &[&[u8]]) {
        if std::mem::take(&mut self.unseen) {
            self.keys.announce(self.key, Notification::NEW);
        }
        let event = event_of(self.collection(), event);
        self.keys.announce_fields(self.key, event, fields);
    }

    #[inline]
    fn collection(&self) -> &Collection {
        match self.keys.table(self.home).map(|table| table.record(self.id)) {
            Some(Record::Collection { collection, .. }) => collection,
            _ => unreachable!("checked on opening"),
        }
    }
}

impl<T: Kind> Deref for Edit<'_, '_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        T::of(self.collection()).expect("checked on opening")
    }
}

impl<T: Kind> DerefMut for Edit<'_, '_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        match self.keys.table_mut(self.home).record_mut(self.id) {
            Record::Collection { collection, .. } => {
                T::of_mut(collection).expect("checked on opening")
            }
            _ => unreachable!("checked on opening"),
        }
    }
}

impl<T: Kind> Drop for Edit<'_, '_, T> {
    #[inline]
    fn drop(&mut self) {
        let collection = self.collection();
        let stays_empty = matches!(collection, Collection::Stream(_)) && !self.unseen;
        let (bytes, emptied) = (collection.heap_bytes(), collection.len() == 0 && !stays_empty);
        let field_deadline_ms = Hash::of(collection).and_then(Hash::first_lease).map(|(_, at)| at);
        self.keys.time_fields(self.home, self.id, field_deadline_ms);
        self.keys.write(self.home, |table| {
            table.bytes = table.bytes + bytes - self.counted_bytes;
            if emptied {
                table.remove(self.id);
            }
        });
        if emptied && !self.unseen {
            self.keys.announce(self.key, Notification { modifies: false, ..Notification::DEL });
        }
    }
}
