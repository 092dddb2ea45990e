//! What `--audit` costs.

use anyhow::{Result, ensure};

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::Shape;
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{AUDITED, LOCKYARD};
use crate::rounds::{LoadedServer, cycles_per_round, measure_cycles};
use crate::server::Server;
use crate::stats::{count, figure, mebibytes};
use crate::workload::{CYCLED, Workload};

fn workloads() -> [(&'static str, Workload); 4] {
    [
        ("the lock cycle", Workload::lock_cycle(CYCLED)),
        ("a hash lock", Workload::redisson_cycle(CYCLED)),
        ("under contention", Workload::contended_cycle(CYCLED)),
        ("with guarded data", Workload::guarded_cycle(CYCLED)),
    ]
}

pub fn cost(options: &Options) -> Result<Figures> {
    let mut table = Table::new(["cycle", "CPU ns/command", "with `--audit`"]);
    let mut goals = Vec::new();
    for (pipeline, ratio_max) in [(1, 1.2), (16, 2.0)] {
        for (name, cycle) in workloads() {
            let shape = Shape::usual(pipeline);
            let start = |program| LoadedServer::start(program, Placement::Together, shape);
            let mut servers = [start(LOCKYARD)?, start(AUDITED)?];
            // As many commands as the lock cycle's two steps come to.
            let cycles = cycles_per_round(options, pipeline) * 2 / cycle.steps.len();
            let measurements =
                measure_cycles(options, &mut servers, Placement::Together, &cycle, cycles)?;
            check_report(&servers[1].server)?;
            let [plain, audited] = [0, 1].map(|index| &measurements[index].cpu_ns_per_command);
            let row = format!("{name}, pipeline {pipeline}");
            let goal = format!("our CPU with `--audit` over without: {row}");
            table.row(row, [plain.median(), audited.median()].map(figure));
            goals.push(Goal::new(goal, audited.over(plain), Bound::AtMost(ratio_max)));
        }
    }
    Ok(Figures { table, goals })
}

pub fn memory(options: &Options) -> Result<Figures> {
    let tenth = options.size(2_000_000, 1000);
    let marks = [0, 1, 2, 5, 10].map(|tenths| tenths * tenth);
    let headings = marks.map(|commands| format!("MiB after {}", count(commands)));
    let mut table = Table::new(["commands".to_string()].into_iter().chain(headings));
    for (name, cycle) in workloads() {
        let server = Server::start(AUDITED, Placement::Anywhere)?;
        let mut generator = server.generator(Shape::usual(64))?;
        let (mut done, mut sizes) = (0, Vec::new());
        for commands in marks {
            generator.run(&cycle, (commands - done) / cycle.steps.len())?;
            sizes.push(mebibytes(server.resident_bytes()?));
            done = commands;
        }
        check_report(&server)?;
        table.row(name, sizes);
    }
    Ok(table.into())
}

/// An auditor that did not take these keys for locks would have had nothing to do.
fn check_report(server: &Server) -> Result<()> {
    let json: String = redis::cmd("YARD.AUDIT").arg("REPORT").query(&mut server.connect()?)?;
    let outcome = &serde_json::from_str::<serde_json::Value>(&json)?["outcome"];
    ensure!(outcome == "passed", "the audit of a correct lock cycle ended as {outcome}");
    Ok(())
}
