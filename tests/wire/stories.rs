//! The classic lock bugs, each with a real client (redis-rs): the broken code fails, every time,
//! and the mended code holds.

use std::net::SocketAddr;
use std::time::Duration;

use lockyard::{Action, Fault, Lockyard};
use redis::{Connection, FromRedisValue, RedisResult, Script};

use crate::rig::{PATIENCE, RELEASE, frozen};

const LEASE: Duration = Duration::from_secs(3);

struct Service(Connection);

impl Service {
    fn reach(address: SocketAddr) -> RedisResult<Self> {
        redis::Client::open(format!("redis://{address}"))?.get_connection().map(Self)
    }

    fn of(yard: &Lockyard) -> Self {
        Self::reach(yard.address()).unwrap()
    }

    fn try_send<T: FromRedisValue>(&mut self, words: &[&str]) -> RedisResult<T> {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.0)
    }

    fn send<T: FromRedisValue>(&mut self, words: &[&str]) -> T {
        self.try_send(words).unwrap()
    }

    fn acquire(&mut self, token: &str) -> bool {
        self.send(&["SET", "lock", token, "NX", "PX", "3000"])
    }

    fn release(&mut self, token: &str) -> bool {
        Script::new(RELEASE).key("lock").arg(token).invoke(&mut self.0).unwrap()
    }

    fn holder(&mut self) -> Option<String> {
        self.send(&["GET", "lock"])
    }
}

/// The story's outcome with the broken code and with the mended, each on a server of its own.
fn broken_and_mended<T>(
    options: lockyard::Builder,
    story: impl Fn(&Lockyard, bool) -> T,
) -> [T; 2] {
    [false, true].map(|mended| story(&options.clone().start().unwrap(), mended))
}

#[test]
fn a_holder_dies_between_setnx_and_expire() {
    let is_held_a_year_later = broken_and_mended(frozen(), |yard, mended| {
        yard.add_fault(Fault::before("EXPIRE", Action::Disconnect)).unwrap();
        let mut doomed = Service::of(yard);
        if mended {
            assert!(doomed.acquire("a"));
        } else {
            assert!(doomed.send::<bool>(&["SETNX", "lock", "a"]));
            assert!(doomed.try_send::<bool>(&["EXPIRE", "lock", "3"]).is_err());
        }
        drop(doomed);
        yard.advance(Duration::from_secs(365 * 86_400)).unwrap();
        !Service::of(yard).acquire("b")
    });
    assert_eq!(is_held_a_year_later, [true, false]);
}

#[test]
fn a_lease_ends_between_the_check_and_the_delete() {
    let holder_afterwards = broken_and_mended(frozen(), |yard, mended| {
        let (mut a, mut b) = (Service::of(yard), Service::of(yard));
        let delete = if mended { "EVAL" } else { "DEL" };
        yard.add_fault(Fault::before(delete, Action::Expire)).unwrap();
        let hold = yard.add_fault(Fault::before(delete, Action::Hold)).unwrap();
        assert!(a.acquire("a"));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                if mended {
                    a.release("a")
                } else {
                    a.holder().unwrap() == "a" && a.send(&["DEL", "lock"])
                }
            });
            assert!(yard.wait_for_fault(hold, PATIENCE).unwrap());
            assert!(b.acquire("b"));
            yard.resume_fault(hold).unwrap();
        });
        b.holder()
    });
    assert_eq!(holder_afterwards, [None, Some("b".into())]);
}

#[test]
fn three_services_share_one_token_and_outlive_their_leases() {
    let third_keeps_its_lock = broken_and_mended(frozen(), |yard, mended| {
        let tokens = if mended { ["first", "second", "third"] } else { ["111"; 3] };
        let mut services = tokens.map(|_| Service::of(yard));
        for (number, pause) in [LEASE, LEASE, Duration::from_secs(1)].into_iter().enumerate() {
            assert!(services[number].acquire(tokens[number]));
            yard.advance(pause).unwrap();
        }
        // Seven seconds on, the first has done its work.
        let freed = if mended {
            services[0].release(tokens[0])
        } else {
            services[0].send(&["DEL", "lock"])
        };
        !freed && services[2].holder().as_deref() == Some(tokens[2])
    });
    assert_eq!(third_keeps_its_lock, [false, true]);
}

