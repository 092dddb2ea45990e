//! What a report on a real server may show: keys, channels, options, leases and the tokens of locks.
//! Any other word or answer is hidden.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::audit::event::{KeyId, TokenKind};
use crate::audit::history::{Answer, Entry, RecordKind, Visibility, WORD_BYTES_MAX};
use crate::audit::recognize::{Naming, Pattern, Patterns, token_kind};
use crate::audit::text::clip;
use crate::command::table::{Row, resolve};
use crate::node::key_effect::KeyEffect::{self, *};

const LEASE_OPTIONS: [&str; 4] = ["ex", "px", "exat", "pxat"];
const OTHER_OPTIONS: [&str; 10] =
    ["nx", "xx", "gt", "lt", "get", "keepttl", "persist", "ifeq", "ifne", "fields"];

pub struct Privacy {
    /// With which each lock has been taken.
    tokens: HashSet<(KeyId, u64)>,
}

/// What may be shown of one record.
pub struct EntryVisibility<'a> {
    privacy: &'a Privacy,
    entry: Entry<'a>,
    is_on_lock: bool,
}

impl Privacy {
    pub fn new<'a>(entries: impl Iterator<Item = Entry<'a>>, patterns: &Patterns) -> Self {
        let takes = entries.filter(|entry| {
            entry.record.kind == RecordKind::Acquired
                && is_called_a_lock(&patterns[entry.record.pattern])
                && is_token(entry.texts().token)
        });
        Self { tokens: takes.map(|take| id(&take, take.texts().token)).collect() }
    }

    pub fn shows_token_of(&self, take: &Entry<'_>) -> bool {
        self.tokens.contains(&id(take, take.texts().token))
    }

    pub fn of<'a>(&'a self, entry: &Entry<'a>, patterns: &Patterns) -> EntryVisibility<'a> {
        let is_on_lock = entry.record.kind.is_about_a_lock()
            && is_called_a_lock(&patterns[entry.record.pattern]);
        EntryVisibility { privacy: self, entry: *entry, is_on_lock }
    }
}

/// A one-time secret can be used just as a token is, so use alone does not make a value public.
fn is_called_a_lock(pattern: &Pattern) -> bool {
    pattern.is_lock() && (pattern.naming == Naming::Lock || pattern.declared_by.is_some())
}

/// A lock's value may be a whole document.
fn is_token(value: &[u8]) -> bool {
    token_kind(value) != TokenKind::Payload
}

fn id(entry: &Entry<'_>, text: &[u8]) -> (KeyId, u64) {
    (entry.record.key, xxh3_64(clip(text, WORD_BYTES_MAX)))
}

fn is_one_of(options: &[&str], word: &[u8]) -> bool {
    options.iter().any(|option| word.eq_ignore_ascii_case(option.as_bytes()))
}

/// A transcript has only a long command's first words.
fn row_of(words: &[&[u8]]) -> Option<&'static Row> {
    resolve(words).ok().filter(|row| row.takes(words.len()))
}

impl EntryVisibility<'_> {
    fn is_its_lock(&self, words: &[&[u8]]) -> bool {
        self.is_on_lock && words.get(1) == Some(&clip(self.entry.key(), WORD_BYTES_MAX))
    }

    fn is_known_token(&self, text: &[u8]) -> bool {
        self.is_on_lock && self.privacy.tokens.contains(&id(&self.entry, text))
    }

    /// Whether the word at this place, after the command's name, is no value of data.
    fn is_syntax(&self, effect: KeyEffect, words: &[&[u8]], at: usize) -> bool {
        let is_option = |first: usize| {
            let follows_lease = at > first && is_one_of(&LEASE_OPTIONS, words[at - 1]);
            let is_name =
                is_one_of(&LEASE_OPTIONS, words[at]) || is_one_of(&OTHER_OPTIONS, words[at]);
            at >= first && (is_name || (follows_lease && words[at].iter().all(u8::is_ascii_digit)))
        };
        let is_attempt =
            || self.entry.record.kind == RecordKind::Refused && self.is_its_lock(words);
        match effect {
            Subscribe | Unsubscribe | Expire(_) => true,
            Script => at <= 2,
            Set | SetIfAbsent if at == 2 => is_attempt() && is_token(words[at]),
            Set => is_option(3),
            GetWithLease | DeleteIf => is_option(2),
            SetWithLease(_) | ExpireFields(_) => at == 2,
            CountField => at == 3 && self.is_its_lock(words),
            PopOrWait => at + 1 == words.len(),
            _ => false,
        }
    }
}

impl Visibility for EntryVisibility<'_> {
    fn shows_words(&self, words: &[&[u8]]) -> Vec<bool> {
        let mut shown: Vec<_> = words.iter().map(|word| self.is_known_token(word)).collect();
        if let Some(row) = row_of(words) {
            row.keys.positions(words).for_each(|at| shown[at] = true);
            (1..words.len()).for_each(|at| shown[at] |= self.is_syntax(row.effect, words, at));
        }
        shown
    }

    fn shows_answer(&self, words: &[&[u8]], answer: Answer<'_>) -> bool {
        match (answer, row_of(words).map_or(KeyEffect::None, |row| row.effect)) {
            (Answer::Status(_) | Answer::Nil | Answer::Empty, _) => true,
            (Answer::Text(text), _) => self.is_known_token(text),
            (Answer::Integer(_), CountField) => self.is_its_lock(words),
            (Answer::Integer(_), Count | Update | Read | Inspect) => false,
            (Answer::Integer(_), _) => true,
            (Answer::Fraction(_), _) => false,
        }
    }
}
