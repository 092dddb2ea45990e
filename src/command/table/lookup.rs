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
    rows: &'static [Row],
    /// Open addressing, by `ends`. The names are fixed, so no client can make a probe long.
    buckets: Box<[Option<Bucket>; BUCKETS]>,
    row_count: usize,
}

#[derive(Clone, Copy)]
struct Bucket {
    ends: u64,
    name_bytes: u32,
    /// The name is at most eight letters, so no other has these ends and this length.
    is_exact: bool,
    row: &'static Row,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let (rows, row_count) = gather_rows();
    let buckets = vec![None; BUCKETS].try_into().ok().expect("that is its length");
    let mut table = Table { rows: rows.leak(), buckets, row_count };
    for row in table.rows {
        let name = row.name.as_bytes();
        let Err(place) = table.probe(name) else { panic!("{} has two rows", row.name) };
        let is_exact = name.len() <= 8 && name.iter().all(u8::is_ascii_lowercase);
        let name_bytes = name.len() as u32;
        table.buckets[place] = Some(Bucket { ends: ends(name), name_bytes, is_exact, row });
    }
    table
});

/// The top-level rows, and the number of all rows.
fn gather_rows() -> (Vec<Row>, usize) {
    // They come in the linker's order, which differs from build to build.
    let mut files: Vec<_> = inventory::iter::<CommandFile>().collect();
    files.sort_by_key(|file| (file.group, file.module));
    let commands = files.iter().flat_map(|file| file.commands.iter().map(|row| (file.group, row)));
    let (mut rows, mut count) = (Vec::<Row>::with_capacity(BUCKETS / 3), 0);
    for (group, command) in commands {
        let row = Row::new(command, count, group);
        count += 1;
        let Some((name, _)) = command.name.split_once('|') else {
            rows.push(row);
            continue;
        };
        let parent = rows.iter_mut().rfind(|parent| parent.name == name);
        parent.unwrap_or_else(|| panic!("{} has no parent", command.name)).subcommands.push(row);
    }
    (rows, count)
}

/// The name's first and last four bytes, each with the bit set that makes a letter lower case.
#[inline(always)]
fn ends(name: &[u8]) -> u64 {
    // Overlapping reads cover any length, with no loop.
    let ends = match (name, name) {
        (&[a, b, c, d, ..], &[.., w, x, y, z]) => u64::from_le_bytes([a, b, c, d, w, x, y, z]),
        (&[a, b, ..], &[.., z]) => u64::from_le_bytes([a, b, z, 0, 0, 0, 0, 0]),
        _ => name.first().map_or(0, |letter| u64::from(*letter)),
    };
    ends | u64::from_le_bytes([0x20; 8])
}

impl Table {
    /// The name's row, or else the bucket that it would have.
    #[inline(always)]
    fn probe(&self, name: &[u8]) -> Result<&'static Row, usize> {
        let ends = ends(name);
        let mut place =
            (ends.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKETS.ilog2())) as usize;
        while let Some(bucket) = &self.buckets[place] {
            if (bucket.ends, bucket.name_bytes as usize) == (ends, name.len())
                && (bucket.is_exact || is_named(bucket.row, name))
            {
                return Ok(bucket.row);
            }
            place = (place + 1) % BUCKETS;
        }
        Err(place)
    }
}

#[inline(never)]
fn is_named(row: &Row, name: &[u8]) -> bool {
    row.name.as_bytes().eq_ignore_ascii_case(name)
}

/// A top-level command, in any letter case.
#[inline(always)]
pub fn find(name: &[u8]) -> Option<&'static Row> {
    TABLE.probe(name).ok()
}

/// As `find`, and `parent|name` too.
pub fn find_by_full_name(name: &[u8]) -> Option<&'static Row> {
    match memchr::memchr(b'|', name) {
        Some(bar) => find(&name[..bar])?.subcommand(&name[bar + 1..]),
        None => find(name),
    }
}

pub fn top_rows() -> &'static [Row] {
    TABLE.rows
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
