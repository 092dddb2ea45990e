//! Moving time.

use std::time::{Duration, SystemTime};

use crate::rig::{NIL, OK, Wire, eventually, frozen, start, start_with};

fn micros(wire: &mut Wire, line: &str) -> u64 {
    let parts: Vec<u64> = wire.strings(line).iter().map(|part| part.parse().unwrap()).collect();
    parts[0] * 1_000_000 + parts[1]
}

#[test]
fn a_frozen_clock_starts_at_the_real_time_and_moves_only_when_told() {
    let (_yard, mut wire) = start();
    let began = micros(&mut wire, "TIME");
    assert!(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs().abs_diff(began / 1_000_000) < 600);
    wire.advance(31_536_000_000);
    assert_eq!(
        micros(&mut wire, "EVAL \"return redis.call('time')\" 0"),
        began + 31_536_000_000_000
    );
    wire.expect("YARD.RESET", OK);
    assert!(micros(&mut wire, "TIME") - began < 600_000_000);
}

#[test]
fn it_stops_and_starts_with_no_jump() {
    let (_yard, mut wire) = start();
    wire.advance(3_600_000);
    let stopped = micros(&mut wire, "TIME");
    wire.expect("YARD.CLOCK RESUME", OK);
    eventually(|| micros(&mut wire, "TIME") != stopped);
    wire.expect("YARD.CLOCK FREEZE", OK);
    let again = micros(&mut wire, "TIME");
    assert!((stopped..stopped + 600_000_000).contains(&again));
    assert_eq!(micros(&mut wire, "TIME"), again);
}

#[test]
fn time_moves_within_a_pipeline_past_slow_work_and_past_many_quick_requests() {
    let (_yard, mut wire) = start_with(lockyard::Lockyard::builder());
    let library = r##""#!lua name=l\nredis.register_function('f', function() return 1 end)""##;
    wire.ask(&format!("FUNCTION LOAD {library}"));
    for work in [
        "KEYS *\r\n".into(),
        "EVAL \"return #cjson.encode({})\" 0\r\n".into(),
        "FCALL f 0\r\n".into(),
        "GET k\r\n".repeat(40),
    ] {
        wire.send_raw(format!("TIME\r\n{work}TIME\r\n"));
        let before = wire.read();
        work.lines().for_each(|_| assert!(!wire.read().starts_with('-')));
        assert_ne!(wire.read(), before, "{work}");
    }
}

#[test]
fn a_blocking_pop_times_out_on_the_yards_clock() {
    let (yard, mut wire) = start();
    let mut blocked = Wire::to(&yard);
    blocked.send("BLPOP signal 0.3");
    wire.await_blocked(1);
    wire.advance(299);
    assert_eq!(wire.info("blocked_clients"), "1");
    wire.advance(1);
    assert_eq!(blocked.read(), "*-1\r\n");
}

#[test]
fn one_lease_or_one_nodes_clock_can_move_alone() {
    let (yard, mut first) = start_with(frozen().nodes(2));
    let mut second = Wire::at(yard.node_address(1).unwrap());
    for wire in [&mut first, &mut second] {
        wire.expect("MSETEX 2 job ada other bob PX 500", ":1\r\n");
        wire.expect("SET lasting eve", OK);
    }
    first.expect("YARD.EXPIRE other", ":1\r\n");
    first.expect("YARD.EXPIRE other", ":0\r\n");
    first.expect("YARD.EXPIRE lasting", ":0\r\n");
    second.expect("GET other", NIL);
    first.expect("YARD.CLOCK ADVANCE 200 NODE 1", OK);
    yard.advance_node(1, Duration::from_millis(100)).unwrap();
    assert_eq!([first.integer("PTTL job"), second.integer("PTTL job")], [500, 200]);
}

#[test]
fn a_bad_move_is_refused_with_the_word_at_fault() {
    let (_yard, mut wire) = start();
    for (words, culprit) in [
        ("-1", "'-1'"),
        ("1s", "'1s'"),
        ("1 NODE 1", "'1'"),
        ("1 NOD 0", "'NOD'"),
        ("253402300799000", "9999"),
    ] {
        let reply = wire.ask(&format!("YARD.CLOCK ADVANCE {words}"));
        assert!(reply.starts_with("-ERR") && reply.contains(culprit), "{reply}");
    }
}

#[test]
fn moving_a_running_clock_by_a_lease_ends_it_however_quick_the_client() {
    let (_yard, mut wire) = start();
    wire.expect("YARD.CLOCK RESUME", OK);
    for node in ["", " NODE 0"].repeat(25) {
        wire.send(&format!("SET job ada PX 600000\r\nYARD.CLOCK ADVANCE 600000{node}\r\nGET job"));
        assert_eq!([wire.read(), wire.read(), wire.read()], [OK, OK, NIL]);
    }
}
