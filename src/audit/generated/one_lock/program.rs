//! What a generated program is: how it locks, how it connects, and what is wrong with it.

use fastrand::Rng;

use crate::audit::generated::pick;
use crate::audit::generated::score::Row;
use crate::audit::generated::server::Connections;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bug {
    NoLease,
    LeaseInSecondStep,
    KeyAsToken,
    ConstantToken,
    PlainDelete,
    GetThenDelete,
    PlainExpire,
    EarlyReturn,
    SlowWork,
    SlowWorkThenPlainDelete,
    UnlockWhenRefused,
    NodeRestart,
}

impl Bug {
    pub const ALL: [Self; 12] = [
        Self::NoLease,
        Self::LeaseInSecondStep,
        Self::KeyAsToken,
        Self::ConstantToken,
        Self::PlainDelete,
        Self::GetThenDelete,
        Self::PlainExpire,
        Self::EarlyReturn,
        Self::SlowWork,
        Self::SlowWorkThenPlainDelete,
        Self::UnlockWhenRefused,
        Self::NodeRestart,
    ];

    pub fn row(self, has_companion: bool) -> Row {
        let (description, rule, floors) = match self {
            Self::NoLease => ("`SETNX` alone", "no-expiry", [100, 93]),
            Self::LeaseInSecondStep => ("`SETNX`, then `PEXPIRE`", "no-expiry", [100, 96]),
            Self::KeyAsToken => ("the key as its own value", "shared-token", [100, 77]),
            Self::ConstantToken => ("a constant value", "shared-token", [85, 75]),
            Self::PlainDelete => ("a plain `DEL`", "blind-release", [100, 42]),
            Self::GetThenDelete => ("`GET`, then `DEL`", "racy-release", [100, 75]),
            Self::PlainExpire => ("a plain `PEXPIRE`", "blind-renewal", [100, 93]),
            Self::EarlyReturn => ("an early return", "leaked-lock", [97, 94]),
            Self::SlowWork => ("7 s of work on a 3 s lease", "lease-overrun", [94, 88]),
            Self::SlowWorkThenPlainDelete => {
                ("the same, then a plain `DEL`", "stolen-release", [38, 26])
            }
            Self::UnlockWhenRefused => {
                ("a plain `DEL` after being refused", "stolen-release", [38, 24])
            }
            Self::NodeRestart => ("most nodes restart under a holder", "double-hold", [83, 86]),
        };
        let floors = if has_companion { self.floors_with_companion() } else { floors };
        Row { place: self as usize, description, rule, floors }
    }

