//! One request, from its admission through the fault rules to its reply.

use std::sync::Arc;
use std::time::Instant;

use super::state::{Core, State};
use crate::command::dispatch::session::{Effect, Replies};
use crate::command::dispatch::{self, Admission};
use crate::command::table::{Flags, Group, Row};
use crate::node::control::{Moment, Pending, RequestInfo, StagedRequest};
use crate::node::interest::Interest;
use crate::resp::OwnedArgs;
use crate::script::Script;

pub enum Progress {
    /// The request is used up. Its reply may still hang on pending work.
    Done(Option<Pending>),
    /// It is used up, and said who sends the next.
    SenderNoted,
    /// A fault rule has it; it stays in the input.
    Intercepted(Pending),
    /// It stays in the input until the node retries its stalled requests, or this time.
    Stalled(Option<Instant>),
}

impl Core {
    #[inline]
    pub(super) fn handle(&mut self, args: &[&[u8]], wire_bytes: usize, now: Instant) -> Progress {
        if args.is_empty() {
            return Progress::Done(None);
        }
        self.output.withhold();
        let progress = self.admit_and_run(args, wire_bytes, now);
        if !matches!(progress, Progress::Done(_)) {
            self.output.drop_withheld();
        }
        progress
    }

    #[inline]
    fn admit_and_run(&mut self, args: &[&[u8]], wire_bytes: usize, now: Instant) -> Progress {
        let admitted =
            match dispatch::admit(&self.node, &mut self.session, args, &mut self.output.reply) {
                Admission::Admitted(admitted) => admitted,
                Admission::Stalled(until) => {
                    // Only `CLIENT PAUSE` has an end, and Redis counts whom it holds as blocked.
                    self.activity.is_delayed = until.is_some();
                    return Progress::Stalled(until);
                }
                Admission::SenderNoted => return Progress::SenderNoted,
                Admission::Refused if is_http(args[0]) => {
                    tracing::warn!(
                        "closed {}, which spoke HTTP",
                        self.session.client.origin.address
                    );
                    self.abort();
                    return Progress::Done(None);
                }
                Admission::Refused => {
                    self.state = State::Ready;
                    self.release_reply();
                    return Progress::Done(None);
                }
            };
        let (row, script) = (admitted.row, admitted.script.as_deref().map(Arc::as_ref));
        // EXEC's keys are gone once it has run, so both moments are judged by those seen here.
        let fault_keys = self
            .node
            .interests
            .any(Interest::INTERCEPTED)
            .then(|| OwnedArgs::new(&self.session.keys_of(row, args)));
        if let Some(keys) = &fault_keys
            && !matches!(self.state, State::Cleared)
            && let Some(pending) =
                self.consult_faults(Moment::Before, row, args, &keys.args(), script)
        {
            self.state = State::AwaitingRequest { row, request: OwnedArgs::new(args), wire_bytes };
            return Progress::Intercepted(pending);
        }
        self.output.reply.bytes_max = self.reply_bytes_max();
        if !dispatch::run(&self.node, &mut self.session, &admitted, args, &mut self.output.reply) {
            return Progress::Stalled(None);
        }
        self.activity.last_command = Some(row.name);
        self.activity.commands += 1;
        if self.output.reply.overflowed() {
            self.close_for_output();
            return Progress::Done(None);
        }
        Progress::Done(match self.session.effect.take() {
            None => self.finish(row, args, fault_keys.as_ref(), script),
            Some(effect) => self.carry_out(effect, row, args, now),
        })
    }

    #[cold]
    fn carry_out(
        &mut self,
        effect: Effect,
        row: &'static Row,
        args: &[&[u8]],
        now: Instant,
    ) -> Option<Pending> {
        match effect {
            Effect::Blocked => {
                self.output.drop_withheld();
                self.state = State::Blocked { row, request: OwnedArgs::new(args) };
            }
            Effect::Delayed(span) => {
                self.state = State::Delayed {
                    row,
                    request: OwnedArgs::new(args),
                    until: span.map(|span| now + span),
                };
            }
            Effect::Control(request) => {
                self.state = State::AwaitingReply;
                return Some(self.control.clone().execute(request));
            }
            Effect::Quit => {
                self.release_reply();
                self.state = State::Closing;
            }
            Effect::Shutdown => {
                self.control.shut_down();
                self.state = State::Closing;
            }
        }
        None
    }

    /// The reply to the request that was blocked or delayed is now the one withheld.
    pub(super) fn finish_waiting(&mut self) -> Option<Pending> {
        let (State::Blocked { row, request } | State::Delayed { row, request, .. }) = &self.state
        else {
            unreachable!("only a waiter is sent an answer")
        };
        let has_faults = self.node.interests.any(Interest::INTERCEPTED);
        let keys = has_faults.then(|| OwnedArgs::new(&self.session.keys_of(row, &request.args())));
        self.finish(row, &[], keys.as_ref(), None)
    }

    #[inline(always)]
    fn finish(
        &mut self,
        row: &Row,
        args: &[&[u8]],
        fault_keys: Option<&OwnedArgs>,
        script: Option<&Script>,
    ) -> Option<Pending> {
        if let Some(keys) = fault_keys
            && let Some(pending) =
                self.consult_faults(Moment::After, row, args, &keys.args(), script)
        {
            self.state = State::AwaitingReply;
            return Some(pending);
        }
        if !matches!(self.state, State::Ready) {
            self.state = State::Ready;
        }
        self.release_reply();
        None
    }

    #[cold]
    fn consult_faults(
        &self,
        moment: Moment,
        row: &Row,
        args: &[&[u8]],
        keys: &[&[u8]],
        script: Option<&Script>,
    ) -> Option<Pending> {
        let is_unknown_script = row.flags.contains(Flags::SCRIPT_SHA) && script.is_none();
        let name = args.get(1).filter(|_| row.flags.contains(Flags::FUNCTION_NAME));
        let function = name.and_then(|name| self.node.functions.get(name));
        let library = function.as_ref().map(|function| &function.library.source[..]);
        let request = RequestInfo {
            node: self.node.number,
            db: self.session.db,
            command: row.name,
            keys,
            script: script.map(Script::source).or(library),
            function: function.as_ref().map(|function| &function.declaration().name[..]),
            client_name: &self.session.name,
        };
        if self.node.interests.any(Interest::STAGED) {
            let (client, in_transaction) =
                (&self.session.client, self.session.transaction.is_some());
            let staged = StagedRequest {
                info: &request,
                args,
                client,
                sender: self.session.sender.as_deref(),
                in_transaction,
                is_unknown_script,
            };
            if let Some(pending) = self.control.clone().stage(moment, &staged) {
                return Some(pending);
            }
        }
        // The client will send an unknown script again, whole, and the rule is meant for that.
        if row.group == Group::Yard || is_unknown_script {
            return None;
        }
        self.control.clone().intercept(moment, &request)
    }

    /// Lets the withheld reply go out, unless `CLIENT REPLY` has said not to.
    #[inline]
    pub(super) fn release_reply(&mut self) {
        match self.session.replies {
            Replies::On => return self.output.release(),
            Replies::Off => {}
            Replies::Skip(..=1) => self.session.replies = Replies::On,
            Replies::Skip(left) => self.session.replies = Replies::Skip(left - 1),
        }
        self.output.drop_withheld();
    }
}

/// A web page can make a browser send these to a local port, with commands in the body.
fn is_http(word: &[u8]) -> bool {
    word.eq_ignore_ascii_case(b"post") || word.eq_ignore_ascii_case(b"host:")
}
