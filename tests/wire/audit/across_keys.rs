//! Rules over several locks, and over a lock and its data.

use super::{Story, assert_advise, assert_draw, assert_draw_on, column};
use crate::rig::{Wire, frozen};

/// One thread takes these in order, and releases them in the opposite order.
fn nested(keys: &[&str]) -> String {
    let takes = keys.iter().map(|key| format!("a ENTER! lock:{key} $A;"));
    takes.chain(keys.iter().rev().map(|key| format!("b LEAVE! lock:{key} $A;"))).collect()
}

#[test]
fn opposite_orders_are_a_hazard_though_nothing_waited() {
    for paths in [
        &[&["wallet:1", "item:2"][..], &["item:3", "wallet:4"]][..],
        &[&["account:1", "account:2"], &["account:2", "account:1"]],
        &[&["a", "b"], &["b", "c"], &["c", "a"]],
        &[&["all", "a", "b"], &["all", "b", "a"], &["b", "a"]],
    ] {
        assert_draw("lock-order", &[&paths.iter().map(|keys| nested(keys)).collect::<String>()]);
    }
    let finding = Story::told(&(nested(&["a", "b"]) + &nested(&["b", "a"]))).finding("lock-order");
    assert_eq!(column(&finding["events"], "key"), ["lock:a", "lock:b", "lock:b", "lock:a"]);
}

#[test]
fn an_outer_lock_a_back_off_or_one_order_is_no_cycle() {
    let backs_off = "c ENTER! lock:b $B; a ENTER! lock:a $A; a ENTER! lock:b $A; a LEAVE! lock:a $A; c LEAVE! lock:b $B;";
    for steps in [
        nested(&["all", "a", "b"]) + &nested(&["all", "b", "a"]),
        nested(&["account:1", "account:2"]) + &nested(&["account:2", "account:3"]),
        nested(&["a", "b"]) + &nested(&["b", "a"]) + backs_off,
    ] {
        assert_draw("", &[&steps]);
    }
}

#[test]
fn many_kinds_of_lock_keep_their_own_patterns() {
    let kinds =
        ["sale", "coupon", "wallet", "item", "van", "seat", "cart", "gift", "refund", "tax"];
    let story = Story::told(
        &kinds
            .map(|kind| format!("a SET lock:{kind}:1 $A NX PX 3000; a DEL lock:{kind}:1;"))
            .concat(),
    );
    assert_eq!(column(&story.report()["findings"], "pattern").len(), kinds.len());
}

#[test]
fn a_waiter_that_sleeps_on_a_channel_or_in_the_queue_can_deadlock() {
    let crossed = "a ENTER! lock:a $A; b ENTER! lock:b $B; a ENTER! lock:b $A";
    let subscribed =
        format!("{crossed}; s SUBSCRIBE wake:{{lock:b}}; a ENTER! lock:b $A; b ENTER! lock:a $B");
    assert_draw("deadlock", &[&format!("{subscribed}; b ENTER! lock:a $B")]);
    assert_draw(
        "",
        &[
            &subscribed,
            &format!("{crossed}; a ENTER! lock:b $A; b ENTER! lock:a $B; b ENTER! lock:a $B"),
        ],
    );

    let story = Story::new(frozen());
    let [mut first, mut second] = [(); 2].map(|()| Wire::to(&story.yard));
    first.integer("LOCK.ACQUIRE a 3000");
    second.integer("LOCK.ACQUIRE b 3000");
    first.send("LOCK.ACQUIRE b 3000 WAIT 1000");
    second.send("LOCK.ACQUIRE a 3000 WAIT 1000");
    Wire::to(&story.yard).await_blocked(2);
    // Only the connections tie these holds to these waits.
    assert_eq!(column(&story.report()["advice"], "rule"), ["deadlock"]);
}

const WRITTEN_AFTER: &str =
    "a ENTER! lock:stock:7 $A; d HGET stock 7; a LEAVE! lock:stock:7 $A; d HSET stock 7 9";

