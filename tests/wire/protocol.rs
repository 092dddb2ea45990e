//! Framing, logging in, and the connection's own commands.

use std::net::Shutdown;

use crate::rig::{CLOSED, NIL, OK, Wire, bulk, frozen, start, start_with};

#[test]
fn broken_framing_is_named_and_closes_only_its_sender() {
    let (yard, mut holder) = start();
    holder.expect("SET job ada PX 500", OK);
    let endless = "1".repeat(70_000);
    let cases = [
        ("*1\r\n$-2\r\n".into(), "invalid bulk length"),
        ("*1\r\n$536870913\r\n".into(), "invalid bulk length"),
        ("*2147483648\r\n".into(), "invalid multibulk length"),
        ("*01\r\n".into(), "invalid multibulk length"),
        ("*1\r\n*1\r\n".into(), "expected '$', got '*'"),
        ("GET \"job\r\n".into(), "unbalanced quotes in request"),
        (format!("*{endless}"), "too big mbulk count string"),
        (format!("*1\r\n${endless}"), "too big bulk count string"),
        (endless, "too big inline request"),
    ];
    for (input, reason) in cases {
        let mut wire = Wire::to(&yard);
        wire.send_raw(format!("PING\r\n{input}"));
        assert_eq!(wire.read(), "+PONG\r\n");
        assert_eq!(wire.read(), format!("-ERR Protocol error: {reason}\r\n"));
        assert_eq!(wire.read(), CLOSED);
    }
    holder.expect("GET job", bulk("ada"));
}

#[test]
fn empty_requests_get_no_reply() {
    let (_yard, mut wire) = start();
    wire.send_raw("*0\r\n*-5\r\n\r\n  \nECHO 'two words'\n");
    assert_eq!(wire.read(), bulk("two words"));
}

#[test]
fn a_browser_is_hung_up_on_before_its_body_runs() {
    let (yard, mut wire) = start();
    wire.send_raw("POST / HTTP/1.1\r\nHost: x\r\n\r\nSET job ada\r\n");
    assert_eq!(wire.read(), CLOSED);
    Wire::to(&yard).expect("GET job", NIL);
}

#[test]
fn a_whole_pipeline_may_be_sent_before_any_reply_is_read() {
    let (_yard, mut wire) = start();
    let padding = "x".repeat(1000);
    wire.send_raw(
        (0..20_000).map(|number| format!("ECHO {padding}{number}\r\n")).collect::<String>(),
    );
    wire.socket().shutdown(Shutdown::Write).unwrap();
    (0..20_000).for_each(|number| assert_eq!(wire.read(), bulk(&format!("{padding}{number}"))));
    assert_eq!(wire.read(), CLOSED);
}

/// Such a store has its keys prefetched, by reading ahead of the request that runs.
#[test]
fn a_pipeline_to_a_large_store_is_answered_in_order_whatever_lies_ahead() {
    let (_yard, mut wire) = start();
    wire.expect("SETRANGE large 2000000 x", ":2000001\r\n");
    let requests: [(&[&str], &str); 10] = [
        (&["MSET", "a", "1", "b", "2", "c", "3"], OK),
        (&["GET"], "-ERR wrong number of arguments for 'get' command"),
        (&["EXISTS", "a", "b", "none"], ":2"),
        (&["SINTERCARD", "9", "a"], "-ERR Number of keys can't be greater than number of args"),
        (&["SELECT", "9"], OK),
        (&["EXISTS", "a", "b"], ":0"),
        (&["SELECT", "0"], OK),
        (&["DEL", "a", "b", "c"], ":3"),
        (&["NOSUCH"], "-ERR unknown command 'NOSUCH'"),
        (&["GET", "a"], NIL),
    ];
    for skipped in 0..requests.len() {
        let mut pipeline = redis::pipe();
        (0..skipped * 3).for_each(|number| _ = pipeline.get(format!("absent:{number}")));
        requests.iter().for_each(|(words, _)| _ = pipeline.cmd(words[0]).arg(&words[1..]));
        wire.send_raw(pipeline.get_packed_pipeline());
        (0..skipped * 3).for_each(|_| assert_eq!(wire.read(), NIL));
        requests.iter().for_each(|(_, reply)| assert_eq!(wire.read().trim_end(), reply.trim_end()));
    }
}

/// Their replies leave in waves, until their sockets fill and take only a part of one.
#[test]
fn clients_that_are_answered_together_and_read_late_get_every_byte_in_order() {
    let (yard, mut pacer) = start_with(frozen().threads(1));
    let mut clients: Vec<Wire> = (0..4).map(|_| Wire::to(&yard)).collect();
    let text = |client: usize, round: usize| format!("{client}:{round:.>3500}");
    for round in 0..2000 {
        for (client, wire) in clients.iter_mut().enumerate() {
            wire.send_words(&["ECHO", &text(client, round)]);
        }
        pacer.expect("PING", "+PONG\r\n");
    }
    for (client, wire) in clients.iter_mut().enumerate() {
        (0..2000).for_each(|round| assert_eq!(wire.read(), bulk(&text(client, round))));
    }
}

