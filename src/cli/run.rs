//! `lockyard run [FILE] [OPTIONS] -- COMMAND...`: serves for as long as a command runs.

use std::ffi::OsString;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStringExt;
use std::thread;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use tokio::sync::oneshot;

use super::exit::{Exit, ExitResult};
use super::flags::{self, Request};
use super::job::{Job, Variable};
use super::output::{print, say};
use super::shutdown;
use super::startup::{PidFile, comma_separated, raise_open_files_limit, start_yard};
use super::status;
use crate::config::Config;
use crate::yard::Server;

const NO_COMMAND: &str = "give the command after '--', as in: lockyard run -- mvn test";

pub fn run(arguments: &[OsString]) -> ExitResult {
    let mut parts = arguments.splitn(2, |argument| argument == "--");
    let (options, command) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let free_ports =
        Config { port: 0, always_tcp: true, control_port: Some(0), ..Config::default() };
    let mut config = match flags::parse(free_ports, options) {
        Ok(Request::Print(text)) => {
            print(text);
            return Ok(Exit::Status(status::SUCCESS));
        }
        _ if command.is_empty() => return Err(NO_COMMAND.into()),
        Ok(Request::Start(config)) => *config,
        Err(error) => return Err(error.into()),
    };
    let yard = start_yard(&mut config)?;
    let _pid_file = PidFile::write(&config);
    let job = Job::start(command, &environment(&yard, &config)?, None)?;
    // Only now, so that the command has the limit that it would have had without us.
    raise_open_files_limit();

    let (running, ended) = oneshot::channel::<()>();
    let waiter = thread::spawn(move || {
        let _dropped_at_the_end = running;
        job.wait()
    });
    // After `SHUTDOWN` the command goes on without a server, as it would beside Redis.
    yard.runtime().block_on(async {
        tokio::select! {
            _ = ended => {}
            _ = yard.shutdown_requested() => {}
        }
    });
    let verdict = shutdown::conclude(yard);
    let ended = waiter.join().expect("waiting does not panic")?;
    if let Some(signal) = ended.interrupted_by {
        verdict.map_or_else(say, drop);
        return Ok(Exit::Signal(signal));
    }
    let verdict = verdict?;
    Ok(Exit::Status(if ended.status == status::SUCCESS { verdict } else { ended.status }))
}

/// Those that do not apply are unset, lest they lead the command to some other Redis.
fn environment(yard: &Server, config: &Config) -> Result<Vec<Variable>, &'static str> {
    let list = |addresses: &[SocketAddr]| {
        (!addresses.is_empty()).then(|| comma_separated(addresses.iter().copied().map(reachable)))
    };
    let addresses = yard.addresses();
    let first = reachable(*addresses.first().ok_or("'run' needs TCP, but 'bind' is empty")?);
    let (host, port) = (Some(first.ip().to_string()), Some(first.port().to_string()));
    let password = Some(&config.password).filter(|password| !password.is_empty());
    // redis-cli takes a missing user name for an empty one.
    let login = password.map(|text| format!("default:{}@", percent_encode(text, NON_ALPHANUMERIC)));
    let url = Some(format!("redis://{}{first}", login.unwrap_or_default()));
    let (nodes, sentinels) = (list(&addresses), list(&yard.sentinel_addresses()));
    let standalone = !config.cluster && config.sentinel.is_none();
    let texts = [
        ("REDIS_URL", url.clone()),
        ("REDIS_HOST", host.clone()),
        ("REDIS_PORT", port.clone()),
        ("SPRING_DATA_REDIS_URL", url.filter(|_| standalone)),
        ("SPRING_DATA_REDIS_HOST", host),
        ("SPRING_DATA_REDIS_PORT", port),
        ("SPRING_DATA_REDIS_CLUSTER_NODES", nodes.clone().filter(|_| config.cluster)),
        ("SPRING_DATA_REDIS_SENTINEL_MASTER", config.sentinel.clone()),
        ("SPRING_DATA_REDIS_SENTINEL_NODES", sentinels.clone()),
        ("LOCKYARD_NODES", nodes),
        ("LOCKYARD_CONTROL", list(yard.control_address().as_slice())),
        ("LOCKYARD_SENTINEL", sentinels),
    ];
    let password = ("SPRING_DATA_REDIS_PASSWORD", password.cloned().map(OsString::from_vec));
    let variables = texts.map(|(name, text)| (name, text.map(OsString::from)));
    Ok(variables.into_iter().chain([password]).collect())
}

/// Listening on every address is not an address to dial.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    address
}
