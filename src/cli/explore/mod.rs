//! `lockyard explore [FILE] [OPTIONS] -- COMMAND...`, and `lockyard run --replay`.

mod options;
mod progress;
mod runner;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use bstr::ByteSlice;

use self::options::{Arguments, DEFAULT_BUDGET};
use self::runner::CommandRunner;
use super::exit::{Exit, ExitResult};
use super::output::{print, say};
use super::status;
use crate::audit::report::{AuditOutcome, Report};
use crate::audit::{Auditor, counted, printable};
use crate::explore::{self, Exploration, Replayed, RunEnd, Stop};

/// Of a run's output, the end is shown: more for a first run that failed, less beside a finding.
const FIRST_RUN_LINES_MAX: usize = 200;
const FAILURE_LINES_MAX: usize = 20;
const FAILURES_SHOWN_MAX: usize = 3;
const TAIL_BYTES_MAX: u64 = 256 * 1024;

pub fn explore(arguments: &[OsString]) -> ExitResult {
    let mut arguments = Arguments::new(arguments);
    let options = arguments.take_options()?;
    let server = match arguments.server()? {
        Ok(server) => server,
        Err(text) => return Ok(print_and_exit(text)),
    };
    let mut runner = CommandRunner::new(server, arguments.command, Some(options.budget))?;
    let Exploration { mut report, first_run, stop, failures } =
        match explore::explore(&mut runner, &options) {
            Ok(exploration) => exploration,
            Err(stop) => return stopped(stop),
        };
    if first_run.has_failed() {
        show_output(first_run.output.as_deref(), FIRST_RUN_LINES_MAX);
        say("the command must pass before it can be explored, and it failed with no mishap");
    }
    failures
        .iter()
        .take(FAILURES_SHOWN_MAX)
        .for_each(|path| show_output(Some(path), FAILURE_LINES_MAX));
    let reason = stop.as_ref().map(|stop| match stop {
        Stop::Budget => "The budget ran out",
        Stop::Signal(_) => "It was interrupted",
        Stop::Error(_) => "A run could not be made",
    });
    report
        .warnings
        .extend(reason.map(|reason| format!("{reason}, so not every mishap was tried.")));
    report.runs = Some(runner.runs);
    say(format_args!(
        "{}, whose output is in {}",
        counted(runner.runs as u64, "run"),
        runner.folder.display()
    ));
    let verdict = tell(report, &first_run.auditor, &arguments);
    match stop.filter(|stop| *stop != Stop::Budget) {
        Some(stop) => {
            verdict.map_or_else(say, drop);
            stopped(stop)
        }
        None if first_run.has_failed() => {
            verdict.map(|_| Exit::Status(first_run.status)).map_err(Into::into)
        }
        None => Ok(Exit::Status(verdict?)),
    }
}

/// `None` if there is no `--replay` among the arguments of `run`.
pub fn replay(arguments: &[OsString]) -> Option<ExitResult> {
    let mut arguments = Arguments::new(arguments);
    let schedule = arguments.take_schedule().transpose()?;
    Some(schedule.map_err(Into::into).and_then(|schedule| {
        let server = match arguments.server()? {
            Ok(server) => server,
            Err(text) => return Ok(print_and_exit(text)),
        };
        let mut runner = CommandRunner::new(server, arguments.command, None)?;
        match explore::replay(&mut runner, &schedule, DEFAULT_BUDGET) {
            Ok(replayed) => tell_of_replay(replayed, &arguments),
            Err(stop) => stopped(stop),
        }
    }))
}

fn tell_of_replay(replayed: Replayed, arguments: &Arguments<'_>) -> ExitResult {
    let verdict_of = |end: &RunEnd| {
        let mut report = end.report();
        report.forget_findings();
        tell(report, &end.auditor, arguments)
    };
    let status = match replayed {
        Replayed::CommandFailed(end) => {
            show_output(end.output.as_deref(), FIRST_RUN_LINES_MAX);
            say("the command failed with no mishap, so nothing was replayed");
            verdict_of(&end).map(|_| end.status)?
        }
        Replayed::NotReached(why) => {
            say(format_args!("the mishap was not staged. {why}"));
            status::NO_LOCK_SEEN
        }
        Replayed::NoPlace(why, end) => {
            say(format_args!("the code now has no place for this mishap: {why}"));
            verdict_of(&end)?
        }
        Replayed::Staged(mut report, end) => {
            if end.is_overdue {
                say("the command hung, and was ended");
            } else if end.has_failed() && report.failing().next().is_none() {
                say(format_args!(
                    "the command's status was {}, as that of correct code may be under this mishap",
                    end.status
                ));
            }
            report.command = report.command.filter(|_| !end.has_failed());
            tell(*report, &end.auditor, arguments)?
        }
    };
    Ok(Exit::Status(status))
}

/// Writes the report's files and its text, and gives the status for its outcome.
fn tell(mut report: Report, auditor: &Auditor, arguments: &Arguments<'_>) -> Result<u8, String> {
    let findings = report.findings.iter_mut().chain(&mut report.advice);
    for provocation in findings.filter_map(|finding| finding.provocation.as_mut()) {
        provocation.replay_command = arguments.replay_command(&provocation.replay);
    }
    // The files come first: a terminal may be gone, or a pipe full.
    let written = auditor.write(&report);
    _ = io::stderr().write_all(report.to_string().as_bytes());
    written.map(|()| match report.outcome {
        AuditOutcome::Passed => status::SUCCESS,
        AuditOutcome::Failed => status::AUDIT_FAILED,
        AuditOutcome::NoLocks => status::NO_LOCK_SEEN,
    })
}

fn print_and_exit(text: String) -> Exit {
    print(text);
    Exit::Status(status::SUCCESS)
}

fn stopped(stop: Stop) -> ExitResult {
    match stop {
        Stop::Budget => Ok(Exit::Status(status::SUCCESS)),
        Stop::Signal(number) => Ok(Exit::Signal(number)),
        Stop::Error(message) => Err(message.into()),
    }
}

fn show_output(path: Option<&str>, lines_max: usize) {
    let read_tail = |path: &str| {
        let (mut file, mut tail) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES_MAX)))?;
        file.read_to_end(&mut tail).map(|_| tail)
    };
    let Some((path, Ok(tail))) = path.map(|path| (path, read_tail(path))) else { return };
    let lines: Vec<_> = tail.lines().collect();
    let shown = lines[lines.len().saturating_sub(lines_max)..].iter();
    let shown: String =
        shown.map(|line| format!("\n  | {}", printable(&line.replace("\t", "    ")))).collect();
    if !shown.is_empty() {
        say(format_args!("the end of {path}:{shown}"));
    }
}
