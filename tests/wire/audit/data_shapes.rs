//! Guarded data that is a hash, a cache, or watched through another key.

use super::callers::{app, by, test};
use super::{assert_advise, assert_draw};

const LOCK: &str = "SET lock:bill:1 $A NX PX 3000";
const UNLOCK: &str = "RELEASE! lock:bill:1 $A";

fn seeded(steps: &str) -> String {
    test("HSET bill:1 state open") + steps
}

#[test]
fn a_hash_may_be_read_whole_before_the_lock_and_checked_again_under_it() {
    let story = |check| {
        seeded(&app(1, &format!("HGETALL bill:1; {LOCK}; {check}; HSET bill:1 total 42; {UNLOCK}")))
    };
    assert_advise("unguarded-write", &[&story("HGET bill:1 state")]);
    assert_draw("unguarded-write", &[&story("PING")]);
}

#[test]
fn writes_to_different_fields_do_not_undo_each_other() {
    let story = |fields: &str| {
        seeded(&app(1, &format!("{LOCK}; HGETALL bill:1")))
            + &by("viewer app 2 8", "HGETALL bill:1")
            + &app(1, "HSET bill:1 state paid paid_at 5")
            + &by("viewer app 2 9", &format!("HSET bill:1 {fields}"))
            + &app(1, UNLOCK)
    };
    assert_draw("", &[&story("viewed 6"), &story("viewed 6 viewer ada")]);
    assert_draw("lost-update", &[&story("state seen viewer ada")]);
}

#[test]
fn several_fields_that_no_holder_writes_need_no_lock() {
    let story = |fields: &str| {
        seeded(&app(1, &format!("{LOCK}; HGETALL bill:1; HSET bill:1 state paid; {UNLOCK}")))
            + &app(2, &format!("HGETALL bill:1; HSET bill:1 {fields}"))
    };
    assert_advise("unguarded-write", &[&story("note x noted 5")]);
    assert_draw("unguarded-write", &[&story("note x state open")]);
}

#[test]
fn a_time_may_be_added_to_a_hash_after_the_unlock() {
    let story = |value| {
        seeded(&app(1, &format!("{LOCK}; HGETALL bill:1; {UNLOCK}; HSET bill:1 seen {value}")))
    };
    assert_advise("unguarded-write", &[&story(1_798_759_617)]);
    assert_draw("unguarded-write", &[&story(4)]);
}

#[test]
fn two_threads_may_refresh_a_cache_in_turn() {
    for fresh in ["fresh", "42"] {
        let refresh = format!(
            "SET lock:cache:1 $A NX PX 3000; SET cache:1 {fresh} EX 60; RELEASE! lock:cache:1 $A"
        );
        let steps = test("SET cache:1 old")
            + &by("one app 1 1", "GET cache:1")
            + &by("two app 1 1", "GET cache:1")
            + &by("one app 1 2", &refresh)
            + &by("two app 1 2", &refresh.replace("$A", "$B"));
        assert_draw("", &[&steps]);
    }
}

#[test]
fn a_watched_version_checks_the_data_beside_it() {
    let guarded = app(1, &format!("{LOCK}; GET bill:1; SET bill:1 b; {UNLOCK}"));
    let watched =
        app(2, "WATCH bill:1:version; GET bill:1; MULTI; SET bill:1 c; INCR bill:1:version; EXEC");
    assert_advise("", &[&(test("SET bill:1 a") + &guarded + &watched)]);
}

#[test]
fn a_watch_on_the_lock_does_not_check_a_read_from_before_it() {
    let steps = format!(
        "GET bill:1; {LOCK}; WATCH lock:bill:1; GET lock:bill:1; MULTI; SET bill:1 b; DEL lock:bill:1; EXEC"
    );
    assert_draw("unguarded-write", &[&(test("SET bill:1 a") + &app(1, &steps))]);
}

#[test]
fn a_job_that_is_claimed_under_the_lock_may_get_its_result_after_it() {
    for claim in ["state running", "state running worker w1"] {
        let steps = format!(
            "{LOCK}; HGETALL bill:1; HSET bill:1 {claim}; {UNLOCK}; HSET bill:1 result ok took 12"
        );
        assert_draw("", &[&seeded(&app(1, &steps))]);
    }
}

#[test]
fn a_field_that_every_writer_stamps_is_not_what_the_lock_guards() {
    let steps = seeded(&app(
        1,
        &format!("{LOCK}; HGETALL bill:1; HSET bill:1 updated_at 1 state paid; {UNLOCK}"),
    )) + &app(2, "HGETALL bill:1; HSET bill:1 note x updated_at 2");
    assert_draw("", &[&steps]);
}

#[test]
fn a_refused_client_may_flag_the_hash_that_the_holder_works_on() {
    let story = |field: &str| {
        seeded(&app(1, &format!("{LOCK}; HGETALL bill:1; HSET bill:1 state paid")))
            + &by(
                "two app 2 1",
                &format!("SET lock:bill:1 $B NX PX 3000; HGETALL bill:1; HSET bill:1 {field} 1"),
            )
            + &app(1, UNLOCK)
    };
    assert_draw("", &[&story("dirty")]);
    assert_draw("ignored-refusal", &[&story("state")]);
}
