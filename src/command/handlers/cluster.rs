//! `CLUSTER`: how the slots are shared out. That never changes while the server runs.

use std::sync::atomic::Ordering::SeqCst;

use super::prelude::*;
use super::server::info::Page;
use crate::config::EndpointType;
use crate::node::Node;
use crate::node::topology::{Cluster, Member, MemberAddress, Topology};
use crate::store::{Record, SLOTS, slot_of};

const fn row(name: &'static str, arity: i32, flags: Flags, handler: Handler) -> Command {
    Command::new(name, arity, flags, Keys::NONE, handler)
}

register!(Group::Cluster, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("cluster", "Describes the cluster."),
    row("cluster|info", 2, Flags::NONE, info).doc("", "Gives the cluster's state."),
    row("cluster|slots", 2, Flags::NONE, slots).doc("", "Gives each range of slots and its node."),
    row("cluster|shards", 2, Flags::NONE, shards).doc("", "Gives each node and its slots."),
    row("cluster|nodes", 2, Flags::NONE, nodes).doc("", "Gives a line for each node."),
    row("cluster|myid", 2, Flags::NONE, myid).doc("", "Answers this node's id."),
    row("cluster|myshardid", 2, Flags::NONE, myid)
        .doc("", "Answers this node's id: a shard is one node."),
    row("cluster|replicas", 3, Flags::ADMIN, replicas).doc("node-id", "Answers an empty list."),
    row("cluster|slaves", 3, Flags::ADMIN, replicas)
        .doc("node-id", "The old name of CLUSTER REPLICAS."),
    row("cluster|keyslot", 3, Flags::NONE, keyslot).doc("key", "Answers a key's slot."),
    row("cluster|countkeysinslot", 3, Flags::ALL_SHARDS, count_keys)
        .doc("slot", "Counts a slot's keys."),
    row("cluster|getkeysinslot", 4, Flags::ALL_SHARDS, get_keys)
        .doc("slot count", "Answers some of a slot's keys."),
    help_row("cluster|help"),
    row("asking", 1, Flags::FAST, acknowledge)
        .in_categories(Categories::CONNECTION)
        .doc("", "Succeeds: no slot is ever on the move."),
    row("readonly", 1, Flags::FAST, acknowledge)
        .in_categories(Categories::CONNECTION)
        .doc("", "Succeeds: every node is a master."),
    row("readwrite", 1, Flags::FAST, acknowledge)
        .in_categories(Categories::CONNECTION)
        .doc("", "Succeeds: every node is a master."),
];

fn cluster(node: &Node) -> Result<&Cluster, Error> {
    match node.topology() {
        Topology::Cluster(cluster) => Ok(cluster),
        _ => Err(Error::new("ERR This instance has cluster support disabled")),
    }
}

fn acknowledge(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    cluster(call.node)?;
    call.reply.ok();
    Ok(())
}

/// The state stays `ok` with a node down, as under `cluster-require-full-coverage no`.
fn info(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let cluster = cluster(call.node)?;
    let size = cluster.members.len();
    let down = (0..size).filter(|number| !cluster.members[*number].is_up.load(SeqCst));
    let failed: usize = down.map(|number| cluster.slots_of(number).count()).sum();
    let mut page = Page::default();
    page.field("cluster_state", "ok");
    page.field("cluster_slots_assigned", SLOTS);
    page.field("cluster_slots_ok", SLOTS - failed);
    page.field("cluster_slots_pfail", 0);
    page.field("cluster_slots_fail", failed);
    page.field("cluster_known_nodes", size);
    page.field("cluster_size", size);
    page.field("cluster_current_epoch", size);
    page.field("cluster_my_epoch", call.node.number + 1);
    call.reply.text(page.0);
    Ok(())
}

