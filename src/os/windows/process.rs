//! This process: its streams, limits and clock.

use std::fs::File;
use std::os::windows::io::IntoRawHandle;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use windows_sys::Win32::System::Console::{STD_INPUT_HANDLE, SetStdHandle};

/// What Unix gives the main thread. Windows gives it too little for the Lua that `watch` runs.
const STACK_BYTES: usize = 8 * 1024 * 1024;

pub fn run_main(main: fn() -> ExitCode) -> ExitCode {
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(main);
    thread.expect("a first thread can start").join().unwrap_or_else(|why| panic::resume_unwind(why))
}

/// A monotonic clock. No other process needs its readings here.
pub fn now() -> Duration {
    static FIRST_READING: LazyLock<Instant> = LazyLock::new(Instant::now);
    FIRST_READING.elapsed()
}

/// From now on this process, and each child that it starts, has nothing to read.
#[allow(unsafe_code, reason = "the standard library cannot replace a standard stream")]
pub fn empty_standard_input() -> io::Result<()> {
    let nothing = File::open("NUL")?.into_raw_handle();
    // SAFETY: the handle is open, and nothing will close it.
    check(unsafe { SetStdHandle(STD_INPUT_HANDLE, nothing) })
}

/// Windows has no limit on sockets that a process could meet.
pub fn open_files_max() -> u64 {
    u64::MAX
}

pub fn raise_open_files_limit() -> io::Result<()> {
    Ok(())
}

/// For a call to Windows that gives 0 when it fails.
pub fn check(outcome: i32) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
