//! What the auditor knew at one moment. A report is made from it, while the run goes on.

use foldhash::HashMap;

use crate::audit::event::YardId;
use crate::audit::findings::Findings;
use crate::audit::history::History;
use crate::audit::recognize::Patterns;
use crate::audit::state::NotFollowed;
use crate::config::FailOn;

#[derive(Default)]
pub struct Snapshot {
    pub findings: Findings,
    pub patterns: Patterns,
    pub history: History,
    /// The time in each yard that is open.
    pub clocks: HashMap<YardId, i64>,
    pub not_followed: NotFollowed,
    /// Those that ended a step.
    pub commands: u64,
    pub steps: u64,
    pub fail_on: FailOn,
    pub hides_values: bool,
}
