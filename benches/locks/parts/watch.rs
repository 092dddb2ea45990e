//! Whether `lockyard watch` keeps up with a Redis that is as busy as it can be.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::figures::{Bound, Figures, Goal, Table};
use crate::options::Options;
use crate::os::{self, Placement};
use crate::programs::{LOCKYARD, REDIS};
use crate::redis_benchmark;
use crate::server::Server;
use crate::stats::{Samples, count, figure, mebibytes};

/// Each has a name, its arguments to redis-benchmark, and how many tests those are.
const LOADS: [(&str, &str, usize); 2] = [
    ("data", "-t set,get,incr,lpush,sadd,hset", 6),
    ("locks", "SET lock:__rand_int__ __rand_int__ NX PX 100", 1),
];
/// A watch holds lines back until it has asked the server how far it has come.
const LAST_LINES_TIME: Duration = Duration::from_millis(150);

pub fn keeping_up(options: &Options) -> Result<Figures> {
    let mut table = Table::new([
        "load",
        "commands/s alone",
        "watched",
        "Redis's CPU ns/command",
        "the watch's",
        "its MiB",
        "gaps",
    ]);
    let mut goals = Vec::new();
    for (pipeline, commands) in [(1, 120_000), (16, 960_000)] {
        for (name, arguments, tests) in LOADS {
            let (commands, rounds) = (options.size(commands, 960), options.rounds(5));
            let arguments = format!("-P {pipeline} -n {} {arguments}", commands / tests);
            let redis = Server::start(REDIS, Placement::Anywhere)?;
            let alone = commands as f64 / seconds_of_load(&redis, &arguments)?;
            redis::cmd("FLUSHALL").exec(&mut redis.connect()?)?;

            let watch = Watch::start(&redis)?;
            let [mut watched, mut theirs, mut ours] = <[Samples; 3]>::default();
            let ns_per_command = |cpu: Duration| cpu.as_nanos() as f64 / commands as f64;
            for _ in 0..rounds {
                let before = (redis.cpu_time()?, watch.cpu_time()?);
                watched.0.push(commands as f64 / seconds_of_load(&redis, &arguments)?);
                theirs.0.push(ns_per_command(redis.cpu_time()? - before.0));
                ours.0.push(ns_per_command(watch.cpu_time()? - before.1));
            }
            let memory = mebibytes(os::resident_bytes(watch.child.id())? as f64);
            let gaps = watch.finish(commands * rounds)?;

            let row = format!("{name}, pipeline {pipeline}");
            let figures = [alone, watched.median(), theirs.median(), ours.median()].map(figure);
            table.row(&row, figures.into_iter().chain([memory, count(gaps)]));
            let goal = format!("a watch's CPU over Redis's, under redis-benchmark: {row}");
            goals.push(Goal::new(goal, ours.over(&theirs), Bound::AtMost(1.0)));
        }
    }
    Ok(Figures { table, goals })
}

fn seconds_of_load(redis: &Server, arguments: &str) -> Result<f64> {
    let started = Instant::now();
    redis_benchmark::run(redis, arguments)?;
    Ok(started.elapsed().as_secs_f64())
}

/// It runs until its input is closed.
struct Watch {
    child: Child,
    report: NamedTempFile,
}

impl Watch {
    fn start(redis: &Server) -> Result<Self> {
        let report = NamedTempFile::with_suffix(".json")?;
        let mut command = LOCKYARD.command()?;
        command.args(["watch", &format!("redis://{}", redis.address), "--report"]);
        command.arg(report.path()).args(["--", "sh", "-c", "echo && exec cat"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let line = child.stdout.take().and_then(|output| BufReader::new(output).lines().next());
        line.context("the watch did not start")??;
        Ok(Self { child, report })
    }

    fn cpu_time(&self) -> Result<Duration> {
        sleep(LAST_LINES_TIME);
        os::cpu_time_once_quiet(self.child.id())
    }

    /// Gives how often it missed lines. If never, it must have read so many commands.
    fn finish(mut self, commands: usize) -> Result<usize> {
        self.child.wait()?;
        let report: Value = serde_json::from_slice(&std::fs::read(self.report.path())?)?;
        let number = |path| report.pointer(path).and_then(Value::as_u64).context(path);
        let (gaps, read) = (number("/unseen/gaps")?, number("/traffic/commands")?);
        ensure!(
            gaps > 0 || read >= commands as u64,
            "the watch read {read} of {commands} commands"
        );
        Ok(gaps as usize)
    }
}
