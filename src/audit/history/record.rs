//! What is kept of one step on one key.

use std::sync::Arc;

use serde::Serialize;

use super::transcript::{self, SpeltStep, Visibility};
use crate::audit::event::{
    Connection, EventId, Form, Intent, KeyId, PatternId, TestId, TokenId, YardId,
};
use crate::audit::text::{NAME_BYTES_MAX, clip};

/// What came of a step. Reports call it the `action`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RecordKind {
    /// Under Redlock, once for each node.
    Acquired,
    /// An attempt that found the lock taken, or was answered with an error.
    Refused,
    /// Also re-entry, and leaving a re-entered lock.
    Renewed,
    Released,
    /// A read of the owner, in a step of its own.
    #[default]
    Checked,
    /// A holder came back to a lock that was no longer its own.
    Late,
    /// Someone other than the holder deleted, overwrote or renewed it.
    Intruded,
    Expired,
    /// It went before its time, in a restart, a failover or a jump of one node's clock.
    Lost,
    /// The test ended.
    Flushed,
    /// The rest are on no lock's timeline, and only in findings.
    Read,
    Written,
    Waited,
}

impl RecordKind {
    pub fn is_about_a_lock(self) -> bool {
        !matches!(self, Self::Read | Self::Written | Self::Waited)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub id: EventId,
    pub at_ms: i64,
    pub key: KeyId,
    pub pattern: PatternId,
    /// The test on whose timeline it is.
    pub test: TestId,
    pub db: u32,
    pub connection: Connection,
    pub kind: RecordKind,
    /// `None` if no client did it.
    pub intent: Option<Intent>,
    pub form: Form,
    /// 0 for none, as is `victim`.
    pub hold: EventId,
    pub victim: EventId,
    /// What was offered, which links an attempt with its grant.
    pub token: Option<TokenId>,
    pub lease_until_ms: Option<i64>,
    /// The hold, or else the victim, stopped being the holder here.
    pub ends: bool,
    pub shared: bool,
    /// The nodes that it takes to hold this lock.
    pub quorum: u8,
}

/// What is said of a step besides its numbers.
#[derive(Clone, Copy, Default)]
pub struct Texts<'a> {
    pub key: &'a [u8],
    pub token: &'a [u8],
    pub client_name: &'a [u8],
    pub client_address: &'a [u8],
    pub transcript: &'a [u8],
}

/// Where each of a record's texts ends, when they are written one after another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ends([u16; 5]);

impl Texts<'_> {
    #[inline]
    pub fn append_to(&self, bytes: &mut Vec<u8>) -> Ends {
        let start = bytes.len();
        let names = [self.key, self.token, self.client_name, self.client_address];
        let [key, token, name, address] = names.map(|text| clip(text, NAME_BYTES_MAX));
        Ends([key, token, name, address, self.transcript].map(|text| {
            if !text.is_empty() {
                bytes.extend_from_slice(text);
            }
            (bytes.len() - start) as u16
        }))
    }
}

/// A record with its texts, wherever it is kept.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub record: &'a Record,
    ends: Ends,
    bytes: &'a [u8],
}

impl<'a> Entry<'a> {
    /// `bytes` starts with its texts.
    pub fn new(record: &'a Record, ends: Ends, bytes: &'a [u8]) -> Self {
        Self { record, ends, bytes }
    }

    pub fn texts(&self) -> Texts<'a> {
        let mut start = 0;
        let [key, token, client_name, client_address, transcript] = self.ends.0.map(|end| {
            let from = std::mem::replace(&mut start, usize::from(end));
            &self.bytes[from..start]
        });
        Texts { key, token, client_name, client_address, transcript }
    }

    pub fn key(&self) -> &'a [u8] {
        self.texts().key
    }

    pub fn spell(&self) -> SpeltStep {
        self.spell_with(None)
    }

    pub fn spell_with(&self, visibility: Option<&dyn Visibility>) -> SpeltStep {
        transcript::spell(self.texts().transcript, visibility)
    }

    /// Whether it is known which line of the user's code sent it.
    pub fn has_line(&self) -> bool {
        self.spell().site.is_some_and(|site| !site.file.is_empty())
    }

    pub fn keep(&self) -> Kept {
        let bytes = self.bytes[..self.ends.0[4].into()].into();
        Kept { record: *self.record, ends: self.ends, bytes }
    }
}

/// A copy that outlives its page of the journal.
#[derive(Clone, Debug)]
pub struct Kept {
    record: Record,
    ends: Ends,
    bytes: Arc<[u8]>,
}

impl Kept {
    pub fn entry(&self) -> Entry<'_> {
        Entry::new(&self.record, self.ends, &self.bytes)
    }
}

/// A clock move, a fault rule that fired, or something done to a node.
#[derive(Clone, Debug)]
pub struct FaultRecord {
    pub yard: YardId,
    /// In database 0. Empty if it concerns every key.
    pub keys: Arc<[KeyId]>,
    pub at_ms: i64,
    /// Later than `at_ms` for a move of the whole clock.
    pub until_ms: i64,
    /// It came after all events with a lower id.
    pub before_event: EventId,
    /// Such as `YARD.CLOCK ADVANCE 7000`.
    pub what: Arc<str>,
}
