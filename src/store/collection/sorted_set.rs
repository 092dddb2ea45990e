//! Distinct members, in the order of their scores and then of their bytes.

use std::ops::Range;
use std::sync::Arc;

use either::Either;

use super::ranked::Ranked;
use super::sizes::SMALL_ELEMENT_BYTES_MAX;
use super::table::Table;

/// Redis's `zset-max-listpack-entries`.
const SMALL_MEMBERS_MAX: usize = 128;

/// No score is ever NaN.
#[derive(Clone, Debug, Default)]
pub struct SortedSet(Box<Members>);

#[derive(Clone, Debug, Default)]
struct Members {
    order: Ranked<Entry>,
    /// Scores by member. A small set has none, and is searched from end to end.
    index: Option<Box<Table<Arc<[u8]>, f64>>>,
    member_bytes: usize,
}

#[derive(Clone, Debug)]
struct Entry {
    score: f64,
    member: Arc<[u8]>,
}

impl SortedSet {
    pub fn len(&self) -> usize {
        self.0.order.len()
    }

    pub fn heap_bytes(&self) -> usize {
        // Each member has two reference counts, and leaves are about two thirds full.
        let each = 2 * size_of::<usize>() + size_of::<Entry>() * 3 / 2;
        let members = self.0.index.as_ref().map_or(self.0.member_bytes, |index| index.heap_bytes());
        size_of::<Members>() + self.len() * each + members
    }

    pub fn encoding(&self) -> &'static str {
        if self.0.index.is_some() { "skiplist" } else { "listpack" }
    }

    pub fn score(&self, member: &[u8]) -> Option<f64> {
        match &self.0.index {
            Some(index) => index.get(member).copied(),
            None => self.iter().find(|(other, _)| *other == member).map(|(_, score)| score),
        }
    }

    /// A member's rank, from 0 at the lowest score, and its score.
    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        self.score(member).map(|score| (self.place(member, score), score))
    }

    /// How many members are `before`, which must hold for a prefix of the order.
    pub fn partition_point(&self, before: impl Fn(&[u8], f64) -> bool) -> usize {
        self.0.order.partition_point(|entry| before(&entry.member, entry.score))
    }

    /// Adds a member or moves it, and says whether it is new.
    pub fn insert(&mut self, member: &[u8], score: f64) -> bool {
        debug_assert!(!score.is_nan());
        let old = self.rank(member);
        let mut entry = match old {
            Some((rank, _)) => {
                if let Some(indexed) = self.0.index.as_mut().and_then(|index| index.get_mut(member))
                {
                    *indexed = score;
                }
                Entry { score, ..self.0.order.remove(rank) }
            }
            None => self.admit(member, score),
        };
        if self.0.index.is_none() && score == 0.0 {
            // Redis packs a whole score as an integer, which loses the sign of a zero.
            entry.score = 0.0;
        }
        let rank = self.place(member, score);
        self.0.order.insert(rank, entry);
        old.is_none()
    }

    /// Removes a member, and says whether it was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        self.rank(member).map(|(rank, _)| self.remove_range(rank..rank + 1)).is_some()
    }

    /// Removes the members at these ranks, which must be below `len()`.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        for rank in ranks.rev() {
            let entry = self.0.order.remove(rank);
            self.0.member_bytes -= entry.member.len();
            if let Some(index) = &mut self.0.index {
                index.remove(&entry.member);
            }
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&[u8], f64)> + ExactSizeIterator {
        self.range(0..self.len())
    }

    /// The members at these ranks, which must be below `len()`.
    pub fn range(
        &self,
        ranks: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (&[u8], f64)> + ExactSizeIterator {
        self.0.order.range(ranks).map(|entry| (&*entry.member, entry.score))
    }

    /// The members at these positions, which unlike ranks do not depend on the scores of a large set.
    pub fn unordered(&self, positions: Range<usize>) -> impl Iterator<Item = (&[u8], f64)> {
        match &self.0.index {
            None => Either::Left(self.range(positions)),
            Some(index) => {
                Either::Right(index.range(positions).map(|(member, score)| (member, *score)))
            }
        }
    }

    /// The positions that one step of a scan visits. Their start is the next cursor.
    pub fn scan(&self, cursor: u64, count: usize) -> Range<usize> {
        self.0.index.as_ref().map_or(0..self.len(), |index| index.scan(cursor, count))
    }

    fn place(&self, member: &[u8], score: f64) -> usize {
        self.partition_point(|other, other_score| (other_score, other) < (score, member))
    }

    /// Counts and indexes a new member.
    fn admit(&mut self, member: &[u8], score: f64) -> Entry {
        let Members { order, index, member_bytes } = &mut *self.0;
        let outgrown = order.len() >= SMALL_MEMBERS_MAX || member.len() > SMALL_ELEMENT_BYTES_MAX;
        if index.is_none() && outgrown {
            let index = index.insert(Box::default());
            for entry in order.range(0..order.len()) {
                index.add(Arc::clone(&entry.member), entry.score);
            }
        }
        *member_bytes += member.len();
        let member = Arc::from(member);
        if let Some(index) = index {
            index.add(Arc::clone(&member), score);
        }
        Entry { score, member }
    }
}

impl<'a> FromIterator<(&'a [u8], f64)> for SortedSet {
    fn from_iter<I: IntoIterator<Item = (&'a [u8], f64)>>(members: I) -> Self {
        let mut set = Self::default();
        for (member, score) in members {
            set.insert(member, score);
        }
        set
    }
}
