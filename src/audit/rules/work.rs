//! What holders write under each lock, for the rules that look for that work done without it.

use std::collections::VecDeque;

use foldhash::HashSet;

use crate::audit::event::{DataWrite, Event, EventId, KeyId, Link, PatternId};

const PAIRS_MAX: usize = 4096;
const HOLDS_MAX: usize = 16;

#[derive(Default)]
pub struct Work {
    /// The pattern of a lock, and that of some data written under it.
    pairs: HashSet<(PatternId, PatternId)>,
    last_pair: Option<(PatternId, PatternId)>,
    /// The latest holds under which the connection that took them wrote some data, with its key.
    worked_on_own_connection: VecDeque<(EventId, KeyId)>,
}

impl Work {
    pub fn learn(&mut self, event: &Event<'_>, data: &DataWrite<'_>) {
        let Some(lock) = data.write.lock.filter(|lock| lock.link >= Link::SameConnection) else {
            return;
        };
        let pair = (lock.pattern, event.pattern);
        if self.last_pair.replace(pair) != Some(pair) && self.pairs.len() < PAIRS_MAX {
            self.pairs.insert(pair);
        }
        let holds = &mut self.worked_on_own_connection;
        if lock.taker == data.write.connection && holds.front() != Some(&(lock.hold, event.key)) {
            holds.truncate(HOLDS_MAX - 1);
            holds.push_front((lock.hold, event.key));
        }
    }

    pub fn is_under(&self, lock: PatternId, data: PatternId) -> bool {
        self.pairs.contains(&(lock, data))
    }

    /// If so, a write of that data on another connection is not this holder's, through its pool.
    pub fn was_done_by_taker_of(&self, hold: EventId, data: KeyId) -> bool {
        self.worked_on_own_connection.contains(&(hold, data))
    }
}

/// Whether the write is under a lock that is named after its data, and is not this one.
pub fn is_under_another_lock(data: &DataWrite<'_>, lock: KeyId) -> bool {
    data.write.lock.is_some_and(|held| held.link >= Link::SameId && held.key != lock)
}
