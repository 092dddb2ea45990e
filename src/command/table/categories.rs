//! The categories that ACL rules name, such as `@read` and `@dangerous`.

use super::flags::Flags;
use super::group::Group;

bitflags::bitflags! {
    /// In Redis's order. The last two are lockyard's own.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Categories: u32 {
        const KEYSPACE = 1;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const ARRAY = 1 << 8;
        const BITMAP = 1 << 9;
        const HYPERLOGLOG = 1 << 10;
        const GEO = 1 << 11;
        const STREAM = 1 << 12;
        const PUBSUB = 1 << 13;
        const ADMIN = 1 << 14;
        const FAST = 1 << 15;
        const SLOW = 1 << 16;
        const BLOCKING = 1 << 17;
        const DANGEROUS = 1 << 18;
        const CONNECTION = 1 << 19;
        const TRANSACTION = 1 << 20;
        const SCRIPTING = 1 << 21;
        const LOCK = 1 << 22;
        const YARD = 1 << 23;
    }
}

impl Categories {
    pub const DANGEROUS_KEYSPACE: Self = Self::KEYSPACE.union(Self::DANGEROUS);

    /// In any letter case, without the `@`.
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::from_name(str::from_utf8(&name.to_ascii_uppercase()).ok()?)
    }

    pub fn names(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_lowercase())
    }

    /// Most groups have a category of the same name.
    pub(super) fn of_group(group: Group) -> Self {
        match group {
            Group::Generic => Self::KEYSPACE,
            Group::SortedSet => Self::SORTEDSET,
            Group::Transactions => Self::TRANSACTION,
            // It comes from the flag, which `PUBSUB HELP` lacks.
            Group::PubSub => Self::empty(),
            other => Self::named(other.name().as_bytes()).unwrap_or(Self::empty()),
        }
    }

    pub(super) fn of_flags(flags: Flags) -> Self {
        let has = |flag| flags.contains(flag);
        let implied = [
            // Or `+@read` would let a user run any script.
            (Self::READ, has(Flags::READONLY) && !flags.intersects(Flags::SCRIPT)),
            (Self::WRITE, has(Flags::WRITE)),
            (Self::PUBSUB, has(Flags::PUBSUB)),
            (Self::ADMIN | Self::DANGEROUS, has(Flags::ADMIN)),
            (Self::FAST, has(Flags::FAST)),
            (Self::SLOW, !has(Flags::FAST)),
            (Self::BLOCKING, has(Flags::BLOCKING)),
        ];
        implied.into_iter().filter_map(|(category, holds)| holds.then_some(category)).collect()
    }
}
