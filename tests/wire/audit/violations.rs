//! What did go wrong, and what shows it.

use super::{Story, assert_advise, assert_draw, assert_draw_on, column, five_nodes};
use crate::rig::frozen;

#[test]
fn a_holder_that_comes_back_late_has_overrun() {
    assert_draw(
        "lease-overrun",
        &[
            "a SET lock $A NX PX 3000; wait 7000; b RELEASE! lock $A",
            "a SET lock $A NX PX 3000; wait 7000; a RENEW! lock $A; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; test YARD.EXPIRE lock; a DELEX lock IFEQ $A",
            "a SET lock $A NX PX 3000; wait 7000; a WATCH lock; a GET lock; a UNWATCH",
            "a ENTER! lock $A; wait 7000; b HEXISTS lock $A",
            "a ENTER! lock $A; wait 7000; a ENTER! lock $A; a LEAVE! lock $A; a LEAVE! lock $A",
            "a READ! lock $A; wait 7000; b READ! lock $B; a LEAVE! lock $A; b LEAVE! lock $B",
        ],
    );
    let mut story = Story::new(frozen());
    let fence = story.tell("a LOCK.ACQUIRE job 3000");
    story.tell(&format!("wait 7000; a LOCK.RELEASE job {}", &fence[1..]));
    let finding = story.finding("lease-overrun");
    assert!(finding["message"].as_str().unwrap().contains("4 s after"), "{finding:#}");
    assert_eq!((&finding["kind"], &finding["shown_by"]), (&"violation".into(), &"token".into()));
    assert_eq!(finding["induced_by"], "YARD.CLOCK ADVANCE 7000");
}

#[test]
fn where_every_release_begins_with_a_look_a_late_look_is_a_late_release() {
    assert_draw(
        "lease-overrun",
        &[
            "a SET lock $A NX PX 3000; a GET lock; a RELEASE! lock $A; a SET lock $B NX PX 3000; wait 7000; a GET lock",
            "a ENTER! lock $A; wait 7000; b EXISTS lock; a ENTER! lock $B; b EXISTS lock; a HEXISTS lock $B; a LEAVE! lock $B",
        ],
    );
    assert_draw(
        "double-hold lease-overrun",
        &[
            "a SET lock $A NX PX 3000; wait 4000; b SET lock $B NX PX 3000; a GET lock; b GET lock; b RELEASE! lock $B",
        ],
    );
}

#[test]
fn a_lock_that_is_checked_in_vain_and_never_released_draws_a_warning() {
    for (steps, warnings) in [
        ("a SET lock $A NX PX 3000; wait 7000; a GET lock", 1),
        ("a ENTER! lock $A; wait 7000; b EXISTS lock", 1),
        ("a SET lock $A NX PX 3000; a RELEASE! lock $B", 1),
        ("a SET lock $A NX PX 3000; a DELEX lock IFEQ $B", 1),
        ("a SET lock $A NX PX 3000; b RELEASE! lock $B; a RELEASE! lock $A", 0),
        ("a SET lock $A NX PX 3000; a GET lock; wait 7000", 0),
    ] {
        let report = Story::told(steps).report();
        let drawn = report["warnings"].as_array().unwrap().len();
        assert_eq!((&report["outcome"], drawn), (&"passed".into(), warnings), "{steps}");
    }
}

#[test]
fn an_overrun_with_a_successor_is_a_double_hold() {
    assert_draw("double-hold lease-overrun", &[
        "a SET lock $A NX PX 3000; wait 4000; b SET lock $B NX PX 3000; a RELEASE! lock $A; b RELEASE! lock $B",
        "a SET lock $A NX PX 3000; wait 4000; a SET lock $B NX PX 3000; a RELEASE! lock $B; a RELEASE! lock $A",
        "a ENTER! lock $A; wait 4000; b ENTER! lock $B; a HEXISTS lock $A; b LEAVE! lock $B",
        "a SET lock $A NX PX 3000; wait 4000; b SET lock $B NX PX 3000; a WATCH lock; a GET lock; a UNWATCH
         b WATCH lock; b GET lock; b MULTI; b DEL lock; b EXEC",
    ]);
}

