//! This process: its streams, limits and clock.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

/// All that macOS grants, where the hard limit reads as unlimited.
const UNLIMITED_FILES: u64 = 10_240;

/// The main thread's stack is deep enough for Lua.
pub fn run_main(main: fn() -> ExitCode) -> ExitCode {
    main()
}

/// The system's monotonic clock. Unlike an `Instant`, a reading means the same to another process.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().expect("the monotonic clock is not negative")
}

/// This program again, in one of its inner modes: what `fork` would do, without `unsafe`.
pub fn own_command(mode: &str) -> io::Result<Command> {
    // The link holds even when a build has replaced the file since we started.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("lockyard").arg(mode);
    Ok(command)
}

/// From now on this process, and each child that it starts, has nothing to read.
pub fn empty_standard_input() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdin(File::open("/dev/null")?)?)
}

pub fn open_files_max() -> u64 {
    getrlimit(Resource::Nofile).maximum.unwrap_or(UNLIMITED_FILES)
}

pub fn raise_open_files_limit() -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(open_files_max()));
    Ok(setrlimit(Resource::Nofile, Rlimit { current, ..limit })?)
}