#[test]
fn a_clients_text_in_an_error_cannot_pass_for_a_reply() {
    let (_yard, mut wire) = start();
    let reply = wire.ask_words(&["GRAB\r\n+OK", "a\r\nb"]);
    assert_eq!(reply, "-ERR unknown command 'GRAB  +OK', with args beginning with: 'a  b' \r\n");
    wire.expect("PING", "+PONG\r\n");
}

#[test]
fn what_is_lacking_is_told_from_what_is_misspelt() {
    let (_yard, mut wire) = start();
    wire.expect(
        "VCARD vectors",
        "-ERR unknown command 'VCARD': lockyard does not support vector sets\r\n",
    );
    wire.expect(
        "SCRIPT DEBUG YES",
        "-ERR unknown subcommand 'DEBUG': lockyard does not support Redis's diagnostics\r\n",
    );
    wire.expect("CLIENT foo", "-ERR unknown subcommand 'foo'. Try CLIENT HELP.\r\n");
    wire.expect(
        "client SETNAME",
        "-ERR wrong number of arguments for 'client|setname' command\r\n",
    );
}

#[test]
fn nothing_runs_before_the_password() {
    let (yard, mut wire) = start_with(frozen().password("open sesame"));
    wire.expect_error("SET job ada", "NOAUTH Authentication required.");
    wire.expect_error("YARD.RESET", "NOAUTH");
    wire.expect_error("HELLO 3", "NOAUTH HELLO must be called");
    wire.expect_error("HELLO 3 AUTH default guess", "WRONGPASS");
    wire.expect_error("AUTH other 'open sesame'", "WRONGPASS");
    wire.expect("AUTH 'open sesame'", OK);
    wire.expect("GET job", NIL);
    wire.expect("RESET", "+RESET\r\n");
    wire.expect_error("GET job", "NOAUTH");
    for (input, reason) in [("*11\r\n", "multibulk"), ("*1\r\n$16385\r\n", "bulk")] {
        let mut stranger = Wire::to(&yard);
        stranger.send_raw(input);
        assert_eq!(
            stranger.read(),
            format!("-ERR Protocol error: unauthenticated {reason} length\r\n")
        );
    }
}

#[test]
fn hello_changes_the_protocol_and_reset_undoes_all() {
    let (_yard, mut wire) = start();
    wire.expect_error("HELLO 4", "NOPROTO");
    assert!(wire.ask("HELLO 3 SETNAME worker").starts_with("%7\r\n"));
    wire.expect("GET job", "_\r\n");
    wire.expect("SELECT 2", OK);
    assert!(
        wire.ask("CLIENT INFO").contains(" name=worker age=")
            && wire.ask("CLIENT LIST").contains(" db=2 ")
    );
    wire.expect("RESET", "+RESET\r\n");
    wire.expect("CLIENT GETNAME", NIL);
    wire.expect("QUIT", OK);
    assert_eq!(wire.read(), CLOSED);
}

#[test]
fn info_gives_a_redis_version_and_ours() {
    let (_yard, mut wire) = start();
    assert_eq!(wire.info("redis_version"), "8.8.0");
    assert_eq!(wire.info("lockyard_version"), env!("CARGO_PKG_VERSION"));
    wire.expect("SET job ada PX 1", OK);
    wire.expect_error("INCR job", "ERR");
    assert!(wire.info("db0").starts_with("keys=1,expires=1,"));
    assert!(wire.info("cmdstat_incr").ends_with("rejected_calls=0,failed_calls=1"));
    wire.advance(1);
    assert_eq!([wire.info("expired_keys"), wire.info("errorstat_ERR")], ["1", "count=1"]);
}

#[test]
fn replies_can_be_skipped_or_turned_off() {
    let (_yard, mut wire) = start();
    wire.send_raw("CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY OFF\r\nINCR n\r\nCLIENT REPLY ON\r\nGET n\r\n");
    assert_eq!([wire.read(), wire.read(), wire.read()], [":2\r\n", OK, &bulk("3")]);
}

#[test]
fn one_client_can_close_or_pause_another() {
    let (yard, mut admin) = start();
    let mut other = Wire::to(&yard);
    admin.expect("CLIENT PAUSE 600000 WRITE", OK);
    other.send("SET job ada");
    admin.await_blocked(1);
    admin.expect("GET job", NIL);
    admin.expect("CLIENT UNPAUSE", OK);
    assert_eq!(other.read(), OK);
    admin.expect(&format!("CLIENT KILL ID {}", other.integer("CLIENT ID")), ":1\r\n");
    assert_eq!(other.read(), CLOSED);
}
