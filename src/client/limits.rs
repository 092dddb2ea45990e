//! How much a client may leave unread or unfinished, and for how long it may be idle.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::buffers::Output;
use super::state::{Core, State, Step};
use crate::config::OutputLimit;

/// All that a client may have sent but not had run, before it has logged in.
const INPUT_BYTES_BEFORE_AUTH: usize = 1024 * 1024;
/// Past its hard limit, a client's requests wait for it to read. This long without, it is closed.
const READ_PATIENCE: Duration = Duration::from_secs(1);

/// When a limit that has been passed since `since` runs out of patience.
fn due(
    since: &mut Option<Instant>,
    is_over: bool,
    now: Instant,
    patience: Duration,
) -> Option<Instant> {
    *since = is_over.then(|| since.unwrap_or(now));
    since.and_then(|since| since.checked_add(patience))
}

fn exceeds(bytes: usize, limit: usize) -> bool {
    limit != 0 && bytes > limit
}

impl Core {
    #[inline]
    fn output_limit(&self) -> &OutputLimit {
        let config = &self.session.config;
        if self.session.is_subscriber() { &config.subscriber_output } else { &config.normal_output }
    }

    #[inline]
    pub(super) fn is_over_output_limit(&self) -> bool {
        exceeds(self.output.unsent_bytes(), self.output_limit().hard_bytes)
    }

    /// One reply may be as large as the limit and the largest value together.
    #[inline]
    pub(super) fn reply_bytes_max(&self) -> usize {
        let config = &self.session.config;
        match config.normal_output.hard_bytes {
            0 => usize::MAX,
            limit => limit
                .saturating_add(config.argument_bytes_max)
                .saturating_add(self.output.reply.len()),
        }
    }

    /// Turns `step` into a close if a limit has been passed, or has it end when one would be.
    #[inline]
    pub(super) fn enforce_limits(&mut self, step: Step, input_bytes: usize, now: Instant) -> Step {
        let (limit, unsent) = (*self.output_limit(), self.output.unsent_bytes());
        let config = &self.session.config;
        self.session.client.push_bytes_max.store(limit.hard_bytes, Ordering::Relaxed);
        let input_max = if self.session.is_authenticated() {
            config.input_bytes_max
        } else {
            INPUT_BYTES_BEFORE_AUTH
        };
        if matches!(step, Step::Wait { .. })
            && input_bytes + self.session.queued_bytes() > input_max
        {
            self.node.stats.input_limit_disconnections.add(1);
            tracing::warn!(
                "closed {}: over {input_max} bytes of pending requests",
                self.session.client.origin.address
            );
            return self.fail(b"pending requests exceed client-query-buffer-limit");
        }
        // Publishers cannot be made to wait for a subscriber.
        let is_pushed_to = self.session.is_subscriber() || self.session.is_monitor;
        let patience = if is_pushed_to { Duration::ZERO } else { READ_PATIENCE };
        let hard =
            due(&mut self.over_limit.hard_since, exceeds(unsent, limit.hard_bytes), now, patience);
        let soft = due(
            &mut self.over_limit.soft_since,
            exceeds(unsent, limit.soft_bytes),
            now,
            limit.soft_period,
        );
        let may_idle =
            config.idle_timeout.is_zero() || is_pushed_to || !matches!(self.state, State::Ready);
        let last_request = self.activity.last_active.unwrap_or(self.session.client.connected);
        let last_active = if unsent > 0 { now } else { last_request };
        let idle = if may_idle { None } else { last_active.checked_add(config.idle_timeout) };
        if [hard, soft].into_iter().flatten().any(|due| due <= now) {
            self.close_for_output();
            return Step::Close;
        }
        match step {
            Step::Wait { stall_generation: None, .. } if idle.is_some_and(|due| due <= now) => {
                Step::Close
            }
            Step::Wait { until, stall_generation } => {
                let idle = idle.filter(|_| stall_generation.is_none());
                Step::Wait {
                    until: [until, hard, soft, idle].into_iter().flatten().min(),
                    stall_generation,
                }
            }
            step => step,
        }
    }

    pub(super) fn close_for_output(&mut self) {
        self.node.stats.output_limit_disconnections.add(1);
        tracing::warn!(
            "closed {}: past client-output-buffer-limit",
            self.session.client.origin.address
        );
        self.abort();
    }

    /// Closes without sending what is unsent.
    pub(super) fn abort(&mut self) {
        self.output = Output::new();
        self.session.client.close();
        if !matches!(self.state, State::Blocked { .. }) {
            self.state = State::Closing;
        }
    }
}
