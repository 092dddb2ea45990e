//! What streams do with the yard's clock, nodes and limits. The differential test has the rest.

use super::{blocked, on_one_line, play};
use crate::rig::{OK, Wire, bulk, frozen, start, start_with};

const NO_ENTRIES: &str = "*-1\r\n";

/// Ada has been given the one entry of `jobs`.
fn give_ada_a_job(wire: &mut Wire) {
    wire.expect("XGROUP CREATE jobs workers $ MKSTREAM", OK);
    wire.expect("XADD jobs 1 job a", bulk("1-0"));
    let given = wire.strings("XREADGROUP GROUP workers ada STREAMS jobs >");
    assert_eq!(given, ["jobs", "1-0", "job", "a"]);
}

#[test]
fn a_job_goes_from_added_to_acknowledged() {
    play(
        "XGROUP CREATE s g $ MKSTREAM => +OK | xgroup-create:s
         XADD s 1 job a => '1-0' | xadd:s
         XADD s MAXLEN 1 1-* job b => '1-1' | xadd:s xtrim:s
         XREADGROUP GROUP g c STREAMS s > => *1 *2 's' *1 *2 '1-1' *2 'job' 'b' | xgroup-createconsumer:s
         XPENDING s g => *4 :1 '1-1' '1-1' *1 *2 'c' '1'
         XDELEX s ACKED IDS 1 1-1 => *1 :2
         XACKDEL s g IDS 2 1-1 9 => *2 :1 :-1 | xdel:s
         TYPE s => +stream
         XADD s 2 job c => '2-0' | xadd:s
         HELLO 3
         XREAD STREAMS s 0 => %1 's' *1 *2 '2-0' *2 'job' 'c'",
    );
}

#[test]
fn ids_follow_the_clock() {
    let (_yard, mut wire) = start();
    let first = wire.strings("XADD s * f v").remove(0);
    let ms: u64 = first.strip_suffix("-0").unwrap().parse().unwrap();
    wire.expect("XADD s * f v", bulk(&format!("{ms}-1")));
    wire.advance(250);
    wire.expect("XADD s * f v", bulk(&format!("{}-0", ms + 250)));
}

#[test]
fn moving_the_clock_makes_an_entry_claimable() {
    let (_yard, mut wire) = start();
    give_ada_a_job(&mut wire);
    wire.advance(59_999);
    wire.expect("XCLAIM jobs workers bob 60000 1", "*0\r\n");
    wire.expect("XPENDING jobs workers IDLE 60000 - + 9", "*0\r\n");
    wire.advance(1);
    assert_eq!(
        on_one_line(&wire.ask("XPENDING jobs workers - + 9")),
        "*1 *4 '1-0' 'ada' :60000 :1"
    );
    assert_eq!(wire.strings("XAUTOCLAIM jobs workers bob 60000 0 JUSTID"), ["0-0", "1-0"]);
    assert_eq!(
        on_one_line(&wire.ask("XINFO CONSUMERS jobs workers")),
        "*2 *8 'name' 'ada' 'pending' :0 'idle' :60000 'inactive' :60000 \
         *8 'name' 'bob' 'pending' :1 'idle' :0 'inactive' :0"
    );
}

#[test]
fn a_read_is_served_until_its_time_is_up() {
    for read in ["XREAD BLOCK 2000 STREAMS a s $ $", "XREADGROUP GROUP g c BLOCK 2000 STREAMS s >"]
    {
        let (yard, mut wire) = start();
        wire.expect("XGROUP CREATE s g $ MKSTREAM", OK);
        let mut early = blocked(&yard, read);
        wire.advance(2000);
        assert_eq!(early.read(), NO_ENTRIES, "{read}");

        let mut late = blocked(&yard, read);
        wire.advance(1999);
        wire.ask("XADD s 1 f v");
        assert_eq!(on_one_line(&late.read()), "*1 *2 's' *1 *2 '1-0' *2 'f' 'v'", "{read}");
    }
}

#[test]
fn blocked_claimers_take_an_entry_in_turn_as_it_falls_idle() {
    let (yard, mut wire) = start();
    give_ada_a_job(&mut wire);
    let read =
        |name| format!("XREADGROUP GROUP workers {name} BLOCK 2500 CLAIM 1000 STREAMS jobs >");
    let mut readers = ["bob", "eve", "joe"].map(|name| blocked(&yard, &read(name)));
    wire.advance(999);
    assert_eq!(wire.info("blocked_clients"), "3");
    wire.advance(60_000);
    let [bob, eve, joe] = readers.each_mut().map(|reader| on_one_line(&reader.read()));
    assert_eq!(bob, "*1 *2 'jobs' *1 *4 '1-0' *2 'job' 'a' :1000 :1");
    assert_eq!(eve, "*1 *2 'jobs' *1 *4 '1-0' *2 'job' 'a' :1000 :2");
    assert_eq!(joe, "*-1");
}

#[test]
fn a_blocked_claimer_sees_an_entry_that_another_client_makes_older() {
    let (yard, mut wire) = start();
    give_ada_a_job(&mut wire);
    let mut bob = blocked(&yard, "XREADGROUP GROUP workers bob BLOCK 0 CLAIM 1000 STREAMS jobs >");
    wire.ask("XCLAIM jobs workers ada 0 1 IDLE 990 JUSTID");
    wire.advance(10);
    assert_eq!(on_one_line(&bob.read()), "*1 *2 'jobs' *1 *4 '1-0' *2 'job' 'a' :1000 :1");
}

