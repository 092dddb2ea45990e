//! What is known of the keys of one pattern, and from that, whether they are locks.
//!
//! Rules report on any key that is taken as a lock is. What becomes of that is decided from this
//! evidence when a report is made, so evidence that comes late in a run counts for all of it.

use serde::Serialize;
use smallvec::SmallVec;

use super::name::Naming;
use crate::audit::event::{
    Caller, Connection, Connections, FieldHash, Fields, PatternId, ShownBy, TestId, TokenId,
};

/// Data that is touched under more locks than this is not told apart by them.
const GUARDS_MAX: usize = 8;
/// A path with no lock draws only advice on the other fields of a hash.
const GUARDED_FIELDS_MAX: usize = 64;

bitflags::bitflags! {
    /// What has been seen of a pattern's keys.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Evidence: u64 {
        // What they are.
        const NATIVE = 1;
        /// Taken in a way that only one client can win.
        const EXCLUSIVE = 1 << 1;
        const ATOMIC_CHECK = 1 << 2;
        /// Its taker read a random token back and deleted it at once.
        const SEPARATE_CHECK = 1 << 3;
        /// A client that was refused got it later.
        const RETRY = 1 << 4;
        /// Counted up or down, or appended to.
        const COUNTED = 1 << 5;
        /// Compared and given another value, as data is.
        const SWAPPED = 1 << 6;
        /// Read as free in one step, and written in another.
        const TAKEN_AFTER_READ = 1 << 7;
        /// Counted up from nothing, as a gate is.
        const TAKEN_BY_COUNT = 1 << 8;
        /// Given by a script to the client that took a job.
        const ASSIGNED = 1 << 9;
        /// An attempt to take it was answered with an error.
        const ATTEMPT_FAILED = 1 << 10;
        /// Used both as a lock and as data.
        const COLLIDED = 1 << 11;
        /// Set by the script that queues a job, so it lasts as long as the job and not as a process.
        const QUEUED = 1 << 56;
        /// A script reads it and counts it down, as it would a semaphore's free permits.
        const PERMITS = 1 << 57;
        const RANDOM_TOKEN = 1 << 12;
        const CONSTANT_TOKEN = 1 << 13;
        /// Its value is JSON, a serialized object or prose.
        const PAYLOAD = 1 << 53;
        const LEASED = 1 << 14;
        /// With a lease of a few minutes at most.
        const SHORT_LEASE = 1 << 15;
        /// By a method whose name says that it takes a lock.
        const TAKEN_BY_LOCK_METHOD = 1 << 43;
        /// Of data: the thread that held a lock named after it, or one with no id, stored a value in it.
        const WRITTEN_BY_HOLDER = 1 << 44;
        /// An attempt that only one client could have won was refused.
        const REFUSED = 1 << 49;

        // What their name says.
        /// It may be a one-time secret.
        const CREDENTIAL = 1 << 16;
        /// It may keep a person out of an account.
        const SIGN_IN = 1 << 17;
        /// It keeps a job unique, and may be left to expire. A script that queues the job shows it too.
        const UNIQUENESS = 1 << 18;
        /// It elects a leader, who may have stepped down unseen before it asks for the lock again.
        const LEADER = 1 << 58;
        /// There was no room for its keys' own patterns.
        const LUMPED = 1 << 19;
        /// Data is named so too: `leader`, `lock_version`, or any field of a hash.
        const LOOSELY_NAMED = 1 << 36;
        /// It may be kept beside a lock, as its owner or its fence.
        const LOCK_PART = 1 << 45;

        // How they are used.
        const RELEASED = 1 << 20;
        /// By code that does so by itself, and not only when the test calls for it.
        const RELEASED_UNPROMPTED = 1 << 52;
        const RENEWED = 1 << 21;
        /// One token went to several independent nodes.
        const REDLOCK = 1 << 22;
        /// Several holders at once, by design.
        const SHARED = 1 << 23;
        /// Taken for reading, in a way that lets other readers in.
        const READ_LOCKED = 1 << 51;
        /// Its releases begin with a read in a step of its own.
        const READS_FIRST = 1 << 24;
        /// Different small numbers as tokens, which are then ids and not constants.
        const NUMBERED = 1 << 25;
        const UNCHECKED_RELEASE = 1 << 26;
        const WATCHED_TAKE = 1 << 27;
        /// Released with no read of the owner in a step before.
        const UNREAD_RELEASE = 1 << 28;
        /// Released with no `EXISTS` or the like in a step before.
        const UNPROBED_RELEASE = 1 << 29;
        /// Asked after once its lease had ended, or released with no holder's token.
        const VAIN_CHECK = 1 << 30;
        /// Its value is its lease: a stale one was taken over.
        const TAKEN_OVER = 1 << 31;
        /// A client that was refused gave up the lock that it had, and did not wait.
        const BACKS_OFF = 1 << 32;
        /// A failed attempt is followed by a release and another attempt, as Redlock's clients do.
        const CLEANS_UP = 1 << 33;
        /// The same, but the next attempt has a new token, and so may be another client's.
        const MAY_CLEAN_UP = 1 << 55;
        /// A hash whose holder is the value of a field such as `owner`.
        const OWNER_FIELD = 1 << 34;
        const CHECKED_RELEASE = 1 << 35;
        /// Asked for by a method that does not wait.
        const TRIED = 1 << 46;
        /// A client that held another lock waited for it.
        const WAITED_FOR = 1 << 47;
        /// Set by one call into the application and deleted by another, as a cached value is.
        const INVALIDATED = 1 << 50;

        // Who uses them.
        /// One holder has used several connections.
        const POOLED = 1 << 40;
        /// Several holders have used one connection at once.
        const MULTIPLEXED = 1 << 41;
        /// One token has served hold after hold, so it may be that of a whole process.
        const TOKEN_REUSED = 1 << 42;
        /// Taken on one thread and released on another, so a thread does not stand for a holder.
        const HANDED_OVER = 1 << 48;
        /// Taken under another lock, by work that went on after that one's release and so was not awaited.
        const BRANCHED = 1 << 54;
    }
}

