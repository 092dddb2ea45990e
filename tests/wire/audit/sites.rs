//! `YARD.FROM` on the wire, the lines that it puts in findings, and `YARD.TEST END EXPLAIN`.

use serde_json::{Value, json};

use super::Story;
use crate::rig::{OK, Wire, frozen, start, start_with};

const BLIND: &str = "a [main app 1 60] SET lock:1 $A NX PX 3000; a [main app 1 66] DEL lock:1";

fn explained(mut story: Story, steps: &str) -> String {
    let reply =
        story.tell(&format!("t YARD.TEST BEGIN ShopTest.sells; {steps}; t YARD.TEST END EXPLAIN"));
    reply
        .split_once("\r\n")
        .map(|(head, text)| if text.is_empty() { head } else { text })
        .unwrap()
        .trim_end()
        .into()
}

fn lines(finding: &Value) -> Vec<Option<u64>> {
    finding["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["sites"][0]["line"].as_u64())
        .collect()
}

#[test]
fn saying_who_sends_is_never_answered_and_changes_nothing() {
    for audit in ["yes", "no"] {
        let (yard, mut wire) = start_with(frozen().password("secret").option("audit", [audit]));
        let mut monitor = Wire::to(&yard);
        monitor.expect("AUTH secret", OK);
        let mut ask = |line: &str| {
            wire.send("yard.from 1:1 main app 1 Shop.java 60 Shop.sell '' 'sell 7 Till.java'");
            ["YARD.FROM", "YARD.FROM a b c", "YARD.FROM 1:1 main"]
                .iter()
                .for_each(|from| wire.send(from));
            wire.ask(line)
        };
        assert_eq!(ask("AUTH secret"), OK);
        monitor.expect("MONITOR", OK);
        assert_eq!([ask("MULTI"), ask("INCR n"), ask("EXEC")], [OK, "+QUEUED\r\n", "*1\r\n:1\r\n"]);
        assert!(monitor.read().ends_with("\"MULTI\"\r\n") && monitor.read().contains("INCR"));
        assert!(!ask("INFO errorstats").contains("errorstat_"));
        assert_eq!([ask("YARD.NODE PAUSE 0"), ask("YARD.NODE RESUME 0")], [OK; 2]);
        ask("SUBSCRIBE news");
        assert!(ask("PING").contains("pong"));
    }
}

#[test]
fn a_sender_is_of_the_next_request_alone() {
    for between in ["PING", "NONSENSE", "YARD.FAULT LIST", "GET failing"] {
        let mut story = Story::told(
            "a [main app 1 60] SET lock:1 $A NX PX 3000; t YARD.FAULT ADD BEFORE GET ERROR ERR",
        );
        story.tell(&format!("a [main app 1 66] {between}"));
        story.tell("a DEL lock:1");
        assert_eq!(lines(&story.finding("blind-release")), [Some(60), None], "{between}");
    }
}

#[test]
fn a_transaction_and_a_request_that_waits_keep_their_sender() {
    let story = Story::told("a [main app 1 60] MULTI; a SETNX lock:1 $A; a EXEC");
    assert_eq!(lines(&story.finding("no-expiry")), [Some(60)]);

    let (yard, mut holder) = start_with(frozen().option("audit", ["yes"]));
    let mut waiter = Wire::to(&yard);
    holder.integer("LOCK.ACQUIRE job 1000");
    waiter.send("YARD.FROM 1:2 worker app 1 Shop.java 7 Shop.sell ''");
    waiter.send("LOCK.ACQUIRE job 1000 WAIT 5000");
    holder.await_blocked(1);
    holder.advance(1001);
    waiter.read_integer();
    let report = super::report(&mut holder);
    let grant = report["locks"][0]["events"].as_array().unwrap().last().unwrap();
    assert_eq!((&grant["action"], &grant["sites"][0]["line"]), (&json!("acquired"), &json!(7)));
}

#[test]
fn the_explanation_names_the_test_and_the_lines() {
    let builder = frozen().option("audit-guard", ["lock:stock:{sku}=stock:{sku}"]);
    let text = explained(
        Story::new(builder),
        "t SET stock:103 5; a [main app 1 60] SET lock:stock:103 ada NX PX 3000
         a [main app 1 62] GET stock:103; a [main app 1 66] DELEX lock:stock:103 IFEQ ada
         a [main app 1 64] SET stock:103 4",
    );
    let expected = "\
hazard unguarded-write on stock:103, in ShopTest.sells
  unlocked at Shop.java:66, and written at Shop.java:64
  The data is read under lock:stock:103 and written after that hold has ended, so another client's update between the two is lost.
     +0.000 s  main at Shop.java:60  take     SET lock:stock:103 ada NX PX 3000 -> OK
     +0.000 s  main at Shop.java:62  read     GET stock:103 -> 5
     +0.000 s  main at Shop.java:66  release  DELEX lock:stock:103 IFEQ ada -> 1
     +0.000 s  main at Shop.java:64  write    SET stock:103 4 -> OK
  Fix: Write before releasing the lock. If the write waits for a commit, take the lock outside the transaction.";
    assert_eq!(text, expected);
}

#[test]
fn where_several_threads_meet_each_is_named() {
    let story = Story::told(
        "a [one app 1 60] SET lock:1 $A NX PX 3000; wait 4000
         b [two app 1 60] SET lock:1 $B NX PX 3000; a [one app 1 66] RELEASE! lock:1 $A",
    );
    assert_eq!(
        story.finding("double-hold")["sites_message"],
        "locked at Shop.java:60 by one, locked at Shop.java:60 by two, and unlocked at Shop.java:66 by one"
    );
}

#[test]
fn a_wrappers_line_comes_with_its_callers() {
    let (_yard, mut wire) = start_with(frozen().option("audit", ["yes"]));
    wire.send("YARD.FROM 1:1 main app 1 Keys.java 16 Keys.claim '' 'Shop.sell 23 My Shop.java'");
    wire.expect("SETNX lock:1 ada", ":1\r\n");
    let finding = &super::report(&mut wire)["findings"][0];
    assert_eq!(finding["sites_message"], "locked at Keys.java:16 (from My Shop.java:23)");
}

#[test]
fn a_finding_is_told_by_a_case_that_has_its_lines() {
    let story = Story::told(&format!("a [main] SET lock:2 $B NX PX 3000; a DEL lock:2; {BLIND}"));
    let finding = story.finding("blind-release");
    let site = |line| json!({"file": "Shop.java", "line": line, "function": "Shop.sell", "thread": "main"});
    assert_eq!((&finding["count"], &finding["sites"]), (&json!(2), &json!([site(60), site(66)])));
}

#[test]
fn each_test_is_told_its_own_case() {
    let mut story = Story::told(&format!("t YARD.TEST BEGIN earlier; {BLIND}"));
    story.tell("t YARD.TEST END EXPLAIN");
    let text = explained(story, "a SET lock:2 $B NX PX 3000; a DEL lock:2");
    assert!(
        text.starts_with("hazard blind-release on lock:2, in ShopTest.sells\n  The lock"),
        "{text}"
    );
}

#[test]
fn a_test_fails_for_what_would_fail_the_run_and_for_what_it_staged_in_vain() {
    let plain = || Story::new(frozen());
    assert_eq!(
        explained(Story::new(frozen().option("audit-fail-on", ["violation"])), BLIND),
        "+OK"
    );
    assert_eq!(explained(plain(), &format!("t YARD.AUDIT EXPECT blind-release; {BLIND}")), "+OK");
    assert_eq!(explained(Story::told("t YARD.FAULT ADD BEFORE GET HOLD"), "t PING"), "+OK");
    assert_eq!(
        explained(plain(), "t YARD.AUDIT EXPECT no-expiry; t YARD.FAULT ADD BEFORE GET HOLD"),
        "expected no-expiry, which did not happen\nfault rule never fired: BEFORE GET HOLD"
    );
    assert!(plain().tell("t YARD.TEST END LOUDLY").starts_with("-ERR syntax error"));
    start().1.expect("YARD.TEST END EXPLAIN", OK);
}

#[test]
fn what_a_companion_says_stays_text_and_is_cut_to_size() {
    let (_yard, mut wire) = start_with(frozen().option("audit", ["yes"]));
    let long = "x".repeat(100_000);
    wire.send_words(&["YARD.FROM", &long, "a\x1b[2J\nb", "app", "1", &long, "-7", "", &long]);
    wire.expect("SETNX lock:1 ada", ":1\r\n");
    let site = &super::report(&mut wire)["findings"][0]["sites"][0];
    assert_eq!((&site["thread"], &site["line"]), (&json!("a\\x1b[2J\\nb"), &json!(0)));
    assert_eq!(site["file"], format!("{}…", &long[..512]));
}

#[test]
fn a_librarys_line_is_named_where_the_users_line_does_not_tell_the_steps_apart() {
    let explanation = |release_line: u32| {
        let (_yard, mut wire) = start_with(frozen().option("audit", ["yes"]));
        wire.expect("YARD.TEST BEGIN drains", OK);
        for (line, inner, command) in [
            (12, 137, "SET lock:1 5f0c1b9e-41d7-4c1a NX PX 3000"),
            (release_line, 150, "DEL lock:1"),
        ] {
            wire.send(&format!(
                r#"YARD.FROM 1 main app 1 app.py {line} f '' "f\nqueue/mutex.py:{inner}""#
            ));
            wire.ask(command);
        }
        wire.ask("YARD.TEST END EXPLAIN")
    };
    let both = "locked at app.py:12 through queue/mutex.py:137, and unlocked at app.py:12 through queue/mutex.py:150\n";
    assert!(explanation(12).contains(both), "{}", explanation(12));
    assert!(explanation(14).contains("locked at app.py:12, and unlocked at app.py:14\n"));
}
