//! Gathering the rows that the files of commands register, and finding one by its name.

use std::sync::LazyLock;

use super::group::Group;
use super::row::{Command, Row};

/// The rows of one file of commands.
pub struct CommandFile {
    pub module: &'static str,
    pub group: Group,
    pub commands: &'static [Command],
}

inventory::collect!(CommandFile);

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
    let buckets = vec![Bucket::default(); BUCKETS].try_into().ok().expect("that is its length");
    let mut table = Table { rows: Vec::with_capacity(BUCKETS / 3), buckets, row_count: 0 };
    // They come in the linker's order, which differs from build to build.
    let mut files: Vec<_> = inventory::iter::<CommandFile>().collect();
    files.sort_by_key(|file| (file.group, file.module));
    for (group, command) in
        files.iter().flat_map(|file| file.commands.iter().map(|row| (file.group, row)))
    {
        let row = Row { command, id: table.row_count, group, subcommands: Vec::new() };
        table.row_count += 1;
        let name = command.first_word().as_bytes();
        match table.probe(name) {
            Ok(parent) if command.name.contains('|') => table.rows[parent].subcommands.push(row),
            Ok(_) => panic!("{} has two rows", command.name),
            Err(_) if command.name.contains('|') => panic!("{} has no parent", command.name),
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
