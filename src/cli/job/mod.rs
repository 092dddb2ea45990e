//! Runs a user's command so that nothing of it outlives us.
//!
//! ```text
//! lockyard ── socket ──> keeper ──> command ──> its children
//! ```
//!
//! The keeper is this program again, in a process group of its own. It takes orders over the
//! socket, and ends the whole tree when the command exits, when a deadline passes, or when the
//! socket closes. So the tree ends in time even if lockyard is stopped or killed.

mod keeper;
mod link;
mod tree;

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::Arc;
use std::{fs, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

pub use keeper::keep;
use link::Order;
pub use link::{Deadline, now};

use super::own_command;

pub const KEEPER_MODE: &str = "--as-keeper";

/// An environment variable's name and value; `None` unsets it.
pub type Variable = (&'static str, Option<OsString>);

pub struct Job {
    keeper: Child,
    orders: Orders,
}

#[derive(Clone)]
pub struct Orders(Arc<UnixStream>);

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
        link::send_opening(&ours, deadline)?;
        let mut keeper = own_command(KEEPER_MODE)?;
        keeper.args(command).stdin(OwnedFd::from(theirs)).process_group(0);
        for (name, value) in variables {
            match value {
                Some(value) => keeper.env(name, value),
                None => keeper.env_remove(name),
            };
        }
        tree::adopt_orphans();
        let job = Self { keeper: keeper.spawn()?, orders: Orders(Arc::new(ours)) };
        let orders = job.orders();
        thread::spawn(move || {
            for origin in signals.forever() {
                // The terminal has sent its Ctrl-C to the command too, and a second means "hurry".
                let typed = origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT);
                if !typed {
                    Order::Signal(origin.signal).send(&orders.0);
                }
            }
        });
        Ok(job)
    }

    pub fn orders(&self) -> Orders {
        self.orders.clone()
    }

    /// Returns once the command and all that it started have ended.
    pub fn wait(mut self) -> io::Result<Ended> {
        let Some(status) = self.keeper.wait()?.code() else {
            tree::kill_all(None);
            return Err(io::Error::other("the process that watches the command was killed"));
        };
        let overdue = matches!((&*self.orders.0).read(&mut [0]), Ok(1));
        Ok(Ended { status: status as u8, overdue })
    }
}

impl Orders {
    /// Has no effect once the earlier deadline's `SIGTERM` has gone out.
    pub fn move_deadline(&self, deadline: Deadline) {
        Order::Deadline(deadline).send(&self.0);
    }
}

/// To catch `SIGHUP` under `nohup` would take its protection from the command.
fn passed_signals() -> Vec<i32> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let hangup = (ignored & (1 << (SIGHUP - 1)) == 0).then_some(SIGHUP);
    [SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].into_iter().chain(hangup).collect()
}