impl Evidence {
    /// A connection does not stand for a client.
    pub const SHARED_CONNECTIONS: Self = Self::POOLED.union(Self::MULTIPLEXED);

    /// What would show that a late holder may have stopped work in time, if it only asked after its lock.
    pub fn of_stepping_down(only_asked: bool) -> Self {
        if only_asked { Self::LEADER } else { Self::empty() }
    }

    /// What would show that holders cannot be told apart in this way, if it is relied on.
    pub fn against(shown_by: ShownBy, is_relied_on: bool) -> Self {
        match shown_by {
            ShownBy::Connection if is_relied_on => Self::POOLED,
            ShownBy::Thread if is_relied_on => Self::HANDED_OVER,
            _ => Self::empty(),
        }
    }
}

/// What may be said of something that a rule has reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Nothing,
    Advice,
    Finding,
}

/// Why keys are taken for locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recognition {
    AuditKeys,
    NativeLock,
    Name,
    OwnerCheck,
    Retry,
    Method,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub shape: Vec<u8>,
    pub first_key: Vec<u8>,
    pub naming: Naming,
    /// It is followed as data, and not as a lock.
    pub is_data: bool,
    /// Which declaration names it: a glob of `--audit-keys`, or after those an `--audit-guard`.
    pub declared_by: Option<usize>,
    pub evidence: Evidence,
    pub holds: u64,
    pub releases: u64,
    pub refusals: u64,
    /// Holds that ended with something else stored over the token.
    pub overwrites: u64,
    /// For data, the locks under which it has been read or written back.
    pub guards: SmallVec<[PatternId; 2]>,
    /// The tests in which the application used one of its keys, in rising order. For each, whether
    /// it did so from outside the files of tests.
    application_tests: Vec<(TestId, bool)>,
    /// For data, the fields that holders have written.
    guarded_fields: Vec<TokenId>,
    /// The same, with those that holders write several at a time.
    written_fields: Vec<FieldHash>,
    takers: Connections,
    last_taker: Connection,
    /// Those that deleted, unchecked, a lock that they had neither taken nor asked for.
    strangers: Connections,
}

impl Pattern {
    pub fn new(shape: Vec<u8>, first_key: &[u8], naming: Naming, evidence: Evidence) -> Self {
        Self {
            shape,
            first_key: first_key.into(),
            naming,
            is_data: false,
            declared_by: None,
            evidence,
            holds: 0,
            releases: 0,
            refusals: 0,
            overwrites: 0,
            guards: SmallVec::new(),
            application_tests: Vec::new(),
            guarded_fields: Vec::new(),
            written_fields: Vec::new(),
            takers: Connections::default(),
            last_taker: Connection::default(),
            strangers: Connections::default(),
        }
    }

