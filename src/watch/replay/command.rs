//! Sorting a step's commands: those on keys, on whole databases, on none, and those that we lack.

use super::key_command::KeyCommand;
use super::state::{Counts, Doubts, Outcome, Replay};
use crate::command::table::{Flags, Group, Keys, Row, resolve, unsupported_name};
use crate::node::key_effect::KeyEffect;
use crate::watch::shadow::DATABASES_MAX;
use crate::watch::step::{Command, Step};

/// Where clients share an address, one's `EXEC` cannot be told from another's, for this long after a `WATCH`.
const SHARED_WATCH_MS: i64 = 10_000;

impl Replay {
    pub(super) fn replay<'s>(
        &mut self,
        step: &'s Step,
        index: usize,
        doubts: &mut Doubts<'s>,
        counts: &mut Counts,
    ) -> Outcome {
        let command = &step.commands.all[index];
        let (db, words) = (command.db, &step.commands.words(command)[..]);
        counts.commands += u64::from(!command.in_script);
        // A native lock's fence and a test's controls are the watched server's own.
        let row = command.row.filter(|row| !matches!(row.group, Group::Lock | Group::Yard));
        let Some(row) = row.filter(|_| !command.is_clipped) else {
            self.pass_over(command, words, doubts, counts);
            return Outcome::default();
        };
        let command = KeyCommand { step, index, db, row, words };
        match row.effect {
            KeyEffect::FlushAll | KeyEffect::FlushDb if db < DATABASES_MAX => {
                self.flush(&command, counts)
            }
            KeyEffect::Watch if step.client.borrow().is_several() => {
                let until_ms = self.shadow.now_ms() + SHARED_WATCH_MS;
                command.keys().for_each(|key| self.unsettle(key, until_ms, doubts));
                Outcome::default()
            }
            KeyEffect::None
            | KeyEffect::Script
            | KeyEffect::Exec
            | KeyEffect::Watch
            | KeyEffect::Unwatch
            | KeyEffect::Subscribe
            | KeyEffect::Unsubscribe => {
                self.note_keyless(step, row, words);
                Outcome::default()
            }
            _ if db >= DATABASES_MAX => {
                doubts.has_unknown_key = true;
                command.keys().for_each(|key| doubts.hide(key, false));
                Outcome::default()
            }
            _ => self.replay_on_keys(&command, doubts, counts),
        }
    }

    /// Remembers what a command says of scripts, or of its client's name.
    pub(super) fn note_keyless(&mut self, step: &Step, row: &Row, words: &[&[u8]]) {
        /// As the auditor shows of one.
        const NAME_BYTES_MAX: usize = 512;
        let name = match (row.name, words) {
            _ if row.group == Group::Scripting => return self.scripts.learn(row, words),
            ("client|setname", [_, _, name]) => *name,
            ("hello", [_, _, option, name] | [_, _, _, _, _, option, name])
                if option.eq_ignore_ascii_case(b"setname") =>
            {
                name
            }
            ("reset", _) => b"",
            _ => return,
        };
        let mut client = step.client.borrow_mut();
        if !client.is_several() {
            client.name = name[..name.len().min(NAME_BYTES_MAX)].into();
        }
    }

    /// Any word of a command that we cannot run may be a key that it changed.
    #[cold]
    fn pass_over<'s>(
        &mut self,
        command: &Command,
        words: &[&'s [u8]],
        doubts: &mut Doubts<'s>,
        counts: &mut Counts,
    ) {
        let row = resolve(words).ok();
        if row.is_some_and(|row| row.group == Group::Yard) {
            return;
        }
        if !command.is_clipped {
            counts.unsupported.count(name_for_report(words));
        } else if row.is_some_and(|row| {
            row.flags.contains(Flags::WRITE) && ![Keys::FIRST, Keys::NONE].contains(&row.keys)
        }) {
            self.lose_track(counts);
        }
        for word in &words[1..] {
            self.make_unknown((command.db, word), i64::MAX, doubts);
        }
    }

    #[cold]
    fn flush(&mut self, command: &KeyCommand<'_, '_>, counts: &mut Counts) -> Outcome {
        let (is_swap, outcome) = (command.row.name == "swapdb", self.run(command));
        if is_swap && !self.knowledge.knows_all() {
            self.lose_track(counts);
        } else if !is_swap && self.replies.bytes()[outcome.reply.clone()].starts_with(b"+") {
            match command.row.effect {
                KeyEffect::FlushDb => self.knowledge.flush(command.db),
                _ => self.knowledge.reset(true),
            }
        }
        outcome
    }
}

/// A line's first word is a command's name, unless the line was made up.
fn name_for_report(words: &[&[u8]]) -> String {
    const NAME_BYTES_MAX: usize = 32;
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    unsupported_name(words).unwrap_or_else(|| match words[0] {
        name if name.len() <= NAME_BYTES_MAX && name.iter().all(is_plain) => {
            String::from_utf8_lossy(name).to_uppercase()
        }
        _ => "(another)".into(),
    })
}
