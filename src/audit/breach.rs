//! One breach of a rule, and the words that explain it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::ids::EventId;
use super::pattern::{Pattern, Seen};
use super::report::{Rule, ShownBy};
use super::text::duration;

#[derive(Clone, Debug)]
pub struct Breach {
    pub why: Why,
    pub proviso: Proviso,
    /// The last of them is its moment.
    pub events: SmallVec<[EventId; 6]>,
    pub induced_by: Option<Arc<str>>,
    pub shown_by: Option<ShownBy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    NoLease,
    LeaseInSecondStep,
    LeaseRemoved,
    TokenIsKey,
    RivalsShareToken,
    /// The same small number, from connections that never met.
    SameNumber,
    BlindRelease,
    RacyRelease,
    BlindRenewal,
    LeftToExpire,
    StillHeld,
    Overrun {
        by_ms: i64,
    },
    StolenByRelease,
    StolenByRenewal,
    HeldAfterOverrun,
    HeldAfterVanishing,
    HeldAfterTheft,
    HeldAfterRacyTake,
}

/// What must be true of the key pattern, by the end of the run, for a breach to be reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Proviso {
    None,
    /// A key that is never released is meant to expire.
    Released,
    /// A token that is never used need not tell holders apart.
    TokenMatters,
    TokenMattersAndIsNoId,
    /// A connection stands for a holder only where there is no pool.
    Unpooled,
    /// A read may have been the holder's release, finding nothing to delete.
    ReleasesNeverReadFirst,
}

impl Proviso {
    pub fn holds_for(self, pattern: &Pattern) -> bool {
        let token_matters = pattern.has(Seen::RELEASED | Seen::RENEWED);
        pattern.is_lock()
            && match self {
                Self::None => true,
                Self::Unpooled => !pattern.has(Seen::POOLED),
                Self::ReleasesNeverReadFirst => !pattern.has(Seen::READS_FIRST),
                Self::Released => pattern.has(Seen::RELEASED) && !pattern.lumped,
                Self::TokenMatters => token_matters,
                Self::TokenMattersAndIsNoId => token_matters && !pattern.has(Seen::NUMBERED),
            }
    }
}

impl Why {
    pub fn rule(self) -> Rule {
        match self {
            Self::NoLease | Self::LeaseInSecondStep | Self::LeaseRemoved => Rule::NoExpiry,
            Self::TokenIsKey | Self::RivalsShareToken | Self::SameNumber => Rule::SharedToken,
            Self::BlindRelease => Rule::BlindRelease,
            Self::RacyRelease => Rule::RacyRelease,
            Self::BlindRenewal => Rule::BlindRenewal,
            Self::LeftToExpire | Self::StillHeld => Rule::LeakedLock,
            Self::Overrun { .. } => Rule::LeaseOverrun,
            Self::StolenByRelease | Self::StolenByRenewal => Rule::StolenRelease,
            Self::HeldAfterOverrun
            | Self::HeldAfterVanishing
            | Self::HeldAfterTheft
            | Self::HeldAfterRacyTake => Rule::DoubleHold,
        }
    }

    pub fn proviso(self) -> Proviso {
        match self {
            Self::LeftToExpire | Self::StillHeld => Proviso::Released,
            Self::RivalsShareToken => Proviso::TokenMatters,
            Self::SameNumber => Proviso::TokenMattersAndIsNoId,
            _ => Proviso::None,
        }
    }

