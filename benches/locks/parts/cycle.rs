//! CPU time per command of the two lock cycles, beside Redis and Valkey.

use anyhow::Result;

use crate::figures::{Bound, Figures, Goal, Table};
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{LOCKYARD, LOCKYARD_VM, REDIS, VALKEY};
use crate::rounds::{Measurement, measure_cycles_fresh};
use crate::stats::{Estimate, figure};
use crate::workload::{CYCLED, Workload};

pub fn plain(options: &Options) -> Result<Figures> {
    let (table, [single, deep]) = compare(options, &Workload::lock_cycle(CYCLED))?;
    let goals = vec![
        goal("Redis's CPU per command over ours: lock cycle, pipeline 1", single.shipped, 1.3, 1.5),
        goal("the same, pipeline 16, scripts in the Lua VM", deep.in_vm, 2.0, 3.0),
        goal("the same, pipeline 16, as shipped", deep.shipped, 4.0, 6.0),
    ];
    Ok(Figures { table, goals })
}

pub fn redisson(options: &Options) -> Result<Figures> {
    let (table, [_, deep]) = compare(options, &Workload::redisson_cycle(CYCLED))?;
    let name = "Redis's CPU per command over ours: Redisson-style cycle, pipeline 16";
    Ok(Figures { table, goals: vec![goal(name, deep.shipped, 3.0, 5.0)] })
}

fn goal(name: &'static str, measured: Estimate, must: f64, aim: f64) -> Goal {
    Goal::new(name, measured, Bound::AtLeast(must)).aim(aim)
}

/// Redis's CPU time over lockyard's.
struct Lead {
    in_vm: Estimate,
    shipped: Estimate,
}

/// The leads are at pipeline 1 and 16.
fn compare(options: &Options, workload: &Workload) -> Result<(Table, [Lead; 2])> {
    let programs = [REDIS, VALKEY, LOCKYARD_VM, LOCKYARD];
    let headings = ["server", "pipeline", "CPU ns/command", "Redis's over this"];
    let mut table = Table::new(headings.into_iter().chain(Measurement::CLIENT_COLUMNS));
    let mut lead_at = |pipeline: usize| -> Result<Lead> {
        let measurements =
            measure_cycles_fresh(options, &programs, Placement::Together, workload, pipeline)?;
        let lead = |index: usize| {
            measurements[0].cpu_ns_per_command.over(&measurements[index].cpu_ns_per_command)
        };
        for (index, (program, measurement)) in programs.iter().zip(&measurements).enumerate() {
            let ratio = if index == 0 { String::new() } else { lead(index).to_string() };
            let cells =
                [pipeline.to_string(), figure(measurement.cpu_ns_per_command.median()), ratio];
            table.row(program.name, cells.into_iter().chain(measurement.client_cells()));
        }
        Ok(Lead { in_vm: lead(2), shipped: lead(3) })
    };
    let leads = [lead_at(1)?, lead_at(16)?];
    Ok((table, leads))
}
