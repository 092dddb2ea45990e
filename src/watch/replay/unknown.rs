//! What a command that we cannot run leaves unknown, and for how long.

use super::key_command::KeyCommand;
use super::state::{Doubts, Key, Replay};
use crate::audit::Outline;
use crate::command::table::Flags;
use crate::node::key_effect::KeyEffect;
use crate::resp::{parse_double, parse_integer};
use crate::watch::knowledge::KeyState;
use crate::watch::shadow::{DATABASES_MAX, DEADLINE_MARGIN_MS};

/// A server may answer a pop that has waited this much after its time is up.
const POP_LATENESS_MS: i64 = 1000;

impl Replay {
    /// Says whether this `MOVE` or `COPY` is to another database, where its key is then unknown.
    #[cold]
    pub(super) fn doubt_other_database<'s>(
        &mut self,
        command: &KeyCommand<'_, 's>,
        doubts: &mut Doubts<'s>,
    ) -> bool {
        let Some((_, key)) = command.keys().last() else { return false };
        let options = &command.words[1 + command.keys().count()..];
        let db = options.iter().find_map(|word| usize::try_from(parse_integer(word)?).ok());
        db.inspect(|db| self.make_unknown((*db, key), i64::MAX, doubts)).is_some()
    }

    /// The command is not run. What it may have changed is unknown from here on.
    pub(super) fn give_up<'s>(
        &mut self,
        command: &KeyCommand<'_, 's>,
        outline: &Outline,
        doubts: &mut Doubts<'s>,
    ) {
        let (row, now_ms) = (command.row, self.shadow.now_ms());
        doubts.has_unknown_key = true;
        if !row.flags.contains(Flags::WRITE) {
            return command.keys().for_each(|key| self.hide(key, doubts));
        }
        if matches!(row.name, "move" | "copy") {
            self.doubt_other_database(command, doubts);
        }
        for (db, key) in command.keys() {
            if command.may_wait() {
                let timeout = command.words.last().and_then(|seconds| parse_double(seconds));
                let timeout =
                    timeout.filter(|seconds| row.effect == KeyEffect::PopOrWait && *seconds > 0.0);
                let timeout_ms = timeout.map_or(i64::MAX, |seconds| (seconds * 1000.0) as i64);
                self.unsettle(
                    (db, key),
                    timeout_ms.saturating_add(now_ms + POP_LATENESS_MS),
                    doubts,
                );
                continue;
            }
            let before_ms = match self.knowledge.state(db, key, now_ms) {
                KeyState::Unknown { until_ms } => until_ms,
                _ => self
                    .shadow
                    .deadline_ms(db, key)
                    .map_or(now_ms, |at_ms| at_ms.unwrap_or(i64::MAX)),
            };
            let only_removes = matches!(
                row.effect,
                KeyEffect::DeleteIf | KeyEffect::RemoveFields | KeyEffect::RemoveByScore
            );
            let until_ms = match outline.deadline_ms {
                Some(deadline_ms) if outline.is_unconditional => deadline_ms,
                Some(deadline_ms) => deadline_ms.max(before_ms),
                None if only_removes => before_ms,
                None => i64::MAX,
            };
            self.make_unknown((db, key), until_ms.saturating_add(DEADLINE_MARGIN_MS), doubts);
        }
    }

    pub(super) fn hide<'s>(&self, (db, key): Key<'s>, doubts: &mut Doubts<'s>) {
        doubts.hide((db, key), self.knowledge.state(db, key, self.shadow.now_ms()).is_known());
    }

    pub(super) fn make_unknown<'s>(
        &mut self,
        (db, key): Key<'s>,
        until_ms: i64,
        doubts: &mut Doubts<'s>,
    ) {
        self.hide((db, key), doubts);
        let state = self.knowledge.state(db, key, self.shadow.now_ms());
        if db < DATABASES_MAX && !matches!(state, KeyState::Unsettled { .. }) {
            if state.is_known() {
                self.shadow.remove(db, key);
            }
            self.knowledge.set(db, key, KeyState::Unknown { until_ms });
        }
    }

    pub(super) fn unsettle<'s>(
        &mut self,
        (db, key): Key<'s>,
        until_ms: i64,
        doubts: &mut Doubts<'s>,
    ) {
        self.make_unknown((db, key), i64::MAX, doubts);
        doubts.has_unknown_key = true;
        let until_ms = match self.knowledge.state(db, key, self.shadow.now_ms()) {
            KeyState::Unsettled { until_ms: earlier } => earlier.max(until_ms),
            _ => until_ms,
        };
        if db < DATABASES_MAX {
            self.knowledge.set(db, key, KeyState::Unsettled { until_ms });
        }
    }
}
