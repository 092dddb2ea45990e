//! What the auditor makes of threads, calls and methods. All go through one connection, or hop
//! between several, as they do behind a pool.

use super::{Story, assert_advise, assert_draw, column};
use crate::rig::{OK, eventually, frozen};

/// Shows that connections are shared.
const POOL: &str = "p SET lock:9 $C NX PX 3000; q RELEASE! lock:9 $C";
const LOCK: &str = "SET lock:stock:7 $A NX PX 3000";
const UNLOCK: &str = "RELEASE! lock:stock:7 $A";

/// The steps, each sent on the connection `p` by this caller.
pub fn by(caller: &str, steps: &str) -> String {
    steps.split(';').map(|step| format!("p [{caller}] {}; ", step.trim())).collect()
}

pub fn app(call: u8, steps: &str) -> String {
    by(&format!("main app {call} 1"), steps)
}

pub fn test(steps: &str) -> String {
    by("main test - 1", steps)
}

fn guarded_update(call: u8) -> String {
    app(call, &format!("{LOCK}; GET stock:7; SET stock:7 {}; {UNLOCK}", 100 - call))
}

/// The test's seed, and then these.
fn seeded(parts: &[&str]) -> String {
    test("SET stock:7 100") + &parts.concat()
}

#[test]
fn a_late_plain_delete_behind_a_pool_is_a_theft() {
    let late = format!(
        "{POOL}; p [one] SET lock:1 $A NX PX 3000; wait 4000; p [two] SET lock:1 $B NX PX 3000"
    );
    let story = Story::told(&format!("{late}; p [one] DEL lock:1"));
    assert_eq!(story.rules(), "blind-release double-hold lease-overrun stolen-release");
    assert_eq!(story.finding("stolen-release")["shown_by"], "thread");
    assert_draw("blind-release leaked-lock", &[&format!("{late}; q [two] DEL lock:1")]);
}

#[test]
fn an_update_is_lost_among_more_readers_than_are_remembered() {
    let story = |readers: &[&str]| {
        let mut steps = seeded(&[]);
        steps.extend(readers.iter().map(|thread| by(&format!("{thread} app 1 1"), "GET stock:7")));
        for (thread, token) in [("one", "$A"), ("two", "$B")] {
            let write = format!("{LOCK}; SET stock:7 99; {UNLOCK}").replace("$A", token);
            steps += &by(&format!("{thread} app 1 1"), &write);
        }
        steps
    };
    assert_draw(
        "lost-update unguarded-write",
        &[&story(&["one", "two", "c", "d", "e", "f", "g", "h"])],
    );
    assert_draw("", &[&story(&["c", "d"]), &story(&["c", "d", "c", "d", "c", "d"])]);
}

#[test]
fn a_refused_threads_plain_delete_is_a_theft() {
    assert_draw(
        "blind-release stolen-release",
        &[
            "p [one] SET lock:1 $A NX PX 3000; p [two] SET lock:1 $B NX PX 3000; p [two] DEL lock:1",
            &(test("SET lock:1 rival NX PX 3000")
                + &app(1, "SET lock:1 $B NX PX 3000; DEL lock:1")),
        ],
    );
}

#[test]
fn a_release_on_another_thread_is_no_theft() {
    assert_draw(
        "blind-release",
        &[
            "p [one] SET lock:1 $A NX PX 3000; q [two] DEL lock:1; q [two] SET lock:1 $B NX PX 3000; p [one] DEL lock:1",
            "p [one app 1 1] SET lock:1 $A NX PX 3000; q [two app 1 1] SET lock:1 $B NX PX 3000; q [two app 2 1] DEL lock:1",
            "p [one] SET lock:1 $A NX PX 3000; q [two] SET lock:1 $B NX PX 3000; q [one] DEL lock:1",
            &[
                app(1, "SET lock:1 $A NX PX 3000"),
                app(2, "SET lock:1 $B NX PX 3000"),
                app(3, "DEL lock:1"),
            ]
            .concat(),
        ],
    );
}

/// Takes two locks, each with a token of its own, and releases them.
fn nested(call: u8, method: &str, outer: &str, inner: &str) -> String {
    by(
        &format!("main app {call} 1 {method}"),
        &format!("SET {outer} $A NX PX 3000; SET {inner} $B NX PX 3000"),
    ) + &app(call, &format!("RELEASE! {inner} $B; RELEASE! {outer} $A"))
}

