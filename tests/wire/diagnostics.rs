//! What tools probe: memory, idle times and the slow log.

use crate::rig::{NIL, OK, start};

#[test]
fn a_keys_memory_usage_is_what_it_adds_to_used_memory() {
    let (_yard, mut wire) = start();
    let long = "x".repeat(5000);
    for (key, write) in [("lock", "SET lock me PX 9"), ("list", &format!("RPUSH list a {long}"))] {
        let before: i64 = wire.info("used_memory").parse().unwrap();
        wire.ask(write);
        let added = wire.info("used_memory").parse::<i64>().unwrap() - before;
        assert_eq!(wire.integer(&format!("MEMORY USAGE {key}")), added);
    }
    assert!(wire.integer("MEMORY USAGE list SAMPLES 1") > 5000);
    wire.expect("YARD.CLOCK ADVANCE 9", OK);
    wire.expect("MEMORY USAGE lock", NIL);
}

#[test]
fn the_peak_outlasts_a_flush() {
    let (_yard, mut wire) = start();
    wire.expect(&format!("SET k {}", "x".repeat(50_000)), OK);
    wire.expect("FLUSHALL", OK);
    let mut bytes = |field| wire.info(field).parse::<usize>().unwrap();
    assert!(bytes("used_memory_peak") > bytes("used_memory") + 50_000);
    assert_eq!(bytes("used_memory_dataset"), 0);
    assert!(bytes("used_memory_rss") > bytes("used_memory"));
}

#[test]
fn idle_time_follows_the_clock_and_ends_with_a_use() {
    let (_yard, mut wire) = start();
    wire.expect("SET k v", OK);
    wire.advance(90_000_000);
    for probe in ["EXISTS k", "TTL k", "TYPE k", "MEMORY USAGE k", "CLIENT NO-TOUCH ON", "GET k"] {
        wire.ask(probe);
        assert_eq!(wire.integer("OBJECT IDLETIME k"), 90_000, "{probe}");
    }
    for using in ["TOUCH k", "RESET\r\nGET k", "APPEND k x", "SET k v NX PX 5", "EXPIRE k 900"] {
        wire.advance(2000);
        using.lines().for_each(|line| _ = wire.ask(line));
        assert_eq!(wire.integer("OBJECT IDLETIME k"), 0, "{using}");
    }
}

#[test]
fn a_frequency_falls_with_the_minutes() {
    let (_yard, mut wire) = start();
    wire.expect("CONFIG SET maxmemory-policy volatile-lfu lfu-decay-time 2", OK);
    wire.expect("SET k v", OK);
    wire.ask("GET k");
    assert_eq!(wire.integer("OBJECT FREQ k"), 6);
    wire.advance(4 * 60_000);
    assert_eq!(wire.integer("OBJECT FREQ k"), 4);
}

#[test]
fn long_work_is_logged_though_quick_commands_are_not_timed() {
    let (_yard, mut wire) = start();
    wire.expect("CONFIG SET slowlog-log-slower-than 1000", OK);
    // Tens of milliseconds on the fastest machine.
    let spin = "for _ = 1, 2e7 do end";
    wire.ask_words(&["EVAL", spin, "0"]);
    assert_eq!(wire.strings("SLOWLOG GET 1")[..2], ["EVAL", spin]);
    let members = (0..200_000).map(|number| format!("member {number}"));
    wire.ask_words(&["SADD".into(), "s".into()].into_iter().chain(members).collect::<Vec<_>>());
    wire.ask("SUNIONSTORE t s");
    assert_eq!(wire.strings("SLOWLOG GET 1")[..3], ["SUNIONSTORE", "t", "s"]);
}
