//! The line that says which run is under way, and how long is left.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use crate::explore::RunOrder;

/// On a terminal each run's line replaces the last. Elsewhere each has a line of its own.
pub struct Progress {
    is_terminal: bool,
    line: String,
}

impl Progress {
    pub fn new() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), line: String::new() }
    }

    pub fn is_live(&self) -> bool {
        self.is_terminal
    }

    pub fn show(&mut self, number: usize, order: &RunOrder<'_>, time_left: Option<Duration>) {
        let total = order.runs_left.map(|left| format!(" of {}", number - 1 + left.max(1)));
        let time = time_left.map(|left| {
            format!(
                "; about {} left",
                humantime::format_duration(Duration::from_secs(left.as_secs() + 1))
            )
        });
        let (total, time) = (total.unwrap_or_default(), time.unwrap_or_default());
        let line = format!("lockyard: run {number}{total}: {}{time}", order.purpose);
        if line != self.line {
            let text =
                if self.is_terminal { format!("\r\x1b[K{line}") } else { format!("{line}\n") };
            _ = io::stderr().write_all(text.as_bytes());
            self.line = line;
        }
    }

    pub fn clear(&mut self) {
        if self.is_terminal && !std::mem::take(&mut self.line).is_empty() {
            _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }
}
