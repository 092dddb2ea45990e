//! The run's patterns, and which of them a key belongs to.

use std::ops::{Index, IndexMut};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::guard::Guard;
use super::name::{self, Naming, has_word_of, is_word_byte};
use super::pattern::{Certainty, Evidence, Pattern};
use super::shape::{differ_only_in_digits, segments, wider_shapes, write_shape};
use super::token::token_kind;
use super::words;
use crate::audit::event::{PatternId, TokenKind};
use crate::audit::text::{NAME_BYTES_MAX, clip};
use crate::glob;

/// For each [`Room`]. Past it, keys of new shapes are lumped together, and the verdict says so.
const PATTERNS_MAX: usize = 4096;
/// So many shapes that differ in one place share their evidence, and take no further room.
const SIBLINGS_TO_MERGE: usize = 64;
/// Later segments of a key are not looked at for what varies.
const SEGMENTS_MAX: usize = 16;

/// What a key is being followed as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose<'a> {
    Lock {
        token: &'a [u8],
    },
    /// One field of a hash. Whether it is named as a lock is not told by the words alone.
    Field {
        is_named_lock: bool,
    },
    Data,
}

/// Each has a limit of its own, so that keys that are no locks cannot crowd out those that are.
#[derive(Clone, Copy)]
enum Room {
    Locks,
    RandomTokens,
    OtherClaims,
    Data,
}

/// An `--audit-keys` glob.
#[derive(Clone)]
pub struct Declaration {
    pub glob: Vec<u8>,
    pub matched: bool,
}

/// Shapes are compared only within one group: data or not, and the declaration that names them.
type Group = (bool, Option<usize>);

#[derive(Default)]
struct Shapes {
    ids: HashMap<Vec<u8>, PatternId>,
    /// For each shape with one part hidden, how many patterns have it.
    siblings: HashMap<Vec<u8>, usize>,
    /// For the first segments of a shape, the hashes of those that have come next.
    next_segments: HashMap<(Naming, usize, Vec<u8>), HashSet<u64>>,
    /// Keys come in runs of one pattern, and comparing costs far less than shaping.
    last: Option<(Vec<u8>, PatternId)>,
}

#[derive(Default)]
pub struct Patterns {
    all: Vec<Pattern>,
    groups: Vec<(Group, Shapes)>,
    counts: [usize; 4],
    pub declarations: Vec<Declaration>,
    pub guards: Vec<Guard>,
    /// Keys that had no room for a pattern of their own.
    pub lumped_keys: u64,
    /// What any pattern may have shown in a part of the run that was not seen.
    pub missed: Evidence,
    /// The shapes of keys that are named as locks, and were used in steps that could not be judged.
    unjudged_locks: HashSet<Vec<u8>>,
    shape: Vec<u8>,
}

impl Patterns {
    pub fn new(globs: &[Vec<u8>], guards: &[Guard]) -> Self {
        let declare = |glob: &Vec<u8>| Declaration { glob: glob.clone(), matched: false };
        let declarations = globs.iter().map(declare).collect();
        Self { declarations, guards: guards.to_vec(), ..Self::default() }
    }

    /// Those that are new apply to keys from now on.
    pub fn declare_more(&mut self, globs: &[Vec<u8>], guards: &[Guard]) -> Result<(), String> {
        let mut more = Self::new(globs, guards);
        more.declarations.retain(|new| self.declarations.iter().all(|old| old.glob != new.glob));
        more.guards.retain(|new| self.guards.iter().all(|old| old.text != new.text));
        // A pattern knows its guard by a number that comes after those of the globs.
        if !more.declarations.is_empty() && !self.guards.is_empty() && !self.all.is_empty() {
            return Err("--audit-keys cannot be added once an --audit-guard is in use".into());
        }
        self.declarations.extend(more.declarations);
        self.guards.extend(more.guards);
        Ok(())
    }

