//! On Windows the command runs in a Job Object, which ends the whole tree even if lockyard is
//! killed. A thread keeps the deadline.

mod job_object;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{env, thread};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;

use self::job_object::JobObject;
use super::terms::{self, Deadline, Ended, Variable};
use crate::cli::output::say;
use crate::cli::status;
use crate::os::process::now;
use crate::os::signals::{self, SIGINT, SIGTERM};

enum Event {
    Deadline(Deadline),
    Exited(io::Result<ExitStatus>),
}

pub struct Job {
    handle: JobHandle,
    watcher: thread::JoinHandle<io::Result<Ended>>,
}

#[derive(Clone)]
pub struct JobHandle(Sender<Event>);

impl Job {
    /// With `output`, both of the command's streams go to that file.
    pub fn start(
        command: &[OsString],
        variables: &[Variable],
        output: Option<File>,
        deadline: Option<Deadline>,
    ) -> io::Result<Self> {
        // Ctrl-C reaches the command too, whose tear-down still needs us.
        signals::outlive_interrupts()?;
        let (program, arguments) = command.split_first().ok_or(ErrorKind::InvalidInput)?;
        let (tree, (sender, events)) = (JobObject::new()?, mpsc::channel());
        let handle = JobHandle(sender.clone());
        let spawn = || {
            let mut command = Command::new(find(program, variables)?);
            terms::prepare(command.args(arguments), output.as_ref(), variables)?;
            tree.spawn(&mut command)
        };
        let child = match deadline.is_some_and(|deadline| deadline.terminate_at <= now()) {
            true => Err(Ended { status: status::OWN_FAILURE, overdue: true, interrupted_by: None }),
            false => spawn().map_err(|error| not_started(program, &error, output.as_ref())),
        };
        let watcher = thread::spawn(move || match child {
            Ok(child) => {
                report_exit(child, sender);
                let ended = watch(&events, deadline);
                tree.kill_all(status::of_signal(SIGTERM));
                ended
            }
            Err(ended) => Ok(ended),
        });
        Ok(Self { handle, watcher })
    }

    pub fn handle(&self) -> JobHandle {
        self.handle.clone()
    }

    /// Returns once the command and all that it started have ended.
    pub fn wait(self) -> io::Result<Ended> {
        self.watcher.join().expect("watching does not panic")
    }
}

impl JobHandle {
    /// Has no effect once the earlier deadline has passed.
    pub fn move_deadline(&self, deadline: Deadline) {
        let _ = self.0.send(Event::Deadline(deadline));
    }
}

/// By itself Windows adds only `.exe` to a name, and `mvn` and `npm` are `.cmd` files.
fn find(program: &OsStr, variables: &[Variable]) -> io::Result<PathBuf> {
    let given = variables.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let folders = given.map_or_else(|| env::var_os("PATH"), |(_, value)| value.clone());
    which::which_in(program, folders, env::current_dir()?).map_err(|_| {
        io::Error::new(ErrorKind::NotFound, "no such program was found through PATH and PATHEXT")
    })
}

/// Says why, where the command's own errors would have gone.
fn not_started(program: &OsStr, error: &io::Error, output: Option<&File>) -> Ended {
    let (message, status) = terms::cannot_run(program, error);
    match output {
        Some(mut file) => _ = writeln!(file, "lockyard: {message}"),
        None => say(message),
    }
    Ended { status, overdue: false, interrupted_by: None }
}

fn report_exit(mut child: Child, events: Sender<Event>) {
    thread::spawn(move || events.send(Event::Exited(child.wait())));
}

/// Until the command exits or its deadline passes.
fn watch(events: &Receiver<Event>, mut deadline: Option<Deadline>) -> io::Result<Ended> {
    loop {
        let wait = deadline.map_or(Duration::MAX, |due| due.terminate_at.saturating_sub(now()));
        match events.recv_timeout(wait) {
            Ok(Event::Deadline(moved)) => deadline = Some(moved),
            Ok(Event::Exited(exit)) => return exit.map(ended_with),
            Err(_) => {
                let status = status::of_signal(SIGTERM);
                return Ok(Ended { status, overdue: true, interrupted_by: None });
            }
        }
    }
}

/// An exit code has 32 bits. Cut to 8, that of a failure could read as success.
fn ended_with(exit: ExitStatus) -> Ended {
    let interrupted_by = (exit.code() == Some(STATUS_CONTROL_C_EXIT)).then_some(SIGINT);
    let code = exit.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX);
    Ended { status: interrupted_by.map_or(code, status::of_signal), overdue: false, interrupted_by }
}
