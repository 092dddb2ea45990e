//! Captures, told as stories. Each line is a time in milliseconds, a client or `lua`, and a command.

use super::capture::{Capture, CaptureError};
use super::line::LineError;
use super::lines::LINE_BYTES_MAX;
use super::merge::{Live, News};
use super::watcher::Watcher;
use crate::audit::report::{Report, Unseen};
use crate::config::AuditOptions;
use crate::node::monitors;
use crate::resp::split_words;

const START_MICROS: i64 = 1_800_000_000_000_000;
const SHORT_FOR: [(&str, &str); 4] = [
    ("$A", "5f0c1b9e-41d7-4c1a-8a55-0d6a4f1b7c2e"),
    ("$B", "b7e2a6d3-90c4-47fb-b1de-63f5c8a02d19"),
    ("$SHA", "0123456789abcdef0123456789abcdef01234567"),
    (
        "$RELEASE",
        r#""if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end""#,
    ),
];
const BLIND: &str = "0 a SET lock:1 $A NX PX 3000; 1 a DEL lock:1";
/// Shows that the pattern is a lock, and is released.
const CYCLE: &str = "0 a SET lock:0 $A NX PX 3000; 0 a DELEX lock:0 IFEQ $A";

fn text(story: &str) -> Vec<u8> {
    let story =
        SHORT_FOR.iter().fold(story.to_string(), |text, (short, long)| text.replace(short, long));
    let line = |step: &str| {
        let words = split_words(step.as_bytes()).unwrap();
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        let ms: f64 = str::from_utf8(words[0]).unwrap().parse().unwrap();
        let source = match words[1] {
            b"lua" => "lua".into(),
            b"unix" => "unix:/run/redis.sock".into(),
            name => format!("127.0.0.1:{}", 50_000 + u32::from(name[0])),
        };
        monitors::line(START_MICROS + (ms * 1000.0) as i64, 0, &source, &words[2..])
    };
    story.split([';', '\n']).filter(|step| !step.trim().is_empty()).flat_map(line).collect()
}

fn read(text: &[u8], is_empty: bool) -> Result<Report, CaptureError> {
    let mut capture = Capture::new(Watcher::auditor(&AuditOptions::default()).unwrap(), is_empty);
    capture.read(text)?;
    Ok(capture.finish()?.report(None))
}

fn on_empty(story: &str) -> Report {
    read(&text(story), true).unwrap()
}

fn on_unknown(story: &str) -> Report {
    read(&text(story), false).unwrap()
}

fn rules(report: &Report) -> String {
    let mut rules: Vec<_> = report.findings.iter().map(|finding| finding.rule.name).collect();
    rules.sort_unstable();
    rules.join(" ")
}

/// There is no finding, and this is why.
#[track_caller]
fn unjudged(report: Report) -> Unseen {
    assert_eq!(rules(&report), "", "{report}");
    report.unseen.unwrap()
}

#[test]
fn a_script_is_judged_by_its_calls_alone() {
    let report = on_empty(
        "0 a SET lock:1 $A NX PX 3000; 5000 b SET lock:1 $B NX PX 3000
         7000 a EVALSHA $SHA 1 lock:1 $A; 7000 lua get lock:1
         7001 b EVALSHA $SHA 1 lock:1 $B; 7001 lua get lock:1; 7001 lua del lock:1",
    );
    assert_eq!(rules(&report), "double-hold lease-overrun");
}

#[test]
fn a_scripts_calls_see_keys_as_at_its_own_time() {
    let story = "0 a SET lock:1 $A NX PX 100; 90 a EVALSHA $SHA 1 lock:1 $A; 150 lua get lock:1; 151 lua del lock:1";
    let report = on_empty(story);
    assert_eq!((rules(&report).as_str(), report.patterns[0].releases), ("", 1));
}

#[test]
fn a_transaction_is_one_step_though_other_lines_follow_its_multi() {
    let take = "1 a SETNX lock:1 $A; 1 a PEXPIRE lock:1 3000";
    let release = "2 a DELEX lock:1 IFEQ $A";
    assert_eq!(rules(&on_empty(&format!("0 a PING; 0 b PING; {take}; {release}"))), "no-expiry");
    for start in ["0 a MULTI; 0 b GET x", "0 b GET x"] {
        let report = on_empty(&format!("{start}; {take}; 1 a EXEC; {release}"));
        assert_eq!((rules(&report).as_str(), report.patterns[0].holds), ("", 1), "{start}");
    }
}

