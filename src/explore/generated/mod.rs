//! Programs that react to replies and know their own bug, explored in memory and on simulated time.
//!
//! `EXPLORE_PROGRAMS=2000 cargo test --lib explore::generated -- --nocapture` prints the catch rates,
//! and `EXPLORE_SEED=n` prints the report on one program.

mod application;
mod lock;
mod program;
mod suite;
mod world;

use std::collections::BTreeMap;
use std::time::Duration;

use self::program::{Bug, Program};
use self::suite::Simulation;
use super::{Mishap, Options, Replayed, explore, replay};
use crate::audit::report::Report;

const BUDGET: Duration = Duration::from_secs(600);
const PROGRAMS: u64 = 200;

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().expect("a whole number"))
}

fn explored(program: &Program) -> (Report, usize) {
    let mut simulation = Simulation::new(program);
    let exploration =
        explore(&mut simulation, &Options { mishaps: Mishap::ALL.into(), budget: BUDGET }).unwrap();
    assert!(!exploration.first_run.has_failed(), "it fails with no mishap: {program:?}");
    (exploration.report, simulation.runs)
}

/// The mishap, rule and replay of each finding of the explorer's.
fn provoked(report: &Report) -> Vec<(&'static str, &'static str, &str)> {
    let findings = report.findings.iter().filter_map(|one| Some((one, one.provocation.as_ref()?)));
    findings.map(|(finding, how)| (how.mishap, finding.rule.name, how.replay.as_str())).collect()
}

#[test]
fn no_finding_is_false_and_nine_bugs_in_ten_are_caught() {
    let only = setting("EXPLORE_SEED");
    let seeds =
        only.map_or(0..setting("EXPLORE_PROGRAMS").unwrap_or(PROGRAMS), |seed| seed..seed + 1);
    let (mut false_alarms, mut rates) = (Vec::new(), BTreeMap::<Mishap, (usize, Vec<u64>)>::new());
    for seed in seeds {
        let program = Program::new(seed);
        let (report, _) = explored(&program);
        if only.is_some() {
            println!("{program:#?}\n{report}");
        }
        let (found, truth) = (provoked(&report), program.bug.map(Bug::truth));
        let is_true = |rule: &str| truth.is_some_and(|(_, rules)| rules.contains(&rule));
        let wrong = found.iter().filter(|(_, rule, _)| !is_true(rule));
        false_alarms
            .extend(wrong.map(|(mishap, rule, _)| format!("{seed}: {rule} under {mishap}")));
        if let Some((mishap, _)) = truth {
            let (count, missed) = rates.entry(mishap).or_default();
            *count += 1;
            missed.extend(
                (!found.iter().any(|(by, rule, _)| *by == mishap.name() && is_true(rule)))
                    .then_some(seed),
            );
        }
    }
    for (mishap, (count, missed)) in &rates {
        println!("{mishap}: {} of {count} caught; missed {missed:?}", count - missed.len());
    }
    assert!(false_alarms.is_empty(), "false findings, by seed: {false_alarms:#?}");
    assert!(rates.values().all(|(count, missed)| missed.len() * 10 <= *count), "{rates:?}");
}

#[test]
fn a_finding_replays_and_its_replay_passes_once_the_bug_is_mended() {
    let mut replayed = BTreeMap::<&str, usize>::new();
    for program in (0..60).map(Program::new).filter(|program| program.bug.is_some()) {
        let (report, _) = explored(&program);
        for (mishap, rule, schedule) in provoked(&report) {
            let rules_under_replay = |program: &Program| match replay(
                &mut Simulation::new(program),
                &schedule.parse().unwrap(),
                BUDGET,
            )
            .unwrap()
            {
                Replayed::Staged(report, _) => provoked(&report).iter().map(|one| one.1).collect(),
                Replayed::NoPlace(..) => Vec::new(),
                _ => panic!("{schedule} was not staged on {program:?}"),
            };
            assert!(rules_under_replay(&program).contains(&rule), "{schedule} on {program:?}");
            let mended = Program { bug: None, ..program.clone() };
            assert_eq!(rules_under_replay(&mended), [""; 0], "{schedule} on {mended:?}");
            *replayed.entry(mishap).or_default() += 1;
        }
    }
    assert_eq!(replayed.len(), Mishap::ALL.len(), "{replayed:?}");
}

#[test]
fn marked_tests_take_no_more_runs_for_being_many() {
    let runs = |tests| {
        let program = Program { tests, is_marked: true, tells_lines: false, ..Program::plain() };
        let (report, runs) = explored(&program);
        let rivals = report.explored.iter().flatten().filter(|one| one.mishap == "rival");
        assert_eq!((rivals.count(), provoked(&report)), (tests, Vec::new()));
        runs
    };
    let few = runs(5);
    assert!(few <= 15 && runs(50) == few, "{few}");
}
