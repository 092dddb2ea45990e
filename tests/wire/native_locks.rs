//! `LOCK.*`: the queue and the fence.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use lockyard::Lockyard;

use crate::rig::{NIL, OK, Wire, bulk, eventually, frozen, start, start_with};

fn queue_length(wire: &mut Wire) -> usize {
    wire.ask("LOCK.INFO job").rsplit(':').next().unwrap().trim_end().parse().unwrap()
}

/// A connection that has joined the end of the queue.
fn join(yard: &Lockyard, observer: &mut Wire, wait_ms: u64) -> Wire {
    let (mut waiter, before) = (Wire::to(yard), queue_length(observer));
    waiter.send(&format!("LOCK.ACQUIRE job 500 WAIT {wait_ms}"));
    eventually(|| queue_length(observer) == before + 1);
    waiter
}

#[test]
fn only_the_holder_extends_or_releases() {
    let (_yard, mut wire) = start();
    wire.expect("LOCK.INFO job", NIL);
    let fence = wire.integer("LOCK.ACQUIRE job 500");
    wire.expect("LOCK.ACQUIRE job 500", NIL);
    wire.expect("SET job ada NX", NIL);
    wire.expect("GET job", bulk(&fence.to_string()));
    wire.expect(&format!("LOCK.EXTEND job {} 900", fence - 1), ":0\r\n");
    wire.expect(&format!("LOCK.RELEASE job {}", fence - 1), ":0\r\n");
    wire.expect(&format!("LOCK.EXTEND job {fence} 900"), ":1\r\n");
    wire.expect(
        "LOCK.INFO job",
        format!(
            "*6\r\n{}:{fence}\r\n{}:900\r\n{}:0\r\n",
            bulk("fence"),
            bulk("ttl"),
            bulk("waiters")
        ),
    );
    wire.advance(900);
    wire.expect(&format!("LOCK.EXTEND job {fence} 900"), ":0\r\n");
    for (words, error) in [
        ("0", "ERR invalid expire time"),
        ("5 WAIT -1", "ERR timeout is negative"),
        ("5 WAIT", "ERR syntax"),
    ] {
        wire.expect_error(&format!("LOCK.ACQUIRE job {words}"), error);
    }
}

#[test]
fn a_thousand_waiters_are_granted_in_order_however_the_lock_is_freed() {
    #[cfg(unix)]
    rustix::process::setrlimit(rustix::process::Resource::Nofile, {
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        rustix::process::Rlimit { current: limit.current.max(Some(4096)), ..limit }
    })
    .unwrap();
    let (yard, mut wire) = start();
    let mut fence = wire.integer("LOCK.ACQUIRE job 500");
    let waiters: Vec<_> = (0..1000).map(|_| join(&yard, &mut wire, 10_000_000)).collect();
    for (place, mut waiter) in waiters.into_iter().enumerate() {
        let release = format!("LOCK.RELEASE job {fence}");
        let ways = [
            &release,
            "DEL job",
            "YARD.CLOCK ADVANCE 500",
            "YARD.EXPIRE job",
            "FLUSHALL",
            "RENAME job old",
        ];
        wire.send_raw(format!("{}\r\nSET job newcomer NX\r\n", ways[place % ways.len()]));
        wire.read();
        assert_eq!(wire.read(), NIL);
        let next = waiter.read_integer();
        assert!(next > fence);
        fence = next;
        assert_eq!(queue_length(&mut wire), 999 - place);
    }
}

#[test]
fn one_advance_hands_over_each_lease_at_its_own_time() {
    let (yard, mut wire) = start();
    wire.integer("LOCK.ACQUIRE job 500");
    let [mut first, mut too_hasty, mut just_in_time] =
        [9000, 999, 1000].map(|wait_ms| join(&yard, &mut wire, wait_ms));
    wire.advance(1200);
    assert!(first.read_integer() < just_in_time.read_integer());
    assert_eq!(too_hasty.read(), NIL);
    wire.expect("PTTL job", ":300\r\n");
}