#[test]
fn a_watched_release_is_checked_and_an_aborted_one_did_nothing() {
    let watch = "0 a SET lock:1 $A NX PX 3000; 1 a WATCH lock:1; 1 a GET lock:1; 1 a MULTI";
    assert_eq!(on_empty(&format!("{watch}; 1 a EXEC")).patterns[0].releases, 0);
    let report = on_empty(&format!("{watch}; 1 a DEL lock:1; 1 a EXEC"));
    assert_eq!((rules(&report).as_str(), report.patterns[0].releases), ("", 1));
}

#[test]
fn an_unknown_key_is_judged_once_it_has_been_deleted_or_flushed() {
    assert_eq!(unjudged(on_unknown(BLIND)).unknown_steps, 2);
    for before in ["0 b DEL lock:1", "0 b FLUSHALL", "0 b FLUSHDB"] {
        assert_eq!(rules(&on_unknown(&format!("{before}; {BLIND}"))), "blind-release", "{before}");
    }
}

#[test]
fn an_unknown_key_is_judged_once_the_longest_lease_of_its_family_has_passed() {
    let blind = "5000 a SET lock:1 $A NX PX 3000; 5001 a DEL lock:1";
    assert_eq!(rules(&on_unknown(&format!("0 b SETEX page:2 600 x; {blind}"))), "blind-release");
    for before in [
        "0 b SET lock:2 $B NX PX 9000",
        "0 b PING; 2500 b PEXPIRE lock:1 3000",
        "0 b SETNX lock:1 $B",
    ] {
        unjudged(on_unknown(&format!("{before}; {blind}")));
    }
}

#[test]
fn a_leak_is_only_advice_where_the_take_may_have_been_refused() {
    let story = format!("0 a DEL lock:0; {CYCLE}; 5000 b SET lock:1 $B NX PX 3000; 9000 a PING");
    assert_eq!(rules(&on_empty(&story)), "leaked-lock");
    let report = on_unknown(&story);
    assert_eq!((rules(&report).as_str(), report.advice[0].rule.name), ("", "leaked-lock"));
}

#[test]
fn a_reentrant_take_shows_by_its_calls_that_the_key_was_free() {
    let take = |ms, who| {
        format!(
            "{ms} c EVALSHA $SHA 1 lock:1 3000 {who}:1; {ms} lua exists lock:1
             {ms} lua hincrby lock:1 {who}:1 1; {ms} lua pexpire lock:1 3000"
        )
    };
    // The second comes at the very deadline, as a waiter does that was told the lease.
    let late = "4000 c EVALSHA $SHA 2 lock:1 done:{lock:1}:7 $A:1; 4000 lua get done:{lock:1}:7
                4000 lua hexists lock:1 $A:1; 4001 c PING";
    let report = on_unknown(&format!("{}; {}; {late}", take(0, "$A"), take(3001, "$B")));
    assert_eq!(rules(&report), "double-hold lease-overrun");
}

#[test]
fn nothing_rests_on_a_step_near_a_deadline() {
    let late = |ms| {
        on_empty(&format!(
            "{CYCLE}; 0 a SET lock:1 $A NX PX 100; {ms} a DELEX lock:1 IFEQ $A; 9000 a PING"
        ))
    };
    assert_eq!(unjudged(late(97)).deadline_steps, 0);
    for ms in 98..=102 {
        let unseen = unjudged(late(ms));
        assert_eq!((unseen.deadline_steps, unseen.holders), (1, 1), "{ms}");
    }
    assert_eq!(rules(&late(103)), "lease-overrun");
}

#[test]
fn a_lease_ends_though_a_rival_at_its_deadline_may_or_may_not_have_won() {
    let after = |later| {
        on_empty(&format!(
            "{CYCLE}; 0 a SET lock:1 $A NX PX 100; 50 b SET lock:1 $B NX PX 900
             99 b SET lock:1 $B NX PX 900; {later}; 9000 a PING"
        ))
    };
    let release =
        |ms, who, token| format!("{ms} {who} EVAL $RELEASE 1 lock:1 {token}; {ms} lua get lock:1");
    let rivals = format!("{}; 300 lua del lock:1", release(300, "b", "$B"));
    let work = "200 b GET stock:1; 200 b SET stock:1 9";
    assert_eq!(rules(&after(format!("{work}; {rivals}"))), "leaked-lock");
    assert_eq!(rules(&after(format!("150 b SET lock:1 $B NX PX 900; {rivals}"))), "leaked-lock");
    assert_eq!(rules(&after(format!("{}; {rivals}", release(200, "a", "$A")))), "lease-overrun");
    assert_eq!(rules(&after(format!("{rivals}; 400 a DELEX lock:1 IFEQ $A"))), "lease-overrun");
    for maybe_in_time in
        ["100 a DELEX lock:1 IFEQ $A", "100 a PEXPIRE lock:1 900", "200 c DEL lock:1"]
    {
        assert_eq!(unjudged(after(maybe_in_time.into())).holders, 1, "{maybe_in_time}");
    }
}

