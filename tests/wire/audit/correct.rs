//! Correct, though it looks wrong.

use super::{Story, assert_advise, assert_draw, assert_draw_on, five_nodes};
use crate::rig::frozen;

#[test]
fn a_checked_release_may_come_from_anyone_at_any_time() {
    assert_draw(
        "",
        &[
            "a SET lock $A NX PX 3000; b SET lock $B NX PX 3000; b RELEASE! lock $B; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; a RELEASE! lock $A; b SET lock $B NX PX 3000; wait 2000; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; a RELEASE! lock $A; wait 9000; a RENEW! lock $A; test DEL lock",
        ],
    );
}

#[test]
fn a_check_is_atomic_in_a_script_under_watch_or_in_the_command() {
    assert_draw(
        "",
        &[
            "a SET lock $A NX PX 3000; a GET lock; a SET lock $A IFEQ $A PX 3000; a DELEX lock IFEQ $A",
            "a SET lock $A NX PX 3000; a WATCH lock; a GET lock; a MULTI; a EXPIRE lock 3; a EXEC
         a WATCH lock; b GET lock; a MULTI; a DEL lock; a EXEC",
            "a MULTI; a SETNX lock $A; a EXPIRE lock 3; a EXEC; a MULTI; a RELEASE! lock $A; a EXEC",
            "a WATCH lock; a EXISTS lock; a MULTI; a SET lock $A PX 3000; a EXEC; a RELEASE! lock $A",
            r#"a EVAL "redis.call('msetnx',KEYS[1],ARGV[1],KEYS[2],ARGV[1]) redis.call('expire',KEYS[1],3) redis.call('expire',KEYS[2],3)" 2 lock lock:2 $A
           a EVAL "if redis.call('mget',KEYS[1],KEYS[2])[1]==ARGV[1] then redis.call('unlink',KEYS[1],KEYS[2]) end" 2 lock lock:2 $A"#,
        ],
    );
}

#[test]
fn holders_are_not_connections() {
    assert_draw(
        "",
        &[
            "a SET lock $A NX PX 3000; b RENEW! lock $A; c RELEASE! lock $A",
            "a SET lock $A NX PX 3000; a SET lock $B NX PX 3000; a RELEASE! lock $A; a SET lock $B NX PX 3000",
            "a SET lock $A NX PX 3000; b RELEASE! lock $A; b SET lock $A NX PX 3000; a RELEASE! lock $A",
            "a SET lock host-3 NX PX 3000; a RELEASE! lock host-3; b SET lock host-3 NX PX 3000",
            "a SET lock 1 NX PX 3000; a RELEASE! lock 1; b SET lock 1 NX PX 3000; b RELEASE! lock 1; a SET lock 2 NX PX 3000",
        ],
    );
}

#[test]
fn a_holder_may_meet_its_own_lock() {
    assert_draw(
        "",
        &[
            "test YARD.FAULT ADD AFTER SET DISCONNECT; a SET lock $A NX PX 3000; a SET lock $A NX PX 3000; b RELEASE! lock $A",
            "a SET lock $A NX PX 3000; b SET lock $A NX PX 3000; b GET lock; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; a SET lock $A NX PX 3000; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; b SET lock $A NX PX 3000; b RENEW! lock $A; a RELEASE! lock $A",
            "a ENTER! lock $A; b ENTER! lock $A; c ENTER! lock $B; a LEAVE! lock $A; c LEAVE! lock $A; c HEXISTS lock $A",
        ],
    );
}

#[test]
fn ones_own_field_or_member_needs_no_check_and_readers_may_share() {
    assert_draw(
        "",
        &[
            "a ENTER! lock $A; a HDEL lock $A",
            "a READ! lock $A; b READ! lock $B; wait 2000; c READ! lock $C; wait 2000; a LEAVE! lock $A; b HDEL lock $B; c LEAVE! lock $C; wait 9000",
            r#"a EVAL "if redis.call('zcard',KEYS[1])<2 then redis.call('zadd',KEYS[1],1,ARGV[1]) end" 1 semaphore $A
           b EVAL "if redis.call('zcard',KEYS[1])<2 then redis.call('zadd',KEYS[1],1,ARGV[1]) end" 1 semaphore $B
           a ZREM semaphore $A"#,
        ],
    );
}

