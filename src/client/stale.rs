//! Requests that were waiting their turn when `YARD.RESET` ended their test. They must not run in
//! the next one.

use std::time::Instant;

use super::buffers::Input;
use super::state::{Core, State};
use crate::command::{Error, dispatch, table};
use crate::node::sender::Sender;

const STALE: Error =
    Error::new("ERR the request was still waiting its turn at YARD.RESET, and has not run");

/// Positions count the bytes that the client has sent.
#[derive(Default)]
pub struct StaleRequests {
    resets_seen: u64,
    /// The end of the input that was held up when the client last ran; else 0.
    held_up_to: u64,
    pub refused_to: u64,
}

impl StaleRequests {
    #[inline]
    pub(super) fn notice_reset(&mut self, core: &mut Core, now: Instant) {
        let resets = core.node.resets.get();
        if std::mem::replace(&mut self.resets_seen, resets) != resets {
            self.refused_to = self.refused_to.max(self.held_up_to);
            if let State::Delayed { until, .. } = &mut core.state {
                *until = Some(now);
            }
        }
    }

    #[inline]
    pub(super) fn note_held_up_input(&mut self, core: &Core, input: &Input) {
        let is_held_up = match core.state {
            State::Blocked { .. } | State::AwaitingRequest { .. } => true,
            // Without a reply it waits on its own control request, which may be the reset.
            State::AwaitingReply => core.output.withheld_bytes() > 0,
            _ => core.activity.is_delayed,
        };
        let end = input.position() + input.unread().len() as u64;
        self.held_up_to = if is_held_up { end } else { 0 };
    }
}

impl Core {
    #[cold]
    pub(super) fn refuse_stale(&mut self, args: &[&[u8]]) {
        if !args.is_empty() && !Sender::is_named_by(args) {
            self.output.withhold();
            let row = table::resolve(args).ok();
            dispatch::refuse(&self.node, &mut self.session, row, STALE, &mut self.output.reply);
            self.state = State::Ready;
            self.release_reply();
        }
    }
}