    #[inline]
    pub fn has(&self, any: Evidence) -> bool {
        self.evidence.intersects(any)
    }

    /// Whether it has none of these, if there are any.
    pub fn lacks(&self, any: Evidence) -> bool {
        !any.is_empty() && !self.has(any)
    }

    #[inline]
    pub fn note_taker(&mut self, connection: Connection) {
        if self.has(Evidence::POOLED)
            || std::mem::replace(&mut self.last_taker, connection) == connection
        {
            return;
        }
        self.takers.add(connection);
        if self.strangers.has(connection) {
            self.evidence |= Evidence::POOLED;
        }
    }

    /// If it ever takes a lock it is a pool's. If not, it is a test's, tidying up.
    pub fn note_stranger(&mut self, connection: Connection) {
        self.strangers.add(connection);
        if self.takers.has(connection) {
            self.evidence |= Evidence::POOLED;
        }
    }

    pub fn note_application(&mut self, test: TestId, caller: Caller) {
        match self.place_of(test) {
            Ok(place) => self.application_tests[place].1 |= caller.is_surely_application(),
            Err(place) => {
                self.application_tests.insert(place, (test, caller.is_surely_application()))
            }
        }
    }

    fn place_of(&self, test: TestId) -> Result<usize, usize> {
        self.application_tests.binary_search_by_key(&test, |(test, _)| *test)
    }

    /// If so, what that test's body does to its keys is only set-up.
    pub fn is_applications_in(&self, test: TestId) -> bool {
        self.place_of(test).is_ok()
    }

    /// If so, the same goes for the other functions in files of tests.
    pub fn is_surely_applications_in(&self, test: TestId) -> bool {
        self.place_of(test).is_ok_and(|place| self.application_tests[place].1)
    }

    pub fn note_holders_write(&mut self, field: Option<TokenId>, fields: &Fields) {
        self.evidence |= Evidence::WRITTEN_BY_HOLDER;
        for field in fields.listed() {
            if self.written_fields.len() < GUARDED_FIELDS_MAX
                && !self.written_fields.contains(field)
            {
                self.written_fields.push(*field);
            }
        }
        if self.guarded_fields.len() < GUARDED_FIELDS_MAX {
            let new = field.filter(|field| !self.guarded_fields.contains(field));
            self.guarded_fields.extend(new);
        }
    }

    /// A holder that writes a field among others may only be making the record.
    pub fn has_guarded_field(&self, field: Option<TokenId>, fields: &Fields) -> bool {
        match field {
            Some(field) => self.guarded_fields.contains(&field),
            None => fields.is_whole() || fields.has_any_of(&self.written_fields),
        }
    }

    pub fn note_guard(&mut self, lock: PatternId) {
        if self.guards.len() < GUARDS_MAX && !self.guards.contains(&lock) {
            self.guards.push(lock);
        }
    }

    /// A test may overwrite a lock on purpose, so that alone does not make it data.
    fn is_used_as_data(&self) -> bool {
        self.has(Evidence::LUMPED | Evidence::COUNTED | Evidence::PERMITS | Evidence::SWAPPED)
            || self.overwrites > self.releases
    }

    pub fn recognition(&self) -> Option<Recognition> {
        let named = self.naming == Naming::Lock;
        let silent = || self.naming == Naming::Silent && !self.is_used_as_data();
        let counts_holders = self.evidence.contains(Evidence::COUNTED | Evidence::TAKEN_BY_COUNT);
        let is_owner_doubtful = if named { counts_holders } else { self.is_used_as_data() };
        if self.is_data || self.has(Evidence::PERMITS) {
            None
        } else if self.declared_by.is_some() {
            Some(Recognition::AuditKeys)
        } else if self.has(Evidence::NATIVE) {
            Some(Recognition::NativeLock)
        } else if self.has(Evidence::ATOMIC_CHECK) && !is_owner_doubtful {
            Some(Recognition::OwnerCheck)
        } else if named && self.is_taken_as_its_name_says() {
            Some(Recognition::Name)
        } else if self.has(Evidence::SEPARATE_CHECK) && (named || silent()) {
            Some(Recognition::OwnerCheck)
        } else if self.evidence.contains(Evidence::RETRY | Evidence::RELEASED) && silent() {
            Some(Recognition::Retry)
        } else if self.has(Evidence::TAKEN_BY_LOCK_METHOD) && self.is_used_as_its_method_says() {
            Some(Recognition::Method)
        } else {
            None
        }
    }