#[test]
fn helper_keys_are_not_locks() {
    assert_draw("", &[
        "a SET lock:7 $A NX PX 3000; a SETNX lock:7:owner ada; a SETNX lock-signal:7 1; a SETNX lockseq 0; a INCR lockseq
         a DEL lock:7:owner lock-signal:7 lockseq; a RELEASE! lock:7 $A",
        "a SETNX lock:7:version 0; a SET lock:7 $A NX PX 3000; a RELEASE! lock:7 $A",
        r#"a SET lock $A NX PX 3000
           a EVAL "if not redis.call('get',KEYS[2]) and redis.call('get',KEYS[1])==ARGV[1] then redis.call('del',KEYS[1]) redis.call('set',KEYS[2],1,'px',50) end" 2 lock gone:{lock} $A
           a DEL gone:{lock}"#,
    ]);
}

#[test]
fn each_key_may_count_its_own_fences() {
    let holds = "a SET lock:1 1 NX PX 3000; b SET lock:2 1 NX PX 3000; a RELEASE! lock:1 1";
    for count in ["a INCR fence:1", "a HINCRBY fences 1 1"] {
        assert_draw("", &[&format!("{count}; {holds}")]);
    }
}

#[test]
fn a_lock_may_be_meant_to_expire() {
    assert_draw(
        "",
        &[
            "a SET lock:daily 1 NX EX 60; b SET lock:daily 1 NX EX 60; wait 60000; b SET lock:daily 1 NX EX 60",
            "a SET lock $A NX PX 3000; a RELEASE! lock $A; a SET lock $B NX PX 3000; a SET lock $B IFEQ $B PX 500; wait 500",
        ],
    );
}

#[test]
fn redlock_is_held_by_a_majority() {
    assert_draw_on(five_nodes, "", &[
        "a@012 SET lock $A NX PX 3000; b@01234 SET lock $B NX PX 3000; a@01234 RELEASE! lock $A; wait 7000; b@01234 RELEASE! lock $B",
        "a@01234 SET lock $A NX PX 3000; test YARD.CLOCK ADVANCE 5000 NODE 0; test YARD.NODE KILL 4; test YARD.NODE START 4
         b@01234 SET lock $B NX PX 3000; b@04 RELEASE! lock $B; a@0123 RELEASE! lock $A",
        "a@0 SET lock $A NX PX 3000; b@1 SET lock $B NX PX 3000; a@0 RELEASE! lock $A; b@1 RELEASE! lock $B",
    ]);
}

#[test]
fn databases_do_not_share_locks() {
    assert_draw_on(
        frozen,
        "",
        &["a SET lock $A NX PX 3000; b SELECT 1; b SET lock x; b DEL lock; a RELEASE! lock $A"],
    );
}

#[test]
fn data_may_be_claimed_or_cached_under_a_locks_word() {
    assert_advise(
        "",
        &[
            "a HSETNX order:7 lock_version 0; b HSETNX order:7 lock_version 0",
            "a HSETNX settings:7 screen_lock on",
            "a HSETNX party:7 leader ada; b HSETNX party:7 leader bob; a HDEL party:7 leader",
            "a HSETNX room:7 seat ada; b HSETNX room:7 seat bob; a HDEL room:7 seat
             b HSETNX room:7 seat bob; b HDEL room:7 seat",
            "a SETNX config:lock_timeout 30",
            "a GET login:lock:42; a SET login:lock:42 2026-12-27T12:00:00Z EX 900; b DEL login:lock:42",
        ],
    );
    assert_advise(
        "blind-release racy-acquire",
        &[
            "a GET user:7:lock_status; a SET user:7:lock_status true EX 60; a DEL user:7:lock_status",
            "a GET shard:3:leader; a SET shard:3:leader 10.0.0.5:7000 EX 30; a DEL shard:3:leader",
        ],
    );
}

#[test]
fn a_test_may_play_a_stranger_or_a_rival() {
    assert_draw(
        "",
        &[
            "a SET lock $A NX PX 3000; b RELEASE! lock $B; a GET lock; wait 3000",
            "a ENTER! lock $A:1; b LEAVE! lock $A:2; a EXISTS lock",
            "a SET lock [$A] NX PX 3000; b SET lock [$B] PX 3000; a RELEASE! lock [$A]; b FLUSHDB",
        ],
    );
}

