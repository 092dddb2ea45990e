//! The holds of a run with no mishap, each with what its holder did meanwhile.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::point::{KeyName, Point, TestName};
use super::request::{Request, Signature};
use super::trace::{Entry, OpenHolds, TestLog, Trace};
use crate::audit::{Grant, Subject, TouchEffect, shape_of};
use crate::node::sender::Code;

/// Of each kind, in one hold. A longer hold is known by its start.
const STEPS_MAX: usize = 64;

/// One test, as it went with no mishap.
pub struct CleanTest {
    pub name: TestName,
    pub log: TestLog,
    /// How often each exact fingerprint came with no lock held.
    unlocked: HashMap<u64, usize>,
    /// For each loose one, the last entry that had it.
    last_unlocked: HashMap<u64, usize>,
    /// The keys that the test used in a second run too.
    stable_keys: HashSet<Box<[u8]>>,
}

impl CleanTest {
    /// Whether the test does just this with no lock in any case, as it does to seed its data.
    pub fn does_unlocked(&self, entry: &Entry) -> bool {
        self.times_unlocked(entry) > 0
    }

    pub fn times_unlocked(&self, entry: &Entry) -> usize {
        self.unlocked.get(&entry.fingerprint.exact).copied().unwrap_or(0)
    }

    /// The same, but for its values, and after this entry.
    pub fn does_the_like_unlocked(&self, entry: &Entry, after: usize) -> bool {
        self.last_unlocked.get(&entry.fingerprint.loose).is_some_and(|last| *last >= after)
    }

    pub fn key_name(&self, key: &[u8]) -> KeyName {
        KeyName(if self.stable_keys.contains(key) { key.into() } else { shape_of(key) })
    }

    /// The point of the entry at this index, among those that `counts` is true of.
    pub fn point(&self, index: usize, counts: impl Fn(&Entry) -> bool) -> Point {
        let key = self.key_name(self.log.entries[index].key());
        let is_like = |entry: &&Entry| counts(entry) && key.matches(entry.key());
        let occurrence = self.log.entries[..=index].iter().filter(is_like).count();
        Point { test: self.name.clone(), key, occurrence }
    }
}

/// A lock that was taken and, within its lease, released. Its numbers index its test's entries.
#[derive(Clone)]
pub struct Hold {
    pub test: Arc<CleanTest>,
    pub outline: Outline,
}

#[derive(Clone, Default)]
pub struct Outline {
    pub take: usize,
    pub release: usize,
    /// More than one under Redlock.
    pub nodes: Vec<usize>,
    /// The holder's other steps on the lock, the first of each signature.
    pub lock_steps: Vec<usize>,
    /// What may be the holder's steps on data.
    pub data: Vec<usize>,
    /// The shapes of the other locks that were held meanwhile, by anyone.
    pub beside: Vec<Vec<u8>>,
    /// Someone was refused this lock meanwhile.
    pub is_contended: bool,
}

impl Hold {
    pub fn entry(&self, index: usize) -> &Entry {
        &self.test.log.entries[index]
    }

    pub fn take(&self) -> &Entry {
        self.entry(self.outline.take)
    }

    pub fn release(&self) -> &Entry {
        self.entry(self.outline.release)
    }

    pub fn grant(&self) -> &Grant {
        self.take().grant().expect("a hold begins with a grant")
    }

    pub fn take_request(&self) -> Option<&Request> {
        self.take().request.as_deref()
    }

    pub fn point(&self) -> Point {
        self.test.point(self.outline.take, Entry::begins_a_clients_hold)
    }

    pub fn data(&self) -> impl Iterator<Item = (usize, &Entry)> + Clone {
        self.outline.data.iter().map(|index| (*index, self.entry(*index)))
    }

    pub fn writes(&self) -> impl Iterator<Item = (usize, &Entry)> + Clone {
        self.data().filter(|(_, entry)| entry.is_plain_write())
    }

