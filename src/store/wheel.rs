//! A hierarchical timer wheel in milliseconds, linked through the entries that it times.
//!
//! Level 0 has a slot per millisecond, and each level's slots are 64 times as wide as the last's.
//! Eleven levels span all 64 bits, so no deadline is too far and nothing wraps around.

const SLOT_BITS: u32 = 6;
const SLOTS_PER_LEVEL: usize = 1 << SLOT_BITS;
const LEVELS: usize = 11;
/// One more list, for the timers of the slot that time has reached. Each is either due or still
/// to be filed at a finer level; doing that one at a time keeps every step short.
const REACHED: usize = LEVELS * SLOTS_PER_LEVEL;

pub const NO_ENTRY: u32 = u32::MAX;
/// A first timer's `previous` is this plus its list's number, so it can unlink itself.
pub const FIRST_LIST_MARK: u32 = NO_ENTRY - 1 - REACHED as u32;
const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Timer {
    deadline_ms: u64,
    previous: u32,
    next: u32,
}

impl Timer {
    pub const IDLE: Self = Self { deadline_ms: NEVER, previous: NO_ENTRY, next: NO_ENTRY };

    pub fn deadline_ms(&self) -> Option<i64> {
        self.deadline_ms.try_into().ok()
    }

    #[inline]
    pub fn has_passed(&self, passed_ms: i64) -> bool {
        self.deadline_ms <= passed_ms as u64
    }
}

/// Where the timers live.
pub trait Timers {
    fn timer(&mut self, id: u32) -> &mut Timer;
}

#[derive(Debug, PartialEq, Eq)]
pub enum Turn {
    /// This timer is due. It stays on the wheel until it is cancelled.
    Due(u32),
    /// A timer was refiled; turn again.
    Moved,
    Idle,
}

#[derive(Clone, Debug)]
pub struct Wheel {
    reached_ms: u64,
    heads: [u32; REACHED + 1],
    /// A bit per list that has timers.
    occupied: [u64; LEVELS + 1],
}

impl Wheel {
    pub fn new(passed_ms: i64) -> Self {
        Self {
            reached_ms: passed_ms as u64,
            heads: [NO_ENTRY; REACHED + 1],
            occupied: [0; LEVELS + 1],
        }
    }

    pub fn reached_ms(&self) -> i64 {
        self.reached_ms as i64
    }

    /// The timer must be idle.
    #[inline(always)]
    pub fn set(&mut self, timers: &mut impl Timers, id: u32, deadline_ms: i64) {
        let deadline_ms = deadline_ms as u64;
        let list = if deadline_ms <= self.reached_ms {
            REACHED
        } else {
            let level = (deadline_ms ^ self.reached_ms).ilog2() / SLOT_BITS;
            let slot = (deadline_ms >> (level * SLOT_BITS)) as usize % SLOTS_PER_LEVEL;
            level as usize * SLOTS_PER_LEVEL + slot
        };
        let next = self.heads[list];
        if next != NO_ENTRY {
            timers.timer(next).previous = id;
        }
        *timers.timer(id) = Timer { deadline_ms, previous: FIRST_LIST_MARK + list as u32, next };
        self.set_head(list, id);
    }

    /// Whether the timer was set.
    #[inline(always)]
    pub fn cancel(&mut self, timers: &mut impl Timers, id: u32) -> bool {
        let Timer { deadline_ms, previous, next } =
            std::mem::replace(timers.timer(id), Timer::IDLE);
        if deadline_ms == NEVER {
            return false;
        }
        if next != NO_ENTRY {
            timers.timer(next).previous = previous;
        }
        match previous.checked_sub(FIRST_LIST_MARK) {
            Some(list) => self.set_head(list as usize, next),
            None => timers.timer(previous).next = next,
        }
        true
    }

    /// When the wheel next has work: never later than the first deadline, and maybe sooner.
    pub fn next_turn_ms(&self) -> Option<i64> {
        if self.heads[REACHED] != NO_ENTRY {
            return Some(self.reached_ms as i64);
        }
        self.next_slot().map(|(_, start_ms)| start_ms as i64)
    }

    /// One constant-time step towards `passed_ms`. Timers fall due in deadline order.
    pub fn turn(&mut self, timers: &mut impl Timers, passed_ms: i64) -> Turn {
        let passed_ms = passed_ms as u64;
        if passed_ms < self.reached_ms {
            return Turn::Idle;
        }
        if self.heads[REACHED] == NO_ENTRY {
            let Some((list, start_ms)) = self.next_slot().filter(|(_, start)| *start <= passed_ms)
            else {
                self.reached_ms = passed_ms;
                return Turn::Idle;
            };
            let first = self.heads[list];
            self.reached_ms = start_ms;
            self.set_head(list, NO_ENTRY);
            self.set_head(REACHED, first);
            timers.timer(first).previous = FIRST_LIST_MARK + REACHED as u32;
        }
        let id = self.heads[REACHED];
        let deadline_ms = timers.timer(id).deadline_ms;
        if deadline_ms <= self.reached_ms {
            return Turn::Due(id);
        }
        self.cancel(timers, id);
        self.set(timers, id, deadline_ms as i64);
        Turn::Moved
    }

