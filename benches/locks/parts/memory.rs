//! Resident memory: what a held lock costs, and whether a released one's is used again.

use anyhow::Result;

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::Shape;
use crate::options::Options;
use crate::os::Placement;
use crate::programs::COMPARED;
use crate::rounds::sample_fresh;
use crate::server::Server;
use crate::stats::{Samples, count, figure, mebibytes};
use crate::workload::Workload;

const BURSTS: usize = 4;

pub fn per_lock(options: &Options) -> Result<Figures> {
    let locks = options.size(1_000_000, 20_000);
    let bytes = sample_fresh(options.rounds(3), COMPARED, |program| {
        let server = Server::start(program, Placement::Anywhere)?;
        let mut generator = server.generator(Shape::BULK)?;
        let empty = server.resident_bytes()?;
        generator.run(&Workload::hold(), locks)?;
        Ok((server.resident_bytes()? - empty) / locks as f64)
    })?;
    let mut table = Table::new(["server", &format!("bytes per lock, of {}", count(locks))]);
    for (program, bytes) in COMPARED.iter().zip(&bytes) {
        table.row(program.name, [figure(bytes.median())]);
    }
    let [redis, _, ours] = &bytes;
    let goal =
        Goal::new("our memory per held lock over Redis's", ours.over(redis), Bound::AtMost(1.0));
    Ok(Figures { table, goals: vec![goal.aim(0.65)] })
}

pub fn after_bursts(options: &Options) -> Result<Figures> {
    let locks = options.size(1_000_000, 2_000);
    let peaks = (1..=BURSTS).map(|burst| format!("burst {burst}"));
    let headings = ["MiB resident".into(), "empty".into()].into_iter().chain(peaks);
    let mut table = Table::new(headings.chain(["all released".into()]));
    let mut left = Vec::new();
    for program in COMPARED {
        let server = Server::start(program, Placement::Anywhere)?;
        let mut generator = server.generator(Shape::BULK)?;
        let mut resident = vec![server.resident_bytes()?];
        for burst in 0..BURSTS {
            let numbers = burst * locks..(burst + 1) * locks;
            generator.run_numbers(&Workload::hold(), numbers.clone())?;
            resident.push(server.resident_bytes()?);
            generator.run_numbers(&Workload::let_go(), numbers)?;
        }
        let released = server.resident_bytes()?;
        table.row(program.name, resident.into_iter().chain([released]).map(mebibytes));
        left.push(Samples(vec![released]));
    }
    let name = "our memory after a burst is released, over Redis's";
    let goal = Goal::new(name, left[2].over(&left[0]), Bound::AtMost(1.0));
    Ok(Figures { table, goals: vec![goal.aim(0.25)] })
}
