//! The signals that ask us to stop, and those that are passed on to a command.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{io, mem, ptr};

use rustix::process::{Resource, Rlimit, getpid, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;
use tokio::signal::unix::{SignalKind, signal};

/// A child does not inherit this.
pub fn outlive_interrupts() -> io::Result<()> {
    flag::register(SIGINT, Arc::default()).map(drop)
}

/// Ready once a server is asked to stop. It listens from this call on, which needs a runtime.
pub fn stop_request() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // Tokio never gives a signal back its default.
    let _ignored_as_in_redis = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Stores the number of a signal that asks us to stop.
pub fn record_stop(signal: &Arc<AtomicUsize>) -> io::Result<()> {
    for number in [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&one| !is_ignored(one)) {
        flag::register_usize(number, signal.clone(), number as usize)?;
    }
    Ok(())
}

/// The first request to stop sets the flag, and a second ends the process.
pub fn flag_first_stop(is_signalled: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, is_signalled.clone())?;
        flag::register(signal, is_signalled.clone())?;
    }
    Ok(())
}

/// Returns only if it cannot.
pub fn die_of(signal: i32) {
    // A container's first process cannot die of its own signal.
    if !getpid().is_init() {
        // The core that `SIGQUIT` asks for is the command's. Ours would overwrite it.
        let no_core = Rlimit { current: Some(0), ..getrlimit(Resource::Core) };
        let _ = setrlimit(Resource::Core, no_core);
        let _ = emulate_default_handler(signal);
    }
}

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
