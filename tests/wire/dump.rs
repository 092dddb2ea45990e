//! `DUMP` and `RESTORE`. The payloads in `tests/corpus/payloads` stand for those that users have
//! kept: they are never written anew.

use crc::{CRC_64_XZ, Crc};

use crate::rig::{CLOSED, NIL, OK, Wire, bulk, bulks, start};

const TYPES: [&str; 6] = ["string", "list", "set", "zset", "hash", "stream"];

fn kept(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/corpus/payloads/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn dump(wire: &mut Wire, key: &str) -> Vec<u8> {
    let reply: Vec<u8> = wire.ask_words(&["DUMP", key]).chars().map(|byte| byte as u8).collect();
    reply[reply.iter().position(|byte| *byte == b'\n').unwrap() + 1..reply.len() - 2].to_vec()
}

fn restore(wire: &mut Wire, key: &str, payload: &[u8]) -> String {
    wire.ask_words(&[b"RESTORE", key.as_bytes(), b"0", payload, b"REPLACE"])
}

fn sealed(body: &[u8], version: u16) -> Vec<u8> {
    let summed = [body, &version.to_le_bytes()].concat();
    [&summed[..], &Crc::<u64>::new(&CRC_64_XZ).checksum(&summed).to_le_bytes()].concat()
}

#[test]
fn a_kept_payload_of_each_type_is_restored_whole() {
    let (_yard, mut wire) = start();
    for name in TYPES {
        assert_eq!(restore(&mut wire, name, &kept(name)), OK);
        wire.expect(&format!("TYPE {name}"), format!("+{name}\r\n"));
        assert_eq!(dump(&mut wire, name), kept(name), "{name}");
    }
    wire.expect("GET string", bulk("ada"));
    wire.expect("LRANGE list 0 -1", bulks(&["a", "", "a"]));
    wire.expect("SMEMBERS set", bulks(&["a", "7"]));
    wire.expect("ZRANGE zset 0 -1 WITHSCORES", bulks(&["a", "-inf", "b", "1.5"]));
    wire.expect("HGETALL hash", bulks(&["leased", "1", "plain", "2"]));
    wire.expect("HPEXPIRETIME hash FIELDS 2 leased plain", "*2\r\n:4102444800000\r\n:-1\r\n");
    assert_eq!(wire.strings("XRANGE stream - 3"), ["1-0", "job", "a", "3-0", "job", "c"]);
    assert_eq!(wire.strings("XPENDING stream workers - + 9 ada"), ["1-0", "ada"]);
    assert_eq!(wire.strings("XPENDING stream workers - + 9"), ["1-0", "ada", "3-0", ""]);
    assert_eq!(wire.integer("XGROUP CREATECONSUMER stream workers idle"), 0);
    wire.expect("XADD stream IDMP producer message * job d", bulk("4102444800000-1"));
}

#[test]
fn restored_leases_follow_the_clock() {
    let (_yard, mut wire) = start();
    wire.integer("HSETEX h PX 100 FIELDS 1 soon 1");
    wire.integer("HSETEX h PX 200 FIELDS 1 late 1");
    let payload = dump(&mut wire, "h");
    wire.advance(100);
    assert_eq!(wire.ask_words(&[&b"RESTORE"[..], b"key", b"50", &payload]), OK);
    assert_eq!(restore(&mut wire, "fields", &payload), OK);
    wire.expect("HKEYS fields", bulks(&["late"]));
    wire.advance(50);
    wire.expect("DUMP key", NIL);
    wire.advance(50);
    assert_eq!(wire.integer("DBSIZE"), 0);
}

#[test]
fn a_restored_value_counts_toward_maxmemory() {
    let (_yard, mut wire) = start();
    wire.integer("SETRANGE big 600000 x");
    let payload = dump(&mut wire, "big");
    wire.expect("CONFIG SET maxmemory 1mb", OK);
    assert_eq!(restore(&mut wire, "second", &payload), OK);
    assert!(restore(&mut wire, "third", &payload).starts_with("-OOM"));
}

#[test]
fn a_payload_that_cannot_be_restored_says_why_and_changes_nothing() {
    let (_yard, mut wire) = start();
    wire.expect("SET k old", OK);
    let mut expect = |payload: &[u8], error: &str| {
        assert_eq!(restore(&mut wire, "k", payload), format!("-ERR {error}\r\n"), "{payload:?}");
    };
    let from_redis =
        "Bad data format: the payload is from Redis, and lockyard restores only its own";
    expect(b"\0\xc0\x01\x0e\0T#?\xc9\x822\x05\x8d", from_redis);
    expect(&kept("string")[1..], "DUMP payload version or checksum are wrong");
    expect(&sealed(b"\0\x01a", 0x8002), "DUMP payload version or checksum are wrong");
    let impossible: [&[u8]; 9] = [
        b"",
        b"\x06",
        b"\0\x01a and more",
        b"\0\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
        b"\x01\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
        b"\x01\0",
        b"\x02\x02\x01a\x01a",
        b"\x03\x01\x01a\0\0\0\0\0\0\xf8\x7f",
        b"\x04\x01\x01f\x01v\x01\x01",
    ];
    impossible.iter().for_each(|body| expect(&sealed(body, 0x8001), "Bad data format"));
    wire.expect("GET k", bulk("old"));
}

#[test]
fn a_stream_that_is_damaged_but_restored_takes_any_command() {
    const COMMANDS: &str = "XINFO STREAM s FULL; XINFO GROUPS s; XINFO CONSUMERS s workers; \
        XPENDING s workers - + 9; XADD s IDMP producer other * f v; XREADGROUP GROUP workers ada \
        CLAIM 1 STREAMS s >; XAUTOCLAIM s workers bob 0 0; XINFO GROUPS s; XTRIM s MAXLEN 1 ACKED; \
        XGROUP DELCONSUMER s workers ada; XTRIM s MAXLEN 0; XINFO STREAM s";
    let (_yard, mut wire) = start();
    let (payload, mut restored) = (kept("stream"), 0);
    for at in 0..payload.len() - 10 {
        for bytes in [&b"\0"[..], b"\x7e", b"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"] {
            let body = [&payload[..at], bytes, &payload[at + 1..payload.len() - 10]].concat();
            if restore(&mut wire, "s", &sealed(&body, 0x8001)) == OK {
                restored += 1;
                for line in COMMANDS.split("; ") {
                    assert_ne!(wire.ask(line), CLOSED, "{line}, after {bytes:?} at {at}");
                }
            }
        }
    }
    assert!(restored > 50, "{restored}");
}