    /// Renewals, checks of the owner and the release: all but taking the lock.
    pub fn later_steps(&self) -> impl Iterator<Item = (usize, &Entry)> {
        let steps = self.outline.lock_steps.iter().chain([&self.outline.release]);
        let steps = steps.map(|index| (*index, self.entry(*index)));
        steps.filter(|(_, entry)| entry.signature != self.take().signature)
    }

    pub fn is_later_step(&self, signature: Signature) -> bool {
        self.later_steps().any(|(_, entry)| entry.signature == signature)
    }
}

/// Whether data is named after a lock: by an id, or failing that by a word.
pub fn is_named_after(data: &[u8], lock: &[u8]) -> bool {
    Subject::of(lock, &[]).shared(&Subject::of(data, &[])) > 0
}

/// Each test's holds, in order. `is_stable` says whether a test would use this key in any run.
pub fn holds(trace: Trace, is_stable: impl Fn(&TestName, &[u8]) -> bool) -> Vec<Vec<Hold>> {
    let of_test = |(name, log): (TestName, TestLog)| {
        let keys = log.entries.iter().map(Entry::key).collect::<HashSet<_>>();
        let stable_keys =
            keys.into_iter().filter(|key| is_stable(&name, key)).map(Box::from).collect();
        let (unlocked, last_unlocked) = Default::default();
        let mut test = CleanTest { name, log, unlocked, last_unlocked, stable_keys };
        let outlines = read_through(&mut test);
        let test = Arc::new(test);
        outlines.into_iter().map(|outline| Hold { test: test.clone(), outline }).collect()
    };
    trace.tests.into_iter().map(of_test).collect()
}

fn read_through(test: &mut CleanTest) -> Vec<Outline> {
    let log = &test.log;
    let (mut open, mut outlines) = (OpenHolds::default(), HashMap::<usize, Outline>::default());
    let mut released = Vec::new();
    for (index, entry) in log.from(0) {
        let ended = open.advance(log, index);
        if let Some(outline) = ended.and_then(|take| outlines.remove(&take)) {
            let is_the_applications = log.entries[outline.take].caller.code != Code::Setup;
            if entry.touch.is_change && is_the_applications {
                released.push(Outline { release: index, ..outline });
            }
        } else if open.takes.is_empty() && !entry.is_release() {
            *test.unlocked.entry(entry.fingerprint.exact).or_default() += 1;
            test.last_unlocked.insert(entry.fingerprint.loose, index);
        }
        for &take in open.takes.iter().filter(|take| log.entries[**take].is_in_yard_of(entry)) {
            let outline =
                outlines.entry(take).or_insert_with(|| Outline { take, ..Outline::default() });
            outline.add(log, index);
            if take == index {
                let others = open.takes.iter().filter(|other| **other != take);
                others.for_each(|other| outline.add_beside(log.entries[*other].key()));
            }
        }
    }
    released.sort_unstable_by_key(|outline| outline.take);
    released
}

impl Outline {
    fn add(&mut self, log: &TestLog, index: usize) {
        let (take, entry) = (&log.entries[self.take], &log.entries[index]);
        let may_be_holders = entry.caller.is_same_thread(&take.caller) != Some(false);
        match &entry.touch.effect {
            TouchEffect::Grant(_) if entry.touch.hold == take.touch.hold => {
                self.nodes.push(entry.connection.node());
            }
            TouchEffect::Grant(_) => self.add_beside(entry.key()),
            _ if !entry.is_on_key_of(take) => {
                if entry.is_data() && may_be_holders && self.data.len() < STEPS_MAX {
                    self.data.push(index);
                }
            }
            _ if entry.is_refusal() => self.is_contended = true,
            _ => {
                let is_known = |step: &usize| log.entries[*step].signature == entry.signature;
                if entry.touch.hold == take.touch.hold
                    && self.lock_steps.len() < STEPS_MAX
                    && !self.lock_steps.iter().any(is_known)
                {
                    self.lock_steps.push(index);
                }
            }
        }
    }

    fn add_beside(&mut self, key: &[u8]) {
        let shape = shape_of(key);
        if self.beside.len() < STEPS_MAX && !self.beside.contains(&shape) {
            self.beside.push(shape);
        }
    }
}
