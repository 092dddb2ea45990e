//! `watch`, on captures and on a running lockyard. `conformance/watch` has Redis and Valkey.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::process::{Client, Finished, Process, Server, lockyard, shell};

const TOKEN: &str = "5f0c1b9e-41d7-4c1a-8a55-0d6a4f1b7c2e";
const CAPTURE: &str = r#"OK
1800000000.000100 [0 127.0.0.1:47472] "SET" "lock:caf\xc3\xa9" "5f0c1b9e41d74c1a8a55" "NX" "PX" "3000"
1800000000.000900 [0 127.0.0.1:47472] "DEL" "lock:caf\xc3\xa9"
"#;

/// A watch that has begun, and writes a JSON report.
struct Watch {
    process: Process,
    folder: TempDir,
}

impl Watch {
    fn start(arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = lockyard(&["watch", "--report", "report.json"]);
        let mut process = Process::start(command.args(arguments).current_dir(&folder));
        process.await_error_line("MONITOR slows a busy server");
        Self { process, folder }
    }

    /// For as long as a command that waits for the end of its input.
    fn with_command(urls: &[&str]) -> Self {
        Self::start(&[urls, &shell("cat", "set /p line=& exit 0")].concat())
    }

    fn end_command(mut self) -> (i32, Value) {
        self.process.close_input();
        self.finish()
    }

    fn interrupt(self) -> (i32, Value) {
        self.process.interrupt();
        self.finish()
    }

    fn finish(self) -> (i32, Value) {
        let finished = self.process.finish();
        let json = fs::read(self.folder.path().join("report.json"));
        let json = json.unwrap_or_else(|_| panic!("{finished:?}"));
        (finished.status.unwrap(), serde_json::from_slice(&json).unwrap())
    }
}

