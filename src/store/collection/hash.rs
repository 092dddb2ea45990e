//! Fields, their values, and the leases that some have.

use std::ops::Range;

use super::field_leases::FieldLeases;
use super::fields::Fields;

/// It knows no time: the store removes a field whose deadline has passed.
#[derive(Clone, Debug)]
pub struct Hash(Form);

#[derive(Clone, Debug)]
enum Form {
    Plain(Fields),
    /// Once a field has had a lease. While it is small, the leased fields come first, by deadline.
    Leased(Box<(Fields, FieldLeases)>),
}

impl Default for Hash {
    fn default() -> Self {
        Self(Form::Plain(Fields::default()))
    }
}

impl Hash {
    pub fn len(&self) -> usize {
        self.fields().len()
    }

    pub fn heap_bytes(&self) -> usize {
        let boxed = |leases: &FieldLeases| size_of::<(Fields, FieldLeases)>() + leases.heap_bytes();
        self.fields().heap_bytes() + self.leases().map_or(0, boxed)
    }

    pub fn encoding(&self) -> &'static str {
        match self.0 {
            _ if !self.fields().is_small() => "hashtable",
            Form::Plain(_) => "listpack",
            Form::Leased(_) => "listpackex",
        }
    }

    pub fn get(&self, field: &[u8]) -> Option<&[u8]> {
        self.fields().get(field)
    }

    /// Sets a field, which loses its lease, and says whether it is new.
    pub fn insert(&mut self, field: &[u8], value: &[u8]) -> bool {
        self.clear_lease(field);
        self.update(field, value)
    }

    /// As `insert`, but the lease stays.
    pub fn update(&mut self, field: &[u8], value: &[u8]) -> bool {
        match &mut self.0 {
            Form::Plain(fields) => fields.insert(field, value),
            Form::Leased(leased) => leased.0.insert(field, value),
        }
    }

    /// Removes a field, and says whether it was there.
    pub fn remove(&mut self, field: &[u8]) -> bool {
        match &mut self.0 {
            Form::Plain(fields) => fields.remove(field),
            Form::Leased(leased) => {
                leased.1.remove(field);
                leased.0.remove(field)
            }
        }
    }

    /// `None` for no such field, and `Some(None)` for a field with no lease.
    pub fn deadline_ms(&self, field: &[u8]) -> Option<Option<i64>> {
        self.get(field).map(|_| self.leases()?.get(field))
    }

    /// The field whose lease ends first, and when.
    #[inline]
    pub fn first_lease(&self) -> Option<(&[u8], i64)> {
        self.leases()?.iter().next()
    }

    /// For a field that is there.
    pub fn set_lease(&mut self, field: &[u8], deadline_ms: i64) {
        if let Form::Plain(fields) = &mut self.0 {
            self.0 = Form::Leased(Box::new((std::mem::take(fields), FieldLeases::default())));
        }
        let Form::Leased(leased) = &mut self.0 else { unreachable!("it was just made so") };
        let (fields, leases) = &mut **leased;
        leases.remove(field);
        if fields.is_small() {
            fields.move_to(field, leases.iter().take_while(|(_, at)| *at < deadline_ms).count());
        }
        leases.add(field, deadline_ms);
    }

    /// Whether the field had one.
    #[inline]
    pub fn clear_lease(&mut self, field: &[u8]) -> bool {
        let Form::Leased(leased) = &mut self.0 else { return false };
        let (fields, leases) = &mut **leased;
        let was_leased = leases.remove(field);
        if was_leased {
            fields.move_to(field, fields.len() - 1);
        }
        was_leased
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.range(0..self.len())
    }

    /// The fields at these positions, which must be below `len()`.
    pub fn range(&self, positions: Range<usize>) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.fields().range(positions)
    }

    /// The positions that one step of a scan visits. Their start is the next cursor.
    pub fn scan(&self, cursor: u64, count: usize) -> Range<usize> {
        self.fields().scan(cursor, count)
    }

    #[inline]
    fn fields(&self) -> &Fields {
        match &self.0 {
            Form::Plain(fields) => fields,
            Form::Leased(leased) => &leased.0,
        }
    }

    #[inline]
    fn leases(&self) -> Option<&FieldLeases> {
        match &self.0 {
            Form::Plain(_) => None,
            Form::Leased(leased) => Some(&leased.1),
        }
    }
}
