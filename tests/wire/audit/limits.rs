//! Verdicts that must hold on a busy server, and among many keys and connections.

use std::time::{Duration, Instant};

use super::{Story, column};
use crate::rig::{OK, Wire, frozen};

fn words(rng: &mut fastrand::Rng, count: usize, between: &str) -> String {
    let word = |_| (0..7).map(|_| rng.char('g'..='z')).collect::<String>();
    (0..count).map(word).collect::<Vec<_>>().join(between)
}

fn send_all(story: &Story, commands: impl Iterator<Item = String>) {
    let (mut wire, commands) = (Wire::to(&story.yard), commands.collect::<Vec<_>>());
    for batch in commands.chunks(1000) {
        wire.send_raw(batch.join("\r\n") + "\r\n");
        batch.iter().for_each(|command| assert!(!wire.read().starts_with('-'), "{command}"));
    }
}

/// The lease ends in real time while the only thread runs a script, so no timer has told of it.
#[test]
fn a_release_that_finds_its_lease_overdue_has_overrun() {
    let spin = r#"EVAL "local from=os.clock() while os.clock()-from<0.03 do end" 0"#;
    let script = |call| {
        format!(
            r#"EVAL "if redis.call('get',KEYS[1])==ARGV[1] then redis.call({call}) end" 1 lock ada"#
        )
    };
    for late in [
        "DELEX lock IFEQ ada".to_string(),
        "SET lock ada IFEQ ada PX 10".into(),
        script("'del',KEYS[1]"),
        script("'pexpire',KEYS[1],10"),
    ] {
        let yard = lockyard::Lockyard::builder()
            .option("audit", ["yes"])
            .option("threads", ["1"])
            .start()
            .unwrap();
        let mut wire = Wire::to(&yard);
        wire.send_raw(format!("SET lock ada NX PX 10\r\n{spin}\r\n{late}\r\n"));
        assert_eq!(wire.read(), OK);
        (0..2).for_each(|_| _ = wire.read());
        wire.expect("YARD.AUDIT CHECK", "-ERR audit: unexpected lease-overrun on lock\r\n");
    }
}

#[test]
fn keys_that_are_no_locks_leave_room_for_those_that_are() {
    let mut rng = fastrand::Rng::with_seed(1);
    for prefix in ["cache:article:", "article:", ""] {
        let mut story = Story::new(frozen());
        send_all(
            &story,
            (0..5000).map(|_| format!("SET {prefix}{} x NX", words(&mut rng, 4, "-"))),
        );
        story.tell(
            "a SET job:7 $A NX PX 3000; wait 4000; b SET job:7 $B NX PX 3000; a RELEASE! job:7 $A",
        );
        assert_eq!(story.rules(), "double-hold lease-overrun", "{prefix}");
        let has_no_room = story.report()["dropped"]["keys"].as_u64().unwrap() > 0;
        assert_eq!(has_no_room, prefix.is_empty(), "{prefix}");
    }
}

#[test]
fn a_theft_is_seen_whatever_the_connections_ids() {
    for idle in 60..66 {
        let mut story = Story::told("a PING; b PING");
        (0..idle).for_each(|number| _ = story.tell(&format!("idle{number} PING")));
        story.tell("a SET lock:1 $C NX PX 3000; test DEL lock:1");
        story.tell(
            "a SET lock:2 $A NX PX 3000; wait 3500; b SET lock:2 $B NX PX 3000; a DEL lock:2",
        );
        assert!(story.rules().contains("stolen-release"), "{idle}");
    }
}

#[test]
fn one_bug_is_one_finding_however_its_keys_vary() {
    let mut rng = fastrand::Rng::with_seed(2);
    let few: Vec<_> = (0..45).map(|_| words(&mut rng, 1, "")).collect();
    let alphabet: Vec<_> =
        ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['_', '-']).collect();
    type Name<'a> = &'a dyn Fn(&mut fastrand::Rng) -> String;
    let names: [(Name<'_>, &str, &[&str]); 4] = [
        (&|rng| format!("lock:order:{}", words(rng, 2, ":item:")), "lock:order:*:item:*", &[]),
        (
            &|rng| {
                format!(
                    "lock:order:{}:item:{}",
                    rng.choice(&few).unwrap(),
                    rng.choice(&few).unwrap()
                )
            },
            "lock:order:*:item:*",
            &[],
        ),
        (
            &|rng| {
                format!(
                    "lock:order:{}",
                    (0..21).map(|_| rng.choice(&alphabet).unwrap()).collect::<String>()
                )
            },
            "lock:order:*",
            &[],
        ),
        (&|rng| format!("job {}", words(rng, 3, " ")), "job*", &["job*"]),
    ];
    for (name, pattern, globs) in names {
        let story = Story::new(
            globs.iter().fold(frozen(), |builder, glob| builder.option("audit-keys", [*glob])),
        );
        let cycle =
            |key: String| [format!("SET \"{key}\" ada NX PX 3000"), format!("DEL \"{key}\"")];
        send_all(&story, (0..2000).map(|_| name(&mut rng)).flat_map(cycle));
        let findings = &story.report()["findings"];
        assert_eq!(
            (column(findings, "pattern"), &findings[0]["count"]),
            (vec![pattern], &2000.into())
        );
    }
}

#[test]
fn two_causes_of_one_rule_are_two_findings_with_their_own_fixes() {
    let story = Story::told(
        "a SET lock:1 $A NX PX 3000; wait 4000; b SET lock:1 $B NX PX 3000; a RELEASE! lock:1 $A; b RELEASE! lock:1 $B
         test YARD.NODE LAG 0; a SET lock:2 $A NX PX 3000; test YARD.NODE FAILOVER 0; c SET lock:2 $B NX PX 3000",
    );
    let report = story.report();
    let fixes = column(&report["findings"], "fix");
    assert_eq!(
        column(&report["findings"], "rule"),
        ["double-hold", "double-hold", "lease-overrun"]
    );
    assert!(
        fixes[0].starts_with("Take a lease longer") && fixes[1].contains("fencing"),
        "{fixes:?}"
    );
}

#[test]
fn each_key_of_a_folded_finding_is_marked() {
    let story = Story::told(
        "a SET lock:1 $A NX PX 3000; a DEL lock:1; a SET lock:2 $A NX PX 3000; a RELEASE! lock:2 $A
         a SET lock:3 $A NX PX 3000; a DEL lock:3",
    );
    let report = story.report();
    let marks: Vec<_> = report["locks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|lock| lock["findings"].to_string())
        .collect();
    assert_eq!(marks, ["[0]", "[]", "[0]"]);
}

/// With one thread, lock commands are answered between the request for a long report and its reply.
#[test]
fn a_report_stops_no_other_client() {
    let story = Story::new(frozen().option("threads", ["1"]));
    send_all(
        &story,
        (0..10_000).flat_map(|number| {
            [format!("SET lock:{number} ada NX PX 3000"), format!("DELEX lock:{number} IFEQ ada")]
        }),
    );
    let (mut reporter, mut holder) = (Wire::to(&story.yard), Wire::to(&story.yard));
    reporter.send("YARD.AUDIT REPORT");
    reporter.socket().set_nonblocking(true).unwrap();
    let (mut cycles, give_up) = (0, Instant::now() + Duration::from_secs(60));
    while reporter.socket().peek(&mut [0]).is_err() && Instant::now() < give_up {
        holder.expect("SET lock:other ada NX PX 3000", OK);
        holder.expect("DELEX lock:other IFEQ ada", ":1\r\n");
        cycles += 1;
    }
    assert!(cycles > 3, "only {cycles} cycles ran while the report was made");
}
