//! Where a connection stands between two runs.

use std::sync::Arc;
use std::time::Instant;

use super::buffers::Output;
use crate::command::dispatch::session::Session;
use crate::command::table::Row;
use crate::node::Node;
use crate::node::clients::Activity;
use crate::node::control::{Control, Pending};
use crate::resp::OwnedArgs;

pub enum Step {
    /// Nothing to do until there is input, a wake, or one of these.
    Wait { until: Option<Instant>, stall_generation: Option<u64> },
    /// There is more to do, after others have had a turn.
    Yield,
    /// Await this, and give its resolution to `Client::resume`.
    Await(Pending),
    /// Send the output, then close.
    Close,
}

impl Step {
    pub(super) const IDLE: Self = Self::Wait { until: None, stall_generation: None };
}

/// Asked before each request, and so given a tag that is quick to read.
#[repr(u8)]
pub enum State {
    Ready,
    /// The fault rules have had their say on the next request.
    Cleared,
    /// Among the node's waiters.
    Blocked {
        row: &'static Row,
        request: OwnedArgs,
    },
    /// The reply is withheld until then, or for good.
    Delayed {
        row: &'static Row,
        request: OwnedArgs,
        until: Option<Instant>,
    },
    /// A fault rule has the next request, which is this long.
    AwaitingRequest {
        row: &'static Row,
        request: OwnedArgs,
        wire_bytes: usize,
    },
    /// The yard will give the reply, or a fault rule has it.
    AwaitingReply,
    Closing,
}

/// All but the input, which requests borrow from.
pub struct Core {
    pub node: Arc<Node>,
    pub control: Arc<dyn Control>,
    pub session: Session,
    pub output: Output,
    pub state: State,
    pub activity: Activity,
    pub over_limit: OverLimit,
}

/// Since when the unsent output has been over each limit.
#[derive(Default)]
pub struct OverLimit {
    pub hard_since: Option<Instant>,
    pub soft_since: Option<Instant>,
}

impl OverLimit {
    /// The client has read something. Says whether its requests were waiting for that.
    pub fn note_read(&mut self) -> bool {
        self.hard_since.take().is_some()
    }
}

impl Core {
    /// Answers a protocol error or a passed limit, after which the input cannot be followed.
    pub fn fail(&mut self, reason: &[u8]) -> Step {
        self.output.drop_withheld();
        self.output.reply.error([b"ERR Protocol error: ", reason].concat());
        self.node.stats.count_error(b"ERR ");
        self.state = State::Closing;
        Step::Close
    }
}

/// Also after a panic, so that one client's end never leaves others waiting on it.
impl Drop for Core {
    fn drop(&mut self) {
        let client = self.session.client.clone();
        client.close();
        self.node.waiters.claim(client.id);
        self.session.withdraw(&self.node);
        self.node.clients.remove(client.id);
    }
}
