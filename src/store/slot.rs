//! Which cluster slot and which shard a key belongs to.

use crc::{CRC_16_XMODEM, Crc, Table};
use xxhash_rust::xxh3::xxh3_64;

pub const SLOTS: usize = 16_384;
pub const SHARDS: usize = 16;

static CRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_XMODEM);

/// Only what is inside the first `{...}` counts, if that is not empty.
#[inline]
fn hashed_part(key: &[u8]) -> &[u8] {
    let tag = memchr::memchr(b'{', key).and_then(|open| {
        let rest = &key[open + 1..];
        Some(&rest[..memchr::memchr(b'}', rest).filter(|length| *length > 0)?])
    });
    tag.unwrap_or(key)
}

pub fn slot_of(key: &[u8]) -> usize {
    usize::from(CRC.checksum(hashed_part(key))) % SLOTS
}

/// Keys with one tag share a shard. The slot would do, but its CRC takes four times as long.
#[inline(always)]
pub fn shard_of(key: &[u8]) -> usize {
    // Most keys are this long and have no tag, which two comparisons of 16 bytes show.
    let has_brace = |bytes: &[u8; 16]| bytes.iter().fold(false, |has, byte| has | (*byte == b'{'));
    let is_untagged = key.len() <= 32
        && key.first_chunk().is_some_and(|head| !has_brace(head))
        && key.last_chunk().is_some_and(|tail| !has_brace(tail));
    (if is_untagged { xxh3_64(key) } else { hash_of_tag(key) }) as usize % SHARDS
}

#[inline(never)]
fn hash_of_tag(key: &[u8]) -> u64 {
    xxh3_64(hashed_part(key))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShardSet(u16);

const _: () = assert!(SHARDS == u16::BITS as usize, "one bit per shard");

impl ShardSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u16::MAX);

    pub fn one(shard: usize) -> Self {
        Self(1 << shard)
    }

    #[inline]
    pub fn of<'k>(keys: impl IntoIterator<Item = &'k [u8]>) -> Self {
        keys.into_iter().fold(Self::NONE, |set, key| set.union(Self::one(shard_of(key))))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, shard: usize) -> bool {
        self.0 & 1 << shard != 0
    }

    /// Its shard, if it has just one.
    #[inline]
    pub fn only(self) -> Option<usize> {
        self.first().filter(|_| self.0 & (self.0 - 1) == 0)
    }

    #[inline]
    pub fn first(self) -> Option<usize> {
        (self.0 != 0).then(|| self.0.trailing_zeros() as usize)
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// How many of the set's shards come before this one.
    pub(super) fn rank(self, shard: usize) -> usize {
        Self(self.0 & ((1 << shard) - 1)).len()
    }

    /// In ascending order, which is the locking order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let shard = Self(rest).first()?;
            rest &= rest - 1;
            Some(shard)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn slots_agree_with_redis_protocol(key in "[a-c{}]{0,40}") {
            let expected = redis_protocol::redis_keyslot(key.as_bytes());
            prop_assert_eq!(super::slot_of(key.as_bytes()), usize::from(expected));
        }

        #[test]
        fn a_tagged_key_is_in_the_shard_of_its_tag(
            before in "[a-c]{0,40}", tag in "[a-c]{1,20}", after in "[a-c{}]{0,20}",
        ) {
            let key = format!("{before}{{{tag}}}{after}");
            prop_assert_eq!(super::shard_of(key.as_bytes()), super::shard_of(tag.as_bytes()));
        }
    }
}
