//! A script that never ends must not take the server with it, even on one thread.

use lockyard::Lockyard;

use crate::rig::{CLOSED, OK, Wire, bulk, eventually, frozen, start_with};

/// A server, a client whose script spins, and another that has been told `BUSY`.
fn spinning(threads: usize, prelude: &str) -> (Lockyard, Wire, Wire) {
    let (yard, mut caller) =
        start_with(frozen().threads(threads).option("busy-reply-threshold", ["20"]));
    let mut other = Wire::to(&yard);
    other.expect("SET job ada PX 500", OK);
    caller.send_words(&[
        "EVAL",
        &format!("redis.call('get', 'job') {prelude} while true do end"),
        "0",
    ]);
    eventually(|| other.ask("GET job").starts_with("-BUSY Redis is busy running a script."));
    (yard, caller, other)
}

#[test]
fn others_are_told_busy_and_can_kill_it() {
    for threads in [1, 2] {
        let (yard, mut caller, mut other) = spinning(threads, "");
        Wire::to(&yard).expect_error("PING", "BUSY");
        other.expect_error("YARD.CLOCK ADVANCE 1", "BUSY");
        other.expect("SCRIPT KILL", OK);
        other.expect("GET job", bulk("ada"));
        assert!(caller.read().starts_with("-ERR Script killed by user with SCRIPT KILL..."));
        caller.expect_error("SCRIPT KILL", "NOTBUSY");
    }
}

#[test]
fn one_that_has_written_ends_only_with_the_data() {
    let (_yard, mut caller, mut other) = spinning(1, "redis.call('set', 'half', 1)");
    other.expect_error("SCRIPT KILL", "UNKILLABLE");
    other.expect("YARD.RESET", OK);
    assert!(caller.read().starts_with("-ERR Script killed"));
    caller.expect("DBSIZE", ":0\r\n");
}

#[test]
fn shutdown_and_dropping_the_handle_still_stop_the_server() {
    let (yard, _caller, mut other) = spinning(1, "redis.call('set', 'half', 1)");
    other.expect_error("SHUTDOWN", "BUSY");
    other.expect("SHUTDOWN NOSAVE", CLOSED);
    eventually(|| std::net::TcpStream::connect(yard.address()).is_err());

    let (yard, _caller, mut other) = spinning(1, "redis.call('set', 'half', 1)");
    drop(yard);
    other.expect("PING", CLOSED);
}
