//! Registers of six bits each, lowest bit first, so that three bytes hold four.

use super::registers::REGISTERS;

const RANK_BITS: usize = 6;
const RANK_MASK: u32 = (1 << RANK_BITS) - 1;
pub const BYTES: usize = REGISTERS * RANK_BITS / 8;

fn unpack([low, middle, high]: [u8; 3]) -> [u8; 4] {
    let word = u32::from_le_bytes([low, middle, high, 0]);
    std::array::from_fn(|at| (word >> (at * RANK_BITS) & RANK_MASK) as u8)
}

fn pack(ranks: [u8; 4]) -> [u8; 3] {
    let word = ranks.iter().rfold(0, |word, rank| word << RANK_BITS | u32::from(*rank));
    let [low, middle, high, _] = word.to_le_bytes();
    [low, middle, high]
}

pub fn ranks(body: &[u8]) -> impl Iterator<Item = u8> {
    body.as_chunks().0.iter().flat_map(|bytes| unpack(*bytes))
}

pub fn encode(ranks: &[u8]) -> impl Iterator<Item = u8> {
    ranks.as_chunks().0.iter().flat_map(|ranks| pack(*ranks))
}

/// Whether the register was below `rank`.
pub fn raise(body: &mut [u8], register: usize, rank: u8) -> bool {
    let bytes = &mut body.as_chunks_mut().0[register / 4];
    let mut ranks = unpack(*bytes);
    let is_lower = ranks[register % 4] < rank;
    if is_lower {
        ranks[register % 4] = rank;
        *bytes = pack(ranks);
    }
    is_lower
}
