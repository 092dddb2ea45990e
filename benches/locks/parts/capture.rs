//! How fast `lockyard watch` reads saved `MONITOR` output.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::figures::{Bound, Figures, Goal, Table};
use crate::load::{Shape, TIMEOUT};
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{LOCKYARD, REDIS};
use crate::rounds::alternate;
use crate::server::Server;
use crate::stats::{Samples, count, figure};
use crate::workload::{CYCLED, Workload};

const LINES_PER_SECOND_MIN: f64 = 500_000.0;

pub fn by_size(options: &Options) -> Result<Figures> {
    let sizes = options.size([300_000, 3_000_000], [300, 3_000]);
    let mut table = Table::new(["cycle", "lines", "seconds", "lines/s"]);
    let mut goals = Vec::new();
    let workloads = [
        ("the lock cycle", Workload::lock_cycle(CYCLED)),
        ("a hash lock", Workload::redisson_cycle(CYCLED)),
        ("with guarded data", Workload::guarded_cycle(CYCLED)),
    ];
    for (name, cycle) in workloads {
        let mut files = [record(&cycle, sizes[0])?, record(&cycle, sizes[1])?];
        let rounds = alternate(options.rounds(5), &mut files, |file| seconds_to_read(file))?;
        let seconds = [0, 1].map(|size| Samples(rounds[size].clone()));
        for (lines, seconds) in sizes.into_iter().zip(seconds.each_ref().map(Samples::median)) {
            table.row(name, [count(lines), figure(seconds), figure(lines as f64 / seconds)]);
        }
        let lines = Samples(vec![sizes[1] as f64; rounds[1].len()]);
        goals.extend([
            Goal::new(
                format!("lines of a capture read in a second: {name}"),
                lines.over(&seconds[1]),
                Bound::AtLeast(LINES_PER_SECOND_MIN),
            ),
            Goal::new(
                "the time for ten times the lines, over that for one",
                seconds[1].over(&seconds[0]),
                Bound::AtMost(11.0),
            ),
        ]);
    }
    Ok(Figures { table, goals })
}

/// So many lines of what Redis shows of this cycle.
fn record(cycle: &Workload, lines: usize) -> Result<NamedTempFile> {
    let (redis, file) = (Server::start(REDIS, Placement::Anywhere)?, NamedTempFile::new()?);
    let mut generator = redis.generator(Shape::usual(16))?;
    let mut monitor = BufReader::new(TcpStream::connect(redis.address)?);
    monitor.get_ref().set_read_timeout(Some(TIMEOUT))?;
    monitor.get_mut().write_all(b"MONITOR\r\n")?;
    monitor.skip_until(b'\n')?;
    let mut output = BufWriter::new(file.reopen()?);
    let saver = thread::spawn(move || {
        for line in monitor.lines().take(lines) {
            writeln!(output, "{}", line?.trim_start_matches('+'))?;
        }
        output.flush()
    });
    while !saver.is_finished() {
        generator.run(cycle, lines / 100)?;
    }
    saver.join().expect("saving does not panic")?;
    Ok(file)
}

fn seconds_to_read(file: &NamedTempFile) -> Result<f64> {
    let started = Instant::now();
    let output = LOCKYARD.command()?.args(["watch", "--assume-empty"]).arg(file.path()).output()?;
    // It has then seen locks, and found nothing wrong with them.
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(started.elapsed().as_secs_f64())
}
