//! The addresses and ids that a cluster and Sentinels give to clients.

use crate::rig::{OK, Wire, bulk, bulks, frozen, start_with};

/// The value after each `name` in a reply's flat list of fields.
fn field(wire: &mut Wire, line: &str, name: &str) -> Vec<String> {
    let strings = wire.strings(line);
    strings.windows(2).filter(|pair| pair[0] == name).map(|pair| pair[1].clone()).collect()
}

fn addresses(wire: &mut Wire) -> Vec<String> {
    let page = wire.ask("CLUSTER NODES");
    page.lines().filter_map(|line| line.split(' ').nth(1)).map(String::from).collect()
}

#[test]
fn a_cluster_gives_its_announced_addresses_and_each_node_can_change_its_own() {
    let builder = (frozen().nodes(3).option("cluster", ["yes"]))
        .option("cluster-announce-ip", ["127.0.0.9"])
        .option("cluster-announce-port", ["7000"])
        .option("cluster-announce-bus-port", ["8000"]);
    let (yard, mut first) = start_with(builder);
    let mut last = Wire::at(yard.node_address(2).unwrap());
    first.expect("GET foo", "-MOVED 12182 127.0.0.9:7002\r\n");
    last.expect("CONFIG GET cluster-announce-port", bulks(&["cluster-announce-port", "7002"]));

    last.expect("CONFIG SET cluster-announce-port 32768 cluster-announce-hostname last.test", OK);
    assert_eq!(
        addresses(&mut first),
        ["127.0.0.9:7000@8000", "127.0.0.9:7001@8001", "127.0.0.9:32768@8002,last.test"]
    );
    let (id, ip, hostname) = (last.ask("CLUSTER MYID"), bulk("127.0.0.9"), bulk("last.test"));
    for (preferred, host, endpoint, others) in [
        ("ip", "127.0.0.9", &ip[..], &["hostname", "last.test"][..]),
        ("hostname", "last.test", &hostname, &["ip", "127.0.0.9"]),
        ("unknown-endpoint", "", "$-1\r\n", &["ip", "127.0.0.9", "hostname", "last.test"]),
    ] {
        first.expect(&format!("CONFIG SET cluster-preferred-endpoint-type {preferred}"), OK);
        first.expect("GET foo", format!("-MOVED 12182 {host}:32768\r\n"));
        let slots = first.ask("CLUSTER SLOTS");
        assert!(slots.ends_with(&format!("{endpoint}:32768\r\n{id}{}", bulks(others))), "{slots}");
        assert_eq!(field(&mut first, "CLUSTER SHARDS", "endpoint")[2], host);
        assert_eq!(field(&mut first, "CLUSTER SHARDS", "hostname"), ["last.test"]);
    }

    let private = yard.new_yard("beside").unwrap();
    let port = private.node_address(2).unwrap().port();
    Wire::to(&private).expect("GET foo", format!("-MOVED 12182 127.0.0.9:{port}\r\n"));
}

#[test]
fn sentinels_give_the_announced_addresses_before_and_after_a_failover() {
    let builder = (frozen().sentinel("locks"))
        .option("replica-announce-ip", ["127.0.0.9"])
        .option("replica-announce-port", ["7000"])
        .option("sentinel", ["announce-ip", "127.0.0.8"])
        .option("sentinel-announce-port", ["7002"]);
    let yard = builder.start().unwrap();
    let [mut sentinel, mut listener] = [1, 2].map(|n| Wire::at(yard.sentinel_addresses()[n]));
    listener.ask("SUBSCRIBE +switch-master");
    assert_eq!(field(&mut sentinel, "SENTINEL SENTINELS locks", "ip"), ["127.0.0.8"; 2]);
    assert_eq!(field(&mut sentinel, "SENTINEL SENTINELS locks", "port"), ["7002", "7004"]);
    for (master, replica) in [("7000", "7001"), ("7001", "7000")] {
        sentinel.expect("SENTINEL GET-MASTER-ADDR-BY-NAME locks", bulks(&["127.0.0.9", master]));
        assert_eq!(field(&mut sentinel, "SENTINEL MASTERS", "port"), [master]);
        assert_eq!(field(&mut sentinel, "SENTINEL REPLICAS locks", "port"), [replica]);
        assert_eq!(field(&mut sentinel, "SENTINEL REPLICAS locks", "master-port"), [master]);
        assert!(sentinel.info("master0").contains(&format!("address=127.0.0.9:{master},")));
        let mut wire = Wire::to(&yard);
        assert_eq!(wire.strings("ROLE"), ["master", "127.0.0.9", replica, "0"]);
        assert!(wire.info("slave0").starts_with(&format!("ip=127.0.0.9,port={replica},")));

        sentinel.expect("SENTINEL FAILOVER locks", OK);
        let notice = format!("locks 127.0.0.9 {master} 127.0.0.9 {replica}");
        assert_eq!(listener.read(), bulks(&["message", "+switch-master", &notice]));
    }
}

#[test]
fn a_sentinel_gives_each_instance_the_run_id_that_it_gives_itself() {
    let (yard, mut master) = start_with(frozen().sentinel("locks"));
    let [mut sentinel, mut other] = [0, 1].map(|n| Wire::at(yard.sentinel_addresses()[n]));
    let mut replica = Wire::at(sentinel.strings("SENTINEL REPLICAS locks")[1].parse().unwrap());
    let (master_id, replica_id) = (master.info("run_id"), replica.info("run_id"));
    assert_ne!(master_id, replica_id);
    assert_eq!(field(&mut sentinel, "SENTINEL MASTER locks", "runid"), [&*master_id]);
    assert_eq!(field(&mut sentinel, "SENTINEL REPLICAS locks", "runid"), [&*replica_id]);
    assert_eq!(field(&mut sentinel, "SENTINEL SENTINELS locks", "runid")[0], other.info("run_id"));
    sentinel.expect("SENTINEL FAILOVER locks", OK);
    assert_eq!(field(&mut sentinel, "SENTINEL MASTER locks", "runid"), [replica_id]);
}