#[test]
fn locks_that_are_taken_together_or_sorted_are_in_no_cycle() {
    assert_draw(
        "",
        &[
            "a MSETEX 2 lock:a:1 $A lock:b:2 $A NX PX 3000; a RELEASE! lock:a:1 $A; a RELEASE! lock:b:2 $A
             b MSETEX 2 lock:b:2 $B lock:a:1 $B NX PX 3000; b RELEASE! lock:a:1 $B; b RELEASE! lock:b:2 $B",
            "a SET lock:sku:100 $A NX PX 3000; a SET lock:sku:apple $A NX PX 3000
             a RELEASE! lock:sku:apple $A; a RELEASE! lock:sku:100 $A
             b SET lock:sku:apple $B NX PX 3000; b SET lock:sku:f00dfeed1234 $B NX PX 3000
             b RELEASE! lock:sku:f00dfeed1234 $B; b RELEASE! lock:sku:apple $B",
        ],
    );
}

#[test]
fn a_refused_client_may_count_or_requeue_its_job() {
    let around = |held: &str, refused: &str| {
        format!(
            "a SET lock:job:1 $A NX PX 3000; a {held}; b SET lock:job:1 $B NX PX 3000; b {refused}
             b RELEASE! lock:job:1 $B; a RELEASE! lock:job:1 $A"
        )
    };
    assert_draw(
        "",
        &[
            &around("HINCRBY metrics ran 1", "HINCRBY metrics skipped 1"),
            &around("LPUSH jobs next", "LPUSH jobs again"),
            &around("SET worker:8 busy", "SET worker:9 idle"),
        ],
    );
}

#[test]
fn redlock_may_have_databases_for_its_nodes() {
    let cycle = |first: u8, second: u8, token: &str| {
        format!(
            "a SELECT {first}; b SELECT {second}; a SET lock:1 {token} NX PX 3000; b SET lock:1 {token} NX PX 3000
             a RELEASE! lock:1 {token}; b RELEASE! lock:1 {token};"
        )
    };
    super::assert_advise("", &[&(cycle(1, 2, "$A") + &cycle(2, 1, "$B"))]);
}

#[test]
fn a_job_may_be_taken_again_after_a_look_at_its_lock() {
    let take = r#"a RPUSH wait 1; a EVAL "redis.call('rpoplpush','wait','active') redis.call('set',KEYS[1],ARGV[1],'PX',3000)" 1 job:1:lock $A"#;
    let look = r#"b EVAL "return redis.call('exists',KEYS[1])" 1 job:1:lock"#;
    assert_advise("", &[&format!("{look}; {take}; {take}; a RELEASE! job:1:lock $A")]);
}

#[test]
fn a_key_that_lasts_as_long_as_its_queued_job_needs_no_lease() {
    let add = r#"a EVAL "if redis.call('set',KEYS[1],ARGV[1],'NX') then redis.call('lpush','wait',ARGV[1]) end" 1"#;
    assert_advise("no-expiry", &[&format!("{add} q:de:sync $A; b RELEASE! q:de:sync $A")]);
}

#[test]
fn a_library_may_tidy_up_after_a_refusal_and_retry_with_a_new_token() {
    let story = |pause_ms: u32| {
        format!(
            "a SET lock:1 $A NX PX 9000; b SET lock:1 $B NX PX 9000; b RELEASE! lock:1 $B
             a RELEASE! lock:1 $A; wait {pause_ms}; b SET lock:1 $C NX PX 9000; b RELEASE! lock:1 $C"
        )
    };
    assert_advise("", &[&story(200)]);
    assert_advise("not-held", &[&story(5000)]);
}

#[test]
fn a_waiter_that_looked_at_a_dead_holders_lock_is_not_that_holder() {
    let waits = "a SET lock:1 $A NX PX 3000; b SET lock:1 $B NX PX 3000; b GET lock:1; wait 3100";
    let wins = "b SET lock:1 $B NX PX 3000; b DEL lock:1";
    let pooled = "p SET lock:9 $C NX PX 3000; q RELEASE! lock:9 $C";
    for steps in [
        format!("{waits}; {wins}"),
        format!("{waits}; {wins}").replace("b ", "a "),
        format!("{pooled}; {}; {wins}", waits.replace("b GET", "c GET")),
        format!("a SET lock:1 $A NX PX 3000; b GET lock:1; wait 3100; b GET lock:1; {wins}"),
        "a SETNX lock 1700000000; b SETNX lock 1700000009; b GET lock; b GETSET lock 1700000009; b DEL lock".into(),
    ] {
        let rules = Story::told(&steps).rules();
        assert!(rules.contains("blind-release"), "{rules} in {steps}");
        for rule in ["double-hold", "lease-overrun", "stolen-release", "racy-release"] {
            assert!(!rules.contains(rule), "{rule} in {steps}");
        }
    }
}

