//! The kinds of bad luck that the server can stage.

use std::fmt;
use std::str::FromStr;

use crate::audit::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mishap {
    Rival,
    AcquireError,
    LostReply,
    Takeover,
    WorkError,
    ColdScripts,
    Pause,
}

impl Mishap {
    /// In the order in which they are tried.
    pub const ALL: [Self; 7] = [
        Self::Rival,
        Self::AcquireError,
        Self::LostReply,
        Self::Takeover,
        Self::WorkError,
        Self::ColdScripts,
        Self::Pause,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rival => "rival",
            Self::AcquireError => "acquire-error",
            Self::LostReply => "lost-reply",
            Self::Takeover => "takeover",
            Self::WorkError => "work-error",
            Self::ColdScripts => "cold-scripts",
            Self::Pause => "pause",
        }
    }

    /// Whether correct code passes its tests under it.
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::ColdScripts | Self::Pause)
    }
}

impl fmt::Display for Mishap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Mishap {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|one| word.eq_ignore_ascii_case(one.name()));
        found.ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            format!("unknown mishap '{}'; the mishaps are {names}", printable(word.as_bytes()))
        })
    }
}