fn opposite(method: &str) -> String {
    format!(
        "{POOL}; {}{}",
        nested(1, method, "lock:a:1", "lock:b:2"),
        nested(2, method, "lock:b:2", "lock:a:1")
    )
}

#[test]
fn opposite_orders_in_one_call_are_a_finding_if_the_take_waits() {
    assert_draw("lock-order", &[&opposite("Lock.acquire")]);
    assert_advise("lock-order", &[&opposite("Redis.set Locks.acquire")]);
    let with_one_token = |method: &str| {
        let (there, back) =
            (nested(1, method, "lock:a:1", "lock:b:2"), nested(2, method, "lock:b:2", "lock:a:1"));
        there.replace("$B", "$A") + &back.replace("$A", "$B")
    };
    assert_draw("lock-order", &[&with_one_token("Redis.set Locks.acquire")]);
    assert_advise("lock-order", &[&with_one_token("Redis.set Shards.survey")]);
    let unsampled = by(
        "main",
        "SET lock:a:1 $A NX PX 3000; SET lock:b:2 $A NX PX 3000; RELEASE! lock:b:2 $A; RELEASE! lock:a:1 $A",
    );
    assert_advise("", &[&opposite("Lock.tryLock"), &(opposite("Lock.tryLock") + &unsampled)]);
}

#[test]
fn threads_that_wait_for_each_other_are_a_deadlock() {
    let ask = "p [one] SET lock:b:2 $C NX PX 3000; p [two] SET lock:a:1 $C NX PX 3000; wait 100";
    let steps = format!(
        "p [one] SET lock:a:1 $A NX PX 3000; p [two] SET lock:b:2 $B NX PX 3000; {ask}; {ask}"
    );
    assert_draw("deadlock", &[&steps]);
    assert_draw("", &[&steps.replace("[two]", "[one]")]);
}

#[test]
fn an_update_that_one_call_leaves_uncovered_is_a_finding() {
    let random_key = |call, key: &str| {
        app(
            call,
            &format!(
                "SET lock:stock:7:{key} $A NX PX 3000; GET stock:7; SET stock:7 {call}; RELEASE! lock:stock:7:{key} $A"
            ),
        )
    };
    let stories = [
        (
            seeded(&[&app(1, &format!("GET stock:7; {LOCK}; SET stock:7 9; {UNLOCK}"))]),
            "before lock:stock:7 is taken",
        ),
        (
            seeded(&[&app(
                1,
                &format!("{LOCK}; GET stock:7; {UNLOCK}; MULTI; SET stock:7 9; EXEC"),
            )]),
            "after that hold has ended",
        ),
        (seeded(&[&guarded_update(1), &app(2, "GET stock:7; SET stock:7 9")]), "with no lock"),
        (seeded(&[&random_key(1, "$B"), &random_key(2, "$C")]), "keep no one out"),
    ];
    for (steps, words) in stories {
        let mut story = Story::told(&format!("t YARD.TEST BEGIN sells; {steps}"));
        let explanation = story.tell("t YARD.TEST END EXPLAIN");
        assert!(explanation.contains("hazard unguarded-write on stock:7, in sells"), "{steps}");
        assert!(explanation.contains(words), "{explanation}");
        assert_eq!(story.rules(), "unguarded-write");
    }
}

#[test]
fn a_path_with_no_lock_is_a_finding_once_a_later_test_shows_the_guard() {
    let mut story = Story::told(&format!(
        "t YARD.TEST BEGIN first; {}",
        seeded(&[&app(1, "GET stock:7; SET stock:7 9")])
    ));
    assert_eq!(story.tell("t YARD.TEST END EXPLAIN"), OK);
    story.tell(&format!("t YARD.TEST BEGIN second; {}", guarded_update(2)));
    assert_eq!(story.tell("t YARD.TEST END EXPLAIN"), OK);
    assert_eq!(story.finding("unguarded-write")["tests"][0], "first");
}

