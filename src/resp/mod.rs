//! Bytes to requests and replies to bytes, in RESP2 and RESP3. Knows no commands.

mod inline;
mod number;
mod reply;
mod request;
mod token;

pub use inline::split_words;
pub use number::{format_double, parse_c_float, parse_double, parse_integer, parse_score_bound};
pub use reply::{Protocol, Reply};
#[cfg(any(test, fuzzing))]
pub use request::parse_in_reads;
pub use request::{Parser, RequestLimits, Words};
pub use token::Token;

/// A request's words, the command name first, borrowed from the read buffer.
pub type Args<'a> = smallvec::SmallVec<[&'a [u8]; 12]>;

/// A request kept for later: queued in a transaction, blocked, or held by a fault rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnedArgs {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl OwnedArgs {
    pub fn new(args: &[&[u8]]) -> Self {
        let ends = args.iter().scan(0, |end, arg| {
            *end += arg.len();
            Some(*end)
        });
        Self { bytes: args.concat(), ends: ends.collect() }
    }

    pub fn args(&self) -> Args<'_> {
        let mut start = 0;
        self.ends.iter().map(|&end| &self.bytes[std::mem::replace(&mut start, end)..end]).collect()
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.ends.as_slice())
    }
}
