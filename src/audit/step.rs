//! One atomic step (a command, a script or a transaction), summed up key by key.

use super::ids::{Ids, KeyId, TokenId};
use super::journal::Texts;
use super::naming::{self, is_owner_field};
use super::op::{Condition, Expiry, Op};
use super::report::Form;
use super::tape::Tape;
use super::text::{NAME_BYTES_MAX, clip, offset_in};
use super::trace;
use crate::node::witness::Executed;

/// A step that touches more keys is no lock operation. The locks that it writes to are forgotten.
const TOUCHES_MAX: usize = 1024;
/// Globs and patterns see this much of a key.
const KEY_BYTES_MAX: usize = 4096;
/// A script's later calls are left out once its earlier ones fill this.
const CALLS_BYTES_MAX: usize = 768;

/// Where a text is: in the request, which outlives its step, or else among the step's copies.
#[derive(Clone, Copy, Debug)]
struct Text {
    start: usize,
    length: u16,
    is_copy: bool,
}

/// A token that a step wrote, or tried to.
#[derive(Clone, Debug)]
pub struct Offered {
    pub id: TokenId,
    text: Text,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Write {
    #[default]
    Nothing,
    /// The offered token became the value.
    Set(Condition),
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
    Mutate,
}

#[derive(Clone, Debug)]
pub struct Touch {
    pub key: KeyId,
    pub db: usize,
    name: Text,
    pub form: Form,
    pub write: Write,
    /// Whether the write found what it needed, and so changed something.
    pub done: bool,
    pub expiry: Option<Expiry>,
    pub offered: Option<Offered>,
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
    /// The step wrote `read` or `write` beside the holder.
    pub shared_mode: Option<bool>,
}

#[derive(Default)]
pub struct Step {
    pub touches: Vec<Touch>,
    /// Once there are too many touches, the keys that were written to.
    pub overflow: Option<Vec<KeyId>>,
    /// The commands inside a script or transaction.
    pub calls: Tape,
    /// What its last counting command came to.
    pub total: Option<i64>,
    copies: Vec<u8>,
}

impl Step {
    pub fn clear(&mut self) {
        self.touches.clear();
        (self.overflow, self.total) = (None, None);
        self.calls.clear();
        self.copies.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.calls.len() == 0
    }

    #[inline(always)]
    pub fn name<'a>(&'a self, touch: &Touch, command: &Executed<'a>) -> &'a [u8] {
        self.text(touch.name, command)
    }

    #[inline]
    pub fn offered_text<'a>(&'a self, touch: &Touch, command: &Executed<'a>) -> &'a [u8] {
        touch.offered.as_ref().map_or(&[], |offered| self.text(offered.text, command))
    }

    #[inline(always)]
    fn text<'a>(&'a self, text: Text, command: &Executed<'a>) -> &'a [u8] {
        let source = if text.is_copy { &self.copies } else { command.wire };
        &source[text.start..][..text.length.into()]
    }

