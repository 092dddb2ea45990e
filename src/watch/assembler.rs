//! Gathers one node's lines into steps.
//!
//! A script's line comes first, and then its calls. `MULTI` is shown when it is sent, and the
//! transaction's commands only when they run, directly before its `EXEC`.

use std::rc::Rc;

use super::clients::{Clients, SharedClient};
use super::line::{Line, LineError};
use super::step::{Command, Commands, Extent, Step};
use crate::command::table::Flags;

/// A larger script or transaction is replayed in parts, and not judged.
const STEP_BYTES_MAX: usize = 16 * 1024 * 1024;
/// A client's first commands may be a transaction whose `MULTI` came before the output began. So
/// many are held back for an `EXEC`.
const FIRST_COMMANDS_MAX: usize = 4096;
/// Where clients share an address, others' commands may follow a `MULTI`, unless it was sent in one
/// piece with its `EXEC`.
const SHARED_TRANSACTION_MICROS_MAX: i64 = 1000;
/// After this long, one of those clients is taken to have left without its `EXEC`.
const SHARED_MULTI_MICROS_MAX: i64 = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pending {
    Nothing,
    /// A script, or calls whose script was not seen.
    Script,
    /// One client's commands in a row, which are a transaction if `EXEC` ends them.
    Run,
}

pub struct Assembler {
    pub clients: Clients,
    pending: Pending,
    step: Step,
    /// For taking a run apart.
    spare: Commands,
    /// The next line is the first, or the first after a gap.
    is_at_start: bool,
    /// What is pending began with that line.
    began_at_start: bool,
    /// A call may come next.
    is_in_script: bool,
    /// Calls have come with no script before them, so those after a script may be another's.
    are_calls_misplaced: bool,
}

impl Default for Assembler {
    fn default() -> Self {
        let (client, commands) = Default::default();
        Self {
            clients: Clients::default(),
            pending: Pending::Nothing,
            step: Step { client, commands, is_transaction: false, extent: Extent::Whole },
            spare: Commands::default(),
            is_at_start: true,
            began_at_start: true,
            is_in_script: false,
            are_calls_misplaced: false,
        }
    }
}

impl Assembler {
    /// Gives `emit` each step that this line shows to be complete.
    pub fn push(
        &mut self,
        line: &Line<'_>,
        is_clipped: bool,
        emit: &mut impl FnMut(&Step),
    ) -> Result<(), LineError> {
        if line.is_in_script() {
            self.begin_call(emit);
        } else {
            self.begin_command(line, emit);
        }
        self.is_at_start = false;
        let command = self.step.commands.push(line, is_clipped)?;
        if is_clipped {
            self.step.extent = Extent::Partial;
        }
        if !command.in_script {
            self.is_in_script = command.is_script() || command.is_clipped;
            self.place(&command, emit);
        }
        if self.step.commands.heap_bytes() > STEP_BYTES_MAX {
            self.step.extent = Extent::Partial;
            emit(&self.step);
            self.step.commands.clear();
        }
        Ok(())
    }

    /// Some other client's line came here.
    pub fn interrupt(&mut self, emit: &mut impl FnMut(&Step)) {
        self.flush(emit);
        (self.is_at_start, self.is_in_script) = (false, false);
    }

    /// No line follows, or only after a gap.
    pub fn finish(&mut self, may_script_go_on: bool, emit: &mut impl FnMut(&Step)) {
        if self.pending == Pending::Run && self.step.client.borrow().transactions > Some(0) {
            (self.pending, self.step.extent) = (Pending::Script, Extent::Partial);
        }
        let is_open_ended = may_script_go_on && self.is_in_script;
        let mut last = None;
        self.flush(&mut |step| last.replace(step.clone()).iter().for_each(&mut *emit));
        if let Some(mut last) = last {
            if is_open_ended && last.extent == Extent::Whole {
                last.extent = Extent::OpenEnded;
            }
            emit(&last);
        }
        (self.is_at_start, self.is_in_script) = (true, false);
    }

