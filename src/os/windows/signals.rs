//! Ctrl-C and Ctrl-Break, which both count as `SIGINT`. The console sends them to each of its
//! processes, so nothing is passed on.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use super::process::check;

pub const SIGINT: i32 = 2;
pub const SIGTERM: i32 = 15;

static ACTIONS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());

/// Windows calls it on a new thread. Closing the console is left to end the process.
extern "system" fn handle(event: u32) -> i32 {
    let is_interrupt = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    if is_interrupt {
        ACTIONS.lock().iter().for_each(|action| action());
    }
    is_interrupt.into()
}

#[allow(unsafe_code, reason = "Tokio's wrapper needs a runtime, which most callers lack")]
fn on_interrupt(action: impl Fn() + Send + 'static) -> io::Result<()> {
    let is_first = {
        let mut actions = ACTIONS.lock();
        actions.push(Box::new(action));
        actions.len() == 1
    };
    // SAFETY: the handler is a function of the type that Windows calls.
    if is_first { check(unsafe { SetConsoleCtrlHandler(Some(handle), 1) }) } else { Ok(()) }
}

/// A child does not inherit this.
pub fn outlive_interrupts() -> io::Result<()> {
    on_interrupt(|| {})
}

/// Ready once a server is asked to stop. It listens from this call on.
pub fn stop_request() -> io::Result<impl Future<Output = ()>> {
    let request = Arc::new(Notify::new());
    let sender = request.clone();
    on_interrupt(move || sender.notify_one())?;
    Ok(async move { request.notified().await })
}

/// Stores the number of a signal that asks us to stop.
pub fn record_stop(signal: &Arc<AtomicUsize>) -> io::Result<()> {
    let signal = signal.clone();
    on_interrupt(move || signal.store(SIGINT as usize, Ordering::SeqCst))
}

/// The first request to stop sets the flag, and a second ends the process.
pub fn flag_first_stop(is_signalled: &Arc<AtomicBool>) -> io::Result<()> {
    let is_signalled = is_signalled.clone();
    on_interrupt(move || {
        if is_signalled.swap(true, Ordering::SeqCst) {
            std::process::exit(crate::os::status_of_signal(SIGINT).into());
        }
    })
}

/// Returns, since a process on Windows can end only with a status.
pub fn die_of(_signal: i32) {}
