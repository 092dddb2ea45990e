//! Starts lockyard as a child of itself.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// This program again, in one of its inner modes: what `fork` would do, without `unsafe`.
pub fn own_command(mode: &str) -> io::Result<Command> {
    // The link holds even when a build has replaced the file since we started.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("lockyard").arg(mode);
    Ok(command)
}
