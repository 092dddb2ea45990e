//! How changes leave the store.

use crate::config::KeyspaceEvents;

/// What happened to a key, by the name and class that keyspace notifications give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notification {
    pub name: &'static str,
    pub class: KeyspaceEvents,
    /// False for an event that only adds detail to another.
    pub modifies: bool,
}

impl Notification {
    pub const DEL: Self = Self::generic("del");
    pub const EXPIRED: Self = Self::new("expired", KeyspaceEvents::EXPIRED);
    pub const LEASED: Self = Self::generic("expire").detail();
    pub const NEW: Self = Self::new("new", KeyspaceEvents::NEW).detail();
    pub const MISS: Self = Self::new("keymiss", KeyspaceEvents::KEY_MISS).detail();
    pub const OVERWRITTEN: Self = Self::new("overwritten", KeyspaceEvents::OVERWRITTEN).detail();
    pub const TYPE_CHANGED: Self = Self::new("type_changed", KeyspaceEvents::TYPE_CHANGED).detail();

    pub const fn new(name: &'static str, class: KeyspaceEvents) -> Self {
        Self { name, class, modifies: true }
    }

    pub const fn generic(name: &'static str) -> Self {
        Self::new(name, KeyspaceEvents::GENERIC)
    }

    pub const fn string(name: &'static str) -> Self {
        Self::new(name, KeyspaceEvents::STRING)
    }

    pub const fn detail(self) -> Self {
        Self { modifies: false, ..self }
    }
}

pub struct Change<'a> {
    pub db: usize,
    pub key: &'a [u8],
    pub event: Notification,
    /// The fields of a hash that it happened to.
    pub fields: &'a [&'a [u8]],
    /// The client whose command did it.
    pub client_id: Option<u64>,
}

/// Called with the key's shard held, so it may only note things down or queue them.
pub trait Observer {
    fn is_listening(&self) -> bool;

    /// Whether someone waits on the key.
    fn changed(&self, change: &Change<'_>) -> bool;

    /// From now on, a hash may hold a field whose lease has ended.
    fn leased_a_field(&self);

    /// The lease of a key has ended, or of one field of it.
    fn expired(&self, db: usize, key: &[u8], field: Option<&[u8]>, deadline_ms: i64);
}
