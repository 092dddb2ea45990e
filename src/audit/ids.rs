//! Keys, tokens and connections as numbers, so that following them copies and allocates nothing.

use std::num::NonZeroU64;

/// The id of an event in the journal. They start at 1, so 0 is before all.
pub type EventId = u64;

/// A key in one database, on all nodes at once: Redlock's copies are one lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KeyId(u64);

impl KeyId {
    /// Turns the id in database 0 into that in `db`, and back.
    pub fn in_db(self, db: usize) -> Self {
        Self(self.0 ^ (db as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenId(NonZeroU64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Connection(u64);

impl Connection {
    pub fn new(node: usize, client_id: u64) -> Self {
        Self((node as u64) << 48 | client_id)
    }

    pub fn node(self) -> usize {
        (self.0 >> 48) as usize
    }
}

/// A set of connections in one word. It may hold some that were never added.
#[derive(Clone, Copy, Debug, Default)]
pub struct Connections(u64);

impl Connections {
    pub fn add(&mut self, connection: Connection) {
        self.0 |= 1 << (connection.0 % 64);
    }

    pub fn has(self, connection: Connection) -> bool {
        self.0 >> (connection.0 % 64) & 1 == 1
    }
}

/// Seeded at random, and 64 bits wide: two of the names in use at once do not collide.
#[derive(Clone)]
pub struct Ids {
    seed: u64,
}

impl Default for Ids {
    fn default() -> Self {
        Self { seed: fastrand::u64(..) }
    }
}

impl Ids {
    #[inline(never)]
    fn hash(&self, bytes: &[u8]) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(bytes, self.seed)
    }

    #[inline]
    pub fn key(&self, db: usize, name: &[u8]) -> KeyId {
        KeyId(self.hash(name)).in_db(db)
    }

    #[inline]
    pub fn token(&self, value: &[u8]) -> TokenId {
        TokenId(NonZeroU64::MIN | self.hash(value))
    }
}
