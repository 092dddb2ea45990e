//! Which signals are passed on to the command.

use std::{mem, ptr};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/// Those that were ignored when we started, as under `nohup`, are left out. A command inherits
/// that a signal is ignored, but not once we have caught it.
pub fn passed_signals() -> Vec<i32> {
    let all = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    all.into_iter().filter(|&signal| !is_ignored(signal)).collect()
}

#[allow(unsafe_code, reason = "no safe wrapper reads a signal's action without setting one")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
