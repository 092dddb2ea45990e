//! The state machine: it takes requests from the input in batches, and says what it waits for.

use std::sync::Arc;
use std::time::Instant;

use prefetch_index::prefetch_index;

use super::buffers::{Input, Output};
use super::prefetch::Prefetcher;
use super::request::Progress;
use super::stale::StaleRequests;
use super::state::{Core, State, Step};
use crate::command::dispatch::audit;
use crate::command::dispatch::session::Session;
use crate::command::dispatch::{blocked, permission};
use crate::node::Node;
use crate::node::acl::{DeniedAttempt, Reason};
use crate::node::clients::{Activity, ClientHandle, Mail};
use crate::node::control::{Control, Resolution};
use crate::node::interest::Interest;
use crate::node::topology::ListenerRole;
use crate::os;
use crate::resp::{FewWords, Parser, RequestLimits};
use crate::store::ShardSet;

/// A connection's turn ends after this many requests, or this much new output.
const BATCH_REQUESTS: usize = 256;
const BATCH_OUTPUT_BYTES: usize = 256 * 1024;
/// At most so many quick requests see the same time. One that may be slow moves it on by itself.
const REQUESTS_PER_CLOCK_READING: usize = 32;

pub struct Client {
    parser: Parser,
    input: Input,
    stale: StaleRequests,
    core: Core,
}

impl Client {
    pub(super) fn new(
        node: Arc<Node>,
        control: Arc<dyn Control>,
        client: Arc<ClientHandle>,
        role: ListenerRole,
    ) -> Self {
        let session = Session::new(&node, client, role);
        let core = Core {
            node,
            control,
            session,
            output: Output::new(),
            state: State::Ready,
            activity: Activity::default(),
            over_limit: Default::default(),
        };
        Self { parser: Parser::default(), input: Input::default(), stale: Default::default(), core }
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.core.node
    }

    pub fn handle(&self) -> &Arc<ClientHandle> {
        &self.core.session.client
    }

    /// Starts loading what a turn uses on the heap.
    #[inline]
    pub fn prefetch(&self) {
        os::prefetch::<ClientHandle>(self.handle());
        prefetch_index(self.core.output.reply.bytes(), 0);
    }

    /// The client has proved that it has a certificate with this common name.
    pub fn show_certificate(&mut self, name: &[u8]) {
        let Core { node, session, .. } = &mut self.core;
        if !session.config.tls.certificate_names_user {
            return;
        }
        if let Some(user) = node.users.get(name).filter(|user| user.enabled) {
            return session.log_in(node, &user);
        }
        let (object, user) = (name.into(), name.into());
        let attempt =
            DeniedAttempt { reason: Reason::Certificate, context: "toplevel", object, user };
        permission::log(node, session, attempt, "NULL");
    }

    /// Append to this. It has room for a read.
    pub fn input(&mut self) -> &mut Vec<u8> {
        self.input.with_room()
    }

    /// A read has found nothing.
    pub fn await_input(&mut self) {
        self.input.pass_on_buffer();
    }

    /// The other end will send no more. What it has sent still runs, but it waits for nothing.
    pub fn end_input(&mut self) {
        self.input.ended = true;
    }

    pub fn input_has_ended(&self) -> bool {
        self.input.ended
    }

    pub fn output(&self) -> &[u8] {
        self.core.output.sendable()
    }

    /// Whether sending that much lets it go on with requests that it had stopped at.
    pub fn mark_sent(&mut self, bytes: usize) -> bool {
        self.core.output.mark_sent(bytes);
        self.core.over_limit.note_read()
    }

    /// Whether it has stopped at a limit on its output.
    pub fn is_waiting_to_be_read(&self) -> bool {
        self.core.is_over_output_limit()
    }

    /// `now` must have been read since the input arrived. `has_hung_up` is asked before a blocked
    /// client takes its answer, since a lock must not go to a client that left.
    pub fn run(&mut self, now: Instant, has_hung_up: &dyn Fn() -> bool) -> Step {
        self.core.activity.is_delayed = false;
        self.stale.notice_reset(&mut self.core, now);
        let step = self.run_batch(now, has_hung_up);
        let core = &mut self.core;
        core.activity = Activity {
            is_delayed: core.activity.is_delayed || matches!(core.state, State::Delayed { .. }),
            input_bytes: self.input.unread().len(),
            output_bytes: core.output.unsent_bytes(),
            ..core.session.activity(core.activity)
        };
        core.session.client.details.lock().activity = core.activity;
        self.stale.note_held_up_input(core, &self.input);
        self.core.enforce_limits(step, self.input.unread().len() + self.parser.heap_bytes(), now)
    }

