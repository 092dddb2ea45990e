//! Austin Appleby's MurmurHash64A, with Redis's seed. Any other hash would give other counts.

const SEED: u64 = 0xadc8_3b19;
const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;

pub fn hash(bytes: &[u8]) -> u64 {
    let spread = |word: u64| word.wrapping_mul(MULTIPLIER);
    let fold = |word: u64| word ^ word >> 47;
    let (words, tail) = bytes.as_chunks();
    let mut state = words.iter().fold(SEED ^ spread(bytes.len() as u64), |state, word| {
        spread(state ^ spread(fold(spread(u64::from_le_bytes(*word)))))
    });
    if !tail.is_empty() {
        state = spread(state ^ tail.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)));
    }
    fold(spread(fold(state)))
}