    /// All that a report needs, and no more keys can be placed in it.
    pub fn snapshot(&self) -> Self {
        Self {
            all: self.all.clone(),
            declarations: self.declarations.clone(),
            guards: self.guards.clone(),
            lumped_keys: self.lumped_keys,
            missed: self.missed,
            ..Self::default()
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (PatternId, &Pattern)> {
        (0..).map(PatternId).zip(&self.all)
    }

    /// What may be said of this pattern's keys: as locks or, for data, as guarded by one.
    pub fn certainty(&self, id: PatternId) -> Certainty {
        let pattern = &self[id];
        if pattern.is_data && pattern.declared_by.is_none() {
            let is_guarded = pattern.guards.iter().any(|lock| self[*lock].is_lock());
            if is_guarded { Certainty::Finding } else { Certainty::Nothing }
        } else if pattern.is_data || pattern.is_lock() {
            Certainty::Finding
        } else if pattern.has_lock_shape() {
            Certainty::Advice
        } else {
            Certainty::Nothing
        }
    }

    /// Whether a guard is declared for this data, or a holder has written it. Where its lock is taken
    /// by a plain `SET`, some holds may have gone unseen.
    pub fn is_surely_guarded(&self, id: PatternId) -> bool {
        let (data, is_racy) = (&self[id], |lock: &PatternId| {
            self[*lock].has(Evidence::TAKEN_AFTER_READ) && !self[*lock].has(Evidence::EXCLUSIVE)
        });
        (data.has(Evidence::WRITTEN_BY_HOLDER) || data.declared_by.is_some())
            && !data.guards.iter().any(is_racy)
    }

    /// Which `--audit-keys` glob or `--audit-guard` says that this key is a lock.
    pub fn declaration_of(&self, key: &[u8]) -> Option<usize> {
        let globs = self.declarations.iter().map(|declared| glob::matches(&declared.glob, key));
        globs.chain(self.guards.iter().map(|guard| guard.matches_lock(key))).position(|is| is)
    }

    /// The key has no pattern, but if it is a lock, its helpers are still no locks.
    pub fn note_unjudged(&mut self, key: &[u8]) {
        write_shape(clip(key, NAME_BYTES_MAX), &mut self.shape);
        if self.unjudged_locks.len() < PATTERNS_MAX && !self.unjudged_locks.contains(&self.shape) {
            let shape = self.shape.clone();
            self.doubt_helpers_of(&shape);
            self.unjudged_locks.insert(shape);
        }
    }

    /// The pattern of a key. `is_held` says whether some other key is held as a lock.
    #[inline]
    pub fn place(
        &mut self,
        key: &[u8],
        purpose: Purpose<'_>,
        is_held: &dyn Fn(&[u8]) -> bool,
    ) -> PatternId {
        let group = (purpose == Purpose::Data, self.declare(key, purpose));
        let place =
            self.groups.iter().position(|(known, _)| *known == group).unwrap_or_else(|| {
                self.groups.push((group, Shapes::default()));
                self.groups.len() - 1
            });
        let key = clip(key, NAME_BYTES_MAX);
        match &self.groups[place].1.last {
            Some((last_key, id)) if differ_only_in_digits(key, last_key) => *id,
            _ => self.place_by_shape(key, place, purpose, is_held),
        }
    }

    #[inline]
    fn declare(&mut self, key: &[u8], purpose: Purpose<'_>) -> Option<usize> {
        if purpose == Purpose::Data {
            return self.guards.iter().position(|guard| guard.lock_for(key).is_some());
        }
        let first = self.declaration_of(key)?;
        for declaration in self.declarations.iter_mut().filter(|declared| !declared.matched) {
            declaration.matched = glob::matches(&declaration.glob, key);
        }
        Some(first)
    }

    #[inline(never)]
    fn place_by_shape(
        &mut self,
        key: &[u8],
        place: usize,
        purpose: Purpose<'_>,
        is_held: &dyn Fn(&[u8]) -> bool,
    ) -> PatternId {
        write_shape(key, &mut self.shape);
        let shapes = &mut self.groups[place].1;
        let Some(&id) = shapes.ids.get(&self.shape) else {
            return self.place_new(key, place, purpose, is_held);
        };
        let (last_key, last_id) = shapes.last.get_or_insert_default();
        key.clone_into(last_key);
        *last_id = id;
        id
    }

    #[cold]
    fn place_new(
        &mut self,
        key: &[u8],
        place: usize,
        purpose: Purpose<'_>,
        is_held: &dyn Fn(&[u8]) -> bool,
    ) -> PatternId {
        let (is_data, declared_by) = self.groups[place].0;
        let naming = self.naming(key, purpose, is_held);
        let room = match purpose {
            Purpose::Data => Room::Data,
            _ if naming == Naming::Lock || declared_by.is_some() => Room::Locks,
            Purpose::Lock { token }
                if naming != Naming::NotLock && token_kind(token) == TokenKind::Random =>
            {
                Room::RandomTokens
            }
            _ => Room::OtherClaims,
        };
        let is_full = self.counts[room as usize] >= PATTERNS_MAX;
        let shapes = &mut self.groups[place].1;
        let mut shape = shapes.merged(&self.shape, naming, !is_full);
        let mut evidence = evidence_in_name(&shape);
        let is_field = matches!(purpose, Purpose::Field { .. });
        let is_loose = naming == Naming::Lock && (is_field || name::is_loosely_named(&shape));
        evidence.set(Evidence::LOOSELY_NAMED, is_loose);
        if is_full && !shapes.ids.contains_key(&shape) {
            self.lumped_keys += u64::from(naming != Naming::NotLock && !is_data);
            evidence = Evidence::LUMPED;
            shape = match naming {
                Naming::Lock => b"(other locks)".into(),
                Naming::NotLock => b"(keys that are no locks)".into(),
                _ => b"(other keys)".into(),
            };
        }
        if let Some(id) = shapes.ids.get(&shape) {
            return *id;
        }
        // Hiding a segment and hiding a word can give the same shape.
        for wider in wider_shapes(&shape).collect::<IndexSet<_>>() {
            *shapes.siblings.entry(wider).or_default() += 1;
        }
        let id = PatternId(self.all.len() as u32);
        shapes.ids.insert(shape.clone(), id);
        if naming == Naming::Lock {
            self.doubt_helpers_of(&shape);
        }
        self.counts[room as usize] += 1;
        let mut pattern = Pattern::new(shape, key, naming, evidence);
        (pattern.is_data, pattern.declared_by) = (is_data, declared_by);
        self.all.push(pattern);
        id
    }

    fn naming(&self, key: &[u8], purpose: Purpose<'_>, is_held: &dyn Fn(&[u8]) -> bool) -> Naming {
        let is_known = |shape: &[u8]| {
            let mut locks = self.groups.iter().filter(|((is_data, _), _)| !is_data);
            self.unjudged_locks.contains(shape)
                || (shape.contains(&b'*') && locks.any(|(_, known)| known.ids.contains_key(shape)))
        };
        match (purpose, name::naming(&self.shape)) {
            (Purpose::Data, _) => Naming::Silent,
            (Purpose::Field { is_named_lock: true }, _) => Naming::Lock,
            (Purpose::Field { .. }, Naming::Lock) => Naming::Doubtful,
            (_, Naming::Lock) if is_helper(key, is_held) || is_helper(&self.shape, &is_known) => {
                Naming::Doubtful
            }
            (_, naming) => naming,
        }
    }

    /// A lock's counter or owner key may be made before the lock is first taken.
    fn doubt_helpers_of(&mut self, lock: &[u8]) {
        for pattern in &mut self.all {
            if (pattern.shape.starts_with(lock) || pattern.shape.ends_with(lock))
                && pattern.naming == Naming::Lock
                && !pattern.has(Evidence::RELEASED)
                && is_helper(&pattern.shape, &|part| part == lock)
            {
                pattern.naming = Naming::Doubtful;
            }
        }
    }
}

impl Shapes {
    /// The shape, or a wider one where many others have differed from it in the same places.
    fn merged(&mut self, shape: &[u8], naming: Naming, may_learn: bool) -> Vec<u8> {
        let keeps_naming = |wider: &[u8]| naming == Naming::Silent || name::naming(wider) == naming;
        let is_common = |wider: &Vec<u8>| {
            self.siblings.get(wider).is_some_and(|count| *count >= SIBLINGS_TO_MERGE)
                && keeps_naming(wider)
        };
        if let Some(wider) = wider_shapes(shape).find(is_common) {
            return wider;
        }
        let (count, mut merged) = (segments(shape).count(), Vec::new());
        for (index, range) in segments(shape).enumerate() {
            let mut segment = &shape[range.clone()];
            if index < SEGMENTS_MAX && count > 1 {
                let start = (naming, count, merged.clone());
                let seen = self.next_segments.get(&start).map_or(0, HashSet::len);
                // Twice as many, so that a shape that differs in one word finds its own first.
                if seen < 2 * SIBLINGS_TO_MERGE {
                    if may_learn {
                        let hash = xxhash_rust::xxh3::xxh3_64(segment);
                        self.next_segments.entry(start).or_default().insert(hash);
                    }
                } else if keeps_naming(&[&merged, &b"*"[..], &shape[range.end..]].concat()) {
                    segment = b"*";
                }
            }
            merged.extend(segment.iter().chain(shape.get(range.end)));
        }
        merged
    }
}

fn evidence_in_name(shape: &[u8]) -> Evidence {
    let lists = [
        (words::CREDENTIAL, Evidence::CREDENTIAL),
        (words::SIGN_IN, Evidence::SIGN_IN),
        (words::UNIQUENESS, Evidence::UNIQUENESS),
        (words::LEADER, Evidence::LEADER),
        (words::HELPER, Evidence::LOCK_PART),
        (words::LOCK_PART, Evidence::LOCK_PART),
    ];
    lists.into_iter().filter(|(list, _)| has_word_of(list, shape)).map(|(_, flag)| flag).collect()
}

/// Whether the key is a lock's name with a word such as `owner` or `queue` put to it.
fn is_helper(key: &[u8], is_lock: &dyn Fn(&[u8]) -> bool) -> bool {
    (0..key.len()).filter(|at| !is_word_byte(key[*at])).any(|at| {
        let (before, after) = (&key[..at], &key[at + 1..]);
        (is_lock(before) && name::sounds_like_data(after))
            || (is_lock(after) && name::sounds_like_data(before))
    })
}

impl Index<PatternId> for Patterns {
    type Output = Pattern;

    #[inline]
    fn index(&self, id: PatternId) -> &Pattern {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<PatternId> for Patterns {
    #[inline]
    fn index_mut(&mut self, id: PatternId) -> &mut Pattern {
        &mut self.all[id.0 as usize]
    }
}
