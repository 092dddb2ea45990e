//! Functions, in what is lockyard's own. The differential test has the rest.

use std::thread;

use crate::rig::{OK, RELEASE, Wire, bulk, frozen, start, start_with};

const LOCKS: &str = "#!lua name=locks
redis.register_function('take', function(keys, args)
    return redis.call('set', keys[1], args[1], 'nx', 'px', 1000)
end)
redis.register_function('release', function(keys, args)
    return redis.call('get', keys[1]) == args[1] and redis.call('del', keys[1]) or 0
end)
redis.register_function('steal', function(keys) return redis.call('del', keys[1]) end)";

fn load(wire: &mut Wire, source: &str) {
    assert!(wire.ask_words(&["FUNCTION", "LOAD", source]).starts_with('$'));
}

#[test]
fn a_librarys_variables_are_the_same_on_every_thread() {
    let (yard, mut wire) = start_with(frozen().threads(4));
    let next = "redis.register_function('next', function() n = n + 1 return n end)";
    load(&mut wire, &format!("#!lua name=counter\nlocal n = 0 {next}"));
    thread::scope(|scope| {
        for mut client in [(); 8].map(|()| Wire::to(&yard)) {
            scope.spawn(move || (0..50).for_each(|_| _ = client.integer("FCALL next 0")));
        }
    });
    assert_eq!(wire.integer("FCALL next 0"), 401);
}

#[test]
fn what_a_library_keeps_counts_toward_its_memory_limit() {
    let (_yard, mut wire) = start_with(frozen().option("script-memory-limit", ["4mb"]));
    let hoard = "redis.register_function('hoard', function(_, args)
        if args[1] then kept = {} else kept[#kept + 1] = #kept .. ('x'):rep(100000) end
        return #kept
    end)";
    load(&mut wire, &format!("#!lua name=hoard\nlocal kept = {{}} {hoard}"));
    let calls = (0..100).take_while(|_| wire.ask("FCALL hoard 0").starts_with(':')).count();
    assert!((20..42).contains(&calls), "{calls}");
    assert!(wire.info("used_memory").parse::<usize>().unwrap() > calls * 100_000);
    assert_eq!(wire.integer("FCALL hoard 0 drop"), 0);
    assert_eq!(wire.integer("FCALL hoard 0"), 1);
}

#[test]
fn a_fault_rule_picks_a_function_by_its_name_or_its_library() {
    let (_yard, mut wire) = start();
    load(&mut wire, LOCKS);
    for rule in ["FCALL ERROR 'ERR cue' SCRIPT release", "EVAL ERROR 'ERR cue' SCRIPT rel*"] {
        wire.integer(&format!("YARD.FAULT ADD BEFORE {rule} TIMES 1"));
        wire.expect("FCALL take 1 job me", OK);
        wire.expect_error("FCALL RELEASE 1 job me", "ERR cue");
        assert_eq!(wire.integer("FCALL release 1 job me"), 1);
    }
    wire.integer("YARD.FAULT ADD AFTER FCALL ERROR 'ERR lost' SCRIPT *name=locks* KEY job");
    wire.expect_error("FCALL take 1 job me", "ERR lost");
    wire.expect("GET job", bulk("me"));
}

#[test]
fn the_auditor_sees_the_calls_of_a_function() {
    let (yard, mut first) = start_with(frozen().option("audit", ["yes"]));
    let mut second = Wire::to(&yard);
    load(&mut first, LOCKS);
    first.expect("FCALL take 1 lock:job 5f3a9c1e", OK);
    assert_eq!(first.integer("FCALL release 1 lock:job 5f3a9c1e"), 1);
    first.expect("YARD.AUDIT CHECK", OK);
    first.expect("FCALL take 1 lock:job 77b0d2aa", OK);
    first.advance(1000);
    second.expect("FCALL take 1 lock:job c41e08f6", OK);
    assert_eq!(first.integer("FCALL steal 1 lock:job"), 1);
    let verdict = first.ask("YARD.AUDIT CHECK");
    assert!(verdict.contains("stolen-release"), "{verdict}");
}

#[test]
fn a_late_release_draws_what_it_does_as_a_script() {
    let verdicts = [&["FCALL", "release"], &["EVAL", RELEASE]].map(|release| {
        let (_yard, mut wire) = start_with(frozen().option("audit", ["yes"]));
        load(&mut wire, LOCKS);
        wire.expect("FCALL take 1 lock:job 77b0d2aa", OK);
        wire.advance(1500);
        wire.ask_words(&[&release[..], &["1", "lock:job", "77b0d2aa"]].concat());
        let report = wire.ask("YARD.AUDIT REPORT");
        let report: serde_json::Value =
            serde_json::from_str(report.split_once("\r\n").unwrap().1).unwrap();
        let findings = report["findings"].as_array().unwrap().iter();
        findings.map(|finding| finding["rule"].to_string()).collect::<Vec<_>>()
    });
    assert_eq!(verdicts, [["\"lease-overrun\""]; 2]);
}

#[test]
fn functions_outlast_a_reset_and_a_failover_but_not_a_kill() {
    let (yard, mut wire) = start();
    load(&mut wire, LOCKS);
    yard.reset().unwrap();
    yard.fail_over_node(0).unwrap();
    Wire::to(&yard).expect("FCALL take 1 job me", OK);
    yard.kill_node(0).unwrap();
    yard.start_node(0).unwrap();
    Wire::to(&yard).expect_error("FCALL take 1 job me", "ERR Function not found");
}
