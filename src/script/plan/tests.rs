//! What cannot be seen through the wire: a plan's ops, its budget, and a script's call sites.

use super::*;
use crate::resp::Protocol;
use crate::script::engine::{self, run};
use crate::script::fuzz::plans::{Recorder, compare};

const RELEASE: &str =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

fn call_sites(source: &str) -> Option<Vec<CallSite>> {
    engine::compile(source.as_bytes()).unwrap().call_sites().map(Vec::from)
}

#[test]
fn compare_and_delete_is_one_op_for_each_thing_that_it_does() {
    let script = engine::compile(RELEASE.as_bytes()).unwrap();
    let ops = &script.plan().unwrap().ops;
    use Op::{Command, Compare, Return};
    assert!(
        matches!(**ops, [Command { .. }, Compare { .. }, Command { .. }, Return(_), Return(_)]),
        "{ops:?}"
    );
}

#[test]
fn generated_scripts_do_the_same_in_a_plan_as_in_the_vm() {
    let grammar = grammar::Grammar::of_scripts();
    let planned = (0..3000)
        .map(|seed| grammar.expand("$script", &mut fastrand::Rng::with_seed(seed)))
        .filter(|source| compare(source.as_bytes()) == Some(Path::Plan))
        .count();
    assert!(planned > 750, "only {planned} scripts ran as plans");
}

#[test]
fn a_run_past_the_budget_goes_on_in_the_vm() {
    let doubling = format!("local s = ARGV[1] {} return #s", "s = s .. s ".repeat(60));
    for source in [
        doubling.as_str(),
        "while true do end",
        "for i = 1, 2, 0 do end for i = 2, 1, 0 do end",
        "for i = 1, 900 do redis.call('echo', i, i, i) end",
        "local t = {} for i = 1, 7 do t = {t, t, t, t, t} end return t",
        "local t = {} t[1] = t return t",
        "local t = {} for i = 1, 9000 do t[i] = i end return redis.call('echo', unpack(t))",
        "return redis.call('echo', unpack(KEYS, 1, 2^31))",
    ] {
        assert!(engine::compile(source.as_bytes()).unwrap().plan().is_some(), "{source}");
        assert_eq!(compare(source.as_bytes()), Some(Path::Vm), "{source}");
    }
}

#[test]
fn a_reply_past_the_memory_limit_ends_the_script_as_in_the_vm() {
    let script = engine::compile(b"redis.call('vast') redis.call('echo', 1)").unwrap();
    let (mut host, mut reply) = (Recorder::default(), Reply::new(Protocol::Resp2));
    let invocation = Invocation { keys: &[], argv: &[], memory_bytes_max: 4 << 20, use_plan: true };
    run(&script, invocation, &mut host, &mut reply);
    assert!(reply.bytes().starts_with(b"-ERR Script used more than its 4194304 bytes"));
    assert_eq!(host.commands.len(), 1);
}

#[test]
fn scripts_too_large_to_analyse_are_left_to_the_vm() {
    let locals: Vec<_> = (0..100).map(|number| format!("v{number}")).collect();
    for source in [
        "redis.call('ping') ".repeat(300),
        format!("local {} return v99", locals.join(", ")),
        format!("return '{}'", "x".repeat(SOURCE_BYTES_MAX)),
    ] {
        assert_eq!(call_sites(&source), None);
    }
}

#[test]
fn call_sites_tell_keys_from_other_arguments() {
    let name = || Shape::constant(b"del");
    let site = |args: &[Shape], rest| Some(vec![CallSite { args: args.into(), rest }]);
    for source in [
        "redis.call('del', KEYS[2])",
        "local call, key = redis.pcall, KEYS[1] call('del', key)",
        "redis.call('del', ARGV[1] and KEYS[1] or KEYS[2])",
        "for i = 1, #KEYS do redis.call('del', KEYS[i]) end",
        "for _, key in ipairs(KEYS) do redis.call('del', key) cjson.encode(key) end",
    ] {
        assert_eq!(call_sites(source), site(&[name(), Shape::Key], None), "{source}");
    }
    for source in [
        "redis.call('del', KEYS[1] .. ':x')",
        "redis.call('del', KEYS[1] or 'other')",
        "local key = KEYS[1] while true do redis.call('del', key) key = ARGV[1] end",
        "for key in ipairs(KEYS) do redis.call('del', key) end",
    ] {
        assert_eq!(call_sites(source), site(&[name(), Shape::Unknown], None), "{source}");
    }
    let by_argv = site(&[Shape::Arg(1)], Some(Shape::Key));
    assert_eq!(call_sites("redis.call(ARGV[2], unpack(KEYS))"), by_argv);
    for values in ["unpack(ARGV)", "assert(unpack(ARGV))", "cjson.decode(ARGV[1])"] {
        let source = format!("redis.call('del', {values})");
        assert_eq!(call_sites(&source), site(&[name()], Some(Shape::Unknown)), "{source}");
    }
}

#[test]
fn a_script_that_could_hide_a_command_or_change_its_keys_has_no_call_sites() {
    for source in [
        "KEYS[1] = 'other'",
        "ARGV[1] = 'flushall'",
        "table.insert(KEYS, 1, 'other')",
        "table.sort(ARGV)",
        "local t = {KEYS} t[1][1] = 'other'",
        "local t = ARGV[1] and KEYS or {} t[1] = 'other'",
        "local _, t = ipairs(KEYS) t[1] = 'other'",
        "local t = assert(KEYS)",
        "pcall(redis.call, 'del', 'other')",
        "string.gsub('flushall', '.+', redis.call)",
        "redis[ARGV[1]]('del', 'other')",
        "for _, f in pairs(redis) do f('flushall') end",
        "for _ in redis.call, 'del', 'other' do end",
        "local f = tostring for i = 1, 2 do f('flushall') f = redis.call end",
        "local function f() redis.call('del', 'other') end f()",
        "_G.redis.call('del', 'other')",
        "loadstring(ARGV[1])()",
    ] {
        assert_eq!(call_sites(source), None, "{source}");
    }
}
