//! The distinct uses of locks in a run. Each is tried once, however often it occurs.

use std::collections::BTreeSet;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::hold::Hold;
use super::point::TestName;
use super::race::{Race, Races};
use super::request::Signature;
use crate::audit::report::Report;

/// Of one use, so many holds are looked at for a race.
const RACE_SEARCHES_MAX: usize = 16;

/// Where in the code a lock is taken, as far as can be told, and what is done under it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CodePath {
    pub pattern: String,
    /// The line, and the functions that led to it.
    site: Option<(String, String)>,
    take: Signature,
    /// Each kind of step, with the first word of its key.
    steps: BTreeSet<(Signature, Vec<u8>)>,
}

pub struct LockUse {
    pub path: CodePath,
    /// The occurrence that stands for all.
    pub hold: Hold,
    /// The same or another, if it nearly met another client.
    pub race: Option<(Hold, Race)>,
}

impl CodePath {
    pub fn of(hold: &Hold, first_run: &Report) -> Option<Self> {
        let caller = &hold.take().caller;
        let first_word = |key: &[u8]| {
            let words = key.split(|byte| !byte.is_ascii_alphabetic());
            words.into_iter().find(|word| word.len() > 1).filter(|_| key.len() < 32).map(Vec::from)
        };
        let data = hold
            .data()
            .map(|(_, step)| (step.signature, first_word(step.key()).unwrap_or_default()));
        let on_lock = hold.later_steps().map(|(_, step)| (step.signature, Vec::new()));
        Some(Self {
            pattern: first_run.lock_pattern(hold.grant().pattern)?.into(),
            site: caller.site.clone().map(|site| (site, methods_below_test(hold))),
            take: hold.take().signature,
            steps: data.chain(on_lock).collect(),
        })
    }

    /// The same line, with an early return.
    fn is_part_of(&self, other: &Self) -> bool {
        self.steps.len() < other.steps.len() && self.steps.is_subset(&other.steps)
    }
}

/// Two tests that call one function have one use between them.
fn methods_below_test(hold: &Hold) -> String {
    let test = hold.test.name.as_deref().unwrap_or_default();
    let is_the_test = |method: &str| {
        let mut words = test.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.any(|word| Some(word) == method.rsplit('.').next())
    };
    let methods = hold.take().caller.methods.split(' ');
    methods.filter(|method| !is_the_test(method)).collect::<Vec<_>>().join(" ")
}

#[derive(Default)]
struct Occurrences<'a> {
    /// The best of each test.
    holds: Vec<&'a Hold>,
    race: Option<(Hold, Race)>,
    race_searches: usize,
}

/// In the order of their first occurrence.
pub fn distinct(tests: &[Vec<Hold>], first_run: &Report) -> Vec<LockUse> {
    let all = occurrences(tests, first_run);
    let mut by_site = HashMap::<_, Vec<&CodePath>>::default();
    for (path, _) in all.keys().filter(|(path, _)| path.site.is_some()) {
        by_site.entry((&path.pattern, &path.site)).or_default().push(path);
    }
    let is_covered = |path: &CodePath| {
        let mut others = by_site.get(&(&path.pattern, &path.site)).into_iter().flatten();
        others.any(|other| path.is_part_of(other))
    };
    // A run has one mishap a test, so uses are spread over as many tests as have them.
    let mut load = HashMap::<&TestName, usize>::default();
    let mut uses = Vec::new();
    for ((path, _), found) in &all {
        if is_covered(path) && found.race.is_none() {
            continue;
        }
        let cost = |hold: &&&Hold| (hold.outline.is_contended, load.get(&hold.test.name).copied());
        let hold = *found.holds.iter().min_by_key(cost).expect("a use has occurred");
        *load.entry(&hold.test.name).or_default() += 1;
        uses.push(LockUse { path: path.clone(), hold: hold.clone(), race: found.race.clone() });
    }
    uses
}

/// With no line to go by, two tests may well reach two pieces of code, and so have a use each.
fn occurrences<'a>(
    tests: &'a [Vec<Hold>],
    first_run: &Report,
) -> IndexMap<(CodePath, TestName), Occurrences<'a>> {
    let mut all = IndexMap::<_, Occurrences<'_>>::new();
    for holds in tests.iter().filter(|holds| holds.iter().all(|hold| !hold.test.log.stages_its_own))
    {
        let races = Races::new(holds);
        let mut patterns_with_lines = BTreeSet::new();
        for (place, hold) in holds.iter().enumerate() {
            let Some(path) = CodePath::of(hold, first_run) else { continue };
            // A package stops sampling stacks once it has seen a few of a kind.
            let test = match path.site {
                Some(_) => None,
                None if patterns_with_lines.contains(&path.pattern) => continue,
                None => hold.test.name.clone(),
            };
            patterns_with_lines.extend(path.site.as_ref().map(|_| path.pattern.clone()));
            let found = all.entry((path, test)).or_default();
            match found.holds.last_mut().filter(|last| last.test.name == hold.test.name) {
                Some(last) if last.outline.is_contended && !hold.outline.is_contended => {
                    *last = hold
                }
                Some(_) => {}
                None => found.holds.push(hold),
            }
            if found.race.is_none() && found.race_searches < RACE_SEARCHES_MAX * found.holds.len() {
                found.race_searches += 1;
                found.race = races.of(place).map(|race| (hold.clone(), race));
            }
        }
    }
    all
}
