//! Runs a user's command so that nothing of it outlives us.
//!
//! ```text
//! lockyard ── socket ──> supervisor ──> command ──> its children
//! ```
//!
//! The supervisor is this program again, in a process group of its own. It takes messages over the
//! socket, and ends the whole tree when the command exits, when a deadline passes, or when the
//! socket closes. So the tree ends in time even if lockyard is stopped or killed.

mod protocol;
mod signals;
mod supervisor;
mod tree;

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::Arc;
use std::thread;

use signal_hook::consts::{SIGINT, SIGQUIT};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

pub use protocol::Deadline;
use protocol::Message;
use signals::passed_signals;
pub use supervisor::supervise;

use super::subprocess::own_command;

pub const SUPERVISOR_MODE: &str = "--as-supervisor";

/// An environment variable's name and value; `None` unsets it.
pub type Variable = (&'static str, Option<OsString>);

pub struct Job {
    supervisor: Child,
    handle: JobHandle,
}

#[derive(Clone)]
pub struct JobHandle(Arc<UnixStream>);

pub struct Ended {
    /// The command's, as a shell would give it.
    pub status: u8,
    /// Whether the deadline ended it.
    pub overdue: bool,
}

impl Job {
    pub fn start(
        command: &[OsString],
        variables: &[Variable],
        deadline: Option<Deadline>,
    ) -> io::Result<Self> {
        let mut signals = SignalsInfo::<WithOrigin>::new(passed_signals())?;
        let (ours, theirs) = UnixStream::pair()?;
        protocol::send_start(&ours, deadline)?;
        let mut supervisor = own_command(SUPERVISOR_MODE)?;
        supervisor.args(command).stdin(OwnedFd::from(theirs)).process_group(0);
        for (name, value) in variables {
            match value {
                Some(value) => supervisor.env(name, value),
                None => supervisor.env_remove(name),
            };
        }
        tree::adopt_orphans();
        let job = Self { supervisor: supervisor.spawn()?, handle: JobHandle(Arc::new(ours)) };
        let handle = job.handle();
        thread::spawn(move || {
            for origin in signals.forever() {
                // The terminal has sent its Ctrl-C to the command too, and a second means "hurry".
                let typed = origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT);
                if !typed {
                    Message::Signal(origin.signal).send(&handle.0);
                }
            }
        });
        Ok(job)
    }

    pub fn handle(&self) -> JobHandle {
        self.handle.clone()
    }

    /// Returns once the command and all that it started have ended.
    pub fn wait(mut self) -> io::Result<Ended> {
        let Some(status) = self.supervisor.wait()?.code() else {
            tree::kill_all(None);
            return Err(io::Error::other("the process that watches the command was killed"));
        };
        let overdue = matches!((&*self.handle.0).read(&mut [0]), Ok(1));
        Ok(Ended { status: status as u8, overdue })
    }
}

impl JobHandle {
    /// Has no effect once the earlier deadline's `SIGTERM` has gone out.
    pub fn move_deadline(&self, deadline: Deadline) {
        Message::Deadline(deadline).send(&self.0);
    }
}
