//! `daemonize yes`: a second process serves, and the first returns once that one is ready.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;

use super::exit::{Exit, ExitResult};
use super::output::print;
use super::status;
use crate::config::Config;
use crate::os::STANDARD_INPUT;
use crate::os::process::own_command;

pub const MODE: &str = "--as-daemon";

pub fn launch(config: &Config, arguments: &[OsString]) -> ExitResult {
    if config.file.as_deref() == Some(Path::new(STANDARD_INPUT)) {
        return Err("'daemonize yes' is not supported with a file on standard input".into());
    }
    let mut command = own_command(MODE)?;
    let mut daemon = command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let mut ready = String::new();
    daemon.stdout.take().expect("it is piped").read_to_string(&mut ready)?;
    if ready.is_empty() {
        // It has said why, on the standard error that we share.
        daemon.wait()?;
        return Ok(Exit::Status(status::CANNOT_SERVE));
    }
    print(ready.trim_end());
    Ok(Exit::Status(status::SUCCESS))
}

/// Lets go of the terminal and of the launcher's streams, which tells the launcher to return.
pub fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    let nowhere = File::options().write(true).open("/dev/null")?;
    rustix::stdio::dup2_stderr(&nowhere)?;
    Ok(rustix::stdio::dup2_stdout(&nowhere)?)
}
