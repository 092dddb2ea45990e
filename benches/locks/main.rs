//! The benchmark: lockyard's own binary beside Redis and Valkey. `docs/benchmark.md` has the method.

mod canned;
mod figures;
mod load;
mod options;
mod os;
mod parts;
mod programs;
mod redis_benchmark;
mod remote;
mod report;
mod rounds;
mod server;
mod stats;
mod workload;

use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Result;

use options::Options;
use report::Report;

fn main() -> ExitCode {
    let parts: Vec<_> = parts::ALL.iter().map(|part| (part.name, part.title)).collect();
    let tests = number_in(parts::explore::SUITE_VARIABLE);
    let outcome = match (tests, number_in(canned::PORT_VARIABLE)) {
        (Some(tests), _) => parts::explore::suite(tests),
        (_, Some(port)) => canned::serve(port),
        _ => run(&Options::from_command_line(&parts)),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("benchmark: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn number_in<T: FromStr>(variable: &str) -> Option<T> {
    std::env::var(variable).ok()?.parse().ok()
}

fn run(options: &Options) -> Result<()> {
    if !options.is_asked_for {
        return Ok(());
    }
    os::raise_open_file_limit();
    if let Some(remote) = &options.remote {
        return remote::measure(remote, options);
    }
    let mut report = Report::begin(options)?;
    for part in parts::ALL.iter().filter(|part| options.selects(part.name)) {
        report.add(part, (part.run)(options)?);
    }
    report.finish(options)
}
