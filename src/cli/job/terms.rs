//! What a job is given and what it gives back, on any system.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::cli::status;
use crate::config::quoted;

/// An environment variable's name and value; `None` unsets it.
pub type Variable = (OsString, Option<OsString>);

/// When to send `SIGTERM` to the command and its children, and when `SIGKILL`, by the monotonic
/// clock. Windows cannot ask a process to end, so there they are killed at the first.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Deadline {
    pub terminate_at: Duration,
    pub kill_at: Duration,
}

pub struct Ended {
    /// The command's, as a shell would give it.
    pub status: u8,
    /// Whether the deadline ended it.
    pub overdue: bool,
    /// The signal that killed it, if we received that signal too.
    pub interrupted_by: Option<i32>,
}

/// With `output`, both of the command's streams go to that file.
pub fn prepare(
    command: &mut Command,
    output: Option<&File>,
    variables: &[Variable],
) -> io::Result<()> {
    if let Some(file) = output {
        command.stdout(file.try_clone()?).stderr(file.try_clone()?);
    }
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Ok(())
}

/// What to say of a program that did not start, and the status for it.
pub fn cannot_run(program: &OsStr, error: &io::Error) -> (String, u8) {
    let is_missing = error.kind() == io::ErrorKind::NotFound;
    let status = if is_missing { status::NOT_FOUND } else { status::CANNOT_EXECUTE };
    (format!("cannot run {}: {error}", quoted(program.as_encoded_bytes())), status)
}
