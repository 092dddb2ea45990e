//! The process that the packages start, as they talk to it.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::environment;
use crate::process::{Client, Finished, Process, lockyard, shell};

const BLIND: &[&str] = &["SET lock:1 ada NX PX 900000", "DEL lock:1"];
const CORRECT: &[&str] = &["SET lock:1 ada NX PX 900000", "DELEX lock:1 IFEQ ada"];

struct Companion {
    process: Process,
    mode: String,
    variables: HashMap<String, String>,
}

fn command(options: &[&str]) -> Command {
    let mut command = lockyard(&["companion"]);
    command.args(options);
    command
}

impl Companion {
    fn start(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        let mode = process.line();
        assert!(mode.starts_with("mode "), "{mode}");
        let lines = std::iter::repeat_with(|| process.line()).take_while(|line| line != "ready");
        let pair = |line: String| {
            let (name, value) = line.strip_prefix("set ")?.split_once('=')?;
            Some((name.into(), value.into()))
        };
        let variables = lines.filter_map(pair).collect();
        Self { process, mode, variables }
    }

    fn client(&self) -> Client {
        Client::connect(&self.variables["REDIS_URL"])
    }

    fn send(&self, commands: &[&str]) {
        let mut client = self.client();
        commands.iter().for_each(|command| _ = client.ask::<redis::Value>(command));
    }

    /// What the test's end answers.
    fn test(&self, name: &str, commands: &[&str]) -> String {
        let mut client = self.client();
        client.expect_ok(&format!("YARD.TEST BEGIN {name}"));
        self.send(commands);
        client.ask("YARD.TEST END EXPLAIN")
    }

