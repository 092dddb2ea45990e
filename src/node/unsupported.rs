//! How often clients have sent each command that lockyard lacks, so that a run can end by saying so.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// The names of modules' commands are the clients' to choose.
const NAMES_MAX: usize = 256;

/// One for all the nodes of all a server's yards.
#[derive(Default)]
pub struct UnsupportedCommands(Mutex<BTreeMap<String, u64>>);

impl UnsupportedCommands {
    pub fn count(&self, name: String) {
        let mut counts = self.0.lock();
        if counts.len() < NAMES_MAX || counts.contains_key(&name) {
            *counts.entry(name).or_default() += 1;
        }
    }

    /// The most frequent first.
    pub fn counts(&self) -> Vec<(String, u64)> {
        let mut counts: Vec<_> = self.0.lock().clone().into_iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        counts
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