#[test]
fn advice_on_guarded_data_gives_the_flag_that_makes_it_a_finding() {
    let steps = "d SET stock:7 10; a ENTER! lock:stock:7 $A; d GET stock:7; a LEAVE! lock:stock:7 $A; d SET stock:7 9";
    assert_advise("unguarded-write", &[steps, WRITTEN_AFTER]);
    let advice = &Story::told(steps).report()["advice"][0];
    assert_eq!(advice["settled_by"], "--audit-guard 'lock:stock:{id}=stock:{id}'");
    assert_eq!(column(&advice["events"], "intent"), ["take", "read", "release", "write"]);
    let declared = || frozen().option("audit-guard", ["lock:stock:{id}=stock:{id}"]);
    assert_draw_on(declared, "unguarded-write", &[steps]);
}

#[test]
fn data_that_checks_itself_or_is_only_seeded_needs_no_lock() {
    let guarded = "d SET stock:7 10; a ENTER! lock:stock:7 $A; d GET stock:7; d SET stock:7 9; a LEAVE! lock:stock:7 $A";
    for more in [
        "d GET stock:7; d SET stock:7 10",
        "d WATCH stock:7; d GET stock:7; d MULTI; d SET stock:7 8; d EXEC",
        "d GET stock:7; d SET stock:7 8 IFEQ 9",
        r#"d EVAL "redis.call('set',KEYS[1],redis.call('get',KEYS[1])-1)" 1 stock:7"#,
        "d GET stock:7; d DEL stock:7; d SET stock:7 5",
        "d GET stock:7; test YARD.TEST BEGIN next; d SET stock:7 5",
        "d GET stock:8; d SET stock:8 5",
    ] {
        assert_advise("", &[&format!("{guarded}; {more}")]);
    }
}

#[test]
fn behind_one_connection_a_lost_update_shows_in_the_numbers() {
    let steps = "d SET stock:7 10; d GET stock:7; d GET stock:7
        a ENTER! lock:stock:7 $A; d SET stock:7 9; b LEAVE! lock:stock:7 $A
        a ENTER! lock:stock:7 $B; d SET stock:7 9; b LEAVE! lock:stock:7 $B";
    assert_draw("lost-update", &[steps]);
}

#[test]
fn a_guard_that_is_mistyped_is_refused_and_one_that_is_idle_draws_a_warning() {
    for (guard, words) in [
        ("lock", "must be LOCK=DATA"),
        ("lock:{a}=stock:{b}", "the data has no {a}"),
        ("lock:*=stock:*", "must be one key"),
    ] {
        let error = frozen().option("audit-guard", [guard]).start().err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
    let story = Story::new(frozen().option("audit-guard", ["lock=stock"]));
    assert_eq!(story.report()["warnings"][0], "--audit-guard lock=stock matched no data.");
}

#[test]
fn two_passes_under_random_keys_show_that_the_lock_keeps_no_one_out() {
    for key in ["lock:van:81:ID", "lock:ID:van:81", "lock-van-81-ID"] {
        let pass = |id| {
            format!("a ENTER! {key} $C; d GET van:81; d SET van:81 {id}; a LEAVE! {key} $C;")
                .replace("ID", id)
        };
        assert_advise(
            "unguarded-write",
            &[&format!("d SET van:81 0; {}{}", pass("$A"), pass("$B"))],
        );
    }
}

#[test]
fn a_queue_that_is_busy_during_a_hold_is_not_its_data() {
    let held = |steps| format!("a SET lock:beat $A NX PX 3000; {steps}; a RELEASE! lock:beat $A;");
    let busy = held("p LLEN jobs; q LPUSH jobs 1") + "p LLEN jobs; p LPUSH jobs 2; p LLEN jobs;";
    assert_advise("", &[&(busy + &held("q LPUSH jobs 3"))]);
    let checks_early = held("a GET stock; a DECR stock") + "a GET stock;" + &held("a DECR stock");
    assert_advise("unguarded-write", &[&checks_early]);
}

#[test]
fn the_version_that_django_starts_its_keys_with_is_no_id() {
    let pass = |id| {
        format!(
            "a ENTER! :1:lock:{id} $C; d GET :1:van:0; d SET :1:van:0 {id}; a LEAVE! :1:lock:{id} $C;"
        )
    };
    assert_advise("", &[&format!("d SET :1:van:0 0; {}{}", pass(1), pass(2))]);
}
