//! Bytes to requests and replies to bytes, in RESP2 and RESP3. Knows no commands.

mod args;
mod inline;
mod number;
mod reply;
mod request;
mod token;

pub use args::{Args, OwnedArgs};
pub use inline::split_words;
pub use number::{format_double, parse_c_float, parse_double, parse_integer, parse_score_bound};
pub use reply::{Protocol, Reply};
#[cfg(any(test, fuzzing))]
pub use request::parse_in_reads;
pub use request::{FewWords, Parser, RequestLimits, parse_plain};
pub use token::Token;