#[test]
fn what_only_looks_like_an_uncovered_update_is_no_finding() {
    let (lock, unlock) = (app(1, LOCK), app(1, UNLOCK));
    assert_advise(
        "",
        &[
            &seeded(&[&guarded_update(1), &test("GET stock:7; SET stock:7 50")]),
            &seeded(&[&guarded_update(1), &app(2, "GET stock:7"), &app(3, "SET stock:7 50")]),
            &seeded(&[
                &guarded_update(1),
                &by("main app 2 1 Redis.get seed_more", "GET stock:7; SET stock:7 50"),
            ]),
            &seeded(&[
                &guarded_update(1),
                &test("GET stock:7"),
                &app(2, &format!("{LOCK}; SET stock:7 5; {UNLOCK}")),
            ]),
            &seeded(&[&lock, &by("child app 1 1", "GET stock:7; SET stock:7 9"), &unlock]),
            &seeded(&[
                &app(1, "GET stock:7"),
                &lock,
                &by("child app 1 1", "GET stock:7"),
                &app(1, "SET stock:7 9"),
                &unlock,
            ]),
        ],
    );
    let round = |value| app(1, &format!("{LOCK}; SET stock:7 {value}; {UNLOCK}; GET stock:7"));
    let under_an_order = app(
        1,
        "SET lock:order:3 $A NX PX 3000; GET stock:7; SET stock:7 9; RELEASE! lock:order:3 $A",
    );
    assert_advise(
        "unguarded-write",
        &[
            &seeded(&[&round(1), &round(2)]),
            &seeded(&[&under_an_order, &app(2, "GET stock:7; SET stock:7 8")]),
        ],
    );
}

#[test]
fn two_threads_that_read_and_then_write_lose_an_update() {
    let steps = |second_call| {
        seeded(&[
            POOL,
            ";",
            &app(1, &format!("{LOCK}; GET stock:7")),
            &by("two app 1 1", "GET stock:7"),
            &app(1, "SET stock:7 99"),
            &by(&format!("two app {second_call} 1"), "SET stock:7 105"),
            &app(1, UNLOCK),
        ])
    };
    assert_eq!(Story::told(&steps(1)).finding("lost-update")["shown_by"], "thread");
    assert_draw("", &[&steps(2)]);
}

#[test]
fn work_in_the_call_that_was_refused_is_a_finding() {
    let refused = "SET lock:stock:7 $B NX PX 3000";
    let story = |between: &str, work: &str| {
        seeded(&[&guarded_update(1), &by("holder app 1 1", LOCK), &app(2, refused), between, work])
    };
    let work = app(2, "GET stock:7; SET stock:7 9");
    assert_draw("ignored-refusal", &[&story("", &work)]);
    let won_on_a_timer = by("holder", UNLOCK) + &by("-", "SET lock:stock:7 $C NX PX 3000");
    assert_draw(
        "",
        &[
            &story(&won_on_a_timer, &work),
            &story(
                &test("SET stock:7:refusals 0"),
                &app(2, "GET stock:7:refusals; SET stock:7:refusals 1"),
            ),
        ],
    );
}

#[test]
fn a_lock_is_known_by_the_method_that_took_it() {
    let cycle = |methods: &str, key: &str| {
        by(&format!("main app 1 1 {methods}"), &format!("SET {key} 1 NX PX 3000"))
            + &app(1, &format!("DEL {key}"))
    };
    let racy = by("main app 1 1 Redis.set acquire_lock", "GET order:7; SET order:7 $A PX 3000");
    assert_draw(
        "blind-release",
        &[&cycle("Redis.set Jobs.tryLock", "order:7"), &cycle("Mutex.Lock", "cache:page")],
    );
    assert_draw("racy-acquire", &[&racy]);
    assert_eq!(Story::told(&racy).report()["patterns"][0]["recognised_by"], "method");
    for steps in [
        cycle("Redis.set RateLimiter.tryAcquire", "order:7"),
        cycle("Redis.set Locks.acquire", "dedupe:7"),
        cycle("Redis.set Locks.acquire", "order:7:owner"),
        cycle("Redis.set Orders.place Locks.withLock", "order:7"),
        by("main app 1 1 Redis.setnx Cards.lock", "SETNX card:7:frozen 1"),
    ] {
        assert_eq!(Story::told(&steps).report()["outcome"], "no-locks", "{steps}");
    }
}