#[test]
fn a_release_that_first_asks_whether_the_key_exists_is_no_attempt_to_take_it() {
    let overrun = "a ENTER! lock $A; wait 4000; b ENTER! lock $B";
    let release = r#"EVAL "if redis.call('exists',KEYS[1])==0 then return 1 end if redis.call('hexists',KEYS[1],ARGV[1])==0 then return nil end return redis.call('del',KEYS[1])" 1"#;
    let late = format!("{overrun}; a {release} lock $A; b {release} lock $B");
    assert_draw("double-hold lease-overrun", &[&late]);
    assert_draw("leaked-lock", &[&format!("{overrun}; a ENTER! lock $A; b {release} lock $B")]);
}

#[test]
fn a_lease_that_ends_between_get_and_del_costs_another_its_lock() {
    let story = Story::told(
        "a SET lock $A NX PX 3000; test YARD.FAULT ADD AFTER GET EXPIRE; a GET lock
         a SET lock $B NX PX 3000; a DEL lock",
    );
    assert_eq!(story.rules(), "double-hold lease-overrun racy-release stolen-release");
    let finding = story.finding("stolen-release");
    assert_eq!(finding["shown_by"], "token");
    assert!(finding["induced_by"].as_str().unwrap().contains("AFTER GET EXPIRE"));
    assert_eq!(
        column(&finding["events"], "action"),
        ["acquired", "checked", "expired", "acquired", "late"]
    );
}

#[test]
fn with_one_value_for_all_the_connection_shows_who_stole() {
    let story = Story::told(
        "a SET lock 111 NX PX 3000; wait 3000; b SET lock 111 NX PX 3000; wait 3000
         c SET lock 111 NX PX 3000; wait 1000; a DEL lock; wait 3000; b DEL lock; wait 3000; c DEL lock",
    );
    assert_eq!(
        story.rules(),
        "blind-release double-hold lease-overrun shared-token stolen-release"
    );
    let finding = story.finding("stolen-release");
    assert_eq!((&finding["shown_by"], &finding["count"]), (&"connection".into(), &1.into()));
    assert_eq!(story.finding("lease-overrun")["count"], 2);
}

#[test]
fn a_client_that_was_refused_must_not_touch_the_lock() {
    assert_draw(
        "blind-release stolen-release",
        &[
            "a SET lock $A NX PX 3000; b SET lock $B NX PX 3000; b DEL lock; a DEL lock",
            "a SET lock $A NX PX 3000; b DEL lock; a RELEASE! lock $A",
        ],
    );
    assert_draw(
        "blind-renewal stolen-release",
        &["a SET lock $A NX PX 3000; b MULTI; b SETNX lock $B; b EXPIRE lock 3; b EXEC"],
    );
    // Through a pool, the holder may release on the very connection that a waiter has used.
    assert_draw(
        "blind-release",
        &[
            "a SET lock $A NX PX 3000; b SET lock $B NX PX 3000; b DEL lock; b SET lock $B NX PX 3000; a DEL lock",
        ],
    );
}

#[test]
fn a_connection_shows_no_theft_once_there_is_a_sign_of_a_pool() {
    let overrun = "a SET lock $A NX PX 3000; wait 7000";
    for pooled in [
        "c DEL lock; b SET lock $B NX PX 3000; a DEL lock",
        "b SET lock $B NX PX 3000; a RENEW! lock $B; a DEL lock",
        "b SET lock $B NX PX 3000; a DEL lock; b SET lock $C NX PX 3000; c SET lock $B NX PX 3000; a SET lock $B NX PX 3000; b DEL lock",
    ] {
        let rules = Story::told(&format!("{overrun}; {pooled}")).rules();
        assert!(rules.contains("blind-release") && !rules.contains("stolen"), "{rules}: {pooled}");
    }
}