#[test]
fn a_waiter_that_hangs_up_as_the_lock_is_freed_never_keeps_it() {
    let (yard, mut wire) = start();
    let mut fence = wire.integer("LOCK.ACQUIRE job 500");
    for round in 0..600 {
        let [mut leaver, mut stayer] = [(); 2].map(|()| join(&yard, &mut wire, 9000));
        // Input that the server has yet to read stands between it and the close.
        leaver.send_raw(["", "QUIT\r\n", "PING\r\n", "PI", &"PING\r\n".repeat(2000)][round % 5]);
        // Not by dropping it: a child that another test is forking could keep the socket open.
        leaver.socket().shutdown(std::net::Shutdown::Both).unwrap();
        if round % 2 == 0 {
            eventually(|| queue_length(&mut wire) == 1);
        }
        wire.expect(&format!("LOCK.RELEASE job {fence}"), ":1\r\n");
        fence = stayer.read_integer();
    }
}

#[test]
fn a_script_or_transaction_neither_waits_nor_jumps_the_queue() {
    let (yard, mut wire) = start();
    let fence = wire.integer("EVAL \"return redis.call('lock.acquire', KEYS[1], 500)\" 1 job");
    wire.expect("EVAL \"return redis.call('lock.acquire', KEYS[1], 500, 'wait', 900)\" 1 job", NIL);
    let mut waiter = join(&yard, &mut wire, 9000);
    for line in ["MULTI", &format!("LOCK.RELEASE job {fence}"), "LOCK.ACQUIRE job 500 WAIT 900"] {
        wire.ask(line);
    }
    wire.expect("EXEC", format!("*2\r\n:1\r\n{NIL}"));
    assert!(waiter.read_integer() > fence);
}

#[test]
fn native_and_set_nx_clients_never_hold_together() {
    let (yard, inside) = (&Lockyard::start().unwrap(), &AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for client in 0..8 {
            scope.spawn(move || {
                let mut wire = Wire::to(yard);
                for _ in 0..100 {
                    let release = if client % 2 == 0 {
                        format!(
                            "LOCK.RELEASE job {}",
                            wire.integer("LOCK.ACQUIRE job 600000 WAIT 600000")
                        )
                    } else {
                        eventually(|| {
                            wire.ask(&format!("SET job client{client} NX PX 600000")) == OK
                        });
                        format!("DELEX job IFEQ client{client}")
                    };
                    assert_eq!(inside.fetch_add(1, SeqCst), 0);
                    wire.ask("PING");
                    inside.fetch_sub(1, SeqCst);
                    wire.expect(&release, ":1\r\n");
                }
            });
        }
    });
}

#[test]
fn a_store_that_checks_the_fence_refuses_a_paused_holders_late_write() {
    let write = "if tonumber(ARGV[1]) < tonumber(redis.call('hget', KEYS[1], 'fence') or 0) then return 0 end \
                 redis.call('hset', KEYS[1], 'fence', ARGV[1], 'text', ARGV[2]) return 1";
    let ((_locks, mut wire), (_storage, mut store)) = (start(), start());
    let paused = wire.integer("LOCK.ACQUIRE job 500").to_string();
    wire.advance(500);
    let successor = wire.integer("LOCK.ACQUIRE job 500").to_string();
    assert_eq!(store.ask_words(&["EVAL", write, "1", "page", &successor, "new"]), ":1\r\n");
    assert_eq!(store.ask_words(&["EVAL", write, "1", "page", &paused, "stale"]), ":0\r\n");
    store.expect("HGET page text", bulk("new"));
}

#[test]
fn fences_rise_across_every_loss_of_data_and_ignore_the_moved_clock() {
    let mut last = 0;
    for _restart in 0..2 {
        let (yard, _) = start_with(frozen().cluster());
        let losses: [&[&str]; 4] = [
            &["YARD.CLOCK ADVANCE 99000000000000"],
            &["YARD.RESET"],
            &["FLUSHALL", "YARD.NODE LAG 0"],
            &["YARD.NODE FAILOVER 0"],
        ];
        for lines in losses {
            lines.iter().for_each(|line| Wire::to(&yard).expect(line, OK));
            let fence = Wire::to(&yard).integer("LOCK.ACQUIRE job 500");
            assert!(last < fence && fence < 1 << 53, "{lines:?}");
            last = fence;
        }
    }
}
