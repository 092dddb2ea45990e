//! The held shards, in ascending order.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use parking_lot::MutexGuard;

use super::shards::Shard;

type Guard<'s> = MutexGuard<'s, Shard>;

/// Most commands hold one shard, and should not pay for a vector.
#[repr(usize)]
pub(super) enum Guards<'s> {
    One([Guard<'s>; 1]),
    Other(Vec<Guard<'s>>),
}

impl Index<usize> for Guards<'_> {
    type Output = Shard;

    #[inline(always)]
    fn index(&self, place: usize) -> &Shard {
        match self {
            Self::One([guard]) => guard,
            Self::Other(guards) => &guards[place],
        }
    }
}

impl IndexMut<usize> for Guards<'_> {
    #[inline(always)]
    fn index_mut(&mut self, place: usize) -> &mut Shard {
        match self {
            Self::One([guard]) => guard,
            Self::Other(guards) => &mut guards[place],
        }
    }
}

impl<'s> Deref for Guards<'s> {
    type Target = [Guard<'s>];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::One(guard) => guard,
            Self::Other(guards) => guards,
        }
    }
}

impl DerefMut for Guards<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::One(guard) => guard,
            Self::Other(guards) => guards,
        }
    }
}
