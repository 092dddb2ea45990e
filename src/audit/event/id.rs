//! Keys, tokens and connections as numbers, so that following them copies and allocates nothing.

use std::num::{NonZeroU32, NonZeroU64};

use smallvec::SmallVec;

/// Rises through the run. They start at 1, so 0 is before all.
pub type EventId = u64;

/// A key in one database, on all nodes at once: Redlock's copies are one lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KeyId(u64);

const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

impl KeyId {
    /// Turns the id in database 0 into that in `db`, and back.
    pub fn in_db(self, db: usize) -> Self {
        Self(self.0 ^ (db as u64).wrapping_mul(SPREAD))
    }

    /// One field of this hash, as a key of its own.
    pub fn field(self, field: TokenId) -> Self {
        Self(self.0 ^ field.0.get().wrapping_mul(SPREAD))
    }

    /// One of `count` places, evenly.
    pub fn bucket(self, count: usize) -> usize {
        self.0 as usize % count
    }
}

/// A value, a field or a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenId(NonZeroU64);

impl TokenId {
    pub fn bucket(self, count: usize) -> usize {
        (self.0.get() >> 1) as usize % count
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PatternId(pub u32);

/// A thread, task or goroutine. Only those that meet on one key are compared, so 32 bits will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(NonZeroU32);

/// One call into the application, on one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallId(NonZeroU32);

/// Unique in the run. Client 0 stands for the server itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Connection(u64);

impl Connection {
    const NODE_SHIFT: u32 = 32;
    const YARD_SHIFT: u32 = 40;

    pub fn new(yard: YardId, node: usize, client_id: u64) -> Self {
        let (node, client) = (u64::from(node as u8), u64::from(client_id as u32));
        Self(u64::from(yard.0) << Self::YARD_SHIFT | node << Self::NODE_SHIFT | client)
    }

    pub fn bucket(self, count: usize) -> usize {
        self.0 as usize % count
    }

    pub fn yard(self) -> YardId {
        YardId((self.0 >> Self::YARD_SHIFT) as u32)
    }

    pub fn node(self) -> usize {
        usize::from((self.0 >> Self::NODE_SHIFT) as u8)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct YardId(u32);

impl YardId {
    /// They start again after 16 million yards, when the first are long closed.
    pub fn next(self) -> Self {
        Self(self.0 % ((1 << (64 - Connection::YARD_SHIFT)) - 1) + 1)
    }
}

/// A test. Time outside any named test has a number too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TestId(pub u32);

/// A set of connections. Ids only rise, so past its limit it lets go of the oldest.
#[derive(Clone, Debug, Default)]
pub struct Connections(SmallVec<[Connection; 2]>);

impl Connections {
    /// More than a test suite keeps open on one lock.
    const COUNT_MAX: usize = 2048;

    #[inline]
    pub fn add(&mut self, connection: Connection) {
        if let Err(place) = self.0.binary_search(&connection) {
            self.0.insert(place, connection);
            if self.0.len() > Self::COUNT_MAX {
                self.0.drain(..Self::COUNT_MAX / 4);
            }
        }
    }

    #[inline]
    pub fn has(&self, connection: Connection) -> bool {
        self.0.binary_search(&connection).is_ok()
    }
}

/// Seeded at random, and 64 bits wide: two of the names in use at once do not collide.
#[derive(Clone, Copy)]
pub struct Hasher {
    seed: u64,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { seed: fastrand::u64(..) }
    }
}

impl Hasher {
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

    /// `None` for the empty name, as for a call.
    pub fn thread(&self, name: &[u8]) -> Option<ThreadId> {
        (!name.is_empty()).then(|| ThreadId(NonZeroU32::MIN | self.hash(name) as u32))
    }

    pub fn call(&self, thread: &[u8], name: &[u8]) -> Option<CallId> {
        let within_thread = Self { seed: self.hash(thread) };
        (!name.is_empty()).then(|| CallId(NonZeroU32::MIN | within_thread.hash(name) as u32))
    }
}
