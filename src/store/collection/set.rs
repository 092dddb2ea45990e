//! Distinct members.

use std::ops::Range;

use either::Either;

use super::pack::Pack;
use super::sizes::SMALL_ELEMENT_BYTES_MAX;
use super::table::Table;

/// Redis's `set-max-listpack-entries`.
const SMALL_MEMBERS_MAX: u16 = 128;
/// Redis's `set-max-intset-entries`.
const SMALL_INTEGERS_MAX: u16 = 512;

#[derive(Clone, Debug)]
pub struct Set(Form);

#[derive(Clone, Debug)]
enum Form {
    /// In numeric order for as long as only integers were added; later members go at the end.
    Small {
        pack: Pack,
        len: u16,
        only_integers: bool,
    },
    Large(Box<Table<Box<[u8]>, ()>>),
}

impl Default for Set {
    fn default() -> Self {
        Self(Form::Small { pack: Pack::default(), len: 0, only_integers: true })
    }
}

impl Set {
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Small { len, .. } => usize::from(*len),
            Form::Large(table) => table.len(),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Small { pack, .. } => pack.heap_bytes(),
            Form::Large(table) => table.heap_bytes(),
        }
    }

    pub fn encoding(&self) -> &'static str {
        match self.0 {
            Form::Small { only_integers: true, .. } => "intset",
            Form::Small { .. } => "listpack",
            Form::Large(_) => "hashtable",
        }
    }

    pub fn contains(&self, member: &[u8]) -> bool {
        match &self.0 {
            Form::Small { pack, .. } => pack.iter().any(|other| other == member),
            Form::Large(table) => table.get(member).is_some(),
        }
    }

    /// Adds a member, and says whether it is new.
    pub fn insert(&mut self, member: &[u8]) -> bool {
        if self.contains(member) {
            return false;
        }
        match &mut self.0 {
            Form::Large(table) => table.add(member.into(), ()),
            Form::Small { pack, len, only_integers } => {
                *only_integers = *only_integers && is_integer(member);
                let len_max = if *only_integers { SMALL_INTEGERS_MAX } else { SMALL_MEMBERS_MAX };
                if *len < len_max && member.len() <= SMALL_ELEMENT_BYTES_MAX {
                    let place = only_integers.then(|| numeric_place(pack, member)).flatten();
                    pack.splice(place.unwrap_or(pack.end()), &[member]);
                    *len += 1;
                } else {
                    let mut table = Box::<Table<_, _>>::default();
                    pack.iter().chain([member]).for_each(|member| table.add(member.into(), ()));
                    self.0 = Form::Large(table);
                }
            }
        }
        true
    }

    /// Removes a member, and says whether it was there.
    pub fn remove(&mut self, member: &[u8]) -> bool {
        match &mut self.0 {
            Form::Small { pack, len, .. } => {
                let found = pack.spans().find(|(_, other)| *other == member);
                let Some((span, _)) = found else { return false };
                pack.splice(span, &[]);
                *len -= 1;
                true
            }
            Form::Large(table) => table.remove(member).is_some(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.range(0..self.len())
    }

    /// The members at these positions, which must be below `len()`.
    pub fn range(&self, positions: Range<usize>) -> impl Iterator<Item = &[u8]> {
        match &self.0 {
            Form::Small { pack, .. } => {
                Either::Left(pack.iter().take(positions.end).skip(positions.start))
            }
            Form::Large(table) => Either::Right(table.range(positions).map(|(member, ())| member)),
        }
    }

    /// The positions that one step of a scan visits. Their start is the next cursor.
    pub fn scan(&self, cursor: u64, count: usize) -> Range<usize> {
        match &self.0 {
            Form::Small { .. } => 0..self.len(),
            Form::Large(table) => table.scan(cursor, count),
        }
    }
}

impl<'a> FromIterator<&'a [u8]> for Set {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(members: I) -> Self {
        let mut set = Self::default();
        for member in members {
            set.insert(member);
        }
        set
    }
}

/// Whether this is the one way to write some 64-bit integer.
fn is_integer(text: &[u8]) -> bool {
    let number = str::from_utf8(text).ok().and_then(|text| text.parse::<i64>().ok());
    number.is_some_and(|number| itoa::Buffer::new().format(number).as_bytes() == text)
}

/// The empty span before the first integer that is greater than `new`.
fn numeric_place(pack: &Pack, new: &[u8]) -> Option<Range<usize>> {
    // With no leading zeros, length and then digits give the order of magnitudes.
    let is_greater = |other: &[u8]| match (other[0] == b'-', new[0] == b'-') {
        (false, false) => (other.len(), other) > (new.len(), new),
        (true, true) => (other.len(), other) < (new.len(), new),
        (_, new_is_negative) => new_is_negative,
    };
    pack.spans().find(|(_, other)| is_greater(other)).map(|(span, _)| span.start..span.start)
}
