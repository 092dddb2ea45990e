//! One row per command. Dispatch, shard locking, transactions, scripts, cluster routing,
//! `COMMAND` and the list in the docs all read that row.

use std::ops::Deref;
use std::sync::LazyLock;

use super::{Call, FAMILIES, Outcome, introspection};
use crate::resp::parse_integer;
use crate::store::{ShardSet, shard_of};

pub type Handler = fn(&mut Call, &[&[u8]]) -> Outcome;

bitflags::bitflags! {
    /// Those up to `ALLOW_BUSY` are Redis's, and `COMMAND` shows them by name.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const WRITE = 1;
        const READONLY = 1 << 1;
        /// Refused past `maxmemory`.
        const DENYOOM = 1 << 2;
        const ADMIN = 1 << 3;
        const PUBSUB = 1 << 4;
        const NOSCRIPT = 1 << 5;
        const BLOCKING = 1 << 6;
        const SKIP_MONITOR = 1 << 7;
        const FAST = 1 << 8;
        const NO_AUTH = 1 << 9;
        const NO_MULTI = 1 << 10;
        const ALLOW_BUSY = 1 << 11;

        /// Needs the whole keyspace, whatever keys it names.
        const ALL_SHARDS = 1 << 16;
        /// Not a write, yet refused in a read-only script and held by `CLIENT PAUSE WRITE`.
        const MAY_WRITE = 1 << 17;
        /// Runs at once inside `MULTI`.
        const UNQUEUED = 1 << 18;
        /// Open to a RESP2 client that is subscribed.
        const WHILE_SUBSCRIBED = 1 << 19;
        /// Its first argument is a script's text.
        const SCRIPT_TEXT = 1 << 20;
        /// Its first argument is a script's SHA-1.
        const SCRIPT_SHA = 1 << 21;
        /// For the yard: no pause or fault rule touches it.
        const CONTROL = 1 << 22;
        const EXEC = 1 << 23;
        /// Any node of a cluster takes it, whatever slots its keys are in.
        const ANY_NODE = 1 << 24;
    }
}

impl Flags {
    pub const NONE: Self = Self::empty();
    pub const READ_FAST: Self = Self::READONLY.union(Self::FAST);
    pub const WRITE_FAST: Self = Self::WRITE.union(Self::FAST);
    pub const GROW: Self = Self::WRITE.union(Self::DENYOOM);
    pub const GROW_FAST: Self = Self::GROW.union(Self::FAST);
    pub const SCRIPT: Self = Self::SCRIPT_TEXT.union(Self::SCRIPT_SHA);

    pub fn redis_flags(self) -> Self {
        Self::from_bits_truncate(self.bits() & (Self::ALL_SHARDS.bits() - 1))
    }
}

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
}

impl Keys {
    pub const NONE: Self = Self::range(0, 0, 0);
    pub const FIRST: Self = Self::range(1, 1, 1);
    pub const FIRST_TWO: Self = Self::range(1, 2, 1);
    pub const ALL: Self = Self::range(1, -1, 1);

    pub const fn range(first: usize, last: isize, step: usize) -> Self {
        Self { first, last, step, count_at: 0, counted_step: 1 }
    }

    pub const fn counted(count_at: usize) -> Self {
        Self::NONE.and_counted(count_at)
    }

    pub const fn and_counted(self, count_at: usize) -> Self {
        Self { count_at, ..self }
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
        let fixed = if self.first == 0 { 0..0 } else { self.first..end };
        let start = self.count_at + 1;
        let counted_end = (self.count_at != 0).then(|| {
            let count = usize::try_from(parse_integer(args[self.count_at])?).ok()?;
            count
                .checked_mul(self.counted_step)?
                .checked_add(start)
                .filter(|end| *end <= args.len())
        });
        let counted = start..counted_end.flatten().unwrap_or(start);
        fixed.step_by(self.step.max(1)).chain(counted.step_by(self.counted_step))
    }

