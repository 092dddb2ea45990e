//! Runs a user's command so that nothing of it outlives us.

mod terms;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use terms::{Deadline, Ended, Variable};
#[cfg(unix)]
pub use unix::{Job, JobHandle, SUPERVISOR_MODE, supervise};
#[cfg(windows)]
pub use windows::{Job, JobHandle};