#[test]
fn a_holder_whose_token_is_a_time_may_renew_while_others_wait() {
    let (own, next) = ("1700000000.518529", "1700000009.518777");
    let set_again = r#"EVAL "if redis.call('get',KEYS[1])==ARGV[1] then redis.call('set',KEYS[1],ARGV[1],'PX',9000) end" 1"#;
    assert_draw(
        "",
        &[&format!(
            "a SET lock:1 {own} NX PX 9000; a SET lock:1 {next} NX PX 9000; a GET lock:1
             a {set_again} lock:1 {own}; a RELEASE! lock:1 {own}"
        )],
    );
    let swaps = format!(
        "a SETNX lock:1 {own}; b SETNX lock:1 {next}; a WATCH lock:1; a GET lock:1
         a MULTI; a GETSET lock:1 {next}; a EXEC; a RELEASE! lock:1 {next}"
    );
    assert_draw("no-expiry", &[&swaps]);
}

#[test]
fn a_fair_lock_may_refuse_a_waiter_while_it_is_free() {
    let ask = r#"EVAL "if redis.call('exists',KEYS[1])==0 and redis.call('exists','turn')==0 or redis.call('hexists',KEYS[1],ARGV[1])==1 then redis.call('hset',KEYS[1],ARGV[1],1) redis.call('pexpire',KEYS[1],ARGV[2]) return end return 1" 1 lock:1"#;
    let steps = format!(
        "a {ask} $A 3000; a SET turn c; b {ask} $B 3000; a LEAVE! lock:1 $A; b {ask} $B 3000"
    );
    assert_advise("", &[&steps]);
}

#[test]
fn locks_that_one_script_takes_in_each_database_are_in_no_order() {
    let take = r#"EVAL "for _,key in ipairs(KEYS) do redis.call('set',key,ARGV[1],'NX','PX',3000) end" 2 lock:1 lock:2"#;
    let round = |[first, second]: [&str; 2], token: &str| {
        let release = |on| format!("{on} RELEASE! lock:1 {token}; {on} RELEASE! lock:2 {token};");
        format!("{first} {take} {token}; {second} {take} {token};")
            + &release(first)
            + &release(second)
    };
    let rounds = round(["a", "b"], "$A") + &round(["b", "a"], "$B");
    assert_advise("", &[&format!("a SELECT 1; b SELECT 2; {rounds}")]);
}

#[test]
fn a_scripts_bookkeeping_rests_on_no_earlier_read() {
    let queue = r#"EVAL "return redis.call('rpush',KEYS[1],ARGV[1])" 1 waiters:7 b"#;
    let held = "a SET lock:7 $A NX PX 3000; a LRANGE waiters:7 0 -1; a RELEASE! lock:7 $A";
    assert_advise("", &[&format!("a {queue}; {held}; a {queue}")]);
    assert_advise("unguarded-write", &[&format!("a {queue}; {held}; a RPUSH waiters:7 b")]);
}

#[test]
fn a_lock_that_ends_at_its_holders_deadline_is_not_surely_leaked() {
    let take = r#"EVAL "return redis.call('set',KEYS[1],ARGV[1],'NX','PXAT',ARGV[2])" 1"#;
    let mut story = Story::told("a SET lock:1 $A NX PX 3000; a RELEASE! lock:1 $A");
    let now = story.tell(r#"a EVAL "return redis.call('time')[1] * 1000" 0"#);
    let deadline = now[1..].trim_end().parse::<i64>().unwrap() + 3000;
    story.tell(&format!("a {take} lock:2 $B {deadline}; wait 4000"));
    assert_eq!(story.rules(), "");
    assert_eq!(story.report()["advice"][0]["rule"], "leaked-lock");
}
