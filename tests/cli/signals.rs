//! How `run` and `lock` end when they are signalled, and what their command inherits.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::Signal;

use crate::process::{BINARY, Finished, Process, Server, lockyard};

const PASSED: [(Signal, &str); 6] = [
    (Signal::HUP, "HUP"),
    (Signal::INT, "INT"),
    (Signal::QUIT, "QUIT"),
    (Signal::TERM, "TERM"),
    (Signal::USR1, "USR1"),
    (Signal::USR2, "USR2"),
];
const WAIT: &str = "ulimit -c 0; echo started; exec sleep 100";

/// Runs `test` with the arguments that come before `--`, of `run` and then of `lock`.
fn in_both_modes(test: impl Fn(&[&str])) {
    let server = Server::start(&[]);
    test(&["run"]);
    test(&["lock", "--url", &server.url(), "--ttl", "1h", "--wait", "0", "job"]);
    assert_eq!(server.client().ask::<Option<String>>("GET job"), None);
}

/// `"$@"` in `outer` is lockyard, running `script`.
fn from_bash(outer: &str, mode: &[&str], script: &str) -> Command {
    let mut bash = Command::new("bash");
    bash.args(["-c", outer, "bash", &BINARY]).args(mode).args(["--", "sh", "-c", script]);
    bash
}

#[test]
fn an_interrupt_stops_the_calling_script() {
    in_both_modes(|mode| {
        let mut script =
            Process::start(from_bash("\"$@\"; echo next", mode, WAIT).process_group(0));
        assert_eq!(script.line(), "started");
        script.signal_group(Signal::INT);
        let finished = script.finish();
        assert_eq!((finished.killed_by, finished.output), (Some(Signal::INT), vec![]));
    });
}

#[test]
fn it_dies_of_the_signal_that_it_passed_on_if_the_command_did() {
    in_both_modes(|mode| {
        for (signal, _) in PASSED {
            let mut process = Process::start(lockyard(mode).args(["--", "sh", "-c", WAIT]));
            assert_eq!(process.line(), "started");
            process.signal(signal);
            assert_eq!(process.finish().killed_by, Some(signal), "{mode:?}");
        }
    });
}

#[test]
fn it_tidies_up_before_it_dies() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = lockyard(&["run", "--pidfile", "pid", "--report", "audit.json"]);
    let mut process = Process::start(command.args(["--", "sh", "-c", WAIT]).current_dir(&folder));
    assert_eq!(process.line(), "started");
    process.signal(Signal::INT);
    assert_eq!(process.finish().killed_by, Some(Signal::INT));
    assert!(folder.path().join("audit.json").exists() && !folder.path().join("pid").exists());
}

#[test]
fn a_signal_that_only_the_command_had_or_that_it_handled_is_a_status() {
    in_both_modes(|mode| {
        let start = |script| Process::start(lockyard(mode).args(["--", "sh", "-c", script]));
        start("kill -INT $$").finish().assert_printed(130, &[]);

        let mut process = start("trap 'exit 130' INT; echo started; while :; do sleep 0.05; done");
        assert_eq!(process.line(), "started");
        process.signal(Signal::INT);
        process.finish().assert_printed(130, &[]);
    });
}

#[test]
fn a_signal_that_was_ignored_on_entry_is_ignored_by_the_command() {
    in_both_modes(|mode| {
        for (_, name) in PASSED {
            let outer = format!("trap '' {name}; exec \"$@\"");
            let script = format!("ulimit -c 0; kill -{name} $$; echo alive");
            Finished::of(&mut from_bash(&outer, mode, &script)).assert_printed(0, &["alive"]);
        }
    });
}

#[test]
fn the_status_is_kept_where_sigchld_was_ignored() {
    in_both_modes(|mode| {
        let mut command = from_bash("trap '' CHLD; exec \"$@\"", mode, "exit 7");
        Finished::of(&mut command).assert_printed(7, &[]);
    });
}
