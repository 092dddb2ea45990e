//! The registers, a byte each, and the count that they imply.

use super::hash::hash;

const INDEX_BITS: u32 = 14;
pub const REGISTERS: usize = 1 << INDEX_BITS;
/// For a hash whose other bits are all clear.
const RANK_MAX: usize = (u64::BITS - INDEX_BITS) as usize + 1;

/// The register that an element falls in, and its rank there.
pub fn place(element: &[u8]) -> (usize, u8) {
    let hash = hash(element);
    let rank = (hash >> INDEX_BITS).trailing_zeros() as usize + 1;
    (hash as usize % REGISTERS, rank.min(RANK_MAX) as u8)
}

pub struct Registers {
    pub(super) ranks: Vec<u8>,
    /// Whether a dense string went into them. A merge is then dense too.
    pub(super) from_dense: bool,
}

impl Default for Registers {
    fn default() -> Self {
        Self { ranks: vec![0; REGISTERS], from_dense: false }
    }
}

impl Registers {
    pub fn ranks(&self) -> &[u8] {
        &self.ranks
    }

    /// The improved estimator of Otmar Ertl, "New cardinality estimation algorithms for
    /// HyperLogLog sketches" (2017), which needs no correction for small or large counts.
    pub fn estimate(&self) -> i64 {
        let mut with_rank = [0u32; 256];
        self.ranks.iter().for_each(|rank| with_rank[usize::from(*rank)] += 1);
        let all = REGISTERS as f64;
        let full = all * tau((all - f64::from(with_rank[RANK_MAX])) / all);
        let used = with_rank[1..RANK_MAX].iter().rfold(full, |sum, n| (sum + f64::from(*n)) / 2.0);
        let empty = all * sigma(f64::from(with_rank[0]) / all);
        (0.5 / std::f64::consts::LN_2 * all * all / (used + empty)).round() as i64
    }
}

/// x + the sum over k ≥ 1 of x^(2^k) · 2^(k-1).
fn sigma(x: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    let (mut power, mut weight) = (x, 0.5);
    series(x, || {
        (power, weight) = (power * power, weight * 2.0);
        power * weight
    })
}

/// (1 - x - the sum over k ≥ 1 of (1 - x^(2^-k))² · 2^-k) / 3.
fn tau(x: f64) -> f64 {
    if x == 0.0 {
        return 0.0;
    }
    let (mut root, mut weight) = (x, 1.0);
    let sum = series(1.0 - x, || {
        (root, weight) = (root.sqrt(), weight / 2.0);
        -(1.0 - root) * (1.0 - root) * weight
    });
    sum / 3.0
}

/// Adds terms until one makes no difference.
fn series(mut sum: f64, mut term: impl FnMut() -> f64) -> f64 {
    loop {
        let next = sum + term();
        if next == sum {
            return sum;
        }
        sum = next;
    }
}
