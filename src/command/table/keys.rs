//! Which of a request's arguments are keys.

use std::ops::Range;

use crate::resp::parse_integer;
use crate::store::{ShardSet, shard_of};

/// Where a command's keys are: a fixed run of arguments, a counted one, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keys {
    /// 0 for no fixed run.
    pub first: usize,
    /// From the end if negative: -1 is the last argument.
    pub last: isize,
    pub step: usize,
    /// The argument that says how many keys follow it; 0 for none.
    pub count_at: usize,
    pub counted_step: usize,
    /// The earliest place of `STREAMS`, which keys and then as many ids follow; 0 for none.
    pub streams_at: usize,
    /// Where the options start, among which `STORE` may name one more key; 0 for none.
    pub store_options_at: usize,
    /// It also reads keys that it does not name, as `SORT` does.
    pub has_patterns: bool,
}

impl Keys {
    pub const NONE: Self = Self::range(0, 0, 0);
    pub const FIRST: Self = Self::range(1, 1, 1);
    pub const FIRST_TWO: Self = Self::range(1, 2, 1);
    pub const ALL: Self = Self::range(1, -1, 1);

    pub const fn range(first: usize, last: isize, step: usize) -> Self {
        Self {
            first,
            last,
            step,
            count_at: 0,
            counted_step: 1,
            streams_at: 0,
            store_options_at: 0,
            has_patterns: false,
        }
    }

    pub const fn counted(count_at: usize) -> Self {
        Self::NONE.and_counted(count_at)
    }

    pub const fn streams(streams_at: usize) -> Self {
        Self { streams_at, ..Self::NONE }
    }

    pub const fn and_counted(self, count_at: usize) -> Self {
        Self { count_at, ..self }
    }

    pub const fn and_stored(self, store_options_at: usize) -> Self {
        Self { store_options_at, ..self }
    }

    /// Whether a client must read the arguments to find all the keys.
    pub const fn are_movable(&self) -> bool {
        self.count_at != 0
            || self.streams_at != 0
            || self.store_options_at != 0
            || self.has_patterns
    }

    pub const fn names_any(&self) -> bool {
        self.first != 0 || self.count_at != 0 || self.streams_at != 0
    }

    /// For arguments of the right arity. A count that is wrong gives none of its keys, so the
    /// handler must refuse it before it touches any.
    #[inline]
    pub fn positions(self, args: &[&[u8]]) -> impl Iterator<Item = usize> + Clone + use<> {
        let end = if self.last < 0 {
            args.len().saturating_add_signed(self.last + 1)
        } else {
            self.last as usize + 1
        };
        let fixed = match self {
            Self { first: 0, streams_at: 0, .. } => 0..0,
            Self { first: 0, .. } => stream_keys(args),
            _ => self.first..end,
        };
        let start = self.count_at + 1;
        let counted_end = (self.count_at != 0).then(|| {
            let count = usize::try_from(parse_integer(args[self.count_at])?).ok()?;
            count
                .checked_mul(self.counted_step)?
                .checked_add(start)
                .filter(|end| *end <= args.len())
        });
        let counted = start..counted_end.flatten().unwrap_or(start);
        let stored = (self.store_options_at != 0).then(|| destination(args, self.store_options_at));
        fixed
            .step_by(self.step.max(1))
            .chain(counted.step_by(self.counted_step))
            .chain(stored.flatten())
    }

    #[inline]
    pub fn of<'a>(self, args: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.positions(args).map(|position| args[position])
    }

    #[inline(always)]
    pub fn shards(&self, args: &[&[u8]]) -> ShardSet {
        match self {
            Self { first: 1, last: 1, count_at: 0, store_options_at: 0, .. } => {
                ShardSet::one(shard_of(args[1]))
            }
            _ => self.shards_of_many(args),
        }
    }

    #[inline(never)]
    fn shards_of_many(&self, args: &[&[u8]]) -> ShardSet {
        ShardSet::of(self.of(args))
    }
}

/// The key of the last `STORE` or `STOREDIST` among the options of `SORT` or `GEORADIUS`.
fn destination(args: &[&[u8]], mut at: usize) -> Option<usize> {
    let mut found = None;
    while at + 1 < args.len() {
        at += match &args[at].to_ascii_lowercase()[..] {
            b"store" | b"storedist" => {
                found = Some(at + 1);
                2
            }
            b"by" | b"get" => 2,
            _ => 1,
        };
    }
    found
}

/// The first half of what follows `STREAMS`. A group or a consumer may have that name too.
#[cold]
fn stream_keys(args: &[&[u8]]) -> Range<usize> {
    let mut at = 1;
    while let Some(word) = args.get(at) {
        let is = |option: &str| word.eq_ignore_ascii_case(option.as_bytes());
        at += 1;
        if is("streams") {
            return at..at + (args.len() - at) / 2;
        }
        at += if is("group") { 2 } else { usize::from(is("count") || is("block") || is("claim")) };
    }
    0..0
}
