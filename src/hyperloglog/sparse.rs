//! Registers as runs of one rank. Each number is written less one.
//!
//! | bits | a run of |
//! | --- | --- |
//! | `00llllll` | up to 64 zeros |
//! | `01llllll llllllll` | up to 16,384 zeros |
//! | `1rrrrrll` | up to 4 registers, of a rank up to 32 |

use std::ops::Range;

use super::registers::REGISTERS;

const SHORT_ZEROS_MAX: usize = 64;
const RANK_MAX: u8 = 32;
const RANKED_RUN_MAX: usize = 4;
/// How far Redis looks for runs to join after a change. Looking further would give other bytes.
const JOIN_STEPS: usize = 5;

#[derive(Clone, Copy)]
pub struct Run {
    pub rank: u8,
    pub length: usize,
}

impl Run {
    pub const ALL_ZERO: Self = Self { rank: 0, length: REGISTERS };

    /// The run that starts at this byte, and where it ends.
    fn read(body: &[u8], start: usize) -> Option<(Self, usize)> {
        let first = *body.get(start)?;
        let low = usize::from(first & 0x3f);
        let (rank, length, bytes) = match first >> 6 {
            0 => (0, low, 1),
            1 => (0, low << 8 | usize::from(*body.get(start + 1)?), 2),
            _ => ((first >> 2 & 0x1f) + 1, low & 3, 1),
        };
        Some((Self { rank, length: length + 1 }, start + bytes))
    }

    /// An empty run takes no bytes.
    pub fn bytes(self) -> impl Iterator<Item = u8> {
        let [low, high] = (self.length.saturating_sub(1) as u16).to_le_bytes();
        let (bytes, count) = match (self.rank, self.length) {
            (_, 0) => ([0, 0], 0),
            (0, ..=SHORT_ZEROS_MAX) => ([low, 0], 1),
            (0, _) => ([0x40 | high, low], 2),
            (rank, _) => ([0x80 | (rank - 1) << 2 | low, 0], 1),
        };
        bytes.into_iter().take(count)
    }
}

/// Each run, with the bytes that it takes.
fn runs(body: &[u8]) -> impl Iterator<Item = (Run, Range<usize>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (run, end) = Run::read(body, start)?;
        Some((run, std::mem::replace(&mut start, end)..end))
    })
}

/// Whether the runs cover every register once, and nothing follows them.
pub fn is_whole(body: &[u8]) -> bool {
    let mut covered = 0;
    let last = runs(body).find(|(run, _)| {
        covered += run.length;
        covered >= REGISTERS
    });
    covered == REGISTERS && last.is_some_and(|(_, bytes)| bytes.end == body.len())
}

pub fn ranks(body: &[u8]) -> impl Iterator<Item = u8> {
    runs(body).flat_map(|(run, _)| std::iter::repeat_n(run.rank, run.length))
}

/// Whether the register was below `rank`. `None`, and no change, if the rank is too high for a run
/// or the body would grow past `bytes_max`. The body must be whole.
pub fn raise(body: &mut Vec<u8>, register: usize, rank: u8, bytes_max: usize) -> Option<bool> {
    if rank > RANK_MAX {
        return None;
    }
    let (mut before, mut previous_start) = (register, 0);
    let found = runs(body).find(|(run, bytes)| {
        let is_past = before >= run.length;
        if is_past {
            (before, previous_start) = (before - run.length, bytes.start);
        }
        !is_past
    });
    let (run, bytes) = found.expect("the runs cover every register");
    if run.rank >= rank {
        return Some(false);
    }
    let after = run.length - before - 1;
    let parts =
        [Run { length: before, ..run }, Run { rank, length: 1 }, Run { length: after, ..run }];
    let parts = || parts.into_iter().flat_map(Run::bytes);
    let growth = parts().count().saturating_sub(bytes.len());
    if growth > 0 && body.len() + growth > bytes_max {
        return None;
    }
    body.splice(bytes, parts());
    join_neighbours(body, previous_start);
    Some(true)
}

fn join_neighbours(body: &mut Vec<u8>, mut start: usize) {
    for _ in 0..JOIN_STEPS {
        let Some((run, middle)) = Run::read(body, start) else { return };
        let Some((next, end)) = Run::read(body, middle) else { return };
        let length = run.length + next.length;
        if run.rank > 0 && run.rank == next.rank && length <= RANKED_RUN_MAX {
            body.splice(start..end, Run { length, ..run }.bytes());
        } else {
            start = middle;
        }
    }
}
