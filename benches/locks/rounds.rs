//! Servers taking turns at the same work.

use anyhow::{Context, Result};

use crate::load::{Generator, Run, Shape};
use crate::options::Options;
use crate::os::Placement;
use crate::programs::Program;
use crate::server::Server;
use crate::stats::{Samples, figure};
use crate::workload::Workload;

pub const ROUNDS: usize = 11;

/// Gives each server one turn a round, and returns each one's results. The first to go changes
/// from round to round.
pub fn alternate<E, R>(
    rounds: usize,
    servers: &mut [E],
    mut turn: impl FnMut(&mut E) -> Result<R>,
) -> Result<Vec<Vec<R>>> {
    let mut results: Vec<Vec<R>> = servers.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for place in 0..servers.len() {
            let index = (round + place) % servers.len();
            results[index].push(turn(&mut servers[index])?);
        }
    }
    Ok(results)
}

/// Takes one figure a round from a fresh start of each program.
pub fn sample_fresh<const N: usize>(
    rounds: usize,
    mut programs: [Program; N],
    mut measure: impl FnMut(Program) -> Result<f64>,
) -> Result<[Samples; N]> {
    let results =
        alternate(rounds, &mut programs, |program| measure(*program).context(program.name))?;
    Ok(std::array::from_fn(|index| Samples(results[index].clone())))
}

/// A server with its load.
pub struct LoadedServer {
    generator: Generator,
    pub server: Server,
}

impl LoadedServer {
    pub fn start(program: Program, placement: Placement, shape: Shape) -> Result<Self> {
        let server = Server::start(program, placement)?;
        Ok(LoadedServer { generator: server.generator(shape)?, server })
    }
}

/// One server's figures: of each round, and the latencies of all rounds together.
#[derive(Default)]
pub struct Measurement {
    pub cpu_ns_per_command: Samples,
    pub commands_per_second: Samples,
    pub latencies_us: Samples,
}

impl Measurement {
    pub const CLIENT_COLUMNS: [&str; 4] = ["commands/s", "p50 µs", "p99 µs", "p99.9 µs"];

    pub fn add(&mut self, run: Run) {
        self.commands_per_second.0.push(run.commands_per_second());
        self.latencies_us.0.extend(run.latencies_us);
    }

    pub fn client_cells(&self) -> [String; 4] {
        let [p50, p99, p999] = [0.5, 0.99, 0.999].map(|share| self.latencies_us.quantile(share));
        [self.commands_per_second.median(), p50, p99, p999].map(figure)
    }
}

/// Runs `cycles` a round on each server, after a round to warm up.
pub fn measure_cycles(
    options: &Options,
    servers: &mut [LoadedServer],
    placement: Placement,
    workload: &Workload,
    cycles: usize,
) -> Result<Vec<Measurement>> {
    let _pin = placement.pin_client()?;
    let rounds =
        alternate(1 + options.rounds(ROUNDS), servers, |LoadedServer { generator, server }| {
            let before = server.cpu_time()?;
            let run = generator.run(workload, cycles).context(server.name)?;
            Ok((server.cpu_time()? - before, run))
        })?;
    let measurements = rounds.into_iter().map(|rounds| {
        let mut measurement = Measurement::default();
        for (cpu, run) in rounds.into_iter().skip(1) {
            measurement.cpu_ns_per_command.0.push(cpu.as_nanos() as f64 / run.commands as f64);
            measurement.add(run);
        }
        measurement
    });
    Ok(measurements.collect())
}

/// The same on fresh servers and the usual connections, in rounds of a few tenths of a second.
pub fn measure_cycles_fresh(
    options: &Options,
    programs: &[Program],
    placement: Placement,
    workload: &Workload,
    pipeline: usize,
) -> Result<Vec<Measurement>> {
    let start = |&program| LoadedServer::start(program, placement, Shape::usual(pipeline));
    let mut servers = programs.iter().map(start).collect::<Result<Vec<_>>>()?;
    measure_cycles(options, &mut servers, placement, workload, cycles_per_round(options, pipeline))
}

pub fn cycles_per_round(options: &Options, pipeline: usize) -> usize {
    options.size(if pipeline == 1 { 8_000 } else { 40_000 }, 400)
}
