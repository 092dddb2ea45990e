//! `SENTINEL`: finding the master. Only a Sentinel's port takes these.

use std::sync::atomic::Ordering::SeqCst;

use super::prelude::*;
use super::yard;
use crate::command::dispatch::permission;
use crate::node::Node;
use crate::node::topology::ListenerRole::{Master, Replica};
use crate::node::topology::{SentinelGroup, Topology};
use crate::resp::Reply;

const fn row(name: &'static str, arity: i32, handler: Handler) -> Command {
    Command::new(name, arity, Flags::ADMIN.union(Flags::NOSCRIPT), Keys::NONE, handler)
}

register!(Group::Sentinel, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("sentinel", "Asks a Sentinel."),
    row("sentinel|get-master-addr-by-name", 3, master_address)
        .doc("name", "Answers the master's host and port."),
    row("sentinel|master", 3, master).doc("name", "Describes the master."),
    row("sentinel|masters", 2, masters).doc("", "Describes the master, in a list."),
    row("sentinel|replicas", 3, replicas).doc("name", "Describes the replica, in a list."),
    row("sentinel|slaves", 3, replicas).doc("name", "The old name of SENTINEL REPLICAS."),
    row("sentinel|sentinels", 3, sentinels).doc("name", "Describes the other Sentinels."),
    row("sentinel|ckquorum", 3, check_quorum).doc("name", "Says that a failover can be agreed."),
    row("sentinel|myid", 2, myid).doc("", "Answers this Sentinel's id."),
    Command::new("sentinel|failover", 3, yard::FLAGS, Keys::NONE, failover)
        .doc("name", "Does YARD.NODE FAILOVER."),
    help_row("sentinel|help"),
];

fn group(node: &Node) -> &SentinelGroup {
    let Topology::Sentinel(group) = node.topology() else {
        unreachable!("only a Sentinel's port admits these")
    };
    group
}

fn named<'n>(node: &'n Node, name: &[u8]) -> Result<&'n SentinelGroup, Error> {
    Some(group(node))
        .filter(|group| group.master_name.as_bytes() == name)
        .ok_or(Error::new("ERR No such master with that name"))
}

fn master_address(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    match named(call.node, args[2]) {
        Ok(group) => {
            let (host, port) = group.address(Master, &call.session.host());
            call.reply.bulks([host, port.to_string()])
        }
        Err(_) => call.reply.null_array(),
    }
    Ok(())
}

/// The fields that all three kinds of instance have, and then `more`.
fn write_instance(
    reply: &mut Reply,
    name: &str,
    (host, port): (String, u16),
    flags: &str,
    more: &[(&str, &str)],
) {
    let port = port.to_string();
    let common = [("name", name), ("ip", &host), ("port", &port), ("flags", flags)];
    reply.map(common.len() + more.len());
    common
        .iter()
        .chain(more)
        .flat_map(|(field, value)| [field, value])
        .for_each(|text| reply.bulk(text));
}

fn write_master(call: &mut Call) {
    let group = group(call.node);
    let flags =
        if group.is_up.load(SeqCst) { "master" } else { "s_down,o_down,master,disconnected" };
    let more = [
        ("runid", group.run_id(Master)),
        ("role-reported", "master"),
        ("config-epoch", &group.failovers.load(SeqCst).to_string()),
        ("num-slaves", "1"),
        ("num-other-sentinels", &(group.sentinels.len() - 1).to_string()),
        ("quorum", &group.quorum().to_string()),
    ];
    write_instance(
        call.reply,
        &group.master_name,
        group.address(Master, &call.session.host()),
        flags,
        &more,
    );
}

fn master(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    named(call.node, args[2])?;
    write_master(call);
    Ok(())
}

fn masters(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.array(1);
    write_master(call);
    Ok(())
}

fn replicas(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (group, host) = (named(call.node, args[2])?, call.session.host());
    let (master_host, master_port) = group.address(Master, &host);
    let more = [
        ("runid", group.run_id(Replica)),
        ("role-reported", "slave"),
        ("master-link-status", if group.is_up.load(SeqCst) { "ok" } else { "err" }),
        ("master-host", &master_host),
        ("master-port", &master_port.to_string()),
    ];
    let (host, port) = group.address(Replica, &host);
    call.reply.array(1);
    write_instance(call.reply, &format!("{host}:{port}"), (host, port), "slave", &more);
    Ok(())
}

fn sentinels(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (group, host) = (named(call.node, args[2])?, call.session.host());
    let others: Vec<_> = group
        .sentinels
        .iter()
        .enumerate()
        .filter(|(_, (_, port))| *port != call.session.port())
        .collect();
    call.reply.array(others.len());
    for (index, (id, _)) in others {
        write_instance(
            call.reply,
            id,
            group.sentinel_address(index, &host),
            "sentinel",
            &[("runid", id)],
        );
    }
    Ok(())
}

fn check_quorum(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let count = named(call.node, args[2])?.sentinels.len();
    call.reply.status(format!(
        "OK {count} usable Sentinels. Quorum and failover authorization can be reached"
    ));
    Ok(())
}

fn myid(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(group(call.node).sentinel_id(call.session.port()));
    Ok(())
}

fn failover(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    named(call.node, args[2])?;
    // A Sentinel's port asks for no login, but a failover drops clients and may lose locks.
    let default = call.node.users.default_user();
    let anyone_may = default.is_open() && permission::denial(&default, call.row, args).is_none();
    if !anyone_may && call.session.client.details.lock().user.is_none() {
        return Err(Error::new("NOAUTH Authentication required."));
    }
    yard::forward(call, &[b"YARD.NODE", b"FAILOVER", b"0"])
}
