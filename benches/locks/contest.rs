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

/// Gives each entrant one turn a round, and returns each one's results. The first to go changes
/// from round to round.
pub fn alternate<E, R>(
    rounds: usize,
    entrants: &mut [E],
    mut turn: impl FnMut(&mut E) -> Result<R>,
) -> Result<Vec<Vec<R>>> {
    let mut results: Vec<Vec<R>> = entrants.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for place in 0..entrants.len() {
            let index = (round + place) % entrants.len();
            results[index].push(turn(&mut entrants[index])?);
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
pub struct Entrant {
    generator: Generator,
    pub server: Server,
}

impl Entrant {
    pub fn start(program: Program, placement: Placement, shape: Shape) -> Result<Self> {
        let server = Server::start(program, placement)?;
        Ok(Entrant { generator: server.generator(shape)?, server })
    }
}

/// One server's figures: of each round, and the latencies of all rounds together.
#[derive(Default)]
pub struct Score {
    pub cpu_ns_per_command: Samples,
    pub commands_per_second: Samples,
    pub latencies_us: Samples,
}

impl Score {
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

/// Runs `cycles` a round on each entrant, after a round to warm up.
pub fn race(
    options: &Options,
    entrants: &mut [Entrant],
    placement: Placement,
    workload: &Workload,
    cycles: usize,
) -> Result<Vec<Score>> {
    let _pin = placement.pin_client()?;
    let rounds =
        alternate(1 + options.rounds(ROUNDS), entrants, |Entrant { generator, server }| {
            let before = server.cpu_time()?;
            let run = generator.run(workload, cycles).context(server.name)?;
            Ok((server.cpu_time()? - before, run))
        })?;
    let scores = rounds.into_iter().map(|rounds| {
        let mut score = Score::default();
        for (cpu, run) in rounds.into_iter().skip(1) {
            score.cpu_ns_per_command.0.push(cpu.as_nanos() as f64 / run.commands as f64);
            score.add(run);
        }
        score
    });
    Ok(scores.collect())
}

/// A race between fresh servers on the usual connections, in rounds of a few tenths of a second.
pub fn race_fresh(
    options: &Options,
    programs: &[Program],
    placement: Placement,
    workload: &Workload,
    pipeline: usize,
) -> Result<Vec<Score>> {
    let start = |&program| Entrant::start(program, placement, Shape::usual(pipeline));
    let mut entrants = programs.iter().map(start).collect::<Result<Vec<_>>>()?;
    race(options, &mut entrants, placement, workload, cycles_per_round(options, pipeline))
}

pub fn cycles_per_round(options: &Options, pipeline: usize) -> usize {
    options.size(if pipeline == 1 { 8_000 } else { 40_000 }, 400)
}
