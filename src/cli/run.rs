//! `lockyard run [FILE] [OPTIONS] -- COMMAND...`: serves for as long as a command runs.

use std::ffi::OsString;
use std::thread;

use tokio::sync::oneshot;

use super::exit::{Exit, ExitResult};
use super::flags::{self, Request};
use super::job::Job;
use super::output::print;
use super::shutdown;
use super::startup::{PidFile, raise_open_files_limit, start_server};
use super::status;

const NO_COMMAND: &str = "give the command after '--', as in: lockyard run -- mvn test";

pub fn run(arguments: &[OsString]) -> ExitResult {
    let mut parts = arguments.splitn(2, |argument| argument == "--");
    let (options, command) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let (mut config, env_options) = match flags::parse(flags::on_free_ports(), options) {
        Ok(Request::Print(text)) => {
            print(text);
            return Ok(Exit::Status(status::SUCCESS));
        }
        _ if command.is_empty() => return Err(NO_COMMAND.into()),
        Ok(Request::Start(config, env_options)) => (*config, env_options),
        Err(error) => return Err(error.into()),
    };
    let server = start_server(&mut config)?;
    let _pid_file = PidFile::write(&config);
    let variables = server.first_yard().endpoints()?.variables(&env_options)?;
    let job = Job::start(command, &variables, None, None)?;
    // Only now, so that the command has the limit that it would have had without us.
    raise_open_files_limit();

    let (running, ended) = oneshot::channel::<()>();
    let waiter = thread::spawn(move || {
        let _dropped_at_the_end = running;
        job.wait()
    });
    // After `SHUTDOWN` the command goes on without a server, as it would beside Redis.
    server.runtime().block_on(async {
        tokio::select! {
            _ = ended => {}
            _ = server.shutdown_requested() => {}
        }
    });
    let stopped = shutdown::stop(server);
    let ended = waiter.join().expect("waiting does not panic");
    let verdict =
        stopped.report(Some(ended.as_ref().map_or(status::OWN_FAILURE, |ended| ended.status)));
    shutdown::exit_after(&ended?, verdict)
}
