//! A run of a stream's entries in one allocation. It ends where Redis's node would.

use std::collections::VecDeque;

use super::id::StreamId;
use super::listpack::{self, count_bytes, integer_bytes, string_bytes};
use crate::config::Config;

/// No node grows past this, whatever the settings say, and so no entry may be larger.
pub const NODE_BYTES_MAX: usize = 1 << 30;

/// `stream-node-max-entries` and `stream-node-max-bytes`. 0 is no limit.
#[derive(Clone, Copy, Debug)]
pub struct NodeLimits {
    pub entries: usize,
    pub bytes: usize,
}

impl NodeLimits {
    pub fn of(config: &Config) -> Self {
        Self { entries: config.stream_node_entries_max, bytes: config.stream_node_bytes_max }
    }
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub id: StreamId,
    /// The number of strings, then each after its length. Other entries may follow.
    bytes: &'a [u8],
}

impl<'a> Entry<'a> {
    /// Each field, followed by its value.
    pub fn strings(self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        let mut rest = self.bytes;
        (0..take_length(&mut rest)).map(move |_| {
            let len = take_length(&mut rest);
            rest.split_off(..len).expect("a string follows its length")
        })
    }
}

fn take_length(bytes: &mut &[u8]) -> usize {
    let (length, rest) = bytes.split_first_chunk().expect("entries are stored whole");
    *bytes = rest;
    u32::from_le_bytes(*length) as usize
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    id: StreamId,
    start: usize,
}

/// A removed entry loses its slot. As in Redis, its bytes stay until the whole node goes.
#[derive(Clone, Debug)]
pub struct Node {
    slots: VecDeque<Slot>,
    bytes: Vec<u8>,
    first_added: StreamId,
    pub last_added: StreamId,
    added: usize,
    /// Without the counts of live and removed entries, whose size changes.
    listpack_bytes: usize,
}

impl Node {
    pub fn new(id: StreamId, strings: &[&[u8]]) -> Self {
        let field_bytes: usize = strings.iter().step_by(2).map(|field| string_bytes(field)).sum();
        let header_bytes = count_bytes(strings.len() / 2) + field_bytes + count_bytes(0);
        let mut node = Self {
            slots: VecDeque::new(),
            bytes: Vec::new(),
            first_added: id,
            last_added: id,
            added: 0,
            listpack_bytes: listpack::EMPTY_BYTES + header_bytes,
        };
        node.push(id, strings);
        node
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<(StreamId, Self)>()
            + self.slots.capacity() * size_of::<Slot>()
            + self.bytes.capacity()
    }

    pub fn has_room(&self, strings: &[&[u8]], limits: NodeLimits) -> bool {
        let used =
            self.listpack_bytes + count_bytes(self.len()) + count_bytes(self.added - self.len());
        let wanted = used + strings.iter().map(|string| string.len()).sum::<usize>();
        let is_below = |amount, limit| limit == 0 || amount < limit;
        wanted < NODE_BYTES_MAX
            && is_below(wanted, limits.bytes)
            && is_below(self.added, limits.entries)
    }

    pub fn push(&mut self, id: StreamId, strings: &[&[u8]]) {
        let length = |len| u32::try_from(len).expect("an entry fits in a node").to_le_bytes();
        self.slots.push_back(Slot { id, start: self.bytes.len() });
        self.bytes.reserve(4 + strings.iter().map(|string| 4 + string.len()).sum::<usize>());
        self.bytes.extend(length(strings.len()));
        for string in strings {
            self.bytes.extend(length(string.len()));
            self.bytes.extend_from_slice(string);
        }
        self.listpack_bytes += self.listpack_bytes_of(id, strings);
        self.last_added = id;
        self.added += 1;
    }

    /// For when no more will be added.
    pub fn shrink(&mut self) {
        self.slots.shrink_to_fit();
        self.bytes.shrink_to_fit();
    }

    /// `first` may not be after `last`.
    pub fn range(
        &self,
        first: StreamId,
        last: StreamId,
    ) -> impl DoubleEndedIterator<Item = Entry<'_>> + Clone {
        let start = self.slots.partition_point(|slot| slot.id < first);
        let end = self.slots.partition_point(|slot| slot.id <= last);
        let slots = self.slots.range(start..end);
        slots.map(|slot| Entry { id: slot.id, bytes: &self.bytes[slot.start..] })
    }

    pub fn id_at(&self, position: usize) -> Option<StreamId> {
        self.slots.get(position).map(|slot| slot.id)
    }

    pub fn position(&self, id: StreamId) -> Option<usize> {
        self.slots.binary_search_by_key(&id, |slot| slot.id).ok()
    }

    pub fn remove(&mut self, position: usize) {
        self.slots.remove(position);
    }

    /// Redis keeps an id as its distance from the node's first, and leaves out the fields where
    /// they are those of the node's first entry.
    fn listpack_bytes_of(&self, id: StreamId, strings: &[&[u8]]) -> usize {
        let first = Entry { id: self.first_added, bytes: &self.bytes };
        let fields = strings.iter().copied().step_by(2);
        let values = strings.iter().copied().skip(1).step_by(2);
        let pairs = values.len();
        let (field_bytes, elements) = if first.strings().step_by(2).eq(fields.clone()) {
            (0, 3 + pairs)
        } else {
            (count_bytes(pairs) + fields.map(string_bytes).sum::<usize>(), 4 + 2 * pairs)
        };
        let flag_bytes = count_bytes(0);
        let id_bytes = integer_bytes(id.ms.wrapping_sub(first.id.ms) as i64)
            + integer_bytes(id.sequence.wrapping_sub(first.id.sequence) as i64);
        let value_bytes: usize = values.map(string_bytes).sum();
        flag_bytes + id_bytes + field_bytes + value_bytes + count_bytes(elements)
    }
}
