//! Kinds of lock beside the plain string, and a fix that fits each.

use super::{Story, assert_advise, assert_draw};
use crate::rig::frozen;

const ADMIT: &str = r#"EVAL "redis.call('zremrangebyscore',KEYS[1],'-inf',ARGV[2]-3000) if redis.call('zcard',KEYS[1])<1 then redis.call('zadd',KEYS[1],ARGV[2],ARGV[1]) end" 1"#;

#[test]
fn every_command_that_can_take_a_lock_is_seen() {
    assert_draw(
        "blind-release",
        &[
            "a MSETEX 1 lock $A NX PX 3000; a DEL lock",
            "a MSETEX 2 lock:1 $A lock:2 $A PX 3000 NX; a DEL lock:2",
            "a HSETEX lock FNX PX 3000 FIELDS 1 owner $A; a DEL lock",
            "a HSETEX jobs FNX PX 3000 FIELDS 1 lock:7 $A; a HDEL jobs lock:7",
            "a HSETEX locks FNX PX 3000 FIELDS 1 order:7 $A; a HGETDEL locks FIELDS 1 order:7",
            "a SET lock $A NX GET PX 3000; a DEL lock",
        ],
    );
}

#[test]
fn a_comparison_for_difference_is_no_check_of_the_owner() {
    assert_draw("blind-release", &["a SET lock $A NX PX 3000; a DELEX lock IFNE x"]);
    assert_draw(
        "blind-release",
        &["a SET lock $A NX PX 3000; a DELEX lock IFDNE 0000000000000000"],
    );
    assert_draw("blind-renewal", &["a SET lock $A NX PX 3000; a SET lock $A IFNE x PX 3000"]);
}

#[test]
fn a_field_of_a_shared_hash_is_a_lock_of_its_own() {
    let release = r#"EVAL "if redis.call('hget',KEYS[1],ARGV[1])==ARGV[2] then redis.call('hdel',KEYS[1],ARGV[1]) end" 1"#;
    let take = "a HSETEX jobs FNX PX 3000 FIELDS 1 lock:7 $A";
    assert_draw(
        "",
        &[&format!(
            "{take}; b HSETNX jobs lock:7 $B; b HSET jobs result 1; a {release} jobs lock:7 $A"
        )],
    );
    assert_draw("lease-overrun", &[&format!("{take}; wait 7000; a {release} jobs lock:7 $A")]);
    assert_draw(
        "no-expiry",
        &[
            "a HSETNX jobs lock:7 $A",
            "a HSETNX jobs lock:7 $A; a HPEXPIRE jobs 3000 FIELDS 1 lock:7",
        ],
    );
    assert_draw(
        "",
        &[
            "a HSET jobs result 1; a PEXPIRE jobs 3000; a HSETNX jobs lock:7 $A",
            "a MULTI; a HSETNX jobs lock:7 $A; a PEXPIRE jobs 3000; a EXEC",
            "a ENTER! lock $A; a HSETNX lock since 17; a LEAVE! lock $A",
        ],
    );
    assert_eq!(Story::told("a HSETNX jobs lock:7 $A").finding("no-expiry")["key"], "jobs[lock:7]");
}

#[test]
fn a_semaphores_lease_is_its_score() {
    let first = format!("a {ADMIT} semaphore $A 1800000000000");
    assert_draw(
        "lease-overrun",
        &[&format!("{first}; b {ADMIT} semaphore $B 1800000004000; a ZREM semaphore $A")],
    );
    assert_draw(
        "",
        &[&format!(
            "{first}; a ZADD semaphore XX 1800000002000 $A; b {ADMIT} semaphore $B 1800000004000; a ZREM semaphore $A"
        )],
    );
    assert_advise(
        "leaked-lock",
        &[&format!("{first}; b {ADMIT} semaphore $B 1800000004000; b ZREM semaphore $B")],
    );
}

#[test]
fn a_gate_that_is_counted_draws_advice_until_it_is_declared() {
    let steps = "a INCR lock:7; a EXPIRE lock:7 3; b INCR lock:7; a DEL lock:7";
    assert_advise("blind-release no-expiry", &[steps]);
    let mut story = Story::new(frozen().option("audit-keys", ["lock:*"]));
    story.tell(steps);
    assert_eq!(story.rules(), "blind-release no-expiry");
    assert_advise(
        "",
        &[
            "a INCR lock:7; a INCR lock:7",
            "a INCR login:lock:7; a EXPIRE login:lock:7 900; a DEL login:lock:7",
        ],
    );
}

#[test]
fn a_timestamp_that_is_taken_over_is_its_own_lease() {
    assert_draw(
        "racy-acquire",
        &[
            "a SETNX lock 1700000000000; b SETNX lock 1700000009000; b GET lock; b GETSET lock 1700000009000",
            "test SET lock 1700000000; b SETNX lock 1700000009; b GET lock; b GETSET lock 1700000009",
            "a SETNX lock 1700000000.518529; b SETNX lock 1700000009.204817; b GET lock; b GETSET lock 1700000009.204913",
        ],
    );
}

#[test]
fn a_watched_takeover_is_no_race_and_the_old_holder_is_late() {
    let steps = "a SETNX lock 1700000031; b SETNX lock 1700000070; b WATCH lock; b GET lock
                 b MULTI; b GETSET lock 1700000070; b EXEC; a RELEASE! lock 1700000031";
    assert_draw("double-hold lease-overrun", &[steps]);
}

