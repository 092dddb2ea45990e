//! The detections that tests have been failed for, so that the run need not fail for them too.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::test::FoldKey;

/// A runner soon comes back to a test that it runs again.
const FAILURES_KEPT: usize = 1000;

#[derive(Clone, Default)]
pub struct Explained {
    counts: IndexMap<FoldKey, u64, RandomState>,
    /// What the latest tests added to `counts`, by their names.
    by_test: VecDeque<(Arc<str>, FoldKey, u64)>,
}

impl Explained {
    /// How many detections of this kind a test has been failed for.
    pub fn count(&self, fold: &FoldKey) -> u64 {
        self.counts.get(fold).copied().unwrap_or(0)
    }

    pub fn add(&mut self, test: Option<&Arc<str>>, fold: &FoldKey, count: u64) {
        *self.counts.entry(fold.clone()).or_default() += count;
        self.by_test.extend(test.map(|test| (test.clone(), fold.clone(), count)));
        if self.by_test.len() > FAILURES_KEPT {
            self.by_test.pop_front();
        }
    }

    /// A runner that retries this test now forgets its failures, so they are left to fail the run.
    pub fn note_pass(&mut self, test: &str) {
        self.by_test.retain(|(failed, fold, count)| {
            let is_retried = **failed == *test;
            if is_retried {
                self.counts[fold] -= count;
            }
            !is_retried
        });
    }
}
