//! `lockyard [FILE] [OPTIONS]`: serves until a signal or `SHUTDOWN`.

use std::ffi::OsString;
use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use super::exit::{Exit, ExitResult};
use super::flags::{self, Request};
use super::output::print;
use super::startup::{PidFile, comma_separated, raise_open_files_limit, start_yard};
use super::status;
use super::{daemon, shutdown};
use crate::config::Config;
use crate::yard::Server;

pub fn serve(arguments: &[OsString]) -> ExitResult {
    match flags::parse(Config::default(), arguments)? {
        Request::Print(text) => print(text),
        Request::Start(config) if config.daemonize => return daemon::launch(&config, arguments),
        Request::Start(config) => return serve_until_stopped(*config, || Ok(())),
    }
    Ok(Exit::Status(status::SUCCESS))
}

pub fn serve_as_daemon(arguments: &[OsString]) -> ExitResult {
    match flags::parse(Config::default(), arguments)? {
        Request::Start(config) => serve_until_stopped(*config, daemon::detach),
        Request::Print(_) => Err("a daemon has nowhere to print".into()),
    }
}

fn serve_until_stopped(mut config: Config, once_ready: fn() -> io::Result<()>) -> ExitResult {
    raise_open_files_limit();
    let yard = start_yard(&mut config)?;
    let _pid_file = yard.runtime().block_on(async {
        // Whoever sees the pid file or the ready line may signal at once.
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let _ignored_as_in_redis = signal(SignalKind::hangup())?;
        let pid_file = PidFile::write(&config);
        announce(&yard, &config);
        once_ready()?;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = yard.shutdown_requested() => {}
        }
        io::Result::Ok(pid_file)
    })?;
    // Findings fail only `run`: a server that was asked to stop has done as it was asked.
    shutdown::conclude(yard)?;
    Ok(Exit::Status(status::SUCCESS))
}

fn announce(yard: &Server, config: &Config) {
    if let sentinels @ [_, ..] = yard.sentinel_addresses().as_slice() {
        info!("Sentinels are on {}", comma_separated(sentinels));
    }
    if let Some(address) = yard.control_address() {
        info!("The control port is {address}");
    }
    let places = match (yard.addresses().as_slice(), &config.unix_socket) {
        ([], Some(path)) => path.display().to_string(),
        (addresses, _) => comma_separated(addresses),
    };
    let ready = format!("Ready to accept connections on {places}");
    // Some launchers watch the log file instead.
    if config.log_file.is_some() {
        info!("{ready}");
    }
    print(ready);
}
