//! Patterns that will go wrong, found with no contention and no fault.

use super::{Story, assert_draw, assert_draw_on, column, five_nodes};

#[test]
fn a_lock_needs_its_lease_from_the_start() {
    assert_draw(
        "no-expiry",
        &[
            "a SETNX lock $A; a RELEASE! lock $A",
            "a SET lock $A NX; a RELEASE! lock $A",
            "a SETNX lock $A; a EXPIRE lock 3; a RELEASE! lock $A",
            "a SETNX lock $A; b SETEX lock 3 $A; a RELEASE! lock $A",
            "a HSETNX lock owner $A; a PEXPIRE lock 3000",
            "a SET lock $A NX PX 3000; a SET lock $A IFEQ $A",
            "a SETNX lock $A; wait 31536000000; b SETNX lock $B",
        ],
    );
    let finding = Story::told("a SETNX lock $A; a EXPIRE lock 3").finding("no-expiry");
    assert!(finding["message"].as_str().unwrap().contains("second step"));
    assert_eq!(column(&finding["events"], "command")[1], "EXPIRE lock 3");
}

#[test]
fn a_token_must_tell_holders_apart() {
    assert_draw(
        "shared-token",
        &[
            "a SET lock:7 lock:7 NX PX 3000; a RELEASE! lock:7 lock:7",
            "a SET lock:stock stock NX PX 3000; a RELEASE! lock:stock stock",
            "a SET lock 111 NX PX 3000; a RELEASE! lock 111; b SET lock 111 NX PX 3000; b RELEASE! lock 111",
            "a SET lock:1 locked NX PX 3000; b SET lock:2 locked NX PX 3000; a RELEASE! lock:1 locked",
            "a SET app:order_lock:7 order_lock:7 NX PX 3000; a RELEASE! app:order_lock:7 order_lock:7",
            r#"a SET lock '"111"' NX PX 3000; a RELEASE! lock '"111"'; b SET lock '"111"' NX PX 3000"#,
            r#"a SET lock "\xac\xed\x00\x05t\x00\x04lock" NX PX 3000"#,
            "a SET lock:1 111 NX PX 3000; a INCR stock; b SET lock:2 111 NX PX 3000; a RELEASE! lock:1 111",
            r#"a SET lock 111 NX PX 3000
               b EVAL "if redis.call('exists',KEYS[1])==0 then redis.call('set',KEYS[1],ARGV[1],'px',ARGV[2]) end" 1 lock 111 3000
               a RELEASE! lock 111"#,
            "a SET lock 1 NX PX 3000; a SET lock 1 NX PX 3000; a RELEASE! lock 1",
            "a SET lock $A NX PX 3000; b SET lock $A NX PX 3000; a RELEASE! lock $A",
            "a CLIENT SETNAME east; b CLIENT SETNAME west
         a SET lock billing NX PX 3000; a RELEASE! lock billing; b SET lock billing NX PX 3000",
        ],
    );
}

#[test]
fn a_release_must_check_the_owner() {
    assert_draw(
        "blind-release",
        &[
            "a SET lock $A NX PX 3000; a DEL lock",
            "a SET lock $A NX PX 3000; b UNLINK other lock",
            "a SET lock $A NX PX 3000; a GETDEL lock",
            "a SET lock $A NX PX 3000; a EXPIRE lock 0",
            "a SET lock $A NX PX 3000; a EXISTS lock; a DEL lock",
            "a SET lock $A NX PX 3000; a MULTI; a GET lock; a DEL lock; a EXEC",
            "a SET lock $A NX PX 3000; a WATCH lock; a MULTI; a DEL lock; a EXEC",
            r#"a SET lock $A NX PX 3000; a EVAL "return redis.call('del',KEYS[1])" 1 lock $A"#,
            "a ENTER! lock $A; a DEL lock",
            "a SET lock $A NX PX 3000; a WATCH lock; a GET lock; a UNWATCH; a MULTI; a DEL lock; a EXEC",
            "a LOCK.ACQUIRE job 3000; a DEL job",
        ],
    );
    assert_draw_on(
        five_nodes,
        "blind-release",
        &["a@01234 SET lock $A NX PX 3000; a@01234 DEL lock"],
    );
}

