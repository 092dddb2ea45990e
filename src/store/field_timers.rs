//! A wheel for the hashes that have leased fields: one timer each, at its first deadline.
//!
//! The timers are not in the entries, where every lock would pay for them.

use foldhash::HashMap;

use super::wheel::{Timer, Timers, Turn, Wheel};

#[derive(Clone)]
pub struct FieldTimers {
    wheel: Wheel,
    /// By the id of the hash's entry.
    timers: HashMap<u32, Timer>,
}

impl Timers for HashMap<u32, Timer> {
    fn timer(&mut self, id: u32) -> &mut Timer {
        self.entry(id).or_insert(Timer::IDLE)
    }
}

impl FieldTimers {
    pub fn new(passed_ms: i64) -> Self {
        Self { wheel: Wheel::new(passed_ms), timers: HashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.timers.len()
    }

    #[inline(never)]
    pub fn set(&mut self, id: u32, deadline_ms: Option<i64>) {
        if self.timers.get(&id).and_then(Timer::deadline_ms) == deadline_ms {
            return;
        }
        self.wheel.cancel(&mut self.timers, id);
        match deadline_ms {
            Some(deadline_ms) => self.wheel.set(&mut self.timers, id, deadline_ms),
            None => _ = self.timers.remove(&id),
        }
    }

    pub fn turn(&mut self, passed_ms: i64) -> Turn {
        self.wheel.turn(&mut self.timers, passed_ms)
    }

    pub fn next_turn_ms(&self) -> Option<i64> {
        self.wheel.next_turn_ms()
    }
}
