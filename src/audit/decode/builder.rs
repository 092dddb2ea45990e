//! The step under way on one connection.

use foldhash::HashSet;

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
    pub overflow: Option<HashSet<KeyId>>,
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

    /// For noting what a command did to one key.
    #[inline(always)]
    pub fn on(&mut self, command: &Executed<'_>, name: &[u8]) -> Notes<'_> {
        let index = self.find_key(command.db, name);
        self.notes(command, index)
    }

    /// The same for one field of a hash, which is followed as a key of its own.
    pub fn on_field(&mut self, command: &Executed<'_>, field: &[u8]) -> Notes<'_> {
        let parent = self.hasher.key(command.db, command.args[1]);
        let key = parent.field(self.hasher.token(field));
        let hash_name = clip(command.args[1], NAME_BYTES_MAX);
        let name = [hash_name, b"[", clip(field, NAME_BYTES_MAX), b"]"].concat();
        let index = self.find_or_add(key, command.db, &name);
        let access = &mut self.accesses[index];
        (access.parent, access.form) = (Some((parent, hash_name.len())), Form::Field);
        self.notes(command, index)
    }

    #[inline(always)]
    fn notes(&mut self, command: &Executed<'_>, index: usize) -> Notes<'_> {
        let source = Source {
            hasher: self.hasher,
            texts: &mut self.texts,
            in_script: command.in_script,
            in_transaction: command.in_transaction,
        };
        Notes { access: &mut self.accesses[index], source }
    }

    /// Call it when the step has ended. One that has too many keys is left with none.
    #[inline]
    pub fn finish(&mut self) {
        if self.overflow.is_some() {
            self.spill();
        }
    }

    /// A script mostly passes the same key to call after call, and that needs no hash.
    #[inline(never)]
    fn find_key(&mut self, db: usize, name: &[u8]) -> usize {
        match self.accesses.last() {
            Some(last)
                if last.db == db
                    && last.parent.is_none()
                    && self.texts.len() < TEXT_BYTES_MAX
                    && self.texts[last.name.range()] == *name =>
            {
                self.accesses.len() - 1
            }
            _ => self.find_or_add(self.hasher.key(db, name), db, name),
        }
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: KeyId, db: usize, name: &[u8]) -> usize {
        let known = self.accesses.iter().rposition(|access| access.key == key);
        match known {
            Some(index) if self.texts.len() < TEXT_BYTES_MAX => return index,
            None if self.accesses.len() < KEYS_MAX && self.overflow.is_none() => {}
            _ => self.spill(),
        }
        let name = Span::keep(&mut self.texts, clip(name, KEY_BYTES_MAX));
        self.accesses.push(KeyAccess::new(key, db, name));
        self.accesses.len() - 1
    }

    /// Keeps only which keys were written to.
    #[cold]
    fn spill(&mut self) {
        let written = self.accesses.drain(..).filter(|access| access.done || access.data_changed);
        self.overflow.get_or_insert_default().extend(written.map(|access| access.key));
        self.texts.clear();
    }
}

/// Where one command's operations on one key go.
pub struct Notes<'a> {
    access: &'a mut KeyAccess,
    source: Source<'a>,
}

impl Notes<'_> {
    #[inline(always)]
    pub fn add(&mut self, operation: Operation<'_>) -> &mut Self {
        self.access.add(operation, &mut self.source);
        self
    }
}
