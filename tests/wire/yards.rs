//! Starting and stopping servers from Rust, and private yards for parallel tests.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use lockyard::{Action, Fault, Lockyard};

use crate::rig::{CLOSED, NIL, OK, PATIENCE, Wire, bulk, frozen, start, start_with};

#[test]
fn dropping_the_handle_stops_the_server() {
    let (yard, mut wire) = start();
    wire.expect("SET job ada", OK);
    drop(yard);
    assert_eq!(wire.read(), CLOSED);
}

#[tokio::test]
async fn it_starts_obeys_and_stops_inside_an_async_test() {
    let yard = Lockyard::start().unwrap();
    let fault = yard.add_fault(Fault::before("PING", Action::Hold)).unwrap();
    let mut wire = Wire::to(&yard);
    assert!(!yard.wait_for_fault(fault, Duration::ZERO).unwrap());
    wire.send("PING");
    assert!(yard.wait_for_fault_async(fault, PATIENCE).await.unwrap());
    assert_eq!(yard.fault_hits(fault), Some(1));
    yard.remove_fault(fault).unwrap();
    assert_eq!(wire.read(), "+PONG\r\n");
    drop(yard);
    assert_eq!(wire.read(), CLOSED);
}

#[test]
fn a_start_that_fails_says_why() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let error = Lockyard::builder().port(address.port()).start().unwrap_err().to_string();
    let in_use = TcpListener::bind(address).unwrap_err();
    assert!(error.starts_with(&format!("cannot listen on {address}: {in_use}")), "{error}");
    let error = Lockyard::builder().option("maxmemroy", ["1mb"]).nodes(2).start().unwrap_err();
    assert!(error.to_string().contains("maxmemroy"));
    assert!(Lockyard::start().unwrap().kill_node(1).unwrap_err().to_string().contains("no node 1"));
}

#[test]
fn the_url_carries_any_password() {
    let yard = frozen().password("p@ss:/ word").start().unwrap();
    let mut redis = redis::Client::open(yard.url()).unwrap().get_connection().unwrap();
    assert_eq!(redis::cmd("PING").query(&mut redis), Ok("PONG".to_owned()));
}

#[test]
fn a_private_yard_has_its_own_keys_clock_and_rules() {
    let (yard, mut shared) = start_with(frozen().nodes(2).option("yards-max", ["2"]));
    let addresses = shared.strings("YARD.NEW first");
    let (mut first, second) =
        (Wire::at(addresses[0].parse().unwrap()), yard.new_yard("second").unwrap());
    assert_eq!((addresses.len(), second.node_addresses().len()), (2, 2));
    shared.expect_error("YARD.NEW first", "ERR there is a yard named 'first' already");
    shared.expect_error("YARD.NEW third", "ERR 2 private yards are open");

    let mut other = Wire::to(&second);
    for wire in [&mut shared, &mut first, &mut other] {
        wire.expect("SET job ada NX PX 500", OK);
    }
    first.advance(500);
    first.integer("YARD.FAULT ADD BEFORE PTTL DISCONNECT");
    first.expect("GET job", NIL);
    shared.expect("PTTL job", ":500\r\n");
    shared.expect("YARD.RESET", OK);
    other.expect("GET job", bulk("ada"));

    shared.expect("YARD.DROP first", OK);
    drop(second);
    assert_eq!([first.read(), other.read()], [CLOSED, CLOSED]);
    shared.expect_error("YARD.DROP second", "ERR no yard is named 'second'");
    assert_eq!(shared.strings("YARD.NEW first").len(), 2);
    assert!(TcpStream::connect(yard.address()).is_ok());
}

#[test]
fn a_reset_ends_the_waits_that_would_reach_into_the_next_test() {
    let (yard, mut wire) = start();
    let (mut locker, mut listener) = (Wire::to(&yard), Wire::to(&yard));
    wire.expect("SET job ada", OK);
    locker.send("LOCK.ACQUIRE job 500 WAIT 9000");
    listener.send("BLPOP inbox 0");
    wire.await_blocked(2);
    yard.reset().unwrap();
    assert_eq!(locker.read(), NIL);
    wire.expect("DBSIZE", ":0\r\n");
    wire.expect("RPUSH inbox hello", ":1\r\n");
    assert!(listener.read().contains("hello"));
}

#[test]
#[cfg(unix)]
fn a_client_on_the_unix_socket_is_told_the_tcp_port() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("socket").display().to_string();
    // Port 0 would mean no TCP here, and another test may take a free port before the server does.
    let yard = (0..20).find_map(|_| {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Lockyard::builder().port(port).option("unixsocket", [&socket]).start().ok()
    });
    let port = yard.as_ref().unwrap().address().port();
    let mut redis = redis::Client::open(format!("unix://{socket}")).unwrap();
    let info: redis::InfoDict = redis::cmd("INFO").query(&mut redis).unwrap();
    assert_eq!(info.get("tcp_port"), Some(port));
    let config = redis::cmd("CONFIG").arg(&["GET", "port"]).query(&mut redis);
    assert_eq!(config.ok(), Some(("port".to_string(), port)));
}