    /// Every occupied slot lies ahead of `reached_ms`, and a finer level's come first.
    fn next_slot(&self) -> Option<(usize, u64)> {
        let level = self.occupied[..LEVELS].iter().position(|slots| *slots != 0)?;
        let slot = self.occupied[level].trailing_zeros();
        let shift = level as u32 * SLOT_BITS;
        let level_start = self.reached_ms >> shift & !(SLOTS_PER_LEVEL as u64 - 1);
        Some((level * SLOTS_PER_LEVEL + slot as usize, (level_start + u64::from(slot)) << shift))
    }

    #[inline]
    fn set_head(&mut self, list: usize, id: u32) {
        self.heads[list] = id;
        let (slots, bit) = (&mut self.occupied[list / SLOTS_PER_LEVEL], list % SLOTS_PER_LEVEL);
        *slots = *slots & !(1 << bit) | u64::from(id != NO_ENTRY) << bit;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    impl Timers for Vec<Timer> {
        fn timer(&mut self, id: u32) -> &mut Timer {
            &mut self[id as usize]
        }
    }

    #[derive(Clone, Debug)]
    enum Operation {
        Set { id: u32, after_ms: i64 },
        Cancel { id: u32 },
        Advance { ms: i64, turns: usize },
    }

    fn operation() -> impl Strategy<Value = Operation> {
        // Spans lie around each level's boundary.
        let span = |bits: u32| (0..bits, -1..2i64).prop_map(|(bit, nudge)| (1i64 << bit) + nudge);
        prop_oneof![
            4 => (0..24u32, span(63)).prop_map(|(id, after_ms)| Operation::Set { id, after_ms }),
            4 => (0..24u32, span(13)).prop_map(|(id, after_ms)| Operation::Set { id, after_ms }),
            1 => (0..24u32).prop_map(|id| Operation::Cancel { id }),
            2 => (span(13), 0..8usize).prop_map(|(ms, turns)| Operation::Advance { ms, turns }),
            1 => span(50).prop_map(|ms| Operation::Advance { ms, turns: usize::MAX }),
        ]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn behaves_as_a_sorted_map(
            start in 0..1i64 << 42,
            operations in prop::collection::vec(operation(), 0..200),
        ) {
            let (mut wheel, mut timers, mut now) = (Wheel::new(start), vec![Timer::IDLE; 24], start);
            let mut model = BTreeSet::new();
            for operation in operations {
                if let Operation::Set { id, .. } | Operation::Cancel { id } = operation {
                    let deadline = timers[id as usize].deadline_ms();
                    let was_set = deadline.is_some_and(|deadline| model.remove(&(deadline, id)));
                    prop_assert_eq!(wheel.cancel(&mut timers, id), was_set);
                }
                match operation {
                    Operation::Set { id, after_ms } => {
                        wheel.set(&mut timers, id, now + after_ms);
                        model.insert((now + after_ms, id));
                    }
                    Operation::Cancel { .. } => {}
                    Operation::Advance { ms, turns } => {
                        now += ms;
                        for _ in 0..turns {
                            let first = model.first().map(|(deadline, _)| *deadline);
                            match wheel.turn(&mut timers, now) {
                                Turn::Due(id) => {
                                    let first = first.filter(|first| *first <= now);
                                    prop_assert!(first.is_some_and(|first| model.remove(&(first, id))));
                                    wheel.cancel(&mut timers, id);
                                }
                                Turn::Moved => {}
                                Turn::Idle => {
                                    prop_assert!(first.is_none_or(|first| first > now));
                                    break;
                                }
                            }
                        }
                    }
                }
                match model.first() {
                    Some((first, _)) => prop_assert!(wheel.next_turn_ms().is_some_and(|at| at <= *first)),
                    None => prop_assert_eq!(wheel.next_turn_ms(), None),
                }
            }
        }
    }

    #[test]
    fn a_year_costs_as_much_as_what_expires() {
        let (mut wheel, mut timers) = (Wheel::new(0), vec![Timer::IDLE]);
        let year_ms = 365 * 24 * 3_600_000;
        wheel.set(&mut timers, 0, year_ms - 1);
        assert!((0..=LEVELS).any(|_| wheel.turn(&mut timers, year_ms) == Turn::Due(0)));
    }
}
