//! What `--audit` costs.

use anyhow::{Result, ensure};

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::Shape;
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{LOCKYARD, Program};
use crate::rounds::{LoadedServer, cycles_per_round, measure_cycles};
use crate::server::Server;
use crate::stats::{count, figure, mebibytes};
use crate::workload::{CYCLED, Workload};

const AUDITED: Program = Program::lockyard("lockyard --audit", &["--audit"]);

pub fn cost(options: &Options) -> Result<Figures> {
    let mut table = Table::new(["pipeline", "CPU ns/command", "with `--audit`"]);
    let mut goals = Vec::new();
    for (pipeline, name) in [
        (1, "our CPU per command with `--audit` over without, pipeline 1"),
        (16, "the same, pipeline 16"),
    ] {
        let start =
            |program| LoadedServer::start(program, Placement::Together, Shape::usual(pipeline));
        let mut servers = [start(LOCKYARD)?, start(AUDITED)?];
        let (cycle, cycles) = (Workload::lock_cycle(CYCLED), cycles_per_round(options, pipeline));
        let measurements =
            measure_cycles(options, &mut servers, Placement::Together, &cycle, cycles)?;
        check_report(&servers[1].server)?;
        let [plain, audited] = [0, 1].map(|index| &measurements[index].cpu_ns_per_command);
        table.row(pipeline, [plain.median(), audited.median()].map(figure));
        goals.push(Goal::new(name, audited.over(plain), Bound::AtMost(1.5)));
    }
    Ok(Figures { table, goals })
}

pub fn memory(options: &Options) -> Result<Figures> {
    let tenth = options.size(1_000_000, 500);
    let server = Server::start(AUDITED, Placement::Anywhere)?;
    let mut generator = server.generator(Shape::usual(64))?;
    let mut table = Table::new(["lock cycles", "MiB resident"]);
    let mut done = 0;
    for cycles in [0, 1, 2, 4, 6, 8, 10].map(|tenths| tenths * tenth) {
        generator.run(&Workload::lock_cycle(CYCLED), cycles - done)?;
        table.row(count(cycles), [mebibytes(server.resident_bytes()?)]);
        done = cycles;
    }
    check_report(&server)?;
    Ok(table.into())
}

/// An auditor that did not take these keys for locks would have had nothing to do.
fn check_report(server: &Server) -> Result<()> {
    let json: String = redis::cmd("YARD.AUDIT").arg("REPORT").query(&mut server.connect()?)?;
    let outcome = &serde_json::from_str::<serde_json::Value>(&json)?["outcome"];
    ensure!(outcome == "passed", "the audit of a correct lock cycle ended as {outcome}");
    Ok(())
}
