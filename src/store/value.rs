//! What a key can hold, and how a key and its value are laid out together.

use super::collection::{Hash, List, Set, SortedSet, Stream};
use super::lazy_free;

/// A key and string of this many bytes together need no allocation: room for a UUID and 25 more.
const SHORT_BYTES: usize = 61;

/// A collection type, so that one lookup serves them all.
pub trait Kind: Default {
    fn of(collection: &Collection) -> Option<&Self>;
    fn of_mut(collection: &mut Collection) -> Option<&mut Self>;
    fn wrap(self) -> Collection;
    fn len(&self) -> usize;
}

macro_rules! collections {
    ($($kind:ident is $name:literal),*) => {
        #[derive(Clone)]
        pub enum Collection {
            $($kind($kind)),*
        }

        impl Collection {
            pub fn len(&self) -> usize {
                match self { $(Self::$kind(inner) => inner.len()),* }
            }

            pub fn heap_bytes(&self) -> usize {
                match self { $(Self::$kind(inner) => inner.heap_bytes()),* }
            }

            pub fn encoding(&self) -> &'static str {
                match self { $(Self::$kind(inner) => inner.encoding()),* }
            }

            pub fn type_name(&self) -> &'static str {
                match self { $(Self::$kind(_) => $name),* }
            }
        }

        /// Here, so that it holds for every way to lose a key: deletion, overwriting and expiry.
        impl Drop for Collection {
            fn drop(&mut self) {
                if self.len() >= lazy_free::ELEMENTS_MIN {
                    match self { $(Self::$kind(inner) => lazy_free::free(std::mem::take(inner))),* }
                }
            }
        }

        $(impl Kind for $kind {
            fn of(collection: &Collection) -> Option<&Self> {
                if let Collection::$kind(inner) = collection { Some(inner) } else { None }
            }

            fn of_mut(collection: &mut Collection) -> Option<&mut Self> {
                if let Collection::$kind(inner) = collection { Some(inner) } else { None }
            }

            fn wrap(self) -> Collection {
                Collection::$kind(self)
            }

            fn len(&self) -> usize {
                $kind::len(self)
            }
        })*
    };
}

collections!(Hash is "hash", List is "list", Set is "set", SortedSet is "zset", Stream is "stream");

#[derive(Clone, Copy)]
pub enum ValueRef<'a> {
    String(&'a [u8]),
    Collection(&'a Collection),
}

impl ValueRef<'_> {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::String(_) => "string",
            Self::Collection(collection) => collection.type_name(),
        }
    }
}

/// A key with its value. A string follows its key in the same bytes.
#[derive(Clone)]
pub enum Record {
    Short { key_bytes: u8, all_bytes: u8, bytes: [u8; SHORT_BYTES] },
    Long { key_bytes: usize, bytes: Vec<u8> },
    Collection { key: Box<[u8]>, collection: Collection },
}

impl Record {
    #[inline]
    pub fn string(key: &[u8], value: &[u8]) -> Self {
        let mut place = None;
        Self::write_string(&mut place, key, value);
        place.expect("it has been written")
    }

    /// Moving a record that has just been written in pieces stalls the processor.
    #[inline(always)]
    pub fn write_string<'p>(place: &'p mut Option<Self>, key: &[u8], value: &[u8]) -> &'p Self {
        let all = key.len() + value.len();
        if all > SHORT_BYTES {
            return place.insert(Self::Long { key_bytes: key.len(), bytes: [key, value].concat() });
        }
        let (key_bytes, all_bytes) = (key.len() as u8, all as u8);
        let record = place.insert(Self::Short { key_bytes, all_bytes, bytes: [0; SHORT_BYTES] });
        if let Self::Short { bytes, .. } = record {
            bytes[..key.len()].copy_from_slice(key);
            bytes[key.len()..all].copy_from_slice(value);
        }
        record
    }

    pub fn collection(key: &[u8], collection: Collection) -> Self {
        Self::Collection { key: key.into(), collection }
    }

    /// A copy of `value` under `key`.
    pub fn copied(key: &[u8], value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::String(value) => Self::string(key, value),
            ValueRef::Collection(collection) => Self::collection(key, collection.clone()),
        }
    }

    pub fn renamed(self, key: &[u8]) -> Self {
        match self {
            Self::Collection { collection, .. } => Self::collection(key, collection),
            string => Self::copied(key, string.value()),
        }
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        match self {
            Self::Short { key_bytes, bytes, .. } => &bytes[..usize::from(*key_bytes)],
            Self::Long { key_bytes, bytes } => &bytes[..*key_bytes],
            Self::Collection { key, .. } => key,
        }
    }

    #[inline]
    pub fn value(&self) -> ValueRef<'_> {
        match self {
            Self::Short { key_bytes, all_bytes, bytes } => {
                ValueRef::String(&bytes[usize::from(*key_bytes)..usize::from(*all_bytes)])
            }
            Self::Long { key_bytes, bytes } => ValueRef::String(&bytes[*key_bytes..]),
            Self::Collection { collection, .. } => ValueRef::Collection(collection),
        }
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Short { .. } => 0,
            Self::Long { bytes, .. } => bytes.capacity(),
            Self::Collection { key, collection } => key.len() + collection.heap_bytes(),
        }
    }

    /// When the first lease on one of its fields ends.
    #[inline]
    pub(super) fn field_deadline_ms(&self) -> Option<i64> {
        match self {
            Self::Collection { collection: Collection::Hash(hash), .. } => {
                hash.first_lease().map(|(_, deadline_ms)| deadline_ms)
            }
            _ => None,
        }
    }

    /// A string's bytes, padded with zeros to at least `length`.
    pub(super) fn padded(&mut self, length: usize) -> &mut [u8] {
        if let Self::Short { key_bytes, all_bytes, bytes } = *self {
            *self = Self::Long {
                key_bytes: key_bytes.into(),
                bytes: bytes[..all_bytes.into()].to_vec(),
            };
        }
        let Self::Long { key_bytes, bytes } = self else {
            unreachable!("the caller checks the type")
        };
        bytes.resize(bytes.len().max(*key_bytes + length), 0);
        &mut bytes[*key_bytes..]
    }
}