    fn finish(mut self) -> Finished {
        self.process.close_input();
        self.process.finish()
    }
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
fn it_serves_until_its_input_closes_and_then_reports() {
    let folder = tempfile::tempdir().unwrap();
    let options = ["--report", "out/{pid}/audit.json", "--env", "APP_URL={url}/1"];
    let companion = Companion::start(command(&options).current_dir(&folder));
    let (variables, pid) = (&companion.variables, companion.process.id());
    assert_eq!((&*companion.mode, &*variables["LOCKYARD_TOPOLOGY"]), ("mode own", "single"));
    assert_eq!(variables["APP_URL"], format!("{}/1", variables["REDIS_URL"]));
    assert!(!variables.contains_key("LOCKYARD_RUN"));
    companion.client().expect_ok("AUTH the-real-servers");
    companion.process.interrupt();
    assert_eq!(companion.test("good", CORRECT), "OK");
    assert!(companion.test("bad", BLIND).starts_with("hazard blind-release on lock:1, in bad\n"));

    let finished = companion.finish();
    assert_eq!((finished.status, &finished.errors[..]), (Some(0), &[][..]));
    let [headline, verdict, place] = &finished.output[..] else { panic!("{finished:?}") };
    assert_eq!(headline, "hazard blind-release on lock:1");
    assert!(verdict.starts_with("lockyard audit: FAILED, with 1 finding"), "{verdict}");
    assert!(Path::new(place).ends_with(format!("out/{pid}/audit.json")), "{place}");
    let report = read_json(place.strip_prefix("lockyard report: ").unwrap());
    assert_eq!(report["findings"][0]["tests"][0], "bad");
}

#[test]
fn a_finding_that_failed_no_test_fails_the_run() {
    let companion = Companion::start(&mut command(&[]));
    assert_ne!(companion.test("bad", BLIND), "OK");
    companion.send(BLIND);
    let finished = companion.finish();
    assert_eq!(finished.status, Some(66));
    assert!(finished.output.iter().any(|line| line.starts_with("  Fix: ")), "{finished:?}");
}

#[test]
fn a_finding_fails_the_run_if_its_test_passes_on_a_retry() {
    for (last_try, status) in [(BLIND, 0), (CORRECT, 66)] {
        let companion = Companion::start(&mut command(&[]));
        assert_ne!(companion.test("racy", BLIND), "OK");
        assert_eq!(companion.test("other", CORRECT), "OK");
        companion.test("racy", last_try);
        assert_eq!(companion.finish().status, Some(status));
    }
}

#[test]
fn a_line_asks_for_the_verdict_and_the_yard_stays_open() {
    let mut companion = Companion::start(&mut command(&[]));
    companion.send(BLIND);
    companion.process.type_line("");
    let lines = std::iter::repeat_with(|| companion.process.line());
    let verdict: Vec<_> = lines.take_while(|line| line != "status 66").collect();
    assert!(verdict[0].starts_with("hazard blind-release on lock:1"), "{verdict:?}");
    companion.client().expect_ok("FLUSHDB");
    assert_eq!(companion.finish().status, Some(66));
}

#[test]
fn a_run_with_no_lock_passes_and_says_so() {
    let finished = Companion::start(&mut command(&[])).finish();
    let said = finished.output.concat();
    assert!(finished.status == Some(0) && said.contains("That fails nothing"), "{finished:?}");
    assert!(!said.contains("FAILED"));
    Companion::start(&mut command(&["--quiet-if-unused"])).finish().assert_printed(0, &[]);
}

#[test]
fn a_lock_left_in_a_private_yard_fails_that_yards_test_and_not_the_run_too() {
    let companion = Companion::start(&mut command(&[]));
    let nodes: Vec<String> = companion.client().ask("YARD.NEW leaky");
    companion.send(CORRECT);
    Client::connect(&format!("redis://{}", nodes[0])).expect_ok("SET lock:2 bob NX PX 900000");
    let text: String = companion.client().ask("YARD.DROP leaky EXPLAIN");
    assert!(text.starts_with("hazard leaked-lock on lock:2, in leaky\n"), "{text}");
    assert_eq!(companion.finish().status, Some(0));
}

#[test]
fn what_keeps_it_from_starting_is_its_only_line() {
    let cases = [
        (command(&["--nodse", "3"]), "did you mean 'nodes'?"),
        (command(&["--env", "APP=two\nlines"]), "must be one line"),
    ];
    for (mut command, words) in cases {
        let finished = Finished::of(&mut command);
        let [line] = &finished.output[..] else { panic!("{finished:?}") };
        assert!(finished.status == Some(125) && line.starts_with("error ") && line.contains(words));
    }
}

#[test]
fn under_watch_it_changes_nothing() {
    let companion = Companion::start(command(&["--nodes", "3"]).env("LOCKYARD_WATCH", "1"));
    assert_eq!((&*companion.mode, companion.variables.len()), ("mode watch", 0));
    companion.finish().assert_printed(0, &[]);
}

#[test]
fn under_run_each_has_a_yard_with_its_own_options_and_there_is_one_report() {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("audit.json");
    let (mut run, outer) =
        environment::start(&["--requirepass", "a b", "--report", report.to_str().unwrap()]);
    let join = |options| Companion::start(command(options).envs(&outer).current_dir(&folder));
    let first = join(&["--report", "own/audit.json"]);
    let second = join(&["--nodes", "3", "--audit-allow", "no-expiry", "--audit-keys", "turn"]);
    assert_eq!([&first.mode, &second.mode], ["mode private"; 2]);
    assert_eq!(second.variables["LOCKYARD_TOPOLOGY"], "nodes");

    first.send(&["SET mine 1", "YARD.NEW parallel"]);
    assert_eq!(second.client().ask::<i64>("EXISTS mine"), 0);
    assert_eq!(second.client().ask::<Vec<String>>("YARD.NEW parallel").len(), 3);
    assert!(first.test("bad", BLIND).starts_with("hazard blind-release on lock:1, in bad"));
    assert_eq!(second.test("allowed", &["SET turn ada NX", "DELEX turn IFEQ ada"]), "OK");
    let address = first.variables["LOCKYARD_NODES"].clone();
    [first, second].into_iter().for_each(|companion| companion.finish().assert_printed(0, &[]));
    assert!(std::net::TcpStream::connect(address).is_err());

    run.type_line("");
    assert_eq!(run.finish().status, Some(66));
    let findings = &read_json(&report)["findings"];
    assert_eq!([&findings[0]["rule"], &findings[1]["rule"]], ["blind-release", "no-expiry"]);
    assert_eq!(findings[1]["allowed"], true);
    assert!(!folder.path().join("own").exists());
}

#[test]
fn under_a_run_with_no_audit_its_tests_are_audited_all_the_same() {
    for (commands, status) in [(BLIND, 66), (CORRECT, 0), (&[], 0)] {
        let (mut run, outer) = environment::start(&[]);
        let companion = Companion::start(command(&[]).envs(&outer));
        assert_eq!(companion.test("one", commands) == "OK", status == 0);
        companion.finish();
        run.type_line("");
        assert_eq!(run.finish().status, Some(status));
    }
}

#[test]
fn under_run_an_option_that_cannot_take_effect_is_refused() {
    let (_run, outer) = environment::start(&["--audit-fail-on", "never"]);
    let cases = [
        (["--port", "7000"], "--port is for the whole server"),
        (["--audit-fail-on", "advice"], "--audit-fail-on is already set to something else"),
        (["--audit-allow", "typo"], "unknown audit rule 'typo'"),
    ];
    for (options, words) in cases {
        let finished = Finished::of(command(&options).envs(&outer));
        assert!(finished.status == Some(125) && finished.output[0].contains(words), "{finished:?}");
    }
}

#[test]
fn a_variable_holds_more_options_and_the_command_line_wins() {
    let variable = ("LOCKYARD_OPTIONS", "--nodes 3 --env 'APP_NOTE=two words'\n--cluster");
    let companion = Companion::start(command(&["--nodes", "2"]).envs([variable]));
    assert_eq!(companion.variables["LOCKYARD_NODES"].split(',').count(), 2);
    assert_eq!(companion.variables["APP_NOTE"], "two words");
    let mut run = lockyard(&["run"]);
    run.args(shell("echo $LOCKYARD_TOPOLOGY", "echo !LOCKYARD_TOPOLOGY!"));
    Finished::of(run.envs([variable])).assert_printed(0, &["cluster"]);
    let mistaken = Finished::of(lockyard(&["--port", "0"]).env("LOCKYARD_OPTIONS", "--nodse 3"));
    mistaken.assert_said(1, "$LOCKYARD_OPTIONS: unknown directive 'nodse'");
}
