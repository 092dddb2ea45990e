//! What a server ran as one: a command, a script with its calls, or a transaction.

use super::clients::SharedClient;
use super::line::{Line, LineError};
use crate::command::table::{Flags, Row, resolve};
use crate::resp::Args;

#[derive(Clone, Copy)]
pub struct Command {
    pub micros: i64,
    pub db: usize,
    pub in_script: bool,
    /// `None` if lockyard lacks it, or its words are not all there.
    pub row: Option<&'static Row>,
    /// Its line was too long to keep.
    pub is_clipped: bool,
    first_word: u32,
    word_end: u32,
}

impl Command {
    pub fn is(&self, name: &str) -> bool {
        self.row.is_some_and(|row| row.name == name)
    }

    pub fn is_script(&self) -> bool {
        self.row.is_some_and(|row| row.flags.intersects(Flags::SCRIPT))
    }
}

/// Commands in the order of their lines, with all their words in one buffer.
#[derive(Clone, Default)]
pub struct Commands {
    pub all: Vec<Command>,
    bytes: Vec<u8>,
    word_ends: Vec<u32>,
}

impl Commands {
    /// Of a line that `is_clipped`, it adds the words that are whole. After an error it adds nothing.
    pub fn push(&mut self, line: &Line<'_>, is_clipped: bool) -> Result<Command, LineError> {
        let (length, first_word) = (self.bytes.len(), self.word_ends.len());
        if let Err(error) = line.unquote(&mut self.bytes, &mut self.word_ends)
            && !(is_clipped && error == LineError::CutShort && self.word_ends.len() > first_word)
        {
            self.bytes.truncate(length);
            self.word_ends.truncate(first_word);
            return Err(error);
        }
        let mut command = Command {
            micros: line.micros,
            db: line.db,
            in_script: line.is_in_script(),
            row: None,
            is_clipped,
            first_word: first_word as u32,
            word_end: self.word_ends.len() as u32,
        };
        command.row = row_of(&self.words(&command));
        self.all.push(command);
        Ok(command)
    }

    /// Adds one of another list's commands.
    pub fn copy(&mut self, from: &Self, command: &Command) {
        let first_word = self.word_ends.len() as u32;
        for word in from.raw_words(command) {
            self.bytes.extend_from_slice(word);
            self.word_ends.push(self.bytes.len() as u32);
        }
        self.all.push(Command { first_word, word_end: self.word_ends.len() as u32, ..*command });
    }

    /// Never empty. Valkey's `DELIFEQ` is given as the `DELEX` that does the same.
    #[inline]
    pub fn words(&self, command: &Command) -> Args<'_> {
        let mut words: Args<'_> = self.raw_words(command).collect();
        if words.len() == 3 && words[0].eq_ignore_ascii_case(b"delifeq") {
            words[0] = b"DELEX";
            words.insert(2, b"IFEQ");
        }
        words
    }

    #[inline]
    fn raw_words(&self, command: &Command) -> impl Iterator<Item = &[u8]> {
        let first = command.first_word as usize;
        let mut start = first.checked_sub(1).map_or(0, |before| self.word_ends[before]) as usize;
        let ends = self.word_ends[first..command.word_end as usize].iter();
        ends.map(move |end| {
            &self.bytes[std::mem::replace(&mut start, *end as usize)..*end as usize]
        })
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.word_ends[..]) + size_of_val(&self.all[..])
    }

    pub fn clear(&mut self) {
        self.all.clear();
        self.bytes.clear();
        self.word_ends.clear();
    }
}

fn row_of(words: &[&[u8]]) -> Option<&'static Row> {
    resolve(words).ok().filter(|row| row.takes(words.len()))
}

/// How much of a step was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// A script with which the output ends. It may have made more calls.
    OpenEnded,
    /// Its start or its end is missing, or another client's commands may be among its own.
    Partial,
}

#[derive(Clone)]
pub struct Step {
    pub client: SharedClient,
    /// Never empty. A script comes before its calls, and `EXEC` last.
    pub commands: Commands,
    pub is_transaction: bool,
    pub extent: Extent,
}

impl Step {
    /// All its commands saw keys as at this time.
    pub fn micros(&self) -> i64 {
        self.commands.all[0].micros
    }
}
