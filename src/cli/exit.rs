//! How the process ends, once everything has been tidied up.

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getpid, getrlimit, setrlimit};
use signal_hook::low_level::emulate_default_handler;

use super::status;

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
                // A container's first process cannot die of its own signal.
                if !getpid().is_init() {
                    // The core that `SIGQUIT` asks for is the command's. Ours would overwrite it.
                    let no_core = Rlimit { current: Some(0), ..getrlimit(Resource::Core) };
                    let _ = setrlimit(Resource::Core, no_core);
                    let _ = emulate_default_handler(signal);
                }
                status::of_signal(signal).into()
            }
        }
    }
}

/// How to end, or one line on why lockyard could not do its part.
pub type ExitResult = Result<Exit, Box<dyn std::error::Error>>;
