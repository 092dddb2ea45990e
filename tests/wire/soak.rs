//! Rivals take locks while other clients do their worst. No lock may be lost or held twice, and
//! memory must level off. It runs for `SOAK_SECONDS`, 4 by default, on `$LOCKYARD` if that is set.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::rig::{CLOSED, NIL, OK, RELEASE, Wire, bulk, eventually};

const OPTIONS: &str = "--port 0 --loglevel nothing --maxmemory 4mb --busy-reply-threshold 10 --proto-max-bulk-len 1mb \
    --script-memory-limit 4mb --client-output-buffer-limit normal 1mb 0 0 --client-output-buffer-limit pubsub 1mb 0 0";
const LEASE_MS: u32 = 86_400_000;
/// Between one misdeed and the next, which bounds how many ports the run uses.
const PACE: Duration = Duration::from_millis(20);
const SAMPLES: u32 = 30;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn launch() -> (Server, SocketAddr) {
    let program = std::env::var("LOCKYARD").unwrap_or(env!("CARGO_BIN_EXE_lockyard").into());
    let mut server = Server(
        Command::new(program).args(OPTIONS.split(' ')).stdout(Stdio::piped()).spawn().unwrap(),
    );
    let ready = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, ready.rsplit(' ').next().unwrap().parse().unwrap())
}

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

#[test]
fn no_lock_is_lost_or_held_twice_and_memory_levels_off() {
    let span = Duration::from_secs(
        std::env::var("SOAK_SECONDS").map_or(4, |seconds| seconds.parse().unwrap()),
    );
    let (server, address) = launch();
    let mut keeper = Wire::at(address);
    keeper.expect(&format!("SET kept ada PX {LEASE_MS}"), OK);
    keeper.expect("SETRANGE big 499999 x", ":500000\r\n");
    let (inside, cycles, stop) =
        (&Default::default(), &AtomicUsize::new(0), &AtomicBool::new(false));
    let started = Instant::now();
    let resident_mib: Vec<u64> = std::thread::scope(|scope| {
        for rival in 0..8 {
            let mut wire = Wire::at(address);
            scope.spawn(move || {
                while !stop.load(SeqCst) {
                    cycles.fetch_add(take_and_release(&mut wire, rival, inside).into(), SeqCst);
                    std::thread::sleep(PACE / 20);
                }
            });
        }
        for misdeed in [drop_connections, never_read, run_away, overfill] {
            scope.spawn(move || {
                while !stop.load(SeqCst) {
                    misdeed(address);
                    std::thread::sleep(PACE);
                }
            });
        }
        let (mut system, pid) = (System::new(), Pid::from_u32(server.0.id()));
        let sample = |_| {
            std::thread::sleep(span / SAMPLES);
            system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
            system.process(pid).map_or(0, |process| process.memory() >> 20)
        };
        let samples = (0..SAMPLES).map(sample).collect();
        stop.store(true, SeqCst);
        samples
    });
    println!("{cycles:?} lock cycles in {:.0?}; resident MiB: {resident_mib:?}", started.elapsed());
    keeper.expect("GET kept", bulk("ada"));
    eventually(|| keeper.info("connected_clients") == "1");
    assert_eq!(
        [
            keeper.info("total_watched_keys"),
            keeper.info("total_blocking_keys"),
            keeper.info("pubsub_channels")
        ],
        ["0"; 3]
    );
    let (early, late) = resident_mib.split_at(resident_mib.len() / 2);
    assert!(
        cycles.load(SeqCst) > 0 && *late.iter().max().unwrap() <= early.iter().max().unwrap() + 48
    );
}