#[test]
fn a_blocked_group_reader_hears_that_its_stream_has_expired() {
    let (yard, mut wire) = start();
    give_ada_a_job(&mut wire);
    wire.expect("PEXPIRE jobs 100", ":1\r\n");
    let mut bob = blocked(&yard, "XREADGROUP GROUP workers bob BLOCK 0 STREAMS jobs >");
    wire.advance(100);
    assert!(bob.read().starts_with("-NOGROUP"));
}

#[test]
fn an_idempotent_message_is_forgotten_when_its_time_is_up() {
    let (_yard, mut wire) = start();
    let add = "XADD orders IDMP shop order-7 * total 12";
    let first = wire.ask(add);
    wire.advance(99_999);
    wire.expect(add, &first);
    assert!(wire.ask("XINFO STREAM orders").contains("iids-tracked\r\n:1\r\n"));
    wire.advance(1);
    let info = on_one_line(&wire.ask("XINFO STREAM orders"));
    assert!(info.contains("'pids-tracked' :0 'iids-tracked' :0 'iids-added' :1"), "{info}");
    assert_ne!(wire.ask(add), first);
    wire.expect("XLEN orders", ":2\r\n");
}

#[test]
fn an_id_can_go_back_to_before_a_node_that_was_emptied() {
    let (_yard, mut wire) = start();
    for line in ["XADD s 5 f v", "XADD s 7 f v", "XDEL s 7", "XTRIM s MINID 6"] {
        wire.ask(line);
    }
    wire.expect("XSETID s 7 MAXDELETEDID 1", OK);
    wire.expect("XSETID s 1", OK);
    wire.expect("XADD s 2 f v", bulk("2-0"));
    assert_eq!(wire.strings("XRANGE s 2 2"), ["2-0", "f", "v"]);
    wire.expect("XDEL s 2", ":1\r\n");
}

#[test]
fn all_of_a_stream_counts_toward_maxmemory_and_is_given_back() {
    let (_yard, mut wire) = start();
    let used = |wire: &mut Wire| wire.info("used_memory").parse::<usize>().unwrap();
    wire.expect("XGROUP CREATE s first 0 MKSTREAM", OK);
    let empty = used(&mut wire);
    let fill = "EVAL \"for n = 1, 2000 do redis.call('xadd', KEYS[1], 'idmp', n, n, '*', 'f', \
                string.rep('v', 100)) end\" 1 s";
    let mut before = empty;
    for (line, least) in [
        (fill, 2000 * 200),
        ("XGROUP CREATE s g 0", 1),
        ("XREADGROUP GROUP g c STREAMS s >", 2000 * 50),
    ] {
        wire.ask(line);
        assert!(used(&mut wire) >= before + least, "{line}");
        before = used(&mut wire);
    }
    wire.expect(&format!("CONFIG SET maxmemory {}", before - 1), OK);
    wire.expect_error("XADD s * f v", "OOM");
    wire.expect("XTRIM s MAXLEN 0 DELREF", ":2000\r\n");
    wire.expect("XCFGSET s IDMP-MAXSIZE 1", OK);
    wire.expect("XGROUP DESTROY s g", ":1\r\n");
    wire.expect("SCRIPT FLUSH", OK);
    assert_eq!(used(&mut wire), empty);
}

#[test]
fn a_cluster_routes_a_read_by_the_keys_after_streams() {
    let (yard, mut first) = start_with(frozen().nodes(3).cluster());
    let moved = format!("-MOVED 12182 {}\r\n", yard.node_address(2).unwrap());
    first.expect("XREAD COUNT 1 STREAMS foo {foo}.more 0 0", &moved);
    first.expect("XREADGROUP GROUP streams bar STREAMS foo >", &moved);
    first.expect("XINFO STREAM foo", &moved);
    first.expect_error("XREAD STREAMS foo bar 0 0", "CROSSSLOT");
    first.expect("XREAD STREAMS bar 0", NO_ENTRIES);
}

#[test]
fn a_reader_on_the_replica_gets_nothing_new_while_it_lags() {
    let (yard, mut master) = start_with(frozen().sentinel("locks"));
    let replicas = Wire::at(yard.sentinel_addresses()[0]).strings("SENTINEL REPLICAS locks");
    let mut replica = Wire::at(replicas[1].parse().unwrap());
    let mut read_while_adding = |master: &mut Wire, add| {
        replica.send("XREAD BLOCK 100 STREAMS s $");
        master.await_blocked(1);
        master.ask(add);
        master.advance(100);
        on_one_line(&replica.read())
    };
    assert_eq!(read_while_adding(&mut master, "XADD s 1 f v"), "*1 *2 's' *1 *2 '1-0' *2 'f' 'v'");
    master.expect("YARD.NODE LAG 0", OK);
    assert_eq!(read_while_adding(&mut master, "XADD s 2 f v"), "*-1");
    replica.expect("XLEN s", ":1\r\n");
}
