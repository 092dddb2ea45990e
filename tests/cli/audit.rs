//! The audit's statuses and files.

use std::fs;
use std::path::Path;

use quick_xml::events::Event;
use rustix::process::Signal;
use serde_json::Value;

use crate::process::{Client, Finished, Process, Server, lockyard};

const CORRECT: &[&str] = &["SET lock:1 ada NX PX 900000", "DELEX lock:1 IFEQ ada"];
const BLIND: &[&str] = &["SET lock:1 ada NX PX 900000", "DEL lock:1"];
const OVERRUN: &[&str] =
    &["SET lock:1 ada NX PX 900000", "YARD.EXPIRE lock:1", "DELEX lock:1 IFEQ ada"];

fn send(mut client: Client, commands: &[&str]) {
    for command in commands {
        client.ask::<redis::Value>(command);
    }
}

/// A run whose command has sent these, and exits with the status that is typed.
fn start(options: &[&str], commands: &[&str]) -> Process {
    let script = "echo $REDIS_URL; read status; exit $status";
    let mut process =
        Process::start(lockyard(&["run"]).args(options).args(["--", "sh", "-c", script]));
    send(Client::connect(&process.line()), commands);
    process
}

fn finish(mut process: Process, status: &str) -> Finished {
    process.type_line(status);
    process.finish()
}

#[track_caller]
fn assert_ended(finished: &Finished, status: i32, words: &str) {
    let said = finished.errors.iter().any(|line| line.contains(words));
    assert!(finished.status == Some(status) && said && finished.output.is_empty(), "{finished:?}");
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_status_says_how_the_audit_went() {
    let leak = [CORRECT, &["SET lock:2 bob NX PX 900000"]].concat();
    let cases: [(&str, &[&str], i32, &str); 11] = [
        ("", CORRECT, 0, "passed"),
        ("", BLIND, 66, "hazard blind-release on lock:1"),
        ("", &leak, 66, "hazard leaked-lock on lock:2"),
        ("--audit-fail-on violation", BLIND, 0, "hazard blind-release"),
        ("--audit-fail-on violation", OVERRUN, 66, "Induced by: YARD.EXPIRE lock:1"),
        ("--audit-fail-on never", OVERRUN, 0, "violation lease-overrun"),
        ("--audit-allow blind-release=lock:*", BLIND, 0, "on lock:1: allowed"),
        ("--audit-allow no-expiry", CORRECT, 0, "no-expiry matched no finding"),
        ("", &["SETNX order:1 ada"], 67, "order:*, taken 1 time"),
        ("", &["SETNX order:1 ada"], 67, "is one, name it with --audit-keys"),
        ("--audit-keys job:*", CORRECT, 67, "no lock was seen for --audit-keys job:*"),
    ];
    for (options, commands, status, words) in cases {
        let options: Vec<_> = ["--audit"].into_iter().chain(options.split_whitespace()).collect();
        assert_ended(&finish(start(&options, commands), "0"), status, words);
    }
    assert_ended(&finish(start(&["--audit"], BLIND), "3"), 3, "blind-release");
}

#[test]
fn keys_and_names_stay_text_in_every_format() {
    let folder = tempfile::tempdir().unwrap();
    let [json, xml] = ["audit.json", "audit.XML"].map(|name| folder.path().join(name));
    let options = ["--report", json.to_str().unwrap(), "--report", xml.to_str().unwrap()];
    let commands = ["CLIENT SETNAME <b>&", "SETNX lock]]></failure>\"\x1b[2J\0\n ada"];
    let finished = finish(start(&options, &commands), "0");
    let shown = r#"lock]]></failure>"\x1b[2J\x00\n"#;
    assert_ended(&finished, 66, shown);
    assert!(!finished.errors.concat().contains(char::is_control));
    assert_eq!(read_json(&json)["findings"][0]["key"], shown);

    let text = fs::read_to_string(&xml).unwrap();
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&text), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) | Event::Empty(element) => {
                elements.push(element.name().as_ref().to_owned())
            }
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(
        elements,
        ["testsuites", "testsuite", "testcase", "system-out", "testcase", "failure"]
    );
    assert!(
        text.contains(r#"tests="2" failures="1""#) && text.contains("&lt;b&gt;&amp;"),
        "{text}"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_signal_still_leaves_a_whole_report() {
    let folder = tempfile::tempdir().unwrap();
    let [served, ran] = ["served.json", "ran.json"].map(|name| folder.path().join(name));
    let server = Server::start(&["--report", served.to_str().unwrap()]);
    send(server.client(), BLIND);
    assert!(!served.exists());
    assert_ended(&server.stop(), 0, "blind-release");

    let process = start(&["--report", ran.to_str().unwrap()], BLIND);
    process.signal(Signal::TERM);
    let finished = process.finish();
    assert_eq!(finished.killed_by, Some(Signal::TERM));
    assert!(finished.errors.concat().contains("blind-release"), "{finished:?}");
    for path in [served, ran] {
        assert_eq!(read_json(&path)["findings"][0]["rule"], "blind-release");
    }
}

#[test]
fn what_cannot_work_fails_before_the_command_starts() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("folder.json")).unwrap();
    for (option, value, words) in [
        ("--report", "missing/audit.json", "missing/audit.json"),
        ("--report", "folder.json", "not a regular file"),
        ("--report", "audit.txt", "must end in one of"),
        ("--audit-allow", "blind-relase", "unknown audit rule 'blind-relase'"),
    ] {
        let mut command = lockyard(&["run", "--audit", option, value, "--", "echo", "started"]);
        assert_ended(&Finished::of(command.current_dir(&folder)), 125, words);
    }
}

#[test]
fn a_report_that_is_lost_at_the_end_fails_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let process = start(&["--report", folder.path().join("audit.json").to_str().unwrap()], CORRECT);
    folder.close().unwrap();
    assert_ended(&finish(process, "0"), 125, "cannot write the report");
}
