//! The latest events, in buffers that are used again, and the few older ones still needed.

use std::collections::{BTreeMap, VecDeque};

use prefetch_index::prefetch_index_nta;

use super::ids::{Connection, EventId, KeyId, TokenId};
use super::pattern::PatternId;
use super::report::{Action, Form};
use super::tape::{Head, Tape};
use super::text::{NAME_BYTES_MAX, clip};
use super::trace;
use crate::node::witness::Executed;

const PAGE_EVENTS: usize = 8192;
/// Only unusually long keys and values fill a page before its events do.
const PAGE_BYTES: usize = 4 * 1024 * 1024;
/// The history is the page being written and the full ones before it: at least 106,496 events.
const PAGES: usize = 14;

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub at_ms: i64,
    pub key: KeyId,
    pub pattern: PatternId,
    /// One yard's time from one `YARD.RESET` to the next.
    pub scope: u32,
    pub db: u32,
    pub connection: Connection,
    pub action: Action,
    pub form: Form,
    /// 0 for none, as is `victim`.
    pub hold: EventId,
    pub victim: EventId,
    /// What was offered, which links an attempt with its grant.
    pub token: Option<TokenId>,
    pub lease_until_ms: Option<i64>,
    /// The hold, or else the victim, stopped being the holder here.
    pub ends: bool,
    pub shared: bool,
    /// The nodes that it takes to hold this lock.
    pub quorum: u16,
}

/// What is said of an event besides its numbers.
#[derive(Clone, Copy, Default)]
pub struct Texts<'a> {
    pub key: &'a [u8],
    pub token: &'a [u8],
    pub calls: &'a [u8],
    pub command: Option<&'a Executed<'a>>,
}

impl Texts<'_> {
    #[inline(always)]
    fn pack(self, head: &mut Head<'_>) -> [u16; 6] {
        let mut put = |text: &[u8]| {
            if !text.is_empty() {
                head.put(text);
            }
            head.written() as u16
        };
        let key = put(clip(self.key, NAME_BYTES_MAX));
        let Some(command) = self.command else { return [key; 6] };
        let token = put(clip(self.token, NAME_BYTES_MAX));
        let name = put(clip(command.client_name, NAME_BYTES_MAX));
        let address = put(clip(command.client_address.as_bytes(), NAME_BYTES_MAX));
        let calls = put(self.calls);
        trace::pack_request(head, command);
        [key, token, name, address, calls, head.written() as u16]
    }
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    event: Event,
    start: u32,
    /// Where the key, token, client name, address, calls and command end, from `start`.
    ends: [u16; 6],
}

/// An event, wherever it is kept.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub id: EventId,
    pub event: &'a Event,
    ends: &'a [u16; 6],
    bytes: &'a [u8],
}

impl<'a> Entry<'a> {
    fn part(&self, index: usize) -> &'a [u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start.into()..self.ends[index].into()]
    }

    pub fn key(&self) -> &'a [u8] {
        self.part(0)
    }

    pub fn token(&self) -> &'a [u8] {
        self.part(1)
    }

    pub fn client_name(&self) -> &'a [u8] {
        self.part(2)
    }

    pub fn client_address(&self) -> &'a [u8] {
        self.part(3)
    }

    pub fn calls(&self) -> &'a [u8] {
        self.part(4)
    }

    pub fn command(&self) -> &'a [u8] {
        self.part(5)
    }

    pub fn keep(&self) -> Kept {
        let bytes = self.bytes[..self.ends[5].into()].into();
        Kept { id: self.id, event: *self.event, ends: *self.ends, bytes }
    }
}

/// A copy that outlives its page.
#[derive(Clone, Debug)]
pub struct Kept {
    id: EventId,
    event: Event,
    ends: [u16; 6],
    bytes: Box<[u8]>,
}

impl Kept {
    pub fn entry(&self) -> Entry<'_> {
        Entry { id: self.id, event: &self.event, ends: &self.ends, bytes: &self.bytes }
    }
}

#[derive(Default)]
struct Page {
    first: EventId,
    slots: Vec<Slot>,
    bytes: Tape,
}

impl Page {
    fn entry(&self, index: usize) -> Entry<'_> {
        let Slot { event, start, ends } = &self.slots[index];
        Entry {
            id: self.first + index as u64,
            event,
            ends,
            bytes: &self.bytes.bytes()[*start as usize..],
        }
    }
}

pub struct Journal {
    full: VecDeque<Page>,
    open: Page,
    /// Events of holders that are still followed, saved from dropped pages.
    saved: BTreeMap<EventId, Kept>,
    pub dropped: u64,
}

impl Default for Journal {
    fn default() -> Self {
        let open = Page { first: 1, ..Page::default() };
        Self { full: VecDeque::new(), open, saved: BTreeMap::new(), dropped: 0 }
    }
}

impl Journal {
    #[inline]
    pub fn next_id(&self) -> EventId {
        self.open.first + self.open.slots.len() as u64
    }

    #[inline]
    pub fn record(&mut self, event: Event, texts: Texts<'_>) {
        let Page { bytes, slots, .. } = &mut self.open;
        let start = bytes.len() as u32;
        let bytes_max = 4 * NAME_BYTES_MAX + texts.calls.len() + trace::COMMAND_BYTES_MAX;
        let ends = bytes.append(bytes_max, |head| texts.pack(head));
        slots.push(Slot { event, start, ends });
        // Pages are cold when they come round again, and the unlock would wait for each write.
        bytes.prefetch(4);
        prefetch_index_nta(&slots, slots.len() + 4);
    }

    #[inline]
    pub fn page_is_full(&self) -> bool {
        self.open.slots.len() >= PAGE_EVENTS || self.open.bytes.len() >= PAGE_BYTES
    }

    /// Starts a page, in place of the oldest. Of all dropped events, only the `needed` stay.
    pub fn turn_page(&mut self, needed: impl Iterator<Item = EventId>) {
        let first = self.next_id();
        let oldest = if self.full.len() + 1 == PAGES { self.full.pop_front() } else { None };
        let mut page = oldest.unwrap_or_default();
        let dropped_ids = page.first..page.first + page.slots.len() as u64;
        let mut saved = std::mem::take(&mut self.saved);
        let save = |id| {
            let from_page = || page.entry((id - page.first) as usize).keep();
            Some((id, if dropped_ids.contains(&id) { from_page() } else { saved.remove(&id)? }))
        };
        self.saved = needed.filter(|id| *id < dropped_ids.end).filter_map(save).collect();
        self.dropped += page.slots.len() as u64;
        page.first = first;
        page.slots.clear();
        page.bytes.clear();
        self.full.push_back(std::mem::replace(&mut self.open, page));
    }

    pub fn get(&self, id: EventId) -> Option<Entry<'_>> {
        match self.pages().rfind(|page| page.first <= id) {
            Some(page) => (id < self.next_id()).then(|| page.entry((id - page.first) as usize)),
            None => self.saved.get(&id).map(Kept::entry),
        }
    }

    /// Oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        let paged =
            self.pages().flat_map(|page| (0..page.slots.len()).map(|index| page.entry(index)));
        self.saved.values().map(Kept::entry).chain(paged)
    }

    fn pages(&self) -> impl DoubleEndedIterator<Item = &Page> {
        self.full.iter().chain([&self.open])
    }
}