    fn run_batch(&mut self, now: Instant, has_hung_up: &dyn Fn() -> bool) -> Step {
        let core = &mut self.core;
        let stall_generation = Some(core.node.stalled.generation());
        let output_before = core.output.unsent_bytes();
        let (mut prefetcher, mut few_words) = (Prefetcher::default(), FewWords::default());
        for index in 0..BATCH_REQUESTS {
            core.session.refresh_config(&core.node);
            if let Some(step) = core.settle(now, self.input.ended, has_hung_up) {
                return step;
            }
            if core.output.unsent_bytes() > output_before + BATCH_OUTPUT_BYTES {
                break;
            }
            if core.is_over_output_limit() {
                return Step::IDLE;
            }
            prefetcher.stay_ahead(&self.input, &core.node.store, core.session.db);
            let limits = RequestLimits {
                argument_bytes: core.session.config.argument_bytes_max,
                authenticated: core.session.is_authenticated(),
            };
            let words = (&mut few_words, &mut Vec::new());
            let request = match self.parser.parse(self.input.unread(), limits, words) {
                Ok(Some(request)) => request,
                Ok(None) if self.input.ended => return Step::Close,
                Ok(None) => return Step::IDLE,
                Err(error) => return core.fail(&error.to_bytes()),
            };
            if index % REQUESTS_PER_CLOCK_READING == 0 {
                core.node.clock.catch_up(if index == 0 { now } else { Instant::now() });
            }
            core.activity.last_active = Some(now);
            let wire_bytes = request.wire_bytes;
            let progress = if self.input.position() < self.stale.refused_to {
                core.refuse_stale(request.args);
                Progress::Done(None)
            } else {
                core.handle(request.args, wire_bytes, now)
            };
            match progress {
                Progress::Done(pending) => {
                    self.input.consume(wire_bytes);
                    core.session.forget_sender();
                    if let Some(pending) = pending {
                        return Step::Await(pending);
                    }
                }
                Progress::SenderNoted => self.input.consume(wire_bytes),
                Progress::Intercepted(pending) => return Step::Await(pending),
                Progress::Stalled(until) => return Step::Wait { until, stall_generation },
            }
        }
        Step::Yield
    }

    pub fn resume(&mut self, resolution: Resolution) {
        let core = &mut self.core;
        let state = std::mem::replace(&mut core.state, State::Ready);
        match (resolution, state) {
            (Resolution::Proceed, State::AwaitingRequest { .. }) => core.state = State::Cleared,
            (Resolution::Proceed, _) => core.release_reply(),
            (Resolution::Answer(answer), state) => {
                if let State::AwaitingRequest { row, request, wire_bytes } = state {
                    self.input.consume(wire_bytes);
                    audit::rejected(&core.node, &mut core.session, row, &request.args(), &answer);
                    core.session.note_refused(&core.node, Some(row));
                    core.session.forget_sender();
                }
                core.output.drop_withheld();
                core.output.withhold();
                core.output.reply.raw(&answer);
                core.release_reply();
            }
            (Resolution::Disconnect, _) => {
                core.output.drop_withheld();
                core.state = State::Closing;
            }
        }
    }

    /// Gives up the client's place among the waiters, and any lock that came too late for it to
    /// hear of. False if that needs a shard that a long script holds: try again with the stalled requests.
    pub fn leave(&mut self) -> bool {
        let Core { node, session, state, .. } = &mut self.core;
        session.client.close();
        let State::Blocked { row, request } = state else { return true };
        let (waiter, args) = (node.waiters.claim(session.client.id), request.args());
        let shards = if waiter.is_some() { ShardSet::NONE } else { row.keys.shards(&args) };
        let Some(mut keys) = node.lock(shards) else { return false };
        keys.db = session.db;
        match waiter {
            Some(waiter) => blocked::time_out(node, &mut keys, &waiter),
            None => blocked::take_back_grant(node, &mut keys, &session.client, &args),
        }
        blocked::serve_ready(node, &mut keys);
        true
    }
}

impl Core {
    /// Takes in mail, and finishes a request that was waiting. `None` if the next may start.
    #[inline]
    fn settle(
        &mut self,
        now: Instant,
        input_ended: bool,
        has_hung_up: &dyn Fn() -> bool,
    ) -> Option<Step> {
        if (!matches!(self.state, State::Ready) || self.session.client.is_closed())
            && let Some(step) = self.settle_state(now, input_ended)
        {
            return Some(step);
        }
        if self.session.client.has_mail()
            && !self.node.interests.any(Interest::NODE_PAUSED)
            && let Some(step) = self.read_mail(now, has_hung_up)
        {
            return Some(step);
        }
        (!matches!(self.state, State::Ready | State::Cleared)).then_some(Step::IDLE)
    }

    #[cold]
    fn settle_state(&mut self, now: Instant, input_ended: bool) -> Option<Step> {
        let is_waiting = matches!(self.state, State::Blocked { .. } | State::Delayed { .. });
        match self.state {
            // It hears how its own control request ended, even one that drops it.
            State::AwaitingReply if self.output.withheld_bytes() == 0 => Some(Step::IDLE),
            State::Closing => Some(Step::Close),
            _ if self.session.client.is_closed() || (is_waiting && input_ended) => {
                Some(Step::Close)
            }
            State::AwaitingReply => Some(Step::IDLE),
            State::Delayed { until, .. } if until.is_none_or(|until| now < until) => {
                Some(Step::Wait { until, stall_generation: None })
            }
            State::Delayed { .. } => self.finish_waiting().map(Step::Await),
            _ => None,
        }
    }

    #[inline(never)]
    fn read_mail(&mut self, now: Instant, has_hung_up: &dyn Fn() -> bool) -> Option<Step> {
        let (mut mail, mut step) = (self.session.client.take_mail().into_iter(), None);
        while step.is_none() {
            match mail.next()? {
                Mail::Push(bytes) => self.output.reply.raw(&bytes),
                // Asked with the answer in hand, so that no close before the grant is missed.
                answer if has_hung_up() => {
                    self.session.client.put_back(vec![answer]);
                    return Some(Step::Close);
                }
                Mail::Answer(answer) => {
                    self.activity.last_active = Some(now);
                    self.output.withhold();
                    self.output.reply.raw(&answer);
                    step = self.finish_waiting().map(Step::Await);
                }
            }
        }
        // A fault rule has the answer, and what came after it stays behind it.
        self.session.client.put_back(mail.collect());
        step
    }
}