#[test]
fn a_lease_that_ran_out_only_just_is_advice_where_stacks_were_sampled() {
    let overrun = |caller: &str| {
        let mut story = Story::new(frozen());
        story.tell(&format!("p {caller}SET lock:1 $A NX PX 70; t YARD.CLOCK RESUME"));
        eventually(|| story.tell("t DBSIZE") == ":0\r\n");
        story.tell("t YARD.CLOCK FREEZE; p RELEASE! lock:1 $A");
        let report = story.report();
        let entry = report["findings"].get(0).unwrap_or(&report["advice"][0]);
        let events = entry["events"].as_array().unwrap();
        let [ended, returned] = [1, 2].map(|step| events[step]["at_ms"].as_i64().unwrap());
        (column(&report["findings"], "rule") == ["lease-overrun"], returned - ended)
    };
    let (is_finding, late_ms) = overrun("[main app 1 1] ");
    assert_eq!(is_finding, late_ms > 10);
    assert!(overrun("").0);
    assert_draw(
        "lease-overrun",
        &["p [main app 1 1] SET lock:1 $A NX PX 70; wait 71; p RELEASE! lock:1 $A"],
    );
}

#[test]
fn work_in_the_call_that_was_told_of_its_loss_is_a_finding() {
    let story = |renewer: &str, value: &str| {
        seeded(&[
            POOL,
            ";",
            &app(1, &format!("{LOCK}; SET stock:7 half")),
            "wait 4000;",
            &by(renewer, "RENEW! lock:stock:7 $A"),
            &app(1, &format!("SET stock:7 {value}; {UNLOCK}")),
        ])
    };
    assert_draw("ignored-loss lease-overrun", &[&story("main app 1 1", "whole")]);
    assert_draw(
        "lease-overrun",
        &[
            &story("main app 1 1", "aborted"),
            &story("watchdog app 1 1", "whole"),
            &story("- library - 0", "whole"),
        ],
    );
}

#[test]
fn a_cache_and_a_field_that_no_holder_writes_draw_only_advice() {
    let refresh = |write: &str| {
        test("SET stock:7 old") + &app(1, &format!("GET stock:7; {LOCK}; {write}; {UNLOCK}"))
    };
    let update = |field: &str| {
        test("HSET stock:7 left 10 name nut")
            + &app(1, &format!("{LOCK}; HGET stock:7 left; HSET stock:7 left 9; {UNLOCK}"))
            + &app(2, &format!("HGET stock:7 {field}; HSET stock:7 {field} 10"))
    };
    assert_advise("unguarded-write", &[&refresh("SET stock:7 new EX 60"), &update("name")]);
    assert_draw(
        "unguarded-write",
        &[&refresh("SET stock:7 new"), &refresh("SET stock:7 9 EX 60"), &update("left")],
    );
}

#[test]
fn a_count_that_starts_after_the_unlock_is_a_finding_and_a_filled_cache_is_advice() {
    let late = |write: &str| app(1, &format!("{LOCK}; GET stock:7; {UNLOCK}; {write}"));
    assert_draw("unguarded-write", &[&late("SET stock:7 1")]);
    assert_advise("unguarded-write", &[&late("SET stock:7 1 EX 60"), &late("SET stock:7 42")]);
}

#[test]
fn a_lock_with_no_id_surely_guards_only_the_data_that_it_is_named_after() {
    let story = |lock: &str| {
        let update = |left: u8| format!("GET shop:stock:7; SET shop:stock:7 {left}");
        let guarded = format!("SET {lock} $A NX PX 3000; {}; RELEASE! {lock} $A", update(9));
        test("SET shop:stock:7 10") + &app(1, &guarded) + &app(2, &update(8))
    };
    let named = ["shop:lock", "shop:lock:stock", "lock:stocks"].map(story);
    assert_draw("unguarded-write", &named.each_ref().map(String::as_str));
    assert_advise("unguarded-write", &[&story("shop:lock:cleaning")]);
}

#[test]
fn a_write_after_a_read_that_showed_no_value_is_advice() {
    let late = app(1, &format!("{LOCK}; EXISTS stock:7; {UNLOCK}; SET stock:7 9"));
    assert_advise("unguarded-write", &[&seeded(&[&late])]);
}

