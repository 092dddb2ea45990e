//! Edges that lock code leans on, each with the reply that Redis gives.

use crate::rig::{NIL, OK, Wire, bulk, bulks, frozen, start, start_with};

const NO_ARRAY: &str = "*-1\r\n";

fn confirmation(word: &str, channel: &str, count: usize) -> String {
    format!("*3\r\n{}{channel}:{count}\r\n", bulk(word))
}

#[test]
fn a_refused_set_can_name_the_holder() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada XX GET", NIL);
    wire.expect("SET job ada NX GET", NIL);
    wire.expect("SET job bob NX GET", bulk("ada"));
    wire.expect("SET job cyd GET", bulk("ada"));
    wire.expect("SADD crew ada", ":1\r\n");
    wire.expect_error("SET crew bob NX GET", "WRONGTYPE");
    wire.expect("SET crew bob NX", NIL);
}

#[test]
fn time_left_rounds_to_the_nearest_second() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada PX 2500", OK);
    for (step_ms, seconds) in [(0, 3), (1, 2), (1999, 1), (1, 0), (499, -2)] {
        wire.advance(step_ms);
        assert_eq!(wire.integer("TTL job"), seconds);
    }
}

#[test]
fn a_renewal_past_the_end_of_time_is_refused_and_one_by_nothing_deletes() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada PX 800", OK);
    wire.expect_error("EXPIRE job 9999999999999999", "ERR invalid expire time in 'expire'");
    wire.expect_error("PEXPIRE job 9223372036854775800", "ERR invalid expire time in 'pexpire'");
    wire.expect_error("SETEX job 9999999999999999 bob", "ERR invalid expire time in 'setex'");
    wire.expect_error("PEXPIRE job 9999999999999999999", "ERR value is not an integer");
    wire.expect("PTTL job", ":800\r\n");
    wire.expect("PEXPIRE job 0", ":1\r\n");
    wire.expect("EXPIRE job -4", ":0\r\n");
}

#[test]
fn no_command_finds_a_key_whose_lease_has_ended() {
    let (_yard, mut wire) = start();
    for (command, reply) in [
        ("TYPE job", "+none\r\n"),
        ("UNLINK job", ":0\r\n"),
        ("EXPIRE job 9", ":0\r\n"),
        ("PERSIST job", ":0\r\n"),
        ("KEYS j*", "*0\r\n"),
        ("EVAL \"return redis.call('pttl', 'job')\" 0", ":-2\r\n"),
    ] {
        wire.expect("SET job ada PX 7", OK);
        wire.advance(7);
        wire.expect(command, reply);
    }
}

#[test]
fn a_watch_outlives_a_stray_exec_and_sees_a_lease_end() {
    let (_yard, mut wire) = start();
    wire.expect("SET job ada PX 7", OK);
    wire.expect("WATCH job", OK);
    wire.advance(7);
    wire.expect_error("EXEC", "ERR EXEC without MULTI");
    wire.expect_error("DISCARD", "ERR DISCARD without MULTI");
    wire.expect("MULTI", OK);
    wire.expect("EXEC", NO_ARRAY);
}

#[test]
fn nothing_is_a_null_array_or_a_null_string_by_command() {
    let (_yard, mut wire) = start();
    wire.expect("RPOP queue", NIL);
    wire.expect("RPOP queue 3", NO_ARRAY);
    for command in ["MULTI", "BRPOP queue 0", "BRPOPLPUSH queue done 0"] {
        wire.ask(command);
    }
    wire.expect("EXEC", format!("*2\r\n{NO_ARRAY}{NIL}"));
    wire.resp3().expect("RPOP queue 3", "_\r\n");
}

#[test]
fn a_waiter_that_left_takes_nothing() {
    let (yard, mut wire) = start();
    let mut gone = Wire::to(&yard);
    gone.send("BRPOP queue 0");
    wire.await_blocked(1);
    drop(gone);
    wire.await_blocked(0);
    wire.expect("LPUSH queue turn", ":1\r\n");
    wire.expect("LLEN queue", ":1\r\n");
}