    fn floors_with_companion(self) -> [usize; 2] {
        match self {
            Self::NoLease
            | Self::LeaseInSecondStep
            | Self::KeyAsToken
            | Self::PlainDelete
            | Self::GetThenDelete
            | Self::PlainExpire
            | Self::EarlyReturn => [95, 95],
            Self::ConstantToken => [85, 90],
            Self::SlowWork | Self::UnlockWhenRefused => [90, 85],
            Self::SlowWorkThenPlainDelete => [95, 80],
            Self::NodeRestart => [75, 90],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Take {
    SetNx,
    SetNxInScript,
    ExistsThenSetInScript,
    /// Re-entrant, with a marker key left by each release.
    Hash,
    Native,
    NoLease,
    LeaseInSecondStep,
}

/// How a release or a renewal makes sure of the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Script,
    Command,
    Watch,
    Separate,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tokens {
    PerHold,
    PerWorker,
    WorkerName,
    Key,
    Constant(&'static str),
}

#[derive(Debug)]
pub struct Program {
    pub bug: Option<Bug>,
    pub nodes: usize,
    pub take: Take,
    pub release: Check,
    pub renew: Option<Check>,
    pub tokens: Tokens,
    pub connections: Connections,
    /// With `{}` for a number.
    pub key: &'static str,
    pub has_telling_name: bool,
    pub keys: usize,
    pub workers: usize,
    pub rounds: usize,
    pub retries: usize,
    /// Besides the bug, a holder dies, and its lease runs out.
    pub has_crash: bool,
    /// Habits that look wrong and are not.
    pub releases_when_refused: bool,
    pub releases_twice: bool,
    pub peeks: bool,
    pub peeks_when_refused: bool,
    pub has_helpers: bool,
}

const TELLING_KEYS: &[&str] =
    &["lock:order:{}", "{job{}}:mutex", "stockLock{}", "app/cache/{}.lock"];
const SILENT_KEYS: &[&str] = &["order:{}", "product_{}", "jobs/nightly/{}"];

impl Program {
    /// Half are correct.
    pub fn random(rng: &mut Rng) -> Self {
        let has_telling_name = rng.u8(..4) > 0;
        let checks = [Check::Script, Check::Script, Check::Command, Check::Watch];
        let takes = [
            Take::SetNx,
            Take::SetNx,
            Take::SetNxInScript,
            Take::ExistsThenSetInScript,
            Take::Hash,
            Take::Native,
        ];
        let mut program = Self {
            bug: rng.bool().then(|| pick(rng, &Bug::ALL)),
            nodes: pick(rng, &[1, 1, 1, 1, 3, 5]),
            take: pick(rng, &takes),
            release: pick(rng, &checks),
            renew: rng.bool().then(|| pick(rng, &checks)),
            tokens: pick(
                rng,
                &[Tokens::PerHold, Tokens::PerHold, Tokens::PerWorker, Tokens::WorkerName],
            ),
            connections: pick(
                rng,
                &[Connections::OneEach, Connections::Pool, Connections::Multiplexed],
            ),
            key: pick(rng, if has_telling_name { TELLING_KEYS } else { SILENT_KEYS }),
            has_telling_name,
            keys: rng.usize(1..=2),
            workers: rng.usize(1..=3),
            rounds: rng.usize(1..=2),
            retries: pick(rng, &[0, 2, 5]),
            releases_when_refused: rng.u8(..4) == 0,
            releases_twice: rng.u8(..8) == 0,
            peeks: rng.u8(..4) == 0,
            peeks_when_refused: false,
            has_crash: false,
            has_helpers: rng.u8(..4) == 0,
        };
        if let Some(bug) = program.bug {
            program.plant(bug, rng);
        }
        if matches!(program.take, Take::Hash | Take::Native) {
            program.nodes = 1;
        }
        program
    }

    /// Adds what may make one bug look like another. On a shared connection, only threads can tell
    /// a dead holder from a slow one.
    pub fn add_distractions(&mut self, rng: &mut Rng, has_telling_threads: bool) {
        let is_telling = self.connections == Connections::OneEach || has_telling_threads;
        (self.peeks, self.peeks_when_refused) = (rng.bool(), rng.bool());
        // Where waiters delete the lock too, a `DEL` that finds none may be anyone's.
        let may_crash = self.bug.is_some_and(|bug| bug != Bug::UnlockWhenRefused);
        self.has_crash = may_crash && self.nodes == 1 && is_telling && rng.bool();
        self.workers += usize::from(self.has_crash);
    }

    fn plant(&mut self, bug: Bug, rng: &mut Rng) {
        let any_lock_can_have_it =
            matches!(bug, Bug::EarlyReturn | Bug::SlowWork | Bug::NodeRestart);
        if !any_lock_can_have_it && matches!(self.take, Take::Hash | Take::Native) {
            self.take = Take::SetNx;
        }
        match bug {
            Bug::NoLease => (self.take, self.renew) = (Take::NoLease, None),
            Bug::LeaseInSecondStep => self.take = Take::LeaseInSecondStep,
            Bug::KeyAsToken => self.tokens = Tokens::Key,
            Bug::ConstantToken => {
                self.tokens = Tokens::Constant(pick(rng, &["111", "1", "locked"]));
                self.workers += 1;
            }
            Bug::PlainDelete => self.release = Check::None,
            Bug::GetThenDelete => self.release = Check::Separate,
            Bug::PlainExpire => self.renew = Some(pick(rng, &[Check::None, Check::Separate])),
            Bug::EarlyReturn => self.rounds += 1,
            Bug::SlowWork | Bug::NodeRestart => self.workers += 1,
            Bug::SlowWorkThenPlainDelete | Bug::UnlockWhenRefused => {
                (self.release, self.keys, self.workers) = (Check::None, 1, self.workers + 1);
            }
        }
        // These habits are harmless only with a check, and a token of one's own.
        self.peeks &= !matches!(self.release, Check::None | Check::Separate);
        let shares_token = matches!(self.tokens, Tokens::Key | Tokens::Constant(_));
        if shares_token || self.release == Check::None {
            (self.nodes, self.releases_twice) = (1, false);
            self.releases_when_refused = bug == Bug::UnlockWhenRefused;
        }
    }
}
