//! `lockyard [FILE] [OPTIONS]`: serves until a signal or `SHUTDOWN`.

use std::ffi::OsString;
use std::io;

use tracing::info;

#[cfg(unix)]
use super::daemon;
use super::exit::{Exit, ExitResult};
use super::flags::{self, Request};
use super::output::print;
use super::shutdown;
use super::startup::{PidFile, comma_separated, raise_open_files_limit, start_server};
use super::status;
use crate::config::Config;
use crate::os::signals;
use crate::yard::Server;

pub fn serve(arguments: &[OsString]) -> ExitResult {
    match flags::parse(Config::default(), arguments)? {
        Request::Print(text) => print(text),
        Request::Start(_, env_options) if !env_options.is_empty() => {
            return Err("'--env' is an option of 'lockyard run', for its command".into());
        }
        #[cfg(unix)]
        Request::Start(config, _) if config.daemonize => return daemon::launch(&config, arguments),
        #[cfg(windows)]
        Request::Start(config, _) if config.daemonize => {
            return Err("'daemonize yes' is not supported on Windows".into());
        }
        Request::Start(config, _) => return serve_until_stopped(*config, || Ok(())),
    }
    Ok(Exit::Status(status::SUCCESS))
}

#[cfg(unix)]
pub fn serve_as_daemon(arguments: &[OsString]) -> ExitResult {
    match flags::parse(Config::default(), arguments)? {
        Request::Start(config, _) => serve_until_stopped(*config, daemon::detach),
        Request::Print(_) => Err("a daemon has nowhere to print".into()),
    }
}

fn serve_until_stopped(mut config: Config, once_ready: fn() -> io::Result<()>) -> ExitResult {
    raise_open_files_limit();
    let server = start_server(&mut config)?;
    let _pid_file = server.runtime().block_on(async {
        // Whoever sees the pid file or the ready line may signal at once.
        let stop_request = signals::stop_request()?;
        let pid_file = PidFile::write(&config);
        announce(&server, &config);
        once_ready()?;
        tokio::select! {
            () = stop_request => {}
            _ = server.shutdown_requested() => {}
        }
        io::Result::Ok(pid_file)
    })?;
    // Findings fail only `run`: a server that was asked to stop has done as it was asked.
    shutdown::stop(server).report(None)?;
    Ok(Exit::Status(status::SUCCESS))
}

fn announce(server: &Server, config: &Config) {
    if let sentinels @ [_, ..] = server.sentinel_addresses().as_slice() {
        info!("Sentinels are on {}", comma_separated(sentinels));
    }
    if let Some(address) = server.control_address() {
        info!("The control port is {address}");
    }
    let places = match (server.addresses().as_slice(), &config.unix_socket) {
        ([], Some(path)) => path.display().to_string(),
        (addresses, _) => comma_separated(addresses),
    };
    let ready = format!("Ready to accept connections on {places}");
    // Redis's own lines, star and all, for which Testcontainers and other launchers wait.
    if !server.addresses().is_empty() && !config.is_tls_only() {
        info!("* Ready to accept connections tcp");
    }
    if let addresses @ [_, ..] = server.first_yard().tls_addresses().as_slice() {
        info!("TLS is on {}", comma_separated(addresses));
        info!("* Ready to accept connections tls");
    }
    if config.unix_socket.is_some() {
        info!("* Ready to accept connections unix");
    }
    // A log file says where, as standard output does.
    if config.log_file.is_some() {
        info!("{ready}");
    }
    print(ready);
}
