//! `lockyard run` typed into a shell with job control, on a terminal.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use pty_process::blocking::{Command, Pty, open};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::process::{BINARY, Lines};

const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";

struct Terminal {
    keyboard: Pty,
    screen: Lines,
    shell: Child,
}

impl Terminal {
    /// `after` is what the shell does once `lockyard run` has ended or stopped.
    fn run(script: &str, after: &str) -> Self {
        Self::start("-mc", &format!("\"$0\" run -- sh -c \"$1\"; {after}"), script)
    }

    /// In `line`, `$0` is lockyard and `$1` is `script`.
    fn start(flags: &str, line: &str, script: &str) -> Self {
        let (keyboard, device) = open().unwrap();
        let screen = Lines::of(File::from(keyboard.as_fd().try_clone_to_owned().unwrap()));
        let shell = Command::new("sh").args([flags, line, &BINARY, script]).spawn(device).unwrap();
        Self { keyboard, screen, shell }
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// What follows the next `==` on the screen. The rest is the echo of keys, and the shell.
    fn shown(&mut self) -> String {
        self.screen.find_map(|line| Some(line.split_once("==")?.1.trim().to_owned())).unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

#[test]
fn the_command_reads_the_terminal_and_leaves_it_usable() {
    let script = "read word </dev/tty; echo ==$word";
    let mut terminal = Terminal::run(script, "read word; echo \"==$word\"");
    terminal.press("first\n");
    assert_eq!(terminal.shown(), "first");
    terminal.press("second\n");
    assert_eq!(terminal.shown(), "second");
}

#[test]
fn ctrl_c_reaches_the_command_once() {
    let script = "trap 'n=$((n+1))' INT; echo ==ready; \
        until [ \"$n\" ]; do :; done; sleep 0.5; exit $((40+n))";
    let mut terminal = Terminal::run(script, "echo \"==$?\"");
    assert_eq!(terminal.shown(), "ready");
    terminal.press(CTRL_C);
    assert_eq!(terminal.shown(), "41");
}

#[test]
fn ctrl_c_stops_the_calling_script() {
    let script = r#"exec bash -c '"$0" run -- sh -c "$1"; echo ==next' "$0" "$1""#;
    let mut terminal = Terminal::start("-c", script, "echo ==ready; exec sleep 100");
    assert_eq!(terminal.shown(), "ready");
    terminal.press(CTRL_C);
    assert_eq!(terminal.shell.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
}

/// Names each signal that it gets.
const NAME_SIGNALS: &str = "for name in HUP INT QUIT USR1; do trap \"echo ==$name\" $name; done; \
    trap 'echo ==end; exit' USR2; echo ==ready; while :; do sleep 100 & wait; done";

#[test]
fn a_signal_reaches_the_command_once_whether_sent_to_the_group_or_to_lockyard() {
    let mut terminal = Terminal::start("-c", r#"exec "$0" run -- sh -c "$1""#, NAME_SIGNALS);
    let lockyard = Pid::from_child(&terminal.shell);
    assert_eq!(terminal.shown(), "ready");
    let signals = [(Signal::HUP, "HUP"), (Signal::INT, "INT"), (Signal::QUIT, "QUIT")];
    for (signal, name) in signals {
        // Stopped, it cannot send a second copy so soon that the two are taken for one.
        kill_process(lockyard, Signal::STOP).unwrap();
        kill_process_group(lockyard, signal).unwrap();
        assert_eq!(terminal.shown(), name);
        kill_process(lockyard, Signal::CONT).unwrap();
        // A second copy would come before this signal, which has a higher number.
        kill_process(lockyard, Signal::USR1).unwrap();
        assert_eq!(terminal.shown(), "USR1");
        kill_process(lockyard, signal).unwrap();
        assert_eq!(terminal.shown(), name);
    }
    kill_process(lockyard, Signal::USR2).unwrap();
    assert_eq!(terminal.shown(), "end");
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_reaches_a_command_that_has_left_the_group() {
    let mut terminal = Terminal::start("-c", r#"exec "$0" run -- setsid sh -c "$1""#, NAME_SIGNALS);
    assert_eq!(terminal.shown(), "ready");
    terminal.press(CTRL_C);
    assert_eq!(terminal.shown(), "INT");
}

#[test]
fn ctrl_z_stops_the_job_and_fg_brings_it_back() {
    let script = "echo ==ready; read word; echo ==$word; exit 5";
    let mut terminal = Terminal::run(script, "echo '==stopped'; fg >/dev/null; echo \"==$?\"");
    assert_eq!(terminal.shown(), "ready");
    terminal.press(CTRL_Z);
    assert_eq!(terminal.shown(), "stopped");
    terminal.press("back\n");
    assert_eq!([terminal.shown(), terminal.shown()], ["back", "5"]);
}
