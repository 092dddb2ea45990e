//! One row of the table: all that is known of a command.

use std::ops::{Deref, Range};

use super::categories::Categories;
use super::flags::Flags;
use super::group::Group;
use super::key_flags::KeyFlags;
use super::keys::Keys;
use crate::command::dispatch::Call;
use crate::command::error::CommandResult;
use crate::node::key_effect::KeyEffect;

pub type Handler = fn(&mut Call, &[&[u8]]) -> CommandResult;
type KeyFlagsOf = fn(&[&[u8]]) -> KeyFlags;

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
    /// How it uses its first key, and the others.
    pub key_flags: [KeyFlags; 2],
    /// For a command whose options decide how it uses its key.
    pub key_flags_by_options: Option<KeyFlagsOf>,
    /// In place of its group's. Its flags add more.
    categories: Option<Categories>,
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
        let key_flags = match flags.contains(Flags::READONLY) {
            true => [KeyFlags::READS; 2],
            false => [KeyFlags::READS_AND_UPDATES; 2],
        };
        Self {
            name,
            arity,
            flags,
            keys,
            handler,
            effect,
            key_flags,
            key_flags_by_options: None,
            categories: None,
            syntax: "",
            summary: "",
        }
    }

    /// How it uses each of its keys.
    pub const fn uses(self, flags: KeyFlags) -> Self {
        self.uses_first(flags, flags)
    }

    pub const fn uses_first(self, first: KeyFlags, others: KeyFlags) -> Self {
        Self { key_flags: [first, others], ..self }
    }

    pub const fn uses_by_options(self, choose: KeyFlagsOf) -> Self {
        Self { key_flags_by_options: Some(choose), ..self }
    }

    /// For a command whose ACL categories do not follow from its group and flags.
    pub const fn in_categories(self, categories: Categories) -> Self {
        Self { categories: Some(categories), ..self }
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
        .in_categories(Categories::empty())
        .doc("", summary)
    }

    /// Each key's position. A shard channel is routed as a key is, but is none.
    pub fn keys_with_flags(
        &self,
        args: &[&[u8]],
    ) -> impl Iterator<Item = (usize, KeyFlags)> + use<> {
        let keys = if self.flags.contains(Flags::PUBSUB) { Keys::NONE } else { self.keys };
        let [first, others] =
            self.key_flags_by_options.map_or(self.key_flags, |choose| [choose(args); 2]);
        keys.positions(args).zip(std::iter::once(first).chain(std::iter::repeat(others)))
    }

    /// The positions of the channels that it sends or starts to listen to.
    pub fn channels(&self, args: &[&[u8]]) -> Range<usize> {
        match self.flags {
            flags if flags.contains(Flags::PUBLISHES) => 1..2,
            flags if flags.contains(Flags::SUBSCRIBES) => 1..args.len(),
            _ => 0..0,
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
pub const fn writes_need_an_effect(mut commands: &'static [Command]) -> &'static [Command] {
    let all = commands;
    while let [command, rest @ ..] = commands {
        let writes_keys = command.flags.contains(Flags::WRITE) && command.keys.names_any();
        if writes_keys && matches!(command.effect, KeyEffect::None) {
            ask_for_an_effect(command.name);
        }
        commands = rest;
    }
    all
}

/// A constant's panic takes one string, and cannot format it.
const fn ask_for_an_effect(name: &str) -> ! {
    let mut message =
        *b"                     writes keys: add `.effect(...)` to its row, from src/node/key_effect.rs";
    message.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
    let Ok(message) = str::from_utf8(&message) else { unreachable!() };
    panic!("{}", message)
}

/// A command in its place in the table.
pub struct Row {
    command: &'static Command,
    /// Counts from 0 through all rows, subcommands too.
    pub id: usize,
    pub group: Group,
    pub subcommands: Vec<Row>,
    // Every request reads these of the command's, and here they are one load nearer.
    pub flags: Flags,
    pub handler: Handler,
    words_min: usize,
    words_max: usize,
}

impl Deref for Row {
    type Target = Command;

    fn deref(&self) -> &Command {
        self.command
    }
}

impl Row {
    pub(super) fn new(command: &'static Command, id: usize, group: Group) -> Self {
        let Command { flags, handler, arity, .. } = *command;
        let (words_min, words_max) =
            (arity.unsigned_abs() as usize, arity.try_into().unwrap_or(usize::MAX));
        Self { command, id, group, subcommands: Vec::new(), flags, handler, words_min, words_max }
    }

    #[inline]
    pub fn takes(&self, words: usize) -> bool {
        self.words_min <= words && words <= self.words_max
    }

    pub fn categories(&self) -> Categories {
        let own = self.command.categories.unwrap_or_else(|| Categories::of_group(self.group));
        own | Categories::of_flags(self.flags)
    }

    pub fn subcommand(&self, word: &[u8]) -> Option<&Row> {
        let start = self.name.len() + 1;
        self.subcommands.iter().find(|row| row.name.as_bytes()[start..].eq_ignore_ascii_case(word))
    }
}
