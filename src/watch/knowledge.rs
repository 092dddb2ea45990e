//! Which keys the shadow has as the server has them. One that is not known is absent from the shadow.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::shadow::DEADLINE_MARGIN_MS;

/// Past this, the longest lease of all stands for that of a new family.
const FAMILIES_MAX: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyState {
    Known,
    /// It was unknown, and then taken to be absent. An earlier holder with a longer lease than any
    /// that we saw would make that wrong.
    Presumed,
    /// No command that we saw can have kept it beyond this time.
    Unknown {
        until_ms: i64,
    },
    /// Until this time it can change with no line, so that even a deletion does not make it known.
    Unsettled {
        until_ms: i64,
    },
}

impl KeyState {
    /// Of a key that may be there for good.
    pub const UNKNOWN: Self = Self::Unknown { until_ms: i64::MAX };
    const UNTOUCHED: Self = Self::Unknown { until_ms: i64::MIN };

    pub fn is_known(self) -> bool {
        matches!(self, Self::Known | Self::Presumed)
    }
}

struct Database {
    /// The state of the keys that have no entry.
    rest: KeyState,
    /// By a hash of the name.
    keys: HashMap<u64, KeyState>,
}

pub struct Knowledge {
    databases: Vec<Database>,
    /// The `rest` of the databases that are not yet among those.
    rest: KeyState,
    entries: usize,
    seed: u64,
    /// When we began to see all that is done to the keys.
    since_ms: Option<i64>,
    /// By family of keys.
    longest_leases_ms: HashMap<u64, i64>,
    longest_lease_ms: i64,
}

impl Knowledge {
    pub fn new(is_empty: bool) -> Self {
        Self {
            databases: Vec::new(),
            rest: if is_empty { KeyState::Known } else { KeyState::UNTOUCHED },
            entries: 0,
            seed: fastrand::u64(..),
            since_ms: None,
            longest_leases_ms: HashMap::default(),
            longest_lease_ms: 0,
        }
    }

    /// All keys are absent, or else none is known. What was seen of leases stays.
    pub fn reset(&mut self, is_empty: bool) {
        let longest_leases_ms = std::mem::take(&mut self.longest_leases_ms);
        *self = Self {
            longest_leases_ms,
            longest_lease_ms: self.longest_lease_ms,
            ..Self::new(is_empty)
        };
    }

    pub fn flush(&mut self, db: usize) {
        let empty = Database { rest: KeyState::Known, keys: HashMap::default() };
        self.entries -= std::mem::replace(self.database(db), empty).keys.len();
    }

    /// Keys that are not yet known to be there may be there.
    pub fn doubt_the_rest(&mut self) {
        self.rest = KeyState::UNTOUCHED;
        self.databases.iter_mut().for_each(|database| database.rest = KeyState::UNTOUCHED);
    }

    pub fn note_time(&mut self, now_ms: i64) {
        self.since_ms.get_or_insert(now_ms);
    }

    pub fn entries(&self) -> usize {
        self.entries
    }

    /// Whether we saw the database empty, or a list of all its keys.
    #[inline]
    pub fn saw_start_of(&self, db: usize) -> bool {
        self.databases.get(db).map_or(self.rest, |database| database.rest) == KeyState::Known
    }

    pub fn knows_all(&self) -> bool {
        self.entries == 0
            && self.rest == KeyState::Known
            && self.databases.iter().all(|database| database.rest == KeyState::Known)
    }

    #[inline]
    pub fn state(&self, db: usize, key: &[u8], now_ms: i64) -> KeyState {
        let Some(database) = self.databases.get(db) else { return self.rest };
        let entry = (!database.keys.is_empty()).then(|| database.keys.get(&self.hash(key)));
        match entry.flatten() {
            Some(KeyState::Unsettled { until_ms }) if now_ms > *until_ms => KeyState::UNKNOWN,
            entry => *entry.unwrap_or(&database.rest),
        }
    }

    pub fn set(&mut self, db: usize, key: &[u8], state: KeyState) {
        let (hash, database) = (self.hash(key), self.database(db));
        if state == database.rest {
            self.entries -= usize::from(database.keys.remove(&hash).is_some());
        } else {
            self.entries += usize::from(database.keys.insert(hash, state).is_none());
        }
    }

    pub fn note_lease(&mut self, key: &[u8], lease_ms: i64) {
        self.longest_lease_ms = self.longest_lease_ms.max(lease_ms);
        let (family, leases) = (self.hash(family(key)), &mut self.longest_leases_ms);
        if leases.len() < FAMILIES_MAX || leases.contains_key(&family) {
            let longest = leases.entry(family).or_default();
            *longest = lease_ms.max(*longest);
        }
    }

    /// Whether an unknown key has outlasted every lease that it is likely to have had.
    pub fn has_lapsed(&self, db: usize, key: &[u8], until_ms: i64, now_ms: i64) -> bool {
        let is_past = |deadline_ms: i64| deadline_ms.saturating_add(DEADLINE_MARGIN_MS) < now_ms;
        let longest = self.longest_leases_ms.get(&self.hash(family(key)));
        let longest_ms = *longest.unwrap_or(&self.longest_lease_ms);
        let from_before = self.since_ms.map(|since_ms| since_ms.saturating_add(longest_ms));
        is_past(until_ms) && (self.saw_start_of(db) || from_before.is_some_and(is_past))
    }

    fn database(&mut self, db: usize) -> &mut Database {
        if self.databases.len() <= db {
            self.databases
                .resize_with(db + 1, || Database { rest: self.rest, keys: HashMap::default() });
        }
        &mut self.databases[db]
    }

    #[inline]
    fn hash(&self, text: &[u8]) -> u64 {
        xxh3_64_with_seed(text, self.seed)
    }
}

/// The whole words with which a key starts, up to its first id: `lock:order:` of `lock:order:7f`.
fn family(key: &[u8]) -> &[u8] {
    let start = &key[..key.iter().position(u8::is_ascii_digit).unwrap_or(key.len())];
    start.iter().rposition(|byte| !byte.is_ascii_alphabetic()).map_or(start, |end| &start[..=end])
}
