//! What is known of each family of keys, and from that, whether they are locks.
//!
//! Breaches are filed for any key that is taken as a lock is. Whether they are reported is decided
//! here, at the end, so that evidence which comes late in a run counts for all of it.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use indexmap::IndexSet;

use super::ids::{Connection, Connections, EventId, KeyId, TokenId};
use super::naming::{self, Naming};
use super::report::Recognition;
use super::text::{NAME_BYTES_MAX, clip};
use crate::glob;

/// Past this, keys of new shapes are lumped together, and only their names can make them locks.
const PATTERNS_MAX: usize = 4096;
/// So many shapes that differ in one word (`lock:ada`, `lock:bob`) share their findings.
const SIBLINGS_TO_FOLD: usize = 8;
/// So many share their evidence too, and take no further room.
const SIBLINGS_TO_MERGE: usize = 64;
/// Only a shape's last words are tried as the one that varies.
const VARYING_WORDS_MAX: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PatternId(u32);

#[derive(Debug)]
pub struct Pattern {
    pub shape: Vec<u8>,
    pub first_key: Vec<u8>,
    pub naming: Naming,
    pub is_credential: bool,
    pub declared: bool,
    pub lumped: bool,
    pub seen: Seen,
    pub holds: u64,
    pub releases: u64,
    pub refusals: u64,
    takers: Connections,
    /// Those that deleted, unchecked, a lock that they had neither taken nor asked for.
    strangers: Connections,
    /// The latest grant whose token did not look random.
    pub last_grant: Option<Grant>,
}

