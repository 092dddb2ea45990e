//! What is and is not a bug, in programs that are written command by command.

use super::rig::{Outcome, Run, start};

const TAKE: &str = "SET lock:cart:7 5b1f0e6d2c483f2b8c1e77aa NX PX 90000";
const RELEASE: &str = "DELEX lock:cart:7 IFEQ 5b1f0e6d2c483f2b8c1e77aa";

/// Sends commands to this database, and tells whether each had a reply other than nil or an error.
fn sender(run: &Run, db: u8) -> impl FnMut(&str) -> bool {
    let url = format!("redis://{}/{db}", run.variable("LOCKYARD_NODES"));
    let mut connection = redis::Client::open(url).unwrap().get_connection().unwrap();
    move |line| {
        connection.send_packed_command(format!("{line}\r\n").as_bytes()).unwrap();
        let reply = connection.recv_response().and_then(redis::Value::extract_error);
        reply.is_ok_and(|reply| reply != redis::Value::Nil)
    }
}

/// As a package sends them, all from one call.
fn sender_in_one_call(run: &Run) -> impl FnMut(&str) -> bool {
    let mut send = sender(run, 0);
    move |command| send(&format!("YARD.FROM 1 main app 1 app.py 9 fill Redis.get\r\n{command}"))
}

/// The commands are sent whether or not the lock was granted.
fn after_a_rival(commands: &'static [&str]) -> Outcome {
    let program = move |run: &Run| {
        let mut send = sender_in_one_call(run);
        let is_granted = send(TAKE);
        commands.iter().for_each(|command| _ = send(command));
        send("GET lock:cart:7");
        is_granted.then(|| send(RELEASE));
        Some(0)
    };
    start(&["explore", "--mishaps", "rival"], program).finish()
}

#[test]
fn a_refused_client_may_keep_its_books_and_fill_a_cache() {
    for commands in [
        &["INCR cart:7:orders"][..],
        &["SET cart:7:synced 1798755936340"],
        &["SET cart:7:lastAttempt today"],
        &["GET title:7", "SET title:7 Cart PX 300000"],
    ] {
        let outcome = after_a_rival(commands);
        outcome.assert_found(0, &[]);
        outcome.assert_said("advice ignored-refusal");
    }
}

#[test]
fn a_refused_client_may_meter_its_request_from_a_branch_of_its_own() {
    let responds = |run: &Run| {
        let (mut send, mut plain) = (sender_in_one_call(run), sender(run, 0));
        let is_granted = send(TAKE);
        let line = if is_granted { 13 } else { 11 };
        for command in ["GET rate:9", "INCR rate:9"] {
            plain(&format!(
                "YARD.FROM 1 main app 1 app.py 4 respond Redis.get 'buy {line} app.py'\r\n{command}"
            ));
        }
        is_granted.then(|| send(RELEASE));
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "rival"], responds).finish();
    outcome.assert_found(0, &[]);
    outcome.assert_said("advice ignored-refusal");
}

#[test]
fn the_work_may_be_a_plain_write_or_a_script_that_only_answers_the_old_value() {
    const PUT: &str = r#"EVAL "local v = redis.call('hget',KEYS[1],'n') redis.call('hset',KEYS[1],'n',ARGV[1]) return v" 1 cart:7 4"#;
    for commands in [&["SET cart:7:state paid"][..], &["HGET cart:7 n", PUT]] {
        after_a_rival(commands).assert_found(66, &["ignored-refusal under rival"]);
    }
}

#[test]
fn a_script_that_checks_its_own_write_needs_no_lock() {
    const RAISE: &str = r#"EVAL "if (redis.call('get',KEYS[1]) or 0)+0 < ARGV[1]+0 then redis.call('set',KEYS[1],ARGV[1]) end" 1 cart:7 4"#;
    after_a_rival(&[RAISE]).assert_found(0, &[]);
}

