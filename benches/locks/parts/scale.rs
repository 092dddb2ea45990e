//! How the cost of a command changes with the locks held, a stream's length, the connections and
//! the threads.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::Shape;
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{CANNED, COMPARED, LOCKYARD, Program, REDIS};
use crate::rounds::{
    LoadedServer, Measurement, cycles_per_round, measure_cycles, measure_cycles_fresh,
};
use crate::server::Server;
use crate::stats::{Estimate, beside_first, count, figure};
use crate::workload::{CYCLED, ENTRIES_PER_FILL, STREAM, Workload};

pub fn held_locks(options: &Options) -> Result<Figures> {
    let sizes = options.size([1_000, 1_000_000, 10_000_000], [100, 1_000, 10_000]);
    let cycle = Workload::lock_cycle(CYCLED);
    let cycles = cycles_per_round(options, 16);
    by_size(options, &[REDIS, LOCKYARD], "held locks", sizes, &cycle, cycles, |program, held| {
        let server = LoadedServer::start(program, Placement::Together, Shape::usual(16))?;
        server.server.generator(Shape::BULK)?.run(&Workload::hold(), held)?;
        Ok(server)
    })
    .map(|(table, _)| table.into())
}

pub fn stream_length(options: &Options) -> Result<Figures> {
    let sizes = options.size([1_000, 1_000_000, 10_000_000], [100, 1_000, 10_000]);
    let cycle = Workload::stream_cycle();
    let cycles = cycles_per_round(options, 1);
    by_size(options, &[REDIS, LOCKYARD], "entries", sizes, &cycle, cycles, |program, entries| {
        let loaded = LoadedServer::start(program, Placement::Together, Shape::usual(16))?;
        let server = &loaded.server;
        server.generator(Shape::BULK)?.run(&Workload::fill_stream(), entries / ENTRIES_PER_FILL)?;
        redis::cmd("XGROUP")
            .arg(&["CREATE", STREAM, "workers", "$"])
            .exec(&mut server.connect()?)?;
        Ok(loaded)
    })
    .map(|(table, _)| table.into())
}

pub fn connections(options: &Options) -> Result<Figures> {
    let sizes = options.size([50, 500, 5_000], [5, 20, 100]);
    let cycle = Workload::lock_cycle(CYCLED);
    let start = |program, connections| {
        LoadedServer::start(program, Placement::Together, Shape { connections, pipeline: 1 })
    };
    let (table, growth) = by_size(
        options,
        &[REDIS, LOCKYARD, CANNED],
        "connections",
        sizes,
        &cycle,
        2 * sizes[2],
        start,
    )?;
    let redis_own = (growth[0].value * 100.0).round() / 100.0;
    let name = "our CPU per command at 5,000 connections over that at 50; the limit is Redis's own";
    let goal = Goal::new(name, growth[1], Bound::AtMost(redis_own));
    Ok(Figures { table, goals: vec![goal.aim(1.2)] })
}

/// Compares each server with itself at each size. The others show what is the
/// machine's doing: its caches, and its kernel. Gives each one's largest over its smallest.
fn by_size(
    options: &Options,
    programs: &[Program],
    what: &str,
    sizes: [usize; 3],
    cycle: &Workload,
    cycles: usize,
    start: impl Fn(Program, usize) -> Result<LoadedServer>,
) -> Result<(Table, Vec<Estimate>)> {
    let mut growth = Vec::new();
    let mut table = Table::new(["server", what, "CPU ns/command", "over the smallest"]);
    for &program in programs {
        let mut servers =
            sizes.iter().map(|&size| start(program, size)).collect::<Result<Vec<_>>>()?;
        let measurements =
            measure_cycles(options, &mut servers, Placement::Together, cycle, cycles)?;
        let costs: Vec<_> =
            measurements.into_iter().map(|measurement| measurement.cpu_ns_per_command).collect();
        for (index, size) in sizes.into_iter().enumerate() {
            table.row(program.name, [count(size)].into_iter().chain(beside_first(&costs, index)));
        }
        growth.push(costs[2].over(&costs[0]));
    }
    Ok((table, growth))
}

pub fn idle(options: &Options) -> Result<Figures> {
    let mut waiting = Vec::new();
    for program in COMPARED {
        let server = Server::start(program, Placement::Anywhere)?;
        let mut clients = server.generator(Shape::usual(1))?;
        clients.run(&Workload::hold(), 1_000)?;
        waiting.push((server.cpu_time()?, Instant::now(), server, clients));
    }
    sleep(Duration::from_millis(options.size(5_000, 200)));
    let mut table = Table::new(["server", "CPU µs per second"]);
    for (cpu_before, since, server, _clients) in waiting {
        let cpu = server.cpu_time()? - cpu_before;
        table.row(server.name, [figure(1e6 * cpu.div_duration_f64(since.elapsed()))]);
    }
    Ok(table.into())
}

pub fn threads(options: &Options) -> Result<Figures> {
    let pairs = [
        [
            Program::lockyard("1 thread", &["--threads", "1"]),
            Program::lockyard("2 threads", &["--threads", "2"]),
        ],
        [
            Program::lockyard("1 thread, Lua VM", &["--threads", "1", "--script-plans", "no"]),
            Program::lockyard("2 threads, Lua VM", &["--threads", "2", "--script-plans", "no"]),
        ],
    ];
    let mut table = Table::new(["lockyard", "commands/s", "over 1 thread", "CPU ns/command"]);
    let cycle = Workload::redisson_cycle(CYCLED);
    for pair in pairs {
        let measurements = measure_cycles_fresh(options, &pair, Placement::Anywhere, &cycle, 64)?;
        let rates: Vec<_> = measurements
            .iter()
            .map(|measurement| measurement.commands_per_second.clone())
            .collect();
        for (index, Measurement { cpu_ns_per_command: cost, .. }) in measurements.iter().enumerate()
        {
            let cells = beside_first(&rates, index).into_iter().chain([figure(cost.median())]);
            table.row(pair[index].name, cells);
        }
    }
    Ok(table.into())
}
