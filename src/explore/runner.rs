//! What the search needs of whoever runs the command, and what it gives back.

use std::sync::Arc;
use std::time::Duration;

use super::stage::{Clock, Stage};
use crate::audit::Auditor;
use crate::audit::report::{CommandEnd, Report};

pub trait Runner {
    fn clock(&self) -> Clock;

    /// Runs the command once, against a new, audited server that has this stage.
    fn run(&mut self, stage: &Arc<Stage>, order: &RunOrder<'_>) -> Result<RunEnd, Stop>;
}

pub struct RunOrder<'a> {
    /// A few words for the line of progress.
    pub purpose: &'a str,
    /// As far as is known, with this one. `None` before there is a plan.
    pub runs_left: Option<usize>,
    /// It is ended once this long has passed with no mishap to wait for.
    pub time_limit: Option<Duration>,
    /// The user wants to see it, as under `--replay`.
    pub shows_output: bool,
}

pub struct RunEnd {
    pub status: u8,
    /// It was ended at its time limit.
    pub is_overdue: bool,
    pub elapsed: Duration,
    pub auditor: Auditor,
    /// The file that has what the command wrote.
    pub output: Option<String>,
}

impl RunEnd {
    pub fn has_failed(&self) -> bool {
        self.status != 0 || self.is_overdue
    }

    pub fn report(&self) -> Report {
        self.auditor.final_report(Some(CommandEnd { status: self.status }))
    }

    /// A sentence that says where its output is, if anywhere.
    pub(super) fn whereabouts(&self) -> String {
        self.output.as_ref().map(|path| format!(" Its output is in {path}.")).unwrap_or_default()
    }
}

/// Why there are no more runs.
#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    Budget,
    Signal(i32),
    Error(String),
}

pub struct Exploration {
    /// The first run's, with all that the others found.
    pub report: Report,
    pub first_run: RunEnd,
    pub stop: Option<Stop>,
    /// The output of each run whose failure or hang is reported.
    pub failures: Vec<String>,
}
