//! The threads whose latest attempt on a lock failed, so that a plain `DEL` of theirs is known for a theft.

use foldhash::HashMap;

use crate::audit::event::{Caller, EventId, KeyId, ThreadId};

/// Past it they are all forgotten.
const ATTEMPTS_MAX: usize = 4096;

#[derive(Default)]
pub struct RefusedThreads(HashMap<(KeyId, ThreadId), (EventId, Caller)>);

impl RefusedThreads {
    pub fn add(&mut self, key: KeyId, caller: Caller, event: EventId) {
        if self.0.len() == ATTEMPTS_MAX {
            self.clear();
        }
        self.0.extend(caller.thread.map(|thread| ((key, thread), (event, caller))));
    }

    /// Gives who made the attempt.
    pub fn get(&self, key: KeyId, caller: Caller) -> Option<Caller> {
        Some(self.0.get(&(key, caller.thread?))?.1)
    }

    /// Gives the attempt and who made it.
    pub fn remove(&mut self, key: KeyId, caller: Caller) -> Option<(EventId, Caller)> {
        self.0.remove(&(key, caller.thread?))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
