//! What could not be judged of a server that was watched from outside.

use serde::Serialize;

use super::model::Refused;
use crate::audit::text::counted;

/// The rest are in the JSON report.
const COMMANDS_NAMED_MAX: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Unseen {
    /// Steps on a key whose value was not known.
    pub unknown_steps: u64,
    /// Steps on a key so near its deadline that it may or may not have been there.
    pub deadline_steps: u64,
    /// Scripts, transactions and lines that were not seen whole.
    pub cut_steps: u64,
    /// Times that lines were missed.
    pub gaps: u64,
    /// Holders that were no longer followed, for any of these reasons.
    pub holders: u64,
    /// Commands that the server ran and lockyard lacks.
    pub unsupported: Vec<Refused>,
}

impl Unseen {
    pub(super) fn phrases(&self) -> Vec<String> {
        let names =
            self.unsupported.iter().take(COMMANDS_NAMED_MAX).map(|one| one.command.as_str());
        let more = (self.unsupported.len() > COMMANDS_NAMED_MAX).then_some("…");
        let lacked =
            format!("that lockyard lacks ({})", names.chain(more).collect::<Vec<_>>().join(", "));
        let parts = [
            (self.unknown_steps, "step", "on unknown keys"),
            (self.unsupported.iter().map(|one| one.count).sum(), "command", &lacked),
            (self.deadline_steps, "step", "too near a deadline"),
            (self.cut_steps, "step", "not seen whole"),
            (self.gaps, "gap", "in the output"),
            (self.holders, "holder", "not followed to the end"),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        parts.map(|(count, noun, rest)| format!("{} {rest}", counted(count, noun))).collect()
    }
}
