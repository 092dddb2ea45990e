//! How long a test waits for its server.

use anyhow::Result;

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::Shape;
use crate::options::Options;
use crate::os::Placement;
use crate::programs::COMPARED;
use crate::rounds::{ROUNDS, sample_fresh};
use crate::server::Server;
use crate::stats::figure;
use crate::workload::Workload;

pub fn first_lock(options: &Options) -> Result<Figures> {
    let hold = Workload::hold();
    let times_ms = sample_fresh(options.rounds(3 * ROUNDS), COMPARED, |program| {
        let server = Server::launch(program, Placement::Anywhere)?;
        server.generator(Shape::SINGLE)?.run(&hold, 1)?;
        Ok(server.launched.elapsed().as_secs_f64() * 1e3)
    })?;
    let mut table = Table::new(["server", "median ms", "least ms", "greatest ms"]);
    for (program, ms) in COMPARED.iter().zip(&times_ms) {
        table.row(program.name, [ms.median(), ms.least(), ms.greatest()].map(figure));
    }
    let [redis, _, ours] = &times_ms;
    let name = "our time from launch to the first lock over Redis's";
    Ok(Figures {
        table,
        goals: vec![Goal::new(name, ours.over(redis), Bound::AtMost(0.5)).aim(0.2)],
    })
}
