//! Telling the auditor of a step that has been replayed, less what is hidden.

use foldhash::HashSet;

use super::state::{Counts, Doubts, Outcome, Replay};
use crate::command::table::{Flags, Group, Row};
use crate::node::audit::{AuditSink, CommandDetails, Executed, REPLY_NOT_SHOWN};
use crate::node::key_effect::KeyEffect;
use crate::watch::scripts::Scripts;
use crate::watch::step::{Command, Step};

/// What a script or a transaction hides may hide other keys in turn, so many times over.
const SPREAD_ROUNDS_MAX: usize = 4;

struct Details<'a> {
    row: &'a Row,
    words: &'a [&'a [u8]],
    deadline_ms: Option<i64>,
    scripts: &'a Scripts,
}

impl CommandDetails for Details<'_> {
    fn for_each_key(&self, visit: &mut dyn FnMut(&[u8])) {
        self.row.keys.of(self.words).for_each(visit);
    }

    fn deadline_ms(&self, _: &[u8]) -> Option<i64> {
        self.deadline_ms
    }

    fn with_script_source(&self, visit: &mut dyn FnMut(&[u8])) {
        self.scripts.source(self.row, self.words).into_iter().for_each(visit);
    }
}

/// The row of a command whose keys the auditor would follow.
fn row_on_keys(command: &Command) -> Option<&'static Row> {
    use KeyEffect::{Exec, FlushAll, FlushDb, Script, Subscribe, Unsubscribe, Unwatch, Watch};
    command.row.filter(|row| {
        !matches!(
            row.effect,
            KeyEffect::None
                | Script
                | Exec
                | Watch
                | Unwatch
                | Subscribe
                | Unsubscribe
                | FlushAll
                | FlushDb
        )
    })
}

fn is_hidden(step: &Step, command: &Command, row: &Row, doubts: &Doubts<'_>) -> bool {
    !doubts.hidden.is_empty()
        && row
            .keys
            .of(&step.commands.words(command))
            .any(|key| doubts.hidden.contains(&(command.db, key)))
}

/// A script's pushes and removals may be what moves a job, so that the lock which it sets is no racy take.
fn effect_when_hidden(command: &Command, row: &Row) -> KeyEffect {
    match row.effect {
        KeyEffect::Update | KeyEffect::RemoveFields if command.in_script => KeyEffect::Update,
        _ => KeyEffect::Read,
    }
}

impl Replay {
    pub(super) fn tell<'s>(
        &mut self,
        step: &'s Step,
        doubts: &mut Doubts<'s>,
        counts: &mut Counts,
    ) {
        let mut shows_keys = true;
        if !doubts.hidden.is_empty() {
            self.hide_writes_without_context(step, doubts);
            self.spread_hiding(step, doubts);
            let mut on_keys =
                step.commands.all.iter().filter_map(|one| Some((one, row_on_keys(one)?)));
            shows_keys = on_keys.any(|(command, row)| !is_hidden(step, command, row, doubts));
            for key in &doubts.hidden {
                self.audit.note_unjudged(key.1);
                if !self.handovers.is_empty() {
                    self.follow_handover(step, *key, counts);
                }
            }
            for (db, key) in &doubts.to_forget {
                counts.unseen.holders += self.audit.forget_key(*db, key);
            }
        }
        // The auditor hears of a script after its calls.
        let mut script = None;
        for (command, outcome) in step.commands.all.iter().zip(&self.outcomes) {
            if !command.in_script
                && let Some((command, outcome)) = script.take()
            {
                self.tell_command(step, command, outcome, doubts, shows_keys);
            }
            if command.is_script() && !command.in_script {
                script = Some((command, outcome));
            } else {
                self.tell_command(step, command, outcome, doubts, shows_keys);
            }
        }
        if let Some((command, outcome)) = script {
            self.tell_command(step, command, outcome, doubts, shows_keys);
        }
        if shows_keys {
            doubts.hidden.iter().for_each(|(db, key)| _ = self.audit.forget_key(*db, key));
        }
        doubts.presumed.iter().for_each(|(db, key)| self.audit.note_presumed(*db, key));
    }

    /// A write to a key that the step has not read may rest on a check of one that is hidden.
    fn hide_writes_without_context<'s>(&self, step: &'s Step, doubts: &mut Doubts<'s>) {
        let mut met = HashSet::default();
        for (command, outcome) in step.commands.all.iter().zip(&self.outcomes) {
            let words = step.commands.words(command);
            for key in row_on_keys(command).into_iter().flat_map(|row| row.keys.of(&words)) {
                if met.insert((command.db, key)) && outcome.needs_context {
                    doubts.hide((command.db, key), true);
                }
            }
        }
    }

    /// A command is told whole or not at all, so one hidden key hides its others.
    fn spread_hiding<'s>(&self, step: &'s Step, doubts: &mut Doubts<'s>) {
        for _ in 0..SPREAD_ROUNDS_MAX {
            let before = doubts.hidden.len();
            for command in &step.commands.all {
                if let Some(row) = row_on_keys(command)
                    && is_hidden(step, command, row, doubts)
                {
                    let words = step.commands.words(command);
                    row.keys.of(&words).for_each(|key| doubts.hide((command.db, key), true));
                }
            }
            if doubts.hidden.len() == before {
                return;
            }
        }
        self.hide_all(step, doubts);
    }

    #[inline]
    fn tell_command(
        &self,
        step: &Step,
        command: &Command,
        outcome: &Outcome,
        doubts: &Doubts<'_>,
        shows_keys: bool,
    ) {
        let Some(row) =
            command.row.filter(|row| row.effect != KeyEffect::None && !command.is_clipped)
        else {
            return;
        };
        let reply = &self.replies.bytes()[outcome.reply.clone()];
        let is_hidden =
            row_on_keys(command).is_some_and(|row| is_hidden(step, command, row, doubts));
        let (effect, reply): (_, &[u8]) = match row.effect {
            _ if row.group == Group::Lock => return,
            KeyEffect::PopOrWait
                if is_hidden && step.commands.all.len() == 1 && !command.in_script =>
            {
                (row.effect, b"")
            }
            // The auditor still needs its name, to tell a lock from a key that only serves one.
            _ if is_hidden && shows_keys => (effect_when_hidden(command, row), REPLY_NOT_SHOWN),
            _ if is_hidden => return,
            KeyEffect::Exec if step.commands.all.len() == 1 => (row.effect, b"*-1\r\n"),
            _ if row.flags.contains(Flags::UNQUEUED) && row.effect != KeyEffect::Exec => {
                (row.effect, b"+OK\r\n")
            }
            _ if reply.is_empty() => (row.effect, REPLY_NOT_SHOWN),
            _ => (row.effect, reply),
        };
        let words = &step.commands.words(command)[..];
        let client = &mut *step.client.borrow_mut();
        client.sink.get_or_insert_with(|| self.audit.connection()).executed(&Executed {
            node: self.node,
            db: command.db,
            now_ms: self.shadow.now_ms(),
            client_id: client.id,
            client_name: &client.name,
            client_address: &client.address,
            sender: None,
            effect,
            args: words,
            reply,
            in_script: command.in_script,
            in_transaction: step.is_transaction && row.effect != KeyEffect::Exec,
            details: &Details {
                row,
                words,
                deadline_ms: outcome.deadline_ms,
                scripts: &self.scripts,
            },
        });
    }
}
