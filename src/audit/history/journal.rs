//! The latest records, in pages that are used again, and the few older ones still needed.

use std::collections::VecDeque;
use std::sync::Arc;

use prefetch_index::prefetch_index;

use super::record::{Ends, Entry, Record, Texts};
use crate::audit::event::EventId;

const PAGE_RECORDS: usize = 8192;
/// Only unusually long keys and values fill a page before its records do.
const PAGE_BYTES: usize = 4 * 1024 * 1024;
/// For the record that fills a page.
const SLACK_BYTES: usize = u16::MAX as usize;

#[derive(Clone, Copy)]
struct Slot {
    record: Record,
    start: u32,
    ends: Ends,
}

#[derive(Clone, Default)]
struct Page {
    /// In order of their ids.
    slots: Vec<Slot>,
    bytes: Vec<u8>,
}

impl Page {
    #[inline]
    fn add(&mut self, record: Record, texts: Texts<'_>) {
        let start = self.bytes.len() as u32;
        let ends = texts.append_to(&mut self.bytes);
        self.slots.push(Slot { record, start, ends });
    }

    /// Empty, and as large as a page gets. Growing by doubling, pages would go on taking memory for
    /// as long as records grew. What is never written to costs nothing.
    fn emptied(mut self) -> Self {
        self.slots.clear();
        self.slots.reserve_exact(PAGE_RECORDS);
        self.bytes.clear();
        self.bytes.reserve_exact(PAGE_BYTES + SLACK_BYTES);
        self
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.slots.len() >= PAGE_RECORDS || self.bytes.len() >= PAGE_BYTES
    }

    fn entry<'a>(&'a self, slot: &'a Slot) -> Entry<'a> {
        Entry::new(&slot.record, slot.ends, &self.bytes[slot.start as usize..])
    }

    fn get(&self, id: EventId) -> Option<Entry<'_>> {
        // Ids are distinct, so a record is no further from either end than its id is.
        let (first, last) = (self.slots.first()?.record.id, self.slots.last()?.record.id);
        let distance = |ids: EventId| ids.min(self.slots.len() as EventId - 1) as usize;
        let start = self.slots.len() - 1 - distance(last.checked_sub(id)?);
        let slots = &self.slots[start..=distance(id.checked_sub(first)?)];
        let index = slots.binary_search_by_key(&id, |slot| slot.record.id).ok()?;
        Some(self.entry(&slots[index]))
    }

    fn starts_by(&self, id: EventId) -> bool {
        self.slots.first().is_some_and(|slot| slot.record.id <= id)
    }
}

/// A clone shares the full pages, so that a report can be made from it while the run goes on.
#[derive(Clone)]
pub struct Journal {
    full_pages_max: usize,
    full: VecDeque<Arc<Page>>,
    open: Page,
    /// Dropped pages, to be used again.
    spare: Vec<Page>,
    /// Records that may yet be cited, saved from dropped pages.
    saved: Vec<Arc<Page>>,
    pub dropped: u64,
}

impl Journal {
    pub fn new(full_pages_max: usize) -> Self {
        let (full, open, spare, saved) = Default::default();
        Self { full_pages_max, full, open, spare, saved, dropped: 0 }
    }

    #[inline]
    pub fn add(&mut self, record: Record, texts: Texts<'_>) {
        self.open.add(record, texts);
        let Page { bytes, slots } = &self.open;
        // Pages are cold when they come round again, and the unlock would wait for each write.
        (16..20).for_each(|line| prefetch_index(&bytes[..], bytes.len() + 64 * line));
        // A slot takes two cache lines, so it is addressed in the units of one of its fields.
        let latest = std::slice::from_ref(&slots[slots.len() - 1].start);
        for offset in [0, 64] {
            prefetch_index(latest, (4 * size_of::<Slot>() + offset) / size_of::<u32>());
        }
    }

    #[inline]
    pub fn page_is_full(&self) -> bool {
        self.open.is_full()
    }

    pub fn start_page(&mut self) {
        let page = self.spare.pop().unwrap_or_default().emptied();
        self.full.push_back(Arc::new(std::mem::replace(&mut self.open, page)));
    }