#[test]
fn a_rivals_script_that_only_looks_at_the_deadline_costs_the_holder_nothing() {
    let script = |ms, who, calls: &str| {
        let calls = calls.replace(',', &format!("; {ms} lua"));
        format!("{ms} c EVALSHA $SHA 1 lock:1 3000 {who}:1; {ms} lua exists lock:1 {calls}")
    };
    let take =
        |ms, who| script(ms, who, &format!(", hincrby lock:1 {who}:1 1, pexpire lock:1 3000"));
    let refusal = script(3000, "$B", ", hexists lock:1 $B:1, pttl lock:1");
    let late = "4000 c EVALSHA $SHA 1 lock:1 $A:1; 4000 lua hexists lock:1 $A:1; 4001 c PING";
    let report = on_empty(&format!("{}; {refusal}; {}; {late}", take(0, "$A"), take(3001, "$B")));
    assert_eq!(rules(&report), "double-hold lease-overrun");
}

#[test]
fn a_command_that_we_lack_makes_its_keys_unknown() {
    let story =
        |release| format!("{CYCLE}; 1 a SET lock:1 $A NX PX 3000; 2 a {release}; 9000 a PING");
    assert_eq!(rules(&on_empty(&story("JSON.SET doc $ 1"))), "leaked-lock");
    for release in ["CAD lock:1 $A", "MIGRATE h 1 \"\" 0 9 KEYS lock:1", "LOCK.RELEASE lock:1 7"] {
        let unseen = unjudged(on_empty(&story(release)));
        assert_eq!((unseen.holders, unseen.unsupported[0].count), (1, 1), "{release}");
    }
    for release in ["MOVE lock:1 3", "DELEX lock:1 IFNEW $A"] {
        assert_eq!(unjudged(on_empty(&story(release))).holders, 1, "{release}");
    }
    assert_eq!(unjudged(on_empty(&story("DELIFEQ lock:1 $A"))), Unseen::default());
}

#[test]
fn a_write_that_may_rest_on_an_unknown_owner_key_is_not_called_blind() {
    let story = "0 a DEL lock:1; 0 a SET lock:1 $A NX PX 3000
                 1 a EVALSHA $SHA 2 owner lock:1 $A; 1 lua get owner; 1 lua del lock:1; 2 a PING";
    assert_eq!(unjudged(on_unknown(story)).holders, 1);
}

#[test]
fn a_jobs_lock_is_followed_though_a_blocking_pop_has_left_the_queues_marker_unknown() {
    let story = |done_ms: u32| {
        on_empty(&format!(
            "0 w BZPOPMIN marker 5; 1 a RPUSH wait 4; 2 a EVALSHA $SHA 0; 2 lua get job:4:lock
             3 b EVALSHA $SHA 0 $A; 3 lua rpoplpush wait active; 3 lua set job:4:lock $A PX 1000
             3 lua zadd marker 0 0; {done_ms} b DELEX job:4:lock IFEQ $A"
        ))
    };
    assert_eq!([rules(&story(500)), rules(&story(3000))], ["", "lease-overrun"]);
}

#[test]
fn a_jobs_lock_is_no_racy_take_though_the_jobs_other_keys_are_unknown() {
    let story = "0 a DEL job:4:lock; 1 a EVALSHA $SHA 0; 1 lua get job:4:lock
                 3 b EVALSHA $SHA 0 $A; 3 lua srem stalled 4; 3 lua set job:4:lock $A PX 1000
                 9 b DELEX job:4:lock IFEQ $A";
    assert_eq!(rules(&on_unknown(story)), "");
}

#[test]
fn an_unknown_fencing_counter_does_not_hide_a_racy_take() {
    let story = "0 a DEL lock:1; 1 a GET lock:1; 2 a EVALSHA $SHA 2 lock:1 fence $A
                 2 lua set lock:1 $A PX 1000; 2 lua incr fence; 9 a DELEX lock:1 IFEQ $A";
    assert_eq!(rules(&on_unknown(story)), "racy-acquire");
}

