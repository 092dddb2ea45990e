//! What is known of the commands that a script runs, before it does.

/// Longer than the name of any command or option.
const CONSTANT_BYTES_MAX: usize = 64;

/// What is known of an argument of `redis.call` before the script runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Constant(Box<[u8]>),
    /// One of `KEYS`, or nil, with which no command runs.
    Key,
    /// `ARGV[i + 1]`.
    Arg(usize),
    Unknown,
}

impl Shape {
    pub(super) fn constant(text: &[u8]) -> Self {
        if text.len() > CONSTANT_BYTES_MAX { Self::Unknown } else { Self::Constant(text.into()) }
    }
}

/// One `redis.call` or `redis.pcall` in a script's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The command's name first.
    pub args: Vec<Shape>,
    /// Any number of further arguments, as from `unpack`.
    pub rest: Option<Shape>,
}
