//! A rule on some keys, as `--audit-allow` and `YARD.AUDIT EXPECT` name it.

use super::rule_name::RuleName;
use crate::audit::text::printable;
use crate::glob;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suppression {
    pub rule: &'static str,
    /// `None` for all keys.
    pub glob: Option<Vec<u8>>,
}

impl Suppression {
    pub fn covers(&self, rule: RuleName, key: &[u8]) -> bool {
        rule.answers_to(self.rule) && self.glob.as_ref().is_none_or(|glob| glob::matches(glob, key))
    }

    pub fn spell(&self, between: &str) -> String {
        match &self.glob {
            Some(glob) => format!("{}{between}{}", self.rule, printable(glob)),
            None => self.rule.into(),
        }
    }
}