    /// Drops the pages past the limit. Of all dropped records, only the `needed` stay.
    pub fn drop_old_pages(&mut self, needed: &[EventId]) {
        let Some(excess @ 1..) = self.full.len().checked_sub(self.full_pages_max) else { return };
        self.dropped += self.full.range(..excess).map(|page| page.slots.len() as u64).sum::<u64>();
        let old: Vec<_> = self.full.drain(..excess).collect();
        let mut ids: Vec<_> = needed.iter().filter(|id| !self.full[0].starts_by(**id)).collect();
        ids.sort_unstable();
        ids.dedup();
        let mut saved: Vec<Page> = Vec::new();
        let pages = self.saved.iter().chain(&old).map(Arc::as_ref);
        for entry in ids.into_iter().filter_map(|id| find(pages.clone(), *id)) {
            if saved.last().is_none_or(Page::is_full) {
                // Not a spare page, whose megabytes a single record would keep.
                saved.push(Page::default());
            }
            saved.last_mut().expect("one has room").add(*entry.record, entry.texts());
        }
        self.saved = saved.into_iter().map(Arc::new).collect();
        self.spare.extend(old.into_iter().filter_map(Arc::into_inner));
    }

    pub fn get(&self, id: EventId) -> Option<Entry<'_>> {
        find(self.pages(), id)
    }

    pub fn first_whole_event(&self) -> EventId {
        let first = self.whole_pages().find_map(|page| page.slots.first());
        first.filter(|_| self.dropped > 0).map_or(0, |slot| slot.record.id)
    }

    /// Oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.pages().flat_map(|page| page.slots.iter().map(|slot| page.entry(slot)))
    }

    fn pages(&self) -> impl DoubleEndedIterator<Item = &Page> {
        self.saved.iter().map(Arc::as_ref).chain(self.whole_pages())
    }

    fn whole_pages(&self) -> impl DoubleEndedIterator<Item = &Page> {
        self.full.iter().map(Arc::as_ref).chain([&self.open])
    }
}

/// The pages come oldest first.
fn find<'a>(
    mut pages: impl DoubleEndedIterator<Item = &'a Page>,
    id: EventId,
) -> Option<Entry<'a>> {
    pages.rfind(|page| page.starts_by(id))?.get(id)
}

#[test]
fn a_record_is_found_while_it_is_recent_or_needed() {
    let (mut journal, mut random) = (Journal::new(1), fastrand::Rng::with_seed(1));
    // The gaps are the ids of another journal's records.
    let ids: Vec<EventId> = (1..80_000).filter(|id| *id < 20_000 || random.bool()).collect();
    let needed: Vec<_> = ids.iter().rev().step_by(3).chain(&ids[..9]).copied().collect();
    for &id in &ids {
        let key = id.to_string().into_bytes();
        journal.add(Record { id, ..Record::default() }, Texts { key: &key, ..Texts::default() });
        if journal.page_is_full() {
            journal.start_page();
            journal.drop_old_pages(&needed);
        }
    }
    let recent = ids.iter().filter(|id| **id >= journal.first_whole_event());
    let kept: std::collections::BTreeSet<_> = recent.chain(&needed).copied().collect();
    assert!(journal.saved.len() > 1 && kept.len() < ids.len());
    assert!(journal.entries().map(|entry| entry.record.id).eq(kept.iter().copied()));
    for id in 0..=80_000 {
        let key = journal.get(id).map(|entry| entry.key().to_vec());
        assert_eq!(key, kept.contains(&id).then(|| id.to_string().into_bytes()));
    }
}

#[test]
fn saving_a_record_takes_no_whole_page() {
    let mut journal = Journal::new(1);
    for id in 1..=5 * PAGE_RECORDS as EventId {
        journal.add(Record { id, ..Record::default() }, Texts::default());
        if journal.page_is_full() {
            journal.start_page();
            journal.drop_old_pages(&[1]);
        }
    }
    assert!(journal.get(1).is_some());
    assert!(journal.saved[0].slots.capacity() < PAGE_RECORDS / 100);
    assert_eq!(journal.spare.len(), 1);
}

#[test]
fn longer_records_take_no_more_memory_once_the_pages_have_gone_round() {
    let (mut journal, mut id) = (Journal::new(1), 0);
    let mut bytes_after = |pages: usize, key: &[u8]| {
        for _ in 0..pages {
            while !journal.page_is_full() {
                id += 1;
                journal.add(Record { id, ..Record::default() }, Texts { key, ..Texts::default() });
            }
            journal.start_page();
            journal.drop_old_pages(&[]);
        }
        let pages = journal.pages().chain(&journal.spare);
        pages.map(|page| page.bytes.capacity()).sum::<usize>()
    };
    assert_eq!(bytes_after(4, b"lock:7"), bytes_after(4, &[b'k'; 200]));
}
