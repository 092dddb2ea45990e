//! The rules, by the names that flags, commands and reports use.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::printable;

/// In the order of reports: what did go wrong comes before what will.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    DoubleHold,
    StolenRelease,
    LeaseOverrun,
    NoExpiry,
    SharedToken,
    BlindRelease,
    RacyRelease,
    BlindRenewal,
    LeakedLock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// It went wrong in this run.
    Violation,
    /// It will, under unlucky timing.
    Hazard,
}

impl Rule {
    pub const ALL: [Self; 9] = [
        Self::DoubleHold,
        Self::StolenRelease,
        Self::LeaseOverrun,
        Self::NoExpiry,
        Self::SharedToken,
        Self::BlindRelease,
        Self::RacyRelease,
        Self::BlindRenewal,
        Self::LeakedLock,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::DoubleHold => "double-hold",
            Self::StolenRelease => "stolen-release",
            Self::LeaseOverrun => "lease-overrun",
            Self::NoExpiry => "no-expiry",
            Self::SharedToken => "shared-token",
            Self::BlindRelease => "blind-release",
            Self::RacyRelease => "racy-release",
            Self::BlindRenewal => "blind-renewal",
            Self::LeakedLock => "leaked-lock",
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::DoubleHold | Self::StolenRelease | Self::LeaseOverrun => Kind::Violation,
            _ => Kind::Hazard,
        }
    }

    pub fn parse(word: &[u8]) -> Result<Self, String> {
        let named = |rule: &Self| word.eq_ignore_ascii_case(rule.name().as_bytes());
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            format!("unknown audit rule '{}'; the rules are {names}", printable(word))
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Violation => "violation",
            Self::Hazard => "hazard",
        })
    }
}
