//! The deadlines of a hash's fields, by field and in order.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::table::Table;

/// Redis's limit, in the year 4199.
pub const FIELD_DEADLINE_MS_MAX: i64 = (1 << 46) - 1;

#[derive(Clone, Debug, Default)]
pub struct FieldLeases {
    deadlines_ms: Table<Arc<[u8]>, i64>,
    order: BTreeSet<(i64, Arc<[u8]>)>,
}

impl FieldLeases {
    pub fn heap_bytes(&self) -> usize {
        // Each name has two reference counts, and the tree's nodes are about two thirds full.
        let each = 2 * size_of::<usize>() + size_of::<(i64, Arc<[u8]>)>() * 3 / 2;
        self.deadlines_ms.heap_bytes() + self.order.len() * each
    }

    pub fn get(&self, field: &[u8]) -> Option<i64> {
        self.deadlines_ms.get(field).copied()
    }

    /// Soonest first.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], i64)> {
        self.order.iter().map(|(deadline_ms, field)| (&**field, *deadline_ms))
    }

    /// For a field that has no lease.
    pub fn add(&mut self, field: &[u8], deadline_ms: i64) {
        let field = Arc::<[u8]>::from(field);
        self.order.insert((deadline_ms, Arc::clone(&field)));
        self.deadlines_ms.add(field, deadline_ms);
    }

    /// Whether the field had one.
    pub fn remove(&mut self, field: &[u8]) -> bool {
        let deadline_ms = self.deadlines_ms.remove(field);
        deadline_ms.is_some_and(|deadline_ms| self.order.remove(&(deadline_ms, field.into())))
    }
}
