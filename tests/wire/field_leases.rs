//! Leases on a hash's fields.

use std::collections::BTreeMap;

use crate::rig::{NIL, OK, Wire, bulk, bulks, frozen, start, start_with};

fn listen(yard: &lockyard::Lockyard, letters: &str, pattern: &str) -> Wire {
    let mut listener = Wire::to(yard);
    listener.expect(&format!("CONFIG SET notify-keyspace-events {letters}"), OK);
    listener.ask(&format!("PSUBSCRIBE {pattern}"));
    listener
}

/// The last string of each of the next messages.
fn heard(listener: &mut Wire, messages: usize) -> Vec<String> {
    (0..messages).map(|_| listener.read().lines().last().unwrap().to_owned()).collect()
}

#[test]
fn a_field_changes_hands_only_after_its_lease_ends() {
    let (_yard, mut wire) = start();
    assert_eq!(wire.integer("HSETEX locks FNX PX 500 FIELDS 1 backup ada"), 1);
    wire.advance(499);
    wire.expect("HPTTL locks FIELDS 1 backup", "*1\r\n:1\r\n");
    assert_eq!(wire.integer("HSETNX locks backup bob"), 0);
    wire.advance(1);
    assert_eq!(wire.integer("DBSIZE"), 0);
    assert_eq!(wire.integer("HSETNX locks backup bob"), 1);
    wire.advance(1_000_000);
    wire.expect("HGET locks backup", bulk("bob"));
    assert_eq!([wire.info("expired_subkeys"), wire.info("expired_keys")], ["1", "0"]);
}

#[test]
fn the_clock_steps_through_the_leases_of_keys_and_fields_in_order() {
    let (yard, mut wire) = start();
    wire.integer("HSETEX h PX 300 FIELDS 1 late 1");
    wire.integer("HSETEX h PX 100 FIELDS 1 soon 1");
    wire.expect("SET k 1 PX 200", OK);
    let mut listener = listen(&yard, "KSghx", "__*");
    wire.advance(86_400_000);
    let events = ["hexpired", "hexpired|4:soon", "expired", "hexpired", "hexpired|4:late", "del"];
    assert_eq!(heard(&mut listener, 6), events);
}

#[test]
fn a_running_clock_ends_a_lease_unasked() {
    let (yard, mut wire) = start_with(lockyard::Lockyard::builder());
    let mut listener = listen(&yard, "Eh", "*:hexpired");
    wire.integer("HSETEX h PX 20 FIELDS 1 f 1");
    assert_eq!(heard(&mut listener, 1), ["h"]);
}

#[test]
fn no_command_sees_a_field_that_the_wheel_has_yet_to_reach() {
    // A replica that lags has no task to turn its wheel.
    let (yard, mut wire) = start_with(frozen().sentinel("main"));
    wire.integer("HSET h kept 1");
    wire.integer("HSETEX h PX 100 FIELDS 1 gone 1");
    wire.expect("YARD.NODE LAG 0", OK);
    wire.advance(100);
    let replicas = Wire::at(yard.sentinel_addresses()[0]).strings("SENTINEL REPLICAS main");
    let mut replica = Wire::at(replicas[1].parse().unwrap());
    replica.expect("HGETALL h", bulks(&["kept", "1"]));
}

#[test]
fn a_lease_can_be_ended_for_one_field_or_for_all() {
    let (yard, mut wire) = start();
    wire.integer("HSET h kept 1");
    wire.integer("HSETEX h EX 60 FIELDS 3 a 1 b 1 c 1");
    for (request, ended) in [("h FIELD kept", 0), ("h FIELD no", 0), ("h field a NODE 0", 1)] {
        assert_eq!(wire.integer(&format!("YARD.EXPIRE {request}")), ended, "{request}");
    }
    assert!(yard.expire_field("h", "b").unwrap());
    assert_eq!(wire.integer("HLEN h"), 2);
    assert_eq!([wire.integer("YARD.EXPIRE h"), wire.integer("YARD.EXPIRE h")], [1, 0]);
    wire.expect("HKEYS h", bulks(&["kept"]));

    wire.integer("HSETEX h EX 60 FIELDS 1 a 1");
    wire.integer("YARD.FAULT ADD BEFORE HGET EXPIRE");
    wire.expect("HGET h a", NIL);
    wire.integer("EXPIRE h 60");
    assert_eq!(wire.integer("YARD.EXPIRE h"), 1);
    assert_eq!(wire.integer("EXISTS h"), 0);
    wire.expect_error("YARD.EXPIRE h FIELD", "ERR");
}

#[test]
fn leases_go_where_their_hash_goes_and_leave_nothing_behind() {
    let (_yard, mut wire) = start();
    let empty = wire.info("used_memory");
    for key in ["renamed", "moved", "replaced", "deleted"] {
        wire.integer(&format!("HSETEX {key} PX 100 FIELDS 1 f 1"));
    }
    for line in ["RENAME renamed a", "COPY a b", "MOVE moved 1", "SET replaced 1", "DEL deleted"] {
        wire.ask(line);
    }
    assert_eq!(wire.info("db0"), "keys=3,expires=0,avg_ttl=0,subexpiry=2");
    wire.advance(100);
    assert_eq!(wire.info("expired_subkeys"), "3");
    assert_eq!(wire.integer("DEL replaced"), 1);
    assert_eq!(wire.info("used_memory"), empty);
}

#[test]
fn the_end_of_a_lease_is_no_use_of_the_key() {
    let (_yard, mut wire) = start();
    wire.integer("HSET h kept 1");
    wire.integer("HSETEX h EX 5 FIELDS 1 gone 1");
    wire.advance(9000);
    assert_eq!(wire.integer("OBJECT IDLETIME h"), 9);
}

#[test]
fn leases_count_toward_maxmemory() {
    let (_yard, mut wire) = start();
    wire.integer("HSET h a 1");
    let plain = wire.integer("MEMORY USAGE h");
    wire.ask("HEXPIRE h 60 FIELDS 1 a");
    assert!(wire.integer("MEMORY USAGE h") > plain);
}

#[test]
fn random_leases_end_as_in_a_model() {
    let (_yard, mut wire) = start();
    let (mut random, mut now_ms) = (fastrand::Rng::with_seed(14), 0);
    let mut deadlines = BTreeMap::new();
    for _ in 0..3000 {
        let (key, field, ms) = (random.u8(..3), random.u8(..40), random.u64(1..300));
        // The long value moves the last hash to the large form.
        let value = "v".repeat(1 + 40 * usize::from(key));
        match random.u8(..8) {
            0 => {
                wire.advance(ms / 4);
                now_ms += ms / 4;
                deadlines.retain(|_, deadline_ms| *deadline_ms > now_ms);
            }
            1 => {
                wire.integer(&format!("HSET {key} {field} {value}"));
                deadlines.insert((key, field), u64::MAX);
            }
            2 => {
                let removed = deadlines.remove(&(key, field)).is_some();
                assert_eq!(wire.integer(&format!("HDEL {key} {field}")), i64::from(removed));
            }
            _ => {
                wire.integer(&format!("HSETEX {key} PX {ms} FIELDS 1 {field} {value}"));
                deadlines.insert((key, field), now_ms + ms);
            }
        }
        let expected = deadlines.range((key, 0)..(key + 1, 0)).count();
        assert_eq!(wire.integer(&format!("HLEN {key}")), expected as i64);
    }
}
