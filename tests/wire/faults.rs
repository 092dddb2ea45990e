//! Fault rules.

use crate::rig::{
    CLOSED, NIL, OK, RELEASE, Wire, bulk, bulks, eventually, frozen, start, start_with,
};

fn add(wire: &mut Wire, rule: &str) -> i64 {
    wire.integer(&format!("YARD.FAULT ADD {rule}"))
}

#[test]
fn before_keeps_the_command_from_running_and_after_only_spoils_its_reply() {
    let (yard, mut control) = start();
    for (moment, stored) in [("BEFORE", NIL.into()), ("after", bulk("ada"))] {
        for (action, reply) in [
            ("DISCONNECT", CLOSED),
            ("ERROR 'LOADING wait'", "-LOADING wait\r\n"),
            ("error oops", "-ERR oops\r\n"),
        ] {
            control.expect("YARD.RESET", OK);
            add(&mut control, &format!("{moment} SET {action}"));
            let mut wire = Wire::to(&yard);
            wire.send_raw("PING\r\nSET job ada\r\n");
            assert_eq!([wire.read(), wire.read()], ["+PONG\r\n", reply]);
            control.expect("GET job", &stored);
            control.expect("SET job bob", OK);
        }
    }
}

#[test]
fn a_rule_can_end_the_lease_or_move_the_clock() {
    let (_yard, mut wire) = start();
    wire.expect("MSETEX 2 job ada other bob PX 500", ":1\r\n");
    add(&mut wire, "AFTER GET EXPIRE");
    add(&mut wire, "BEFORE PTTL ADVANCE 120");
    add(&mut wire, "BEFORE PTTL DELAY 1");
    wire.expect("GET job", bulk("ada"));
    wire.expect("GET job", NIL);
    wire.expect("PTTL other", ":380\r\n");
}

#[test]
fn a_held_request_or_reply_waits_with_all_behind_it_until_resumed() {
    let (yard, mut control) = start();
    for (moment, seen_meanwhile) in [("BEFORE", NIL.into()), ("AFTER", bulk("1"))] {
        control.expect("YARD.RESET", OK);
        let id = add(&mut control, &format!("{moment} INCR HOLD"));
        control.expect(&format!("YARD.FAULT WAIT {id} 1"), ":0\r\n");
        let mut wire = Wire::to(&yard);
        wire.send_raw("INCR n\r\nINCR n\r\n");
        control.expect(&format!("YARD.FAULT WAIT {id} 60000"), ":1\r\n");
        control.expect("GET n", seen_meanwhile);
        control.expect(&format!("YARD.FAULT RESUME {id}"), OK);
        assert_eq!([wire.read_integer(), wire.read_integer()], [1, 2]);
    }
}

#[test]
fn deleting_a_rule_lets_its_request_run_and_a_reset_does_not() {
    let (yard, mut control) = start();
    let mut wire = Wire::to(&yard);
    for (order, reply, exists) in
        [("YARD.FAULT DEL 1", "+OK", 1), ("YARD.RESET", "-ERR the request was held", 0)]
    {
        let id = add(&mut control, "BEFORE SET HOLD");
        wire.send("SET job ada");
        control.expect(&format!("YARD.FAULT WAIT {id} 60000"), ":1\r\n");
        control.expect(order, OK);
        assert!(wire.read().starts_with(reply));
        assert_eq!(control.integer("EXISTS job"), exists);
        control.expect("YARD.FAULT LIST", "*0\r\n");
    }
}

#[test]
fn a_rule_picks_its_requests_and_counts_its_hits() {
    let (yard, mut other) = start_with(frozen().nodes(2));
    add(&mut other, "BEFORE * ERROR hit KEY lock:* CLIENT worker NODE 1 SKIP 1 TIMES 2");
    let [mut elsewhere, mut worker] = [0, 1].map(|node| Wire::at(yard.node_address(node).unwrap()));
    for wire in [&mut elsewhere, &mut worker] {
        wire.expect("GET lock:1", NIL);
        wire.expect("CLIENT SETNAME worker", OK);
        wire.expect("GET cache:1", NIL);
        wire.expect("GET lock:1", NIL);
    }
    elsewhere.expect("GET lock:1", NIL);
    ["-ERR hit\r\n", "-ERR hit\r\n", NIL]
        .iter()
        .for_each(|reply| worker.expect("GET lock:1", reply));
    let rule = bulk("BEFORE * ERROR hit KEY lock:* CLIENT worker NODE 1 SKIP 1 TIMES 2");
    other.expect(
        "YARD.FAULT LIST",
        format!("*1\r\n*6\r\n{}:1\r\n{}{rule}{}:2\r\n", bulk("id"), bulk("rule"), bulk("hits")),
    );
}

#[test]
fn eval_covers_evalsha_but_not_an_unknown_script_or_a_scripts_own_calls() {
    let (_yard, mut wire) = start();
    add(&mut wire, "BEFORE GET ERROR inner");
    add(&mut wire, "BEFORE EVAL ERROR release SCRIPT *del*");
    wire.expect_error(&format!("EVALSHA {} 0", "0".repeat(40)), "NOSCRIPT");
    wire.expect("EVAL \"return redis.call('get', 'job')\" 0", NIL);
    let sha = wire.strings(&format!("SCRIPT LOAD \"{RELEASE}\"")).remove(0);
    wire.expect_error(&format!("EVALSHA {sha} 1 job ada"), "ERR release");
}

