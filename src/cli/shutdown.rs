//! The one place where serving, `run` and `watch` end.

use std::io::{self, Write};
use std::sync::Arc;

use super::exit::{Exit, ExitResult};
use super::job::Ended;
use super::output::say;
use super::status;
use crate::audit::Auditor;
use crate::audit::report::{AuditOutcome, CommandEnd, Report, refusals_sentence};
use crate::node::unsupported::UnsupportedCommands;
use crate::yard::Server;

/// What is left to tell of a server that has stopped.
pub struct Stopped {
    auditor: Option<Auditor>,
    /// `--audit` was given. Otherwise the auditor is there for the packages, which need no lock.
    needs_locks: bool,
    unsupported: Arc<UnsupportedCommands>,
}

pub fn stop(server: Server) -> Stopped {
    Stopped {
        auditor: server.auditor().cloned(),
        needs_locks: server.first_yard().config.audit.enabled,
        unsupported: server.unsupported().clone(),
    }
}

impl Stopped {
    /// Reports the audit, given the status of the command if there was one. Gives the status that
    /// `run` exits with if its command passed, or why a report could not be written.
    pub fn report(self, command_status: Option<u8>) -> Result<u8, String> {
        let Some(auditor) = self.auditor else {
            let counts = self.unsupported.counts();
            let sentence =
                refusals_sentence(counts.iter().map(|(name, count)| (name.as_str(), *count)));
            sentence.filter(|_| command_status.is_some()).into_iter().for_each(say);
            return Ok(status::SUCCESS);
        };
        let mut report = auditor.final_report(command_status.map(|status| CommandEnd { status }));
        report.needs_locks = self.needs_locks;
        deliver(&auditor, &report)
    }
}

/// Writes and prints the report, and gives the status that its verdict calls for.
pub fn deliver(auditor: &Auditor, report: &Report) -> Result<u8, String> {
    // The files come first: a terminal may be gone, or a pipe full.
    let written = auditor.write(report);
    let _ = io::stderr().write_all(report.to_string().as_bytes());
    written.map(|()| match report.outcome {
        AuditOutcome::Passed => status::SUCCESS,
        AuditOutcome::Failed => status::AUDIT_FAILED,
        AuditOutcome::NoLocks if report.needs_locks => status::NO_LOCK_SEEN,
        AuditOutcome::NoLocks => status::SUCCESS,
    })
}

/// A command that failed or was interrupted decides the status, and else the audit does.
pub fn exit_after(ended: &Ended, verdict: Result<u8, String>) -> ExitResult {
    if let Some(signal) = ended.interrupted_by {
        verdict.map_or_else(say, drop);
        return Ok(Exit::Signal(signal));
    }
    let verdict = verdict?;
    Ok(Exit::Status(if ended.status == status::SUCCESS { verdict } else { ended.status }))
}
