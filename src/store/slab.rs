//! A table's entries, in pages. An entry never moves, and a page that empties is given back.

use std::cell::Cell;
use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;

use super::value::Record;
use super::wheel::{FIRST_LIST_MARK, NO_ENTRY, Timer, Timers};
use crate::os;

const PAGE_ENTRIES: usize = 512;
/// So many emptied pages are kept, for a number of keys that goes up and down.
const EMPTIED_PAGES_MAX: usize = 2;

#[derive(Clone)]
pub struct Entry {
    pub timer: Timer,
    /// The next entry of the bucket or, while this one is vacant, the page's next vacant one.
    pub next: u32,
    /// The top byte of the key's hash, above its `Stamp`. A cell, since reads stamp a key too.
    pub mark: Cell<u32>,
    pub record: Option<Record>,
}

#[derive(Clone)]
struct Page {
    entries: Vec<Entry>,
    first_vacant: u32,
    used: u32,
}

impl Page {
    const EMPTY: Self = Self { entries: Vec::new(), first_vacant: NO_ENTRY, used: 0 };
}

#[derive(Clone, Default)]
pub struct Slab {
    pages: Vec<Page>,
    /// The pages that are not full. The last takes the next entry.
    with_room: Vec<u32>,
    id_end: u32,
    /// The memory of pages that have emptied.
    emptied: Vec<Vec<Entry>>,
}

impl Slab {
    /// Every id, in use or not, is below this.
    pub fn id_end(&self) -> u32 {
        self.id_end
    }

    /// `None` where a page has been given back.
    pub fn get(&self, id: u32) -> Option<&Entry> {
        self.pages[id as usize / PAGE_ENTRIES].entries.get(id as usize % PAGE_ENTRIES)
    }

    pub fn prefetch(&self, id: u32) {
        // An entry is longer than a cache line, so the start of the next one is fetched too.
        (0..2).for_each(|offset| prefetch_index(std::slice::from_ref(&self[id]), offset));
    }

    /// Gives an entry with an idle timer, in which the caller must put a record.
    #[inline(always)]
    pub fn add(&mut self) -> (u32, &mut Entry) {
        let number = self.with_room.last().copied().unwrap_or_else(|| self.add_page());
        let page = &mut self.pages[number as usize];
        let mut id = page.first_vacant;
        if id == NO_ENTRY {
            id = number * PAGE_ENTRIES as u32 + page.entries.len() as u32;
            self.id_end = self.id_end.max(id + 1);
            if page.entries.capacity() == 0 {
                // The first page grows by doubling, so that a near-empty server stays small.
                let new = || Vec::with_capacity(if number == 0 { 4 } else { PAGE_ENTRIES });
                page.entries = self.emptied.pop().unwrap_or_else(new);
            }
            let (timer, mark) = (Timer::IDLE, Cell::new(0));
            page.entries.push(Entry { timer, next: NO_ENTRY, mark, record: None });
        }
        let entry = &mut page.entries[id as usize % PAGE_ENTRIES];
        page.first_vacant = entry.next;
        page.used += 1;
        if page.used as usize == PAGE_ENTRIES {
            self.with_room.pop();
        }
        (id, entry)
    }

    /// Its timer must be idle. `empty` must take its record out, or drop it there.
    #[inline(always)]
    pub fn vacate<T>(&mut self, id: u32, empty: impl FnOnce(&mut Option<Record>) -> T) -> T {
        let number = id / PAGE_ENTRIES as u32;
        let page = &mut self.pages[number as usize];
        let entry = &mut page.entries[id as usize % PAGE_ENTRIES];
        let result = empty(&mut entry.record);
        debug_assert!(entry.record.is_none());
        entry.next = std::mem::replace(&mut page.first_vacant, id);
        if page.used as usize == PAGE_ENTRIES {
            self.with_room.push(number);
        }
        page.used -= 1;
        // Only one that was filled, or each lock on a quiet server would allocate.
        if page.used == 0 && page.entries.len() == PAGE_ENTRIES {
            self.give_back(number);
        }
        result
    }

    #[cold]
    fn give_back(&mut self, number: u32) {
        let mut page = std::mem::replace(&mut self.pages[number as usize], Page::EMPTY);
        if self.emptied.len() == EMPTIED_PAGES_MAX {
            return os::free_and_return(page.entries);
        }
        page.entries.clear();
        self.emptied.push(page.entries);
    }

    #[cold]
    fn add_page(&mut self) -> u32 {
        let number = self.pages.len();
        assert!(number < FIRST_LIST_MARK as usize / PAGE_ENTRIES, "four billion keys in one shard");
        self.pages.push(Page::EMPTY);
        self.with_room.push(number as u32);
        number as u32
    }
}

impl Index<u32> for Slab {
    type Output = Entry;

    #[inline]
    fn index(&self, id: u32) -> &Entry {
        &self.pages[id as usize / PAGE_ENTRIES].entries[id as usize % PAGE_ENTRIES]
    }
}

impl IndexMut<u32> for Slab {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut Entry {
        &mut self.pages[id as usize / PAGE_ENTRIES].entries[id as usize % PAGE_ENTRIES]
    }
}

impl Timers for Slab {
    #[inline]
    fn timer(&mut self, id: u32) -> &mut Timer {
        &mut self[id].timer
    }
}
