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
