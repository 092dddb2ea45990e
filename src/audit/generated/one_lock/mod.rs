//! Programs whose workers hold one lock at a time, on one node or on several.

mod noise;
mod program;
mod run;
mod truth;

use fastrand::Rng;

use super::Family;
use super::companion::Companion;
use super::score::Outcome;
use super::server::Servers;
use crate::audit::report::Finding;
use program::Program;
use run::Run;

pub const FAMILY: Family =
    Family { name: "one_lock", run, programs: 10_000, has_companion: false, advice_ceiling: 50 };
pub const WITH_COMPANION: Family =
    Family { name: "one_lock_with_companion", programs: 3_000, has_companion: true, ..FAMILY };
pub const DISTRACTED: Family =
    Family { name: "distracted", run: run_distracted, programs: 3_000, ..FAMILY };
pub const DISTRACTED_WITH_COMPANION: Family = Family { has_companion: true, ..DISTRACTED };

fn run(mut rng: Rng, companion: Option<Companion>, servers: &mut Servers) -> Outcome {
    judge(Program::random(&mut rng), rng, companion, servers)
}

/// These count only for false findings.
fn run_distracted(mut rng: Rng, companion: Option<Companion>, servers: &mut Servers) -> Outcome {
    let mut program = Program::random(&mut rng);
    program
        .add_distractions(&mut rng, companion.as_ref().is_some_and(Companion::tells_holders_apart));
    Outcome { caught: None, drew_advice: None, ..judge(program, rng, companion, servers) }
}

fn judge(
    program: Program,
    rng: Rng,
    companion: Option<Companion>,
    servers: &mut Servers,
) -> Outcome {
    let server = servers.empty(program.nodes, &[]);
    let has_companion = companion.is_some();
    server.companion = companion;
    let broken = Run::run(&program, server, rng);
    assert!(program.bug.is_some() || broken.is_empty(), "{program:?} broke {broken:?}");

    let report = server.report();
    let lock_keys: Vec<_> =
        (0..program.keys).map(|key| program.key.replace("{}", &key.to_string())).collect();
    let is_false = |finding: &&Finding| {
        !broken.contains(&finding.rule.name) || !lock_keys.contains(&finding.key)
    };
    let tell = |finding| {
        format!("{program:?} {:?}\nbroke {broken:?}, and drew\n{finding}", server.companion)
    };
    let row = program.bug.map(|bug| bug.row(has_companion)).filter(|row| broken.contains(row.rule));
    Outcome {
        caught: row.map(|row| {
            let is_found = report.findings.iter().any(|finding| finding.rule.name == row.rule);
            let is_named = program.has_telling_name;
            (row, [is_named.then_some(is_found), (!is_named).then_some(is_found)])
        }),
        drew_advice: program.bug.is_none().then_some(!report.advice.is_empty()),
        false_findings: report.findings.iter().filter(is_false).map(tell).collect(),
    }
}
