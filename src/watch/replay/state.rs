//! What a replay keeps from step to step, and within one.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::audit::YardAudit;
use crate::audit::report::Unseen;
use crate::node::unsupported::UnsupportedCommands;
use crate::resp::{Protocol, Reply};
use crate::watch::knowledge::Knowledge;
use crate::watch::scripts::Scripts;
use crate::watch::shadow::Shadow;

/// For all the commands of one step.
pub const REPLY_BYTES_MAX: usize = 16 * 1024 * 1024;
/// For all nodes together, though each gets the least.
const SHADOW_BYTES_MAX: usize = 64 * 1024 * 1024;
const SHADOW_BYTES_MIN: usize = 16 * 1024 * 1024;

/// What the replays of all nodes add to.
#[derive(Default)]
pub struct Counts {
    pub commands: u64,
    pub unseen: Unseen,
    pub unsupported: UnsupportedCommands,
}

pub struct Replay {
    pub(super) node: usize,
    /// It is one of Redlock's.
    pub(super) is_one_of_several: bool,
    /// The most that the shadow may hold.
    pub(super) bytes_max: usize,
    pub(super) audit: Arc<YardAudit>,
    pub(super) shadow: Shadow,
    pub(super) knowledge: Knowledge,
    pub(super) scripts: Scripts,
    /// By database and key.
    pub(super) handovers: HashMap<(usize, Vec<u8>), Handover>,
    /// For the step under way.
    pub(super) replies: Reply,
    pub(super) outcomes: Vec<Outcome>,
    pub(super) has_missed_evidence: bool,
}

/// A lock whose lease has ended, and that one of its rivals may have won since.
pub struct Handover {
    /// The token of the holder whose lease that was.
    pub(super) holder: Vec<u8>,
    pub(super) deadline_ms: i64,
    /// A hash of each one's token.
    pub(super) rivals: Vec<u64>,
}

/// What came of one command of a step.
#[derive(Clone, Default)]
pub struct Outcome {
    /// Empty if it was not run.
    pub(super) reply: Range<usize>,
    /// The deadline of a hash that it wrote to.
    pub(super) deadline_ms: Option<i64>,
    /// It changed a key that was there, or made one on a condition.
    pub(super) needs_context: bool,
}

/// A key with its database.
pub type Key<'s> = (usize, &'s [u8]);

/// What is not certain in one step.
#[derive(Default)]
pub struct Doubts<'s> {
    pub(super) hidden: HashSet<Key<'s>>,
    /// Those of them that the auditor may know of.
    pub(super) to_forget: Vec<Key<'s>>,
    pub(super) presumed: Vec<Key<'s>>,
    pub(super) has_unknown_key: bool,
    pub(super) is_near_deadline: bool,
}

impl<'s> Doubts<'s> {
    pub fn hide(&mut self, key: Key<'s>, was_known: bool) {
        if self.hidden.insert(key) && was_known {
            self.to_forget.push(key);
        }
    }
}

impl Replay {
    pub fn new(node: usize, nodes: usize, is_cluster: bool, audit: Arc<YardAudit>) -> Self {
        let mut replies = Reply::new(Protocol::Resp2);
        replies.bytes_max = REPLY_BYTES_MAX;
        Self {
            node,
            is_one_of_several: nodes > 1 && !is_cluster,
            bytes_max: (SHADOW_BYTES_MAX / nodes).max(SHADOW_BYTES_MIN),
            shadow: Shadow::new(node, audit.clone()),
            audit,
            knowledge: Knowledge::new(false),
            scripts: Scripts::default(),
            handovers: HashMap::default(),
            replies,
            outcomes: Vec::new(),
            has_missed_evidence: false,
        }
    }
}
