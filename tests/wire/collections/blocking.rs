use super::{blocked, on_one_line};
use crate::rig::{Wire, bulk, bulks, start};

const POPS: [(&str, &str, &str); 8] = [
    ("BLPOP other k 2", "RPUSH k a b", "*2 'k' 'a'"),
    ("BRPOP other k 2", "RPUSH k a b", "*2 'k' 'b'"),
    ("BLMOVE k to LEFT LEFT 2", "RPUSH k a b", "'a'"),
    ("BRPOPLPUSH k to 2", "RPUSH k a b", "'b'"),
    ("BLMPOP 2 2 other k RIGHT COUNT 5", "RPUSH k a b", "*2 'k' *2 'b' 'a'"),
    ("BZPOPMIN other k 2", "ZADD k 1 a 2 b", "*3 'k' 'a' '1'"),
    ("BZPOPMAX other k 2", "ZADD k 1 a 2 b", "*3 'k' 'b' '2'"),
    ("BZMPOP 2 2 other k MIN", "ZADD k 1 a 2 b", "*2 'k' *1 *2 'a' '1'"),
];

#[test]
fn every_blocking_pop_is_served_until_its_time_is_up() {
    for (pop, fill, served) in POPS {
        let (yard, mut wire) = start();
        let mut early = blocked(&yard, pop);
        wire.advance(2000);
        assert_eq!(early.read(), "*-1\r\n", "{pop}");

        let mut late = blocked(&yard, pop);
        wire.advance(1999);
        wire.expect(fill, ":2\r\n");
        assert_eq!(on_one_line(&late.read()), served, "{pop}");
    }
}

#[test]
fn waiters_are_served_in_the_order_they_came() {
    let (yard, mut wire) = start();
    let mut waiters = [(); 3].map(|()| blocked(&yard, "BLPOP jobs 0"));
    wire.expect("RPUSH jobs a b", ":2\r\n");
    wire.expect("RPUSH jobs c d", ":2\r\n");
    for (waiter, job) in waiters.iter_mut().zip(["a", "b", "c"]) {
        assert_eq!(waiter.read(), bulks(&["jobs", job]));
    }
    wire.expect("LRANGE jobs 0 -1", bulks(&["d"]));
}

#[test]
fn a_moved_element_wakes_the_next_waiter() {
    let (yard, mut wire) = start();
    let mut last = blocked(&yard, "BLPOP third 0");
    let mut movers = ["BRPOPLPUSH second third 0", "BRPOPLPUSH first second 0"]
        .map(|command| blocked(&yard, command));
    wire.expect("RPUSH first job", ":1\r\n");
    assert_eq!(movers.each_mut().map(Wire::read), [bulk("job"), bulk("job")]);
    assert_eq!(last.read(), bulks(&["third", "job"]));
    wire.expect("DBSIZE", ":0\r\n");
}

#[test]
fn a_woken_move_to_the_wrong_type_leaves_the_element() {
    let (yard, mut wire) = start();
    let mut mover = blocked(&yard, "BLMOVE from to LEFT LEFT 0");
    wire.expect("SADD to x", ":1\r\n");
    wire.expect("RPUSH from job", ":1\r\n");
    assert!(mover.read().starts_with("-WRONGTYPE"));
    wire.expect("LRANGE from 0 -1", bulks(&["job"]));
}

#[test]
fn a_stored_result_wakes_only_waiters_for_its_type() {
    let (yard, mut wire) = start();
    let _for_a_list = blocked(&yard, "BLPOP k 0");
    let mut for_a_sorted_set = blocked(&yard, "BZPOPMIN k 0");
    wire.expect("SADD source a", ":1\r\n");
    wire.expect("ZUNIONSTORE k 1 source", ":1\r\n");
    assert_eq!(for_a_sorted_set.read(), bulks(&["k", "a", "1"]));
    assert_eq!(wire.info("blocked_clients"), "1");
}
