//! All that one step did to one key.

use std::ops::Range;

use super::operation::{Expiry, Operation, SetCondition};
use crate::audit::event::{Fields, Form, Hasher, KeyId, TokenId};
use crate::audit::recognize::{is_owner_field, is_time_field};
use crate::audit::text::{NAME_BYTES_MAX, clip};

/// Where a text is among its step's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    start: u32,
    length: u16,
}

impl Span {
    #[inline]
    pub fn keep(texts: &mut Vec<u8>, text: &[u8]) -> Self {
        let start = texts.len() as u32;
        texts.extend_from_slice(text);
        Self { start, length: text.len() as u16 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.length)
    }
}

/// A value, a field or a member, with as much of its text as is kept.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub id: TokenId,
    pub text: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Write {
    #[default]
    Nothing,
    /// The offered token became the value.
    Set(SetCondition),
    /// The offered token became a field, a member, or the value of a field such as `owner`.
    Join {
        by_owner_field: bool,
    },
    /// The named field or member was removed.
    Leave,
    Delete,
    /// Only the lease, or the count of a re-entered lock.
    Renew,
    Trim,
    /// The key was counted up or down, to this.
    Count(i64),
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Take,
    WrongType { writes: bool },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KeyAccess {
    pub key: KeyId,
    pub db: usize,
    pub(super) name: Span,
    /// For a field that is followed as a key, its hash and the length of that one's name.
    pub parent: Option<(KeyId, usize)>,
    pub form: Form,
    pub write: Write,
    /// Whether the write found what it needed, and so changed something.
    pub done: bool,
    pub expiry: Option<Expiry>,
    pub(super) offered: Option<Value>,
    /// The write was one that only a free key allows, and the key was taken.
    pub refused: bool,
    pub if_absent: bool,
    /// The holder that a command named.
    pub named: Option<TokenId>,
    /// The value that was read last.
    pub seen: Option<TokenId>,
    pub read: bool,
    pub probed: bool,
    /// Before any write, a script's read or a lone one found nothing.
    pub missed: bool,
    /// The write came after an owner check in the same script, or made its own.
    pub checked: bool,
    /// The write answered the value that it replaced, as `GETSET` does.
    pub swapped: bool,
    /// The step wrote `read` or `write` beside the holder.
    pub shared_mode: Option<bool>,
    /// What its last count came to.
    pub total: Option<i64>,
    /// A script read the number, and then counted it down.
    pub takes_a_permit: bool,
    pub score: Option<f64>,
    pub trimmed_scores: Option<(f64, f64)>,
    pub failure: Option<Failure>,

    /// It was read in any way.
    pub data_read: bool,
    /// Some read may have found something.
    pub data_found: bool,
    /// Its contents changed, and not only its lease.
    pub data_changed: bool,
    /// What the client said that it, or its one field, is to be.
    pub(super) stored: Option<Value>,
    /// The one field or member that the step was about.
    pub(super) field: Option<Value>,
    has_other_fields: bool,
    /// Those after the first, but for such as `updated_at`, which every writer sets.
    pub(super) other_fields: Fields,
}

/// Where an operation was sent from, and where its texts go.
pub struct Source<'a> {
    pub hasher: Hasher,
    pub texts: &'a mut Vec<u8>,
    pub in_script: bool,
    pub in_transaction: bool,
}

impl Source<'_> {
    #[inline]
    fn keep(&mut self, text: &[u8]) -> Option<Value> {
        let span = Span::keep(self.texts, clip(text, NAME_BYTES_MAX));
        Some(Value { id: self.hasher.token(text), text: span })
    }
}

impl KeyAccess {
    pub(super) fn new(key: KeyId, db: usize, name: Span) -> Self {
        Self { key, db, name, ..Self::default() }
    }

    pub fn offered_id(&self) -> Option<TokenId> {
        self.offered.map(|offered| offered.id)
    }

    pub fn stored_id(&self) -> Option<TokenId> {
        self.stored.map(|stored| stored.id)
    }

    pub fn sets_expiry(&self) -> bool {
        matches!(self.expiry, Some(Expiry::At(_)))
    }

    pub fn field_id(&self) -> Option<TokenId> {
        self.field.filter(|_| !self.has_other_fields).map(|field| field.id)
    }

    /// The same, as it falls on a field of this hash that is followed as a key.
    pub fn on_field(&self, field: KeyId) -> Self {
        Self { key: field, form: Form::Field, offered: None, named: None, checked: false, ..*self }
    }

