//! A command on keys, in its place in a step.

use super::state::Key;
use crate::command::table::{Flags, Row};
use crate::node::key_effect::KeyEffect;
use crate::resp::Args;
use crate::watch::step::Step;

/// How far into a script we look for what it goes on to do to a key.
const LOOKAHEAD_MAX: usize = 16;

#[derive(Clone, Copy)]
pub struct KeyCommand<'a, 's> {
    pub step: &'s Step,
    pub index: usize,
    pub db: usize,
    pub row: &'static Row,
    pub words: &'a [&'s [u8]],
}

impl<'s> KeyCommand<'_, 's> {
    pub fn keys(&self) -> impl Iterator<Item = Key<'s>> {
        self.row.keys.of(self.words).map(|key| (self.db, key))
    }

    /// This command and the next few of its step that begin with this key, each with its words.
    pub fn onward(&self, key: &[u8]) -> impl Iterator<Item = (&'static Row, Args<'s>)> {
        let commands = &self.step.commands;
        commands.all[self.index..].iter().take(LOOKAHEAD_MAX).filter_map(move |command| {
            let words = commands.words(command);
            (command.db == self.db && words.get(1) == Some(&key)).then_some((command.row?, words))
        })
    }

    /// A script asks whether a hash is there, and with no other question stores in it and gives it a
    /// lease. A re-entrant lock is taken so, and only if it was free.
    pub fn shows_absence(&self, key: &[u8]) -> bool {
        let mut later = self.onward(key).skip(1).map(|(row, _)| row.effect);
        self.step.commands.all[self.index].in_script
            && self.row.name == "exists"
            && matches!(later.next(), Some(KeyEffect::CountField | KeyEffect::SetFields))
            && later.any(|effect| matches!(effect, KeyEffect::Expire(_)))
    }

    pub fn may_wait(&self) -> bool {
        self.row.flags.contains(Flags::BLOCKING | Flags::WRITE) && self.step.commands.all.len() == 1
    }
}
