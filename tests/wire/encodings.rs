//! Bitmaps, HyperLogLogs and geo indexes, which live in strings and sorted sets; and `SORT`.
//! The figures are Redis's.

use crate::rig::{OK, bulk, bulks, start};

#[test]
fn a_bitmap_keeps_its_lease_and_counts_toward_maxmemory() {
    let (_yard, mut wire) = start();
    wire.expect("SET seen '' PX 500", OK);
    wire.expect("CONFIG SET maxmemory 1mb", OK);
    assert_eq!(wire.integer("SETBIT seen 16000000 1"), 0);
    assert_eq!(wire.integer("BITPOS seen 1"), 16_000_000);
    for write in ["SETBIT seen 0 1", "PFADD p a", "GEOADD g 1 1 a", "BITOP NOT other seen"] {
        wire.expect_error(write, "OOM");
    }
    wire.advance(500);
    assert_eq!(wire.integer("BITCOUNT seen"), 0);
    wire.expect("BITFIELD seen OVERFLOW SAT INCRBY i4 3 99 GET u8 0", "*2\r\n:7\r\n:14\r\n");
}

#[test]
fn a_hyperloglog_is_the_string_that_redis_makes() {
    let (_yard, mut wire) = start();
    assert_eq!(wire.integer("PFADD p a b c"), 1);
    assert_eq!(wire.integer("PFCOUNT p"), 3);
    let string = b"$27\r\nHYLL\x01\0\0\0\x03\0\0\0\0\0\0\0`\xf3\x80P\xb1\x84K\xfb\x80BZ\r\n";
    wire.expect("GET p", string.map(char::from).iter().collect::<String>());
    wire.integer("APPEND p junk");
    wire.expect_error("PFCOUNT p", "INVALIDOBJ");
}

#[test]
fn places_are_found_by_distance() {
    let (_yard, mut wire) = start();
    wire.integer("GEOADD g 13.361389 38.115556 Palermo 15.087269 37.502669 Catania");
    wire.expect("GEODIST g Palermo Catania", bulk("166274.1516"));
    wire.expect("GEOSEARCH g FROMLONLAT 15 37 BYRADIUS 200 km ASC", bulks(&["Catania", "Palermo"]));
    assert_eq!(wire.integer("GEORADIUS g 15 37 100 km STORE elsewhere"), 1);
    wire.expect("GEOHASH elsewhere Catania", bulks(&["sqdtr74hyu0"]));
}

#[test]
fn a_script_sorts_by_keys_that_it_did_not_declare() {
    let (_yard, mut wire) = start();
    wire.integer("RPUSH jobs a b c");
    wire.expect("MSET due:a 3 due:b 1 due:c 2", OK);
    let script = "return redis.call('sort', KEYS[1], 'by', 'due:*')";
    assert_eq!(wire.ask_words(&["EVAL", script, "1", "jobs"]), bulks(&["b", "c", "a"]));
}
