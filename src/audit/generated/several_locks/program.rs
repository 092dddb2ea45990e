//! What a program is: its locks and data, its clients, its habits, and what is wrong with it.

use fastrand::Rng;

use crate::audit::generated::pick;
use crate::audit::generated::score::Row;
use crate::audit::generated::server::Connections;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    OppositeOrders,
    Deadlock,
    ReadBeforeLock,
    WriteAfterUnlock,
    PathWithNoLock,
    RandomIdInKey,
    LostUpdate,
    IgnoredRefusal,
    IgnoredLoss,
    /// It stops when its renewal fails, so the overrun is all that is wrong.
    SlowWork,
    GetThenSet,
    WrongTokenInRelease,
    RetryAfterLostReply,
    DataInLockKey,
}

impl Bug {
    const ALL: [Self; 14] = [
        Self::OppositeOrders,
        Self::Deadlock,
        Self::ReadBeforeLock,
        Self::WriteAfterUnlock,
        Self::PathWithNoLock,
        Self::RandomIdInKey,
        Self::LostUpdate,
        Self::IgnoredRefusal,
        Self::IgnoredLoss,
        Self::SlowWork,
        Self::GetThenSet,
        Self::WrongTokenInRelease,
        Self::RetryAfterLostReply,
        Self::DataInLockKey,
    ];

    pub fn row(self, has_companion: bool) -> Row {
        let (description, rule, floors) = match self {
            Self::OppositeOrders => ("locks taken in opposite orders", "lock-order", [30, 55]),
            Self::Deadlock => ("the same, and the workers meet", "deadlock", [30, 55]),
            Self::ReadBeforeLock => ("a read before the lock", "unguarded-write", [30, 90]),
            Self::WriteAfterUnlock => ("a write after the unlock", "unguarded-write", [30, 85]),
            Self::PathWithNoLock => ("a path with no lock", "unguarded-write", [0, 70]),
            Self::RandomIdInKey => ("a random id in the lock's key", "unguarded-write", [0, 85]),
            Self::LostUpdate => {
                ("one of those four, and the workers meet", "lost-update", [10, 50])
            }
            Self::IgnoredRefusal => ("work after a refusal", "ignored-refusal", [10, 60]),
            Self::IgnoredLoss => ("work after a failed renewal", "ignored-loss", [15, 25]),
            Self::SlowWork => {
                ("slow work that stops at a failed renewal", "lease-overrun", [95, 95])
            }
            Self::GetThenSet => ("`GET`, then `SET`", "racy-acquire", [95, 95]),
            Self::WrongTokenInRelease => {
                ("a release with another token", "failed-release", [95, 95])
            }
            Self::RetryAfterLostReply => ("a retry after a lost reply", "self-refusal", [95, 95]),
            Self::DataInLockKey => ("data stored in the lock's key", "key-collision", [95, 95]),
        };
        let floors = if has_companion { self.floors_with_companion() } else { floors };
        Row { place: self as usize, description, rule, floors }
    }

    fn floors_with_companion(self) -> [usize; 2] {
        match self {
            Self::OppositeOrders => [60, 90],
            Self::Deadlock => [80, 80],
            Self::ReadBeforeLock => [85, 95],
            Self::WriteAfterUnlock => [75, 85],
            Self::PathWithNoLock => [75, 80],
            Self::RandomIdInKey => [70, 95],
            Self::LostUpdate => [35, 45],
            Self::IgnoredRefusal => [55, 60],
            Self::IgnoredLoss => [65, 75],
            Self::SlowWork
            | Self::GetThenSet
            | Self::WrongTokenInRelease
            | Self::RetryAfterLostReply
            | Self::DataInLockKey => [95, 95],
        }
    }
}

/// Some data, and the lock that guards it.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    pub lock: &'static str,
    pub data: &'static str,
}

/// By pattern, by key, all with one id, and with nothing in common between a lock and its data.
const RESOURCES: [[(&str, &str); 3]; 4] = [
    [("lock:wallet:7", "wallet:7"), ("lock:item:104", "item:104"), ("lock:cart:33", "cart:33")],
    [("lock:item:1", "item:1"), ("lock:item:2", "item:2"), ("lock:item:3", "item:3")],
    [("lock:wallet:7", "wallet:7"), ("lock:item:7", "item:7"), ("lock:cart:7", "cart:7")],
    [("billing-mutex", "ledger"), ("shipping-mutex", "parcels"), ("payroll-mutex", "salaries")],
];

