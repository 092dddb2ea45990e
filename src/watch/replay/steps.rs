//! The way of a step through a replay, and what can happen between steps.

use super::state::{Counts, Doubts, Replay};
use crate::node::key_effect::KeyEffect;
use crate::watch::knowledge::KeyState;
use crate::watch::scripts::may_store;
use crate::watch::shadow::DATABASES_MAX;
use crate::watch::step::{Extent, Step};

/// A clock that goes back further was set, or the output was joined from two pieces.
const STEP_BACK_MS_MAX: i64 = 2;

impl Replay {
    /// Starts on a node that has no keys, but for those then given to [`Self::list`].
    pub fn assume_empty(&mut self) {
        self.shadow.clear();
        self.knowledge.reset(true);
    }

    /// The server has this key.
    pub fn list(&mut self, db: usize, key: &[u8]) {
        if db < DATABASES_MAX {
            self.knowledge.set(db, key, KeyState::UNKNOWN);
        }
    }

    /// The server may have keys that were not listed.
    pub fn doubt_the_rest(&mut self) {
        self.knowledge.doubt_the_rest();
    }

    /// Some lines were missed.
    pub fn gap(&mut self, counts: &mut Counts) {
        counts.unseen.gaps += 1;
        counts.unseen.holders += self.audit.forget_keys();
        self.shadow.clear();
        self.handovers.clear();
        self.knowledge.reset(false);
        self.note_missed_evidence();
    }

    /// As a gap, though no line was missed.
    pub(super) fn lose_track(&mut self, counts: &mut Counts) {
        let now_ms = self.shadow.now_ms();
        self.gap(counts);
        self.shadow.advance_to(now_ms * 1000);
    }

    pub fn advance_to(&mut self, micros: i64) {
        self.shadow.advance_to(micros);
    }

    /// A step that ran while the keys were being listed, so that the list may or may not show it.
    pub fn skip(&mut self, step: &Step, counts: &mut Counts) {
        let mut has_keys = false;
        for command in &step.commands.all {
            let words = step.commands.words(command);
            let mut list = |key| {
                has_keys = true;
                self.list(command.db, key);
            };
            match command.row {
                Some(row) => {
                    row.keys.of(&words).for_each(&mut list);
                    self.note_keyless(step, row, &words);
                }
                None => words[1..].iter().copied().for_each(list),
            }
        }
        counts.commands += u64::from(has_keys);
        counts.unseen.unknown_steps += u64::from(has_keys);
    }

    pub fn step(&mut self, step: &Step, counts: &mut Counts) {
        if step.micros() / 1000 + STEP_BACK_MS_MAX < self.shadow.now_ms() {
            self.gap(counts);
        }
        self.shadow.advance_to(step.micros());
        self.knowledge.note_time(self.shadow.now_ms());
        self.replies.truncate(0);
        self.outcomes.clear();
        let mut doubts = Doubts::default();
        for index in 0..step.commands.all.len() {
            let outcome = self.replay(step, index, &mut doubts, counts);
            self.outcomes.push(outcome);
        }
        if !self.is_complete_enough(step) {
            counts.unseen.cut_steps += 1;
            self.hide_all(step, &mut doubts);
        } else if doubts.is_near_deadline {
            counts.unseen.deadline_steps += 1;
        } else if doubts.has_unknown_key {
            counts.unseen.unknown_steps += 1;
        }
        if !doubts.hidden.is_empty() || !doubts.presumed.is_empty() {
            let db = step.commands.all[0].db;
            if self.is_one_of_several || !self.knowledge.saw_start_of(db) {
                self.note_missed_evidence();
            }
        }
        self.tell(step, &mut doubts, counts);
        self.make_room(counts);
    }

    /// What a cut script did next cannot clear it if it can only delete or renew, or has just done so.
    fn is_complete_enough(&self, step: &Step) -> bool {
        let (script, last) = (&step.commands.all[0], step.commands.all.last());
        match (step.extent, script.row) {
            (Extent::Whole, _) => true,
            (Extent::OpenEnded, Some(row)) if step.commands.all.len() > 1 => {
                let effect = last.and_then(|last| last.row).map(|row| row.effect);
                let source = self.scripts.source(row, &step.commands.words(script));
                matches!(effect, Some(KeyEffect::Delete | KeyEffect::Expire(_)))
                    || source.is_some_and(|source| !may_store(source))
            }
            _ => false,
        }
    }

    pub(super) fn hide_all<'s>(&self, step: &'s Step, doubts: &mut Doubts<'s>) {
        for command in &step.commands.all {
            let words = step.commands.words(command);
            let keys = command.row.into_iter().flat_map(|row| row.keys.of(&words));
            keys.for_each(|key| doubts.hide((command.db, key), true));
        }
    }

    fn note_missed_evidence(&mut self) {
        if !std::mem::replace(&mut self.has_missed_evidence, true) {
            self.audit.note_missed_evidence(self.is_one_of_several);
        }
    }
}
