//! The companion under `lockyard run`: it takes a private yard there, and leaves the report to it.

use std::time::Duration;

use super::protocol;
use crate::cli::environment::RUN_VARIABLE;
use crate::cli::exit::{Exit, ExitResult};
use crate::cli::flags::EnvOption;
use crate::cli::remote::{Answer, CallError, Connection, Login, Url};
use crate::cli::status;
use crate::config::Config;
use crate::yard::Endpoints;

/// The server is on this machine, so only one that is stuck takes this long.
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub fn join_run(
    url: &str,
    mut config: Config,
    defaults: &Config,
    env_options: &[EnvOption],
) -> ExitResult {
    let url = Url::parse(url).map_err(|reason| format!("${RUN_VARIABLE}: {reason}"))?;
    // The server may have another working directory.
    config.audit.baseline = config.audit.baseline.map(std::path::absolute).transpose()?;
    let changes = serde_json::to_vec(&config.changes_from(defaults))?;
    let name = format!("process {} {:x}", std::process::id(), fastrand::u32(..));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ask = |request: &[&[u8]]| {
        let answer = async { tokio::time::timeout(REPLY_TIMEOUT, ask(&url, request)).await };
        runtime.block_on(answer).unwrap_or(Err(CallError::TimedOut))
    };
    let Answer::Text(json) = ask(&[b"YARD.JOIN", name.as_bytes(), &changes]).map_err(why_not)?
    else {
        return Err(why_not(CallError::NotRedis).into());
    };
    let endpoints: Endpoints = serde_json::from_slice(&json)?;
    let variables = endpoints.yard_variables(env_options);
    let announced = variables.and_then(|variables| protocol::announce("private", &variables));
    if announced.is_ok() && protocol::await_last_test() {
        protocol::tell_status_and_wait(status::SUCCESS);
    }
    // If the run has ended first, it has taken the yard with it.
    let _ = ask(&[b"YARD.DROP", name.as_bytes()]);
    announced?;
    Ok(Exit::Status(status::SUCCESS))
}

/// On a connection of its own, since an idle one may be timed out.
async fn ask(url: &Url, request: &[&[u8]]) -> Result<Answer, CallError> {
    let opened = Connection::open(&url.address, None).await;
    let mut connection =
        opened.map_err(|error| CallError::Unreachable(url.address.clone(), error))?;
    if let Login::User { name, password } = &url.login {
        connection.call(&[b"AUTH", name, password]).await?;
    }
    connection.call(request).await
}

fn why_not(error: CallError) -> String {
    let reason = match &error {
        CallError::Refused(text) => text.trim_start_matches("ERR ").into(),
        _ => error.to_string(),
    };
    format!(
        "cannot take a private yard of the enclosing 'lockyard run' (${RUN_VARIABLE}): {reason}"
    )
}