#[test]
fn a_retry_after_a_lost_reply_finds_its_own_lock_in_the_way() {
    let knows_that_it_holds = broken_and_mended(frozen(), |yard, mended| {
        yard.add_fault(Fault::after("SET", Action::Disconnect)).unwrap();
        assert!(
            Service::of(yard).try_send::<bool>(&["SET", "lock", "a", "NX", "PX", "3000"]).is_err()
        );
        let mut retry = Service::of(yard);
        assert_eq!(retry.holder().as_deref(), Some("a"));
        if mended {
            retry
                .send::<Option<String>>(&["SET", "lock", "a", "NX", "GET", "PX", "3000"])
                .is_none_or(|holder| holder == "a")
        } else {
            retry.acquire("a")
        }
    });
    assert_eq!(knows_that_it_holds, [false, true]);
}

#[test]
fn a_master_fails_over_before_its_replica_has_the_lock() {
    let holders = broken_and_mended(frozen().sentinel("locks"), |yard, mended| {
        let acquire = |token| {
            let mut sentinel = Service::reach(yard.sentinel_addresses()[0]).unwrap();
            let (host, port): (String, u16) =
                sentinel.send(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "locks"]);
            let mut master = Service::reach(format!("{host}:{port}").parse().unwrap()).unwrap();
            master.acquire(token) && (!mended || master.send::<u8>(&["WAIT", "1", "1"]) == 1)
        };
        yard.lag_node(0).unwrap();
        let a_holds = acquire("a");
        yard.fail_over_node(0).unwrap();
        [a_holds, acquire("b")]
    });
    assert_eq!(holders, [[true, true], [false, true]]);
}

/// Takes the lock on a majority of the nodes, or on none.
fn redlock(yard: &Lockyard, token: &str) -> bool {
    let mut nodes: Vec<_> = yard
        .node_addresses()
        .into_iter()
        .filter_map(|address| Service::reach(address).ok())
        .collect();
    let has_majority = nodes.iter_mut().map(|node| u8::from(node.acquire(token))).sum::<u8>() >= 3;
    if !has_majority {
        nodes.iter_mut().for_each(|node| _ = node.release(token));
    }
    has_majority
}

/// A's lock stands on nodes 0 to 2 alone, and the other two are free.
fn hold_by_a_bare_majority(yard: &Lockyard) {
    (3..5).for_each(|node| yard.kill_node(node).unwrap());
    assert!(redlock(yard, "a"));
    (3..5).for_each(|node| yard.start_node(node).unwrap());
    assert!(!redlock(yard, "b"));
}

#[test]
fn redlock_survives_two_dead_nodes_and_not_three() {
    let yard = frozen().nodes(5).start().unwrap();
    hold_by_a_bare_majority(&yard);
    yard.reset().unwrap();
    (2..5).for_each(|node| yard.kill_node(node).unwrap());
    assert!(!redlock(&yard, "a"));
}

#[test]
fn redlock_is_granted_twice_once_a_node_restarts_empty() {
    let granted_twice = broken_and_mended(frozen().nodes(5), |yard, mended| {
        hold_by_a_bare_majority(yard);
        yard.kill_node(2).unwrap();
        // The mend is to keep a restarted node out until every lease that it forgot has ended.
        if !mended {
            yard.start_node(2).unwrap();
        }
        let twice = redlock(yard, "b");
        yard.advance(LEASE).unwrap();
        yard.start_node(2).unwrap();
        assert!(redlock(yard, "c"));
        twice
    });
    assert_eq!(granted_twice, [true, false]);
}

#[test]
fn redlock_is_granted_twice_once_a_nodes_clock_jumps() {
    let last_writer = broken_and_mended(frozen().nodes(5), |yard, mended| {
        let storage = Lockyard::start().unwrap();
        let mut store = Service::of(&storage);
        hold_by_a_bare_majority(yard);
        // No lease is safe from a clock. The mend is a fence, drawn from the store and checked there.
        let fence_of_a: u64 = store.send(&["INCR", "fence"]);
        yard.advance_node(2, LEASE).unwrap();
        assert!(redlock(yard, "b"));
        let fence_of_b: u64 = store.send(&["INCR", "fence"]);
        let check = if mended { "redis.call('get', 'fence') == ARGV[1]" } else { "true" };
        let write = Script::new(&format!("if {check} then redis.call('set', 'page', ARGV[2]) end"));
        for (fence, writer) in [(fence_of_b, "b"), (fence_of_a, "a")] {
            write.arg(fence).arg(writer).invoke::<()>(&mut store.0).unwrap();
        }
        store.send::<String>(&["GET", "page"])
    });
    assert_eq!(last_writer, ["a", "b"]);
}