    #[inline]
    pub fn texts<'a>(
        &'a self,
        key: &'a [u8],
        token: &'a [u8],
        command: &'a Executed<'a>,
    ) -> Texts<'a> {
        Texts { key, token, calls: self.calls.bytes(), command: Some(command) }
    }

    pub fn trace(&mut self, command: &Executed<'_>) {
        if self.calls.len() < CALLS_BYTES_MAX {
            self.calls.append(trace::COMMAND_BYTES_MAX, |head| trace::pack_call(head, command));
        }
    }

    /// Whether the touched key serves another in this step: a marker, a queue or a timeout.
    pub fn is_helper(&self, touch: &Touch, command: &Executed<'_>) -> bool {
        let offered =
            |touch: &Touch| touch.offered.as_ref().map(|offered| (offered.id, touch.form));
        self.touches.len() > 1
            && self.touches.iter().take(16).any(|other| {
                offered(other) != offered(touch)
                    && naming::is_derived(self.name(touch, command), self.name(other, command))
            })
    }

    #[inline(always)]
    fn note(&mut self, ids: &Ids, command: &Executed<'_>, index: usize, op: Op<'_>) {
        let (touch, copies) = (&mut self.touches[index], &mut self.copies);
        // A transaction cannot act on what it reads.
        let informs = command.in_script || !command.in_transaction;
        let unwritten = !touch.done;
        if let Op::Count { total, .. } | Op::Mutate { total: Some(total) } = op {
            self.total = Some(total);
        }
        match op {
            Op::Read { found, value } => {
                touch.read = true;
                touch.seen = value.map(|value| ids.token(value));
                touch.missed |= informs && unwritten && !found;
                touch.checked |= command.in_script && unwritten;
            }
            Op::Probe { found } => {
                touch.probed = true;
                touch.missed |= informs && unwritten && !found;
            }
            // After its write, a script may go through the other holders.
            Op::Name(_) if !unwritten => {}
            Op::Name(holder) if is_owner_field(holder) && command.name.starts_with('h') => {}
            Op::Name(holder) => touch.named = Some(ids.token(holder)),
            Op::Compare => touch.checked = true,
            Op::Form(form) => touch.form = form,
            Op::Set { value, condition, done } => {
                touch.offered = Offered::new(ids, copies, command, value);
                touch.if_absent |= condition == Condition::Absent && done;
                touch.refused = condition == Condition::Absent && !done;
                if !touch.refused {
                    touch.wrote(Write::Set(condition), done);
                }
            }
            Op::Put { field, value: Some(value), if_absent, done } if is_owner_field(field) => {
                (touch.form, touch.offered, touch.refused) =
                    (Form::Hash, Offered::new(ids, copies, command, value), !done);
                touch.if_absent |= if_absent && done;
                if done {
                    touch.wrote(Write::Join { by_owner_field: true }, true);
                }
            }
            Op::Put {
                value: Some(mode @ (b"read" | b"write" | b"shared" | b"exclusive")), ..
            } => {
                touch.shared_mode = Some(matches!(mode, b"read" | b"shared"));
            }
            Op::Put { field, value: Some(b"1"), done: true, .. }
            | Op::Count { field, by: 1, total: 1 } => {
                touch.join(Form::Hash, Offered::new(ids, copies, command, field))
            }
            Op::Put { field, value: None, done: true, .. } => {
                touch.join(Form::Members, Offered::new(ids, copies, command, field))
            }
            Op::Put { .. } => {}
            Op::Count { field, total, .. } => {
                touch.named = Some(ids.token(field));
                touch.read = true;
                touch.checked |= command.in_script;
                if command.in_script && unwritten {
                    touch.wrote(if total > 0 { Write::Renew } else { Write::Leave }, total >= 0);
                }
            }
            Op::Remove { field, done } if is_owner_field(field) => touch.wrote(Write::Delete, done),
            Op::Remove { field, done } => {
                // Removing one's own name is its own check.
                (touch.named, touch.checked) = (Some(ids.token(field)), true);
                touch.wrote(Write::Leave, done);
            }
            Op::Delete { .. } if touch.write == Write::Mutate => {}
            Op::Delete { done } => touch.wrote(Write::Delete, done || touch.done),
            Op::Expire { expiry, done } => {
                if done {
                    touch.expiry = Some(expiry);
                }
                if touch.write == Write::Nothing {
                    touch.wrote(Write::Renew, done);
                }
            }
            Op::Trim if unwritten => touch.write = Write::Trim,
            Op::Trim => {}
            Op::Mutate { .. } => touch.wrote(Write::Mutate, true),
        }
    }

    #[cold]
    fn begin_overflow(&mut self) {
        let written = self.touches.drain(..).filter(|touch| touch.done);
        self.overflow = Some(written.map(|touch| touch.key).collect());
    }

    #[cold]
    fn overflow(&mut self, ids: &Ids, db: usize, name: &[u8]) {
        self.overflow.get_or_insert_default().push(ids.key(db, name));
    }

    /// A script mostly passes the same one of its keys to call after call, and that needs no hash.
    #[inline(always)]
    fn touch(&mut self, ids: &Ids, command: &Executed<'_>, name: &[u8]) -> Option<usize> {
        let is_same = |last: &Touch| {
            !last.name.is_copy
                && offset_in(command.wire, name) == Some(last.name.start)
                && name.len() == usize::from(last.name.length)
                && last.db == command.db
        };
        match self.touches.last() {
            Some(last) if is_same(last) => Some(self.touches.len() - 1),
            _ => self.touch_by_id(ids, command, name),
        }
    }

    #[inline(never)]
    fn touch_by_id(&mut self, ids: &Ids, command: &Executed<'_>, name: &[u8]) -> Option<usize> {
        if self.overflow.is_some() {
            return None;
        }
        let (key, db) = (ids.key(command.db, name), command.db);
        if let Some(index) = self.touches.iter().rposition(|touch| touch.key == key) {
            return Some(index);
        }
        if self.touches.len() == TOUCHES_MAX {
            self.begin_overflow();
            return None;
        }
        self.touches.push(Touch {
            key,
            db,
            name: keep(&mut self.copies, command, clip(name, KEY_BYTES_MAX)),
            form: Form::String,
            write: Write::Nothing,
            done: false,
            expiry: None,
            offered: None,
            refused: false,
            if_absent: false,
            named: None,
            seen: None,
            read: false,
            probed: false,
            missed: false,
            checked: false,
            shared_mode: None,
        });
        Some(self.touches.len() - 1)
    }
}

