use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::net::TcpListener;

use rustix::process::Signal;

use crate::process::{Client, Finished, Process, Server, eventually, lockyard};

const NOT_TAKEN: i32 = 75;
const LOST: i32 = 76;
/// Says its fence, and holds the lock until a line is typed.
const HOLD: &str = "echo $LOCKYARD_FENCE; read line";
/// They come a third of a lease apart, so this many take the command past its first lease.
const RENEWALS_PER_LEASE: usize = 3;
/// Like its child, it outlives `SIGTERM`.
const STUBBORN: &str = "trap '' TERM; sleep 100 & echo $$ $!; sleep 100";

fn lock(url: &str, options: &[&str], script: &str) -> Process {
    let mut command = lockyard(&["lock", "--url", url]);
    Process::start(command.args(options).args(["job", "--", "sh", "-c", script]))
}

/// A lock that is held by the time this returns, and the first line of its script.
fn held(server: &Server, options: &[&str], script: &str) -> (Process, String) {
    let mut process = lock(&server.url(), options, script);
    let line = process.line();
    (process, line)
}

fn holder(server: &Server) -> Option<String> {
    server.client().ask("GET job")
}

fn await_waiters(server: &Server, count: i64) {
    let mut client = server.client();
    eventually(|| {
        client.ask::<HashMap<String, Option<i64>>>("LOCK.INFO job")["waiters"] == Some(count)
    });
}

/// Adds a rule that only counts, and waits for it to fire.
fn await_renewals(server: &Server, count: usize) {
    let mut client = server.client();
    let rule = format!("YARD.FAULT ADD AFTER LOCK.EXTEND DELAY 0 SKIP {}", count - 1);
    let id: u64 = client.ask(&rule);
    assert!(client.ask::<bool>(&format!("YARD.FAULT WAIT {id} 50000")), "too few renewals");
}

#[test]
fn the_command_runs_with_the_fence_and_its_status_is_kept() {
    let server = Server::start(&[]);
    let (mut process, fence) = held(&server, &[], &format!("{HOLD}; exit 9"));
    assert_eq!(holder(&server), Some(fence));
    process.type_line("");
    let finished = process.finish();
    assert_eq!((finished.status, finished.errors.len(), holder(&server)), (Some(9), 0, None));
}

#[test]
fn rivals_take_turns_with_rising_fences() {
    let (server, file) = (Server::start(&[]), tempfile::NamedTempFile::new().unwrap());
    let note = format!("echo $LOCKYARD_FENCE >>{:?}", file.path());
    let script = format!("{note}; sleep 0.02; {note}");
    let rivals: Vec<_> = (0..12).map(|_| lock(&server.url(), &[], &script)).collect();
    rivals.into_iter().for_each(|rival| rival.finish().assert_printed(0, &[]));
    let notes = fs::read_to_string(file).unwrap();
    let mut fences: Vec<u64> = notes.lines().map(|line| line.parse().unwrap()).collect();
    assert!(fences.len() == 24 && fences.is_sorted(), "{fences:?}");
    fences.dedup();
    assert_eq!(fences.len(), 12);
}

#[test]
fn the_lease_is_renewed_for_as_long_as_the_command_runs() {
    let server = Server::start(&["--clock", "frozen"]);
    let (mut process, fence) = held(&server, &["--ttl", "2s"], &format!("{HOLD}; echo done"));
    for _ in 0..RENEWALS_PER_LEASE {
        server.client().expect_ok("YARD.CLOCK ADVANCE 1999");
        eventually(|| server.client().ask::<i64>("PTTL job") == 2000);
    }
    assert_eq!(holder(&server), Some(fence));
    process.type_line("");
    process.finish().assert_printed(0, &["done"]);
}

#[test]
fn a_release_is_tried_again_and_needs_no_second_connection() {
    for options in [
        ["--fault", "BEFORE LOCK.RELEASE DISCONNECT"],
        ["--fault", "AFTER LOCK.RELEASE DISCONNECT"],
        ["--fault", "BEFORE LOCK.RELEASE ERROR 'BUSY now'"],
        ["--maxclients", "2"],
    ] {
        let server = Server::start(&options);
        let mut observer = server.client();
        let finished = lock(&server.url(), &[], "true").finish();
        let holder: Option<String> = observer.ask("GET job");
        assert_eq!((finished.status, finished.errors.len(), holder), (Some(0), 0, None));
    }
}

#[test]
fn a_late_grant_is_kept_or_given_back_if_its_first_renewal_fails() {
    for (action, status) in [("DISCONNECT", 0), ("ERROR ERR", 125)] {
        let renewal = format!("BEFORE LOCK.EXTEND {action}");
        let late = "AFTER LOCK.ACQUIRE DELAY 600";
        let server = Server::start(&["--clock", "frozen", "--fault", late, "--fault", &renewal]);
        let finished = lock(&server.url(), &["--ttl", "5s"], "true").finish();
        assert_eq!((finished.status, holder(&server)), (Some(status), None));
    }
}