pub const GUARDS: &[&str] = &[
    "lock:wallet:{id}=wallet:{id}",
    "lock:item:{id}=item:{id}",
    "lock:cart:{id}=cart:{id}",
    "lock:page:{id}=page:{id}",
    "billing-mutex=ledger",
    "shipping-mutex=parcels",
    "payroll-mutex=salaries",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    String,
    /// Re-entrant. Its waiters subscribe to a channel.
    Hash,
    Native,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tokens {
    Hold,
    Task,
    Thread,
    /// Its threads settle among themselves which of them asks the server for a key.
    Process,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    OneAtATime,
    Consistent,
    Opposite,
    /// Opposite, under one outer lock.
    Gated,
    /// Opposite, but a worker that is refused out of order gives up all that it holds.
    BackOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Releases {
    LastFirst,
    FirstFirst,
    HandOverHand,
}

/// Correct work on other data, between the tasks that lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideWork {
    Script,
    Watch,
    CacheFill,
    LockedCacheFill { looks_again: bool },
}

#[derive(Debug)]
pub struct Program {
    pub bug: Option<Bug>,
    /// What its code does wrong. For a bug that is an outcome, this is the cause.
    pub mistake: Option<Bug>,
    pub resources: Vec<Resource>,
    pub has_hash_data: bool,
    pub declares_guards: bool,
    pub form: Form,
    pub tokens: Tokens,
    pub connections: Connections,
    pub has_data_connections: bool,
    /// The test uses the first worker's client, and not one of its own.
    pub test_shares_client: bool,
    pub order: Order,
    pub releases: Releases,
    pub workers: usize,
    pub processes: usize,
    pub rounds: usize,
    /// The chance, in percent, that a worker keeps its turn.
    pub stickiness: u8,
    /// Habits that look wrong and are not.
    pub looks_first: bool,
    pub saves_twice: bool,
    pub releases_when_refused: bool,
    pub asserts: bool,
    pub seeds_each_round: bool,
    pub side_work: Option<SideWork>,
}

impl Program {
    /// Half are correct.
    pub fn random(rng: &mut Rng) -> Self {
        use {Order::*, SideWork::*};
        let resources = pick(rng, &RESOURCES).map(|(lock, data)| Resource { lock, data });
        let looks_again = rng.bool();
        let side_work = pick(rng, &[Script, Watch, CacheFill, LockedCacheFill { looks_again }]);
        let mut program = Self {
            bug: rng.bool().then(|| pick(rng, &Bug::ALL)),
            mistake: None,
            resources: resources[..rng.usize(2..=3)].into(),
            has_hash_data: rng.u8(..3) == 0,
            declares_guards: rng.bool(),
            form: pick(
                rng,
                &[Form::String, Form::String, Form::String, Form::Hash, Form::Hash, Form::Native],
            ),
            tokens: pick(rng, &[Tokens::Hold, Tokens::Task, Tokens::Thread, Tokens::Process]),
            connections: pick(
                rng,
                &[Connections::OneEach, Connections::Pool, Connections::Multiplexed],
            ),
            has_data_connections: rng.u8(..4) == 0,
            test_shares_client: rng.bool(),
            order: pick(rng, &[OneAtATime, OneAtATime, Consistent, Consistent, Gated, BackOff]),
            releases: pick(
                rng,
                &[Releases::LastFirst, Releases::FirstFirst, Releases::HandOverHand],
            ),
            workers: rng.usize(1..=4),
            processes: rng.usize(1..=2),
            rounds: rng.usize(2..=3),
            stickiness: pick(rng, &[0, 50, 80, 100]),
            looks_first: rng.u8(..3) == 0,
            saves_twice: rng.u8(..3) == 0,
            releases_when_refused: rng.u8(..3) == 0,
            asserts: rng.bool(),
            seeds_each_round: rng.u8(..3) == 0,
            side_work: (rng.u8(..3) == 0).then_some(side_work),
        };
        if let Some(bug) = program.bug {
            program.plant(bug, rng);
        }
        // The field of a re-entrant lock must be the same for one owner, and differ between owners.
        if program.form == Form::Hash && program.tokens != Tokens::Task {
            program.tokens = Tokens::Thread;
        }
        program
    }

    fn plant(&mut self, bug: Bug, rng: &mut Rng) {
        use Bug::*;
        self.mistake = Some(match bug {
            Deadlock => OppositeOrders,
            LostUpdate => {
                pick(rng, &[ReadBeforeLock, WriteAfterUnlock, PathWithNoLock, RandomIdInKey])
            }
            _ => bug,
        });
        self.order =
            if self.mistake == Some(OppositeOrders) { Order::Opposite } else { Order::OneAtATime };
        if matches!(bug, Deadlock | LostUpdate | IgnoredRefusal) {
            (self.workers, self.stickiness) = (self.workers.max(2), self.stickiness.min(50));
        }
        match bug {
            GetThenSet | RetryAfterLostReply | DataInLockKey => self.form = Form::String,
            WrongTokenInRelease if self.form == Form::Native => self.form = Form::String,
            RandomIdInKey => self.resources.truncate(1),
            _ => {}
        }
    }
}
