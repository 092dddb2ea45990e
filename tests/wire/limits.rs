//! Past a limit its sender is harmed, and nobody else.

use crate::rig::{CLOSED, NIL, OK, RELEASE, Wire, bulk, eventually, frozen, start_with};

fn start_holding(name: &str, values: &[&str]) -> (lockyard::Lockyard, Wire) {
    let (yard, mut holder) = start_with(frozen().option(name, values));
    holder.expect("SET job ada NX PX 500", OK);
    (yard, holder)
}

#[test]
fn a_client_too_many_is_told_so_and_the_next_gets_a_freed_place() {
    let (yard, mut holder) = start_holding("maxclients", &["2"]);
    let mut second = Wire::to(&yard);
    second.expect("PING", "+PONG\r\n");
    let mut third = Wire::to(&yard);
    third.expect_error("PING", "ERR max number of clients reached");
    assert_eq!(third.read(), CLOSED);
    drop(second);
    eventually(|| Wire::to(&yard).ask("GET job") == bulk("ada"));
    holder.expect("GET job", bulk("ada"));
}

#[test]
fn an_unfinished_request_or_transaction_cannot_grow_for_ever() {
    let (yard, mut holder) = start_holding("client-query-buffer-limit", &["1mb"]);
    let (mut many_words, mut long_transaction) = (Wire::to(&yard), Wire::to(&yard));
    many_words.send_raw(format!("*2000000000\r\n{}", "$0\r\n\r\n".repeat(100_000)));
    long_transaction
        .send_raw(format!("MULTI\r\n{}", format!("ECHO {}\r\n", "x".repeat(50_000)).repeat(30)));
    for mut wire in [many_words, long_transaction] {
        let last = std::iter::repeat_with(|| wire.read()).find(|reply| !reply.starts_with('+'));
        assert_eq!(
            last.unwrap(),
            "-ERR Protocol error: pending requests exceed client-query-buffer-limit\r\n"
        );
    }
    holder.expect("GET job", bulk("ada"));
}

#[test]
fn a_client_that_never_reads_is_closed() {
    let (yard, mut holder) =
        start_holding("client-output-buffer-limit", &["normal", "1mb", "0", "0"]);
    holder.expect("SETRANGE big 999999 x", ":1000000\r\n");
    let mut deaf = Wire::to(&yard);
    deaf.send_raw("GET big\r\n".repeat(1000));
    eventually(|| holder.info("client_output_buffer_limit_disconnections") == "1");
    holder.expect("GET job", bulk("ada"));
}

#[test]
fn a_client_that_reads_gets_more_than_its_output_limit() {
    let (_yard, mut holder) =
        start_holding("client-output-buffer-limit", &["normal", "100kb", "0", "0"]);
    holder.expect("SETRANGE big 299999 x", ":300000\r\n");
    holder.send_raw("GET big\r\n".repeat(30));
    (0..30).for_each(|_| assert_eq!(holder.read().len(), "$300000\r\n\r\n".len() + 300_000));
}

#[test]
fn one_request_cannot_ask_for_a_vast_reply() {
    let options = frozen().option("client-output-buffer-limit", ["normal", "1mb", "0", "0"]);
    let (yard, mut greedy) = start_with(options.option("proto-max-bulk-len", ["1mb"]));
    greedy.expect("SETRANGE big 999999 x", ":1000000\r\n");
    greedy.expect_error("SETRANGE big 2000000 x", "ERR string exceeds maximum allowed size");
    greedy.expect(&format!("MGET{}", " big".repeat(10_000)), CLOSED);
    Wire::to(&yard).expect("STRLEN big", ":1000000\r\n");
}

#[test]
fn a_subscriber_that_never_reads_is_closed() {
    let (yard, mut holder) =
        start_holding("client-output-buffer-limit", &["pubsub", "1mb", "0", "0"]);
    let mut deaf = Wire::to(&yard);
    deaf.ask("SUBSCRIBE news");
    let message = "x".repeat(200_000);
    eventually(|| holder.ask_words(&["PUBLISH", "news", &message]) == ":0\r\n");
    holder.expect("GET job", bulk("ada"));
}

#[test]
fn a_full_server_evicts_nothing_and_still_renews_and_releases() {
    let (_yard, mut holder) = start_holding("maxmemory", &["1mb"]);
    holder.expect("SET other bob PX 500", OK);
    holder.expect("SETRANGE big 1999999 x", ":2000000\r\n");
    holder
        .expect("SET third eve NX", "-OOM command not allowed when used memory > 'maxmemory'.\r\n");
    holder.expect_error("LOCK.ACQUIRE third 500", "OOM");
    holder.expect("PEXPIRE job 900", ":1\r\n");
    assert_eq!(holder.ask_words(&["EVAL", RELEASE, "1", "job", "ada"]), ":1\r\n");
    holder.expect(
        "SET other eve GET",
        "-OOM command not allowed when used memory > 'maxmemory'.\r\n",
    );
    holder.expect("DEL big", ":1\r\n");
    holder.expect("SET other eve NX", NIL);
    holder.expect("SET third eve NX", OK);
}

#[test]
fn memory_is_counted_back_to_where_it_began() {
    let (_yard, mut wire) = start_holding("maxmemory", &["0"]);
    let before = wire.info("used_memory");
    let long = "x".repeat(500);
    for line in [
        "SET a # PX 100",
        "APPEND a #",
        "COPY a b",
        "RENAME b #",
        "MOVE # 3",
        "HSET h # #",
        "RPUSH l # #",
        "SET l 1",
        "HDEL h #",
        "DEL l",
    ] {
        assert!(!wire.ask(&line.replace('#', &long)).starts_with('-'), "{line}");
    }
    assert_ne!(wire.info("used_memory"), before);
    wire.advance(100);
    assert_eq!(wire.info("used_memory"), before);
}

#[test]
fn an_idle_client_is_closed_but_not_one_that_waits() {
    let (yard, mut waiter) = start_with(frozen());
    waiter.expect("SET job ada PX 500", OK);
    waiter.send("LOCK.ACQUIRE job 500 WAIT 9000");
    let mut idle = Wire::to(&yard);
    idle.await_blocked(1);
    idle.expect("CONFIG SET timeout 1", OK);
    let mut answered = Wire::to(&yard);
    answered.expect("PING", "+PONG\r\n");
    assert_eq!([idle.read(), answered.read()], [CLOSED; 2]);
    assert!(yard.expire("job").unwrap());
    assert!(waiter.read_integer() > 0);
}
