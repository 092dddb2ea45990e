//! One set of commands, keys and channels. A request must fit a single selector whole.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use crate::glob;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct KeyPermission: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector {
    pub commands: CommandSet,
    pub keys: Patterns<KeyPermission>,
    pub channels: Patterns<()>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Patterns<T> {
    All,
    /// In the order that they were given, each with what it grants.
    Only(IndexMap<Vec<u8>, T>),
}

impl<T> Default for Patterns<T> {
    fn default() -> Self {
        Self::Only(IndexMap::new())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandSet {
    /// Whether it starts from `+@all` or from `-@all`.
    pub from_all: bool,
    /// The rows for which the opposite holds.
    pub exceptions: BTreeSet<usize>,
    /// Rows that are allowed only with these first arguments, as by `+select|0`. In lower case.
    pub first_arguments: BTreeMap<usize, BTreeSet<Vec<u8>>>,
    /// The rules that made it, to be given back. Each starts with its sign.
    pub rules: Vec<Vec<u8>>,
}

impl CommandSet {
    pub fn all() -> Self {
        Self { from_all: true, ..Self::default() }
    }

    pub fn set(&mut self, row_id: usize, allowed: bool) {
        self.first_arguments.remove(&row_id);
        if allowed == self.from_all {
            self.exceptions.remove(&row_id);
        } else {
            self.exceptions.insert(row_id);
        }
    }

    pub fn allows(&self, row_id: usize, first_argument: Option<&[u8]>) -> bool {
        self.from_all != self.exceptions.contains(&row_id)
            || (self.first_arguments.get(&row_id).zip(first_argument))
                .is_some_and(|(allowed, given)| allowed.contains(&given.to_ascii_lowercase()))
    }
}

impl Selector {
    pub fn unrestricted() -> Self {
        Self { commands: CommandSet::all(), keys: Patterns::All, channels: Patterns::All }
    }

    pub fn is_unrestricted(&self) -> bool {
        self.commands.from_all
            && self.commands.exceptions.is_empty()
            && matches!((&self.keys, &self.channels), (Patterns::All, Patterns::All))
    }

    /// One pattern must grant all that is needed.
    pub fn allows_key(&self, key: &[u8], needed: KeyPermission) -> bool {
        let Patterns::Only(patterns) = &self.keys else { return true };
        patterns
            .iter()
            .any(|(pattern, given)| given.contains(needed) && glob::matches(pattern, key))
    }

    pub fn allows_any_key(&self, needed: KeyPermission) -> bool {
        let Patterns::Only(patterns) = &self.keys else { return true };
        patterns.get(&b"*"[..]).is_some_and(|given| given.contains(needed))
    }

    /// A client's pattern is allowed only if it is spelt as one of the selector's.
    pub fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        match &self.channels {
            Patterns::All => true,
            Patterns::Only(patterns) if is_pattern => patterns.contains_key(name),
            Patterns::Only(patterns) => patterns.keys().any(|pattern| glob::matches(pattern, name)),
        }
    }

    pub fn command_rules(&self) -> Vec<u8> {
        let start: &[u8] = if self.commands.from_all { b"+@all" } else { b"-@all" };
        let rules = self.commands.rules.iter().map(Vec::as_slice);
        bstr::join(" ", std::iter::once(start).chain(rules))
    }

    pub fn key_rules(&self) -> Vec<u8> {
        let Patterns::Only(patterns) = &self.keys else { return b"~*".into() };
        let rules = patterns.iter().map(|(pattern, permission)| {
            let mark: &[u8] = match *permission {
                KeyPermission::READ => b"%R~",
                KeyPermission::WRITE => b"%W~",
                _ => b"~",
            };
            [mark, pattern].concat()
        });
        bstr::join(" ", rules)
    }

    pub fn channel_rules(&self) -> Vec<u8> {
        let Patterns::Only(patterns) = &self.channels else { return b"&*".into() };
        bstr::join(" ", patterns.keys().map(|pattern| [b"&", &pattern[..]].concat()))
    }

    /// The rules that make this selector, whatever `acl-pubsub-default` says.
    pub fn rules(&self) -> Vec<u8> {
        let reset = if self.channels == Patterns::All { "" } else { "resetchannels" };
        let parts = [self.key_rules(), reset.into(), self.channel_rules(), self.command_rules()];
        bstr::join(" ", parts.iter().filter(|part| !part.is_empty()))
    }
}
