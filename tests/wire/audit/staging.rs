//! What a test, its fixtures and its helpers do to a lock, where a package says that they did it.

use super::callers::{app, by, test};
use super::{Story, assert_advise, assert_draw};
use crate::rig::OK;

#[test]
fn what_a_test_does_to_the_applications_lock_is_left_alone() {
    let (take, release) = (app(1, "SET lock:1 $A NX PX 3000"), app(1, "RELEASE! lock:1 $A"));
    let tear_down = by("main setup - 1", "DEL lock:1");
    assert_advise(
        "",
        &[
            &[&*take, &tear_down].concat(),
            &[&*take, &by("main setup - 1", "DEL lock:2"), &by("main", "DEL lock:1")].concat(),
            &[&*take, &test("GET lock:1; DEL lock:1"), &release].concat(),
            &[&*take, &test("SET lock:1 rival"), &release, &tear_down].concat(),
            &[&*take, &test("EXPIRE lock:1 60; PERSIST lock:1"), &release].concat(),
            &[&*test("SETNX lock:1 1"), &take, &test("DEL lock:1"), &take, &release].concat(),
            &[&*test("SET lock:1 rival NX PX 3000"), &take, "wait 4000;", &take, &release].concat(),
            &[&*by("main setup - 1", "SETNX lock:1 1"), &tear_down].concat(),
        ],
    );
    assert_advise("leaked-lock", &[&[&*take, &release, &take, &tear_down].concat()]);
}

#[test]
fn a_lock_that_only_the_tests_body_uses_is_audited() {
    let body = test("SETNX lock:1 $A; DEL lock:1");
    let elsewhere = app(1, "SET lock:2 $B NX PX 3000; RELEASE! lock:2 $B");
    assert_draw(
        "blind-release no-expiry",
        &[&body, &format!("{elsewhere} t YARD.TEST BEGIN next; {body}")],
    );
    let expecting =
        format!("t YARD.AUDIT EXPECT no-expiry; {elsewhere}{}", test("SETNX lock:1 $A"));
    assert_eq!(Story::told(&expecting).tell("t YARD.TEST END EXPLAIN"), OK);
}

#[test]
fn a_test_may_delete_a_lock_that_it_had_a_library_take() {
    let story = |method: &str| {
        by("main test - 1 Lock.acquire", "SET lock:1 $A NX PX 3000")
            + &by(&format!("main test - 2 {method}"), "DEL lock:1")
    };
    assert_draw("", &[&story("Redis.delete"), &story("Jedis.del"), &story("Redis.unlink")]);
    assert_draw("blind-release", &[&story("Lock.release"), &story("RedisLock.delete")]);
}

#[test]
fn a_lock_that_the_test_finds_free_and_then_plants_is_no_racy_take() {
    let plant = "GET lock:1; SET lock:1 $A PX 3000";
    let without_a_package = "t GET lock:1; t SET lock:1 $A PX 3000; p SET lock:1 $B NX PX 3000";
    assert_advise("", &[&(test(plant) + &app(1, "EXISTS lock:1")), without_a_package]);
    assert_draw("racy-acquire", &[&test(plant)]);
}

#[test]
fn a_helper_is_left_alone_only_on_a_lock_that_other_code_uses() {
    let helper = by("main helper 1 1", "SETNX lock:1 rival; DEL lock:1");
    assert_advise("", &[&(app(2, "SET lock:1 $A NX PX 3000; RELEASE! lock:1 $A") + &helper)]);
    assert_draw("blind-release no-expiry", &[&helper]);
}

#[test]
fn a_test_may_call_acquire_and_let_the_lease_end() {
    let left_by = |methods: &str| {
        app(1, "SET lock:1 $A NX PX 3000; RELEASE! lock:1 $A")
            + &by(&format!("main app 2 1 {methods}"), "SET lock:1 $B NX PX 3000")
            + "wait 4000;"
    };
    let overrun_by = |methods: &str, releasing_call: u8| {
        left_by(methods)
            + &by("rival app 1 1", "SET lock:1 $C NX PX 3000; RELEASE! lock:1 $C")
            + &app(releasing_call, "RELEASE! lock:1 $B")
    };
    for steps in [overrun_by("Redis.set Seats.hold", 3), overrun_by("Redis.set withLock", 2)] {
        assert_advise("double-hold lease-overrun", &[&steps]);
    }
    assert_draw("leaked-lock", &[&left_by("Redis.set withLock")]);
    for methods in ["Redis.set Mutex.acquire", "Redis.set Store.add Mutex.attempt Mutex.acquire"] {
        assert_advise("leaked-lock", &[&left_by(methods)]);
        assert_advise("double-hold lease-overrun", &[&overrun_by(methods, 2)]);
    }
    for methods in ["Redis.set Mutex.acquire Shop.sell", "Lock.acquire sell"] {
        assert_draw("leaked-lock", &[&left_by(methods)]);
        assert_draw("double-hold lease-overrun", &[&overrun_by(methods, 2)]);
    }
}

#[test]
fn a_refusal_by_a_rival_that_the_test_planted_counts() {
    let update = |left: u8| format!("GET stock:7; SET stock:7 {left}");
    let guarded =
        format!("SET lock:stock:7 $A NX PX 3000; {}; RELEASE! lock:stock:7 $A", update(9));
    for plant in ["SET lock:stock:7 rival", "SET lock:stock:7 rival NX PX 3000"] {
        let steps = test("SET stock:7 10")
            + &app(1, &guarded)
            + &test(plant)
            + &app(2, &format!("SET lock:stock:7 $B NX PX 3000; {}", update(8)));
        assert_eq!(Story::told(&steps).finding("ignored-refusal")["shown_by"], "thread");
    }
}

#[test]
fn a_lock_that_is_released_only_when_the_test_calls_for_it_may_be_kept() {
    let hold = |call: u8, seat: u8| app(call, &format!("SET lock:{seat} $A NX PX 3000"));
    let booked = hold(1, 1) + &app(2, "RELEASE! lock:1 $A") + &hold(3, 2) + "wait 4000";
    assert_advise("leaked-lock", &[&booked]);
}

#[test]
fn a_test_may_check_that_a_stranger_cannot_release() {
    let story = |releasing_call: u8| {
        app(1, "SET lock:1 $A NX PX 3000")
            + &app(releasing_call, "RELEASE! lock:1 $B")
            + &app(3, "SET lock:1 $C NX PX 3000")
            + "wait 4000"
    };
    assert_advise("failed-release", &[&story(2)]);
    assert_draw("failed-release", &[&story(1)]);
}

#[test]
fn a_test_may_stage_a_loss_by_cutting_the_lease_short() {
    let cut = app(1, "SET lock:1 $A NX PX 3000") + &test("PEXPIRE lock:1 100");
    let lost = format!("{cut} wait 200; {}", by("two app 1 1", "SET lock:1 $B NX PX 3000"));
    assert_advise("double-hold lease-overrun", &[&(lost.clone() + &app(1, "RENEW! lock:1 $A"))]);
    assert_draw("blind-release stolen-release", &[&(lost + &app(1, "DEL lock:1"))]);
    assert_draw("", &[&(cut + &app(1, "RENEW! lock:1 $A; RELEASE! lock:1 $A"))]);
}
