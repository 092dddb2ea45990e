//! The server as a whole: its time, its role, its replica, and stopping it.

use std::sync::atomic::Ordering::SeqCst;

use crate::command::dispatch::session::Effect;
use crate::command::handlers::connection::client::real_timeout;
use crate::command::handlers::prelude::*;
use crate::node::topology::{ListenerRole, Topology};

const ADMIN: Flags = Flags::ADMIN.union(Flags::NOSCRIPT);

register!(Group::Server, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("time", 1, Flags::FAST, Keys::NONE, time)
        .doc("", "Answers the time on the node's clock."),
    Command::new("role", 1, Flags::NOSCRIPT.union(Flags::FAST), Keys::NONE, role)
        .in_categories(Categories::ADMIN.union(Categories::DANGEROUS))
        .doc("", "Answers master, slave or sentinel."),
    Command::new("wait", 3, Flags::BLOCKING, Keys::NONE, wait)
        .in_categories(Categories::CONNECTION)
        .doc(
            "numreplicas milliseconds",
            "Waits until replicas have the writes, and counts those that do.",
        ),
    Command::new("waitaof", 4, Flags::BLOCKING, Keys::NONE, waitaof)
        .in_categories(Categories::CONNECTION)
        .doc(
            "numlocal numreplicas milliseconds",
            "Answers as a Redis with no append-only file does.",
        ),
    Command::new("monitor", 1, ADMIN, Keys::NONE, monitor)
        .doc("", "Shows every command as it runs."),
    Command::new(
        "shutdown",
        -1,
        ADMIN.union(Flags::NO_MULTI).union(Flags::ALLOW_BUSY),
        Keys::NONE,
        shutdown,
    )
    .doc("[NOSAVE] [NOW] [FORCE] [ABORT]", "Stops the server."),
    Command::new("debug", -2, ADMIN, Keys::NONE, debug)
        .doc("LOG message", "Writes a line to the log."),
];

fn time(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let micros = call.keys.now.micros;
    call.reply.bulks([micros / 1_000_000, micros % 1_000_000].map(|part| part.to_string()));
    Ok(())
}

fn role(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let (reply, host) = (&mut *call.reply, call.session.host());
    match (call.session.role, call.node.topology()) {
        (ListenerRole::Sentinel, Topology::Sentinel(group)) => {
            reply.array(2);
            reply.bulk("sentinel");
            reply.bulks([&group.master_name]);
        }
        (ListenerRole::Replica, Topology::Sentinel(group)) => {
            let (host, port) = group.address(ListenerRole::Master, &host);
            reply.array(5);
            reply.bulk("slave");
            reply.bulk(host);
            reply.integer(port.into());
            reply.bulk(if group.is_up.load(SeqCst) { "connected" } else { "connect" });
            reply.integer(0);
        }
        (_, topology) => {
            reply.array(3);
            reply.bulk("master");
            reply.integer(0);
            if let Topology::Sentinel(group) = topology {
                let (host, port) = group.address(ListenerRole::Replica, &host);
                reply.array(1);
                reply.bulks([host, port.to_string(), "0".into()]);
            } else {
                reply.array(0);
            }
        }
    }
    Ok(())
}

fn wait(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if call.session.role == ListenerRole::Replica {
        return Err(Error::new("ERR WAIT cannot be used with replica instances."));
    }
    let level =
        matches!(call.node.topology(), Topology::Sentinel(group) if !group.is_lagging.load(SeqCst));
    delay_if_short(call, args::integer(args[1])? > level.into(), args[2])?;
    call.reply.integer(level.into());
    Ok(())
}

fn waitaof(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let local = args::integer(args[1])?;
    if !(0..=1).contains(&local) {
        return Err(Error::new("ERR value is out of range, value must between 0 and 1"));
    }
    let replicas = args::integer(args[2])?;
    if replicas < 0 {
        return Err(Error::new("ERR value is out of range, must be positive"));
    }
    delay_if_short(call, local == 0 && replicas > 0, args[3])?;
    if local == 1 {
        return Err(Error::new(
            "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.",
        ));
    }
    call.reply.array(2);
    call.reply.integer(0);
    call.reply.integer(0);
    Ok(())
}

/// No replica catches up while a client waits, so the count is known and only its time is not.
fn delay_if_short(call: &mut Call, is_short: bool, timeout: &[u8]) -> CommandResult {
    let span = real_timeout(call, timeout)?;
    if is_short && call.context.is_direct() {
        call.session.effect = Some(Effect::Delayed(span));
    }
    Ok(())
}

fn monitor(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    if !call.context.is_direct() {
        return Err(Error::new("ERR MONITOR isn't allowed for DENY BLOCKING client"));
    }
    if !std::mem::replace(&mut call.session.is_monitor, true) {
        call.node.monitors.set(&call.session.client, true);
        call.reply.ok();
    }
    Ok(())
}

fn shutdown(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let has = |option| args[1..].iter().any(|word| args::is(word, option));
    let known = |word: &&[u8]| {
        ["nosave", "save", "now", "force", "abort"].iter().any(|option| args::is(word, option))
    };
    if !args[1..].iter().all(known)
        || (has("abort") && args.len() > 2)
        || (has("save") && has("nosave"))
    {
        return Err(Error::SYNTAX);
    }
    if has("abort") {
        return Err(Error::new("ERR No shutdown in progress."));
    }
    if has("save") && !has("force") {
        return Err(Error::unsupported("SHUTDOWN SAVE"));
    }
    if !has("nosave") && call.node.interests.any(crate::node::interest::Interest::BUSY) {
        return Err(Error::busy(&call.node.running));
    }
    call.session.effect = Some(Effect::Shutdown);
    Ok(())
}

fn debug(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    match args[1..] {
        [action, message] if args::is(action, "log") => {
            tracing::info!("DEBUG LOG: {}", message.escape_ascii())
        }
        _ => return Err(Error::quoting("ERR DEBUG ", args[1], " is not supported by lockyard")),
    }
    call.reply.ok();
    Ok(())
}
