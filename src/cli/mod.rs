//! The `lockyard` binary: serving, `run` and `lock`.

mod daemon;
mod ending;
mod flags;
mod help;
mod job;
mod lock;
mod run;
mod serve;
mod startup;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Exit statuses of our own. `run` and `lock` otherwise exit with their command's.
mod status {
    pub const SUCCESS: u8 = 0;
    pub const CANNOT_SERVE: u8 = 1;
    pub const AUDIT_FAILED: u8 = 66;
    pub const NO_LOCK_SEEN: u8 = 67;
    pub const LOCK_NOT_TAKEN: u8 = 75;
    pub const LOCK_LOST: u8 = 76;
    // These three are as `env` has them.
    pub const OWN_FAILURE: u8 = 125;
    pub const CANNOT_EXECUTE: u8 = 126;
    pub const NOT_FOUND: u8 = 127;
    /// As in a shell, the signal's number is added to this.
    pub const SIGNALLED: u8 = 128;
}

/// An exit status, or one line on why lockyard could not do its part.
type Outcome = Result<u8, Box<dyn std::error::Error>>;

/// The whole of the binary's `main`. It is not part of the library's API.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let rest = arguments.get(1..).unwrap_or_default();
    let (outcome, failure) = match arguments.first().and_then(|first| first.to_str()) {
        Some("run") => (run::run(rest), status::OWN_FAILURE),
        Some("lock") => (lock::lock(rest), status::OWN_FAILURE),
        Some(job::KEEPER_MODE) => (job::keep(rest), status::OWN_FAILURE),
        Some(daemon::MODE) => (serve::serve_as_daemon(rest), status::CANNOT_SERVE),
        _ => (serve::serve(&arguments), status::CANNOT_SERVE),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        say(error);
        failure
    }))
}

/// One write, so that rivals' lines do not mix. A closed stream is no reason to fail.
fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("lockyard: {message}\n").as_bytes());
}

fn print(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// This program again, in one of its inner modes: what `fork` would do, without `unsafe`.
fn own_command(mode: &str) -> io::Result<Command> {
    // The link holds even when a build has replaced the file since we started.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("lockyard").arg(mode);
    Ok(command)
}
