//! Rivals take locks while other clients do their worst, and an audited suite runs beside them. No lock may
//! be lost or held twice, and no memory kept. It runs for three rounds, or for `SOAK_SECONDS` if
//! that is longer.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use lockyard::Lockyard;

use crate::certificates::Certificates;
use crate::meter::{Usage, take_turn};
use crate::rig::{CLOSED, NIL, OK, RELEASE, Wire, bulk, eventually};
use crate::secure::{Secure, on_both_kinds_of_port};
use crate::suite::AuditedSuite;

/// Small, so that the run reaches each limit. It would take an hour to fill the default cache of sessions.
const OPTIONS: [&str; 7] = [
    "tls-session-cache-size 16",
    "maxmemory 4mb",
    "busy-reply-threshold 10",
    "proto-max-bulk-len 1mb",
    "script-memory-limit 4mb",
    "client-output-buffer-limit normal 1mb 0 0",
    "client-output-buffer-limit pubsub 1mb 0 0",
];
const LEASE_MS: u32 = 86_400_000;
/// Between one abuse and the next, which bounds how many ports the run uses.
const PACE: Duration = Duration::from_millis(20);
/// The first fills caches. So does the first half of a long run, which fills the auditor's history.
const ROUNDS_MIN: usize = 3;
/// Room for the Lua VMs of the server's threads, each with its garbage and spare blocks. It does not
/// grow with the rounds, each of which puts tens of megabytes through the server.
const GROWTH_BYTES_MAX: usize = 1024 * 1024;

/// Asks again for as long as an endless script is in the way.
fn insist(wire: &mut Wire, line: &str) -> String {
    let mut reply = String::new();
    eventually(|| {
        reply = wire.ask(line);
        !reply.starts_with("-BUSY")
    });
    reply
}

/// Whether it got the lock.
fn take_and_release(wire: &mut Wire, rival: usize, inside: &[AtomicUsize; 2]) -> bool {
    let (lock, is_native) = (rival % 2, rival < 4);
    let take = if is_native {
        format!("LOCK.ACQUIRE lock:{lock} {LEASE_MS} WAIT 5")
    } else {
        format!("SET lock:{lock} rival{rival} NX PX {LEASE_MS}")
    };
    let reply = insist(wire, &take);
    if reply == NIL || reply.starts_with("-OOM") {
        return false;
    }
    let token = if is_native { reply[1..].trim_end().into() } else { format!("rival{rival}") };
    assert_eq!(inside[lock].fetch_add(1, SeqCst), 0, "held twice");
    assert_eq!(insist(wire, &format!("GET lock:{lock}")), bulk(&token), "lost");
    inside[lock].fetch_sub(1, SeqCst);
    assert_eq!(
        insist(wire, &format!("EVAL \"{RELEASE}\" 1 lock:{lock} {token}")),
        ":1\r\n",
        "lost"
    );
    true
}

/// Each connection takes the rivals' first lock once, and leaves without ending TLS.
fn take_over_tls(address: SocketAddr, files: &Certificates, inside: &AtomicUsize) {
    let mut client = Secure::at(address, files);
    let mut ask = |line: &str| client.try_ask(line).unwrap();
    eventually(|| ask(&format!("SET lock:0 secure NX PX {LEASE_MS}")) == OK);
    assert_eq!(inside.fetch_add(1, SeqCst), 0, "held twice");
    ask("PING");
    inside.fetch_sub(1, SeqCst);
    eventually(|| {
        let reply = ask(&format!("EVAL \"{RELEASE}\" 1 lock:0 secure"));
        assert!(reply == ":1\r\n" || reply.starts_with("-BUSY"), "lost: {reply}");
        reply == ":1\r\n"
    });
}

/// A worker leaves with a job pending, and another claims it. No job is lost or given out twice.
fn pass_on_a_job(address: SocketAddr) {
    let [mut first, mut second] = [(); 2].map(|()| Wire::at(address));
    let mut id = String::new();
    eventually(|| {
        id = insist(&mut second, "XADD jobs MAXLEN 100 * order 7");
        !id.starts_with("-OOM")
    });
    let read = "XREADGROUP GROUP workers first BLOCK 1 STREAMS jobs >";
    assert!(insist(&mut first, read).contains(&id), "a job was lost");
    assert_eq!(insist(&mut first, read), "*-1\r\n", "a job was given out twice");
    drop(first);
    assert!(insist(&mut second, "XAUTOCLAIM jobs workers second 0 0").contains(&id));
    let id = id.lines().nth(1).unwrap();
    assert_eq!(insist(&mut second, &format!("XACK jobs workers {id}")), ":1\r\n");
}

fn drop_connections(address: SocketAddr) {
    let unfinished = [
        "*3\r\n$3\r\nDEL\r\n$4\r\nkept\r\n",
        "WATCH kept\r\nLOCK.ACQUIRE kept 9 WAIT 999999\r\n",
        "BLPOP a b 0\r\n",
        "SUBSCRIBE news\r\n",
    ];
    unfinished.iter().for_each(|bytes| Wire::at(address).send_raw(bytes));
}