#[test]
fn a_lock_that_is_not_had_in_time_has_its_own_status() {
    let server = Server::start(&[]);
    server.client().expect_ok("SET job ada");
    for wait in ["0", "200ms"] {
        let finished = lock(&server.url(), &["--wait", wait], "echo ran").finish();
        finished.assert_said(NOT_TAKEN, "did not get the lock 'job'");
        finished.assert_printed(NOT_TAKEN, &[]);
    }
}

#[test]
fn a_grant_after_a_wait_longer_than_the_lease_is_renewed_before_the_command_runs() {
    // The delay passes a tenth of the lease, after which `lock` cannot tell when it began.
    let server = Server::start(&["--clock", "frozen", "--fault", "AFTER LOCK.ACQUIRE DELAY 350"]);
    let mut client = server.client();
    client.expect_ok("SET job ada PX 4000");
    let renewal: u64 = client.ask("YARD.FAULT ADD AFTER LOCK.EXTEND DELAY 0");
    let mut process = lock(&server.url(), &["--ttl", "3s"], "echo ran; read line");
    await_waiters(&server, 1);
    client.expect_ok("YARD.CLOCK ADVANCE 4000");
    assert_eq!(process.line(), "ran");
    assert!(client.ask::<bool>(&format!("YARD.FAULT WAIT {renewal} 1")));
    process.type_line("");
    process.finish().assert_printed(0, &[]);
}

#[test]
fn a_grant_that_ended_unseen_is_not_used() {
    let (late, ended) = ("AFTER LOCK.ACQUIRE DELAY 350", "AFTER LOCK.ACQUIRE ADVANCE 3000");
    let server = Server::start(&["--clock", "frozen", "--fault", late, "--fault", ended]);
    let (_process, fence) = held(&server, &["--ttl", "3s"], HOLD);
    assert_eq!(Some(fence), holder(&server));
}

#[test]
fn a_waiter_that_is_signalled_leaves_the_queue() {
    let server = Server::start(&[]);
    server.client().expect_ok("SET job ada");
    let process = lock(&server.url(), &[], "echo ran");
    await_waiters(&server, 1);
    process.signal(Signal::TERM);
    assert_eq!(process.finish().output, [""; 0]);
    await_waiters(&server, 0);
}

#[test]
fn a_signal_ends_the_command_and_its_children_and_frees_the_lock() {
    let server = Server::start(&[]);
    let (process, _) = held(&server, &[], "sleep 100 & echo started; wait");
    process.signal(Signal::TERM);
    let finished = process.finish();
    assert_eq!((finished.killed_by, finished.output.len()), (Some(Signal::TERM), 0));
    assert_eq!(holder(&server), None);
}

#[test]
fn a_lock_that_is_taken_away_stops_the_command_and_stays_the_rivals() {
    let server = Server::start(&[]);
    let (process, _) = held(&server, &["--ttl", "3s"], STUBBORN);
    server.client().expect_ok("SET job bob");
    process.finish().assert_said(LOST, "stopped the command: the server says that it is no longer");
    assert_eq!(holder(&server).unwrap(), "bob");
}

#[test]
fn a_loss_that_only_the_release_finds_is_reported() {
    let server = Server::start(&[]);
    let (mut process, _) = held(&server, &["--ttl", "1h"], HOLD);
    server.client().expect_ok("FLUSHALL");
    process.type_line("");
    process.finish().assert_said(LOST, "lost the lock 'job' before the command ended");
}

#[test]
fn a_server_that_pauses_or_dies_stops_even_a_command_that_ignores_sigterm() {
    let runs = [Signal::STOP, Signal::KILL].map(|signal| {
        let server = Server::start(&[]);
        let (process, _) = held(&server, &["--ttl", "2s"], STUBBORN);
        server.process.signal(signal);
        (server, process)
    });
    for (_server, process) in runs {
        process.finish().assert_said(LOST, "lost the lock 'job', and stopped the command");
    }
}

#[test]
fn a_holder_that_is_paused_has_its_command_killed_before_a_rival_runs() {
    let server = Server::start(&[]);
    let (paused, processes) = held(&server, &["--ttl", "8s"], STUBBORN);
    paused.signal(Signal::STOP);
    let survivors = format!("for id in {processes}; do kill -0 $id && echo $id; done; echo alone");
    lock(&server.url(), &[], &survivors).finish().assert_printed(0, &["alone"]);
    paused.signal(Signal::CONT);
    paused.finish().assert_said(LOST, "stopped the command");
}

#[test]
fn a_holder_that_is_killed_takes_its_command_with_it() {
    let server = Server::start(&[]);
    let (process, _) = held(&server, &["--ttl", "1h"], STUBBORN);
    process.signal(Signal::KILL);
    assert_eq!(process.finish().status, None);
}

