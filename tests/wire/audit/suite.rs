//! The auditor among many tests.

use super::{Story, assert_advise, assert_draw, column, report};
use crate::rig::{OK, Wire, frozen};

const OVERRUN: &str = "a SET lock:7 $A NX PX 3000; wait 7000; a RELEASE! lock:7 $A";

#[test]
fn the_end_of_a_test_ends_its_holders() {
    for end in ["FLUSHALL", "FLUSHDB", "YARD.RESET"] {
        let held = format!(
            "a SET lock $A NX PX 3000; a RELEASE! lock $A; a SET lock $B NX PX 3000; test {end}"
        );
        assert_draw(
            "",
            &[
                &format!(
                    "{held}; wait 7000; b SET lock $C NX PX 3000; a RELEASE! lock $B; b RELEASE! lock $C"
                ),
                &format!(
                    "{held}; test {end}; b SET lock $C NX PX 3000; a DEL lock; b RELEASE! lock $C"
                ),
                &format!(
                    "a SET lock 1 NX PX 3000; a RELEASE! lock 1; test {end}; b SET lock 1 NX PX 3000"
                ),
                &format!("a SET lock $A NX PX 3000; wait 7000; test {end}; a RELEASE! lock $A"),
            ],
        );
    }
}

#[test]
fn a_finding_names_its_tests_and_outlives_them() {
    let mut story = Story::told(&format!(
        "test YARD.RESET first; {OVERRUN}; test YARD.RESET second; {OVERRUN}; test YARD.RESET third"
    ));
    let finding = story.finding("lease-overrun");
    assert_eq!((&finding["tests"], &finding["count"]), (&["first", "second"].into(), &2.into()));
    assert_eq!(story.tell("test YARD.AUDIT CHECK"), OK);
    story.tell("test YARD.AUDIT RESET");
    assert_eq!(story.report()["outcome"], "no-locks");
}

#[test]
fn an_expected_finding_is_marked_and_fails_nothing() {
    let mut story =
        Story::told(&format!("test YARD.AUDIT EXPECT lease-overrun KEY lock:*; {OVERRUN}"));
    assert_eq!(story.tell("test YARD.AUDIT CHECK"), OK);
    assert_eq!(
        (&story.finding("lease-overrun")["expected"], &story.report()["outcome"]),
        (&true.into(), &"passed".into())
    );
    for end in ["FLUSHALL", "YARD.RESET"] {
        let mut story = Story::told(&format!(
            "test YARD.AUDIT EXPECT lease-overrun; {OVERRUN}; test {end}; {OVERRUN}"
        ));
        assert_eq!(
            story.tell("test YARD.AUDIT CHECK"),
            "-ERR audit: unexpected lease-overrun on lock:7\r\n"
        );
        assert_eq!(story.tell(&format!("test {end}; test YARD.AUDIT CHECK")), OK);
        assert_eq!(story.report()["outcome"], "failed");
    }
}

#[test]
fn an_expectation_outlives_the_flush_of_its_own_setup() {
    let mut story =
        Story::told(&format!("test YARD.AUDIT EXPECT lease-overrun; test FLUSHALL; {OVERRUN}"));
    assert_eq!(story.tell("test YARD.AUDIT CHECK"), OK);
}

#[test]
fn check_names_all_that_is_amiss() {
    let mut story = Story::told(&format!(
        "test YARD.AUDIT EXPECT lease-overrun KEY other; test YARD.FAULT ADD BEFORE INCR DISCONNECT; {OVERRUN}"
    ));
    let complaint = story.tell("test YARD.AUDIT CHECK");
    for part in [
        "unexpected lease-overrun on lock:7",
        "expected lease-overrun on other, which did not",
        "BEFORE INCR DISCONNECT",
    ] {
        assert!(complaint.starts_with("-ERR") && complaint.contains(part), "{complaint}");
    }
}

#[test]
fn an_expectation_that_nobody_checked_draws_a_warning() {
    let story =
        Story::told("test YARD.RESET slow; test YARD.AUDIT EXPECT double-hold; test YARD.RESET");
    assert_eq!(
        story.report()["warnings"][0],
        "double-hold was expected in slow, and did not happen."
    );
}

#[test]
fn old_hazards_can_be_allowed_by_key() {
    let mut story = Story::new(
        frozen()
            .option("audit-allow", ["blind-release=lock:old:*"])
            .option("audit-allow", ["no-expiry"]),
    );
    assert_eq!(
        story.tell("a SET lock:old:1 $A NX PX 3000; a DEL lock:old:1; test YARD.AUDIT CHECK"),
        OK
    );
    let report = story.report();
    assert_eq!(
        (&report["outcome"], &report["findings"][0]["allowed"]),
        (&"passed".into(), &true.into())
    );
    assert_eq!(
        report["warnings"],
        serde_json::json!(["--audit-allow no-expiry matched no finding."])
    );
    story.tell("a SET lock:new:1 $A NX PX 3000; a DEL lock:new:1");
    assert_eq!(story.report()["outcome"], "failed");
}

