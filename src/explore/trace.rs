//! What one run did to its keys, test by test.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::point::TestName;
use super::request::{Caller, Fingerprint, Request, Signature};
use crate::audit::{Connection, Grant, Intent, Touch, TouchEffect, YardId};

#[derive(Default)]
pub struct Trace {
    pub tests: IndexMap<TestName, TestLog>,
    /// It reached its limit, and lacks the run's last steps.
    pub is_cut_short: bool,
}

#[derive(Default)]
pub struct TestLog {
    pub entries: Vec<Entry>,
    /// Each with the number of entries that came before it.
    pub notes: Vec<(usize, Note)>,
    /// The test sets fault rules, stops nodes or expects findings, so it has mishaps of its own.
    pub stages_its_own: bool,
    pub has_ended: bool,
    /// Its package said so. Not all do.
    pub has_passed: bool,
}

/// Something that happened, and is on no one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    Flush,
    /// `KEYS` or `SCAN`, with which a test may begin to tidy up.
    Listing,
    /// A request was answered `NOSCRIPT`.
    UnknownScript(Signature),
}

/// What one step did to one key.
pub struct Entry {
    pub touch: Touch,
    /// Real time.
    pub at: Duration,
    pub connection: Connection,
    /// The explorer sent it.
    pub is_rivals: bool,
    /// Its step took, checked or changed some lock. Its other keys then serve that lock.
    pub is_lock_step: bool,
    /// Its transaction ran only if the watched keys were as they had been read.
    pub is_watched: bool,
    pub command: &'static str,
    pub signature: Signature,
    pub fingerprint: Fingerprint,
    pub caller: Arc<Caller>,
    /// Kept for all but plain reads and writes of data.
    pub request: Option<Arc<Request>>,
}

/// One key, in one database of one node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location<'a> {
    pub yard: YardId,
    pub node: usize,
    pub db: usize,
    pub key: &'a [u8],
}

impl Entry {
    pub fn key(&self) -> &[u8] {
        &self.touch.key
    }

    pub fn location(&self) -> Location<'_> {
        let (yard, node) = (self.connection.yard(), self.connection.node());
        Location { yard, node, db: self.touch.db, key: self.key() }
    }

    pub fn is_on(&self, db: usize, key: &[u8]) -> bool {
        self.touch.db == db && self.key() == key
    }

    pub fn is_on_key_of(&self, other: &Self) -> bool {
        self.is_on(other.touch.db, other.key())
    }

    pub fn grant(&self) -> Option<&Grant> {
        if let TouchEffect::Grant(grant) = &self.touch.effect { Some(grant) } else { None }
    }

    pub fn begins_a_clients_hold(&self) -> bool {
        !self.is_rivals && self.grant().is_some_and(|grant| grant.is_first)
    }

    /// Whether it released the lock, or tried to.
    pub fn is_release(&self) -> bool {
        matches!(
            self.touch.effect,
            TouchEffect::Release | TouchEffect::OnLock(Some(Intent::Release))
        )
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self.touch.effect, TouchEffect::OnLock(Some(Intent::Take)))
    }

    pub fn is_data(&self) -> bool {
        !self.is_lock_step && !self.is_rivals
    }

    pub fn is_read(&self) -> bool {
        matches!(self.touch.effect, TouchEffect::Read)
    }

    /// A write of data that made no check of its own, and so may need a lock.
    pub fn is_plain_write(&self) -> bool {
        let is_plain = matches!(self.touch.effect, TouchEffect::Overwrite | TouchEffect::Update);
        is_plain && self.is_data() && !self.is_watched
    }

    pub fn is_overwrite(&self) -> bool {
        self.is_plain_write() && matches!(self.touch.effect, TouchEffect::Overwrite)
    }

    pub fn bears(&self, token: &[u8]) -> bool {
        self.request.as_ref().is_some_and(|request| request.bears(token))
    }

    pub fn is_in_yard_of(&self, other: &Self) -> bool {
        self.connection.yard() == other.connection.yard()
    }

    /// By thread where both are known, and else by connection.
    pub fn is_same_client(&self, other: &Self) -> bool {
        self.caller.is_same_thread(&other.caller).unwrap_or(self.connection == other.connection)
    }
}

impl TestLog {
    pub fn note(&mut self, note: Note) {
        let place = (self.entries.len(), note);
        if self.notes.last() != Some(&place) {
            self.notes.push(place);
        }
    }

    /// Those that came after the entry at `after`, and before that at `before`.
    pub fn notes_between(
        &self,
        after: usize,
        before: usize,
    ) -> impl Iterator<Item = (usize, Note)> {
        let start = self.notes.partition_point(|(place, _)| *place <= after);
        self.notes[start..].iter().copied().take_while(move |(place, _)| *place <= before)
    }

    pub fn has_note_between(&self, note: Note, after: usize, before: usize) -> bool {
        self.notes_between(after, before).any(|(_, other)| other == note)
    }

    /// The entries from this index on, each with its own.
    pub fn from(&self, start: usize) -> impl DoubleEndedIterator<Item = (usize, &Entry)> + Clone {
        self.entries.iter().enumerate().skip(start)
    }

    /// The latest grant of a key, unless it has been released. Its lease may have ended.
    pub fn open_grant(&self, location: Location<'_>, before: usize) -> Option<usize> {
        let index = self.entries[..before].iter().rposition(|entry| {
            matches!(entry.touch.effect, TouchEffect::Grant(_) | TouchEffect::Release)
                && entry.location() == location
        })?;
        let is_open = self.entries[index].grant().is_some();
        (is_open && !self.has_note_between(Note::Flush, index, before)).then_some(index)
    }
}

/// The holds that clients have begun and not given up, while one goes through a test's entries.
#[derive(Default)]
pub struct OpenHolds {
    /// The index of each one's first grant, oldest first.
    pub takes: Vec<usize>,
}

impl OpenHolds {
    /// More than a test has threads. Past it, the oldest are taken to have been left to expire.
    const COUNT_MAX: usize = 256;

    /// Takes in the entry at this index, and gives the hold that it ends.
    pub fn advance(&mut self, log: &TestLog, index: usize) -> Option<usize> {
        if index > 0 && log.has_note_between(Note::Flush, index - 1, index) {
            self.takes.clear();
        }
        let entry = &log.entries[index];
        if entry.begins_a_clients_hold() {
            if self.takes.len() == Self::COUNT_MAX {
                self.takes.remove(0);
            }
            self.takes.push(index);
        }
        let ends_hold = matches!(entry.touch.effect, TouchEffect::Release)
            || (entry.is_release() && !entry.touch.is_change);
        let is_ended = |take: &usize| log.entries[*take].touch.hold == entry.touch.hold;
        let place = ends_hold.then(|| self.takes.iter().rposition(is_ended))??;
        Some(self.takes.remove(place))
    }
}
