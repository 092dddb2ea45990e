//! CPU time under loads that others wrote: each test of redis-benchmark, and BullMQ's jobs.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::figures::{Bound, Figures, Goal, Table};
use crate::options::Options;
use crate::os::Placement;
use crate::programs::{LOCKYARD, NO_IO_URING, Program, REDIS};
use crate::redis_benchmark;
use crate::rounds::alternate;
use crate::server::Server;
use crate::stats::{Estimate, Samples, figure};

const PROGRAMS: [Program; 3] = [REDIS, LOCKYARD, NO_IO_URING];
const COLUMNS: [&str; 4] = ["Redis", "lockyard", "Redis's over ours", "without io_uring"];

/// In redis-benchmark's order, so that each pop finds what a push left. With each is how many times
/// fewer commands it gets, for its long replies.
const TESTS: [(&str, usize); 20] = [
    ("ping_inline", 1),
    ("ping_mbulk", 1),
    ("set", 1),
    ("get", 1),
    ("incr", 1),
    ("lpush", 1),
    ("rpush", 1),
    ("lpop", 1),
    ("rpop", 1),
    ("sadd", 1),
    ("hset", 1),
    ("spop", 1),
    ("zadd", 1),
    ("zpopmin", 1),
    ("lrange_100", 10),
    ("lrange_300", 20),
    ("lrange_500", 20),
    ("lrange_600", 20),
    ("mset", 2),
    ("xadd", 1),
];

pub fn redis_benchmark_tests(options: &Options) -> Result<Figures> {
    let mut table = Table::new(["CPU ns/command"].into_iter().chain(COLUMNS));
    let commands_of = |fewer: usize| options.size(96_000 / fewer, 800);
    let rounds = take_turns(options.rounds(5), |server| {
        redis::cmd("FLUSHALL").exec(&mut server.connect()?)?;
        let costs = TESTS.iter().map(|&(test, fewer)| {
            let commands = commands_of(fewer);
            let arguments = format!("-P 16 -n {commands} -t {test}");
            cpu_ns_each(server, commands, || redis_benchmark::run(server, &arguments))
        });
        costs.collect::<Result<Vec<_>>>()
    })?;
    let leads = TESTS.iter().enumerate().map(|(index, (test, _))| {
        let costs = rounds.iter().map(|own| own.iter().map(|costs| costs[index]).collect());
        (test, add_row(&mut table, test, &costs.collect::<Vec<_>>()))
    });
    let (test, least) = leads.min_by(|a, b| a.1.value.total_cmp(&b.1.value)).context("no test")?;
    let name = format!("Redis's CPU over ours in our worst test of redis-benchmark, `{test}`");
    Ok(Figures { table, goals: vec![Goal::new(name, least, Bound::AtLeast(1.2)).aim(2.0)] })
}

pub fn bullmq_jobs(options: &Options) -> Result<Figures> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("conformance/node");
    let run = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(&folder).output();
        let output = output.with_context(|| format!("cannot run {program}"))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    if !folder.join("node_modules/bullmq").exists() {
        run("npm", &["ci", "--ignore-scripts", "--no-audit", "--no-fund"])?;
    }
    let jobs = options.size(3_000, 10);
    let rounds = take_turns(options.rounds(5), |server| {
        let arguments = ["timed-jobs.js", &server.address.port().to_string(), &jobs.to_string()];
        cpu_ns_each(server, jobs, || run("node", &arguments))
    })?;
    let mut table = Table::new(["CPU ns/job"].into_iter().chain(COLUMNS));
    let lead = add_row(&mut table, "BullMQ", &rounds.into_iter().map(Samples).collect::<Vec<_>>());
    let name = "Redis's CPU over ours: a BullMQ job, from `add` to completed";
    Ok(Figures { table, goals: vec![Goal::new(name, lead, Bound::AtLeast(1.5)).aim(2.0)] })
}

/// The load's process inherits the core that it shares with the server.
fn take_turns<R>(rounds: usize, turn: impl Fn(&Server) -> Result<R>) -> Result<Vec<Vec<R>>> {
    let start = |&program| Server::start(program, Placement::Together);
    let mut servers = PROGRAMS.iter().map(start).collect::<Result<Vec<_>>>()?;
    let _pin = Placement::Together.pin_client()?;
    alternate(rounds, &mut servers, |server| turn(server).context(server.name))
}

fn cpu_ns_each(server: &Server, times: usize, load: impl Fn() -> Result<()>) -> Result<f64> {
    let before = server.cpu_time()?;
    load()?;
    Ok((server.cpu_time()? - before).as_nanos() as f64 / times as f64)
}

/// `costs` are in the order of `PROGRAMS`. Gives Redis's over ours.
fn add_row(table: &mut Table, label: &str, costs: &[Samples]) -> Estimate {
    let leads = [costs[0].over(&costs[1]), costs[0].over(&costs[2])];
    let medians = [costs[0].median(), costs[1].median()].map(figure);
    table.row(label, medians.into_iter().chain(leads.map(|lead| lead.to_string())));
    leads[0]
}