#[test]
fn private_yards_keep_their_holders_apart_and_join_one_report() {
    let story = Story::new(frozen());
    let yards = ["careless", "careful"].map(|test| story.yard.new_yard(test).unwrap());
    let [mut careless, mut careful] = yards.each_ref().map(Wire::to);
    careless.expect("SET lock ada NX PX 3000", OK);
    careful.expect("SET lock bob NX PX 3000", OK);
    careless.expect("DEL lock", ":1\r\n");
    careful.expect("DELEX lock IFEQ bob", ":1\r\n");
    careless.expect_error("YARD.AUDIT CHECK", "ERR audit: unexpected blind-release on lock");
    careful.expect("YARD.AUDIT CHECK", OK);
    assert_eq!(column(&report(&mut careful)["locks"], "test"), ["careless", "careful"]);
    drop(yards);
    assert_eq!(
        (story.rules(), &story.finding("blind-release")["tests"]),
        ("blind-release".into(), &["careless"].into())
    );
}

#[test]
fn mistyped_orders_are_refused() {
    let story = Story::new(frozen());
    let mut wire = Wire::to(&story.yard);
    wire.expect_error(
        "YARD.AUDIT EXPECT overrun",
        "ERR unknown audit rule 'overrun'; the rules are",
    );
    wire.expect_error("YARD.AUDIT EXPECT no-expiry lock", "ERR syntax error");
    wire.expect_error("YARD.AUDIT CHECK now", "ERR wrong number of arguments");
    wire.expect_error("YARD.AUDIT PRINT", "ERR unknown subcommand 'PRINT'");
    wire.expect("yard.audit expect NO-EXPIRY key lock", OK);
}

const RELEASED_ELSEWHERE: &str = "a SET lock:1 $A NX PX 3000; a RELEASE! lock:1 $A";

#[test]
fn marking_a_test_wipes_nothing_and_its_end_is_a_check() {
    let mut story = Story::told(
        "test SET kept 1; test YARD.FAULT ADD BEFORE INCR ERROR OOM; test YARD.TEST BEGIN first",
    );
    assert_eq!(story.tell("test INCR kept"), "-OOM\r\n");
    assert_eq!(
        story.tell(&format!("{OVERRUN}; test YARD.TEST END")),
        "-ERR audit: unexpected lease-overrun on lock:7\r\n"
    );
    assert_eq!(
        story.tell(&format!(
            "test YARD.TEST BEGIN second; {RELEASED_ELSEWHERE}; test YARD.TEST END"
        )),
        OK
    );
    assert_eq!(story.tell("test GET kept"), "$1\r\n1\r\n");
    assert_eq!(story.finding("lease-overrun")["tests"], serde_json::json!(["first"]));
    assert_eq!(column(&story.report()["locks"], "test"), ["first", "second"]);
}

#[test]
fn a_lock_that_outlives_its_test_is_advice_until_it_expires() {
    let leak =
        format!("test YARD.TEST BEGIN leaky; {RELEASED_ELSEWHERE}; a SET lock:2 $B NX PX 3000");
    let ended = format!("{leak}; test YARD.TEST END; test YARD.TEST BEGIN next");
    assert_advise(
        "leaked-lock",
        &[&ended, &format!("{leak}; test FLUSHALL"), &format!("{leak}; test YARD.RESET")],
    );
    assert_advise("", &[&format!("{ended}; a RELEASE! lock:2 $B")]);
    let mut story = Story::told(&format!("{ended}; wait 3000"));
    assert_eq!(story.finding("leaked-lock")["tests"], serde_json::json!(["leaky"]));
    assert_eq!(story.tell("test YARD.TEST END"), OK);
}

#[test]
fn an_expectation_belongs_to_one_marked_test() {
    let mut story = Story::told(&format!(
        "test YARD.AUDIT EXPECT leaked-lock; test YARD.TEST BEGIN leaky; {RELEASED_ELSEWHERE}
         a SET lock:2 $B NX PX 3000; test YARD.TEST END; test YARD.TEST BEGIN next; wait 3000"
    ));
    assert_eq!(story.report()["outcome"], "passed");
    story.tell("a SET lock:3 $C NX PX 3000; wait 3000");
    assert_eq!(
        story.tell("test YARD.TEST END"),
        "-ERR audit: unexpected leaked-lock on lock:3\r\n"
    );
}

#[test]
fn leaked_lock_still_covers_the_rules_that_it_used_to_name() {
    for (steps, rule) in [
        ("a SET lock $A NX PX 3000; b SET lock $A NX PX 3000; wait 3000", "self-refusal"),
        ("a SET lock $A NX PX 3000; a RELEASE! lock $B; wait 3000", "failed-release"),
    ] {
        let mut expecting = Story::told(&format!("test YARD.AUDIT EXPECT leaked-lock; {steps}"));
        assert_eq!(
            (expecting.tell("test YARD.AUDIT CHECK"), expecting.rules()),
            (OK.into(), rule.into())
        );
        let mut allowing = Story::new(frozen().option("audit-allow", ["leaked-lock"]));
        allowing.tell(steps);
        assert_eq!(allowing.finding(rule)["allowed"], true);
    }
}

#[test]
fn a_key_with_only_a_locks_shape_gets_advice_and_the_flag_that_settles_it() {
    let report = Story::told("a SET order:1 $A NX PX 3000; a DEL order:1").report();
    let advice = &report["advice"][0];
    assert_eq!(
        serde_json::json!([advice["rule"], advice["kind"], advice["settled_by"], advice["fails"]]),
        serde_json::json!(["blind-release", "advice", "--audit-keys 'order:*'", false])
    );
}