#[test]
fn the_helper_of_an_unknown_lock_is_not_taken_for_a_lock() {
    let helper = "0 a DEL lock:1:owner; 1 a SET lock:1:owner $A NX PX 3000; 2 a DEL lock:1:owner";
    assert_eq!(rules(&on_unknown(helper)), "blind-release");
    unjudged(on_unknown(&format!("0 a SET lock:1 $A NX PX 3000; {helper}")));
}

#[test]
fn a_script_that_is_cut_at_either_end_is_not_judged() {
    let cut_end = format!("{CYCLE}; 1 a EVALSHA $SHA 1 lock:1 $A; 1 lua setnx lock:1 $A");
    assert_eq!(rules(&on_empty(&format!("{cut_end}; 2 a PING"))), "no-expiry");
    assert_eq!(unjudged(on_empty(&cut_end)).cut_steps, 1);
    let cut_start = format!("0 lua setnx lock:1 $A; {CYCLE}");
    assert_eq!(unjudged(on_empty(&cut_start)).cut_steps, 1);
    let cut_transaction = format!("{CYCLE}; 1 a MULTI; 1 a SETNX lock:1 $A");
    assert_eq!(unjudged(on_empty(&cut_transaction)).cut_steps, 1);
}

#[test]
fn a_last_script_that_can_store_nothing_is_judged() {
    let story = "0 a SET lock:1 $A NX PX 100; 900 a EVAL $RELEASE 1 lock:1 $A; 900 lua get lock:1";
    assert_eq!(rules(&on_empty(story)), "lease-overrun");
}

#[test]
fn a_last_line_may_be_cut_at_any_byte_and_no_other_may() {
    let (start, last) = (text(CYCLE), text("1 a SET lock:1 $A NX PX 3000"));
    for length in 1..last.len() - 2 {
        let cut = [&start[..], &last[..length]].concat();
        assert_eq!(unjudged(read(&cut, true).unwrap()).cut_steps, 1, "{}", cut.escape_ascii());
    }
    let error = read(&[&last[..50], b"\n\n", &start].concat(), true).err();
    assert_eq!(error, Some(CaptureError { number: 1, error: LineError::CutShort }));
}

#[test]
fn any_other_line_is_refused_by_its_number() {
    let cases = [
        ("(error) NOAUTH Authentication required.", LineError::BadStart),
        ("1800000000.5 [0 lua] \"get\"", LineError::BadStart),
        ("999999999999.000000 [0 lua] \"get\"", LineError::BadStart),
        ("1800000000.000000 [0 lua] get k", LineError::BadQuoting),
        ("1800000000.000000 [0 lua] \"get\" k", LineError::BadQuoting),
        ("1800000000.000000 [0 lua] \"get\" \"\\q\"", LineError::BadQuoting),
    ];
    for (line, error) in cases {
        let capture = [b"OK\n", &text(BLIND)[..], line.as_bytes(), b"\n"].concat();
        assert_eq!(read(&capture, true).err(), Some(CaptureError { number: 4, error }), "{line}");
    }
}

#[test]
fn a_second_ok_a_lost_connection_or_a_clock_that_goes_back_is_a_gap() {
    let take = text(&format!("{CYCLE}; 100 a SET lock:1 $A NX PX 3000"));
    for after in [
        [b"OK\n", &text("9000 a PING")[..]].concat(),
        b"Error: Server closed the connection\r\n".into(),
        text("50 a PING; 9000 a PING"),
    ] {
        let unseen = unjudged(read(&[&take[..], &after].concat(), true).unwrap());
        assert_eq!((unseen.gaps, unseen.holders), (1, 1));
    }
}

#[test]
fn the_clients_of_a_unix_socket_are_not_taken_for_one() {
    // The first `EXEC` is another client's, and takes no guard away.
    let story = "0 unix SET lock:1 $A NX PX 3000; 1 unix WATCH lock:1; 1 unix MULTI; 1 unix INCR n; 1 unix EXEC
                 2 unix GET lock:1; 2 unix MULTI; 2 unix DEL lock:1; 2 unix EXEC";
    assert_eq!(unjudged(on_empty(story)).holders, 1);
    let overlapping = "0 unix MULTI; 0 unix MULTI; 0 unix INCR n; 0 unix EXEC
                       0 unix SETNX lock:1 $A; 0 unix PEXPIRE lock:1 3000; 0 unix EXEC";
    assert_eq!(unjudged(on_empty(overlapping)).cut_steps, 2);
    assert_eq!(rules(&on_empty(&BLIND.replace(" a ", " unix "))), "blind-release");
}

