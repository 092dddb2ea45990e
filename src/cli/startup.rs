//! What serving and `run` both do to the process: its log, its open-file limit and its pid file.

use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tracing::{Level, warn};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::layer::{Layer, SubscriberExt};

use crate::config::{Config, LogLevel};
use crate::os::process;
use crate::yard::Server;

/// Descriptors that are not clients': listeners, the runtime's, the log.
const RESERVED_FILES: u64 = 32;

/// Starts the log and then the server.
pub fn start_server(config: &mut Config) -> Result<Server, Box<dyn Error>> {
    config.validate()?;
    start_log(config)?;
    for warning in config.warnings() {
        warn!("{warning}");
    }
    let clients_max = process::open_files_max().saturating_sub(RESERVED_FILES).max(1);
    if config.max_clients as u64 > clients_max {
        warn!("'maxclients' is lowered to {clients_max}, to fit the hard limit on open files");
        config.max_clients = clients_max as usize;
    }
    config.unix_socket = config.unix_socket.as_ref().map(|path| config.in_directory(path));
    Ok(Server::start(config.clone())?)
}

fn start_log(config: &Config) -> Result<(), Box<dyn Error>> {
    let path = config.log_file.as_ref().map(|path| config.in_directory(path));
    let file = path.as_ref().map(|path| File::options().create(true).append(true).open(path));
    let (writer, open_error) = match file.transpose() {
        Ok(Some(file)) => (BoxMakeWriter::new(Arc::new(file)), None),
        outcome => (BoxMakeWriter::new(io::stderr), outcome.err()),
    };
    let gate = config.log_filter.clone();
    gate.set(config.log_level);
    let filter = dynamic_filter_fn(move |event, _| {
        gate.admits(match *event.level() {
            Level::TRACE => LogLevel::Debug,
            Level::DEBUG => LogLevel::Verbose,
            Level::INFO => LogLevel::Notice,
            _ => LogLevel::Warning,
        })
    });
    let lines = tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(false);
    let log = tracing_subscriber::registry().with(lines.with_writer(writer).with_filter(filter));
    tracing::subscriber::set_global_default(log)?;
    // A distribution's stock file names a log that only its own service may write.
    if let Some((path, error)) = path.zip(open_error) {
        warn!("cannot open the logfile {path:?}, so the log goes here: {error}");
    }
    Ok(())
}

/// As far as it goes: nodes, private yards and `CONFIG SET` all multiply `maxclients`.
pub fn raise_open_files_limit() {
    if let Err(error) = process::raise_open_files_limit() {
        warn!("cannot raise the limit on open files: {error}");
    }
}

/// Removed when dropped.
pub struct PidFile(PathBuf);

impl PidFile {
    /// As in Redis, a file that cannot be written does not stop the server.
    pub fn write(config: &Config) -> Option<Self> {
        let path = config.in_directory(config.pid_file.as_ref()?);
        let written = fs::write(&path, format!("{}\n", std::process::id()));
        written.inspect_err(|error| warn!("cannot write the pidfile {path:?}: {error}")).ok()?;
        Some(Self(path))
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub fn comma_separated(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}
