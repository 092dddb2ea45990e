//! What Windows does in its own way: finding and ending commands, exit codes and Ctrl-C.
//!
//! A process has finished only once all its descendants have, since they hold its output open.

mod programs;

use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use self::programs::{HANG, TEAR_DOWN, program};
pub use self::programs::{call_program, give_own_console, press_ctrl_c, start_sleeper};
use crate::process::{Finished, Process, Server, lockyard, shell};

fn with_script(arguments: &[&str], script: &str) -> Command {
    let mut command = lockyard(arguments);
    command.args(shell("", script));
    command
}

/// Returns once the program has started.
fn start(arguments: &[&str], name: &str) -> Process {
    let (mut command, program) = (lockyard(arguments), program(name));
    command.arg("--").arg(program.get_program()).args(program.get_args());
    let mut process = Process::start(&mut command);
    process.await_error_line("started");
    process
}

#[test]
fn a_cmd_file_is_found_through_the_path_and_gets_its_arguments() {
    let folder = TempDir::with_prefix("Program Files é").unwrap();
    // As npm and Maven install themselves: beside a script for `sh`.
    fs::write(folder.path().join("tool"), "#!/bin/sh\nexit 1\n").unwrap();
    fs::write(folder.path().join("tool.cmd"), "@echo %1 %2 %LOCKYARD_TOPOLOGY%\r\n@exit 7\r\n")
        .unwrap();
    let path = format!("{};{}", folder.path().display(), env::var("PATH").unwrap());
    let whole = folder.path().join("tool").display().to_string();
    for name in ["tool", "tool.cmd", "TOOL", &whole] {
        let mut run = lockyard(&["run", "--", name, "test", "a & b"]);
        Finished::of(run.env("PATH", &path)).assert_printed(7, &[r#"test "a & b" single"#]);
    }
    let mut run = lockyard(&["run", "--env", &format!("Path={path}"), "--", "tool", "a", "b"]);
    Finished::of(&mut run).assert_printed(7, &["a b single"]);
}

#[test]
fn a_command_that_cannot_start_has_the_statuses_of_env() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("notes.txt"), "no program").unwrap();
    for (name, status) in [("absent", 127), ("./notes.txt", 126)] {
        let finished = Finished::of(lockyard(&["run", "--", name]).current_dir(&folder));
        finished.assert_said(status, &format!("cannot run '{name}'"));
    }
}

#[test]
fn an_exit_code_over_255_is_still_a_failure() {
    for (code, status) in [(0, 0), (254, 254), (256, 255), (-1073741819, 255)] {
        Finished::of(&mut with_script(&["run"], &format!("exit {code}")))
            .assert_printed(status, &[]);
    }
}

#[test]
fn nothing_is_left_running_when_lockyard_is_killed() {
    let mut process = start(&["run"], HANG);
    process.kill();
    assert_eq!(process.finish().status, Some(1));
}

#[test]
fn ctrl_c_ends_the_command_and_its_children_and_leaves_a_report() {
    let process = start(&["run", "--audit"], HANG);
    process.interrupt();
    process.finish().assert_said(130, "lockyard audit:");
}

#[test]
fn the_server_stays_up_for_the_teardown_after_ctrl_c() {
    let process = start(&["run"], TEAR_DOWN);
    process.interrupt();
    assert_eq!(process.finish().status, Some(3));
}

#[test]
fn a_lock_is_renewed_while_its_command_runs_and_then_released() {
    let server = Server::start(&[]);
    let script = "echo !LOCKYARD_FENCE!& set /p line=& exit 9";
    let arguments = ["lock", "--url", &server.url(), "--ttl", "3s", "--wait", "0s", "job"];
    let (mut holder, mut client) =
        (Process::start(&mut with_script(&arguments, script)), server.client());
    assert_eq!(holder.line(), client.ask::<String>("GET job"));
    let rule: u64 = client.ask("YARD.FAULT ADD AFTER LOCK.EXTEND DELAY 0 SKIP 2");
    assert!(client.ask::<bool>(&format!("YARD.FAULT WAIT {rule} 50000")));
    Finished::of(&mut with_script(&arguments, script)).assert_said(75, "did not get the lock");
    holder.type_line("");
    holder.finish().assert_printed(9, &[]);
    assert_eq!(client.ask::<u8>("EXISTS job"), 0);
}

#[test]
fn a_lost_lock_ends_the_command_and_its_children() {
    for loss in ["DEL job", "CLIENT PAUSE 50000"] {
        let server = Server::start(&[]);
        let holder = start(&["lock", "--url", &server.url(), "--ttl", "5s", "job"], HANG);
        server.client().ask::<redis::Value>(loss);
        let finished = holder.finish();
        let said = finished.errors[0].contains("lost the lock 'job', and stopped the command");
        assert!(finished.status == Some(76) && said, "{finished:?}");
    }
}

#[test]
fn a_second_server_cannot_share_a_port() {
    let server = Server::start(&[]);
    let (_, port) = server.address.split_once(':').unwrap();
    Finished::of(&mut lockyard(&["--port", port])).assert_said(1, "cannot listen on");
}

#[test]
fn what_only_unix_has_is_refused() {
    for (arguments, status) in [
        ("--port 0 --daemonize yes", 1),
        ("--port 0 --unixsocket socket", 1),
        ("lock --url unix:///socket job -- cmd", 125),
    ] {
        let finished = Finished::of(&mut lockyard(&arguments.split(' ').collect::<Vec<_>>()));
        finished.assert_said(status, "is not supported on Windows");
    }
}
