//! The `lockyard` binary: serving, `run` and `lock`.

mod companion;
#[cfg(unix)]
mod daemon;
mod environment;
mod exit;
mod explore;
mod flags;
mod help;
mod job;
mod lock;
mod output;
mod remote;
mod run;
mod serve;
mod shutdown;
mod startup;
mod status;
mod template;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use exit::Exit;

/// The whole of the binary's `main`. It is not part of the library's API.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    crate::os::process::run_main(main)
}

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let rest = arguments.get(1..).unwrap_or_default();
    let (outcome, failure) = match arguments.first().and_then(|first| first.to_str()) {
        Some("run") => {
            (explore::replay(rest).unwrap_or_else(|| run::run(rest)), status::OWN_FAILURE)
        }
        Some("explore") => (explore::explore(rest), status::OWN_FAILURE),
        Some("companion") => (companion::companion(rest), status::OWN_FAILURE),
        Some("lock") => (lock::lock(rest), status::OWN_FAILURE),
        Some("watch") => (watch::watch(rest), status::OWN_FAILURE),
        #[cfg(unix)]
        Some(job::SUPERVISOR_MODE) => (job::supervise(rest), status::OWN_FAILURE),
        #[cfg(unix)]
        Some(daemon::MODE) => (serve::serve_as_daemon(rest), status::CANNOT_SERVE),
        _ => (serve::serve(&arguments), status::CANNOT_SERVE),
    };
    let exit = outcome.unwrap_or_else(|error| {
        output::say(error);
        Exit::Status(failure)
    });
    exit.perform()
}
