//! Which fields of a hash a step names, small enough to keep for each read and write.

/// A step on more is as one on the whole key.
const FIELDS_MAX: usize = 7;

/// The same in every run, so that a collision makes no flaky finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldHash(u16);

/// With none, it stands for the whole key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fields {
    hashes: [FieldHash; FIELDS_MAX],
    count: u8,
}

impl Fields {
    pub fn add(&mut self, field: &[u8]) {
        if let Some(place) = self.hashes.get_mut(usize::from(self.count)) {
            *place = FieldHash(xxhash_rust::xxh3::xxh3_64(field) as u16);
        }
        self.count = self.count.saturating_add(1);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn has_overflowed(&self) -> bool {
        usize::from(self.count) > FIELDS_MAX
    }

    /// Empty for the whole key.
    pub fn listed(&self) -> &[FieldHash] {
        self.hashes.get(..usize::from(self.count)).unwrap_or_default()
    }

    pub fn is_whole(&self) -> bool {
        self.listed().is_empty()
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        self.is_whole() || other.is_whole() || self.has_any_of(other.listed())
    }

    pub fn has_any_of(&self, others: &[FieldHash]) -> bool {
        self.listed().iter().any(|field| others.contains(field))
    }
}