    /// Inlined, so that each caller keeps only the code for its own kind of operation.
    #[inline(always)]
    pub(super) fn add(&mut self, operation: Operation<'_>, source: &mut Source<'_>) {
        let unwritten = !self.done;
        // A transaction cannot act on what it reads.
        let informs = unwritten && (source.in_script || !source.in_transaction);
        match operation {
            Operation::Read { found, value } => {
                (self.read, self.data_read) = (true, true);
                self.seen = value.map(|value| source.hasher.token(value));
                self.missed |= informs && !found;
                self.data_found |= found;
                self.checked |= source.in_script && unwritten;
            }
            Operation::Probe { found } => {
                (self.probed, self.data_read) = (true, true);
                self.missed |= informs && !found;
                self.data_found |= found;
            }
            Operation::ReadData => (self.data_read, self.data_found) = (true, true),
            // After its write, a script may go through the other holders.
            Operation::Name(_) if !unwritten => {}
            Operation::Name(holder) => self.named = Some(self.id_of(holder, source)),
            Operation::Field(field) => self.add_field(field, source),
            Operation::Compare => self.checked = true,
            Operation::Form(form) => self.form = form,
            Operation::Set { value, condition, done } => {
                self.offered = source.keep(value);
                self.if_absent |= condition == SetCondition::Absent && done;
                self.refused = condition == SetCondition::Absent && !done;
                if !self.refused {
                    self.stored = self.offered;
                    self.change(Write::Set(condition), done);
                }
            }
            Operation::Swap { old } => {
                (self.swapped, self.seen) = (true, old.map(|old| source.hasher.token(old)));
            }
            Operation::Put { field, value, if_absent, done } => {
                self.put(field, value, if_absent, done, source);
            }
            Operation::Score(score) => self.score = Some(score),
            Operation::Exclusive => self.shared_mode = Some(false),
            Operation::CountField { field, by, total } => {
                self.count_field(field, by, total, source);
            }
            Operation::Remove { field, done } if is_owner_field(field) => {
                self.change(Write::Delete, done);
            }
            Operation::Remove { field, done } => {
                // Removing one's own name is its own check.
                (self.named, self.checked) = (Some(source.hasher.token(field)), true);
                self.change(Write::Leave, done);
            }
            Operation::Delete { .. } if matches!(self.write, Write::Count(1..) | Write::Update) => {
            }
            Operation::Delete { done } => self.change(Write::Delete, done || self.done),
            Operation::Expire { expiry, done } => {
                if done {
                    self.expiry = Some(expiry);
                }
                if self.write == Write::Nothing {
                    (self.write, self.done) = (Write::Renew, done);
                }
            }
            Operation::Trim if unwritten => (self.write, self.data_changed) = (Write::Trim, true),
            Operation::Trim => {}
            Operation::TrimScores(from, to) => {
                (self.trimmed_scores, self.data_changed) = (Some((from, to)), true);
            }
            Operation::Count { total, is_down } => {
                (self.total, self.takes_a_permit) = (Some(total), is_down && self.checked);
                self.change(Write::Count(total), true);
            }
            Operation::Update => self.change(Write::Update, true),
            Operation::FailedTake(token) => {
                self.offered = source.keep(token).filter(|_| !token.is_empty());
                self.failure = Some(Failure::Take);
            }
            Operation::WrongType { writes } => self.failure = Some(Failure::WrongType { writes }),
        }
    }

    #[inline]
    fn change(&mut self, write: Write, done: bool) {
        (self.write, self.done) = (write, done);
        self.data_changed |= done;
    }

    /// A script names one field in call after call, and that needs no second hash.
    #[inline]
    fn as_field(&self, text: &[u8], source: &Source<'_>) -> Option<Value> {
        self.field.filter(|field| source.texts[field.text.range()] == *text)
    }

    #[inline]
    fn id_of(&self, text: &[u8], source: &Source<'_>) -> TokenId {
        self.as_field(text, source).map_or_else(|| source.hasher.token(text), |field| field.id)
    }

    #[inline]
    fn add_field(&mut self, field: &[u8], source: &mut Source<'_>) {
        match self.field {
            _ if self.other_fields.has_overflowed() => {}
            Some(first) if source.texts[first.text.range()] != *field => {
                self.has_other_fields = true;
                if !is_time_field(field) {
                    self.other_fields.add(field);
                }
            }
            Some(_) => {}
            None => self.field = source.keep(field),
        }
    }

    fn put(
        &mut self,
        field: &[u8],
        value: Option<&[u8]>,
        if_absent: bool,
        done: bool,
        source: &mut Source<'_>,
    ) {
        self.data_changed |= done;
        if let (Some(value), true, false) = (value, done, self.has_other_fields) {
            self.stored = source.keep(value);
        }
        match value {
            Some(value) if is_owner_field(field) => {
                (self.form, self.offered, self.refused) = (Form::Hash, source.keep(value), !done);
                self.if_absent |= if_absent && done;
                if done {
                    self.change(Write::Join { by_owner_field: true }, true);
                }
            }
            Some(mode @ (b"read" | b"write" | b"shared" | b"exclusive")) => {
                self.shared_mode = Some(matches!(mode, b"read" | b"shared"));
            }
            Some(b"1") if done => self.join(Form::Hash, field, source),
            None if done => self.join(Form::Members, field, source),
            _ => {}
        }
    }

    fn count_field(&mut self, field: &[u8], by: i64, total: i64, source: &mut Source<'_>) {
        (self.data_changed, self.total) = (true, Some(total));
        if (by, total) == (1, 1) {
            return self.join(Form::Hash, field, source);
        }
        self.named = Some(self.id_of(field, source));
        self.read = true;
        self.checked |= source.in_script;
        if source.in_script && !self.done {
            self.change(if total > 0 { Write::Renew } else { Write::Leave }, total >= 0);
        }
    }

    /// Of several fields that are set to 1, the longest is the holder and the others are counts.
    fn join(&mut self, form: Form, field: &[u8], source: &mut Source<'_>) {
        let is_outranked = match (self.write, self.offered) {
            (Write::Join { by_owner_field }, Some(offered)) => {
                by_owner_field || offered.text.range().len() > field.len()
            }
            _ => false,
        };
        if !is_outranked {
            (self.form, self.offered) =
                (form, self.as_field(field, source).or_else(|| source.keep(field)));
            self.change(Write::Join { by_owner_field: false }, true);
        }
    }
}
