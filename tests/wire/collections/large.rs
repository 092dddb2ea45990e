//! Collections past their small forms, random picks, and limits.

use std::collections::BTreeSet;

use crate::rig::{Wire, bulks, start};

const SIZE: usize = 1000;

/// Makes a hash `h`, a set `s` and a sorted set `z` of the same names, and gives the names.
fn fill(wire: &mut Wire, size: usize) -> BTreeSet<String> {
    for (command, element) in [("HSET h", "m# #"), ("SADD s", "m#"), ("ZADD z", "# m#")] {
        let elements: Vec<_> = (0..size).map(|n| element.replace('#', &n.to_string())).collect();
        assert_eq!(wire.integer(&format!("{command} {}", elements.join(" "))), size as i64);
    }
    (0..size).map(|n| format!("m{n}")).collect()
}

#[test]
fn a_scan_misses_nothing_when_what_it_found_is_removed() {
    let (_yard, mut wire) = start();
    let names = fill(&mut wire, SIZE);
    for (scan, remove) in [("HSCAN h", "HDEL h"), ("SSCAN s", "SREM s"), ("ZSCAN z", "ZREM z")] {
        let (mut cursor, mut seen) = ("0".to_owned(), BTreeSet::new());
        while seen.is_empty() || cursor != "0" {
            let mut found = wire.strings(&format!("{scan} {cursor} COUNT 50"));
            cursor = found.remove(0);
            found.retain(|word| word.starts_with('m'));
            assert!(found.len() <= 50);
            wire.ask(&format!("{remove} {}", found.join(" ")));
            seen.extend(found);
        }
        assert_eq!(seen, names, "{scan}");
    }
}

#[test]
fn random_picks_repeat_only_for_a_negative_count() {
    for size in [10, SIZE] {
        let (_yard, mut wire) = start();
        let names = fill(&mut wire, size);
        for pick in ["HRANDFIELD h", "SRANDMEMBER s", "ZRANDMEMBER z"] {
            for count in [1, size - 1, size + 1] {
                let picked = BTreeSet::from_iter(wire.strings(&format!("{pick} {count}")));
                assert!(picked.len() == count.min(size) && picked.is_subset(&names), "{pick}");
            }
            // The chance that this leaves a name out is below 10^-14.
            let picked = wire.strings(&format!("{pick} -{}", 40 * size));
            assert_eq!(picked.len(), 40 * size);
            assert_eq!(BTreeSet::from_iter(picked), names, "{pick}");
        }
        let parts = ["SPOP s", "SPOP s 5", "SMEMBERS s"].map(|command| wire.strings(command));
        assert_eq!(parts.each_ref().map(Vec::len), [1, 5, size - 6]);
        assert_eq!(BTreeSet::from_iter(parts.concat()), names);
    }
}

#[test]
fn a_large_sorted_set_is_ranked() {
    let (_yard, mut wire) = start();
    fill(&mut wire, SIZE);
    wire.expect("ZREMRANGEBYSCORE z 100 (600", ":500\r\n");
    wire.expect("ZRANK z m700", ":200\r\n");
    wire.expect("ZRANGE z 601 -inf BYSCORE REV LIMIT 1 2", bulks(&["m600", "m99"]));
    wire.expect("ZINTERCARD 2 s z", ":500\r\n");
    wire.expect("ZADD z 0.1 m0", ":0\r\n");
    assert_eq!(wire.strings("ZSCAN z 0 MATCH m0 COUNT 9999"), ["0", "m0", "0.10000000000000001"]);
}

#[test]
fn an_absurd_number_of_picks_is_refused() {
    let (_yard, mut wire) = start();
    fill(&mut wire, 1);
    for pick in ["HRANDFIELD h", "SRANDMEMBER s", "ZRANDMEMBER z"] {
        wire.expect_error(&format!("{pick} -9223372036854775807"), "ERR value is out of range");
    }
}

#[test]
fn a_value_that_is_freed_later_is_gone_and_uncounted_at_once() {
    let (_yard, mut wire) = start();
    let empty = wire.info("used_memory").parse::<usize>().unwrap();
    for removal in ["UNLINK h s z", "FLUSHALL ASYNC"] {
        for batch in 0..5 {
            let names = (batch * SIZE..(batch + 1) * SIZE).map(|n| format!(" {n} m{n}"));
            let pairs: String = names.collect();
            for command in ["HSET h", "SADD s", "ZADD z"] {
                assert!(wire.integer(&format!("{command}{pairs}")) >= SIZE as i64);
            }
        }
        let full = wire.info("used_memory").parse::<usize>().unwrap();
        wire.ask(removal);
        wire.expect("EXISTS h s z", ":0\r\n");
        let left = wire.info("used_memory").parse::<usize>().unwrap();
        assert!(left - empty < (full - empty) / 100, "{removal}");
    }
}