/// Adds what one command did to its step.
pub struct Notes<'a> {
    step: &'a mut Step,
    ids: &'a Ids,
    command: &'a Executed<'a>,
}

impl<'a> Notes<'a> {
    pub fn new(step: &'a mut Step, ids: &'a Ids, command: &'a Executed<'a>) -> Self {
        Self { step, ids, command }
    }

    /// Inlined, so that each caller keeps only the code for its own kind of `op`.
    #[inline(always)]
    pub fn add(&mut self, name: &[u8], op: Op<'_>) {
        let Self { step, ids, command } = self;
        match (step.touch(ids, command, name), op) {
            (Some(index), _) => step.note(ids, command, index, op),
            (None, Op::Read { .. } | Op::Probe { .. } | Op::Name(_)) => {}
            (None, _) => step.overflow(ids, command.db, name),
        }
    }
}

impl Offered {
    #[inline(always)]
    fn new(ids: &Ids, copies: &mut Vec<u8>, command: &Executed<'_>, value: &[u8]) -> Option<Self> {
        Some(Self {
            id: ids.token(value),
            text: keep(copies, command, clip(value, NAME_BYTES_MAX)),
        })
    }
}

impl Touch {
    fn wrote(&mut self, write: Write, done: bool) {
        (self.write, self.done) = (write, done);
    }

    /// Of several fields that are set to 1, the longest is the holder and the others are counts.
    fn join(&mut self, form: Form, offered: Option<Offered>) {
        let length =
            |offered: &Option<Offered>| offered.as_ref().map(|offered| offered.text.length);
        let outranked = match self.write {
            Write::Join { by_owner_field } => {
                by_owner_field || length(&self.offered) > length(&offered)
            }
            _ => false,
        };
        if !outranked {
            (self.form, self.offered) = (form, offered);
            self.wrote(Write::Join { by_owner_field: false }, true);
        }
    }

    pub fn offered_id(&self) -> Option<TokenId> {
        self.offered.as_ref().map(|offered| offered.id)
    }
}

#[inline(always)]
fn keep(copies: &mut Vec<u8>, command: &Executed<'_>, text: &[u8]) -> Text {
    let offset = offset_in(command.wire, text);
    let start = offset.unwrap_or_else(|| copy(copies, text));
    Text { start, length: text.len() as u16, is_copy: offset.is_none() }
}

#[cold]
fn copy(copies: &mut Vec<u8>, text: &[u8]) -> usize {
    copies.extend_from_slice(text);
    copies.len() - text.len()
}
