//! The audit's statuses and files.

use std::fs;
use std::path::Path;

use quick_xml::events::Event;
#[cfg(unix)]
use rustix::process::Signal;
use serde_json::Value;

use crate::process::{Client, Finished, Process, lockyard, shell};

const CORRECT: &[&str] = &["SET lock:1 ada NX PX 900000", "DELEX lock:1 IFEQ ada"];
const BLIND: &[&str] = &["SET lock:1 ada NX PX 900000", "DEL lock:1"];
const OVERRUN: &[&str] =
    &["SET lock:1 ada NX PX 900000", "YARD.EXPIRE lock:1", "DELEX lock:1 IFEQ ada"];

fn send(mut client: Client, commands: &[&str]) {
    for command in commands {
        client.ask::<redis::Value>(command);
    }
}

/// A run whose command exits with the status that is typed, and its server's URL.
fn start_idle(options: &[&str]) -> (Process, String) {
    let script = shell(
        "echo $REDIS_URL; read status; exit $status",
        "echo !REDIS_URL!& set /p status=& exit !status!",
    );
    let mut process = Process::start(lockyard(&["run"]).args(options).args(script));
    let url = process.line();
    (process, url)
}

/// The same, once these have been sent.
fn start(options: &[&str], commands: &[&str]) -> Process {
    let (process, url) = start_idle(options);
    send(Client::connect(&url), commands);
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

#[cfg(unix)]
#[test]
fn a_signal_still_leaves_a_whole_report() {
    let folder = tempfile::tempdir().unwrap();
    let [served, ran] = ["served.json", "ran.json"].map(|name| folder.path().join(name));
    let server = crate::process::Server::start(&["--report", served.to_str().unwrap()]);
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

#[test]
fn a_command_that_failed_is_never_called_passed() {
    let folder = tempfile::tempdir().unwrap();
    let [json, xml] = ["audit.json", "audit.xml"].map(|name| folder.path().join(name));
    let options = ["--report", json.to_str().unwrap(), "--report", xml.to_str().unwrap()];
    let finished = finish(start(&options, CORRECT), "3");
    assert_ended(&finished, 3, "the command FAILED, with status 3. Nothing was found in 1 hold");
    assert!(!finished.errors.concat().contains("passed"), "{finished:?}");
    assert_eq!(read_json(&json)["command"]["status"], 3);
    assert!(fs::read_to_string(xml).unwrap().contains(r#"<failure type="command-failed""#));
}

#[test]
fn another_redis_is_suspected_only_if_no_key_came_here() {
    assert_ended(
        &finish(start(&["--audit"], &["PING"]), "0"),
        67,
        "Did the tests go to another Redis?",
    );
    let finished = finish(start(&["--audit"], &["SET a 1", "GET a"]), "0");
    assert_ended(&finished, 67, "Do these tests reach the code that locks?");
    assert!(!finished.errors.concat().contains("another Redis"), "{finished:?}");
}

#[test]
fn a_green_verdict_says_what_it_did_not_look_at() {
    let commands = [CORRECT, &["SETNX order:1 ada"]].concat();
    let words =
        "Not looked at: 1 key pattern that may be locks; what the code does when it is refused";
    assert_ended(&finish(start(&["--audit"], &commands), "0"), 0, words);
}

#[test]
fn a_run_ends_with_what_was_refused_and_how_often() {
    let folder = tempfile::tempdir().unwrap();
    let json = folder.path().join("audit.json");
    for options in [&[][..], &["--report", json.to_str().unwrap()]] {
        let (process, url) = start_idle(options);
        let mut client = Client::connect(&url);
        send(Client::connect(&url), CORRECT);
        for refused in ["VADD a", "vadd b", "JSON.GET a", "EVAL redis.call('bgsave') 0", "MISSPELT"]
        {
            client.try_ask::<()>(&refused.split(' ').collect::<Vec<_>>()).unwrap_err();
        }
        let words = "Refused, since lockyard does not support them: VADD (2 times), BGSAVE (1 time), JSON.GET (1 time).";
        assert_ended(&finish(process, "0"), 0, words);
    }
    assert_eq!(read_json(&json)["refused"][0], serde_json::json!({"command": "VADD", "count": 2}));
}

#[test]
fn every_junit_failure_has_a_type_and_every_case_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let xml = folder.path().join("audit.xml");
    for (commands, failure) in [(&[][..], "no-locks"), (BLIND, "blind-release")] {
        finish(start(&["--report", xml.to_str().unwrap()], commands), "0");
        let text = fs::read_to_string(&xml).unwrap();
        assert!(text.contains(&format!(r#"<failure type="{failure}""#)), "{text}");
        assert!(
            text.lines()
                .filter(|line| line.contains("<testcase"))
                .all(|case| case.contains("time="))
        );
    }
}

#[test]
fn advice_fails_a_run_only_when_asked() {
    let odd = &["SET lock:1 ada NX EX 30000", "DELEX lock:1 IFEQ ada"];
    assert_ended(&finish(start(&["--audit"], odd), "0"), 0, "advice odd-lease on lock:1");
    assert_ended(
        &finish(start(&["--audit-fail-on", "advice"], odd), "0"),
        66,
        "Fix: Check the unit",
    );
}

/// `released-report.json` was written by the first release, after `blind-release` and `no-expiry`.
#[test]
fn the_findings_of_a_baseline_fail_nothing_however_it_was_saved() {
    let stored = include_str!("released-report.json");
    let utf16: Vec<u8> =
        format!("\u{feff}{stored}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("baseline.json");
    let options = ["--baseline", path.to_str().unwrap()];
    for saved in [stored.into(), format!("\u{feff}{stored}\r\n").into_bytes(), utf16] {
        fs::write(&path, saved).unwrap();
        let finished = finish(start(&options, BLIND), "0");
        assert_ended(&finished, 0, "blind-release on lock:1: in the baseline");
        assert_ended(
            &finished,
            0,
            "no-expiry on mutex is in the baseline, and was not found in this run",
        );
    }
    let elsewhere = &["SET lock:order:1 ada NX PX 900000", "DEL lock:order:1"];
    assert_ended(&finish(start(&options, elsewhere), "0"), 66, "blind-release on lock:order:1");
    for (text, words) in [
        ("", "is not a JSON report"),
        ("{}", "is not a JSON report"),
        (r#"{"version":2,"findings":[]}"#, "version 2"),
    ] {
        fs::write(&path, text).unwrap();
        assert_ended(
            &Finished::of(lockyard(&["run"]).args(options).args(["--", "true"])),
            125,
            words,
        );
    }
}

/// A program that reads the first release's report finds each of its fields in today's.
#[test]
fn the_report_keeps_every_field_that_it_was_released_with() {
    fn assert_has_fields(old: &Value, new: &Value, path: &str) {
        match old {
            Value::Object(fields) => fields.iter().for_each(|(name, old)| {
                let new = new.get(name).unwrap_or_else(|| panic!("{path}.{name} is gone"));
                assert_has_fields(old, new, &format!("{path}.{name}"));
            }),
            Value::Array(items) => {
                items.iter().zip(0..).for_each(|(old, at)| assert_has_fields(old, &new[at], path))
            }
            _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path}"),
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let json = folder.path().join("audit.json");
    let commands =
        ["SET lock:9 ada NX PX 900000", "DEL lock:9", "SETNX mutex ada", "SETNX order:1 ada"];
    finish(start(&["--report", json.to_str().unwrap()], &commands), "0");
    let released: Value = serde_json::from_str(include_str!("released-report.json")).unwrap();
    assert_has_fields(&released, &read_json(&json), "");
}
