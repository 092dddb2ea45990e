//! The latest records, in pages that are used again, and the few older ones still needed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use prefetch_index::prefetch_index;

use super::record::{Ends, Entry, Kept, Record, Texts};
use crate::audit::event::EventId;

const PAGE_RECORDS: usize = 8192;
/// Only unusually long keys and values fill a page before its records do.
const PAGE_BYTES: usize = 4 * 1024 * 1024;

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
    fn entry<'a>(&'a self, slot: &'a Slot) -> Entry<'a> {
        Entry::new(&slot.record, slot.ends, &self.bytes[slot.start as usize..])
    }

    fn get(&self, id: EventId) -> Option<Entry<'_>> {
        let index = self.slots.binary_search_by_key(&id, |slot| slot.record.id).ok()?;
        Some(self.entry(&self.slots[index]))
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
    /// Emptied pages.
    spare: Vec<Page>,
    /// Records that may yet be cited, saved from dropped pages.
    saved: BTreeMap<EventId, Kept>,
    pub dropped: u64,
}

impl Journal {
    pub fn new(full_pages_max: usize) -> Self {
        let (full, open, spare, saved) = Default::default();
        Self { full_pages_max, full, open, spare, saved, dropped: 0 }
    }

    #[inline]
    pub fn add(&mut self, record: Record, texts: Texts<'_>) {
        let Page { bytes, slots } = &mut self.open;
        let start = bytes.len() as u32;
        let ends = texts.append_to(bytes);
        slots.push(Slot { record, start, ends });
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
        self.open.slots.len() >= PAGE_RECORDS || self.open.bytes.len() >= PAGE_BYTES
    }

    pub fn start_page(&mut self) {
        let page = self.spare.pop().unwrap_or_default();
        self.full.push_back(Arc::new(std::mem::replace(&mut self.open, page)));
    }

    /// Drops the pages past the limit. Of all dropped records, only the `needed` stay.
    pub fn drop_old_pages(&mut self, needed: &[EventId]) {
        let Some(excess @ 1..) = self.full.len().checked_sub(self.full_pages_max) else { return };
        let old: Vec<_> = self.full.drain(..excess).collect();
        let mut saved_before = std::mem::take(&mut self.saved);
        let save = |id: &EventId| match old.iter().rfind(|page| page.starts_by(*id)) {
            Some(page) => Some((*id, page.get(*id)?.keep())),
            None => saved_before.remove_entry(id),
        };
        let is_gone = |id: &&EventId| !self.full[0].starts_by(**id);
        self.saved = needed.iter().filter(is_gone).filter_map(save).collect();
        self.dropped += old.iter().map(|page| page.slots.len() as u64).sum::<u64>();
        for mut page in old.into_iter().filter_map(Arc::into_inner) {
            page.slots.clear();
            page.bytes.clear();
            self.spare.push(page);
        }
    }

    pub fn get(&self, id: EventId) -> Option<Entry<'_>> {
        match self.pages().rfind(|page| page.starts_by(id)) {
            Some(page) => page.get(id),
            None => self.saved.get(&id).map(Kept::entry),
        }
    }

    pub fn first_whole_event(&self) -> EventId {
        let first = self.pages().find_map(|page| page.slots.first());
        first.filter(|_| self.dropped > 0).map_or(0, |slot| slot.record.id)
    }

    /// Oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        let paged = self.pages().flat_map(|page| page.slots.iter().map(|slot| page.entry(slot)));
        self.saved.values().map(Kept::entry).chain(paged)
    }

    fn pages(&self) -> impl DoubleEndedIterator<Item = &Page> {
        self.full.iter().map(Arc::as_ref).chain([&self.open])
    }
}
