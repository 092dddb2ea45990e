//! What `YARD.TEST END EXPLAIN` answers: why one test fails, in full.

use super::model::{Finding, Traffic};
use super::snapshot::Snapshot;
use super::whole::Report;

/// A runner shows the whole text as the failure's message. Each of the rest gets one line.
const FINDINGS_IN_FULL_MAX: usize = 5;
const LINES_MAX: usize = 20;

#[derive(Default)]
pub struct TestFailures {
    /// Of a run in which only this test's failing detections were made, if it has any.
    pub findings: Option<Snapshot>,
    /// What it staged or expected in vain, a sentence each.
    pub unmet: Vec<String>,
}

impl TestFailures {
    pub fn explain(self) -> Option<String> {
        let report =
            self.findings.map(|found| Report::new(found, Traffic::default(), &Default::default()));
        let mut findings = report.iter().flat_map(Report::failing).map(|finding| Finding {
            headline_test: finding.tests.first().cloned(),
            ..finding.clone()
        });
        let mut parts: Vec<_> =
            findings.by_ref().take(FINDINGS_IN_FULL_MAX).map(|one| one.to_string()).collect();
        let mut lines = findings.map(|finding| finding.headline()).chain(self.unmet);
        parts.extend(lines.by_ref().take(LINES_MAX));
        parts.extend(Some(lines.count()).filter(|more| *more > 0).map(|n| format!("and {n} more")));
        (!parts.is_empty()).then(|| parts.join("\n").trim_end().into())
    }
}
