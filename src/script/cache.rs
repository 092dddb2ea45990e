//! The scripts that one node knows, by digest and by text.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hashbrown::HashMap;
use parking_lot::RwLock;

use super::compiled::Script;
use super::engine;

/// Programs that paste values into their scripts would fill memory. Past this many, the script
/// sent by `EVAL` that ran longest ago is forgotten, as in Redis.
const EVAL_SCRIPTS_MAX: usize = 500;
const RECENT_MAX: usize = 64;
/// A thread keeps its recent scripts past a flush, so they must be small.
const RECENT_BYTES_MAX: usize = 16 * 1024;
/// The `cache_id` of an entry that has been evicted or flushed.
const FORGOTTEN: u64 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadedBy {
    Eval,
    /// `SCRIPT LOAD`, whose scripts stay until a flush.
    Load,
}

#[derive(Debug)]
pub struct Cache {
    id: u64,
    index: RwLock<Index>,
    uses: AtomicU64,
}

impl Default for Cache {
    fn default() -> Self {
        Self { id: fastrand::u64(FORGOTTEN + 1..), index: RwLock::default(), uses: 0.into() }
    }
}

/// A script for one thread's use, so that sharing it takes no locked instruction.
#[derive(Clone, Debug)]
#[expect(clippy::redundant_allocation)]
pub struct Found(Rc<Arc<Entry>>);

impl Found {
    fn new(entry: &Arc<Entry>) -> Self {
        Self(Rc::new(entry.clone()))
    }
}

impl Deref for Found {
    type Target = Arc<Script>;

    #[inline]
    fn deref(&self) -> &Arc<Script> {
        &self.0.script
    }
}

thread_local! {
    /// The scripts that this thread has lately loaded or found by digest, in any cache.
    static RECENT: RefCell<[Option<Found>; RECENT_MAX]> =
        const { RefCell::new([const { None }; RECENT_MAX]) };
}

#[inline]
fn recent_slot(sha: &[u8; 40]) -> usize {
    usize::from(sha[0].wrapping_mul(11) ^ sha[1]) % RECENT_MAX
}

fn remember(found: &Found) {
    if found.source.len() <= RECENT_BYTES_MAX {
        RECENT.with_borrow_mut(|recent| recent[recent_slot(&found.sha)] = Some(found.clone()));
    }
}

/// Each test's private yard is sent the same scripts, which need not be compiled for each.
fn recently_compiled(source: &[u8]) -> Option<Arc<Script>> {
    RECENT.with_borrow(|recent| {
        recent
            .iter()
            .flatten()
            .find(|found| *found.source == *source)
            .map(|found| Arc::clone(found))
    })
}

#[derive(Debug, Default)]
struct Index {
    by_sha: HashMap<[u8; 40], Arc<Entry>>,
    /// Some clients send the whole text every time, and SHA-1 costs more than running it.
    by_source: HashMap<Arc<[u8]>, Arc<Entry>>,
    evictable: Vec<Arc<Entry>>,
    heap_bytes: usize,
}

#[derive(Debug)]
struct Entry {
    script: Arc<Script>,
    origin: LoadedBy,
    last_use: AtomicU64,
    cache_id: AtomicU64,
}

impl Cache {
    pub fn load(&self, source: &[u8], origin: LoadedBy) -> Result<Found, Vec<u8>> {
        let known = self.index.read().by_source.get(source).map(Found::new);
        let script = match known {
            Some(found) if origin == LoadedBy::Load && found.0.origin == LoadedBy::Eval => {
                Arc::clone(&found)
            }
            Some(found) => {
                self.touch(&found.0);
                return Ok(found);
            }
            None => recently_compiled(source).map_or_else(|| engine::compile(source), Ok)?,
        };
        let entry =
            Arc::new(Entry { script, origin, last_use: 0.into(), cache_id: self.id.into() });
        self.touch(&entry);
        let found = Found::new(&entry);
        if self.index.write().insert(entry) {
            remember(&found);
        }
        Ok(found)
    }

    /// Finds a script by its digest, in any letter case.
    #[inline]
    pub fn get(&self, sha: &[u8]) -> Option<Found> {
        let sha: &[u8; 40] = sha.try_into().ok()?;
        let is_current = |found: &&Found| {
            found.0.cache_id.load(Acquire) == self.id && found.0.script.sha == *sha
        };
        let recent = RECENT
            .with_borrow(|recent| recent[recent_slot(sha)].as_ref().filter(is_current).cloned());
        let found = recent.or_else(|| self.look_up(*sha))?;
        self.touch(&found.0);
        Some(found)
    }

    #[inline(never)]
    fn look_up(&self, mut sha: [u8; 40]) -> Option<Found> {
        sha.make_ascii_lowercase();
        self.index.read().by_sha.get(&sha).map(Found::new).inspect(remember)
    }

    pub fn flush(&self) {
        let mut index = self.index.write();
        index.by_sha.values().for_each(|entry| entry.cache_id.store(FORGOTTEN, Release));
        *index = Index::default();
    }

    pub fn len(&self) -> usize {
        self.index.read().by_sha.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.index.read().heap_bytes
    }

    #[inline]
    fn touch(&self, entry: &Entry) {
        if entry.origin == LoadedBy::Eval {
            // A count lost to a race only blurs the order of eviction.
            let now = self.uses.load(Relaxed) + 1;
            self.uses.store(now, Relaxed);
            entry.last_use.store(now, Relaxed);
        }
    }
}

impl Index {
    /// False if another thread has loaded the same script meanwhile.
    fn insert(&mut self, entry: Arc<Entry>) -> bool {
        match self.by_sha.get(&entry.script.sha).cloned() {
            Some(known) if known.origin == LoadedBy::Load => return false,
            Some(known) => self.evict(&known),
            None => {}
        }
        if entry.origin == LoadedBy::Eval {
            if self.evictable.len() == EVAL_SCRIPTS_MAX {
                let oldest = self.evictable.iter().min_by_key(|e| e.last_use.load(Relaxed));
                self.evict(&Arc::clone(oldest.expect("the limit is not zero")));
            }
            self.evictable.push(Arc::clone(&entry));
        }
        self.heap_bytes += entry.heap_bytes();
        self.by_source.insert(Arc::clone(&entry.script.source), Arc::clone(&entry));
        self.by_sha.insert(entry.script.sha, entry);
        true
    }

    fn evict(&mut self, entry: &Arc<Entry>) {
        entry.cache_id.store(FORGOTTEN, Release);
        self.evictable.retain(|other| !Arc::ptr_eq(other, entry));
        self.by_sha.remove(&entry.script.sha);
        self.by_source.remove(&entry.script.source);
        self.heap_bytes -= entry.heap_bytes();
    }
}

impl Entry {
    fn heap_bytes(&self) -> usize {
        let analysis = self.script.analysis.get().map_or(0, |analysis| analysis.heap_bytes());
        size_of::<Self>() + size_of::<Script>() + self.script.source.len() + analysis
    }
}

#[test]
fn a_script_is_compiled_once_for_all_caches_and_known_only_to_those_that_loaded_it() {
    let (first, second) = (Cache::default(), Cache::default());
    let script = first.load(b"return 1", LoadedBy::Eval).unwrap();
    assert!(second.get(script.sha()).is_none());
    assert!(Arc::ptr_eq(&second.load(b"return 1", LoadedBy::Load).unwrap(), &script));
    second.flush();
    assert!(second.get(script.sha()).is_none());
    assert!(first.get(script.sha()).is_some());
}
