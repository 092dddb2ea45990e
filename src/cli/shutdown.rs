//! The one place where serving and `run` end.

use std::io::{self, Write};

use super::status;
use crate::audit::report::Outcome;
use crate::yard::Server;

/// Stops the yard and reports its audit. Gives the status that `run` exits with if its command
/// passed, or why a report could not be written.
pub fn conclude(yard: Server) -> Result<u8, String> {
    let auditor = yard.auditor().cloned();
    drop(yard);
    let Some(auditor) = auditor else { return Ok(status::SUCCESS) };
    let report = auditor.report();
    // The files come first: a terminal may be gone, or a pipe full.
    let written = auditor.write(&report);
    let _ = io::stderr().write_all(report.to_string().as_bytes());
    written.map(|()| match report.outcome {
        Outcome::Passed => status::SUCCESS,
        Outcome::Failed => status::AUDIT_FAILED,
        Outcome::NoLocks => status::NO_LOCK_SEEN,
    })
}
