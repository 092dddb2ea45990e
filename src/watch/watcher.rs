//! One audit of another server: a replay for each of its nodes, and the report.

use std::sync::Arc;

use super::replay::{Counts, Replay};
use super::step::Step;
use crate::audit::report::{CommandEnd, Refused, Report, Unseen};
use crate::audit::{Auditor, YardAudit};
use crate::config::AuditOptions;

pub struct Watcher {
    auditor: Auditor,
    audit: Arc<YardAudit>,
    pub(super) replays: Vec<Replay>,
    pub(super) counts: Counts,
}

impl Watcher {
    /// Fails on an option that cannot be read, and on a report that could not be written.
    pub fn auditor(options: &AuditOptions) -> Result<Auditor, String> {
        let auditor = Auditor::new(options, Arc::default())?;
        auditor.hide_values();
        Ok(auditor)
    }

    /// Several nodes are a cluster's masters, or else Redlock's. Nothing is known of their keys.
    pub fn new(auditor: Auditor, nodes: usize, is_cluster: bool) -> Self {
        let audit = auditor.open_yard(None, if is_cluster { 1 } else { nodes });
        let replay = |node| Replay::new(node, nodes, is_cluster, audit.clone());
        Self {
            replays: (0..nodes).map(replay).collect(),
            auditor,
            audit,
            counts: Counts::default(),
        }
    }

    pub(super) fn step(&mut self, node: usize, step: &Step) {
        self.replays[node].step(step, &mut self.counts);
    }

    pub(super) fn gap(&mut self, node: usize) {
        self.replays[node].gap(&mut self.counts);
    }

    /// A lock that is still held may yet be released.
    pub fn report(&self, command: Option<CommandEnd>) -> Report {
        self.complete(Report { command, ..self.auditor.report_so_far() })
    }

    /// A lock that is still held has leaked, unless one of these took it: each a node and a client's id.
    pub(super) fn final_report(&self, command: CommandEnd, connected: &[(usize, u64)]) -> Report {
        self.audit.stop_awaiting(connected);
        self.complete(self.auditor.final_report(Some(command)))
    }

    fn complete(&self, mut report: Report) -> Report {
        let Counts { commands, unseen, unsupported } = &self.counts;
        let unsupported = unsupported.counts().into_iter();
        let unsupported = unsupported.map(|(command, count)| Refused { command, count }).collect();
        report.traffic.commands = *commands;
        report.unseen = Some(Unseen { unsupported, ..unseen.clone() });
        report
    }
}
