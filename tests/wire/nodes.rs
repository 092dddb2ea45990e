//! Killing, pausing and failing over nodes; clusters and Sentinels.

use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};

use lockyard::Lockyard;

use crate::rig::{CLOSED, NIL, OK, Wire, bulk, bulks, frozen, start, start_with};

fn node(yard: &Lockyard, number: usize) -> Wire {
    Wire::at(yard.node_address(number).unwrap())
}

#[test]
fn a_killed_node_refuses_connections_keeps_its_port_and_comes_back_empty() {
    let (yard, mut wire) = start_with(frozen().option("control-port", ["0"]));
    let mut control = Wire::at(yard.control_address().unwrap());
    for revival in ["YARD.NODE START 0", "YARD.RESET"] {
        wire.expect("SET job ada NX", OK);
        wire.expect("YARD.NODE KILL 0", OK);
        assert_eq!(wire.read(), CLOSED);
        assert_eq!(
            TcpStream::connect(yard.address()).unwrap_err().kind(),
            ErrorKind::ConnectionRefused
        );
        assert_eq!(TcpListener::bind(yard.address()).unwrap_err().kind(), ErrorKind::AddrInUse);
        assert_eq!(
            control.strings("YARD.NODE LIST"),
            ["node", "address", &yard.address().to_string(), "state", "killed"]
        );
        control.expect(revival, OK);
        wire = Wire::to(&yard);
    }
    wire.expect("GET job", NIL);
    control.expect_error("GET job", "ERR this is lockyard's control port");
}

#[test]
fn a_paused_node_answers_nothing_while_its_leases_run_out() {
    let (yard, mut wire) = start();
    let mut control = Wire::to(&yard);
    wire.expect("SET job ada PX 500", OK);
    control.expect("YARD.NODE PAUSE 0", OK);
    wire.send("GET job");
    control.advance(500);
    control.expect("YARD.NODE RESUME 0", OK);
    assert_eq!(wire.read(), NIL);
}

#[test]
fn a_failover_loses_just_the_writes_since_the_lag() {
    let (yard, mut wire) = start();
    wire.expect("SET early ada PX 500", OK);
    yard.fail_over_node(0).unwrap();
    assert_eq!(wire.read(), CLOSED);
    let mut wire = Wire::to(&yard);
    yard.lag_node(0).unwrap();
    wire.expect("SET late bob", OK);
    wire.expect("DEL early", ":1\r\n");
    wire.advance(100);
    yard.kill_node(0).unwrap();
    yard.fail_over_node(0).unwrap();
    let mut wire = Wire::to(&yard);
    wire.expect("KEYS *", bulks(&["early"]));
    wire.expect("PTTL early", ":400\r\n");
}

#[test]
fn a_cluster_sends_each_key_to_its_slots_node() {
    let (yard, mut first) = start_with(frozen().nodes(3).cluster());
    let (mut third, address) = (node(&yard, 2), yard.node_address(2).unwrap());
    first.expect("CLUSTER KEYSLOT foo", ":12182\r\n");
    first.expect("SET foo ada", format!("-MOVED 12182 {address}\r\n"));
    first.expect_error("MGET foo bar", "CROSSSLOT");
    assert!(first.ask("SUNSUBSCRIBE foo").contains("sunsubscribe"));
    first.expect_error(
        "EVAL \"return redis.call('get', 'foo')\" 0",
        "ERR Script attempted to access a non local key",
    );
    third.expect("MSET foo ada {foo}.queue bob", OK);
    third.expect("CLUSTER COUNTKEYSINSLOT 12182", ":2\r\n");
    third.expect_error("SELECT 1", "ERR SELECT is not allowed in cluster mode");
    ["MULTI", "GET foo", "GET a"].iter().for_each(|line| assert!(third.ask(line).starts_with('+')));
    third.expect_error("EXEC", "CROSSSLOT");
    assert!(first.ask("CLUSTER SLOTS").contains(&format!(
        ":10923\r\n:16383\r\n*4\r\n{}:{}\r\n",
        bulk("127.0.0.1"),
        address.port()
    )));
    assert!(third.ask("CLUSTER NODES").contains("myself,master - 0 0 3 connected 10923-16383\n"));

    third.ask("SUBSCRIBE freed");
    first.ask("PUBLISH freed 0");
    assert_eq!(third.read(), bulks(&["message", "freed", "0"]));
    yard.kill_node(2).unwrap();
    first.expect_error("GET foo", "CLUSTERDOWN");
    first.expect("GET bar", NIL);
}

#[test]
fn sentinels_name_the_master_and_tell_of_a_failover_that_wait_warned_of() {
    let (yard, mut master) = start_with(frozen().sentinel("locks"));
    let [mut sentinel, mut listener] =
        [0, 2].map(|number| Wire::at(yard.sentinel_addresses()[number]));
    let old_port = yard.address().port().to_string();
    sentinel.expect("SENTINEL GET-MASTER-ADDR-BY-NAME locks", bulks(&["127.0.0.1", &old_port]));
    sentinel.expect("SENTINEL GET-MASTER-ADDR-BY-NAME other", "*-1\r\n");
    assert!(sentinel.ask("SENTINEL SENTINELS locks").starts_with("*2\r\n"));
    sentinel.expect_error("GET job", "ERR unknown command");
    master.expect_error("SENTINEL MASTERS", "ERR unknown command");
    let replica_address = sentinel.strings("SENTINEL REPLICAS locks")[1].parse().unwrap();
    let mut replica = Wire::at(replica_address);
    listener.ask("SUBSCRIBE +switch-master");

    master.expect("SET early ada", OK);
    master.expect("WAIT 1 0", ":1\r\n");
    master.expect("YARD.NODE LAG 0", OK);
    master.expect("SET late bob", OK);
    master.expect("WAIT 1 1", ":0\r\n");
    replica.expect("KEYS *", bulks(&["early"]));
    replica.expect_error("SET job eve", "READONLY");

    sentinel.expect("SENTINEL FAILOVER locks", OK);
    let notice = format!("locks 127.0.0.1 {old_port} 127.0.0.1 {}", replica_address.port());
    assert_eq!(listener.read(), bulks(&["message", "+switch-master", &notice]));
    assert_eq!([master.read(), replica.read()], [CLOSED, CLOSED]);
    assert_eq!(yard.address(), replica_address);
    Wire::to(&yard).expect("SET late eve NX", OK);
    assert_eq!(
        Wire::at(format!("127.0.0.1:{old_port}").parse().unwrap()).strings("ROLE")[0],
        "slave"
    );
}

#[test]
fn a_sentinel_needs_the_password_only_for_a_failover() {
    let yard = frozen().sentinel("locks").password("secret").start().unwrap();
    let mut sentinel = Wire::at(yard.sentinel_addresses()[0]);
    assert_eq!(sentinel.strings("SENTINEL MASTER locks")[1], "locks");
    sentinel.expect_error("SENTINEL FAILOVER locks", "NOAUTH");
    sentinel.expect_error("YARD.RESET", "ERR unknown command");
    sentinel.expect("AUTH secret", OK);
    sentinel.expect("SENTINEL FAILOVER locks", OK);
}