#[test]
fn a_line_too_long_to_keep_costs_only_its_own_key() {
    let vast = "x".repeat(LINE_BYTES_MAX);
    let report = on_empty(&format!(
        "0 a SET lock:1 $A NX PX 3000; 0 b SET page {vast} EX 9; 1 a DEL lock:1"
    ));
    assert_eq!((rules(&report).as_str(), report.unseen.unwrap().cut_steps), ("blind-release", 1));
}

#[test]
fn locks_stay_known_while_data_is_dropped_to_make_room() {
    let fill: String = (0..40).map(|page| format!("0 b SETRANGE page:{page} 4000000 x;")).collect();
    let report = on_empty(&format!(
        "0 a SET lock:1 $A NX PX 3000; {fill} 0 b STRLEN page:0; 1 a DEL lock:1"
    ));
    assert_eq!(rules(&report), "blind-release");
    assert_eq!(report.unseen, Some(Unseen { unknown_steps: 1, ..Unseen::default() }));
}

#[test]
fn reports_show_keys_and_lock_commands_and_no_value_of_data() {
    let report = on_empty(
        r#"0 a AUTH SECRET; 0 a HELLO 3 AUTH ada SECRET SETNAME till; 0 a SET stock:1 7770001
        0 a SET lock:1 $A NX PX 3000; 0 a GET stock:1; 0 b GET stock:1; 0 a SET stock:1 7770002; 0 b SET stock:1 7770002
        1 a EVALSHA $SHA 2 lock:1 card:1 $A SECRET 7770003; 1 lua get lock:1; 1 lua hset card:1 SECRET SECRET ex 7770004
        1 lua incrby sum 7770005; 1 lua hgetall card:1; 1 lua pexpire lock:1 3000
        2 a SET lock:1 '{"SECRET":1}'; 3 a EVAL $RELEASE 1 lock:1 $A; 3 lua get lock:1
        4 b SET lock:2 '{"SECRET":2}' NX PX 3000; 4 a SET lock:2 '{"SECRET":3}' NX PX 3000; 4 b DEL lock:2
        5 b SET draft:1 SECRET-5f0c1b9e41d74c1a8a55 NX; 5 b DEL draft:1; 6 b JSON.SET doc $ SECRET"#,
    );
    for rule in ["key-collision", "lost-update", "blind-release"] {
        assert!(rules(&report).contains(rule), "{report}");
    }
    assert!(report.advice.iter().any(|advice| advice.key == "draft:1"), "{report}");
    let all = report.json() + &report.to_string();
    assert!(!all.contains("SECRET") && !all.contains("777000"), "{all}");
    let take = format!("SET lock:1 {} NX PX 3000 -> OK", SHORT_FOR[0].1);
    for shown in
        [&take, "SET stock:1 (hidden) -> OK", "PEXPIRE lock:1 3000 -> 1", "till (127.0.0.1:50097)"]
    {
        assert!(all.contains(shown), "{shown} in {all}");
    }
}

#[test]
fn a_value_is_hidden_where_only_its_use_makes_its_key_a_lock() {
    let report = on_empty("0 a SET key:1 $A NX EX 60; 1 a GET key:1; 1 a DEL key:1");
    assert_eq!(rules(&report), "racy-release");
    let all = report.json() + &report.to_string();
    assert!(!all.contains(&SHORT_FOR[0].1[..8]), "{all}");
}

#[test]
fn nodes_are_merged_by_their_times_less_their_clocks_offsets() {
    // The data is on the second node, whose clock is a second ahead. It is written after the release.
    let outputs = [
        (0, "0 w PING m"),
        (
            1,
            "1000 w PING m; 1001 a SET stock:7 9; 1011 a GET stock:7; 1030 a SET stock:7 8; 3000 w PING m",
        ),
        (0, "10 a SET lock:7 $A NX PX 3000; 20 a DELEX lock:7 IFEQ $A; 2000 w PING m"),
    ];
    let advice = |offset_ms: i64| {
        let mut live = Live::new(Watcher::auditor(&AuditOptions::default()).unwrap(), 2, true, "m");
        (0..2).for_each(|node| live.hear(node, News::Connected));
        live.hear(1, News::ClockOffset { micros: offset_ms * 1000 });
        outputs.iter().for_each(|(node, story)| live.hear(*node, News::Output(text(story))));
        live.finish(None, None).advice.iter().map(|advice| advice.rule.name).collect::<Vec<_>>()
    };
    assert_eq!(advice(1000), ["unguarded-write"]);
    assert_eq!(advice(0), [""; 0]);
}
