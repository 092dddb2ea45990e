//! Programs with several locks, and data that those guard.

mod client;
mod program;
mod run;
mod task;
mod truth;

use fastrand::Rng;

use super::Family;
use super::companion::Companion;
use super::score::Outcome;
use super::server::Servers;
use crate::audit::report::Finding;
use program::{GUARDS, Program};
use run::Run;

pub const FAMILY: Family = Family {
    name: "several_locks",
    run,
    programs: 10_000,
    has_companion: false,
    advice_ceiling: 62,
};
pub const WITH_COMPANION: Family = Family {
    name: "several_locks_with_companion",
    programs: 3_000,
    has_companion: true,
    advice_ceiling: 32,
    ..FAMILY
};

fn run(mut rng: Rng, companion: Option<Companion>, servers: &mut Servers) -> Outcome {
    let program = Program::random(&mut rng);
    let server = servers.empty(1, if program.declares_guards { GUARDS } else { &[] });
    let has_companion = companion.is_some();
    server.companion = companion;
    let broken = Run::run(&program, server, rng);
    assert!(program.bug.is_some() || broken.is_empty(), "{program:?} broke {broken:?}");

    let report = server.report();
    let is_false = |finding: &&Finding| !broken.contains(&finding.rule.name);
    let tell = |finding| {
        format!("{program:?} {:?}\nbroke {broken:?}, and drew\n{finding}", server.companion)
    };
    let row = program.bug.map(|bug| bug.row(has_companion)).filter(|row| broken.contains(row.rule));
    Outcome {
        caught: row.map(|row| {
            let [is_found, is_advised] = [&report.findings, &report.advice]
                .map(|entries| entries.iter().any(|entry| entry.rule.name == row.rule));
            (row, [Some(is_found), Some(is_found || is_advised)])
        }),
        drew_advice: program.bug.is_none().then_some(!report.advice.is_empty()),
        false_findings: report.findings.iter().filter(is_false).map(tell).collect(),
    }
}