#[test]
fn a_dropped_connection_costs_neither_holder_nor_waiter() {
    let server = Server::start(&[]);
    let (mut first, _) = held(&server, &["--ttl", "2s"], HOLD);
    let second = lock(&server.url(), &[], "echo ran");
    await_waiters(&server, 1);
    assert!(server.client().ask::<u32>("CLIENT KILL TYPE normal") >= 2);
    await_renewals(&server, RENEWALS_PER_LEASE);
    first.type_line("");
    first.finish().assert_printed(0, &[]);
    second.finish().assert_printed(0, &["ran"]);
}

#[test]
fn a_server_that_dies_ends_the_wait() {
    let server = Server::start(&[]);
    server.client().expect_ok("SET job ada");
    let process = lock(&server.url(), &[], "echo ran");
    await_waiters(&server, 1);
    server.process.signal(Signal::KILL);
    process.finish().assert_printed(125, &[]);
}

#[test]
fn the_url_gives_the_password_and_the_database() {
    let server = Server::start(&["--requirepass", "p@ss"]);
    let url = format!("redis://:p%40ss@{}/3", server.address);
    let mut command = lockyard(&["lock", "job", "--", "sh", "-c", HOLD]);
    let mut process = Process::start(command.env("REDIS_URL", &url));
    assert_eq!(process.line(), Client::connect(&url).ask::<String>("GET job"));

    lock(&server.url(), &[], "").finish().assert_said(125, "NOAUTH");
    let refused = lock(&format!("redis://:guess@{}", server.address), &[], "").finish();
    refused.assert_said(125, "WRONGPASS");
    assert!(!refused.errors[0].contains("guess"));
}

#[test]
fn the_urls_that_redis_py_takes_will_do() {
    let (open, guarded) = (Server::start(&[]), Server::start(&["--requirepass", "p@ss^"]));
    let urls = [
        open.url().replace("127.0.0.1", ""),
        format!("redis://default@{}", open.address),
        format!("{}?password=p%40ss%5E", guarded.url()),
        format!("redis://default@{}/1?password=p@ss^", guarded.address),
        format!("redis://:p@ss^@{}", guarded.address),
        // This one is redis-cli's.
        format!("redis://p%40ss%5E@{}", guarded.address),
    ];
    for url in urls {
        lock(&url, &[], "echo ran").finish().assert_printed(0, &["ran"]);
    }
    let wrong = lock(&format!("redis://guess@{}", guarded.address), &[], "echo ran").finish();
    wrong.assert_said(125, "WRONGPASS");
}

#[test]
fn a_unix_socket_will_do() {
    let directory = tempfile::tempdir().unwrap();
    let server = Server::start(&["--unixsocket", directory.path().join("s").to_str().unwrap()]);
    lock(&format!("unix://{}", server.address), &[], "echo ran")
        .finish()
        .assert_printed(0, &["ran"]);
}

#[test]
fn any_node_of_a_cluster_leads_to_the_same_lock() {
    let server = Server::start(&["--cluster", "--nodes", "3"]);
    let urls: Vec<_> = server.address.split(',').map(|node| format!("redis://{node}")).collect();
    for url in &urls {
        let mut process = lock(url, &[], HOLD);
        process.line();
        for rival in &urls {
            lock(rival, &["--wait", "0"], "").finish().assert_printed(NOT_TAKEN, &[]);
        }
        process.type_line("");
        process.finish().assert_printed(0, &[]);
    }
}

#[test]
fn a_command_that_cannot_run_frees_the_lock() {
    let server = Server::start(&[]);
    let mut command = lockyard(&["lock", "--url", &server.url(), "job", "--", "/absent"]);
    Finished::of(&mut command).assert_said(127, "cannot run '/absent'");
    assert_eq!(holder(&server), None);
}

#[test]
fn something_that_is_not_redis_is_named_as_such() {
    let (endless, nested) = ("+".repeat(100_000), "*1\r\n".repeat(10_000));
    for reply in ["HTTP/1.1 400 Bad Request\r\n\r\n", "$2\r\nOK\r\n", &endless, &nested] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let process = lock(&format!("redis://{}", listener.local_addr().unwrap()), &[], "echo ran");
        let (mut socket, _) = listener.accept().unwrap();
        // It may hang up before the end.
        let _ = socket.write_all(reply.as_bytes());
        process.finish().assert_said(125, "not one that Redis would give");
    }
}

#[test]
fn bad_options_are_refused_before_the_lock_is_asked_for() {
    let server = Server::start(&[]);
    for options in [["--ttl", "30"], ["--ttl", "1ms"], ["--wait", "9999y"], ["--tll", "1s"]] {
        let finished = lock(&server.url(), &options, "echo ran").finish();
        finished.assert_printed(125, &[]);
        assert!(finished.errors[0].contains(options[0]), "{finished:?}");
    }
}
