//! The run's records, its faults and its tests' names, each up to a limit.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::journal::Journal;
use super::record::{Entry, FaultRecord, Record, Texts};
use crate::audit::event::{EventId, TestId};
use crate::audit::text::printable;

/// At least 106,496 records.
const LOCK_PAGES: usize = 13;
/// Data has pages of its own, so that a busy cache does not push locks off their timelines.
const DATA_PAGES: usize = 2;
const FAULTS_MAX: usize = 10_000;
/// Older tests keep their names in findings, and lose them on timelines.
const TEST_NAMES_MAX: usize = 50_000;

#[derive(Clone)]
pub struct History {
    next_id: EventId,
    locks: Journal,
    data: Journal,
    /// Oldest first.
    pub faults: VecDeque<FaultRecord>,
    pub dropped_faults: u64,
    /// Some step has said who sent it.
    pub has_senders: bool,
    last_test: TestId,
    test_names: BTreeMap<TestId, Arc<str>>,
}

impl Default for History {
    fn default() -> Self {
        Self {
            next_id: 1,
            locks: Journal::new(LOCK_PAGES),
            data: Journal::new(DATA_PAGES),
            faults: VecDeque::new(),
            dropped_faults: 0,
            has_senders: false,
            last_test: TestId::default(),
            test_names: BTreeMap::new(),
        }
    }
}

impl History {
    /// The tests that are running keep their names, and ids go on rising.
    pub fn clear(&mut self) {
        let test_names = std::mem::take(&mut self.test_names);
        let (next_id, last_test) = (self.next_id, self.last_test);
        *self = Self { next_id, last_test, test_names, ..Self::default() };
    }

    /// The id that the next record must have.
    #[inline]
    pub fn next_id(&self) -> EventId {
        self.next_id
    }

    #[inline]
    pub fn add(&mut self, record: Record, texts: Texts<'_>) {
        debug_assert_eq!(record.id, self.next_id);
        self.next_id += 1;
        let journal = if record.kind.is_about_a_lock() { &mut self.locks } else { &mut self.data };
        journal.add(record, texts);
    }

    pub fn get(&self, id: EventId) -> Option<Entry<'_>> {
        self.locks.get(id).or_else(|| self.data.get(id))
    }

    /// Oldest first.
    pub fn lock_entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.locks.entries()
    }

    /// No record of a lock has been dropped from this one on.
    pub fn first_whole_event(&self) -> EventId {
        self.locks.first_whole_event()
    }

    pub fn dropped_lock_records(&self) -> u64 {
        self.locks.dropped
    }

    #[inline]
    pub fn needs_a_page(&self) -> bool {
        self.locks.page_is_full() || self.data.page_is_full()
    }

    pub fn start_pages(&mut self) {
        for journal in [&mut self.locks, &mut self.data] {
            if journal.page_is_full() {
                journal.start_page();
            }
        }
    }

    /// Of the records that this drops, only the `needed` stay.
    pub fn drop_old_pages(&mut self, needed: &[EventId]) {
        self.locks.drop_old_pages(needed);
        self.data.drop_old_pages(needed);
    }

    pub fn add_fault(&mut self, fault: FaultRecord) {
        if self.faults.len() == FAULTS_MAX {
            self.faults.pop_front();
            self.dropped_faults += 1;
        }
        self.faults.push_back(fault);
    }

    pub fn begin_test(&mut self, name: Option<&[u8]>) -> TestId {
        self.last_test.0 += 1;
        self.test_names.extend(name.map(|name| (self.last_test, printable(name).into())));
        if self.test_names.len() > TEST_NAMES_MAX {
            self.test_names.pop_first();
        }
        self.last_test
    }

    pub fn test_name(&self, test: TestId) -> Option<&Arc<str>> {
        self.test_names.get(&test)
    }
}