#[test]
fn the_check_and_the_release_must_be_one_step() {
    assert_draw(
        "racy-release",
        &[
            "a SET lock $A NX PX 3000; a GET lock; a DEL lock",
            "a SET lock $A NX PX 3000; b GET lock; c DEL lock",
            "a SET lock $A NX PX 3000; b GET lock; a DEL lock",
            "a SET lock $A NX PX 3000; a WATCH lock; a GET lock; a DEL lock",
            "a SET lock $A NX PX 3000; a GET lock; a WATCH lock; a MULTI; a DEL lock; a EXEC",
            "a SET lock $A NX PX 3000; a WATCH other; a GET lock; a MULTI; a DEL lock; a EXEC",
            r#"a SET lock $A NX PX 3000; a EVAL "return redis.call('get',KEYS[1])==ARGV[1]" 1 lock $A; a DEL lock"#,
            "a ENTER! lock $A; a HINCRBY lock $A -1; a DEL lock",
        ],
    );
}

#[test]
fn a_renewal_must_check_the_owner() {
    assert_draw(
        "blind-renewal",
        &[
            "a SET lock $A NX PX 3000; a EXPIRE lock 3; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; wait 1000; b PEXPIRE lock 3000; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; a GET lock; a EXPIRE lock 3; a RELEASE! lock $A",
            "a SET lock $A NX PX 3000; a SET lock $A PX 3000",
            "a SET lock $A NX PX 3000; a SET lock $B XX PX 3000",
            "a SET lock $A NX PX 3000; a GETEX lock EX 9",
            "a ENTER! lock $A; a PEXPIRE lock 3000; a LEAVE! lock $A",
        ],
    );
}

#[test]
fn a_lock_that_is_released_elsewhere_must_not_be_left() {
    assert_draw(
        "leaked-lock",
        &[
            "a SET lock $A NX PX 3000; wait 3000; b SET lock $B NX PX 3000; b RELEASE! lock $B",
            "a SET lock:1 $A NX PX 3000; a RELEASE! lock:1 $A; a SET lock:2 $B NX PX 3000; wait 3000",
            "a ENTER! lock $A; a ENTER! lock $A; a LEAVE! lock $A; wait 3000; b ENTER! lock $B; b LEAVE! lock $B",
        ],
    );
}

#[test]
fn a_test_that_looks_at_a_dead_holders_key_or_tidies_it_up_is_not_that_holder() {
    let leak = "a SET lock $A NX PX 3000; a RELEASE! lock $A; a SET lock $B NX PX 3000; wait 3000";
    for afterwards in ["a DEL lock", "a GET lock", "a EXISTS lock"] {
        assert_draw("leaked-lock", &[&format!("{leak}; {afterwards}")]);
    }
}

#[test]
fn addresses_and_random_ids_in_keys_fold_too() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = |alphabet: &str, length| -> String {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..length).map(|_| rng.choice(&alphabet).unwrap()).collect()
    };
    let addresses = (0..200).map(|_| format!("{}@{}.org", text("ghijk.", 9), text("lmn", 2)));
    let addresses: Vec<_> = addresses.collect();
    let ids = (0..200).map(|_| text("ABCDEFGHIJKLMNOPqrstuvwxyz0123_-", 21)).collect();
    for names in [addresses, ids] {
        let cycle = |name| format!("a SET lock:user:{name} $A NX PX 3000; a DEL lock:user:{name};");
        let story = Story::told(&names.iter().map(cycle).collect::<String>());
        let finding = story.finding("blind-release");
        assert_eq!((&finding["count"], &finding["pattern"]), (&200.into(), &"lock:user:*".into()));
    }
}

#[test]
fn one_bug_on_many_keys_is_one_finding() {
    let letters = |number: u32| {
        number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'g')).collect()
    };
    let names: [(&dyn Fn(u32) -> String, &str); 2] =
        [(&|number| number.to_string(), "0"), (&letters, "g")];
    for (name, first) in names {
        let cycle = |number| {
            format!("a SET lock:order:{0} $A NX PX 3000; a DEL lock:order:{0};", name(number))
        };
        let story = Story::told(&(0..300).map(cycle).collect::<String>());
        let finding = story.finding("blind-release");
        assert_eq!(story.rules(), "blind-release");
        assert_eq!((&finding["count"], &finding["pattern"]), (&300.into(), &"lock:order:*".into()));
        assert_eq!(finding["key"], format!("lock:order:{first}"));
    }
}

#[test]
fn a_script_that_sets_the_lock_and_counts_a_fence_does_not_make_an_earlier_read_safe() {
    let take =
        r#"EVAL "redis.call('set',KEYS[1],ARGV[1],'PX',3000) return redis.call('incr',KEYS[2])" 2"#;
    assert_draw(
        "racy-acquire",
        &[&format!("a GET lock:1; a {take} lock:1 epoch $A; a RELEASE! lock:1 $A")],
    );
}
