//! All that the auditor knows, behind its one mutex, and the limits on it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;

use super::hold::Hold;
use super::ids::{Ids, KeyId};
use super::journal::Journal;
use super::judge::{self, Ending};
use super::ledger::{Excuse, Ledger};
use super::pattern::{PatternId, Patterns};
use super::report::Fault;
use super::scene::Scene;
use super::text::printable;
use super::tracker::Tracker;
use crate::config::{AuditOptions, FailOn};

/// Holders followed at once, in all yards. Past it, those heard from longest ago are forgotten,
/// keys that are not known to be locks first.
const HOLDERS_MAX: usize = 50_000;
const FAULTS_MAX: usize = 10_000;
/// Older tests keep their names in findings, and lose them on timelines.
const TEST_NAMES_MAX: usize = 50_000;

/// A clock move or a fault, for the timelines of one scope.
pub struct Mark {
    pub scope: u32,
    /// In database 0. Empty if it concerns every key.
    pub keys: Vec<KeyId>,
    pub fault: Fault,
}

/// What all yards write to.
#[derive(Default)]
pub struct Books {
    pub ids: Ids,
    pub journal: Journal,
    pub patterns: Patterns,
    pub ledger: Ledger,
    pub marks: VecDeque<Mark>,
    pub tests: BTreeMap<u32, Arc<str>>,
    pub dropped_marks: u64,
    pub dropped_holders: u64,
    #[cfg(test)]
    pub judges_every_step: bool,
    serial: u64,
}

impl Books {
    /// A number that has not been given out before.
    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn open_scene(&mut self, test: Option<&[u8]>, independent_nodes: usize) -> Scene {
        let epoch = self.serial();
        let mut scene = Scene { scope: epoch as u32, epoch, independent_nodes, ..Scene::default() };
        scene.case.test = test.map(|test| printable(test).into());
        self.tests.extend(scene.case.test.clone().map(|test| (scene.scope, test)));
        if self.tests.len() > TEST_NAMES_MAX {
            self.tests.pop_first();
        }
        scene
    }

    pub fn mark(&mut self, mark: Mark) {
        if self.marks.len() == FAULTS_MAX {
            self.marks.pop_front();
            self.dropped_marks += 1;
        }
        self.marks.push_back(mark);
    }

    /// Files what a hold amounts to, now that nothing more will be heard of it.
    pub fn settle(&mut self, scene: &mut Scene, pattern: PatternId, hold: &Hold, ending: Ending) {
        let pattern = &self.patterns[pattern];
        for breach in judge::settle(hold, pattern, scene.quorum(pattern), ending) {
            self.ledger.file(&mut scene.case, &self.journal, breach);
        }
    }
}

pub struct Engine {
    pub books: Books,
    /// Oldest first.
    pub yards: IndexMap<u64, Tracker>,
    pub fail_on: FailOn,
    declared: Vec<Vec<u8>>,
}

impl Engine {
    pub fn new(options: &AuditOptions) -> Result<Self, String> {
        let allowed = options.allow.iter().map(|text| Excuse::parse(text));
        let allowed =
            allowed.collect::<Result<_, _>>().map_err(|why| format!("audit-allow: {why}"))?;
        let ledger = Ledger { allowed, ..Ledger::default() };
        let books = Books { patterns: Patterns::new(&options.keys), ledger, ..Books::default() };
        let (fail_on, declared) = (options.fail_on, options.keys.clone());
        Ok(Self { books, yards: IndexMap::new(), fail_on, declared })
    }

    /// Lets `work` write to one yard's tracker, if the yard is still open.
    #[inline]
    pub fn track(&mut self, yard: u64, work: impl FnOnce(&mut Tracker, &mut Books)) {
        // Most runs have only the one.
        let tracker = match self.yards.first_mut() {
            Some((first, tracker)) if *first == yard => Some(tracker),
            _ => self.yards.get_mut(&yard),
        };
        if let Some(tracker) = tracker {
            work(tracker, &mut self.books);
        }
        if self.books.journal.page_is_full() {
            self.turn_page();
        }
    }

    /// `YARD.AUDIT RESET`. The tests that are running keep their names.
    pub fn forget_all(&mut self) {
        let books = &mut self.books;
        books.journal = Journal::default();
        books.patterns = Patterns::new(&self.declared);
        books.ledger.findings.clear();
        books.ledger.warnings.clear();
        books.marks.clear();
        (books.dropped_marks, books.dropped_holders) = (0, 0);
        self.yards.values_mut().for_each(Tracker::forget_all);
    }

    #[cold]
    fn turn_page(&mut self) {
        self.make_room();
        let locks = self.yards.values().flat_map(|tracker| tracker.locks.values());
        let cited = locks.flat_map(|lock| &lock.holds).flat_map(Hold::cited);
        self.books.journal.turn_page(cited);
    }

    fn make_room(&mut self) {
        let books = &mut self.books;
        let locks = || self.yards.values().flat_map(|tracker| tracker.locks.values());
        let mut excess = locks().map(|lock| lock.holds.len().max(1)).sum::<usize>();
        if excess <= HOLDERS_MAX {
            return;
        }
        excess -= HOLDERS_MAX;
        let mut ranks: Vec<_> = locks()
            .map(|lock| {
                ((books.patterns[lock.pattern].is_lock(), lock.last_event), lock.holds.len().max(1))
            })
            .collect();
        ranks.sort_unstable();
        let last_to_go = ranks.iter().find(|(_, holds)| {
            excess = excess.saturating_sub(*holds);
            excess == 0
        });
        let Some(&(last_to_go, _)) = last_to_go else { return };
        for Tracker { locks, scene, .. } in self.yards.values_mut() {
            locks.retain(|_, lock| {
                let is_lock = books.patterns[lock.pattern].is_lock();
                let stays = (is_lock, lock.last_event) > last_to_go;
                for hold in lock.holds.iter().filter(|_| !stays) {
                    books.settle(scene, lock.pattern, hold, Ending::Forgotten);
                    books.dropped_holders += u64::from(is_lock && hold.is_awaited());
                }
                stays
            });
        }
    }
}
