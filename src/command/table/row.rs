//! One row of the table: all that is known of a command.

use std::ops::Deref;

use super::flags::Flags;
use super::group::Group;
use super::keys::Keys;
use crate::command::dispatch::Call;
use crate::command::error::CommandResult;
use crate::node::key_effect::KeyEffect;

pub type Handler = fn(&mut Call, &[&[u8]]) -> CommandResult;

#[derive(Clone, Copy)]
pub struct Command {
    /// In lower case; a subcommand is `parent|name`.
    pub name: &'static str,
    /// The number of words, the name included; if negative, the least number.
    pub arity: i32,
    pub flags: Flags,
    pub keys: Keys,
    pub handler: Handler,
    /// What the auditor sees of it.
    pub effect: KeyEffect,
    /// What follows the name: `[optional]`, `<one | other>`, `repeated ...`, `TOKEN`.
    pub syntax: &'static str,
    pub summary: &'static str,
}

impl Command {
    pub const fn new(
        name: &'static str,
        arity: i32,
        flags: Flags,
        keys: Keys,
        handler: Handler,
    ) -> Self {
        let reads = flags.contains(Flags::READONLY) && keys.names_any();
        let effect = if reads { KeyEffect::Read } else { KeyEffect::None };
        Self { name, arity, flags, keys, handler, effect, syntax: "", summary: "" }
    }

    pub const fn effect(self, effect: KeyEffect) -> Self {
        Self { effect, ..self }
    }

    pub const fn doc(self, syntax: &'static str, summary: &'static str) -> Self {
        Self { syntax, summary, ..self }
    }

    /// A command that is nothing without a subcommand.
    pub const fn parent(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, -2, Flags::NONE, Keys::NONE, |_, _| {
            unreachable!("dispatch goes on to a subcommand")
        })
        .doc("", summary)
    }

    #[inline]
    pub fn takes(&self, words: usize) -> bool {
        if self.arity < 0 {
            words >= self.arity.unsigned_abs() as usize
        } else {
            words == self.arity as usize
        }
    }

    /// The name up to any `|`.
    pub fn first_word(&self) -> &'static str {
        self.name.split_once('|').map_or(self.name, |(parent, _)| parent)
    }

    /// The name as one types it: `CLIENT SETNAME`.
    pub fn title(&self) -> String {
        self.name.to_uppercase().replace('|', " ")
    }
}

/// Stops the build at a command that writes keys and does not say what the auditor sees of it.
/// The compiler's message is the command's name.
pub const fn writes_need_an_effect(mut commands: &'static [Command]) -> &'static [Command] {
    let all = commands;
    while let [command, rest @ ..] = commands {
        let writes_keys = command.flags.contains(Flags::WRITE) && command.keys.names_any();
        assert!(!writes_keys || !matches!(command.effect, KeyEffect::None), "{}", command.name);
        commands = rest;
    }
    all
}

/// A command in its place in the table.
pub struct Row {
    /// A copy, so that dispatch follows one pointer fewer.
    pub(super) command: Command,
    /// Counts from 0 through all rows, subcommands too.
    pub id: usize,
    pub group: Group,
    pub subcommands: Vec<Row>,
}

impl Deref for Row {
    type Target = Command;

    fn deref(&self) -> &Command {
        &self.command
    }
}

impl Row {
    pub fn subcommand(&self, word: &[u8]) -> Option<&Row> {
        let start = self.name.len() + 1;
        self.subcommands.iter().find(|row| row.name.as_bytes()[start..].eq_ignore_ascii_case(word))
    }
}