#[test]
fn a_helpers_update_of_the_applications_data_is_advice() {
    let helper = |call: u8, steps: &str| by(&format!("main helper {call} 1"), steps);
    let top_up = helper(2, "GET stock:7; SET stock:7 200");
    assert_advise("unguarded-write", &[&seeded(&[&guarded_update(1), &top_up])]);
    // Here the file of tests holds the code under test too.
    let own = helper(1, &format!("{LOCK}; GET stock:7; SET stock:7 99; {UNLOCK}"));
    assert_draw("unguarded-write", &[&seeded(&[&own, &top_up])]);
}

#[test]
fn the_application_may_write_back_the_value_that_the_test_seeded() {
    let refund = app(2, "GET stock:7; SET stock:7 100");
    assert_draw("unguarded-write", &[&seeded(&[&guarded_update(1), &refund])]);
}

#[test]
fn a_value_that_one_call_caches_and_another_deletes_is_no_lock() {
    let story = |deleter| {
        app(1, "GET door:12:lock; SET door:12:lock shut EX 30") + &app(deleter, "DEL door:12:lock")
    };
    assert_eq!(Story::told(&story(2)).rules(), "");
    assert_draw("blind-release racy-acquire", &[&story(1)]);
}

#[test]
fn an_update_under_a_read_lock_is_told_to_take_the_write_lock() {
    let under = |call: u8, take: &str| {
        let update = format!("GET stock:7; SET stock:7 {call}");
        app(call, &format!("{take} lock:stock:7 $A; {update}; LEAVE! lock:stock:7 $A"))
    };
    let story = Story::told(&seeded(&[&under(1, "ENTER!"), &under(2, "READ!")]));
    let fix = story.finding("unguarded-write")["fix"].to_string();
    assert!(fix.contains("Take the write lock"), "{fix}");
}

#[test]
fn a_crowd_does_not_hide_an_update_with_no_lock() {
    let all = |step: &str| -> String {
        (0..20).map(|thread| by(&format!("t{thread} app 1 1"), step)).collect()
    };
    let steps = seeded(&[&guarded_update(1), &all("GET stock:7"), &all("SET stock:7 98")]);
    assert_eq!(Story::told(&steps).finding("unguarded-write")["count"], 20);
}

#[test]
fn a_waiters_look_is_not_the_holders_check() {
    let (take, look) = ("SET lock:1 $A NX PX 3000", "SET lock:1 $B NX PX 3000; GET lock:1");
    let story = |check: &str| {
        by("one app 1 8", take)
            + check
            + &by("two app 1 9", look)
            + &by("one app 1 17", "DEL lock:1")
    };
    assert_draw("blind-release", &[&story("")]);
    let racy = Story::told(&story(&by("one app 1 16", "GET lock:1"))).finding("racy-release");
    assert!(racy["sites_message"].to_string().contains("checked at Shop.java:16"), "{racy}");
}

#[test]
fn a_leader_that_is_refused_its_own_lock_steals_nothing() {
    let ask = "SET lock:leader $A NX PX 3000";
    let steps = app(1, ask) + &app(2, &format!("{ask}; DEL lock:leader"));
    assert_draw("blind-release", &[&steps]);
}

#[test]
fn a_take_may_tidy_up_after_its_own_failed_attempt() {
    let story = |method: &str| {
        app(1, "SET lock:1 $A NX PX 3000")
            + &by(&format!("two app 1 1 {method}"), "SET lock:1 $B NX PX 3000; RELEASE! lock:1 $B")
            + &app(1, "RELEASE! lock:1 $A")
    };
    assert_advise("", &[&story("Redlock.acquire")]);
    assert_advise("not-held", &[&story("Redis.eval")]);
}

#[test]
fn each_test_that_shows_a_whole_cycle_draws_it() {
    let mut story = Story::told(POOL);
    let mut verdict = |steps: &str| {
        story.tell(&format!("t YARD.TEST BEGIN moves; {steps} t YARD.TEST END EXPLAIN"))
    };
    let there = nested(1, "Lock.acquire", "lock:a:1", "lock:b:2");
    let back = nested(2, "Lock.acquire", "lock:b:2", "lock:a:1");
    let expected = format!("t YARD.AUDIT EXPECT lock-order; {there}{back}");
    assert_eq!([verdict(&expected), verdict(&expected), verdict(&there), verdict(&back)], [OK; 4]);
    assert!(verdict(&(there + &back)).contains("hazard lock-order"));
}