    fn begin_call(&mut self, emit: &mut impl FnMut(&Step)) {
        if !self.is_in_script {
            self.are_calls_misplaced |= !self.is_at_start;
            self.flush(emit);
            self.step.client = SharedClient::default();
            (self.pending, self.step.extent) = (Pending::Script, Extent::Partial);
            self.is_in_script = true;
        }
        if self.are_calls_misplaced {
            self.step.extent = Extent::Partial;
        }
    }

    fn begin_command(&mut self, line: &Line<'_>, emit: &mut impl FnMut(&Step)) {
        let client = self.clients.get(line.source);
        if self.pending == Pending::Run && Rc::ptr_eq(&client, &self.step.client) {
            let mut known = client.borrow_mut();
            let has_ended = match known.transactions {
                None => self.step.commands.all.len() >= FIRST_COMMANDS_MAX,
                _ => {
                    known.is_several() && line.micros - known.multi_micros > SHARED_MULTI_MICROS_MAX
                }
            };
            if !has_ended {
                return;
            }
            known.transactions = Some(0);
        }
        self.flush(emit);
        (self.step.client, self.began_at_start) = (client, self.is_at_start);
    }

    /// Says what the command that was just added is part of.
    fn place(&mut self, command: &Command, emit: &mut impl FnMut(&Step)) {
        let flags = command.row.map_or(Flags::NONE, |row| row.flags);
        if flags.contains(Flags::EXEC) {
            return self.end_transaction(command, emit);
        }
        let mut client = self.step.client.borrow_mut();
        if flags.contains(Flags::UNQUEUED) {
            let open = client.transactions.unwrap_or(0);
            let others = if client.is_several() { open } else { 0 };
            client.transactions = Some(if command.is("multi") {
                (client.multi_micros, client.transactions_overlap) = (command.micros, others > 0);
                others.saturating_add(1)
            } else if command.is("watch") {
                open
            } else {
                open.saturating_sub(1)
            });
            drop(client);
            self.emit_one_by_one(emit);
        } else if client.transactions != Some(0) {
            self.pending = Pending::Run;
        } else if self.is_in_script {
            self.pending = Pending::Script;
        } else {
            drop(client);
            self.emit_whole(emit);
        }
    }

    fn end_transaction(&mut self, exec: &Command, emit: &mut impl FnMut(&Step)) {
        let mut client = self.step.client.borrow_mut();
        let is_whole = match client.transactions {
            _ if self.step.commands.all.len() == 1 => true,
            None => !self.began_at_start && !client.is_several(),
            _ if !client.is_several() => true,
            _ => {
                !client.transactions_overlap
                    && exec.micros - client.multi_micros <= SHARED_TRANSACTION_MICROS_MAX
            }
        };
        client.transactions = Some(client.transactions.unwrap_or(0).saturating_sub(1));
        drop(client);
        if !is_whole {
            self.step.extent = Extent::Partial;
        }
        self.step.is_transaction = true;
        self.emit_whole(emit);
    }

    fn flush(&mut self, emit: &mut impl FnMut(&Step)) {
        match self.pending {
            Pending::Nothing | Pending::Script => self.emit_whole(emit),
            Pending::Run => {
                // A transaction's commands would have gone on to its `EXEC`.
                let mut client = self.step.client.borrow_mut();
                if client.transactions.is_none() || !client.is_several() {
                    client.transactions = Some(0);
                }
                drop(client);
                self.emit_one_by_one(emit);
            }
        }
    }

    fn emit_whole(&mut self, emit: &mut impl FnMut(&Step)) {
        if !self.step.commands.all.is_empty() {
            emit(&self.step);
            self.step.commands.clear();
        }
        (self.step.is_transaction, self.step.extent) = (false, Extent::Whole);
        self.pending = Pending::Nothing;
    }

    fn emit_one_by_one(&mut self, emit: &mut impl FnMut(&Step)) {
        std::mem::swap(&mut self.spare, &mut self.step.commands);
        for command in &self.spare.all {
            if !command.in_script && !self.step.commands.all.is_empty() {
                emit(&self.step);
                self.step.commands.clear();
            }
            self.step.commands.copy(&self.spare, command);
        }
        self.spare.clear();
        self.emit_whole(emit);
    }
}