    pub fn message(self, shown_by: Option<ShownBy>) -> String {
        let sentence = match self {
            Self::NoLease => "The lock is taken with no lease, so a holder that dies keeps it for ever",
            Self::LeaseInSecondStep => "The lock gets its lease in a second step, so a holder that dies between the two keeps it for ever",
            Self::LeaseRemoved => "This write takes the lock's lease away, so a holder that then dies keeps it for ever",
            Self::TokenIsKey => "The lock's value is its own key, the same for every holder, so no check can tell them apart",
            Self::RivalsShareToken | Self::SameNumber => "Different clients take the lock with the same value, so no check can tell its holders apart",
            Self::BlindRelease => "The lock is deleted with no check of its owner, so a holder whose lease has ended frees the next holder's lock",
            Self::RacyRelease => "The owner is checked in one step and the lock deleted in another, so if the lease ends between them the next holder's lock is freed",
            Self::BlindRenewal => "The lease is renewed with no atomic check of the owner, so a holder whose lease has ended changes the next holder's lock",
            Self::LeftToExpire => "This holder never released a lock that is released elsewhere, so others had to wait out its lease",
            Self::StillHeld => "This holder never released a lock that is released elsewhere, and still had it at the end",
            Self::Overrun { by_ms } => &match by_ms {
                ..=0 => "The holder still acted as the owner after its lease had ended, so the end of its work was unprotected".into(),
                _ => format!("The holder still acted as the owner {} after its lease had ended, so the end of its work was unprotected", duration(by_ms)),
            },
            Self::StolenByRelease => "One client's release deleted a lock that another held, which left that holder unprotected",
            Self::StolenByRenewal => "One client's renewal changed a lock that another held",
            Self::HeldAfterOverrun => "Two clients held the lock at once: the first was still at work when its lease ended and the second was let in",
            Self::HeldAfterVanishing => "Two clients held the lock at once: the server lost the first one's lock before its lease was up, and let the second in",
            Self::HeldAfterTheft => "Two clients held the lock at once: the first one's lock was deleted under it, and the second was let in",
            Self::HeldAfterRacyTake => "Two clients held the lock at once: both saw it free, and both then wrote it",
        };
        match shown_by {
            None => format!("{sentence}."),
            Some(ShownBy::Token) => format!("{sentence} (shown by its token)."),
            Some(ShownBy::Connection) => format!("{sentence} (shown by its connection)."),
        }
    }

    /// A sentence, and then the commands, for a key that is already quoted.
    pub fn fix(self, key: &str) -> String {
        let if_owner = |call: &str, more: &str| {
            format!(
                "EVAL \"if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call({call}) \
                 end return 0\" 1 {key} <token>{more}"
            )
        };
        let take = format!("SET {key} <random token> NX PX <lease ms>");
        let release = if_owner("'DEL', KEYS[1]", "");
        let renew = if_owner("'PEXPIRE', KEYS[1], ARGV[2]", " <lease ms>");
        match self {
            Self::NoLease | Self::LeaseInSecondStep | Self::HeldAfterRacyTake => {
                format!("Take the lock and its lease in one command:\n{take}")
            }
            Self::TokenIsKey | Self::RivalsShareToken | Self::SameNumber => {
                format!(
                    "Make a new random token for each hold, and check it on release:\n{take}\n{release}"
                )
            }
            Self::BlindRelease
            | Self::RacyRelease
            | Self::StolenByRelease
            | Self::HeldAfterTheft => format!(
                "Check the token and delete in one step, by a script or (from Redis 8.4) by DELEX:\n\
                 {release}\nDELEX {key} IFEQ <token>"
            ),
            Self::BlindRenewal | Self::StolenByRenewal | Self::LeaseRemoved => format!(
                "Check the token and renew in one step, by a script or (from Redis 8.4) by SET IFEQ:\n\
                 {renew}\nSET {key} <token> IFEQ <token> PX <lease ms>"
            ),
            Self::LeftToExpire | Self::StillHeld => format!(
                "Release on every path, in a finally block or a defer, and if the work outlasts the \
                 lease, renew it:\n{release}"
            ),
            Self::Overrun { .. } | Self::HeldAfterOverrun => format!(
                "Take a lease longer than the work, or renew it while working and stop if that fails:\n{renew}"
            ),
            Self::HeldAfterVanishing => format!(
                "No lease survives this, so have the resource refuse writes with an old fencing \
                 number, from a counter that cannot go back:\n{take}\n\
                 UPDATE ... SET fence = <number> WHERE fence <= <number>"
            ),
        }
    }
}
