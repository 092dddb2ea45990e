//! What a generated program is made of. It has at most one bug.

use crate::explore::Mishap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    IgnoresRefusal,
    UnlocksWhenRefused,
    WorksAfterError,
    RetriesBlindly,
    IgnoresFailedRenewal,
    HasNoFinally,
    LoadsScriptsOnce,
    ReadsBeforeLocking,
    HasPathWithNoLock,
}

impl Bug {
    const ALL: [Self; 9] = [
        Self::IgnoresRefusal,
        Self::UnlocksWhenRefused,
        Self::WorksAfterError,
        Self::RetriesBlindly,
        Self::IgnoresFailedRenewal,
        Self::HasNoFinally,
        Self::LoadsScriptsOnce,
        Self::ReadsBeforeLocking,
        Self::HasPathWithNoLock,
    ];

    /// The mishap that must catch it, and the rules that are true of it.
    pub fn truth(self) -> (Mishap, &'static [&'static str]) {
        match self {
            Self::IgnoresRefusal => (Mishap::Rival, &["ignored-refusal"]),
            Self::UnlocksWhenRefused => (Mishap::Rival, &["stolen-release"]),
            Self::WorksAfterError => (Mishap::AcquireError, &["ignored-refusal"]),
            Self::RetriesBlindly => (Mishap::LostReply, &["self-refusal", "leaked-lock"]),
            Self::IgnoresFailedRenewal => (Mishap::Takeover, &["ignored-loss"]),
            Self::HasNoFinally => (Mishap::WorkError, &["leaked-lock"]),
            Self::LoadsScriptsOnce => (Mishap::ColdScripts, &["test-failure", "leaked-lock"]),
            Self::ReadsBeforeLocking | Self::HasPathWithNoLock => {
                (Mishap::Pause, &["lost-update", "test-failure"])
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    /// `SET NX`, and scripts for the rest.
    String,
    /// `SET NX`, `SET IFEQ` and `DELEX`.
    Scriptless,
    /// Re-entrant, with the thread as its token.
    Hash,
    Native,
    Redlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    Never,
    ForMs(u64),
    Forever,
}

/// What it does when an attempt gets an error, or no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnError {
    GivesUp,
    ReleasesAndGivesUp,
    ReleasesAndRetries,
    RetriesWithNewToken,
}

/// Much of it looks like the work, and none of it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnRefusal {
    Nothing,
    Logs,
    Requeues,
    MarksAsSkipped,
    ReadsTheData,
    ReleasesWithItsToken,
    WorksUnderAnotherLock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    ReadAndWrite,
    ReadAndCount,
    /// With a new id in it each time.
    StoresResult,
    Transaction,
    /// Where the server cannot see it.
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Renewal {
    None,
    Inline,
    /// It checks the owner, and does not renew.
    Check,
    /// From a thread that tells the worker nothing.
    Watchdog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connections {
    OneEach,
    Pool,
    Multiplexed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Teardown {
    Nothing,
    Flushes,
    DeletesByName,
    DeletesAllListed,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub bug: Option<Bug>,
    pub lock: LockKind,
    pub sends_digests: bool,
    pub waiting: Waiting,
    pub on_error: OnError,
    pub on_refusal: OnRefusal,
    pub work: Work,
    pub renewal: Renewal,
    /// It counts each call, on every path, and before any release.
    pub counts_calls: bool,
    /// It puts the data back when it is told that it has lost the lock.
    pub undoes: bool,
    /// Each test calls it from two threads, one a little after the other.
    pub has_second_thread: bool,
    /// A thread of its own updates a key of its own throughout.
    pub has_heartbeat: bool,
    pub connections: Connections,
    pub has_random_keys: bool,
    pub shares_key_across_tests: bool,
    pub tests: usize,
    pub teardown: Teardown,
    pub stops_at_first_failure: bool,
    pub is_marked: bool,
    /// It sends `YARD.FROM`, as a package does.
    pub tells_lines: bool,
}

impl Program {
    pub fn plain() -> Self {
        Self {
            bug: None,
            lock: LockKind::String,
            sends_digests: true,
            waiting: Waiting::Never,
            on_error: OnError::GivesUp,
            on_refusal: OnRefusal::Nothing,
            work: Work::ReadAndWrite,
            renewal: Renewal::None,
            counts_calls: false,
            undoes: false,
            has_second_thread: false,
            has_heartbeat: false,
            connections: Connections::OneEach,
            has_random_keys: false,
            shares_key_across_tests: false,
            tests: 1,
            teardown: Teardown::Nothing,
            stops_at_first_failure: false,
            is_marked: false,
            tells_lines: false,
        }
    }

    /// Every other one is correct, and the rest take the bugs in turn.
    pub fn new(seed: u64) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        fn any<T: Copy, const N: usize>(random: &mut fastrand::Rng, choices: [T; N]) -> T {
            choices[random.usize(..N)]
        }
        let is_marked = random.bool();
        let mut program = Self {
            bug: (seed % 2 == 1).then(|| Bug::ALL[(seed / 2) as usize % Bug::ALL.len()]),
            lock: any(
                random,
                [
                    LockKind::String,
                    LockKind::Scriptless,
                    LockKind::Hash,
                    LockKind::Native,
                    LockKind::Redlock,
                ],
            ),
            sends_digests: random.bool(),
            waiting: any(
                random,
                [
                    Waiting::Never,
                    Waiting::Never,
                    Waiting::ForMs(500),
                    Waiting::ForMs(3000),
                    Waiting::Forever,
                ],
            ),
            on_error: any(
                random,
                [
                    OnError::GivesUp,
                    OnError::ReleasesAndGivesUp,
                    OnError::ReleasesAndRetries,
                    OnError::RetriesWithNewToken,
                ],
            ),
            on_refusal: any(
                random,
                [
                    OnRefusal::Nothing,
                    OnRefusal::Logs,
                    OnRefusal::Requeues,
                    OnRefusal::MarksAsSkipped,
                    OnRefusal::ReadsTheData,
                    OnRefusal::ReleasesWithItsToken,
                    OnRefusal::WorksUnderAnotherLock,
                ],
            ),
            work: any(
                random,
                [
                    Work::ReadAndWrite,
                    Work::ReadAndCount,
                    Work::StoresResult,
                    Work::Transaction,
                    Work::Elsewhere,
                ],
            ),
            renewal: any(
                random,
                [Renewal::None, Renewal::Inline, Renewal::Check, Renewal::Watchdog],
            ),
            counts_calls: random.bool(),
            undoes: random.bool(),
            has_second_thread: random.u8(..4) == 0,
            has_heartbeat: random.u8(..4) == 0,
            connections: any(
                random,
                [Connections::OneEach, Connections::Pool, Connections::Multiplexed],
            ),
            has_random_keys: random.u8(..4) == 0,
            shares_key_across_tests: random.bool(),
            tests: random.usize(1..=3),
            teardown: any(
                random,
                [
                    Teardown::Nothing,
                    Teardown::Flushes,
                    Teardown::DeletesByName,
                    Teardown::DeletesAllListed,
                ],
            ),
            stops_at_first_failure: random.bool(),
            is_marked,
            tells_lines: is_marked && random.u8(..4) > 0,
        };
        program.make_room_for_bug();
        program
    }

    /// A bug needs the code that it is a bug in.
    fn make_room_for_bug(&mut self) {
        if self.bug.is_some() && self.work == Work::Elsewhere {
            self.work = Work::ReadAndWrite;
        }
        // With that release, a blind retry leaves nothing behind.
        if self.has(Bug::RetriesBlindly) && self.on_refusal == OnRefusal::ReleasesWithItsToken {
            self.on_refusal = OnRefusal::Nothing;
        }
        let has_scripts = !matches!(self.lock, LockKind::Scriptless | LockKind::Native);
        match self.bug {
            Some(Bug::IgnoresRefusal | Bug::UnlocksWhenRefused)
                if self.waiting == Waiting::Forever =>
            {
                self.waiting = Waiting::ForMs(5000);
            }
            Some(Bug::WorksAfterError) => self.on_error = OnError::GivesUp,
            Some(Bug::RetriesBlindly)
                if matches!(self.lock, LockKind::Native | LockKind::Redlock) =>
            {
                self.lock = LockKind::String;
            }
            Some(Bug::IgnoresFailedRenewal) if self.renewal != Renewal::Check => {
                self.renewal = Renewal::Inline
            }
            Some(Bug::LoadsScriptsOnce) => {
                self.sends_digests = true;
                self.lock = if has_scripts { self.lock } else { LockKind::Hash };
            }
            Some(Bug::ReadsBeforeLocking | Bug::HasPathWithNoLock) => {
                (self.has_second_thread, self.work) = (true, Work::ReadAndWrite);
                // One connection answers in order, so no client can be slower than another.
                if self.connections == Connections::Multiplexed {
                    self.connections = Connections::Pool;
                }
            }
            _ => {}
        }
    }

    pub fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    pub fn nodes(&self) -> usize {
        if self.lock == LockKind::Redlock { 3 } else { 1 }
    }
}
