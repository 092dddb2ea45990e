//! Printing findings while a watch goes on.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::audit::report::Finding;
use crate::watch::Watcher;

const INTERVAL: Duration = Duration::from_secs(1);
/// Looking may take one part in this of the time.
const TIME_SHARE: u32 = 50;
/// A holder whose lease has ended may still come back, and has then overrun it and not leaked it.
const LEAK_PATIENCE: Duration = Duration::from_secs(30);

type FindingId = (&'static str, String);

pub struct Progress {
    next_look: Instant,
    /// When each was first there. The next few steps may yet clear it.
    unprinted: HashMap<FindingId, Instant>,
    printed: HashSet<FindingId>,
}

impl Progress {
    pub fn new() -> Self {
        let (unprinted, printed) = Default::default();
        Self { next_look: Instant::now() + INTERVAL, unprinted, printed }
    }

    /// Call it as often as you like.
    pub fn print_new_findings(&mut self, watcher: &Watcher) {
        let now = Instant::now();
        if now < self.next_look {
            return;
        }
        let report = watcher.report(None);
        let earlier = std::mem::take(&mut self.unprinted);
        for finding in report.failing() {
            let id = (finding.rule.name, finding.pattern.clone());
            let since = earlier.get(&id).copied().unwrap_or(now);
            if now - since < patience(finding) {
                self.unprinted.insert(id, since);
            } else if self.printed.insert(id.clone()) {
                let _ = io::stderr().write_all(format!("{finding}\n").as_bytes());
            }
        }
        self.next_look = Instant::now() + INTERVAL.max(now.elapsed() * TIME_SHARE);
    }
}

fn patience(finding: &Finding) -> Duration {
    if finding.rule.answers_to("leaked-lock") { LEAK_PATIENCE } else { INTERVAL }
}
