//! String locks and their leases.

use crate::rig::{NIL, OK, RELEASE, bulk, start};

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

#[test]
fn a_comparison_renews_and_releases_for_the_holder_alone() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada IFEQ ada PX 500", NIL);
    wire.expect("SET job ada IFNE ada PX 500", OK);
    wire.expect("SET job bob IFEQ bob PX 900", NIL);
    wire.expect("SET job ada IFEQ ada PX 700 GET", bulk("ada"));
    wire.expect("PTTL job", ":700\r\n");
    let digest = wire.strings("DIGEST job").remove(0);
    wire.expect(&format!("DELEX job IFDNE {digest}"), ":0\r\n");
    wire.expect(&format!("DELEX job IFDEQ {digest}"), ":1\r\n");
}

#[test]
fn a_bad_lease_or_option_changes_nothing() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada PX 500", OK);
    for options in
        ["NX XX", "EX 1 PX 1", "KEEPTTL EX 1", "NX IFEQ a", "IFEQ a IFNE a", "PX", "PERSIST"]
    {
        wire.expect_error(&format!("SET job bob {options}"), "ERR syntax error");
    }
    for options in ["PX 0", "EX -1", "EX 9223372036854775807", "PX 9223372036854775807"] {
        wire.expect_error(
            &format!("SET job bob {options}"),
            "ERR invalid expire time in 'set' command",
        );
    }
    for amount in ["1.5", "+5", "05"] {
        wire.expect_error(
            &format!("PEXPIRE job {amount}"),
            "ERR value is not an integer or out of range",
        );
    }
    wire.expect("GET job", bulk("ada"));
    wire.expect("PTTL job", ":500\r\n");
}

#[test]
fn a_lease_survives_a_change_in_place_and_not_a_plain_set() {
    let (_yard, mut wire) = start();
    wire.expect("SET count 7 PX 1499", OK);
    wire.expect("INCRBY count 3", ":10\r\n");
    wire.expect("APPEND count 0", ":3\r\n");
    wire.expect("SET count 1 KEEPTTL", OK);
    wire.expect("RENAME count total", OK);
    wire.expect("TTL total", ":1\r\n");
    wire.expect("SET total 2", OK);
    wire.expect("TTL total", ":-1\r\n");
    wire.expect("TTL count", ":-2\r\n");
}

#[test]
fn a_key_with_no_lease_outlasts_any_deadline() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada", OK);
    for (condition, applied) in
        [("900 GT", 0), ("900 XX", 0), ("900 LT", 1), ("900 NX", 0), ("900 GT", 0), ("901 GT", 1)]
    {
        assert_eq!(wire.integer(&format!("PEXPIRE job {condition}")), applied, "{condition}");
    }
    wire.expect("PEXPIRE job 0", ":1\r\n");
    wire.expect("EXISTS job", ":0\r\n");
}

#[test]
fn keys_and_values_are_any_bytes() {
    let (_yard, mut wire) = start();
    for length in [0, 30, 31, 70_000] {
        let text: Vec<u8> = (0..=255).cycle().take(length).collect();
        assert_eq!(wire.ask_words(&[&b"SET"[..], &text[..], &text]), OK);
        let expected: String = text.iter().copied().map(char::from).collect();
        assert_eq!(
            wire.ask_words(&[&b"GET"[..], &text[..]]),
            format!("${length}\r\n{expected}\r\n")
        );
    }
}

#[test]
fn a_scan_meets_every_key_that_stays_exactly_once() {
    let (_yard, mut wire) = start();
    (0..300).for_each(|number| wire.expect(&format!("MSET stays:{number} 1 goes:{number} 1"), OK));
    let (mut cursor, mut met) = ("0".to_owned(), Vec::new());
    for round in 0.. {
        let mut page = wire.strings(&format!("SCAN {cursor} MATCH stays:* COUNT 7"));
        cursor = page.remove(0);
        met.extend(page);
        wire.ask(&format!("RENAME goes:{round} comes:{round}"));
        if cursor == "0" {
            break;
        }
    }
    let mut all = wire.strings("KEYS stays:*");
    all.sort();
    met.sort();
    assert_eq!((all.len(), all), (300, met));
}

#[test]
fn databases_are_apart() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada PX 500", OK);
    wire.expect("SELECT 15", OK);
    wire.expect("SET job bob NX PX 900", OK);
    wire.expect("SWAPDB 0 15", OK);
    wire.expect("GET job", bulk("ada"));
    wire.advance(500);
    wire.expect("DBSIZE", ":0\r\n");
    wire.expect("FLUSHDB", OK);
    wire.expect_error("SELECT 16", "ERR DB index is out of range");
    wire.expect("SELECT 0", OK);
    wire.expect("GET job", bulk("bob"));
}
