//! A stream's entries in the order of their ids, and what it remembers of those that are gone.

use std::collections::BTreeMap;

use super::id::StreamId;
use super::node::{Entry, Node, NodeLimits};

/// What a trim leaves.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    Newest(usize),
    From(StreamId),
}

#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// By the id of the first entry that each was given.
    nodes: BTreeMap<StreamId, Node>,
    len: usize,
    node_bytes: usize,
    /// A new entry's id must be greater. No entry's is.
    pub last_id: StreamId,
    /// How many there have ever been.
    pub added: i64,
    /// Trimming does not count.
    pub max_deleted_id: StreamId,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.node_bytes
    }

    /// From `first` to `last`, both included.
    pub fn range(
        &self,
        first: StreamId,
        last: StreamId,
    ) -> impl DoubleEndedIterator<Item = Entry<'_>> + Clone {
        let start = self.nodes.range(..=first).next_back().map_or(first, |(start, _)| *start);
        let nodes = (first <= last).then(|| self.nodes.range(start..=last));
        nodes.into_iter().flatten().flat_map(move |(_, node)| node.range(first, last))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> + Clone {
        self.range(StreamId::ZERO, StreamId::MAX)
    }

    pub fn after(&self, id: StreamId) -> impl Iterator<Item = Entry<'_>> + Clone {
        self.range(id, StreamId::MAX).skip_while(move |entry| entry.id == id)
    }

    pub fn get(&self, id: StreamId) -> Option<Entry<'_>> {
        self.nodes.range(..=id).next_back()?.1.range(id, id).next()
    }

    pub fn contains(&self, id: StreamId) -> bool {
        self.get(id).is_some()
    }

    /// Zero if there are no entries.
    pub fn oldest_id(&self) -> StreamId {
        self.iter().next().map_or(StreamId::ZERO, |entry| entry.id)
    }

    /// Zero if there are no entries.
    pub fn newest_id(&self) -> StreamId {
        self.iter().next_back().map_or(StreamId::ZERO, |entry| entry.id)
    }

    /// `id` must be greater than `last_id`, and `strings` are fields and values in turn.
    pub fn push(&mut self, id: StreamId, strings: &[&[u8]], limits: NodeLimits) {
        debug_assert!(id > self.last_id);
        // `XSETID` can go back to before a node that trimming has emptied.
        while let Some((&start, _)) = self.nodes.last_key_value().filter(|(start, _)| **start >= id)
        {
            self.remove_node(start);
        }
        let mut has_room = false;
        if let Some(node) = self.nodes.values_mut().next_back() {
            self.node_bytes -= node.heap_bytes();
            has_room = node.has_room(strings, limits);
            if has_room {
                node.push(id, strings)
            } else {
                node.shrink()
            }
            self.node_bytes += node.heap_bytes();
        }
        if !has_room {
            let node = Node::new(id, strings);
            self.node_bytes += node.heap_bytes();
            self.nodes.insert(id, node);
        }
        self.len += 1;
        self.added = self.added.saturating_add(1);
        self.last_id = id;
    }

    pub fn delete(&mut self, id: StreamId) -> bool {
        let Some((&start, node)) = self.nodes.range_mut(..=id).next_back() else { return false };
        let Some(position) = node.position(id) else { return false };
        node.remove(position);
        self.len -= 1;
        if node.len() == 0 {
            self.remove_node(start);
        }
        self.max_deleted_id = self.max_deleted_id.max(id);
        true
    }

    /// Removes the oldest nodes that hold nothing to keep, up to `limit` entries in all.
    pub fn trim_nodes(&mut self, keep: Keep, limit: usize) {
        let least_len = self.len.saturating_sub(limit);
        while let Some((&start, node)) = self.nodes.first_key_value()
            && self.may_trim(node, keep, least_len)
            && self.is_surplus(node, keep)
        {
            self.remove_node(start);
        }
    }

    /// Removes old entries one by one, but for those that `may_remove` refuses. It starts on no
    /// node that could take it past `limit` entries.
    pub fn trim_entries(
        &mut self,
        keep: Keep,
        limit: usize,
        mut may_remove: impl FnMut(StreamId) -> bool,
    ) {
        let least_len = self.len.saturating_sub(limit);
        let mut next = Some(StreamId::ZERO);
        while let Some((&start, node)) = next.and_then(|next| self.nodes.range(next..).next())
            && self.may_trim(node, keep, least_len)
        {
            let is_surplus = self.is_surplus(node, keep);
            let node = self.nodes.get_mut(&start).expect("it was just found");
            let mut position = 0;
            while let Some(id) = node.id_at(position).filter(|id| match keep {
                Keep::Newest(count) => self.len > count,
                Keep::From(first) => *id < first,
            }) {
                if may_remove(id) {
                    node.remove(position);
                    self.len -= 1;
                } else {
                    position += 1;
                }
            }
            if is_surplus && node.len() == 0 {
                self.remove_node(start);
            }
            next = start.next().filter(|_| is_surplus);
        }
    }

    /// Whether an entry from `id` on has been deleted, so that counting them tells nothing.
    pub fn has_gaps_from(&self, id: StreamId) -> bool {
        self.len > 0 && self.max_deleted_id != StreamId::ZERO && id <= self.max_deleted_id
    }

    /// How many entries had been added once `id` was, where that can be told without counting.
    pub fn added_up_to(&self, id: StreamId) -> Option<i64> {
        if self.added == 0 || self.len == 0 && id <= self.last_id {
            return Some(self.added);
        }
        if id != StreamId::ZERO && id < self.max_deleted_id || id > self.last_id {
            return None;
        }
        if id == self.last_id {
            return Some(self.added);
        }
        let oldest = self.oldest_id();
        (self.max_deleted_id < oldest && id <= oldest)
            .then(|| self.added - self.len as i64 + i64::from(id == oldest))
    }

    fn may_trim(&self, node: &Node, keep: Keep, least_len: usize) -> bool {
        !matches!(keep, Keep::Newest(count) if self.len <= count)
            && self.len - node.len() >= least_len
    }

    fn is_surplus(&self, node: &Node, keep: Keep) -> bool {
        match keep {
            Keep::Newest(count) => self.len - node.len() >= count,
            Keep::From(first) => node.last_added < first,
        }
    }

    fn remove_node(&mut self, start: StreamId) {
        let node = self.nodes.remove(&start).expect("the caller found it");
        self.len -= node.len();
        self.node_bytes -= node.heap_bytes();
    }
}
