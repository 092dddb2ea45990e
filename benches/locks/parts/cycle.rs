//! CPU time per command of the two lock cycles, beside Redis, Valkey and the kernel's limit.

use anyhow::Result;

use crate::figures::{Bound, Figures, Goal, Table};
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{
    AUDITED, CANNED, LOCKYARD, LOCKYARD_VM, NO_IO_URING, Program, REDIS, VALKEY,
};
use crate::rounds::{Measurement, measure_cycles_fresh};
use crate::stats::{Estimate, Samples, figure};
use crate::workload::{CYCLED, Workload};

pub fn plain(options: &Options) -> Result<Figures> {
    let programs = [REDIS, VALKEY, LOCKYARD_VM, AUDITED, NO_IO_URING, LOCKYARD, CANNED];
    let (mut table, cycle) = (new_table(), Workload::lock_cycle(CYCLED));
    let mut costs_at = |pipeline| compare(options, &mut table, programs, &cycle, pipeline);
    let (single, deep, deepest) = (costs_at(1)?, costs_at(16)?, costs_at(64)?);
    let lead = |[redis, .., ours, _]: &[Samples; 7]| redis.over(ours);
    let share = |[.., ours, limit]: &[Samples; 7]| limit.over(ours);
    let [redis, _, in_vm, audited, ..] = &deep;
    let goals = vec![
        goal("Redis's CPU per command over ours: lock cycle, pipeline 1", lead(&single), 1.3, 1.5),
        goal("the same, pipeline 16", lead(&deep), 5.0, 6.0),
        goal("the same, pipeline 64", lead(&deepest), 8.0, 12.0),
        goal("the same, pipeline 16, scripts in the Lua VM", redis.over(in_vm), 2.0, 3.0),
        goal("the same, pipeline 16, with `--audit`", redis.over(audited), 2.5, 4.0),
        Goal::aim_only("canned replies' CPU over ours, pipeline 1", share(&single), 0.95),
        Goal::aim_only("the same, pipeline 16", share(&deep), 0.8),
    ];
    Ok(Figures { table, goals })
}

pub fn redisson(options: &Options) -> Result<Figures> {
    let programs = [REDIS, VALKEY, LOCKYARD_VM, NO_IO_URING, LOCKYARD];
    let (mut table, cycle) = (new_table(), Workload::redisson_cycle(CYCLED));
    compare(options, &mut table, programs, &cycle, 1)?;
    let [redis, .., ours] = compare(options, &mut table, programs, &cycle, 16)?;
    let name = "Redis's CPU per command over ours: Redisson-style cycle, pipeline 16";
    Ok(Figures { table, goals: vec![goal(name, redis.over(&ours), 3.0, 5.0)] })
}

fn goal(name: &'static str, measured: Estimate, must: f64, aim: f64) -> Goal {
    Goal::new(name, measured, Bound::AtLeast(must)).aim(aim)
}

fn new_table() -> Table {
    let headings = ["server", "pipeline", "CPU ns/command", "Redis's over this"];
    Table::new(headings.into_iter().chain(Measurement::CLIENT_COLUMNS))
}

/// Adds a row for each program, and gives each one's CPU time per command.
fn compare<const N: usize>(
    options: &Options,
    table: &mut Table,
    programs: [Program; N],
    workload: &Workload,
    pipeline: usize,
) -> Result<[Samples; N]> {
    let measurements =
        measure_cycles_fresh(options, &programs, Placement::Together, workload, pipeline)?;
    let costs: [Samples; N] =
        std::array::from_fn(|index| measurements[index].cpu_ns_per_command.clone());
    for (index, (program, measurement)) in programs.iter().zip(&measurements).enumerate() {
        let lead = (index > 0).then(|| costs[0].over(&costs[index]).to_string());
        let cells = [pipeline.to_string(), figure(costs[index].median()), lead.unwrap_or_default()];
        table.row(program.name, cells.into_iter().chain(measurement.client_cells()));
    }
    Ok(costs)
}
