//! `lockyard watch`: audits a real Redis as it runs, or a capture of its `MONITOR` output.

mod capture;
mod feed;
mod live;
mod options;
mod progress;
mod server;
mod stop;

use std::ffi::OsString;

use self::options::{Options, Source};
use super::exit::{Exit, ExitResult};
use super::shutdown::{deliver, exit_after};
use crate::watch::Watcher;

pub fn watch(words: &[OsString]) -> ExitResult {
    let options = match options::arguments().try_get_matches_from(words) {
        Ok(matches) => Options::read(&matches)?,
        Err(message) => return Ok(Exit::after_printing(&message)),
    };
    let auditor = Watcher::auditor(&options.audit)?;
    let (report, ended) = match options.source {
        Source::Capture { path, is_empty } => {
            (capture::audit(&auditor, &path, is_empty, options.duration)?, None)
        }
        Source::Server { urls, command } => {
            live::audit(&auditor, urls, &command, options.duration)?
        }
    };
    let verdict = deliver(&auditor, &report);
    match ended {
        Some(ended) => exit_after(&ended, verdict),
        None => Ok(Exit::Status(verdict?)),
    }
}
