//! What ends a watch before its input does: a signal, or `--for`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::os::signals;

/// How long a watch waits for input before it looks at the time and its signals again.
pub const POLL: Duration = Duration::from_millis(50);

pub struct Stop {
    is_signalled: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl Stop {
    pub fn after(duration: Option<Duration>) -> Self {
        let deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
        Self { is_signalled: Arc::default(), deadline }
    }

    /// A second signal ends the process with no report.
    pub fn or_on_signal(self) -> io::Result<Self> {
        signals::flag_first_stop(&self.is_signalled)?;
        Ok(self)
    }

    pub fn is_due(&self) -> bool {
        self.is_signalled.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|at| Instant::now() >= at)
    }
}
