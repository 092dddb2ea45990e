//! Starts the binary and watches it, with no wait that can hang a test.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// `$LOCKYARD` names another build to test.
pub static BINARY: LazyLock<String> = LazyLock::new(|| {
    // Run in the background or under `nohup`, we would hand these on as ignored. Once caught, they
    // are back to the default in a child.
    #[cfg(unix)]
    for signal in [Signal::HUP, Signal::INT, Signal::QUIT] {
        signal_hook::flag::register_conditional_default(
            signal.as_raw(),
            std::sync::Arc::new(true.into()),
        )
        .unwrap();
    }
    std::env::var("LOCKYARD").unwrap_or(env!("CARGO_BIN_EXE_lockyard").into())
});
/// Only a failing test waits this long. The scripts' `sleep 100` outlasts it.
const TIMEOUT: Duration = Duration::from_secs(60);

pub fn lockyard(arguments: &[&str]) -> Command {
    let mut command = Command::new(&*BINARY);
    command.args(arguments);
    command
}

/// `--` and a command: the first script for `sh`, or on Windows the second for `cmd`.
pub fn shell<'a>(unix: &'a str, windows: &'a str) -> Vec<&'a str> {
    match cfg!(windows) {
        true => vec!["--", "cmd", "/d", "/v:on", "/c", windows],
        false => vec!["--", "sh", "-c", unix],
    }
}

pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "the condition never held");
        thread::sleep(Duration::from_millis(10));
    }
}

pub struct Lines(Receiver<String>);

impl Lines {
    pub fn of(stream: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        let mut read = BufReader::new(stream).lines().map_while(Result::ok);
        thread::spawn(move || read.try_for_each(|line| sender.send(line)));
        Self(lines)
    }
}

impl Iterator for Lines {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let line = self.0.recv_timeout(TIMEOUT);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "the stream is silent, but still open");
        line.ok()
    }
}

pub struct Process {
    child: Child,
    output: Lines,
    errors: Lines,
}

#[derive(Debug)]
pub struct Finished {
    pub status: Option<i32>,
    #[cfg(unix)]
    pub killed_by: Option<Signal>,
    pub output: Vec<String>,
    pub errors: Vec<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        #[cfg(windows)]
        crate::windows::give_own_console(command);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let output = Lines::of(child.stdout.take().unwrap());
        let errors = Lines::of(child.stderr.take().unwrap());
        Self { child, output, errors }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn line(&mut self) -> String {
        let line = self.output.next();
        line.unwrap_or_else(|| panic!("no output: {:?}", self.errors.by_ref().collect::<Vec<_>>()))
    }

    /// Reads standard error up to a line that has these words.
    #[track_caller]
    pub fn await_error_line(&mut self, words: &str) {
        let mut lines = Vec::new();
        let found = self
            .errors
            .by_ref()
            .inspect(|line| lines.push(line.clone()))
            .any(|line| line.contains(words));
        assert!(found, "no {words:?} in {lines:?}");
    }

    pub fn type_line(&mut self, line: &str) {
        // In one write, since `cmd` takes what one read gives for the whole line.
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    #[cfg(windows)]
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
    }

    /// As Ctrl-C does. On Windows that reaches its children too.
    pub fn interrupt(&self) {
        #[cfg(unix)]
        self.signal(Signal::INT);
        #[cfg(windows)]
        crate::windows::press_ctrl_c(self.id());
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// For a process that leads a group.
    #[cfg(unix)]
    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Every descendant holds the output open, so this returns only once all of them have ended.
    pub fn finish(mut self) -> Finished {
        let (output, errors) = (self.output.by_ref().collect(), self.errors.by_ref().collect());
        let status = self.child.wait().unwrap();
        #[cfg(unix)]
        let killed_by =
            std::os::unix::process::ExitStatusExt::signal(&status).and_then(Signal::from_named_raw);
        Finished {
            status: status.code(),
            #[cfg(unix)]
            killed_by,
            output,
            errors,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        Process::start(command).finish()
    }

    #[track_caller]
    pub fn assert_printed(&self, status: i32, output: &[&str]) {
        assert!(self.status == Some(status) && self.output == output, "{self:?}");
    }

    /// The status, and one line of standard error that has these words.
    #[track_caller]
    pub fn assert_said(&self, status: i32, words: &str) {
        let said = matches!(self.errors.as_slice(), [line] if line.contains(words));
        assert!(self.status == Some(status) && said, "{self:?}");
    }
}

pub struct Server {
    pub process: Process,
    /// As the ready line gives it.
    pub address: String,
}

impl Server {
    /// On a free port.
    pub fn start(options: &[&str]) -> Self {
        Self::ready(Process::start(lockyard(&["--port", "0"]).args(options)))
    }

    pub fn ready(mut process: Process) -> Self {
        let line = process.line();
        let address = line.strip_prefix("Ready to accept connections on ").expect(&line).into();
        Self { process, address }
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    pub fn client(&self) -> Client {
        Client::connect(&self.url())
    }

    /// What it said, apart from the log's line that it was ready.
    pub fn stop(self) -> Finished {
        #[cfg(unix)]
        self.process.signal(Signal::TERM);
        #[cfg(windows)]
        self.process.interrupt();
        let mut finished = self.process.finish();
        finished.errors.retain(|line| !line.ends_with("* Ready to accept connections tcp"));
        finished
    }
}

pub struct Client(redis::Connection);

impl Client {
    pub fn connect(url: &str) -> Self {
        let connection = redis::Client::open(url).unwrap().get_connection().unwrap();
        connection.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self(connection)
    }

    pub fn try_ask<T: redis::FromRedisValue>(&mut self, words: &[&str]) -> Result<T, String> {
        let reply = redis::cmd(words[0]).arg(&words[1..]).query(&mut self.0);
        reply.map_err(|error| error.detail().map_or(error.to_string(), String::from))
    }

    #[track_caller]
    pub fn ask<T: redis::FromRedisValue>(&mut self, line: &str) -> T {
        self.try_ask(&line.split(' ').collect::<Vec<_>>()).unwrap()
    }

    #[track_caller]
    pub fn expect_ok(&mut self, line: &str) {
        assert_eq!(self.ask::<String>(line), "OK");
    }
}