#[test]
fn a_token_that_is_the_time_of_its_take_does_not_excuse_a_theft() {
    let deletes_in_finally = |run: &Run| {
        let mut send = sender_in_one_call(run);
        send("SET lock:cart:7 1700000000.518529 NX PX 90000");
        send("DEL lock:cart:7");
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "rival"], deletes_in_finally).finish();
    assert_eq!(outcome.outcomes("rival"), ["failed"]);
}

#[test]
fn a_check_that_only_guards_an_inner_unlock_tells_the_work_nothing() {
    const ENTER: &str = r#"EVAL "if redis.call('exists',KEYS[1])==0 or redis.call('hexists',KEYS[1],ARGV[1])==1 then redis.call('hincrby',KEYS[1],ARGV[1],1) return redis.call('pexpire',KEYS[1],90000) end" 1 lock:cart:7 5b1f0e6d2c483f2b8c1e77aa"#;
    const LEAVE: &str = r#"EVAL "if redis.call('hexists',KEYS[1],ARGV[1])==1 and redis.call('hincrby',KEYS[1],ARGV[1],-1)==0 then redis.call('del',KEYS[1]) end" 1 lock:cart:7 5b1f0e6d2c483f2b8c1e77aa"#;
    let reenters = |run: &Run| {
        let mut send = sender_in_one_call(run);
        send(ENTER);
        send(ENTER);
        for key in ["cart:7:items", "cart:7:total"] {
            send(&format!("GET {key}"));
            send(&format!("SET {key} 4"));
            send("HGET lock:cart:7 5b1f0e6d2c483f2b8c1e77aa").then(|| send(LEAVE));
        }
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "takeover"], reenters).finish();
    outcome.assert_found(0, &[]);
    assert_eq!(outcome.outcomes("takeover"), ["survived"]);
}

#[test]
fn a_test_that_passes_without_its_lock_draws_advice_though_another_test_fails() {
    let suite = |run: &Run| {
        let (mut send, mut control) = (sender_in_one_call(run), sender(run, 0));
        control("YARD.TEST BEGIN ignores");
        send(TAKE).then(|| send(RELEASE));
        control("YARD.TEST END EXPLAIN PASSED");
        control("YARD.TEST BEGIN asserts");
        let passes = send(&TAKE.replace("cart", "user")) && send(&RELEASE.replace("cart", "user"));
        control(if passes { "YARD.TEST END EXPLAIN PASSED" } else { "YARD.TEST END EXPLAIN" });
        Some(u8::from(!passes))
    };
    let outcome = start(&["explore", "--mishaps", "rival"], suite).finish();
    let advice = outcome.report["advice"].as_array().unwrap();
    assert_eq!(advice.iter().map(|one| &one["key"]).collect::<Vec<_>>(), ["lock:cart:7"]);
}

#[test]
fn the_suggested_rival_fits_a_write_lock_with_a_new_id_in_each_run() {
    const WRITE: &str = "if redis.call('exists',KEYS[1])==0 then redis.call('hset',KEYS[1],'mode','write') \
        redis.call('hset',KEYS[1],ARGV[1],1) redis.call('pexpire',KEYS[1],90000) end";
    let ignores_refusal = |run: &Run| {
        let (mut send, id) = (sender_in_one_call(run), run.number);
        send(&format!("EVAL \"{WRITE}\" 1 lock:cart:{id} 5b1f0e6d2c483f2b8c1e77aa"));
        send(&format!("SET cart:{id} 4"));
        send(&format!("HDEL lock:cart:{id} 5b1f0e6d2c483f2b8c1e77aa"));
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "rival"], ignores_refusal).finish();
    outcome.assert_said("HSET lock:cart:<id> mode write rival 1");
}

