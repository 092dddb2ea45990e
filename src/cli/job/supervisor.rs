//! The process between lockyard and the command.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::protocol::{self, Deadline, Message};
use super::signals::passed_signals;
use super::tree;
use crate::cli::monotonic::now;
use crate::cli::output::say;
use crate::cli::status::{self, ExitResult};
use crate::config::quoted;

/// How long what the command left behind has between `SIGTERM` and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(2);

enum Event {
    Message(Message),
    ChildChanged,
    LockyardGone,
}

struct Supervisor {
    command: Pid,
    /// The command's process group, unless it shares lockyard's.
    group: Option<Pid>,
    events: Receiver<Event>,
    deadline: Option<Deadline>,
    status: Option<u8>,
    overdue: bool,
}

pub fn supervise(command: &[OsString]) -> ExitResult {
    let socket = UnixStream::from(rustix::io::fcntl_dupfd_cloexec(io::stdin(), 0)?);
    let input = protocol::receive_input(&socket)?;
    let events = listen(socket.try_clone()?)?;
    let (Ok(Event::Message(Message::Start { process_group, deadline })), [program, arguments @ ..]) =
        (events.recv(), command)
    else {
        return Err("the supervisor was given no command".into());
    };
    if deadline.is_some_and(|deadline| deadline.terminate_at <= now()) {
        (&socket).write_all(protocol::OVERDUE)?;
        return Ok(status::OWN_FAILURE);
    }
    tree::adopt_orphans();
    // At a terminal the command joins lockyard's job, so that reading, Ctrl-C and Ctrl-Z all work
    // as the shell set them up. Elsewhere it has its own, so that no signal reaches it twice.
    let at_terminal = File::open("/dev/tty").is_ok();
    let joined = if at_terminal { process_group } else { 0 };
    let child = match spawn(program, arguments, input, joined) {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            say(format_args!("cannot run {}: {error}", quoted(program.as_bytes())));
            let missing = error.kind() == io::ErrorKind::NotFound;
            return Ok(if missing { status::NOT_FOUND } else { status::CANNOT_EXECUTE });
        }
    };
    let group = (!at_terminal).then_some(child);
    let mut supervisor =
        Supervisor { command: child, group, events, deadline, status: None, overdue: false };
    supervisor.watch();
    supervisor.end_tree();
    if supervisor.overdue {
        let _ = (&socket).write_all(protocol::OVERDUE);
    }
    Ok(supervisor.status.unwrap_or(status::SIGNALLED + Signal::KILL.as_raw() as u8))
}

/// As with `env`, an executable file that is no program is a shell script.
fn spawn(program: &OsStr, arguments: &[OsString], input: OwnedFd, group: i32) -> io::Result<Child> {
    let start = |command: &mut Command| {
        command.args(arguments).stdin(input.try_clone()?).process_group(group).spawn()
    };
    match start(&mut Command::new(program)) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
            start(Command::new("/bin/sh").args(["-c", r#"exec "$0" "$@""#]).arg(program))
        }
        started => started,
    }
}

fn listen(socket: UnixStream) -> io::Result<Receiver<Event>> {
    let (messages, events) = mpsc::channel();
    let changes = messages.clone();
    // The others are caught only to outlive them. A signal meant for the command comes as a message.
    let mut signals = Signals::new(passed_signals().into_iter().chain([SIGCHLD]))?;
    thread::spawn(move || {
        let mut children = signals.forever().filter(|signal| *signal == SIGCHLD);
        children.try_for_each(|_| changes.send(Event::ChildChanged))
    });
    thread::spawn(move || {
        let lines = BufReader::new(socket).lines();
        for message in lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
            messages.send(Event::Message(message))?;
        }
        messages.send(Event::LockyardGone)
    });
    Ok(events)
}

impl Supervisor {
    /// Until the command exits, its deadline passes, or lockyard is gone.
    fn watch(&mut self) {
        while self.status.is_none() {
            match self.next_event(self.deadline.map(|deadline| deadline.terminate_at)) {
                Some(Event::LockyardGone) => return,
                Some(_) => {}
                None => {
                    self.reap();
                    self.overdue = self.status.is_none();
                    return;
                }
            }
        }
    }

    fn end_tree(&mut self) {
        if !self.reap() {
            return;
        }
        tree::signal_all(self.group, &[Signal::TERM, Signal::CONT]);
        // A lease that is running out gives all the time that it has, and not a moment more.
        let grace_ends = if self.overdue { Duration::MAX } else { now() + GRACE };
        while self.reap() {
            let kill_at = self.deadline.map_or(grace_ends, |due| due.kill_at.min(grace_ends));
            if self.next_event(Some(kill_at)).is_none() {
                return tree::kill_all(self.group);
            }
        }
    }

    /// Acts on the next event and gives it, or `None` if the time came first.
    fn next_event(&mut self, until: Option<Duration>) -> Option<Event> {
        let wait = until.map_or(Duration::MAX, |until| until.saturating_sub(now()));
        let event = self.events.recv_timeout(wait).ok()?;
        match event {
            Event::Message(Message::Signal(number)) => self.pass_on(number),
            Event::Message(Message::Deadline(later)) if !self.overdue => {
                self.deadline = Some(later)
            }
            Event::ChildChanged => drop(self.reap()),
            _ => {}
        }
        Some(event)
    }

    fn pass_on(&self, number: i32) {
        let _ = match (Signal::from_named_raw(number), self.group) {
            // As from a terminal: a shell that is waiting for a child ignores these two.
            (Some(signal @ (Signal::INT | Signal::QUIT)), Some(group)) => {
                kill_process_group(group, signal)
            }
            (Some(signal), _) if self.status.is_none() => kill_process(self.command, signal),
            _ => Ok(()),
        };
    }

    /// Collects the children that have ended, and says whether anything is left.
    fn reap(&mut self) -> bool {
        tree::reap(self.group, |child, status| {
            if child == self.command {
                self.status.get_or_insert(status);
            }
        })
    }
}
