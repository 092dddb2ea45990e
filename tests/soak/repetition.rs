//! Ordinary work, over and over on new names, leaves nothing behind: not even a few bytes a time.

use std::net::SocketAddr;

use crate::meter::{Usage, take_turn};
use crate::rig::{OK, RELEASE, Wire, frozen, start_with};

/// The first rounds fill caches and grow tables.
const WARM_ROUNDS: usize = 3;
const ROUNDS: usize = 16;
const TIMES_PER_ROUND: usize = 50;
/// Sixteen bytes each time.
const GROWTH_BYTES_MAX: usize = 16 * ROUNDS * TIMES_PER_ROUND;

/// Leaves the VM with no garbage, and with as many spare blocks as it ever keeps.
const SETTLE_VM: &str =
    "local t = {} for i = 1, 5000 do t[i] = {} end t = nil return collectgarbage()";

/// Does some work once, on a name that was never used before.
type Work = fn(&mut Wire, SocketAddr, &str);

const WORKS: [(&str, Work); 7] = [
    ("a lock released by a plan", |wire, _, name| {
        wire.expect(&format!("SET {name} ada NX PX 1000"), OK);
        wire.expect(&format!("EVAL \"{RELEASE}\" 1 {name} ada"), ":1\r\n");
    }),
    ("a lease that ends", |wire, _, name| {
        wire.expect(&format!("SET {name} {name:x<200} NX PX 1000"), OK);
    }),
    ("a native lock", |wire, _, name| {
        let token = wire.integer(&format!("LOCK.ACQUIRE {name} 1000"));
        wire.expect(&format!("LOCK.RELEASE {name} {token}"), ":1\r\n");
    }),
    ("a script in the VM", |wire, _, name| {
        let script = "return #cjson.encode({KEYS[1], redis.call('exists', KEYS[1])})";
        assert!(wire.integer(&format!("EVAL \"{script}\" 1 {name}")) > 0);
    }),
    ("a script that fails", |wire, _, name| {
        let script = "return (ARGV[1]:gsub('.', error))";
        wire.expect_error(&format!("EVAL \"{script}\" 0 {name}"), "ERR");
    }),
    ("a transaction", |wire, _, name| {
        wire.send(&format!("WATCH {name}\r\nMULTI\r\nHSET {name} a 1\r\nDEL {name}\r\nEXEC"));
        assert_eq!([(); 5].map(|()| wire.read())[4], "*2\r\n:1\r\n:1\r\n");
    }),
    ("a client that leaves while it watches, listens and waits", |wire, address, name| {
        let mut leaver = Wire::at(address).resp3();
        leaver.expect(&format!("WATCH {name}"), OK);
        leaver.ask(&format!("SUBSCRIBE {name}"));
        leaver.send(&format!("BLPOP {name} 0"));
        drop(leaver);
        wire.expect("PING", "+PONG\r\n");
    }),
];

#[test]
fn ordinary_work_leaves_nothing_behind() {
    let _turn = take_turn();
    let (server, mut wire) = start_with(frozen().threads(1));
    for (kind, (description, work)) in WORKS.into_iter().enumerate() {
        let mut names = (0..).map(|number| format!("job:{kind}:{number:06}"));
        let mut run = |wire: &mut Wire, rounds| {
            for _ in 0..rounds {
                for name in names.by_ref().take(TIMES_PER_ROUND) {
                    work(wire, server.address(), &name);
                }
                wire.advance(2000);
                wire.expect(&format!("EVAL \"{SETTLE_VM}\" 0"), ":0\r\n");
                Usage::at_rest(wire);
            }
        };
        run(&mut wire, WARM_ROUNDS);
        let before = Usage::at_rest(&mut wire);
        run(&mut wire, ROUNDS);
        before.expect_again(&mut wire, GROWTH_BYTES_MAX, description);
    }
}
