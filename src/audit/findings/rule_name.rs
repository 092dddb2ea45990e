//! A rule as flags, commands and reports name it.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::config::FailOn;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// It went wrong in this run.
    Violation,
    /// It will, under unlucky timing.
    Hazard,
    /// It is likely, and not proved.
    Advice,
}

impl Kind {
    pub fn fails(self, fail_on: FailOn) -> bool {
        match fail_on {
            FailOn::Advice => true,
            FailOn::Hazard => self <= Self::Hazard,
            FailOn::Violation => self == Self::Violation,
            FailOn::Never => false,
        }
    }
}

/// They sort in the order of reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleName {
    /// Its place in the list of rules.
    pub rank: u8,
    pub name: &'static str,
    pub kind: Kind,
    /// The rule that named this bug in the first release, whose allowances still cover it.
    pub formerly: Option<&'static str>,
}

impl RuleName {
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.formerly == Some(name)
    }
}

impl Serialize for RuleName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl fmt::Display for RuleName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Violation => "violation",
            Self::Hazard => "hazard",
            Self::Advice => "advice",
        })
    }
}