    /// A constant that is set for good and never released is a flag, whatever its method is called.
    fn is_used_as_its_method_says(&self) -> bool {
        let is_lockout = self.has(Evidence::SIGN_IN) && !self.has(Evidence::RANDOM_TOKEN);
        self.has(Evidence::RANDOM_TOKEN | Evidence::LEASED | Evidence::RELEASED)
            && !(is_lockout || self.has(Evidence::LOCK_PART) || self.is_used_as_data())
    }

    /// A flag that locks a person out is called a lock too. It is a constant, it stays for long, and
    /// it is set after a look as often as by `NX`.
    fn is_taken_as_its_name_says(&self) -> bool {
        let has_token = self.has(Evidence::RANDOM_TOKEN);
        let is_brief = self.evidence.contains(Evidence::SHORT_LEASE | Evidence::RELEASED);
        let is_lockout = Evidence::SIGN_IN | Evidence::CONSTANT_TOKEN | Evidence::LEASED;
        let is_only_stored = self.has(Evidence::LOOSELY_NAMED)
            && !self.has(Evidence::LEASED | Evidence::RELEASED)
            && self.refusals == 0;
        let is_exclusive = self.has(Evidence::EXCLUSIVE)
            && !self.is_cached_record()
            && (has_token || is_brief || !(self.evidence.contains(is_lockout) || is_only_stored));
        let is_racy = self.has(Evidence::TAKEN_AFTER_READ)
            && match self.has(Evidence::SIGN_IN | Evidence::LOOSELY_NAMED) {
                true => has_token && self.has(Evidence::SHORT_LEASE),
                false => has_token || (is_brief && !self.has(Evidence::INVALIDATED)),
            };
        (is_exclusive || is_racy || self.has(Evidence::ASSIGNED | Evidence::TAKEN_OVER))
            && !self.has(Evidence::COUNTED)
    }

    /// Such as a tenant's `lease:7`, or `team:7:leader`, which a cache adds with `NX`.
    fn is_cached_record(&self) -> bool {
        let is_kept = !self.has(Evidence::SHORT_LEASE) && self.refusals == 0;
        self.evidence.contains(Evidence::LOOSELY_NAMED | Evidence::PAYLOAD)
            && !self.has(Evidence::RENEWED)
            && (is_kept || self.has(Evidence::INVALIDATED))
    }

    pub fn is_lock(&self) -> bool {
        self.recognition().is_some()
    }

    /// Whether its keys are used much as locks are, though nothing proves that they are.
    pub fn has_lock_shape(&self) -> bool {
        let named = self.naming == Naming::Lock && !self.has(Evidence::SIGN_IN);
        let is_claim = Evidence::CONSTANT_TOKEN | Evidence::LEASED | Evidence::RELEASED;
        if self.has(Evidence::COLLIDED) {
            true
        } else if self.is_used_as_data() || self.has(Evidence::CREDENTIAL) && !named {
            false
        } else if named {
            self.has(Evidence::ATTEMPT_FAILED)
                || (self.is_cached_record()
                    && self.evidence.contains(Evidence::EXCLUSIVE | Evidence::SHORT_LEASE))
                || (self.has(Evidence::TAKEN_BY_COUNT | Evidence::TAKEN_AFTER_READ)
                    && self.has(Evidence::RELEASED))
        } else {
            self.has(Evidence::EXCLUSIVE)
                && !self.has(Evidence::SIGN_IN)
                && (self.has(Evidence::RANDOM_TOKEN) || self.evidence.contains(is_claim))
        }
    }

    /// Whether it has been released, and never in this way.
    pub fn is_never_released_by(&self, way: Evidence) -> bool {
        self.releases > 0 && !self.has(way)
    }

    /// Keys whose names say that they are no locks cost nothing more than finding that out.
    #[inline]
    pub fn is_followed(&self) -> bool {
        self.naming != Naming::NotLock || self.declared_by.is_some() || self.has(Evidence::NATIVE)
    }

    /// A counter is plainly no lock, unless its name says that it is one.
    pub fn is_unplaced(&self) -> bool {
        let is_counter = self.has(Evidence::PERMITS)
            || (self.has(Evidence::COUNTED) && self.naming != Naming::Lock);
        let was_claimed = self.naming == Naming::Lock || !self.has(Evidence::ASSIGNED);
        self.holds > 0 && !self.is_lock() && !is_counter && was_claimed
    }
}
