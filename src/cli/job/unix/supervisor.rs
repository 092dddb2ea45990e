//! The process between lockyard and the command.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitStatus, getpgid, kill_process, kill_process_group};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::group_probe::GroupProbe;
use super::protocol::{self, Message, Summary};
use super::tree;
use crate::cli::exit::{Exit, ExitResult};
use crate::cli::job::terms::{Deadline, cannot_run};
use crate::cli::output::say;
use crate::cli::status;
use crate::os::process::now;
use crate::os::signals::passed_signals;

/// How long what the command left behind has between `SIGTERM` and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(2);
/// A signal to a group reaches its members one by one, and `timeout` signals its child first and
/// the group next. This long after lockyard had a signal, the group has had it if it ever will.
const GROUP_SIGNAL_DELAY: Duration = Duration::from_millis(20);

enum Event {
    Message(Message),
    /// Lockyard received a signal, and so may have the rest of its process group.
    Signal {
        number: i32,
        to_group: bool,
    },
    ChildChanged,
    LockyardGone,
}

struct Supervisor {
    command: Pid,
    /// The command's process group, unless it shares lockyard's.
    group: Option<Pid>,
    lockyard_group: i32,
    events: Receiver<Event>,
    deadline: Option<Deadline>,
    status: Option<WaitStatus>,
    overdue: bool,
}

pub fn supervise(command: &[OsString]) -> ExitResult {
    let socket = UnixStream::from(rustix::io::fcntl_dupfd_cloexec(io::stdin(), 0)?);
    let input = protocol::receive_input(&socket)?;
    let (sender, events) = mpsc::channel();
    watch_children(sender.clone())?;
    let signals = listen(socket.try_clone()?, sender.clone());
    let (Ok(Event::Message(Message::Start { process_group, deadline })), [program, arguments @ ..]) =
        (events.recv(), command)
    else {
        return Err("the supervisor was given no command".into());
    };
    tree::adopt_orphans();
    // At a terminal the command joins lockyard's job, so that reading, Ctrl-C and Ctrl-Z all work
    // as the shell set them up. Elsewhere it has a group of its own.
    let at_terminal = File::open("/dev/tty").is_ok();
    let joined = if at_terminal { process_group } else { 0 };
    let probe = at_terminal.then(|| GroupProbe::start(process_group, &passed_signals()));
    let (probe, probe_guard) = probe.and_then(Result::ok).unzip();
    thread::spawn(move || classify_signals(&signals, probe, &sender));
    if deadline.is_some_and(|deadline| deadline.terminate_at <= now()) {
        protocol::send(&socket, &Summary { overdue: true, killed_by: None });
        return Ok(Exit::Status(status::OWN_FAILURE));
    }
    let child = match spawn(program, arguments, input, joined) {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            let (message, status) = cannot_run(program, &error);
            say(message);
            return Ok(Exit::Status(status));
        }
    };
    let group = (!at_terminal).then_some(child);
    let mut supervisor = Supervisor {
        command: child,
        group,
        lockyard_group: process_group,
        events,
        deadline,
        status: None,
        overdue: false,
    };
    supervisor.watch();
    drop(probe_guard);
    supervisor.end_tree();
    let (exited_with, killed_by) = match supervisor.status {
        Some(status) => (status.exit_status(), status.terminating_signal()),
        None => (None, Some(Signal::KILL.as_raw())),
    };
    protocol::send(&socket, &Summary { overdue: supervisor.overdue, killed_by });
    let status = killed_by.map(status::of_signal).or(exited_with.map(|code| code as u8));
    Ok(Exit::Status(status.unwrap_or(status::OWN_FAILURE)))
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

fn watch_children(events: Sender<Event>) -> io::Result<()> {
    // The others are caught only to outlive them. One meant for the command comes as a message.
    let mut signals = Signals::new(passed_signals().into_iter().chain([SIGCHLD]))?;
    thread::spawn(move || {
        let mut children = signals.forever().filter(|signal| *signal == SIGCHLD);
        children.try_for_each(|_| events.send(Event::ChildChanged))
    });
    Ok(())
}

/// Gives lockyard's signals apart, so that asking the probe about one never holds up a deadline.
fn listen(socket: UnixStream, events: Sender<Event>) -> Receiver<i32> {
    let (sender, signals) = mpsc::channel();
    thread::spawn(move || {
        for message in protocol::receive(&socket) {
            match message {
                Message::Signal(number) => drop(sender.send(number)),
                message => events.send(Event::Message(message))?,
            }
        }
        events.send(Event::LockyardGone)
    });
    signals
}

/// With no probe, or one that has failed, every signal counts as sent to lockyard alone.
fn classify_signals(
    signals: &Receiver<i32>,
    mut probe: Option<GroupProbe>,
    events: &Sender<Event>,
) {
    for first in signals {
        if probe.is_some() {
            thread::sleep(GROUP_SIGNAL_DELAY);
        }
        let numbers: Vec<_> = [first].into_iter().chain(signals.try_iter()).collect();
        let sent_to_group = probe.as_mut().and_then(|probe| probe.take_received(&numbers).ok());
        probe.take_if(|_| sent_to_group.is_none());
        for number in numbers {
            let to_group = sent_to_group.as_ref().is_some_and(|sent| sent.contains(&number));
            let _ = events.send(Event::Signal { number, to_group });
        }
    }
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
            Event::Signal { to_group: true, .. } if self.is_in_lockyard_group() => {}
            Event::Signal { number, .. } => self.pass_on(number),
            Event::Message(Message::Deadline(later)) if !self.overdue => {
                self.deadline = Some(later)
            }
            Event::ChildChanged => drop(self.reap()),
            _ => {}
        }
        Some(event)
    }

    /// A command may leave it, as `timeout` does.
    fn is_in_lockyard_group(&self) -> bool {
        getpgid(Some(self.command)).is_ok_and(|group| group.as_raw_pid() == self.lockyard_group)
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
