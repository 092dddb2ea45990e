//! How the process ends, once everything has been tidied up.

use std::process::ExitCode;

use super::status;
use crate::os::signals;

pub enum Exit {
    Status(u8),
    /// A shell that is interrupted while it waits stops its script only if its child dies of the
    /// signal. Any status, even 130, tells it that the child dealt with the interrupt.
    Signal(i32),
}

impl Exit {
    /// Prints a subcommand's help, or what is wrong with its arguments.
    pub fn after_printing(message: &clap::Error) -> Self {
        let _ = message.print();
        Self::Status(if message.use_stderr() { status::OWN_FAILURE } else { status::SUCCESS })
    }

    pub fn perform(self) -> ExitCode {
        match self {
            Self::Status(status) => status.into(),
            Self::Signal(signal) => {
                signals::die_of(signal);
                status::of_signal(signal).into()
            }
        }
    }
}

/// How to end, or one line on why lockyard could not do its part.
pub type ExitResult = Result<Exit, Box<dyn std::error::Error>>;