#[test]
fn a_refusal_is_ignored_though_the_take_tidied_up_after_it() {
    let attempt = "SET lock:stock:7 $B NX PX 3000; RELEASE! lock:stock:7 $B";
    let steps = seeded(&[
        &guarded_update(1),
        &by("rival app 1 1", LOCK),
        &by("main app 2 1 Mutex.Lock", attempt),
        &app(2, "GET stock:7; SET stock:7 9"),
        &by("rival app 1 1", UNLOCK),
    ]);
    assert_draw("ignored-refusal", &[&steps]);
}

#[test]
fn a_renewal_that_sets_the_lock_again_is_an_overrun_and_no_leak() {
    let story = |call, method: &str| {
        let again = by(&format!("main app {call} 1 {method}"), LOCK);
        format!("{} wait 4000; {again}{}", app(1, LOCK), app(call, UNLOCK))
    };
    assert_draw("lease-overrun", &[&story(1, "Mutex.Extend")]);
    assert_draw(
        "leaked-lock",
        &[&story(1, "Mutex.Lock"), &story(1, "Redis.set tick"), &story(2, "Mutex.Extend")],
    );
}

#[test]
fn a_refused_calls_read_is_not_the_check_of_anothers_release() {
    let refused = app(2, "SET lock:1 $B NX PX 3000; GET lock:1");
    let steps = app(1, "SET lock:1 $A NX PX 3000") + &refused + &by("worker app 1 1", "DEL lock:1");
    assert_draw("blind-release", &[&steps]);
}

#[test]
fn a_write_after_a_miss_in_a_transaction_is_no_update() {
    let first_write = app(2, "MULTI; GET stock:8; EXEC; SET stock:8 5");
    assert_advise("", &[&seeded(&[&guarded_update(1), &first_write])]);
}

#[test]
fn a_cached_record_is_no_lock_though_it_is_called_a_lease() {
    let story = |seconds: u32, clearing_call| {
        let fill = format!("GET lease:1; SET lease:1 '{{rent:900}}' NX EX {seconds}; GET lease:1");
        Story::told(&(app(1, &fill) + &app(clearing_call, "DEL lease:1"))).rules()
    };
    assert_eq!([story(60, 2), story(300, 1)], ["", ""]);
    let elect = "SET svc:leader '{node:1}' NX EX 10";
    assert_advise("blind-release", &[&(app(1, elect) + &app(2, "DEL svc:leader"))]);
    let rival = by("rival app 1 1", &elect.replace(":1", ":2"));
    assert_advise("blind-release", &[&(app(1, elect) + &rival + &app(2, "DEL svc:leader"))]);
    let renewed = app(1, elect) + &app(2, "PEXPIRE svc:leader 20000; DEL svc:leader");
    assert_draw("blind-release blind-renewal", &[&renewed]);
    assert_eq!(story(60, 1), "racy-release");
}

#[test]
fn a_lock_that_an_earlier_test_left_covers_only_data_that_it_is_named_after() {
    let rules = |left: &str| {
        let update = seeded(&[&guarded_update(2), &app(3, "GET stock:7; SET stock:7 9")]);
        let first = app(1, &format!("SET {left} $B NX PX 3000"));
        Story::told(&format!("t YARD.TEST BEGIN first; {first} t YARD.TEST BEGIN second; {update}"))
            .rules()
    };
    assert_eq!([rules("lock:mail"), rules("lock:stock")], ["unguarded-write", ""]);
}

