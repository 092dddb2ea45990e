//! Scripts that run without the VM, and scripts that hold only their own shards.

use crate::grammar::Grammar;
use crate::rig::{NIL, OK, Wire, bulk, frozen, start, start_with};

const TAKE: &str = "
    if redis.call('exists', KEYS[1]) == 1 and not redis.call('hget', KEYS[1], ARGV[1]) then
        return redis.call('pttl', KEYS[1])
    end
    redis.call('hincrby', KEYS[1], ARGV[1], 1)
    redis.call('pexpire', KEYS[1], tonumber(ARGV[2]) * 1000)";
const GIVE_BACK: &str = "
    local holds = redis.call('hget', KEYS[1], ARGV[1])
    if holds == false then return nil end
    if redis.call('hincrby', KEYS[1], ARGV[1], -1) > 0 then return {'held', holds - 1} end
    redis.call('del', KEYS[1])
    redis.call(ARGV[2], 'free:' .. KEYS[1], 0)
    return true";

fn runs(wire: &mut Wire) -> [String; 2] {
    ["script_runs_plan", "script_runs_vm"].map(|field| wire.info(field))
}

#[test]
fn a_reentrant_lock_runs_as_plans_unless_they_are_turned_off() {
    for (plans, expected_runs) in [("yes", ["6", "0"]), ("no", ["0", "6"])] {
        let (yard, mut wire) = start_with(frozen().option("script-plans", [plans]));
        let mut listener = Wire::to(&yard);
        listener.ask("SUBSCRIBE free:job");
        for (script, owner, last, reply) in [
            (TAKE, "ada", "1.5", NIL),
            (TAKE, "ada", "2.5", NIL),
            (TAKE, "bob", "2", ":2500\r\n"),
            (GIVE_BACK, "bob", "PUBLISH", NIL),
            (GIVE_BACK, "ada", "PUBLISH", "*2\r\n$4\r\nheld\r\n:1\r\n"),
            (GIVE_BACK, "ada", "PUBLISH", ":1\r\n"),
        ] {
            assert_eq!(wire.ask_words(&["EVAL", script, "1", "job", owner, last]), reply);
        }
        assert!(listener.read().ends_with(&bulk("0")));
        assert_eq!(runs(&mut wire), expected_runs);
    }
}

#[test]
fn an_error_halfway_names_its_line_and_no_command_runs_twice() {
    let (_yard, mut wire) = start();
    for (failure, error) in [
        ("redis.call('hget', KEYS[1], 'field')", "-WRONGTYPE "),
        ("count = count .. ARGV[1]", "-ERR user_script:2: attempt to concatenate field '?'"),
    ] {
        let script = format!("local count = redis.call('incr', KEYS[1])\n{failure}\nreturn count");
        let reply = wire.ask_words(&["EVAL", &script, "1", "count"]);
        assert!(reply.starts_with(error) && reply.ends_with("@user_script:2.\r\n"), "{reply}");
        wire.expect("GETDEL count", bulk("1"));
    }
}

#[test]
fn a_long_loop_goes_on_in_the_vm_from_where_its_plan_stopped() {
    let (_yard, mut wire) = start();
    let script = "local n for i = 1, 5000 do n = redis.call('incr', KEYS[1]) end return n";
    assert_eq!(wire.ask_words(&["EVAL", script, "1", "count"]), ":5000\r\n");
    assert_eq!(runs(&mut wire), ["0", "1"]);
}

#[test]
fn scripts_on_different_shards_run_at_once() {
    // By the time that it announces itself, it has run long enough for SCRIPT KILL to know it.
    let endless = "for i = 1, 1e6 do end
        redis.call('publish', 'started', '')
        while true do redis.call('get', KEYS[1]) end";
    for plans in ["yes", "no"] {
        let options =
            frozen().option("script-plans", [plans]).option("busy-reply-threshold", ["0"]);
        let (yard, mut wire) = start_with(options);
        let (mut listener, mut spinner) = (Wire::to(&yard), Wire::to(&yard));
        listener.ask("SUBSCRIBE started");
        spinner.send_words(&["EVAL", endless, "1", "a"]);
        assert!(listener.read().contains("message"));

        // Not `b`, which is in the shard of `a`.
        assert_eq!(wire.ask_words(&["EVAL", TAKE, "1", "c", "ada", "1"]), NIL);
        assert_eq!(wire.ask_words(&["EVAL", GIVE_BACK, "1", "c", "ada", "publish"]), ":1\r\n");

        wire.expect("SCRIPT KILL", OK);
        assert!(spinner.read().starts_with("-ERR Script killed by user"));
    }
}

#[test]
fn a_script_reaches_keys_that_it_did_not_declare() {
    let (_yard, mut wire) = start();
    wire.expect("MSET a 1 b 2 a:b 3", OK);
    for (script, reply) in [
        ("return redis.call('get', ARGV[1])", bulk("2")),
        ("return redis.call('get', KEYS[1] .. ':b')", bulk("3")),
        ("KEYS[1] = 'b' return redis.call('get', KEYS[1])", bulk("2")),
        ("return redis.call(ARGV[2], KEYS[1], 'b')", ":2\r\n".into()),
        ("return redis.call('dbsize')", ":3\r\n".into()),
    ] {
        assert_eq!(wire.ask_words(&["EVAL", script, "1", "a", "b", "exists"]), reply, "{script}");
    }
}

/// A wrong proof shows too: a command on a shard that is not held ends the connection.
#[test]
fn generated_scripts_leave_the_same_replies_and_keys_with_plans_as_without() {
    const SETUP: &str = "redis.call('flushall')
        redis.call('set', 'text', 'token')
        redis.call('hset', 'hash', 'token', 1, 'count', 5)
        redis.call('rpush', 'list', 'a', 2, '')";
    const CONTENTS: &str = "local keys = redis.call('keys', '*')
        local readers = {string = {'get'}, hash = {'hgetall'}, list = {'lrange', 0, -1}}
        table.sort(keys)
        for i, key in ipairs(keys) do
            local reader = readers[redis.call('type', key).ok]
            keys[i] = {key, redis.call('pttl', key), redis.call(reader[1], key, unpack(reader, 2))}
        end
        return keys";
    let grammar = Grammar::of_scripts();
    let (_planning, mut planned) = start();
    let (_interpreting, mut interpreted) = start_with(frozen().option("script-plans", ["no"]));
    for seed in 0..500 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let [script, numeral, name] =
            ["$script", "$numeral", "$name"].map(|rule| grammar.expand(rule, random));
        let numeral = numeral.replace('_', " ");
        let eval = [
            "EVAL", &script, "4", "text", "hash", "list", "missing", "token", "3", &numeral, &name,
        ];
        let outcome = |wire: &mut Wire| {
            assert_eq!(wire.ask_words(&["EVAL", SETUP, "0"]), NIL);
            let (reply, contents) =
                (wire.ask_words(&eval), wire.ask_words(&["EVAL", CONTENTS, "0"]));
            assert!(contents.starts_with('*'), "seed {seed}: {contents}\n{script}");
            (reply, contents)
        };
        assert_eq!(outcome(&mut planned), outcome(&mut interpreted), "seed {seed}:\n{script}");
    }
}