bitflags::bitflags! {
    /// What has been done to a pattern's keys.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Seen: u32 {
        const NATIVE = 1;
        /// Taken in a way that only one client can win.
        const EXCLUSIVE = 1 << 1;
        const ATOMIC_CHECK = 1 << 2;
        /// Its taker read a random token back and deleted it at once.
        const SEPARATE_CHECK = 1 << 3;
        const RETRY = 1 << 4;
        /// Counted up or down, or appended to.
        const COUNTED = 1 << 5;
        /// Given another value while it was held.
        const REWRITTEN = 1 << 6;
        const RELEASED = 1 << 7;
        const RENEWED = 1 << 8;
        /// One token went to several independent nodes.
        const REDLOCK = 1 << 9;
        /// One holder has used several connections.
        const POOLED = 1 << 10;
        /// Several holders at once, by design.
        const SHARED = 1 << 11;
        /// Its releases begin with a read in a step of its own.
        const READS_FIRST = 1 << 12;
        /// Different small numbers as tokens, which are then ids and not constants.
        const NUMBERED = 1 << 13;
        const UNGUARDED_RELEASE = 1 << 14;
        const WATCHED_TAKE = 1 << 15;
        /// Released with no read of the owner in a step before.
        const UNREAD_RELEASE = 1 << 16;
        /// Released with no `EXISTS` or the like in a step before.
        const UNPROBED_RELEASE = 1 << 17;
        /// Asked after once its lease had ended, or released with no holder's token.
        const VAIN_CHECK = 1 << 18;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Grant {
    pub event: EventId,
    pub key: KeyId,
    pub token: TokenId,
    pub small_number: bool,
    pub connection: Connection,
    pub client_name: Option<TokenId>,
    /// Tokens are not compared from one test to the next.
    pub epoch: u64,
}

impl Pattern {
    pub fn has(&self, any: Seen) -> bool {
        self.seen.intersects(any)
    }

    pub fn note_taker(&mut self, connection: Connection) {
        self.takers.add(connection);
        if self.strangers.has(connection) {
            self.seen |= Seen::POOLED;
        }
    }

    /// If it ever takes a lock it is a pool's. If not, it is a test's, tidying up.
    pub fn note_stranger(&mut self, connection: Connection) {
        self.strangers.add(connection);
        if self.takers.has(connection) {
            self.seen |= Seen::POOLED;
        }
    }

    pub fn recognition(&self) -> Option<Recognition> {
        let named = self.naming == Naming::Lock;
        let is_data = self.lumped || self.has(Seen::COUNTED | Seen::REWRITTEN);
        let silent = self.naming == Naming::Silent && !is_data;
        if self.declared {
            Some(Recognition::AuditKeys)
        } else if self.has(Seen::NATIVE) {
            Some(Recognition::NativeLock)
        } else if self.has(Seen::ATOMIC_CHECK) && (named || !is_data) {
            Some(Recognition::OwnerCheck)
        } else if named && self.has(Seen::EXCLUSIVE) && !self.has(Seen::COUNTED) {
            Some(Recognition::Name)
        } else if self.has(Seen::SEPARATE_CHECK) && (named || silent) {
            Some(Recognition::OwnerCheck)
        } else if silent && self.seen.contains(Seen::RETRY | Seen::RELEASED) {
            Some(Recognition::Retry)
        } else {
            None
        }
    }

    /// Whether it has been released, and never in this way.
    pub fn is_never_released_by(&self, way: Seen) -> bool {
        self.releases > 0 && !self.has(way)
    }

    pub fn is_lock(&self) -> bool {
        self.recognition().is_some()
    }

    /// Keys whose names say that they are no locks cost nothing more than finding that out.
    pub fn is_followed(&self) -> bool {
        self.naming != Naming::NotLock || self.declared || self.has(Seen::NATIVE)
    }

    /// A counter is plainly no lock, unless its name says that it is one.
    pub fn is_unplaced(&self) -> bool {
        let is_counter = self.has(Seen::COUNTED) && self.naming != Naming::Lock;
        self.holds > 0 && !self.is_lock() && !is_counter
    }
}

/// An `--audit-keys` glob.
pub struct Declaration {
    pub glob: Vec<u8>,
    pub matched: bool,
}

#[derive(Default)]
pub struct Patterns {
    all: Vec<Pattern>,
    /// By shape: of undeclared keys, and of declared ones.
    index: [HashMap<Vec<u8>, PatternId>; 2],
    /// For each shape with one word hidden, how many patterns have it.
    siblings: HashMap<Vec<u8>, usize>,
    pub declarations: Vec<Declaration>,
    shape: Vec<u8>,
    /// Keys come in runs of one pattern, and comparing costs far less than shaping.
    last_key: Vec<u8>,
    last_placed: Option<PatternId>,
}

impl Patterns {
    pub fn new(globs: &[Vec<u8>]) -> Self {
        let declare = |glob: &Vec<u8>| Declaration { glob: glob.clone(), matched: false };
        Self { declarations: globs.iter().map(declare).collect(), ..Self::default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pattern> {
        self.all.iter()
    }

    pub fn is_declared(&self, key: &[u8]) -> bool {
        self.declarations.iter().any(|declaration| glob::matches(&declaration.glob, key))
    }

    /// The pattern of a key that has just been taken. `is_held` says whether some other key is.
    #[inline(always)]
    pub fn place(&mut self, key: &[u8], is_held: impl Fn(&[u8]) -> bool) -> PatternId {
        let mut declared = false;
        for declaration in &mut self.declarations {
            let matched = glob::matches(&declaration.glob, key);
            declaration.matched |= matched;
            declared |= matched;
        }
        let key = clip(key, NAME_BYTES_MAX);
        if let Some(id) = self.last_placed.filter(|id| self[*id].declared == declared)
            && naming::differ_only_in_digits(key, &self.last_key)
        {
            return id;
        }
        self.place_by_shape(key, declared, is_held)
    }

    #[inline(never)]
    fn place_by_shape(
        &mut self,
        key: &[u8],
        declared: bool,
        is_held: impl Fn(&[u8]) -> bool,
    ) -> PatternId {
        naming::write_shape(key, &mut self.shape);
        self.last_placed = self.index[usize::from(declared)].get(&self.shape).copied();
        key.clone_into(&mut self.last_key);
        self.last_placed.unwrap_or_else(|| self.place_new(key, declared, is_held))
    }

    #[cold]
    fn place_new(
        &mut self,
        key: &[u8],
        declared: bool,
        is_held: impl Fn(&[u8]) -> bool,
    ) -> PatternId {
        let mut naming = naming::naming(&self.shape);
        let is_known = |shape: &[u8]| {
            shape.contains(&b'*') && self.index.iter().any(|index| index.contains_key(shape))
        };
        if naming == Naming::Lock && (is_helper(key, is_held) || is_helper(&self.shape, is_known)) {
            naming = Naming::Doubtful;
        }
        let family = self.family(&self.shape, naming, SIBLINGS_TO_MERGE);
        let lumped = family.is_none() && self.all.len() >= PATTERNS_MAX;
        let shape = match (family, naming) {
            (Some(family), _) => family,
            (None, _) if !lumped => self.shape.clone(),
            (None, Naming::Lock) => b"(other locks)".into(),
            (None, _) => b"(other keys)".into(),
        };
        if let Some(id) = self.index[usize::from(declared)].get(&shape) {
            return *id;
        }
        if self.all.len() < PATTERNS_MAX {
            // Hiding a segment and hiding a word can give the same family.
            for family in families(&shape).collect::<IndexSet<_>>() {
                *self.siblings.entry(family).or_default() += 1;
            }
            if naming == Naming::Lock {
                self.doubt_helpers_of(&shape);
            }
        }
        let id = PatternId(self.all.len() as u32);
        self.index[usize::from(declared)].insert(shape.clone(), id);
        self.all.push(Pattern {
            is_credential: naming::sounds_like_credential(&shape),
            shape,
            first_key: key.into(),
            naming,
            declared,
            lumped,
            seen: Seen::empty(),
            holds: 0,
            releases: 0,
            refusals: 0,
            takers: Connections::default(),
            strangers: Connections::default(),
            last_grant: None,
        });
        id
    }

    /// A lock's counter or owner key may be made before the lock is first taken.
    fn doubt_helpers_of(&mut self, lock: &[u8]) {
        for pattern in &mut self.all {
            if (pattern.shape.starts_with(lock) || pattern.shape.ends_with(lock))
                && pattern.naming == Naming::Lock
                && !pattern.has(Seen::RELEASED)
                && is_helper(&pattern.shape, |part| part == lock)
            {
                pattern.naming = Naming::Doubtful;
            }
        }
    }

    fn family(&self, shape: &[u8], naming: Naming, siblings_min: usize) -> Option<Vec<u8>> {
        families(shape).find(|family| {
            self.siblings.get(family).is_some_and(|count| *count >= siblings_min)
                && naming::naming(family) == naming
        })
    }

    /// The shape that a pattern's findings are folded under.
    pub fn reported_shape(&self, pattern: &Pattern) -> Vec<u8> {
        let family = self.family(&pattern.shape, pattern.naming, SIBLINGS_TO_FOLD);
        family.unwrap_or_else(|| pattern.shape.clone())
    }
}

/// The shape with one part hidden: a whole segment that looks like an address or an id, or a word.
fn families(shape: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_id = |run: &[u8]| {
        run.iter().any(|byte| b"@*".contains(byte)) || run.iter().any(u8::is_ascii_uppercase)
    };
    let segments = hide_each(shape, |byte| !b":/{}|".contains(&byte), is_id);
    segments.chain(hide_each(shape, naming::is_word_byte, |_| true))
}

/// The shape with each run of such bytes hidden in turn, the last first, unless it is the whole.
fn hide_each(
    shape: &[u8],
    belongs: fn(u8) -> bool,
    may_vary: fn(&[u8]) -> bool,
) -> impl Iterator<Item = Vec<u8>> {
    let mut end = shape.len();
    let runs = shape.chunk_by(move |a, b| belongs(*a) == belongs(*b)).rev();
    let hide = move |run: &[u8]| {
        let (before, after) = (&shape[..end - run.len()], &shape[end..]);
        end -= run.len();
        let varies = belongs(run[0]) && may_vary(run) && run.len() < shape.len();
        varies.then(|| [before, b"*", after].concat())
    };
    runs.filter_map(hide).take(VARYING_WORDS_MAX)
}

/// Whether the key is a lock's name with a word such as `owner` or `queue` put to it.
fn is_helper(key: &[u8], is_lock: impl Fn(&[u8]) -> bool) -> bool {
    (0..key.len()).filter(|at| !naming::is_word_byte(key[*at])).any(|at| {
        let (before, after) = (&key[..at], &key[at + 1..]);
        (is_lock(before) && naming::sounds_like_data(after))
            || (is_lock(after) && naming::sounds_like_data(before))
    })
}

impl Index<PatternId> for Patterns {
    type Output = Pattern;

    fn index(&self, id: PatternId) -> &Pattern {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<PatternId> for Patterns {
    fn index_mut(&mut self, id: PatternId) -> &mut Pattern {
        &mut self.all[id.0 as usize]
    }
}
