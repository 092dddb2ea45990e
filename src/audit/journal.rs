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

/// Where an event's texts are among its bytes.
#[derive(Clone, Copy, Debug, Default)]
struct Layout {
    /// The command, its calls, and the client's name and address, one after another.
    ends: [u16; 4],
    /// From and to: inside the command or, failing that, after the address.
    key: [u16; 2],
    token: [u16; 2],
}

impl Texts<'_> {
    #[inline(never)]
    fn append_to(&self, tape: &mut Tape) -> Layout {
        let bytes_max = 4 * NAME_BYTES_MAX + self.calls.len() + trace::COMMAND_BYTES_MAX;
        // Pages are cold when they come round again, and the unlock would wait for each write.
        tape.prefetch(4);
        tape.append(bytes_max, |head| self.pack(head))
    }

    #[inline(always)]
    fn pack(self, head: &mut Head<'_>) -> Layout {
        let (mut ends, mut wire) = ([0; 4], &[][..]);
        if let Some(command) = self.command {
            trace::pack_request(head, command);
            ends[0] = head.written() as u16;
            ends[1] = put(head, self.calls, usize::MAX);
            ends[2] = put(head, command.client_name, NAME_BYTES_MAX);
            ends[3] = put(head, command.client_address.as_bytes(), NAME_BYTES_MAX);
            wire = trace::kept_wire(command);
        }
        Layout {
            ends,
            key: find_or_put(head, wire, self.key),
            token: find_or_put(head, wire, self.token),
        }
    }
}

/// Says where the text ends.
#[inline(always)]
fn put(head: &mut Head<'_>, text: &[u8], length_max: usize) -> u16 {
    if !text.is_empty() {
        head.put(clip(text, length_max));
    }
    head.written() as u16
}

#[inline(always)]
fn find_or_put(head: &mut Head<'_>, wire: &[u8], text: &[u8]) -> [u16; 2] {
    match trace::place(wire, text) {
        Some(from) => [from, from + text.len() as u16],
        None if text.is_empty() => [0; 2],
        None => put_apart(head, text),
    }
}

#[cold]
fn put_apart(head: &mut Head<'_>, text: &[u8]) -> [u16; 2] {
    [head.written() as u16, put(head, text, NAME_BYTES_MAX)]
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    event: Event,
    start: u32,
    layout: Layout,
}

/// An event, wherever it is kept.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub id: EventId,
    pub event: &'a Event,
    layout: &'a Layout,
    bytes: &'a [u8],
}

impl<'a> Entry<'a> {
    fn between(&self, [from, to]: [u16; 2]) -> &'a [u8] {
        &self.bytes[from.into()..to.into()]
    }

    fn part(&self, index: usize) -> &'a [u8] {
        let ends = self.layout.ends;
        self.between([index.checked_sub(1).map_or(0, |before| ends[before]), ends[index]])
    }

    pub fn key(&self) -> &'a [u8] {
        self.between(self.layout.key)
    }

    pub fn token(&self) -> &'a [u8] {
        self.between(self.layout.token)
    }

    pub fn command(&self) -> &'a [u8] {
        self.part(0)
    }

    pub fn calls(&self) -> &'a [u8] {
        self.part(1)
    }

    pub fn client_name(&self) -> &'a [u8] {
        self.part(2)
    }

    pub fn client_address(&self) -> &'a [u8] {
        self.part(3)
    }

    pub fn keep(&self) -> Kept {
        let Layout { ends, key, token } = *self.layout;
        let bytes = self.between([0, ends[3].max(key[1]).max(token[1])]).into();
        Kept { id: self.id, event: *self.event, layout: *self.layout, bytes }
    }
}

/// A copy that outlives its page.
#[derive(Clone, Debug)]
pub struct Kept {
    id: EventId,
    event: Event,
    layout: Layout,
    bytes: Box<[u8]>,
}

impl Kept {
    pub fn entry(&self) -> Entry<'_> {
        Entry { id: self.id, event: &self.event, layout: &self.layout, bytes: &self.bytes }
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
        let Slot { event, start, layout } = &self.slots[index];
        Entry {
            id: self.first + index as u64,
            event,
            layout,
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

    #[inline(always)]
    pub fn record(&mut self, event: Event, texts: Texts<'_>) {
        let Page { bytes, slots, .. } = &mut self.open;
        let start = bytes.len() as u32;
        let layout = texts.append_to(bytes);
        slots.push(Slot { event, start, layout });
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
