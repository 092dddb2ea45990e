//! Which keys are locks.

use super::{Story, assert_draw, column};
use crate::rig::frozen;

#[test]
fn other_uses_of_set_nx_are_no_locks() {
    for steps in [
        "a SETNX dedupe:7 1; b SETNX dedupe:7 1; a DEL dedupe:7; b SETNX dedupe:7 1",
        "a SET idempotency:7 $A NX EX 9; a RELEASE! idempotency:7 $A",
        "a SET hits:7 0 NX; a INCR hits:7; a EXPIRE hits:7 9; a DEL hits:7",
        "a SET login:lock:ada 0 NX EX 9; a INCR login:lock:ada; a DEL login:lock:ada",
        "a GET user:7; b GET user:7; a SETNX user:7 {}; b SETNX user:7 {}; a GET user:7; a DEL user:7; b SETNX user:7 {}",
        "a SET ping:7 1 NX PX 50; a SET ping:7 1 NX PX 50; wait 50; a SET ping:7 1 NX PX 50; a DEL ping:7",
        "a GET account:locked:7; a SET account:locked:7 1 EX 900; a DEL account:locked:7",
        "a SETNX block:7 1; a DEL block:7",
        "a SETNX geoblock:7 1; a SETNX stock:locked:7 1; a SETNX semaphore:7:limit 5; a SETNX cache:7:leader ada",
        "a SET product:7 widget NX EX 9; b SET product:7 widget NX EX 9; a DEL product:7; b SET product:7 widget NX EX 9; b DEL product:7",
        "a SETNX like:7 1; b SETNX like:7 1; a DEL like:7; b SETNX like:7 1",
        "a SETNX name:7 $A; b SETNX name:7 $B; a DEL name:7; b SETNX name:7 $B",
        "a SET short:7 https://example.com/some/page NX EX 9; a GET short:7; a DEL short:7",
        r#"a SET page:7 "\x80\x04\x95{name:widget,price:12}" NX EX 9; a GET page:7; a DEL page:7"#,
        "a SET signup:7 $A NX EX 900; a GET signup:7; a DEL signup:7",
        "a SET otp:7 482913 NX EX 60; a RELEASE! otp:7 482913",
        r#"a EVAL "if redis.call('hexists',KEYS[1],ARGV[1])==0 then redis.call('hset',KEYS[1],ARGV[1],1) end" 1 votes:7 $A; a HDEL votes:7 $A"#,
        "a SET user:7 {} NX EX 9; a RENEW! user:7 {}; a DEL user:7",
        "a SETNX product:padlock 1; a SETNX username:scurlock 7; a SETNX leader:board:7 0",
        "a SET reset:7 $A NX EX 900; a SET reset:8 $B NX EX 900; a RELEASE! reset:7 $A; wait 900000",
        "a SET signup:7 $A NX EX 900; wait 850000; a GET signup:7; a DEL signup:7",
        "a SET seat:7 $A NX EX 900; b SET seat:7 $B NX EX 900; a DEL seat:7; b SET seat:7 $B NX EX 900",
        "a SET healthcheck:7 $A NX EX 9; a GET healthcheck:7; a DEL healthcheck:7",
    ] {
        let report = Story::told(steps).report();
        assert_eq!(
            (&report["outcome"], column(&report["findings"], "rule")),
            (&"no-locks".into(), vec![]),
            "{steps}"
        );
    }
}

#[test]
fn an_owner_check_or_a_retry_shows_a_lock_whatever_its_name() {
    assert_draw(
        "no-expiry",
        &["a SETNX order:1 $A; a SET order:2 $B NX PX 3000; a RELEASE! order:2 $B"],
    );
    assert_draw("racy-release", &["a SET order:1 $A NX PX 3000; a GET order:1; a DEL order:1"]);
    assert_draw(
        "blind-release",
        &[
            "a SET order:1 $A NX PX 3000; b SET order:1 $B NX PX 3000; a DEL order:1; b SET order:1 $B NX PX 3000",
        ],
    );
    assert_draw(
        "blind-release shared-token",
        &[
            "a SET order:1 1 NX PX 3000; b SET order:1 1 NX PX 3000; a DEL order:1; b SET order:1 1 NX PX 3000; b DEL order:1",
        ],
    );
    assert_draw(
        "lease-overrun",
        &[
            "a SET order:1 $A NX PX 3000; wait 7000; a RELEASE! order:1 $A",
            "a ENTER! order:1 $A; wait 7000; a HEXISTS order:1 $A",
        ],
    );
    assert_draw(
        "",
        &[
            "a ENTER! cache:refresh $A; a LEAVE! cache:refresh $A",
            "a LOCK.ACQUIRE dedupe 3000",
            "a SET token:refresh $A NX EX 30; a RELEASE! token:refresh $A",
            "a SET session:7 $A NX EX 900; b SET session:7 $B NX EX 900; a RELEASE! session:7 $A",
        ],
    );
}

#[test]
fn a_counted_key_is_listed_only_if_it_is_named_as_a_lock() {
    let story = Story::told(
        "a SET lock:7 0 NX EX 9; a INCR lock:7; a DEL lock:7; a SET job:7 0 NX; a INCR job:7",
    );
    assert_eq!(column(&story.report()["unplaced"], "pattern"), ["lock:*"]);
}

#[test]
fn a_count_of_free_permits_is_no_lock_even_if_it_is_declared() {
    let make =
        r#"EVAL "if not redis.call('get',KEYS[1]) then redis.call('set',KEYS[1],ARGV[1]) end" 1"#;
    let take =
        r#"EVAL "if redis.call('get',KEYS[1])+0>0 then redis.call('decrby',KEYS[1],1) end" 1"#;
    for permits in 1..=3 {
        let mut story = Story::new(frozen().option("audit-keys", ["semaphore:*"]));
        story.tell(&format!("a {make} semaphore:api {permits}"));
        for _ in 0..2 {
            story.tell(&format!("a {take} semaphore:api; b {take} semaphore:api"));
            story.tell("a INCRBY semaphore:api 1");
        }
        let report = story.report();
        for list in ["findings", "advice", "unplaced"] {
            assert_eq!(report[list], serde_json::json!([]), "{permits} permits");
        }
    }
}

#[test]
fn a_key_that_cannot_be_placed_is_listed_until_audit_keys_settles_it() {
    let steps = "a SET order:1 $A NX PX 3000; a DEL order:1";
    let story = Story::told(steps);
    assert_eq!(
        (story.rules(), column(&story.report()["unplaced"], "pattern")),
        (String::new(), vec!["order:*"])
    );

    let mut story = Story::new(frozen().option("audit-keys", ["order:*"]));
    story.tell(steps);
    assert_eq!(
        (story.rules(), column(&story.report()["unplaced"], "key")),
        ("blind-release".into(), vec![])
    );
}

#[test]
fn a_name_of_several_words_shares_the_finding_of_its_many_siblings() {
    let names = "ada bob cy di eve flo gus hal mary-ann jo_beth order:7 ann:marie".split(' ');
    let blind = |name| format!("a SET lock:{name} $A NX PX 3000; a DEL lock:{name};");
    let report = Story::told(&names.map(blind).collect::<String>()).report();
    assert_eq!(
        column(&report["findings"], "pattern"),
        ["lock:*", "lock:order:*", "lock:ann:marie"]
    );
}
