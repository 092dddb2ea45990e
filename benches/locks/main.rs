//! The benchmark: lockyard's own binary beside Redis and Valkey. `docs/benchmark.md` has the method.

mod figures;
mod load;
mod options;
mod os;
mod parts;
mod programs;
mod remote;
mod report;
mod rounds;
mod server;
mod stats;
mod workload;

use std::process::ExitCode;

use anyhow::Result;

use options::Options;
use report::Report;

fn main() -> ExitCode {
    let parts: Vec<_> = parts::ALL.iter().map(|part| (part.name, part.title)).collect();
    let outcome = match std::env::var(parts::explore::SUITE_VARIABLE).map(|tests| tests.parse()) {
        Ok(Ok(tests)) => parts::explore::suite(tests),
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
