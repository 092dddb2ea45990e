//! One HyperLogLog: its header, and its registers in either form.

use either::Either;

use super::registers::{Registers, place};
use super::sparse::Run;
use super::{dense, sparse};

const MAGIC: &[u8] = b"HYLL";
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
/// The magic, the form, three unused bytes, and the last count, lowest byte first.
const HEADER_BYTES: usize = 16;

/// Why a string is no HyperLogLog.
#[derive(Debug)]
pub enum Invalid {
    Header,
    Runs,
}

pub struct Sketch {
    is_dense: bool,
    unused: [u8; 3],
    /// Its sign bit is set once it is out of date.
    last_count: i64,
    body: Vec<u8>,
}

impl Default for Sketch {
    fn default() -> Self {
        let body = Run::ALL_ZERO.bytes().collect();
        Self { is_dense: false, unused: [0; 3], last_count: i64::MIN, body }
    }
}

impl Sketch {
    pub fn parse(string: &[u8]) -> Result<Self, Invalid> {
        let (header, body) = string.split_first_chunk::<HEADER_BYTES>().ok_or(Invalid::Header)?;
        let [_, _, _, _, form, a, b, c, last_count @ ..] = *header;
        let is_dense = form == DENSE && body.len() == dense::BYTES;
        if !header.starts_with(MAGIC) || !(is_dense || form == SPARSE) {
            return Err(Invalid::Header);
        }
        if !is_dense && !sparse::is_whole(body) {
            return Err(Invalid::Runs);
        }
        let last_count = i64::from_le_bytes(last_count);
        Ok(Self { is_dense, unused: [a, b, c], last_count, body: body.to_vec() })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let form = if self.is_dense { DENSE } else { SPARSE };
        [MAGIC, &[form], &self.unused, &self.last_count.to_le_bytes(), &self.body].concat()
    }

    pub fn is_dense(&self) -> bool {
        self.is_dense
    }

    /// Whether that changed a register. A string that would pass `sparse_bytes_max` turns dense.
    pub fn add(&mut self, element: &[u8], sparse_bytes_max: usize) -> bool {
        let (register, rank) = place(element);
        let changed = self.raise(register, rank, sparse_bytes_max);
        if changed {
            self.last_count |= i64::MIN;
        }
        changed
    }

    pub fn merge(&mut self, registers: &Registers, sparse_bytes_max: usize) {
        if registers.from_dense {
            self.make_dense();
        }
        for (register, rank) in registers.ranks.iter().enumerate().filter(|(_, rank)| **rank > 0) {
            self.raise(register, *rank, sparse_bytes_max);
        }
        self.last_count |= i64::MIN;
    }

    pub fn add_to(&self, registers: &mut Registers) {
        let ranks = match self.is_dense {
            true => Either::Left(dense::ranks(&self.body)),
            false => Either::Right(sparse::ranks(&self.body)),
        };
        ranks
            .enumerate()
            .for_each(|(at, rank)| registers.ranks[at] = registers.ranks[at].max(rank));
        registers.from_dense |= self.is_dense;
    }

    pub fn registers(&self) -> Registers {
        let mut registers = Registers::default();
        self.add_to(&mut registers);
        registers
    }

    pub fn cached_count(&self) -> Option<i64> {
        (self.last_count >= 0).then_some(self.last_count)
    }

    /// Counts anew, and caches the count.
    pub fn count(&mut self) -> i64 {
        self.last_count = self.registers().estimate();
        self.last_count
    }

    pub fn make_dense(&mut self) {
        if !self.is_dense {
            self.body = dense::encode(&self.registers().ranks).collect();
            self.is_dense = true;
        }
    }

    fn raise(&mut self, register: usize, rank: u8, sparse_bytes_max: usize) -> bool {
        let body_max = sparse_bytes_max.saturating_sub(HEADER_BYTES);
        if !self.is_dense
            && let Some(changed) = sparse::raise(&mut self.body, register, rank, body_max)
        {
            return changed;
        }
        self.make_dense();
        dense::raise(&mut self.body, register, rank)
    }
}