#[test]
fn a_value_that_is_a_near_deadline_may_be_a_lease() {
    for (ahead_ms, rules) in [(0, "no-expiry"), (300, ""), (5000, "")] {
        let mut story = Story::new(frozen());
        story.tell("test PSETEX now 1 1");
        let now_ms = story.tell("test PEXPIRETIME now")[1..].trim().parse::<i64>().unwrap() - 1;
        let deadline = now_ms + ahead_ms;
        story.tell(&format!("a SETNX lock {deadline}; a RELEASE! lock {deadline}"));
        assert_eq!(story.rules(), rules, "{ahead_ms}");
    }
}

#[test]
fn a_late_expire_is_a_blind_renewal_also_where_a_plain_set_takes_the_lock() {
    let story = Story::told(
        "a GET lock:7; a SET lock:7 $A PX 3000; test YARD.CLOCK ADVANCE 4000; a PEXPIRE lock:7 3000",
    );
    assert_eq!(story.finding("blind-renewal")["key"], "lock:7");
}

#[test]
fn a_test_that_plays_a_rival_has_taken_nothing_racily() {
    assert_draw(
        "",
        &[
            "a SET lock $A NX PX 3000; a RELEASE! lock $A; a GET lock; a SET lock $B PX 3000; a SET lock $C NX PX 3000",
        ],
    );
}

#[test]
fn a_serialized_constant_is_a_constant() {
    for value in [
        r#""\x80\x05\x95\x0a\x00\x00\x00\x00\x00\x00\x00\x8c\x06locked\x94.""#,
        r#""s:6:\"locked\"\x3b""#,
    ] {
        assert_draw(
            "shared-token",
            &[&format!(
                "a SET lock {value} NX PX 3000; b SET lock {value} NX PX 3000; a DELEX lock IFEQ {value}"
            )],
        );
    }
}

/// Each command of each fix is sent to a lock of that form, and must work on it.
#[test]
fn a_fix_fits_the_form_of_its_lock() {
    for (take, blind_delete) in [
        ("a SET lock $A NX PX 3000", "a DEL lock"),
        ("a ENTER! lock $A", "a DEL lock"),
        ("a HSETEX lock FNX PX 3000 FIELDS 1 owner $A", "a DEL lock"),
        ("a HSETEX jobs FNX PX 3000 FIELDS 1 lock:7 $A", "a HDEL jobs lock:7"),
    ] {
        let key = if blind_delete.contains("jobs") { "jobs" } else { "lock" };
        let story = Story::told(&format!("{take}; a PEXPIRE {key} 9000; {blind_delete}"));
        for (rule, is_left) in [("blind-renewal", ":1\r\n"), ("blind-release", ":0\r\n")] {
            let fix = story.finding(rule)["fix"].as_str().unwrap().to_string();
            for command in fix.lines().skip(1) {
                let command = command.replace("<token>", "$A").replace("<lease ms>", "9000");
                let mut fresh = Story::told(take);
                let reply = fresh.tell(&format!("a {}", command.replace("<owner field>", "owner")));
                assert!(reply.contains(":1\r\n") || reply == "+OK\r\n", "{command} -> {reply}");
                assert_eq!(fresh.tell(&format!("a EXISTS {key}")), is_left, "{command}");
                assert_eq!(fresh.rules(), "", "{command}");
            }
        }
    }
}

#[test]
fn a_fix_is_not_one_that_the_code_already_follows() {
    let fix = |steps: &str, rule: &str| {
        Story::told(steps).finding(rule)["fix"].as_str().unwrap().to_string()
    };
    let renewed = "a SET lock $A NX PX 3000; a RENEW! lock $A; wait 7000; a RELEASE! lock $A";
    assert!(fix(renewed, "lease-overrun").starts_with("This lock is renewed, but"));
    let checked = "a SET lock 1 NX PX 3000; wait 4000; b SET lock 1 NX PX 3000; a RELEASE! lock 1";
    assert!(fix(checked, "stolen-release").starts_with("Make a new random token for each hold:"));
}

#[test]
fn a_sorted_set_that_marks_its_writer_has_one_holder() {
    let take = r#"EVAL "if redis.call('zcount',KEYS[1],'-inf','+inf')==0 then redis.call('zadd',KEYS[1],1,ARGV[1]) redis.call('zadd',KEYS[1],1,'__write__') redis.call('pexpire',KEYS[1],3000) end" 1"#;
    let release = r#"EVAL "if redis.call('zscore',KEYS[1],ARGV[1]) then redis.call('zrem',KEYS[1],ARGV[1]) redis.call('zrem',KEYS[1],'__write__') end" 1"#;
    let cycle = format!("a {take} report:1 $C; a {release} report:1 $C");
    assert_draw("", &[&cycle]);
    assert_draw("leaked-lock", &[&format!("{cycle}; a {take} report:2 $A; wait 4000")]);
    let overrun = format!(
        "{cycle}; a {take} report:2 $A; wait 4000; b {take} report:2 $B; a {release} report:2 $A; b {release} report:2 $B"
    );
    assert_draw("double-hold lease-overrun", &[&overrun]);
}

#[test]
fn a_state_that_is_made_as_zero_and_then_swapped_draws_no_finding() {
    let swap = r#"EVAL "if redis.call('get',KEYS[1])==ARGV[1] then redis.call('set',KEYS[1],ARGV[2]) end" 1 lock:1 0 exclusive"#;
    let steps = format!(
        "a GET lock:1; a SET lock:1 0 NX EX 90; b SET lock:1 0 NX EX 90; b {swap}; a {swap}; b EXPIRE lock:1 60; b RELEASE! lock:1 exclusive
         a INCR lock:1; b INCR lock:1; b DECR lock:1; a RELEASE! lock:1 1"
    );
    assert_eq!(Story::told(&steps).rules(), "");
}