#[test]
fn a_subscriber_is_restricted_only_in_resp2_and_leaving_is_always_confirmed() {
    let (_yard, mut wire) = start();
    wire.expect("UNSUBSCRIBE", confirmation("unsubscribe", NIL, 0));
    wire.expect("SUBSCRIBE news", confirmation("subscribe", &bulk("news"), 1));
    wire.expect("PING", bulks(&["pong", ""]));
    wire.expect("PING hi", bulks(&["pong", "hi"]));
    wire.expect_error("TTL job", "ERR Can't execute 'ttl'");
    wire.expect("UNSUBSCRIBE other", confirmation("unsubscribe", &bulk("other"), 1));
    wire.expect("UNSUBSCRIBE", confirmation("unsubscribe", &bulk("news"), 0));
    let mut wire = wire.resp3();
    assert!(wire.ask("SUBSCRIBE news").starts_with(">3"));
    wire.expect("PING", "+PONG\r\n");
    wire.expect("TTL job", ":-2\r\n");
}

#[test]
fn a_script_publishes_never_blocks_and_keeps_what_it_wrote_before_failing() {
    let (yard, mut wire) = start();
    let mut listener = Wire::to(&yard);
    listener.ask("SUBSCRIBE news");
    let call = "EVAL 'return redis.call(unpack(ARGV))' 0";
    wire.expect(&format!("{call} PUBLISH news free"), ":1\r\n");
    assert_eq!(listener.read(), bulks(&["message", "news", "free"]));
    wire.expect(&format!("{call} BRPOP queue 0"), NIL);
    wire.expect(&format!("{call} WAIT 2 0"), ":0\r\n");
    let failing = "EVAL \"redis.call('incr', 'n') redis.call('setex', 'job', 0, 'ada')\" 0";
    wire.expect_error(failing, "ERR invalid expire time in 'setex'");
    wire.expect("GET n", bulk("1"));
}

#[test]
fn a_running_clock_stands_still_for_a_script() {
    let (_yard, mut wire) = start_with(lockyard::Lockyard::builder().threads(1));
    let script = "redis.call('psetex', 'job', 1, 'ada') local start = os.clock() \
                  while os.clock() - start < 0.005 do end return redis.call('pttl', 'job')";
    assert_eq!(wire.ask_words(&["EVAL", script, "0"]), ":1\r\n");
}

#[test]
fn noloop_hides_a_clients_own_writes_from_it() {
    let (_yard, wire) = start();
    let mut wire = wire.resp3();
    wire.expect("CLIENT TRACKING ON NOLOOP", OK);
    wire.expect("EXISTS job", ":0\r\n");
    wire.expect("EVAL \"return redis.call('incr', 'job')\" 0", ":1\r\n");
    wire.expect("PING", "+PONG\r\n");
}

#[test]
fn hello_can_log_in_and_take_a_name() {
    let (_yard, mut wire) = start_with(frozen().option("requirepass", ["sesame"]));
    wire.expect_error("HELLO 3", "NOAUTH");
    wire.expect_error("HELLO 9", "NOPROTO");
    wire.expect_error("HELLO 3 AUTH default barley", "WRONGPASS");
    assert!(wire.ask("HELLO 3 AUTH default sesame SETNAME ada").starts_with("%7"));
    wire.expect("CLIENT GETNAME", bulk("ada"));
}

#[test]
fn an_inline_command_may_be_spaced_quoted_and_end_in_a_bare_line_feed() {
    let (_yard, mut wire) = start();
    wire.send_raw("\n   set  job 'ada l'\nGET \"j");
    assert_eq!(wire.read(), OK);
    wire.expect("ob\"", bulk("ada l"));
}

#[test]
fn a_bounded_counter_stops_at_its_bound_and_keeps_its_first_lease() {
    let (_yard, mut wire) = start();
    wire.expect("INCREX hits BYINT 2 UBOUND 3 PX 900 ENX", "*2\r\n:2\r\n:2\r\n");
    wire.advance(100);
    wire.expect("INCREX hits BYINT 2 UBOUND 3 PX 900 ENX", "*2\r\n:2\r\n:0\r\n");
    wire.expect("INCREX hits BYINT 2 UBOUND 3 SATURATE PX 900 ENX", "*2\r\n:3\r\n:1\r\n");
    wire.expect("PTTL hits", ":800\r\n");
    wire.expect("INCREX hits BYFLOAT 0.1", bulks(&["3.1", "0.1"]));
}

#[test]
fn a_common_subsequence_is_found_unless_the_strings_are_too_long() {
    let (_yard, mut wire) = start();
    wire.expect("MSET a padlocks b blocked", OK);
    wire.expect("LCS a b", bulk("lock"));
    wire.expect("SETRANGE long 20000 x", ":20001\r\n");
    wire.expect_error("LCS long long", "ERR Insufficient memory");
}
