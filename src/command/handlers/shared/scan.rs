//! What `SCAN`, `HSCAN`, `SSCAN` and `ZSCAN` share.

use crate::command::handlers::prelude::*;
use crate::glob;
use crate::resp::Reply;

pub struct Options<'a> {
    pub count: usize,
    pattern: Option<&'a [u8]>,
}

pub fn cursor(arg: &[u8]) -> Result<u64, Error> {
    str::from_utf8(arg)
        .ok()
        .and_then(|text| text.parse().ok())
        .ok_or(Error::new("ERR invalid cursor"))
}

impl<'a> Options<'a> {
    /// Reads the words after the cursor. At one that is not `COUNT` or `MATCH`, `other` is given
    /// the rest, and says how many of them it took.
    pub fn parse(
        mut words: &[&'a [u8]],
        mut other: impl FnMut(&[&'a [u8]]) -> Result<usize, Error>,
    ) -> Result<Self, Error> {
        let mut options = Self { count: 10, pattern: None };
        loop {
            words = match words {
                [] => return Ok(options),
                [option, count, rest @ ..] if args::is(option, "count") => {
                    let count = usize::try_from(args::integer(count)?);
                    options.count = count.ok().filter(|count| *count > 0).ok_or(Error::SYNTAX)?;
                    rest
                }
                [option, pattern, rest @ ..] if args::is(option, "match") => {
                    options.pattern = Some(pattern);
                    rest
                }
                _ => &words[other(words)?..],
            };
        }
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| glob::matches(pattern, name))
    }
}

/// Starts the reply; the array of what was found comes next.
pub fn write_cursor(reply: &mut Reply, cursor: u64) {
    reply.array(2);
    reply.bulk(itoa::Buffer::new().format(cursor));
}
