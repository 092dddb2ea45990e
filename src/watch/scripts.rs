//! The text of the scripts that a node was seen to be given. The auditor reads from it what a script
//! that wrote nothing was meant to do.

use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::command::table::{self, Flags, Row};

/// Past this, all are forgotten. A client that sends `EVAL` again makes its script known again.
const SOURCE_BYTES_MAX: usize = 8 * 1024 * 1024;
/// What an entry costs beside its text.
const ENTRY_BYTES: usize = 128;
/// A function's library is found by a search of them all.
const LIBRARIES_MAX: usize = 64;

#[derive(Default)]
pub struct Scripts {
    by_sha: HashMap<[u8; 20], Rc<[u8]>>,
    /// A quicker hash of each, so that a repeated `EVAL` needs no SHA-1.
    seen: HashSet<u64>,
    /// Oldest first.
    libraries: Vec<Rc<[u8]>>,
    bytes: usize,
}

impl Scripts {
    /// Any command may be given.
    pub fn learn(&mut self, row: &Row, words: &[&[u8]]) {
        let source = match row.name {
            _ if row.flags.contains(Flags::SCRIPT_TEXT) => words[1],
            "script|load" | "function|load" => words[words.len() - 1],
            _ => return,
        };
        if self.bytes > SOURCE_BYTES_MAX {
            *self = Self::default();
        }
        if !self.seen.insert(xxh3_64(source)) {
            return;
        }
        self.bytes += source.len() + ENTRY_BYTES;
        if row.name != "function|load" {
            self.by_sha.insert(sha1_smol::Sha1::from(source).digest().bytes(), source.into());
        } else if self.libraries.len() < LIBRARIES_MAX {
            self.libraries.push(source.into());
        }
    }

    /// Of the script that this command runs.
    pub fn source<'a>(&'a self, row: &Row, words: &[&'a [u8]]) -> Option<&'a [u8]> {
        if row.flags.contains(Flags::SCRIPT_TEXT) {
            return Some(words[1]);
        }
        let source = if row.flags.contains(Flags::SCRIPT_SHA) {
            let mut sha = [0; 20];
            hex::decode_to_slice(words[1], &mut sha).ok()?;
            self.by_sha.get(&sha)
        } else {
            let mut latest_first = self.libraries.iter().rev();
            latest_first.find(|library| quoted_words(library).any(|word| word == words[1]))
        };
        source.map(Rc::as_ref)
    }
}

/// Whether the script names a command that can store a value.
pub fn may_store(source: &[u8]) -> bool {
    quoted_words(source).filter_map(table::find).any(|row| row.flags.contains(Flags::DENYOOM))
}

fn quoted_words(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    source.split(|byte| b"'\"".contains(byte)).map(ByteSlice::trim)
}