fn slots(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let (cluster, host, reply) = (cluster(call.node)?, call.session.host(), &mut *call.reply);
    let preferred = call.session.config.announce.cluster_endpoint;
    reply.array(cluster.members.len());
    for (number, member) in cluster.members.iter().enumerate() {
        let address = member.address(&host, call.session.client.origin.is_tls);
        reply.array(3);
        reply.count(*cluster.slots_of(number).start());
        reply.count(*cluster.slots_of(number).end());
        reply.array(4);
        reply.bulk_or_null(address.endpoint(preferred));
        reply.integer(address.port.into());
        reply.bulk(&member.id);
        let ip = Some(&address.ip).filter(|_| preferred != EndpointType::Ip);
        let hostname = address.hostname.as_ref().filter(|_| preferred != EndpointType::Hostname);
        reply.map(usize::from(ip.is_some()) + usize::from(hostname.is_some()));
        for (field, value) in [("ip", ip), ("hostname", hostname)] {
            value.into_iter().flat_map(|value| [field, value]).for_each(|text| reply.bulk(text));
        }
    }
    Ok(())
}

fn shards(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let (cluster, host, reply) = (cluster(call.node)?, call.session.host(), &mut *call.reply);
    let preferred = call.session.config.announce.cluster_endpoint;
    reply.array(cluster.members.len());
    for (number, member) in cluster.members.iter().enumerate() {
        let address = member.address(&host, call.session.client.origin.is_tls);
        reply.map(2);
        reply.bulk("slots");
        reply.array(2);
        reply.count(*cluster.slots_of(number).start());
        reply.count(*cluster.slots_of(number).end());
        reply.bulk("nodes");
        reply.array(1);
        reply.map(7 + usize::from(address.hostname.is_some()));
        let port_field = if call.session.client.origin.is_tls { "tls-port" } else { "port" };
        ["id", &member.id, port_field].iter().for_each(|text| reply.bulk(text));
        reply.integer(address.port.into());
        ["ip", &address.ip, "endpoint", address.endpoint(preferred).unwrap_or("")]
            .into_iter()
            .chain(address.hostname.iter().flat_map(|hostname| ["hostname", hostname]))
            .chain(["role", "master", "replication-offset"])
            .for_each(|text| reply.bulk(text));
        reply.integer(0);
        reply.bulk("health");
        reply.bulk(if member.is_up.load(SeqCst) { "online" } else { "fail" });
    }
    Ok(())
}

fn nodes(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let (cluster, host) = (cluster(call.node)?, call.session.host());
    let line = |(number, member @ Member { id, is_up, .. }): (usize, &Member)| {
        let (flags, link) = match is_up.load(SeqCst) {
            _ if number == call.node.number => ("myself,master", "connected"),
            true => ("master", "connected"),
            false => ("master,fail", "disconnected"),
        };
        let MemberAddress { ip, hostname, port, bus_port } =
            member.address(&host, call.session.client.origin.is_tls);
        let hostname = hostname.map_or(String::new(), |hostname| format!(",{hostname}"));
        let (address, epoch) = (format!("{ip}:{port}@{bus_port}{hostname}"), number + 1);
        let (first, last) = cluster.slots_of(number).into_inner();
        format!("{id} {address} {flags} - 0 0 {epoch} {link} {first}-{last}\n")
    };
    call.reply.text(cluster.members.iter().enumerate().map(line).collect::<String>());
    Ok(())
}

fn myid(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.bulk(&cluster(call.node)?.members[call.node.number].id);
    Ok(())
}

fn replicas(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if !cluster(call.node)?.members.iter().any(|member| member.id.as_bytes() == args[2]) {
        return Err(Error::quoting("ERR Unknown node ", args[2], ""));
    }
    call.reply.array(0);
    Ok(())
}

fn keyslot(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    cluster(call.node)?;
    call.reply.count(slot_of(args[2]));
    Ok(())
}

fn valid_slot(number: i64) -> Option<usize> {
    usize::try_from(number).ok().filter(|slot| *slot < SLOTS)
}

fn count_keys(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    cluster(call.node)?;
    let slot = valid_slot(args::integer(args[2])?).ok_or(Error::new("ERR Invalid slot"))?;
    call.reply.count(call.keys.records_in_slot(slot).count());
    Ok(())
}

fn get_keys(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    cluster(call.node)?;
    let (slot, most) =
        (valid_slot(args::integer(args[2])?), usize::try_from(args::integer(args[3])?).ok());
    let (slot, most) = slot.zip(most).ok_or(Error::new("ERR Invalid slot or number of keys"))?;
    call.reply
        .bulks(call.keys.records_in_slot(slot).take(most).map(Record::key).collect::<Vec<_>>());
    Ok(())
}
