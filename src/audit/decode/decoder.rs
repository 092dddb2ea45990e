//! Gathers one connection's commands into steps. It takes no lock.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::builder::StepBuilder;
use super::caller::CallerDecoder;
use super::command::CommandDecoder;
use super::operation::{Expiry, Operation};
use super::options;
use super::reply::SeenReply;
use super::step::{ScriptCall, Step, StepKind};
use crate::audit::event::{Caller, Connection, Hasher, YardId};
use crate::node::audit::{Executed, REPLY_NOT_SHOWN};
use crate::node::key_effect::KeyEffect;

pub struct Decoder {
    yard: YardId,
    follows_fields: Arc<AtomicBool>,
    step: StepBuilder,
    callers: CallerDecoder,
}

impl Decoder {
    /// `follows_fields` is shared by all the decoders of a yard.
    pub fn new(yard: YardId, hasher: Hasher, follows_fields: Arc<AtomicBool>) -> Self {
        let step = StepBuilder { hasher, ..StepBuilder::default() };
        Self { yard, follows_fields, step, callers: CallerDecoder::default() }
    }

    /// Calls `ended` if the command is a step, or the end of one.
    #[inline]
    pub fn decode(&mut self, command: &Executed<'_>, ended: impl FnOnce(&Step<'_>)) {
        let reply = SeenReply::new(command.reply);
        let Some(kind) = self.gather(command, reply) else { return };
        let is_script = command.effect == KeyEffect::Script;
        let is_part = command.in_script || (command.in_transaction && !is_script);
        let mut caller = Caller::default();
        if !is_part {
            reply.transcribe(command.args, &mut self.step.transcript);
            if let Some(sender) = command.sender {
                self.step.transcript.add_site(sender);
                caller = self.callers.decode(sender, self.step.hasher);
            }
            self.step.finish();
            self.lend_leases_to_fields();
        }
        ended(&Step {
            kind,
            connection: Connection::new(self.yard, command.node, command.client_id),
            caller,
            client_name: command.client_name,
            client_address: command.client_address,
            now_ms: command.now_ms,
            script: is_script.then(|| ScriptCall::new(command.args, command.details)),
            in_transaction: command.in_transaction || command.effect == KeyEffect::Exec,
            answered_nil: (command.reply != REPLY_NOT_SHOWN).then(|| reply.is_nil()),
            blocks: reply.waits(),
            parts: &self.step,
        });
        // A flush inside a script or transaction is told at once, and the step goes on.
        if !is_part {
            self.step.clear();
        }
    }

    /// Adds the command to the step, and says what has ended, if anything has.
    #[inline]
    fn gather<'a>(&mut self, command: &Executed<'a>, reply: SeenReply<'_>) -> Option<StepKind<'a>> {
        let succeeded = reply.error().is_none();
        match command.effect {
            KeyEffect::None => None,
            KeyEffect::Script => {
                self.note_failed_script(command, reply);
                (!self.step.is_empty()).then_some(StepKind::Keys)
            }
            KeyEffect::Exec => Some(StepKind::Transaction),
            KeyEffect::Watch if succeeded => {
                command.args[1..].iter().for_each(|key| _ = self.step.on(command, key));
                Some(StepKind::Watch)
            }
            // Inside a transaction it comes too late to take the guard away.
            KeyEffect::Unwatch if succeeded && !command.in_transaction => Some(StepKind::Unwatch),
            KeyEffect::Subscribe if succeeded => Some(StepKind::Subscribe(&command.args[1..])),
            KeyEffect::Unsubscribe if succeeded => Some(StepKind::Unsubscribe(&command.args[1..])),
            KeyEffect::FlushAll if succeeded => Some(StepKind::Flush(None)),
            KeyEffect::FlushDb if succeeded => Some(StepKind::Flush(Some(command.db))),
            KeyEffect::Watch
            | KeyEffect::Unwatch
            | KeyEffect::Subscribe
            | KeyEffect::Unsubscribe
            | KeyEffect::FlushAll
            | KeyEffect::FlushDb => None,
            _ => self.gather_keys(command, reply),
        }
    }

    #[inline]
    fn gather_keys(
        &mut self,
        command: &Executed<'_>,
        reply: SeenReply<'_>,
    ) -> Option<StepKind<'static>> {
        let (step, follows_fields) = (&mut self.step, &*self.follows_fields);
        CommandDecoder { executed: command, reply, step, follows_fields }.decode();
        if command.in_script || command.in_transaction {
            if !self.step.is_empty() && self.step.transcript.has_room_for_a_call() {
                reply.transcribe(command.args, &mut self.step.transcript);
            }
            return None;
        }
        if command.effect == KeyEffect::PopOrWait && reply.error().is_none() {
            let seconds = command.args.last().and_then(|timeout| options::score(timeout));
            self.step.on(command, command.args[1]);
            return Some(StepKind::Pop { timeout_ms: (seconds.unwrap_or(0.0) * 1000.0) as i64 });
        }
        (!self.step.is_empty()).then_some(StepKind::Keys)
    }

    /// A script that was refused before it ran may have been an attempt on its first key.
    #[inline]
    fn note_failed_script(&mut self, command: &Executed<'_>, reply: SeenReply<'_>) {
        if let (Some(error), [_, _, count, key, ..]) = (reply.error(), command.args)
            && self.step.is_empty()
            && *count != b"0"
            && !error.starts_with(b"NOSCRIPT")
        {
            self.step.on(command, key).add(Operation::FailedTake(b""));
        }
    }

    /// A field that was claimed with no lease has the one that the same step gave its hash.
    #[inline]
    fn lend_leases_to_fields(&mut self) {
        let accesses = &mut self.step.accesses;
        for index in 1..accesses.len() {
            if let (Some((parent, _)), Some(Expiry::Never)) =
                (accesses[index].parent, accesses[index].expiry)
                && let Some(hash) = accesses.iter().find(|access| access.key == parent)
            {
                accesses[index].expiry = hash.expiry.or(Some(Expiry::Never));
            }
        }
    }
}
