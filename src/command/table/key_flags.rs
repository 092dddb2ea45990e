//! How a command uses a key, as `COMMAND GETKEYSANDFLAGS` says and key permissions judge.

use crate::node::acl::KeyPermission;

bitflags::bitflags! {
    /// One of the first four says what happens to the value. The others say what the client learns
    /// or changes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct KeyFlags: u8 {
        const RO = 1;
        const RW = 1 << 1;
        const OW = 1 << 2;
        const RM = 1 << 3;
        const ACCESS = 1 << 4;
        const UPDATE = 1 << 5;
        const INSERT = 1 << 6;
        const DELETE = 1 << 7;
    }
}

impl KeyFlags {
    /// Learns a size or a type, but no data: `LLEN`.
    pub const PROBES: Self = Self::RO;
    /// `GET`. A `READONLY` command has this unless it says otherwise.
    pub const READS: Self = Self::RO.union(Self::ACCESS);
    /// `INCR`. Any other command has this, which needs the most, unless it says otherwise.
    pub const READS_AND_UPDATES: Self = Self::UPDATES.union(Self::ACCESS);
    /// `HSET`.
    pub const UPDATES: Self = Self::RW.union(Self::UPDATE);
    /// `LPUSH`.
    pub const INSERTS: Self = Self::RW.union(Self::INSERT);
    /// `HDEL`.
    pub const DELETES: Self = Self::RW.union(Self::DELETE);
    /// `LPOP`.
    pub const POPS: Self = Self::DELETES.union(Self::ACCESS);
    /// `SETEX`.
    pub const OVERWRITES: Self = Self::OW.union(Self::UPDATE);
    /// `SETNX`.
    pub const CREATES: Self = Self::OW.union(Self::INSERT);
    /// `DEL`.
    pub const REMOVES: Self = Self::RM.union(Self::DELETE);

    /// None for a probe, which any pattern that matches allows.
    pub fn permission(self) -> KeyPermission {
        let mut needed = KeyPermission::empty();
        needed.set(KeyPermission::READ, self.contains(Self::ACCESS));
        needed
            .set(KeyPermission::WRITE, self.intersects(Self::UPDATE | Self::INSERT | Self::DELETE));
        needed
    }

    /// As Redis spells them.
    pub fn names(self) -> Vec<String> {
        let spell = |name: &str| if name.len() == 2 { name.into() } else { name.to_lowercase() };
        self.iter_names().map(|(name, _)| spell(name)).collect()
    }
}
