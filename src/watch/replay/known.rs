//! Running a command on the shadow, if its keys are known or can be taken to be absent.

use super::key_command::KeyCommand;
use super::state::{Counts, Doubts, Key, Outcome, REPLY_BYTES_MAX, Replay};
use crate::audit::{Outline, outline};
use crate::command::table::Flags;
use crate::node::key_effect::KeyEffect;
use crate::watch::knowledge::KeyState;

/// Errors that every server gives alike. Another may be ours alone: an option that we lack, or a limit.
const SURE_ERRORS: [&[u8]; 3] =
    [b"-WRONGTYPE", b"-ERR invalid expire time", b"-ERR value is not an integer"];

impl Replay {
    #[inline]
    pub(super) fn replay_on_keys<'s>(
        &mut self,
        command: &KeyCommand<'_, 's>,
        doubts: &mut Doubts<'s>,
        counts: &mut Counts,
    ) -> Outcome {
        let (row, now_ms) = (command.row, self.shadow.now_ms());
        let writes = row.flags.contains(Flags::WRITE);
        let outline =
            if writes { outline(row.effect, command.words, now_ms) } else { Outline::default() };
        if let Some(deadline_ms) =
            outline.deadline_ms.filter(|_| !self.knowledge.saw_start_of(command.db))
        {
            self.knowledge.note_lease(command.words[1], deadline_ms.saturating_sub(now_ms));
        }
        let [mut is_near, mut is_unknown, mut is_unsettled, mut is_presumed] = [false; 4];
        for key in command.keys() {
            let state = self.state_for(command, key, doubts, &mut is_near);
            is_unknown |= !state.is_known();
            is_unsettled |= matches!(state, KeyState::Unsettled { .. });
            is_presumed |= state == KeyState::Presumed;
        }
        is_unknown = is_unknown && (is_unsettled || !self.is_late_check(command));
        if (is_near || is_unknown) && (!outline.replaces || is_unsettled) {
            doubts.is_near_deadline |= is_near;
            if is_near && self.is_strangers_look(command) {
                command.keys().for_each(|key| doubts.hide(key, false));
                return Outcome::default();
            }
            if is_near && outline.claims {
                self.begin_handover(command, counts);
            }
            self.give_up(command, &outline, doubts);
            return Outcome::default();
        }
        // The auditor takes nothing from what such a read answers.
        if row.effect == KeyEffect::Read {
            return Outcome::default();
        }
        let is_blind = outline.replaces && !outline.answers_old;
        let needs_context = writes
            && command.step.commands.all.len() > 1
            && !(is_blind && self.shadow.deadline_ms(command.db, command.words[1]).is_none());
        let outcome = self.run_if_predictable(command, doubts);
        let Some(outcome) = outcome else {
            self.give_up(command, &outline, doubts);
            return Outcome::default();
        };
        let has_failed = self.replies.bytes()[outcome.reply.clone()].starts_with(b"-");
        if is_near || (is_unknown && (!is_blind || has_failed)) {
            (doubts.is_near_deadline, doubts.has_unknown_key) =
                (doubts.is_near_deadline || is_near, true);
            command.keys().for_each(|key| self.hide(key, doubts));
        }
        if outline.replaces && !has_failed && (is_unknown || is_presumed) {
            command.keys().for_each(|(db, key)| self.knowledge.set(db, key, KeyState::Known));
        } else if is_presumed && writes {
            doubts.presumed.extend(command.keys().take(1));
        }
        Outcome { needs_context, ..outcome }
    }

    /// The key's state, once it has been taken to be absent if this step allows that.
    #[inline]
    fn state_for<'s>(
        &mut self,
        command: &KeyCommand<'_, 's>,
        (db, key): Key<'s>,
        doubts: &Doubts<'s>,
        is_near: &mut bool,
    ) -> KeyState {
        let state = self.knowledge.state(db, key, self.shadow.now_ms());
        let is_absent = match state {
            KeyState::Known | KeyState::Presumed if self.shadow.is_near_deadline(db, key) => {
                let has_ended = command.shows_absence(key) && self.shadow.end_lease_now(db, key);
                *is_near |= !has_ended;
                has_ended
            }
            KeyState::Unknown { until_ms } if !doubts.hidden.contains(&(db, key)) => {
                command.shows_absence(key) || self.has_lapsed(command, key, until_ms)
            }
            _ => false,
        };
        if !is_absent {
            return state;
        }
        self.knowledge.set(db, key, KeyState::Presumed);
        KeyState::Presumed
    }

    /// Only a key that this step gives a lease is likely to have had one.
    fn has_lapsed(&mut self, command: &KeyCommand<'_, '_>, key: &[u8], until_ms: i64) -> bool {
        let now_ms = self.shadow.now_ms();
        let mut writes = command.onward(key).filter(|(row, _)| row.flags.contains(Flags::DENYOOM));
        if until_ms >= now_ms || writes.next().is_none() {
            return false;
        }
        let mut outlines =
            command.onward(key).map(|(row, words)| outline(row.effect, &words, now_ms));
        let Some(deadline_ms) = outlines.find_map(|outline| outline.deadline_ms) else {
            return false;
        };
        self.knowledge.note_lease(key, deadline_ms.saturating_sub(now_ms));
        self.knowledge.has_lapsed(command.db, key, until_ms, now_ms)
    }

    /// `None` if the server may have done something else.
    #[inline]
    fn run_if_predictable<'s>(
        &mut self,
        command: &KeyCommand<'_, 's>,
        doubts: &mut Doubts<'s>,
    ) -> Option<Outcome> {
        let row = command.row;
        if row.flags.contains(Flags::WRITE) {
            let is_unrepeatable = match row.name {
                "move" | "copy" => self.doubt_other_database(command, doubts),
                name => name == "spop",
            };
            let is_full = row.flags.contains(Flags::DENYOOM) && self.is_past_room();
            (!is_unrepeatable && !is_full).then_some(())?;
        }
        let mut outcome = self.run(command);
        let reply = &self.replies.bytes()[outcome.reply.clone()];
        let is_our_error =
            reply.starts_with(b"-") && !SURE_ERRORS.iter().any(|sure| reply.starts_with(sure));
        let waits = command.may_wait() && matches!(reply, b"*-1\r\n" | b"$-1\r\n");
        if is_our_error
            || waits
            || self.replies.overflowed()
            || self.replies.len() > REPLY_BYTES_MAX
        {
            self.replies.truncate(outcome.reply.start);
            return None;
        }
        if matches!(
            row.effect,
            KeyEffect::SetFields | KeyEffect::SetFieldIfAbsent | KeyEffect::SetFieldsWithOptions
        ) {
            outcome.deadline_ms = self.shadow.deadline_ms(command.db, command.words[1]).flatten();
        }
        Some(outcome)
    }

    #[inline]
    pub(super) fn run(&mut self, command: &KeyCommand<'_, '_>) -> Outcome {
        let start = self.replies.len();
        self.shadow.run(command.db, command.row, command.words, &mut self.replies);
        Outcome { reply: start..self.replies.len(), ..Outcome::default() }
    }
}