fn findings(report: &Value) -> Vec<String> {
    let spell = |one: &Value| {
        format!("{} on {}", one["rule"].as_str().unwrap(), one["key"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(spell).collect()
}

fn take(client: &mut Client, key: &str) {
    client.ask::<Option<String>>(&format!("SET {key} {TOKEN} NX PX 600000"));
}

fn take_and_delete(client: &mut Client, key: &str) {
    take(client, key);
    client.ask::<u8>(&format!("DEL {key}"));
}

fn take_and_release(client: &mut Client, key: &str) {
    take(client, key);
    client.ask::<u8>(&format!("DELEX {key} IFEQ {TOKEN}"));
}

fn watch_file(bytes: &[u8], options: &[&str]) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("capture.log"), bytes).unwrap();
    Finished::of(lockyard(&["watch", "capture.log"]).args(options).current_dir(&folder))
}

#[test]
fn a_capture_reads_the_same_however_it_was_saved() {
    let clean = watch_file(CAPTURE.as_bytes(), &["--assume-empty"]);
    assert_eq!((clean.status, &*clean.errors[0]), (Some(66), "hazard blind-release on lock:café"));
    let windows = format!("\u{feff}{}", CAPTURE.replace('\n', "\r\n"));
    let saved: [Vec<u8>; 7] = [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
        CAPTURE.replace('\n', "\r").into(),
        CAPTURE.replace('\n', " \n\n").into(),
        CAPTURE.trim_start_matches("OK\n").trim_end().into(),
        CAPTURE.replace("\n1", "\n+1").replace("OK", "+OK").into(),
    ];
    for bytes in saved {
        let finished = watch_file(&bytes, &["--assume-empty"]);
        assert_eq!((finished.status, &finished.errors), (clean.status, &clean.errors));
    }
}

#[test]
fn a_capture_of_unknown_keys_says_how_to_have_them_judged() {
    let finished = watch_file(CAPTURE.as_bytes(), &[]);
    finished.assert_said(67, "say so with --assume-empty. Not looked at: 2 steps on unknown keys.");
}

#[test]
fn a_stray_line_is_refused_by_its_number_and_is_not_quoted() {
    let finished = watch_file(format!("{CAPTURE}\npassword hunter2\n").as_bytes(), &[]);
    finished
        .assert_said(125, "cannot read the capture 'capture.log': line 5: it does not start as");
    assert!(!finished.errors[0].contains("hunter2"));
}

#[test]
fn a_report_is_not_written_over_its_capture() {
    let capture = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    let path = capture.path().to_str().unwrap();
    Finished::of(&mut lockyard(&["watch", path, "--report", path]))
        .assert_said(125, "over the capture");
}

#[test]
fn findings_on_standard_input_are_printed_before_it_ends() {
    let mut process = Process::start(&mut lockyard(&["watch", "--assume-empty", "-"]));
    process.type_line(CAPTURE);
    process.type_line(r#"1800000000.100000 [0 127.0.0.1:47474] "PING""#);
    process.await_error_line("hazard blind-release on lock:café");
    process.interrupt();
    assert_eq!(process.finish().status, Some(66));
}

#[test]
fn a_command_is_watched_from_its_first_request_to_its_last() {
    let server = Server::start(&[]);
    let watch = Watch::with_command(&[&server.url()]);
    let mut client = server.client();
    (0..200).for_each(|order| take_and_release(&mut client, &format!("lock:{order}")));
    take(&mut client, "lock:200");
    drop(client);
    // One that is still connected is not the command's, and may yet release its lock.
    let mut other = server.client();
    take(&mut other, "lock:201");
    let (status, report) = watch.end_command();
    assert_eq!((status, findings(&report)), (66, vec!["leaked-lock on lock:200".into()]));
    assert_eq!(
        (&report["findings"][0]["count"], &report["patterns"][0]["holds"]),
        (&1.into(), &202.into())
    );
    assert_eq!(report["command"]["status"], 0);
    assert_eq!(other.ask::<u8>("DBSIZE"), 2);
}

#[test]
fn the_command_is_told_that_it_is_watched_and_its_failure_is_the_status() {
    let server = Server::start(&[]);
    let script = shell(
        "echo $LOCKYARD_WATCH $REDIS_URL; exit 3",
        "echo !LOCKYARD_WATCH! !REDIS_URL!& exit 3",
    );
    let mut watch = lockyard(&["watch", &server.url()]);
    Finished::of(watch.args(script).env("REDIS_URL", "own")).assert_printed(3, &["1 own"]);
}

#[test]
fn a_lock_that_was_held_before_is_not_judged_nor_one_that_is_held_at_the_end() {
    let server = Server::start(&["--clock", "frozen"]);
    let mut client = server.client();
    client.expect_ok("SELECT 3");
    client.expect_ok("SET lock:1 another PX 9000000");
    let watch = Watch::start(&[&server.url()]);
    take_and_release(&mut client, "lock:0");
    take(&mut client, "lock:1");
    client.ask::<redis::Value>("YARD.CLOCK ADVANCE 700000");
    take(&mut client, "lock:2");
    let (status, report) = watch.interrupt();
    assert_eq!((status, &report["unseen"]["unknown_steps"]), (0, &1.into()), "{report}");
}

#[test]
fn a_lost_connection_is_a_gap_and_the_watch_goes_on() {
    let server = Server::start(&[]);
    let (mut watch, mut client) = (Watch::with_command(&[&server.url()]), server.client());
    take_and_delete(&mut client, "lock:1");
    watch.process.await_error_line("hazard blind-release on lock:1");
    take(&mut client, "lock:2");
    assert_eq!(client.ask::<u8>("CLIENT KILL SKIPME yes"), 2);
    client.ask::<u8>("DEL lock:2");
    watch.process.await_error_line("again");
    client.ask::<u8>(&format!("SETNX mutex {TOKEN}"));
    client.ask::<u8>(&format!("DELEX mutex IFEQ {TOKEN}"));
    drop(client);
    let (_, report) = watch.end_command();
    assert_eq!(findings(&report), ["no-expiry on mutex", "blind-release on lock:1"]);
    assert_eq!(report["unseen"]["gaps"], 1);
}

#[test]
fn every_master_of_a_cluster_is_followed() {
    let server = Server::start(&["--cluster", "--nodes", "3"]);
    let urls: Vec<_> =
        server.address.split(',').map(|address| format!("redis://{address}")).collect();
    let watch = Watch::start(&[&urls[0]]);
    for (url, tag) in urls.iter().zip(["b", "c", "a"]) {
        take_and_delete(&mut Client::connect(url), &format!("lock:{{{tag}}}"));
    }
    let (status, report) = watch.interrupt();
    let counts =
        report["findings"].as_array().unwrap().iter().map(|one| one["count"].as_u64().unwrap());
    assert_eq!((status, counts.sum::<u64>()), (66, 3), "{report}");
}

#[test]
fn a_clusters_url_among_others_is_refused_in_either_order() {
    let servers = [Server::start(&["--cluster"]), Server::start(&[])];
    let [cluster, other] = servers.each_ref().map(Server::url);
    for [first, second] in [[&cluster, &other], [&other, &cluster]] {
        let finished = Finished::of(&mut lockyard(&["watch", first, second, "--", "true"]));
        finished.assert_said(125, "is watched by one URL alone");
    }
}

#[test]
fn several_urls_are_redlocks_nodes() {
    let server = Server::start(&["--nodes", "3"]);
    let urls: Vec<_> =
        server.address.split(',').map(|address| format!("redis://{address}")).collect();
    let watch = Watch::with_command(&urls.iter().map(String::as_str).collect::<Vec<_>>());
    let mut clients: Vec<_> = urls.iter().map(|url| Client::connect(url)).collect();
    clients.iter_mut().for_each(|client| take(client, "lock:1"));
    clients
        .iter_mut()
        .for_each(|client| _ = client.ask::<u8>(&format!("DELEX lock:1 IFEQ {TOKEN}")));
    let (status, report) = watch.end_command();
    assert_eq!(
        (status, &report["locks"][0]["holds"][0]["nodes"]),
        (0, &serde_json::json!([0, 1, 2]))
    );
}

#[cfg(unix)]
#[test]
fn a_user_who_may_only_monitor_can_watch_through_a_unix_socket() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("s").display().to_string();
    let server = Server::start(&["--unixsocket", &socket, "--user", "eye on >hunter2 +monitor"]);
    let watch = Watch::start(&[&format!("unix://eye:hunter2@{socket}")]);
    let mut client = Client::connect(&format!("unix://{}", server.address));
    (0..2).for_each(|_| take_and_delete(&mut client, "lock:1"));
    let (status, report) = watch.interrupt();
    // It could not list the keys, so the first hold is not judged.
    assert_eq!((status, &report["findings"][0]["count"]), (66, &1.into()));
}

#[test]
fn a_server_that_cannot_be_watched_says_why_and_no_password() {
    let users = ["--requirepass", "hunter2", "--user", "app on >hunter2 +@all -monitor"];
    let server = Server::start(&users);
    let url = |login: &str| format!("redis://{login}{}", server.address);
    let cases: [(&[&str], &str); 10] = [
        (&[&url("app:hunter2@"), "--", "echo", "ran"], "does not allow MONITOR"),
        (&[&url("app:hunter2x@")], "refused the login (WRONGPASS)"),
        (&[&url("")], "wants a password"),
        (&[&url(":hunter2@"), &url(":hunter2@")], "is given twice"),
        (&[&url(":hunter2@"), "--assume-empty"], "is for a capture"),
        (&[&url(":hunter2@"), "--for", "hunter2"], "takes a time with its unit"),
        (&[&url(":hunter2@").replace("//", "/")], "there is no such file"),
        (&[&url(":hunter2@"), "--report", &url(":hunter2@")], "is followed by a URL"),
        (&[&format!("{},password=hunter2", server.address)], "there is no such file"),
        (&[&url(""), "--", &url(":hunter2@")], "a URL comes before '--'"),
    ];
    for (arguments, words) in cases {
        let finished = Finished::of(lockyard(&["watch"]).args(arguments));
        finished.assert_said(125, words);
        assert!(
            finished.output.is_empty() && !finished.errors[0].contains("hunter2"),
            "{finished:?}"
        );
    }
    let mut timed = lockyard(&["watch", &url(""), "--for", "1ms"]);
    assert_eq!(Finished::of(timed.env("REDISCLI_AUTH", "hunter2")).status, Some(67));
}
