use std::net::TcpStream;
use std::process::Command;

use rustix::process::Signal;

use crate::environment::start;
use crate::process::{BINARY, Client, Finished, Process, eventually, lockyard};

fn run(options: &[&str], script: &str) -> Process {
    Process::start(lockyard(&["run"]).args(options).args(["--", "sh", "-c", script]))
}

#[test]
fn the_command_gets_a_private_server_that_ends_with_it() {
    let ((mut process, ours), (_rival, theirs)) = (start(&[]), start(&[]));
    Client::connect(&ours["REDIS_URL"]).expect_ok("SET job ada NX");
    Client::connect(&theirs["REDIS_URL"]).expect_ok("SET job bob NX");
    let address = format!("{}:{}", ours["REDIS_HOST"], ours["REDIS_PORT"]);
    assert_eq!(ours["REDIS_URL"], format!("redis://{address}"));
    assert_eq!(ours["LOCKYARD_NODES"], address);
    for name in ["REDIS_URL", "REDIS_HOST", "REDIS_PORT"] {
        assert_eq!(ours[&format!("SPRING_DATA_{name}")], ours[name]);
    }
    TcpStream::connect(&ours["LOCKYARD_CONTROL"]).unwrap();
    process.type_line("");
    process.finish().assert_printed(0, &[]);
}

#[test]
fn input_output_and_status_are_the_commands() {
    let mut process =
        run(&["--maxclients", "100"], "read line; echo got $line; echo oh >&2; exit 7");
    process.type_line("this");
    let finished = process.finish();
    finished.assert_printed(7, &["got this"]);
    finished.assert_said(7, "oh");
    run(&[], "kill -KILL $$").finish().assert_printed(128 + 9, &[]);
}

#[test]
fn its_own_failures_have_the_statuses_of_env() {
    let cases = [
        (&["run", "true"][..], 125, "give the command after '--'"),
        (&["run", "--nodes", "0", "--", "true"], 125, "'nodes 0'"),
        (&["run", "--maxclients", "100", "--", "/dev/null"], 126, "cannot run '/dev/null'"),
        (&["run", "--maxclients", "100", "--", "/absent\n"], 127, r"cannot run '/absent\n'"),
    ];
    for (arguments, status, words) in cases {
        Finished::of(&mut lockyard(arguments)).assert_said(status, words);
    }
}

#[test]
fn a_script_needs_no_shebang() {
    let folder = tempfile::tempdir().unwrap();
    let write_and_run =
        r#"echo 'echo "$1"' >plain; chmod +x plain; exec "$0" run -- ./plain 'a b'"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", write_and_run, &BINARY]).current_dir(&folder);
    Finished::of(&mut shell).assert_printed(0, &["a b"]);
}

#[test]
fn signals_are_passed_on_and_the_server_stays_up_for_the_teardown() {
    let signals = [(Signal::TERM, "TERM"), (Signal::INT, "INT"), (Signal::USR1, "USR1")];
    for (signal, name) in signals {
        let trap = format!("trap 'echo caught; read line; exit 3' {name}");
        let mut process =
            run(&[], &format!("{trap}; echo $REDIS_URL; while :; do sleep 0.05; done"));
        let url = process.line();
        process.signal(signal);
        assert_eq!(process.line(), "caught");
        Client::connect(&url).expect_ok("FLUSHALL");
        process.type_line("");
        process.finish().assert_printed(3, &[]);
    }
}

#[test]
fn nothing_is_left_running_when_the_command_exits() {
    let script = "(sleep 100 &); trap '' TERM; (sleep 100; echo survived) & exit 4";
    run(&[], script).finish().assert_printed(4, &[]);
}

#[test]
fn nothing_is_left_running_when_lockyard_is_killed() {
    let mut process = run(&[], "trap '' TERM; (sleep 100 &); echo started; sleep 100");
    assert_eq!(process.line(), "started");
    process.signal(Signal::KILL);
    assert_eq!(process.finish().status, None);
}

#[test]
fn the_command_goes_on_after_shutdown() {
    let (mut process, variables) = start(&[]);
    assert!(Client::connect(&variables["REDIS_URL"]).try_ask::<()>(&["SHUTDOWN"]).is_err());
    eventually(|| TcpStream::connect(&variables["LOCKYARD_NODES"]).is_err());
    process.type_line("");
    process.finish().assert_printed(0, &[]);
}

fn run_after(shell_command: &str, script: &str) -> Finished {
    let outer = format!("{shell_command}; exec \"$0\" run -- sh -c \"$1\"");
    Finished::of(Command::new("sh").args(["-c", &outer, &BINARY, script]))
}

#[test]
fn the_command_keeps_its_limit_on_open_files() {
    run_after("ulimit -S -n 200", "ulimit -S -n").assert_printed(0, &["200"]);
}

#[cfg(target_os = "linux")]
mod on_linux {
    use super::*;

    #[test]
    fn a_process_that_left_the_session_is_ended_too() {
        let script = "{ setsid sh -c 'echo left; exec sleep 100 >&2' & } | head -n 1";
        run(&[], script).finish().assert_printed(0, &["left"]);
    }

    #[test]
    fn nothing_is_left_running_when_the_commands_parent_is_killed() {
        let finished = run(&["--maxclients", "100"], "kill -KILL $PPID; sleep 100").finish();
        finished.assert_said(125, "was killed");
    }
}