#[test]
fn data_in_another_database_is_not_the_lock_of_the_same_name() {
    let ignores_refusal = |run: &Run| {
        let (mut locks, mut data) = (sender(run, 1), sender(run, 0));
        data("SET lock:7 5");
        locks("SET lock:7 5b1f0e6d2c483f2b8c1e77aa NX PX 90000");
        data("GET lock:7");
        data("SET lock:7 4");
        locks("DELEX lock:7 IFEQ 5b1f0e6d2c483f2b8c1e77aa");
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "rival"], ignores_refusal).finish();
    outcome.assert_found(66, &["ignored-refusal under rival"]);
    outcome.assert_said("Send this in database 1 before the call");
}

#[test]
fn locks_of_one_name_in_two_databases_are_two_locks() {
    let moves_stock = |run: &Run| {
        let (mut old, mut new) = (sender(run, 0), sender(run, 1));
        old("SET lock:stock:7 5b1f0e6d2c483f2b8c1e77aa NX PX 90000");
        old("GET stock:7");
        if new("SET lock:stock:7 77aa4c0e9a3d5b1f0e6d2c48 NX PX 90000") {
            new("SET stock:7 4");
            new("DELEX lock:stock:7 IFEQ 77aa4c0e9a3d5b1f0e6d2c48");
        }
        old("DELEX lock:stock:7 IFEQ 5b1f0e6d2c483f2b8c1e77aa");
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "rival,takeover"], moves_stock).finish();
    assert_eq!(outcome.outcomes("takeover"), ["survived"; 2]);
    assert_eq!(outcome.outcomes("rival"), ["failed", "survived"]);
}

#[test]
fn the_table_says_what_was_survived_without_being_judged() {
    let works_in_sql = |run: &Run| {
        let mut send = sender(run, 0);
        if send("SET lock:7 5b1f0e6d2c483f2b8c1e77aa NX PX 90000") {
            send("SET lock:7 5b1f0e6d2c483f2b8c1e77aa IFEQ 5b1f0e6d2c483f2b8c1e77aa PX 90000");
            send("DELEX lock:7 IFEQ 5b1f0e6d2c483f2b8c1e77aa");
        }
        Some(0)
    };
    let mishaps = "rival,acquire-error,lost-reply,takeover";
    let outcome = start(&["explore", "--mishaps", mishaps], works_in_sql).finish();
    outcome.assert_said("survived*  survived*      survived    survived*  lock:7");
    outcome.assert_said("* rival and acquire-error, on 1 use: the holder makes no unchecked write");
    outcome.assert_said("* takeover, on 1 use: a renewal failed, and it was not judged whether");
}

#[test]
fn work_fails_under_a_contended_lock_and_the_advice_skips_an_earlier_read() {
    let has_no_finally = |run: &Run| {
        let (mut send, mut waiter) = (sender_in_one_call(run), sender(run, 0));
        send("SET cart:7 0");
        send("GET cart:7");
        send(TAKE);
        waiter("SET lock:cart:7 77aa4c0e9a3d5b1f0e6d2c48 NX PX 90000");
        if send("GET cart:7") {
            send(RELEASE);
        }
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "work-error"], has_no_finally).finish();
    outcome.assert_found(66, &["leaked-lock under work-error"]);
    outcome.assert_said("BEFORE GET ERROR failed KEY cart:7 SKIP 1");
}

#[test]
fn a_majority_of_a_locks_keys_covers_the_work() {
    let takes_two_of_three = |run: &Run| {
        let (mut send, token) = (sender(run, 0), "5b1f0e6d2c483f2b8c1e77aa");
        let keys = ["lock:0:cart:7", "lock:1:cart:7", "lock:2:cart:7"];
        let won = keys.map(|key| send(&format!("SET {key} {token} NX PX 90000")));
        if won.iter().filter(|has_won| **has_won).count() >= 2 {
            send("GET cart:7");
            send("SET cart:7 1");
        }
        keys.iter().for_each(|key| _ = send(&format!("DELEX {key} IFEQ {token}")));
        Some(0)
    };
    let outcome = start(&["explore", "--mishaps", "acquire-error"], takes_two_of_three).finish();
    outcome.assert_found(0, &[]);
    assert!(outcome.outcomes("acquire-error").contains(&"survived"));
}