#[test]
fn a_take_that_the_outer_holder_does_not_await_is_only_advice() {
    let takes = "SET lock:a:1 $A NX PX 3000; SET lock:b:2 $B NX PX 3000";
    let there = by("main app 1 1 Lock.acquire", takes)
        + &by("- app - 1", "RELEASE! lock:a:1 $A")
        + &app(1, "RELEASE! lock:b:2 $B");
    let back = nested(2, "Lock.acquire", "lock:b:2", "lock:a:1");
    assert_advise("lock-order", &[&(there + &back)]);
    let two_at_once = by("main app 1 1 Lock.acquire", takes)
        + &by("two app 1 1 Lock.acquire", "SET lock:c:3 $C NX PX 3000; SET lock:d:4 $C NX PX 3000")
        + &by("- app - 1", "RELEASE! lock:a:1 $A; RELEASE! lock:c:3 $C")
        + &app(1, "RELEASE! lock:b:2 $B")
        + &by("two app 1 1", "RELEASE! lock:d:4 $C");
    assert_advise("lock-order", &[&(two_at_once + &back)]);
    let released_together = by("main app 1 1 Lock.acquire", takes)
        + &app(1, "RELEASE! lock:b:2 $B")
        + &by("- app - 1", "RELEASE! lock:a:1 $A");
    assert_draw("lock-order", &[&(released_together + &back)]);
}

#[test]
fn a_lock_that_a_shared_fixture_holds_guards_the_data_of_each_test() {
    let tick = |call| app(call, &format!("GET cursor; SET cursor {call}"));
    let start = test("SET cursor 0") + &app(1, "SET lock:scheduler $A NX PX 3000");
    assert_draw("", &[&format!("{start}{} t YARD.TEST BEGIN second; {}", tick(2), tick(3))]);
}

#[test]
fn a_holder_may_have_a_child_read_again_while_another_lock_is_held() {
    let steps = [
        test("SET stock 9"),
        by("mailer app 1 1", "SET lock:mail $B NX PX 3000"),
        app(1, "GET stock; SET lock:inventory $A NX PX 3000"),
        "q [child app 1 1] GET stock; ".into(),
        app(1, "SET stock 8; RELEASE! lock:inventory $A"),
    ];
    assert_draw("", &[&steps.concat()]);
}

#[test]
fn a_wrapper_that_the_test_calls_must_release_by_itself() {
    let leak = by("main app 2 1 Redis.set do_with_lock", "SET lock:stock:8 $B NX PX 3000");
    assert_draw("leaked-lock", &[&format!("{}{leak} wait 4000", guarded_update(1))]);
}

#[test]
fn a_monitors_thread_is_not_a_dead_holder_come_back() {
    let monitor = |steps| by("monitor app 9 5", steps);
    let dies = app(1, LOCK) + &monitor("PTTL lock:stock:7") + &app(1, UNLOCK) + &app(2, LOCK);
    for (before, after) in [("GET lock:stock:7", "DEL lock:stock:7"), ("PING", "PTTL lock:stock:7")]
    {
        let steps = format!("{dies}{} wait 3100; {}", monitor(before), monitor(after));
        assert_draw("leaked-lock", &[&steps]);
    }
}

#[test]
fn a_helper_thread_may_release_too_late_through_a_pool() {
    let steps = app(1, "SET lock:9 $C NX PX 3000")
        + "q [helper] GET lock:9; q [helper] DEL lock:9;"
        + &app(2, "SET lock:1 $A NX PX 3000")
        + "wait 3100; q [helper] DEL lock:1";
    assert_draw("blind-release lease-overrun racy-release", &[&steps]);
}

#[test]
fn a_status_pages_look_is_not_the_holders_check() {
    let look = by("status app 2 8", "GET lock:stock:7");
    let (take, delete) = (app(1, LOCK), app(1, "DEL lock:stock:7"));
    assert_draw("blind-release", &[&format!("{take}{look}{delete}")]);
    assert_draw("racy-release", &[&format!("{take}{}{look}{delete}", app(1, "GET lock:stock:7"))]);
}

#[test]
fn a_holder_that_is_told_of_its_loss_may_count_the_run() {
    let lost = app(1, &format!("{LOCK}; INCR stock:7:runs; SET stock:7 9; {UNLOCK}"))
        + &app(2, LOCK)
        + "wait 3100;"
        + &app(2, "RENEW! lock:stock:7 $A; INCR stock:7:runs");
    assert_draw("lease-overrun", &[&format!("{lost}{}", app(2, UNLOCK))]);
    let works_on = app(2, &format!("SET stock:7 8; {UNLOCK}"));
    assert_draw("ignored-loss lease-overrun", &[&(lost + &works_on)]);
}