#[test]
fn after_a_blocking_command_means_after_its_wait() {
    let (yard, mut control) =
        start_with(frozen().option("fault", ["AFTER LOCK.ACQUIRE DISCONNECT"]));
    control.expect("SET job ada", OK);
    let mut waiter = Wire::to(&yard);
    waiter.send("LOCK.ACQUIRE job 500 WAIT 9000");
    control.await_blocked(1);
    control.expect("DEL job", ":1\r\n");
    assert_eq!(waiter.read(), CLOSED);
    control.expect("PTTL job", ":500\r\n");
}

#[test]
fn an_exec_that_a_rule_fails_ends_its_transaction() {
    let (_yard, mut wire) = start();
    add(&mut wire, "BEFORE EXEC ERROR OOM");
    wire.expect("MULTI", OK);
    wire.expect("SET job ada", "+QUEUED\r\n");
    wire.expect_error("EXEC", "OOM");
    wire.expect("SET job bob NX", OK);
}

#[test]
fn what_waits_its_turn_at_a_reset_does_not_run_in_the_next_test() {
    for (setup, obstacle, its_reply) in [
        ("YARD.FAULT ADD BEFORE SETNX HOLD", "SETNX job ada", "-ERR the request was held"),
        ("YARD.FAULT ADD AFTER SETNX HOLD", "SETNX job ada", ":1"),
        ("CLIENT PAUSE 90000 WRITE", "SETNX job ada", "-ERR the request was still waiting"),
        ("SET job bob", "LOCK.ACQUIRE job 500 WAIT 9000", "$-1"),
        ("PING", "WAIT 1 90000", ":0"),
    ] {
        let (yard, mut control) = start();
        control.ask(setup);
        let mut client = Wire::to(&yard);
        client.send_raw(format!("{obstacle}\r\nSET late ada\r\n"));
        eventually(|| {
            let list = control.ask("CLIENT LIST");
            list.matches(" qbuf=0 ").count() == 1 && list.matches(" qbuf=").count() == 2
        });
        control.send_raw("YARD.RESET\r\nSET next bob\r\n");
        assert_eq!([control.read(), control.read()], [OK; 2]);
        assert!(client.read().starts_with(its_reply), "{obstacle}");
        assert!(client.read().starts_with("-ERR the request was still waiting"), "{obstacle}");
        client.expect("KEYS *", bulks(&["next"]));
    }
}

#[test]
fn a_mistyped_rule_is_refused_with_the_word_at_fault() {
    let (_yard, mut wire) = start();
    let cases = [
        ("BEFOR SET HOLD", "BEFOR"),
        ("BEFORE SETT HOLD", "SETT"),
        ("BEFORE YARD.RESET HOLD", "YARD.RESET"),
        ("BEFORE SET HALT", "HALT"),
        ("BEFORE SET", "SET"),
        ("BEFORE SET DELAY soon", "soon"),
        ("BEFORE SET HOLD KEYS x", "KEYS"),
        ("BEFORE SET HOLD KEY", "KEY"),
        ("BEFORE SET HOLD NODE 1", "1"),
        ("BEFORE SET HOLD TIMES -1", "-1"),
        ("BEFORE SET HOLD SKIP 1 skip 2", "skip"),
        ("BEFORE SET HOLD SCRIPT x", "SCRIPT"),
    ];
    for (rule, word) in cases {
        let (reply, word) = (wire.ask(&format!("YARD.FAULT ADD {rule}")), format!("'{word}'"));
        assert!(reply.starts_with("-ERR") && reply.contains(&word), "{reply}");
        assert!(frozen().option("fault", [rule]).start().unwrap_err().to_string().contains(&word));
    }
    wire.expect("YARD.FAULT LIST", "*0\r\n");
    wire.expect_error("YARD.FAULT RESUME 7", "ERR no fault rule has the id 7");
}

#[test]
fn control_is_closed_to_scripts_and_can_be_turned_off() {
    let (_yard, mut wire) = start();
    wire.expect_error(
        "EVAL \"return redis.call('yard.reset')\" 0",
        "ERR This Redis command is not allowed from script",
    );
    add(&mut wire, "BEFORE * DISCONNECT TIMES 0");
    wire.expect("YARD.RESET", OK);
    let (_yard, mut wire) = start_with(frozen().option("control", ["no"]));
    wire.expect_error("YARD.CLOCK FREEZE", "ERR control commands are turned off");
}

#[test]
fn among_thousands_of_rules_those_that_match_act_in_the_order_of_adding() {
    let (_yard, mut wire) = start();
    wire.expect("CLIENT SETNAME ada", OK);
    (0..2000)
        .for_each(|n| wire.send(&format!("YARD.FAULT ADD BEFORE SET ERROR other KEY job:{n}")));
    (0..2000).for_each(|_| _ = wire.read_integer());
    let rules =
        ["SET ERROR 0 KEY pay:7", "* ERROR 1 CLIENT ada", "SET ERROR 2 KEY p*", "* ERROR 3 KEY *7"];
    for rule in rules {
        wire.integer(&format!("YARD.FAULT ADD BEFORE {rule}"));
    }
    (0..rules.len()).for_each(|n| wire.expect("SET pay:7 ada", format!("-ERR {n}\r\n")));
    wire.expect("SET pay:7 ada", OK);
    wire.expect("SET job:1999 ada", "-ERR other\r\n");
    wire.expect("SET job:1999 ada", OK);
}
