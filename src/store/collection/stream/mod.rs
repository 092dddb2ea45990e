//! A log of entries with rising ids, and the groups of consumers that read it.

mod entries;
mod group;
mod id;
mod listpack;
mod node;
mod producers;

use std::collections::BTreeMap;

pub use entries::{Entries, Keep};
pub use group::ConsumerGroup;
pub use id::StreamId;
pub use node::{Entry, NODE_BYTES_MAX, NodeLimits};
pub use producers::{Producers, Retention};

/// What removing an entry does about the groups that still need it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum References {
    /// It stays pending.
    #[default]
    Keep,
    /// It is pending no more.
    Delete,
    /// It is not removed until every group has read and acknowledged it.
    Respect,
}

#[derive(Clone, Copy, Debug)]
pub struct Trim {
    pub keep: Keep,
    /// `~`: a node that has something to keep may be left whole.
    pub is_approximate: bool,
    /// The most entries to remove.
    pub limit: usize,
    pub references: References,
}

/// What a reader wants next.
#[derive(Clone, Debug)]
pub enum Cursor {
    After(StreamId),
    /// What the group has not been given, or has left idle for so long.
    Group {
        name: Box<[u8]>,
        claim_idle_ms: Option<i64>,
    },
}

/// Unlike other collections, a stream stays when it is empty.
#[derive(Clone, Debug, Default)]
pub struct Stream(Box<Parts>);

#[derive(Clone, Debug, Default)]
struct Parts {
    entries: Entries,
    groups: BTreeMap<Box<[u8]>, ConsumerGroup>,
    /// A running total, so that a command costs the same however many groups there are.
    group_bytes: usize,
    producers: Producers,
}

impl Stream {
    pub fn len(&self) -> usize {
        self.0.entries.len()
    }

    pub fn heap_bytes(&self) -> usize {
        let Parts { entries, group_bytes, producers, .. } = &*self.0;
        size_of::<Parts>() + entries.heap_bytes() + group_bytes + producers.heap_bytes()
    }

    pub fn encoding(&self) -> &'static str {
        "stream"
    }

    pub fn entries(&self) -> &Entries {
        &self.0.entries
    }

    pub fn entries_mut(&mut self) -> &mut Entries {
        &mut self.0.entries
    }

    pub fn producers(&self) -> &Producers {
        &self.0.producers
    }

    pub fn producers_mut(&mut self) -> &mut Producers {
        &mut self.0.producers
    }

    pub fn groups(&self) -> &BTreeMap<Box<[u8]>, ConsumerGroup> {
        &self.0.groups
    }

    /// False if the name is taken.
    pub fn add_group(&mut self, name: &[u8], group: ConsumerGroup) -> bool {
        let is_new = !self.0.groups.contains_key(name);
        if is_new {
            self.0.group_bytes += group_bytes(name, &group);
            self.0.groups.insert(name.into(), group);
        }
        is_new
    }

    pub fn remove_group(&mut self, name: &[u8]) -> bool {
        let removed = self.0.groups.remove(name);
        removed.inspect(|group| self.0.group_bytes -= group_bytes(name, group)).is_some()
    }

    /// `None` if there is no such group.
    pub fn change_group<T>(
        &mut self,
        name: &[u8],
        change: impl FnOnce(&mut ConsumerGroup, &Entries) -> T,
    ) -> Option<T> {
        let Parts { entries, groups, group_bytes, .. } = &mut *self.0;
        Some(counted(groups.get_mut(name)?, group_bytes, |group| change(group, entries)))
    }

    /// Whether the entry was there; `None` if it is kept for a group.
    pub fn delete(&mut self, id: StreamId, references: References) -> Option<bool> {
        let Parts { entries, groups, group_bytes, .. } = &mut *self.0;
        let_go(id, references, groups, group_bytes).then(|| entries.delete(id))
    }

    /// Says how many entries it removed.
    pub fn trim(&mut self, Trim { keep, is_approximate, limit, references }: Trim) -> usize {
        let Parts { entries, groups, group_bytes, .. } = &mut *self.0;
        let old_len = entries.len();
        if references == References::Keep {
            entries.trim_nodes(keep, limit);
        }
        // Redis has to look at each entry for its references, and then ignores the `~`.
        if references != References::Keep || !is_approximate {
            entries.trim_entries(keep, limit, |id| let_go(id, references, groups, group_bytes));
        }
        old_len - entries.len()
    }
}

impl Cursor {
    /// From when its reader has an answer, if the key stays as it is. That its group is gone is
    /// an answer too.
    pub fn answered_at_ms(&self, stream: Option<&Stream>) -> Option<i64> {
        const ALREADY: Option<i64> = Some(i64::MIN);
        let (name, claim_idle_ms) = match self {
            Self::After(id) => {
                return ALREADY.filter(|_| stream.is_some_and(|it| it.entries().newest_id() > *id));
            }
            Self::Group { name, claim_idle_ms } => (name, claim_idle_ms),
        };
        match stream.and_then(|stream| Some((stream.groups().get(name)?, stream.entries()))) {
            Some((group, entries)) if entries.newest_id() <= group.last_delivered => {
                let idle_ms = (*claim_idle_ms)?;
                let (_, oldest) = group.pending_by_age().find(|(id, _)| entries.contains(*id))?;
                Some(oldest.idle_at_ms(idle_ms))
            }
            _ => ALREADY,
        }
    }
}

fn group_bytes(name: &[u8], group: &ConsumerGroup) -> usize {
    size_of::<(Box<[u8]>, ConsumerGroup)>() + name.len() + group.heap_bytes()
}

/// Changes a group, and keeps `total_bytes` in step.
fn counted<T>(
    group: &mut ConsumerGroup,
    total_bytes: &mut usize,
    change: impl FnOnce(&mut ConsumerGroup) -> T,
) -> T {
    let other_bytes = *total_bytes - group.heap_bytes();
    let result = change(group);
    *total_bytes = other_bytes + group.heap_bytes();
    result
}

/// Has the groups let go of an entry that is to be removed. False if one still needs it.
fn let_go(
    id: StreamId,
    references: References,
    groups: &mut BTreeMap<Box<[u8]>, ConsumerGroup>,
    total_bytes: &mut usize,
) -> bool {
    match references {
        References::Keep => true,
        References::Delete => {
            for group in groups.values_mut() {
                counted(group, total_bytes, |group| group.acknowledge(id));
            }
            true
        }
        References::Respect => groups
            .values()
            .all(|group| group.last_delivered >= id && !group.pending().contains_key(&id)),
    }
}
