//! A rival that asks for a lock at its deadline, as one that polls or was told the lease will.
//!
//! It may or may not have won, so the key becomes unknown. But the holder's lease ends either way, and
//! that holder is followed for as long as each later step on the key is plainly its own or a rival's.

use xxhash_rust::xxh3::xxh3_64;

use super::key_command::KeyCommand;
use super::state::{Counts, Handover, Key, Replay};
use crate::audit::outline;
use crate::command::table::Flags;
use crate::node::key_effect::KeyEffect;
use crate::watch::knowledge::KeyState;
use crate::watch::shadow::DEADLINE_MARGIN_MS;
use crate::watch::step::Step;

/// Past either, a holder is forgotten, as it is for any other step near its deadline.
const HANDOVERS_MAX: usize = 1024;
const RIVALS_MAX: usize = 1024;
const KEY_BYTES_MAX: usize = 512;

fn has_word(step: &Step, test: impl Fn(&[u8]) -> bool) -> bool {
    let commands = &step.commands;
    commands.all.iter().any(|command| commands.words(command).into_iter().any(&test))
}

/// Whether it can change a key that does not have the value that it names.
fn may_write(step: &Step) -> bool {
    step.commands.all.iter().any(|command| {
        let Some(row) = command.row else { return true };
        let words = step.commands.words(command);
        let compares = words.get(2).is_some_and(|word| word.eq_ignore_ascii_case(b"ifeq"));
        row.flags.contains(Flags::WRITE) && !(row.effect == KeyEffect::DeleteIf && compares)
    })
}

impl Replay {
    /// A script that writes nothing and does not name the holder has no bearing on that holder.
    pub(super) fn is_strangers_look(&self, command: &KeyCommand<'_, '_>) -> bool {
        let tokens = self.shadow.tokens(command.db, command.words[1]);
        command.step.commands.all[0].is_script()
            && !tokens.is_empty()
            && !may_write(command.step)
            && !has_word(command.step, |word| tokens.iter().any(|token| token == word))
    }

    /// The command tries to take a known key that is near its deadline.
    #[cold]
    pub(super) fn begin_handover(&mut self, command: &KeyCommand<'_, '_>, counts: &mut Counts) {
        let (db, key) = (command.db, command.words[1]);
        let Ok([holder]) = <[_; 1]>::try_from(self.shadow.tokens(db, key)) else { return };
        let Some(deadline_ms) = self.shadow.deadline_ms(db, key).flatten() else { return };
        if self.is_one_of_several
            || key.len().max(holder.len()) > KEY_BYTES_MAX
            || !self.shadow.end_lease_now(db, key)
        {
            return;
        }
        if self.handovers.len() == HANDOVERS_MAX {
            for ((db, key), _) in self.handovers.drain() {
                counts.unseen.holders += self.audit.forget_key(db, &key);
            }
        }
        self.audit.forget_refusals();
        self.knowledge.set(db, key, KeyState::Unknown { until_ms: deadline_ms });
        self.handovers
            .insert((db, key.into()), Handover { holder, deadline_ms, rivals: Vec::new() });
    }

    /// The former holder checks its token, which is not there whoever won.
    pub(super) fn is_late_check(&self, command: &KeyCommand<'_, '_>) -> bool {
        !self.handovers.is_empty()
            && command.keys().all(|(db, key)| {
                self.handovers.get(&(db, key.into())).is_some_and(|handover| {
                    self.shadow.now_ms() > handover.deadline_ms + DEADLINE_MARGIN_MS
                        && has_word(command.step, |word| word == handover.holder)
                        && !may_write(command.step)
                })
            })
    }

    /// The step is hidden on this key. If it may be the former holder's, that holder is forgotten.
    pub(super) fn follow_handover(&mut self, step: &Step, (db, key): Key<'_>, counts: &mut Counts) {
        let id = (db, key.to_vec());
        let Some(mut handover) = self.handovers.remove(&id) else { return };
        for command in &step.commands.all {
            let words = step.commands.words(command);
            if command.row.is_some_and(|row| outline(row.effect, &words, 0).claims)
                && words[1] == key
                && !handover.rivals.contains(&xxh3_64(words[2]))
            {
                handover.rivals.push(xxh3_64(words[2]));
            }
        }
        if handover.rivals.len() > RIVALS_MAX
            || has_word(step, |word| word == handover.holder)
            || !has_word(step, |word| handover.rivals.contains(&xxh3_64(word)))
        {
            counts.unseen.holders += self.audit.forget_key(db, key);
        } else if !self.knowledge.state(db, key, self.shadow.now_ms()).is_known() {
            self.handovers.insert(id, handover);
        }
    }
}
