//! `lockyard companion [OPTIONS]`: gives one test process a yard, for as long as that process keeps
//! our standard input open. The packages start it, and `docs/companion.md` has the protocol.

mod own;
mod private;
mod protocol;

use std::ffi::OsString;

use super::environment::{RUN_VARIABLE, WATCH_VARIABLE};
use super::exit::{Exit, ExitResult};
use super::flags::{self, Request};
use super::output::print;
use super::status;
use crate::config::{AuditOptions, Config, LogLevel};
use crate::os::signals;

/// For a runner that starts a companion for each file of tests, most of which never use it.
const QUIET_SWITCH: &str = "--quiet-if-unused";

pub fn companion(arguments: &[OsString]) -> ExitResult {
    accompany(arguments).or_else(|error| {
        print(format_args!("error {}", error.to_string().replace(['\r', '\n'], " ")));
        Ok(Exit::Status(status::OWN_FAILURE))
    })
}

fn accompany(arguments: &[OsString]) -> ExitResult {
    // Ctrl-C reaches the test process too, whose tear-down still needs the server.
    signals::outlive_interrupts()?;
    let after_switch = arguments.split_first().filter(|(first, _)| *first == QUIET_SWITCH);
    let arguments = after_switch.map_or(arguments, |(_, rest)| rest);
    let defaults = Config {
        port: 0,
        always_tcp: true,
        control_port: Some(0),
        ignores_needless_password: true,
        log_level: LogLevel::Warning,
        audit: AuditOptions { enabled: true, ..AuditOptions::default() },
        ..Config::default()
    };
    let (config, env_options) = match flags::parse(defaults.clone(), arguments)? {
        Request::Start(config, env_options) => (*config, env_options),
        Request::Print(text) => {
            print(text);
            return Ok(Exit::Status(status::SUCCESS));
        }
    };
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    if variable(WATCH_VARIABLE).is_some() {
        protocol::announce("watch", &[])?;
        if protocol::await_last_test() {
            protocol::tell_status_and_wait(status::SUCCESS);
        }
        Ok(Exit::Status(status::SUCCESS))
    } else if let Some(url) = variable(RUN_VARIABLE) {
        private::join_run(&url, config, &defaults, &env_options)
    } else {
        own::serve(config, &env_options, after_switch.is_some())
    }
}
