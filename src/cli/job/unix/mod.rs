//! On Unix the command runs under a supervisor.
//!
//! ```text
//! lockyard ── socket ──> supervisor ──> command ──> its children
//! ```
//!
//! The supervisor is this program again, in a process group of its own. It takes messages over the
//! socket, and ends the whole tree when the command exits, when a deadline passes, or when the
//! socket closes. So the tree ends in time even if lockyard is stopped or killed.

mod group_probe;
mod protocol;
mod supervisor;
mod tree;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use signal_hook::consts::SIGCHLD;
use signal_hook::flag;
use signal_hook::iterator::Signals;

use protocol::{Message, Summary};
pub use supervisor::supervise;

use super::terms::{self, Deadline, Ended, Variable};
use crate::os::process::own_command;
use crate::os::signals::passed_signals;

pub const SUPERVISOR_MODE: &str = "--as-supervisor";

pub struct Job {
    supervisor: Child,
    handle: JobHandle,
    /// For each signal that we catch, whether we have received it.
    received: HashMap<i32, Arc<AtomicBool>>,
    /// Ends the thread that passes them on.
    signals: signal_hook::iterator::Handle,
}

#[derive(Clone)]
pub struct JobHandle(Arc<UnixStream>);

impl Job {
    /// With `output`, both of the command's streams go to that file.
    pub fn start(
        command: &[OsString],
        variables: &[Variable],
        output: Option<File>,
        deadline: Option<Deadline>,
    ) -> io::Result<Self> {
        let mut signals = Signals::new(passed_signals())?;
        let mut received = HashMap::<_, Arc<AtomicBool>>::new();
        // Were `SIGCHLD` left ignored, the system would discard the supervisor's status.
        for signal in passed_signals().into_iter().chain([SIGCHLD]) {
            flag::register(signal, received.entry(signal).or_default().clone())?;
        }
        let (ours, theirs) = UnixStream::pair()?;
        protocol::send_start(&ours, deadline)?;
        let mut supervisor = own_command(SUPERVISOR_MODE)?;
        supervisor.args(command).stdin(OwnedFd::from(theirs)).process_group(0);
        terms::prepare(&mut supervisor, output.as_ref(), variables)?;
        tree::adopt_orphans();
        let handle = JobHandle(Arc::new(ours));
        let job = Self {
            supervisor: supervisor.spawn()?,
            handle: handle.clone(),
            received,
            signals: signals.handle(),
        };
        thread::spawn(move || {
            for signal in signals.forever() {
                protocol::send(&handle.0, &Message::Signal(signal));
            }
        });
        Ok(job)
    }

    pub fn handle(&self) -> JobHandle {
        self.handle.clone()
    }

    /// Returns once the command and all that it started have ended.
    pub fn wait(mut self) -> io::Result<Ended> {
        let status = self.supervisor.wait();
        self.signals.close();
        let Some(status) = status?.code() else {
            tree::kill_all(None);
            return Err(io::Error::other("the process that watches the command was killed"));
        };
        let Summary { overdue, killed_by } =
            protocol::receive(&self.handle.0).next().unwrap_or_default();
        let interrupted_by = killed_by.filter(|signal| {
            self.received.get(signal).is_some_and(|flag| flag.load(Ordering::SeqCst))
        });
        Ok(Ended { status: status as u8, overdue, interrupted_by })
    }
}

impl JobHandle {
    /// Has no effect once the earlier deadline's `SIGTERM` has gone out.
    pub fn move_deadline(&self, deadline: Deadline) {
        protocol::send(&self.0, &Message::Deadline(deadline));
    }
}
