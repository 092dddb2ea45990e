//! The scripts that one node knows, by digest and by text.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;
use parking_lot::RwLock;

use super::Script;

/// Programs that paste values into their scripts would fill memory. Past this many, the script
/// sent by `EVAL` that ran longest ago is forgotten, as in Redis.
const EVAL_SCRIPTS_MAX: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Eval,
    /// `SCRIPT LOAD`, whose scripts stay until a flush.
    Load,
}

#[derive(Debug, Default)]
pub struct Cache {
    index: RwLock<Index>,
    uses: AtomicU64,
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
    origin: Origin,
    last_use: AtomicU64,
}

impl Cache {
    pub fn load(&self, source: &[u8], origin: Origin) -> Result<Arc<Script>, Vec<u8>> {
        let known = self.index.read().by_source.get(source).map(|e| (self.touch(e), e.origin));
        let script = match known {
            Some((script, Origin::Eval)) if origin == Origin::Load => script,
            Some((script, _)) => return Ok(script),
            None => Script::compile(source)?,
        };
        let entry = Entry { script, origin, last_use: AtomicU64::new(0) };
        let script = self.touch(&entry);
        self.index.write().insert(Arc::new(entry));
        Ok(script)
    }

    /// Finds a script by its digest, in any letter case.
    pub fn get(&self, sha: &[u8]) -> Option<Arc<Script>> {
        let mut sha: [u8; 40] = sha.try_into().ok()?;
        let index = self.index.read();
        let entry = index.by_sha.get(&sha).or_else(|| {
            sha.make_ascii_lowercase();
            index.by_sha.get(&sha)
        });
        entry.map(|entry| self.touch(entry))
    }

    pub fn flush(&self) {
        *self.index.write() = Index::default();
    }

    pub fn len(&self) -> usize {
        self.index.read().by_sha.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.index.read().heap_bytes
    }

    fn touch(&self, entry: &Entry) -> Arc<Script> {
        if entry.origin == Origin::Eval {
            // A count lost to a race only blurs the order of eviction.
            let now = self.uses.load(Relaxed) + 1;
            self.uses.store(now, Relaxed);
            entry.last_use.store(now, Relaxed);
        }
        Arc::clone(&entry.script)
    }
}

impl Index {
    fn insert(&mut self, entry: Arc<Entry>) {
        match self.by_sha.get(&entry.script.sha).cloned() {
            Some(known) if known.origin == Origin::Load => return,
            Some(known) => self.evict(&known),
            None => {}
        }
        if entry.origin == Origin::Eval {
            if self.evictable.len() == EVAL_SCRIPTS_MAX {
                let oldest = self.evictable.iter().min_by_key(|e| e.last_use.load(Relaxed));
                self.evict(&Arc::clone(oldest.expect("the limit is not zero")));
            }
            self.evictable.push(Arc::clone(&entry));
        }
        self.heap_bytes += entry.heap_bytes();
        self.by_source.insert(Arc::clone(&entry.script.source), Arc::clone(&entry));
        self.by_sha.insert(entry.script.sha, entry);
    }

    fn evict(&mut self, entry: &Arc<Entry>) {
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