    #[inline]
    pub fn of<'a>(self, args: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.positions(args).map(|position| args[position])
    }

    #[inline]
    pub fn shards(&self, args: &[&[u8]]) -> ShardSet {
        match self {
            Self { first: 1, last: 1, count_at: 0, .. } => ShardSet::one(shard_of(args[1])),
            _ => ShardSet::of(self.of(args)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Command {
    /// In lower case; a subcommand is `parent|name`.
    pub name: &'static str,
    /// The number of words, the name included; if negative, the least number.
    pub arity: i32,
    pub flags: Flags,
    pub keys: Keys,
    pub handler: Handler,
    /// What follows the name: `[optional]`, `<one | other>`, `repeated ...`, `TOKEN`.
    pub syntax: &'static str,
    pub summary: &'static str,
}

impl Command {
    pub const fn new(
        name: &'static str,
        arity: i32,
        flags: Flags,
        keys: Keys,
        handler: Handler,
    ) -> Self {
        Self { name, arity, flags, keys, handler, syntax: "", summary: "" }
    }

    pub const fn doc(self, syntax: &'static str, summary: &'static str) -> Self {
        Self { syntax, summary, ..self }
    }

    /// A command that is nothing without a subcommand.
    pub const fn parent(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, -2, Flags::NONE, Keys::NONE, |_, _| {
            unreachable!("dispatch goes on to a subcommand")
        })
        .doc("", summary)
    }

    /// The `parent|help` row, which lists its siblings.
    pub const fn help(name: &'static str) -> Self {
        Self::new(name, 2, Flags::NONE, Keys::NONE, introspection::help)
            .doc("", "Lists the subcommands.")
    }

    #[inline]
    pub fn takes(&self, words: usize) -> bool {
        if self.arity < 0 {
            words >= self.arity.unsigned_abs() as usize
        } else {
            words == self.arity as usize
        }
    }

    /// The name up to any `|`.
    pub fn first_word(&self) -> &'static str {
        self.name.split_once('|').map_or(self.name, |(parent, _)| parent)
    }

    /// The name as one types it: `CLIENT SETNAME`.
    pub fn title(&self) -> String {
        self.name.to_uppercase().replace('|', " ")
    }
}

/// A command in its place in the table.
pub struct Row {
    /// A copy, so that dispatch follows one pointer fewer.
    command: Command,
    /// Counts from 0 through all rows, subcommands too.
    pub id: usize,
    pub group: &'static str,
    pub subcommands: Vec<Row>,
}

impl Deref for Row {
    type Target = Command;

    fn deref(&self) -> &Command {
        &self.command
    }
}

impl Row {
    pub fn subcommand(&self, word: &[u8]) -> Option<&Row> {
        let start = self.name.len() + 1;
        self.subcommands.iter().find(|row| row.name.as_bytes()[start..].eq_ignore_ascii_case(word))
    }
}

/// Several times the number of commands, so that few names share a bucket.
const BUCKETS: usize = 1024;

struct Table {
    rows: Vec<Row>,
    /// Open addressing, by `tail`. The names are fixed, so no client can make a probe long.
    buckets: Box<[Bucket; BUCKETS]>,
    row_count: usize,
}

#[derive(Clone, Copy, Default)]
struct Bucket {
    /// The name's last eight bytes, each with the bit set that makes a letter lower case.
    tail: u64,
    /// 0 for an empty bucket.
    name_bytes: u16,
    /// The name is at most eight letters, so no other has this tail and length.
    is_exact: bool,
    row: u32,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let buckets = Box::new([Bucket::default(); BUCKETS]);
    let mut table = Table { rows: Vec::with_capacity(256), buckets, row_count: 0 };
    for (group, command) in
        FAMILIES.iter().flat_map(|(group, family)| family.iter().map(move |row| (group, row)))
    {
        let row = Row { command: *command, id: table.row_count, group, subcommands: Vec::new() };
        table.row_count += 1;
        let name = command.first_word().as_bytes();
        match table.probe(name) {
            Ok(parent) if command.name.contains('|') => table.rows[parent].subcommands.push(row),
            Ok(_) => panic!("{} has two rows", command.name),
            Err(place) => {
                let is_exact = name.len() <= 8 && name.iter().all(u8::is_ascii_lowercase);
                table.buckets[place] = Bucket {
                    tail: tail(name),
                    name_bytes: name.len() as u16,
                    is_exact,
                    row: table.rows.len() as u32,
                };
                table.rows.push(row);
            }
        }
    }
    table
});

#[inline(always)]
fn tail(name: &[u8]) -> u64 {
    let bytes = &name[name.len().saturating_sub(8)..];
    let mut tail = 0;
    // Overlapping reads cover any length, with no loop.
    if let Some((head, end)) = bytes.first_chunk::<4>().zip(bytes.last_chunk::<4>()) {
        tail = u64::from(u32::from_le_bytes(*head)) << 32 | u64::from(u32::from_le_bytes(*end));
    } else if let [first, ..] = *bytes {
        tail = u64::from_le_bytes([
            first,
            bytes[bytes.len() / 2],
            bytes[bytes.len() - 1],
            0,
            0,
            0,
            0,
            0,
        ]);
    }
    tail | u64::from_le_bytes([0x20; 8])
}

impl Table {
    /// The name's row, or else the bucket that it would have.
    #[inline(always)]
    fn probe(&self, name: &[u8]) -> Result<usize, usize> {
        let tail = tail(name);
        let mut place =
            (tail.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKETS.ilog2())) as usize;
        loop {
            let bucket = &self.buckets[place % BUCKETS];
            let row = bucket.row as usize;
            if bucket.name_bytes == 0 {
                return Err(place % BUCKETS);
            }
            if (bucket.tail, bucket.name_bytes as usize) == (tail, name.len())
                && (bucket.is_exact || self.rows[row].name.as_bytes().eq_ignore_ascii_case(name))
            {
                return Ok(row);
            }
            place += 1;
        }
    }
}

/// A top-level command, in any letter case.
#[inline(always)]
pub fn find(name: &[u8]) -> Option<&'static Row> {
    let table = &*TABLE;
    table.probe(name).ok().map(|index| &table.rows[index])
}

/// As `find`, and `parent|name` too.
pub fn find_by_full_name(name: &[u8]) -> Option<&'static Row> {
    match memchr::memchr(b'|', name) {
        Some(bar) => find(&name[..bar])?.subcommand(&name[bar + 1..]),
        None => find(name),
    }
}

pub fn top_rows() -> &'static [Row] {
    &TABLE.rows
}

/// Each parent, then its subcommands.
pub fn all_rows() -> impl Iterator<Item = &'static Row> {
    top_rows().iter().flat_map(|row| std::iter::once(row).chain(&row.subcommands))
}

pub fn row_count() -> usize {
    TABLE.row_count
}

#[test]
fn a_name_is_found_in_any_case_and_by_no_other_spelling() {
    for row in top_rows() {
        let name = row.name.to_uppercase().into_bytes();
        assert_eq!(find(&name).map(|found| found.id), Some(row.id));
        for (at, bit) in (0..name.len()).flat_map(|at| (0..8).map(move |bit| (at, 1 << bit))) {
            let mut other = name.clone();
            other[at] ^= bit;
            assert!(
                find(&other).is_none_or(|found| found.name.as_bytes().eq_ignore_ascii_case(&other))
            );
        }
    }
}
