//! The companion that serves and audits by itself.

use std::fs;

use super::protocol;
use crate::audit::Auditor;
use crate::audit::report::AfterTests;
use crate::cli::exit::{Exit, ExitResult};
use crate::cli::flags::EnvOption;
use crate::cli::output::print;
use crate::cli::startup::{PidFile, raise_open_files_limit, start_server};
use crate::cli::status;
use crate::config::Config;

pub fn serve(
    mut config: Config,
    env_options: &[EnvOption],
    is_quiet_if_unused: bool,
) -> ExitResult {
    for folder in config.audit.reports.iter().filter_map(|report| report.parent()) {
        fs::create_dir_all(folder)
            .map_err(|error| format!("cannot make the report's folder {folder:?}: {error}"))?;
    }
    raise_open_files_limit();
    let server = start_server(&mut config)?;
    let _pid_file = PidFile::write(&config);
    protocol::announce("own", &server.first_yard().endpoints()?.yard_variables(env_options)?)?;
    let stays_open = protocol::await_last_test();
    let auditor = server.auditor().cloned();
    let _server = stays_open.then_some(server);
    let conclude = |auditor| conclude(&auditor, &config, is_quiet_if_unused);
    let status = auditor.map_or(status::SUCCESS, conclude);
    if stays_open {
        protocol::tell_status_and_wait(status);
    }
    Ok(Exit::Status(status))
}

/// Writes the reports, tells the user what no test has, and gives the status.
fn conclude(auditor: &Auditor, config: &Config, is_quiet_if_unused: bool) -> u8 {
    let mut report = auditor.final_report(None);
    if is_quiet_if_unused && report.traffic.steps == 0 {
        return status::SUCCESS;
    }
    report.needs_locks = false;
    let written = auditor.write(&report);
    print(AfterTests(&report).to_string().trim_end());
    if let Err(reason) = written {
        print(format_args!("lockyard: {reason}"));
        return status::OWN_FAILURE;
    }
    for path in &config.audit.reports {
        let whole = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        print(format_args!("lockyard report: {}", whole.display()));
    }
    match report.failing().all(|finding| finding.is_explained) {
        true => status::SUCCESS,
        false => status::AUDIT_FAILED,
    }
}
