//! A hash's fields and their values.

use std::ops::Range;

use either::Either;

use super::pack::Pack;
use super::sizes::SMALL_ELEMENT_BYTES_MAX;
use super::table::Table;

/// Redis's `hash-max-listpack-entries`.
const SMALL_FIELDS_MAX: u16 = 512;

#[derive(Clone, Debug)]
pub struct Fields(Form);

#[derive(Clone, Debug)]
enum Form {
    /// Fields and values by turns. A new field goes last.
    Small {
        pack: Pack,
        len: u16,
    },
    Large(Box<Large>),
}

#[derive(Clone, Debug, Default)]
struct Large {
    table: Table<Box<[u8]>, Box<[u8]>>,
    value_bytes: usize,
}

impl Default for Fields {
    fn default() -> Self {
        Self(Form::Small { pack: Pack::default(), len: 0 })
    }
}

impl Fields {
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Small { len, .. } => usize::from(*len),
            Form::Large(large) => large.table.len(),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Small { pack, .. } => pack.heap_bytes(),
            Form::Large(large) => large.table.heap_bytes() + large.value_bytes,
        }
    }

    pub fn is_small(&self) -> bool {
        matches!(self.0, Form::Small { .. })
    }

    pub fn get(&self, field: &[u8]) -> Option<&[u8]> {
        match &self.0 {
            Form::Small { pack, .. } => find(pack, field).map(|(_, value)| value),
            Form::Large(large) => large.table.get(field).map(|value| &**value),
        }
    }

    /// Sets a field, and says whether it is new.
    pub fn insert(&mut self, field: &[u8], value: &[u8]) -> bool {
        let (pack, len) = match &mut self.0 {
            Form::Small { pack, len } => (pack, len),
            Form::Large(large) => return large.insert(field, value),
        };
        if field.len().max(value.len()) <= SMALL_ELEMENT_BYTES_MAX {
            if let Some((span, _)) = find(pack, field) {
                pack.splice(span.start + 1 + field.len()..span.end, &[value]);
                return false;
            }
            if *len < SMALL_FIELDS_MAX {
                pack.splice(pack.end(), &[field, value]);
                *len += 1;
                return true;
            }
        }
        let mut large = Box::<Large>::default();
        for (field, value) in self.iter() {
            large.insert(field, value);
        }
        let is_new = large.insert(field, value);
        self.0 = Form::Large(large);
        is_new
    }

    /// Removes a field, and says whether it was there.
    pub fn remove(&mut self, field: &[u8]) -> bool {
        match &mut self.0 {
            Form::Small { pack, len } => {
                let Some((span, _)) = find(pack, field) else { return false };
                pack.splice(span, &[]);
                *len -= 1;
            }
            Form::Large(large) => {
                let Some(value) = large.table.remove(field) else { return false };
                large.value_bytes -= value.len();
            }
        }
        true
    }

    /// Only the small form has an order.
    pub fn move_to(&mut self, field: &[u8], position: usize) {
        if let Form::Small { pack, .. } = &mut self.0
            && let Some((span, value)) = find(pack, field)
        {
            let value = value.to_vec();
            pack.splice(span, &[]);
            let place = pairs(pack).nth(position).map(|(next, _)| next.start..next.start);
            pack.splice(place.unwrap_or(pack.end()), &[field, &value]);
        }
    }

    fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.range(0..self.len())
    }

    /// The fields at these positions, which must be below `len()`.
    pub fn range(&self, positions: Range<usize>) -> impl Iterator<Item = (&[u8], &[u8])> {
        match &self.0 {
            Form::Small { pack, .. } => Either::Left(
                pairs(pack).take(positions.end).skip(positions.start).map(|(_, pair)| pair),
            ),
            Form::Large(large) => {
                Either::Right(large.table.range(positions).map(|(field, value)| (field, &**value)))
            }
        }
    }

    /// The positions that one step of a scan visits. Their start is the next cursor.
    pub fn scan(&self, cursor: u64, count: usize) -> Range<usize> {
        match &self.0 {
            Form::Small { .. } => 0..self.len(),
            Form::Large(large) => large.table.scan(cursor, count),
        }
    }
}

impl Large {
    fn insert(&mut self, field: &[u8], value: &[u8]) -> bool {
        self.value_bytes += value.len();
        let Some(old) = self.table.get_mut(field) else {
            self.table.add(field.into(), value.into());
            return true;
        };
        self.value_bytes -= old.len();
        *old = value.into();
        false
    }
}

/// Each field and value, with the span that the two take together.
fn pairs(pack: &Pack) -> impl Iterator<Item = (Range<usize>, (&[u8], &[u8]))> {
    let mut spans = pack.spans();
    std::iter::from_fn(move || {
        let ((first, field), (second, value)) = (spans.next()?, spans.next()?);
        Some((first.start..second.end, (field, value)))
    })
}

fn find<'a>(pack: &'a Pack, wanted: &[u8]) -> Option<(Range<usize>, &'a [u8])> {
    pairs(pack).find_map(|(span, (field, value))| (field == wanted).then_some((span, value)))
}
