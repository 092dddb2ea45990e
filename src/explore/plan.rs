//! The table of uses against mishaps: which trials are left, and how each has come out.

use foldhash::HashSet;

use super::mishap::Mishap;
use super::trial::{NO_OTHER_CLIENT, Trial};
use super::uses::{CodePath, LockUse};
use crate::audit::printable;
use crate::audit::report::{Explored, TrialOutcome};

/// One mishap on one use.
pub struct Cell {
    pub path: CodePath,
    /// `None` if the use has no place for the mishap.
    pub trial: Option<Trial>,
    pub result: Explored,
}

pub struct Plan {
    pub cells: Vec<Cell>,
    mishaps: Vec<Mishap>,
}

impl Plan {
    pub fn new(uses: &[LockUse], mishaps: &[Mishap]) -> Self {
        let cell = |number: usize, lock_use: &LockUse, mishap: Mishap| {
            let trial = match (&lock_use.race, mishap) {
                (Some((hold, race)), Mishap::Pause) => Trial::new(mishap, hold, Some(race.clone())),
                _ => Trial::new(mishap, &lock_use.hold, None),
            };
            let take = lock_use.hold.take();
            let result = Explored {
                lock_use: number,
                key: printable(take.key()),
                pattern: lock_use.path.pattern.clone(),
                test: lock_use.hold.test.name.as_deref().map(String::from),
                site: take.caller.site.clone(),
                mishap: mishap.name(),
                outcome: if trial.is_ok() {
                    TrialOutcome::NotTried
                } else {
                    TrialOutcome::NotReached
                },
                applies: trial.is_ok(),
                note: trial.as_ref().err().map(|why| why.to_string()),
                replay: trial.as_ref().ok().map(|trial| trial.schedule().to_string()),
            };
            Cell { path: lock_use.path.clone(), trial: trial.ok(), result }
        };
        let rows = uses.iter().enumerate();
        let cells = rows
            .flat_map(|(number, one)| mishaps.iter().map(move |mishap| cell(number, one, *mishap)));
        Self { cells: cells.collect(), mishaps: mishaps.into() }
    }

    /// The runs that are left, each as the places of its cells. The runs take turns among the
    /// mishaps, so that a short budget still has some of each.
    pub fn runs(&self) -> Vec<Vec<usize>> {
        let mut runs = Vec::new();
        for &mishap in &self.mishaps {
            runs.extend(self.runs_of(mishap).into_iter().enumerate());
        }
        let done = |run: &[usize]| {
            let mishap = self.cells[run[0]].result.mishap;
            let tried = self.cells.iter().map(|cell| &cell.result);
            tried
                .filter(|one| {
                    one.mishap == mishap && one.applies && one.outcome != TrialOutcome::NotTried
                })
                .count()
        };
        if let Some(next) =
            (0..runs.len()).filter(|at| runs[*at].0 == 0).min_by_key(|at| done(&runs[*at].1))
        {
            runs.swap(0, next);
        }
        runs.into_iter().map(|(_, run)| run).collect()
    }

    /// A run has one trial a test. One that is in no test could affect any, and has a run of its own.
    fn runs_of(&self, mishap: Mishap) -> Vec<Vec<usize>> {
        let (mut shared, mut lone) = (Vec::<(HashSet<&str>, Vec<usize>)>::new(), Vec::new());
        for (place, cell) in self.cells.iter().enumerate() {
            let is_left = |trial: &&Trial| {
                trial.mishap == mishap && cell.result.outcome == TrialOutcome::NotTried
            };
            let Some(trial) = cell.trial.as_ref().filter(is_left) else { continue };
            let Some(test) = trial.point.test.as_deref() else {
                lone.push(vec![place]);
                continue;
            };
            match shared.iter_mut().find(|(tests, _)| !tests.contains(test)) {
                Some((tests, run)) => {
                    tests.insert(test);
                    run.push(place);
                }
                None => shared.push((HashSet::from_iter([test]), vec![place])),
            }
        }
        shared.into_iter().map(|(_, run)| run).chain(lone).collect()
    }

    pub fn trial(&self, place: usize) -> &Trial {
        self.cells[place].trial.as_ref().expect("only cells with trials are run")
    }

    /// A second try that is not reached leaves the first one's outcome.
    pub fn settle_as_not_reached(&mut self, place: usize) {
        let is_guess = self.trial(place).race.as_ref().is_some_and(|race| race.is_guess);
        if self.cells[place].result.outcome == TrialOutcome::NotTried {
            self.settle(place, TrialOutcome::NotReached, is_guess.then_some(NO_OTHER_CLIENT));
            self.cells[place].result.applies = !is_guess;
        }
    }

    pub fn settle(&mut self, place: usize, outcome: TrialOutcome, note: Option<&str>) {
        let result = &mut self.cells[place].result;
        (result.outcome, result.note) = (outcome, note.map(String::from));
    }
}
