//! One atomic step: a command, a script or a transaction.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::access::{KeyAccess, Value, Write};
use super::builder::StepBuilder;
use crate::audit::event::{Caller, Connection, Fields, Intent, KeyId};
use crate::audit::history::Texts;
use crate::audit::recognize::{is_derived, is_time_field};
use crate::node::audit::CommandDetails;
use crate::resp::parse_integer;

/// Tokens are looked for among this many of a script's arguments.
const ARGUMENTS_MAX: usize = 1024;
/// A key is compared with this many of its step's, to see whether it serves one of them.
const NEIGHBOURS_MAX: usize = 16;

#[derive(Clone, Copy)]
pub enum StepKind<'a> {
    Keys,
    /// A blocking pop, which may wait for this long.
    Pop {
        timeout_ms: i64,
    },
    /// An `EXEC`, whether or not it ran anything.
    Transaction,
    Watch,
    Unwatch,
    Subscribe(&'a [&'a [u8]]),
    Unsubscribe(&'a [&'a [u8]]),
    /// Of one database, or of all.
    Flush(Option<usize>),
}

pub struct Step<'a> {
    pub kind: StepKind<'a>,
    pub connection: Connection,
    pub caller: Caller,
    pub client_name: &'a [u8],
    pub(super) client_address: &'a str,
    /// On its node's clock.
    pub now_ms: i64,
    pub script: Option<ScriptCall<'a>>,
    /// It is a transaction, or a script inside one.
    pub in_transaction: bool,
    /// `None` if the reply is not known.
    pub answered_nil: Option<bool>,
    /// It has not been answered yet.
    pub blocks: bool,
    pub(super) parts: &'a StepBuilder,
}

impl<'a> Step<'a> {
    pub fn accesses(&self) -> &'a [KeyAccess] {
        &self.parts.accesses
    }

    /// The keys that it wrote to, if it had too many for them to be followed.
    pub fn overflow(&self) -> Option<&'a HashSet<KeyId>> {
        self.parts.overflow.as_ref()
    }

    #[inline]
    pub fn name(&self, access: &KeyAccess) -> &'a [u8] {
        &self.parts.texts[access.name.range()]
    }

    /// The token that it wrote, or tried to; else empty.
    #[inline]
    pub fn offered(&self, access: &KeyAccess) -> &'a [u8] {
        self.text(access.offered)
    }

    pub fn stored(&self, access: &KeyAccess) -> &'a [u8] {
        self.text(access.stored)
    }

    pub fn field(&self, access: &KeyAccess) -> &'a [u8] {
        self.text(access.field)
    }

    #[inline]
    fn text(&self, value: Option<Value>) -> &'a [u8] {
        value.map_or(&[], |value| &self.parts.texts[value.text.range()])
    }

    /// A script's `ARGV`; empty for any other step.
    #[inline]
    pub fn arguments(&self) -> &'a [&'a [u8]] {
        self.script.as_ref().map_or(&[], |script| script.arguments)
    }

    #[inline]
    pub fn texts<'t>(&self, key: &'t [u8], token: &'t [u8]) -> Texts<'t>
    where
        'a: 't,
    {
        Texts {
            key,
            token,
            client_name: self.client_name,
            client_address: self.client_address.as_bytes(),
            transcript: self.parts.transcript.bytes(),
        }
    }

    /// Whether the key serves another in this step: a marker, a queue or a timeout.
    #[inline]
    pub fn is_helper(&self, access: &KeyAccess) -> bool {
        let offer = |access: &KeyAccess| (access.offered_id(), access.form);
        self.accesses().len() > 1
            && access.parent.is_none()
            && self.accesses().iter().take(NEIGHBOURS_MAX).any(|other| {
                offer(other) != offer(access) && is_derived(self.name(access), self.name(other))
            })
    }

    /// Whether a script's write rests on its own read. It may instead read the old value only to
    /// answer it, and store what the client worked out.
    pub fn checks_in_script(&self, access: &KeyAccess) -> bool {
        let is_the_old = |argument: &&[u8]| Some(self.parts.hasher.token(argument)) == access.seen;
        self.script.is_some()
            && access.data_read
            && (access.stored_id().is_none()
                || !self.arguments().contains(&self.stored(access))
                || self.arguments().iter().any(is_the_old))
    }

    pub fn fields(&self, access: &KeyAccess) -> Fields {
        let mut fields = access.other_fields;
        let first = access.field.map(|first| &self.parts.texts[first.text.range()]);
        if let Some(first) = first.filter(|first| fields.is_empty() || !is_time_field(first)) {
            fields.add(first);
        }
        fields
    }

    /// Whether it counts a key that is named after this one, as `page:1:version` is after `page:1`.
    pub fn counts_version_of(&self, access: &KeyAccess) -> bool {
        self.accesses().iter().any(|other| {
            other.key != access.key
                && matches!(other.write, Write::Count(_))
                && self.name(other).starts_with(self.name(access))
        })
    }

    /// Whether it changed any key but this one.
    pub fn changes_others(&self, access: &KeyAccess) -> bool {
        self.accesses().iter().any(|other| other.data_changed && other.key != access.key)
    }
}

#[derive(Clone, Copy)]
pub struct ScriptCall<'a> {
    pub arguments: &'a [&'a [u8]],
    details: &'a dyn CommandDetails,
}

impl<'a> ScriptCall<'a> {
    /// `args` are `name script numkeys key... argument...`.
    #[inline]
    pub(super) fn new(args: &'a [&'a [u8]], details: &'a dyn CommandDetails) -> Self {
        let keys = args.get(2).and_then(|count| usize::try_from(parse_integer(count)?).ok());
        let arguments = keys.and_then(|keys| args.get(keys.checked_add(3)?..)).unwrap_or_default();
        Self { arguments: &arguments[..arguments.len().min(ARGUMENTS_MAX)], details }
    }

    /// Whether it was given a number, as one that takes or renews a lock is.
    pub fn carries_lease(&self) -> bool {
        self.arguments.iter().any(|argument| parse_integer(argument).is_some())
    }

    fn may_call(&self, commands: &[&str]) -> bool {
        let is_name =
            |word: &[u8]| commands.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()));
        let mut is_called = false;
        self.details.with_script_source(&mut |source| {
            is_called =
                source.split(|byte| b"'\"".contains(byte)).map(ByteSlice::trim).any(is_name);
        });
        is_called
    }

    /// Whether what it writes may depend on what it has read.
    pub fn may_branch(&self) -> bool {
        let mut has_condition = false;
        self.details.with_script_source(&mut |source| {
            let mut words = source.split(|byte| !byte.is_ascii_alphanumeric());
            has_condition = words.any(|word| matches!(word, b"if" | b"and" | b"or" | b"assert"));
        });
        has_condition
    }

    /// Whether its text has a command that could make a lock.
    pub fn may_take(&self) -> bool {
        self.may_call(&["set", "setnx", "hset", "hmset", "hincrby"])
    }

    /// What a script that wrote nothing would have done for the owner. Only its text can tell.
    pub fn intent(&self) -> Intent {
        if self.may_call(&["del", "unlink", "delex", "hdel"]) {
            Intent::Release
        } else if self.carries_lease() || self.may_call(&["expire", "pexpire"]) {
            Intent::Renew
        } else {
            Intent::Check
        }
    }
}
