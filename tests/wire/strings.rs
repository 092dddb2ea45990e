//! String locks and their leases.

use crate::rig::{NIL, OK, bulk, start};

const RELEASE: &str = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) else return 0 end";

#[test]
fn a_lock_changes_hands_only_after_its_lease_ends() {
    let (_yard, mut wire) = start();
    wire.expect("SET job:7 ada NX PX 500", OK);
    wire.advance(499);
    wire.expect("SET job:7 bob NX PX 500", NIL);
    wire.advance(1);
    wire.expect("SET job:7 bob nx px 500", OK);
}

#[test]
fn only_the_holder_releases() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada NX PX 500", OK);
    assert_eq!(wire.ask_words(&["EVAL", RELEASE, "1", "job", "bob"]), ":0\r\n");
    wire.expect("DELEX job IFEQ bob", ":0\r\n");
    wire.expect("GET job", bulk("ada"));
    assert_eq!(wire.ask_words(&["EVAL", RELEASE, "1", "job", "ada"]), ":1\r\n");
    wire.expect("GET job", NIL);
}
