//! The longest that a client waits while the server does a large job of its own.
//!
//! A busy neighbour can only lengthen a wait, so each server is judged by its best round.

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::Shape;
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{COMPARED, Program};
use crate::rounds::{alternate, sample_fresh};
use crate::server::{Server, info_field};
use crate::stats::{Estimate, Samples, figure};
use crate::workload::{CYCLED, Workload};

const WORST_COLUMNS: [&str; 3] = ["server", "worst ms, best round", "worst ms, median round"];
/// A client that mostly sleeps gets the core back at once from a busy neighbour.
const PROBE_PAUSE: Duration = Duration::from_micros(100);
const PROBES_PER_COUNT: usize = 20;
/// Probing starts this long before the leases end.
const HEAD_START: Duration = Duration::from_millis(20);
const SWEEP_MAX: Duration = Duration::from_secs(300);

pub fn mass_expiry(options: &Options) -> Result<Figures> {
    let leases = options.size(1_000_000, 5_000);
    let sweeps = alternate(options.rounds(5), &mut COMPARED.to_vec(), |&mut program| {
        let (server, deadline) = lease_until_one_deadline(program, leases).context(program.name)?;
        probe_sweep(&server, deadline, leases).context(program.name)
    })?;
    let mut table = Table::new(WORST_COLUMNS.into_iter().chain(["ms until all are gone"]));
    let mut worst = Vec::new();
    for (program, sweeps) in COMPARED.iter().zip(sweeps) {
        let worst_ms: Samples = sweeps.iter().map(|sweep| sweep.worst_ms).collect();
        let took_ms: Samples = sweeps.iter().map(|sweep| sweep.took_ms).collect();
        table
            .row(program.name, [worst_ms.least(), worst_ms.median(), took_ms.median()].map(figure));
        worst.push(worst_ms);
    }
    let (redis, ours) = (&worst[0], &worst[2]);
    let measured = Estimate { value: ours.least() / redis.least(), ..ours.over(redis) };
    let name = "our worst latency while a million leases end at once, over Redis's";
    Ok(Figures { table, goals: vec![Goal::new(name, measured, Bound::AtMost(1.0)).aim(0.25)] })
}

pub fn index_growth(options: &Options) -> Result<Figures> {
    let locks = options.size(2_500_000, 5_000);
    let worst_ms = sample_fresh(options.rounds(3), COMPARED, |program| {
        let server = Server::start(program, Placement::Apart)?;
        let _pin = Placement::Apart.pin_client()?;
        let mut generator = server.generator(Shape { connections: 1, pipeline: 64 })?;
        Ok(Samples(generator.run(&Workload::hold(), locks)?.latencies_us).greatest() / 1e3)
    })?;
    let mut table = Table::new(WORST_COLUMNS);
    for (program, ms) in COMPARED.iter().zip(worst_ms) {
        table.row(program.name, [ms.least(), ms.median()].map(figure));
    }
    Ok(table.into())
}

/// The deadline has to be chosen before we know how long the filling takes. A sample gives a
/// guess, and if that was short we start again with a longer one.
fn lease_until_one_deadline(program: Program, leases: usize) -> Result<(Server, SystemTime)> {
    for margin in [2, 4, 16, 64] {
        let server = Server::start(program, Placement::Apart)?;
        let _pin = Placement::Apart.pin_client()?;
        let mut generator = server.generator(Shape::BULK)?;
        let sample = 0..leases / 20;
        let sampled = generator.run_numbers(&Workload::hold(), sample.clone())?.elapsed;
        generator.run_numbers(&Workload::let_go(), sample)?;

        let deadline = SystemTime::now() + (sampled * 20 + HEAD_START) * margin;
        generator.run(&Workload::hold_until(deadline.duration_since(UNIX_EPOCH)?), leases)?;
        if SystemTime::now() + 2 * HEAD_START < deadline {
            return Ok((server, deadline));
        }
    }
    bail!("the leases ended before all were taken")
}

struct Sweep {
    worst_ms: f64,
    took_ms: f64,
}

/// Takes and releases another lock, over and over, until the server has removed every lease.
fn probe_sweep(server: &Server, deadline: SystemTime, leases: usize) -> Result<Sweep> {
    let _pin = Placement::Apart.pin_client()?;
    let (mut probe, mut control) = (server.generator(Shape::SINGLE)?, server.connect()?);
    let cycle = Workload::lock_cycle(CYCLED);
    probe.run(&cycle, 1)?;
    sleep((deadline - HEAD_START).duration_since(SystemTime::now()).unwrap_or_default());

    let mut waits_us = Samples::default();
    loop {
        for _ in 0..PROBES_PER_COUNT {
            waits_us.0.extend(probe.run(&cycle, 1)?.latencies_us);
            sleep(PROBE_PAUSE);
        }
        // A stall may fall on this request as well as on any other.
        let asked = Instant::now();
        let expired = info_field(&mut control, "stats", "expired_keys")?;
        waits_us.0.push(asked.elapsed().as_secs_f64() * 1e6);

        let took = deadline.elapsed().unwrap_or_default();
        if expired >= leases as u64 {
            let took_ms = took.as_secs_f64() * 1e3;
            return Ok(Sweep { worst_ms: waits_us.greatest() / 1e3, took_ms });
        }
        ensure!(took < SWEEP_MAX, "only {expired} leases had ended after {took:?}");
    }
}
