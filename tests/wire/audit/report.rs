//! What the report holds, and how much.

use serde_json::{Value, json};

use super::{Story, column};
use crate::rig::{Wire, frozen};

#[test]
fn a_timeline_has_holders_leases_waits_faults_and_overlaps() {
    let story = Story::told(
        "a CLIENT SETNAME ada; a SET lock $A NX PX 3000; wait 1000; a RENEW! lock $A; b SET lock $B NX PX 3000
         wait 4000; b SET lock $B NX PX 3000; wait 2000; a RELEASE! lock $A; wait 500; b RELEASE! lock $B",
    );
    let report = story.report();
    let moment = &report["findings"][0]["moment"];
    let lock = &report["locks"][moment["lock"].as_u64().unwrap() as usize];
    let since = |time: &Value| time.as_i64().unwrap() - lock["from_ms"].as_i64().unwrap();
    assert_eq!((&report["version"], &lock["key"]), (&1.into(), &"lock".into()));
    assert_eq!((since(&moment["at_ms"]), &moment["event"]), (7000, &lock["events"][5]["id"]));
    let actions = ["acquired", "renewed", "refused", "expired", "acquired", "late", "released"];
    assert_eq!(column(&lock["events"], "action"), actions);
    assert_eq!(lock["events"][1]["calls"][1], "PEXPIRE lock 3000 -> 1");

    let (first, second, overlap) = (&lock["holds"][0], &lock["holds"][1], &lock["overlaps"][0]);
    assert!(first["client"].as_str().unwrap().starts_with("ada (127.0.0.1:"));
    assert_eq!(column(&lock["holds"], "end"), ["expired", "released"]);
    assert_eq!(
        [&first["leases"][1]["until_ms"], &first["to_ms"], &first["believed_until_ms"]].map(since),
        [4000, 4000, 7000]
    );
    assert_eq!(
        [&second["waited_from_ms"], &overlap["from_ms"], &overlap["to_ms"]].map(since),
        [1000, 5000, 7000]
    );
    assert_eq!(lock["faults"][1]["what"], "YARD.CLOCK ADVANCE 4000");
    let statistics = &lock["statistics"];
    assert_eq!(
        json!([
            statistics["wait_ms"]["max"],
            statistics["hold_ms"]["max"],
            statistics["least_lease_left_ms"],
            statistics["most_lease_used"]
        ]),
        json!([4000, 7000, -3000, 2.0]),
    );
}

#[test]
fn the_timeline_of_a_held_lock_runs_to_the_last_move_of_the_clock() {
    let report = Story::told("a SETNX lock $A; wait 5000").report();
    let time = |field: &str| report["locks"][0][field].as_i64().unwrap();
    assert_eq!(time("to_ms") - time("from_ms"), 5000);
}

#[test]
fn a_native_waiter_is_timed_from_its_arrival() {
    let mut story = Story::new(frozen());
    let fence = story.tell("a LOCK.ACQUIRE job 3000");
    let mut waiter = Wire::to(&story.yard);
    waiter.send("LOCK.ACQUIRE job 3000 WAIT 9000");
    Wire::to(&story.yard).await_blocked(1);
    story.tell(&format!("wait 700; a RELEASE! job {}", &fence[1..]));
    waiter.read_integer();
    let report = story.report();
    assert_eq!(column(&report["locks"][0]["holds"], "end"), ["released", "still-held"]);
    assert_eq!(
        (&report["locks"][0]["statistics"]["wait_ms"]["max"], &report["outcome"]),
        (&700.into(), &"passed".into())
    );
}

#[test]
fn any_bytes_become_text() {
    let story = Story::told(r#"a SET "lock:\xff\x1b[2J\n\xe2\x80\xae<é>" $A NX"#);
    assert_eq!(story.finding("no-expiry")["key"], r"lock:\xff\x1b[2J\n\u{202e}<é>");
    let long = format!("lock:{}", "k".repeat(50_000));
    let story =
        Story::told(&format!("a SET {long}a $A NX PX 3000; b DEL {long}b; a RELEASE! {long}a $A"));
    assert_eq!(story.rules(), "");
    assert!(story.report().to_string().len() < 10_000);
}

#[test]
fn old_history_is_dropped_but_not_what_a_finding_needs() {
    let mut story = Story::told(
        "a SET lock:first $A NX; a RELEASE! lock:first $A; a SET lock:slow $B NX PX 3000",
    );
    let mut busy = Wire::to(&story.yard);
    // They are refused, and a key that is not known to be a lock puts nothing in the report.
    for _ in 0..120 {
        busy.send_raw("SETNX busy x\r\n".repeat(1000));
        (0..1000).for_each(|_| _ = busy.read_integer());
    }
    story.tell("wait 7000; a RELEASE! lock:slow $B");
    let report = story.report();
    assert!(report["dropped"]["events"].as_u64().unwrap() > 0);
    assert_eq!(column(&report["locks"], "key"), ["lock:first", "lock:slow"]);
    assert_eq!(column(&report["findings"], "rule"), ["lease-overrun", "no-expiry"]);
    assert_eq!(column(&report["findings"][0]["events"], "action"), ["acquired", "expired", "late"]);
}

#[test]
fn a_step_on_too_many_keys_forgets_its_locks_and_says_so() {
    let others: String = (0..2000).map(|number| format!(" k{number}")).collect();
    let story = Story::told(&format!(
        "a SET lock $A NX PX 3000; test DEL lock{others}; wait 7000; a RELEASE! lock $A"
    ));
    assert_eq!((story.rules(), &story.report()["dropped"]["holders"]), (String::new(), &1.into()));
}

#[test]
fn past_the_limit_on_holders_unplaced_keys_go_before_locks() {
    let mut story = Story::told("a SET lock $A NX PX 3000");
    let mut busy = Wire::to(&story.yard);
    for thousand in 0..70 {
        busy.send_raw(
            (0..1000)
                .map(|number| format!("SETNX job:{thousand}:{number} x\r\n"))
                .collect::<String>(),
        );
        (0..1000).for_each(|_| _ = busy.read_integer());
    }
    story.tell("wait 7000; a RELEASE! lock $A; test DELEX job:0:0 IFEQ x");
    // Had the first job been followed still, its owner check would have made locks of them all.
    assert_eq!(story.rules(), "lease-overrun");
}

#[test]
fn a_command_is_spelt_the_same_however_it_was_sent() {
    let yard = frozen().option("audit", ["yes"]).start().unwrap();
    let mut wire = Wire::to(&yard);
    // Short requests are kept as they came, and long ones word by word.
    for (length, shown) in
        [(36, "t".repeat(36)), (150, "t".repeat(120) + "…"), (999, "t".repeat(120) + "…")]
    {
        let line = format!("set lock {} nx px 3000", "t".repeat(length));
        wire.ask("FLUSHALL");
        wire.ask("YARD.AUDIT RESET");
        wire.ask_words(&line.split(' ').collect::<Vec<_>>());
        wire.ask(&line);
        wire.ask_words(&line.split(' ').collect::<Vec<_>>());
        let events = &super::report(&mut wire)["locks"][0]["events"];
        assert_eq!(column(events, "command"), [format!("SET lock {shown} nx px 3000").as_str(); 3]);
        assert_eq!(column(events, "reply"), ["OK", "nil", "nil"]);
    }
}