fn never_read(address: SocketAddr) {
    let [mut getter, mut subscriber, mut other] = [(); 3].map(|()| Wire::at(address));
    let closed_before: usize = closed_for_output(&mut other);
    eventually(|| !insist(&mut subscriber, "SUBSCRIBE flood").starts_with("-OOM"));
    // A `BUSY` is too short to fill a buffer, so each turn asks again.
    eventually(|| {
        getter.send_raw("GET big\r\n".repeat(20));
        other.ask_words(&["PUBLISH", "flood", &"x".repeat(200_000)]);
        std::thread::sleep(PACE);
        closed_for_output(&mut other) >= closed_before + 2
    });
}

fn closed_for_output(wire: &mut Wire) -> usize {
    let page = insist(wire, "INFO stats");
    page.lines()
        .find_map(|line| line.strip_prefix("client_output_buffer_limit_disconnections:"))
        .unwrap()
        .parse()
        .unwrap()
}

fn run_away(address: SocketAddr) {
    let [mut caller, mut killer] = [(); 2].map(|()| Wire::at(address));
    let bomb = "EVAL \"local text = 'x' while true do text = text .. text end\" 0";
    assert!(insist(&mut caller, bomb).starts_with("-ERR Script used more"));
    caller.send("EVAL \"while true do end\" 0");
    eventually(|| killer.ask("PING").starts_with("-BUSY"));
    killer.expect("SCRIPT KILL", OK);
    assert!(caller.read().starts_with("-ERR Script killed"));
    caller.send_raw("*3\r\n$4\r\nEVAL\r\n$2000000\r\n");
    assert_eq!(
        [caller.read(), caller.read()],
        ["-ERR Protocol error: invalid bulk length\r\n", CLOSED]
    );
    std::thread::sleep(5 * PACE);
}

fn overfill(address: SocketAddr) {
    let mut wire = Wire::at(address);
    let fills = (0..100)
        .take_while(|key| {
            !insist(&mut wire, &format!("SETRANGE fill:{key} 500000 x")).starts_with("-OOM")
        })
        .count();
    assert!(fills < 100, "maxmemory refused nothing");
    (0..fills)
        .for_each(|key| assert_eq!(insist(&mut wire, &format!("PEXPIRE fill:{key} 1")), ":1\r\n"));
    eventually(|| insist(&mut wire, "KEYS fill:*") == "*0\r\n");
}

/// Every rival gets its lock and every abuse is done, all at once, until the slowest is through.
/// Answers how many locks were taken.
fn run_round(address: SocketAddr, tls: (SocketAddr, &Certificates)) -> usize {
    let (cycles, stop) = (&AtomicUsize::new(0), &AtomicBool::new(false));
    let inside: &[AtomicUsize; 2] = &Default::default();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for _ in 0..5 {
                take_over_tls(tls.0, tls.1, &inside[0]);
            }
        });
        for rival in 0..8 {
            scope.spawn(move || {
                let (mut wire, mut taken) = (Wire::at(address), 1);
                eventually(|| take_and_release(&mut wire, rival, inside));
                while !stop.load(SeqCst) {
                    taken += usize::from(take_and_release(&mut wire, rival, inside));
                    std::thread::sleep(PACE / 20);
                }
                cycles.fetch_add(taken, SeqCst);
            });
        }
        for abuse in [drop_connections, run_away, overfill, pass_on_a_job] {
            scope.spawn(move || {
                abuse(address);
                while !stop.load(SeqCst) {
                    std::thread::sleep(PACE);
                    abuse(address);
                }
            });
        }
        // The slowest: the server gives a client that does not read a second.
        let slowest = scope.spawn(move || never_read(address)).join();
        stop.store(true, SeqCst);
        slowest.unwrap();
    });
    cycles.load(SeqCst)
}

#[test]
fn no_lock_is_lost_or_held_twice_and_no_memory_is_kept() {
    let _turn = take_turn();
    let seconds = std::env::var("SOAK_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let files = Certificates::new();
    let (server, tls_address) = on_both_kinds_of_port(|| {
        let builder = OPTIONS.iter().fold(Lockyard::builder().threads(2), |builder, option| {
            let (name, values) = option.split_once(' ').unwrap();
            builder.option(name, values.split(' '))
        });
        files
            .directives()
            .iter()
            .fold(builder, |builder, [name, path]| builder.option(name, [path]))
    });
    let (mut keeper, mut suite) = (Wire::to(&server), AuditedSuite::start());
    keeper.expect(&format!("SET kept ada PX {LEASE_MS}"), OK);
    keeper.expect("SETRANGE big 499999 x", ":500000\r\n");
    keeper.expect("XGROUP CREATE jobs workers $ MKSTREAM", OK);

    let (started, mut rounds, mut cycles) = (Instant::now(), 0, 0);
    let orders = if seconds == 0 { 10 } else { 400 };
    let mut run_until = |rounds_min, seconds| {
        while rounds < rounds_min || started.elapsed().as_secs() < seconds {
            std::thread::scope(|scope| {
                scope.spawn(|| suite.run(orders));
                cycles += run_round(server.address(), (tls_address, &files));
            });
            rounds += 1;
        }
    };
    run_until(1, seconds / 2);
    let before = Usage::at_rest(&mut keeper);
    run_until(ROUNDS_MIN, seconds);
    let work = format!("{rounds} rounds with {cycles} lock cycles");
    before.expect_again(&mut keeper, GROWTH_BYTES_MAX, &work);
    suite.check_report();
    keeper.expect("GET kept", bulk("ada"));
    for field in ["total_watched_keys", "total_blocking_keys", "pubsub_channels"] {
        assert_eq!(keeper.info(field), "0", "{field}");
    }
}