#[test]
fn two_who_saw_it_free_both_hold_it() {
    assert_draw(
        "double-hold racy-acquire",
        &[
            "a GET lock; b GET lock; a SET lock $A PX 3000; b SET lock $B PX 3000; b RELEASE! lock $B",
            "a EXISTS lock; b EXISTS lock; a SET lock $A PX 3000; b SET lock $B PX 3000",
        ],
    );
}

#[test]
fn a_failover_that_loses_the_lock_lets_two_hold_it() {
    let mut story =
        Story::told("test YARD.NODE LAG 0; a SET lock $A NX PX 3000; test YARD.NODE FAILOVER 0");
    assert_eq!(story.rules(), "");
    story.tell("b SET lock $B NX PX 3000; a2 RELEASE! lock $A; b RELEASE! lock $B");
    assert_eq!(story.rules(), "double-hold");
    assert_eq!(story.finding("double-hold")["induced_by"], "YARD.NODE FAILOVER 0");
}

#[test]
fn a_failover_that_keeps_the_lock_draws_nothing() {
    assert_draw(
        "",
        &[
            "a SET lock $A NX PX 3000; test YARD.NODE LAG 0; test YARD.NODE FAILOVER 0; b RELEASE! lock $A",
        ],
    );
    assert_draw_on(
        five_nodes,
        "",
        &["a@1 SET lock $A NX PX 3000; test YARD.NODE KILL 1; test YARD.NODE FAILOVER 1
         wait 2000; b@1 RENEW! lock $A; wait 2000; b@1 RELEASE! lock $A"],
    );
}

#[test]
fn redlock_is_granted_twice_once_a_node_forgets() {
    assert_draw_on(five_nodes, "double-hold", &[
        "a@012 SET lock $A NX PX 3000; test YARD.NODE KILL 2; test YARD.NODE START 2; b@01234 SET lock $B NX PX 3000",
        "a@012 SET lock $A NX PX 3000; wait 10; test YARD.CLOCK ADVANCE 3000 NODE 2; b@01234 SET lock $B NX PX 3000
         a@0134 RELEASE! lock $A; b@01234 RELEASE! lock $B",
    ]);
    assert_draw_on(
        five_nodes,
        "double-hold lease-overrun",
        &[
            "a@01234 SET lock $A NX PX 3000; wait 7000; b@01234 SET lock $B NX PX 3000; a@01234 RELEASE! lock $A",
        ],
    );
}

#[test]
fn a_late_holders_check_counts_though_a_waiter_shared_its_connection() {
    let steps = "a SET lock:1 $A NX PX 3000; a SET lock:1 $B NX PX 3000; wait 2990; a GET lock:1
                 wait 20; a SET lock:1 $B NX PX 3000; a DEL lock:1";
    assert_draw("double-hold lease-overrun racy-release stolen-release", &[steps]);
}

#[test]
fn a_token_that_is_the_time_of_its_take_names_a_late_holder() {
    let steps = "a SET lock:1 1700000000.518529 NX PX 3000; wait 3100
                 b SET lock:1 1700000003.618521 NX PX 3000; a SET lock:1 1700000000.518529 PX 3000";
    assert_draw("blind-renewal double-hold lease-overrun stolen-release", &[steps]);
}

#[test]
fn a_client_that_has_been_refused_since_is_no_late_holder() {
    let steps = "a SET lock:1 $A NX PX 3000; wait 3100; b SET lock:1 $B NX PX 3000
                 a SET lock:1 $C NX PX 3000; a GET lock:1
                 b WATCH lock:1; b GET lock:1; b MULTI; b DEL lock:1; b EXEC";
    assert_draw("leaked-lock", &[steps]);
}

#[test]
fn a_leader_that_asks_whether_it_still_leads_may_have_stepped_down() {
    let steps = "a SET leader:beat $A NX PX 3000; wait 3100; b SET leader:beat $B NX PX 3000
                 a RENEW! leader:beat $A; b RELEASE! leader:beat $B";
    assert_advise("double-hold lease-overrun", &[steps]);
    assert_draw("", &[&format!("t YARD.AUDIT EXPECT lease-overrun; {steps}; t YARD.AUDIT CHECK")]);
}
