//! The step under way on one connection.

use super::access::{KeyAccess, Source, Span};
use super::operation::Operation;
use crate::audit::event::{Form, Hasher, KeyId};
use crate::audit::history::Transcript;
use crate::audit::text::{NAME_BYTES_MAX, clip};
use crate::node::audit::Executed;

/// A step on more keys is no lock operation. The locks that it writes to are forgotten.
const KEYS_MAX: usize = 1024;
/// Globs and patterns see this much of a key.
const KEY_BYTES_MAX: usize = 4096;
/// A script that loops may offer one key any number of values. Past this, it is as one on too many keys.
const TEXT_BYTES_MAX: usize = 8 * 1024 * 1024;
/// What an idle connection keeps of its buffers.
const IDLE_BYTES_MAX: usize = 16 * 1024;

#[derive(Default)]
pub struct StepBuilder {
    pub hasher: Hasher,
    pub accesses: Vec<KeyAccess>,
    pub texts: Vec<u8>,
    pub transcript: Transcript,
    /// Once there are too many keys, those that were written to.
    pub overflow: Option<Vec<KeyId>>,
}

impl StepBuilder {
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty() && self.overflow.is_none()
    }

    pub fn clear(&mut self) {
        self.accesses.clear();
        self.texts.clear();
        self.transcript.clear();
        self.overflow = None;
        self.accesses.shrink_to(IDLE_BYTES_MAX / size_of::<KeyAccess>());
        self.texts.shrink_to(IDLE_BYTES_MAX);
    }

    /// Notes what a command did to one key.
    #[inline(always)]
    pub fn add(&mut self, command: &Executed<'_>, name: &[u8], operations: &[Operation<'_>]) {
        match self.find_key(command.db, name) {
            Some(index) => self.apply(index, command, operations),
            None => self.note_overflow(self.hasher.key(command.db, name), operations),
        }
    }

    /// Notes what a command did to one field of a hash, which is followed as a key of its own.
    pub fn add_to_field(
        &mut self,
        command: &Executed<'_>,
        field: &[u8],
        operations: &[Operation<'_>],
    ) {
        let parent = self.hasher.key(command.db, command.args[1]);
        let key = parent.field(self.hasher.token(field));
        let hash_name = clip(command.args[1], NAME_BYTES_MAX);
        let name = [hash_name, b"[", clip(field, NAME_BYTES_MAX), b"]"].concat();
        let Some(index) = self.find_or_add(key, command.db, &name) else {
            return self.note_overflow(key, operations);
        };
        let access = &mut self.accesses[index];
        (access.parent, access.form) = (Some((parent, hash_name.len())), Form::Field);
        self.apply(index, command, operations);
    }

    #[inline(always)]
    fn apply(&mut self, index: usize, command: &Executed<'_>, operations: &[Operation<'_>]) {
        let mut source = Source {
            hasher: self.hasher,
            texts: &mut self.texts,
            in_script: command.in_script,
            in_transaction: command.in_transaction,
        };
        let access = &mut self.accesses[index];
        operations.iter().for_each(|operation| access.add(*operation, &mut source));
    }

    /// A script mostly passes the same key to call after call, and that needs no hash.
    #[inline(never)]
    fn find_key(&mut self, db: usize, name: &[u8]) -> Option<usize> {
        match self.accesses.last() {
            Some(last)
                if last.db == db
                    && last.parent.is_none()
                    && self.texts.len() < TEXT_BYTES_MAX
                    && self.texts[last.name.range()] == *name =>
            {
                Some(self.accesses.len() - 1)
            }
            _ => self.find_or_add(self.hasher.key(db, name), db, name),
        }
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: KeyId, db: usize, name: &[u8]) -> Option<usize> {
        let known = self.accesses.iter().rposition(|access| access.key == key);
        let is_full = known.is_none() && self.accesses.len() == KEYS_MAX;
        if is_full || self.texts.len() >= TEXT_BYTES_MAX || self.overflow.is_some() {
            return None;
        }
        known.or_else(|| {
            let name = Span::keep(&mut self.texts, clip(name, KEY_BYTES_MAX));
            self.accesses.push(KeyAccess::new(key, db, name));
            Some(self.accesses.len() - 1)
        })
    }

    #[cold]
    fn note_overflow(&mut self, key: KeyId, operations: &[Operation<'_>]) {
        let written = self.accesses.drain(..).filter(|access| access.done || access.data_changed);
        let overflow = self.overflow.get_or_insert_default();
        overflow.extend(written.map(|access| access.key));
        let only_reads = |operation: &Operation<'_>| {
            use Operation::{Field, Name, Probe, Read, ReadData};
            matches!(operation, Read { .. } | Probe { .. } | ReadData | Name(_) | Field(_))
        };
        if !operations.iter().all(only_reads) && overflow.last() != Some(&key) {
            overflow.push(key);
        }
    }
}
