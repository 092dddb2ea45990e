//! `CLIENT`: naming, listing, pausing and closing connections.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::handshake::check_label;
use crate::command::dispatch::session::Replies;
use crate::command::dispatch::{blocked, client_info};
use crate::command::handlers::prelude::*;
use crate::node::clients::{ClientHandle, Mail};
use crate::resp::{Reply, parse_integer};

pub const fn own(name: &'static str, arity: i32, handler: Handler) -> Command {
    Command::new(name, arity, Flags::NOSCRIPT, Keys::NONE, handler)
}

const fn admin(name: &'static str, arity: i32, handler: Handler) -> Command {
    Command::new(name, arity, Flags::NOSCRIPT.union(Flags::ADMIN), Keys::NONE, handler)
}

register!(Group::Connection, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::parent("client", "Manages connections."),
    own("client|id", 2, id).doc("", "Answers the connection's id."),
    own("client|setname", 3, setname).doc("name", "Names the connection."),
    own("client|getname", 2, getname).doc("", "Answers the connection's name."),
    own("client|setinfo", 4, setinfo).doc("<LIB-NAME name | LIB-VER version>", "Records the client library."),
    own("client|info", 2, info).doc("", "Describes the connection."),
    own("client|reply", 3, reply).doc("<ON | OFF | SKIP>", "Turns replies on or off."),
    own("client|no-touch", 3, no_touch).doc("<ON | OFF>", "Stops the client's commands counting as uses of their keys."),
    admin("client|no-evict", 3, no_evict).doc("<ON | OFF>", "Sets a flag; no client is evicted here."),
    admin("client|list", -2, list).doc("[TYPE type] [ID id ...]", "Describes the connections."),
    admin("client|kill", -3, kill).doc(
        "[address] [ID id] [TYPE type] [USER user] [ADDR address] [LADDR address] [SKIPME <YES | NO>] [MAXAGE seconds]",
        "Closes connections.",
    ),
    admin("client|unblock", -3, unblock).doc("id [TIMEOUT | ERROR]", "Ends a client's wait."),
    admin("client|pause", -3, pause).doc("milliseconds [WRITE | ALL]", "Holds clients' commands for a span of real time."),
    admin("client|unpause", 2, unpause).doc("", "Ends a pause."),
    help_row("client|help"),
];

type Filter<'a> = Box<dyn Fn(&ClientHandle) -> bool + 'a>;

fn id(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.integer(call.session.client.id as i64);
    Ok(())
}

fn setname(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    check_label("Client names", args[2])?;
    call.session.set_name(args[2]);
    call.reply.ok();
    Ok(())
}

fn getname(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.reply.bulk_or_null(Some(&call.session.name).filter(|name| !name.is_empty()));
    Ok(())
}

fn setinfo(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut details = call.session.client.details.lock();
    let field = match args::choose(args[2], &[("lib-name", true), ("lib-ver", false)]) {
        Some(true) => &mut details.library_name,
        Some(false) => &mut details.library_version,
        None => return Err(Error::quoting("ERR Unrecognized option '", args[2], "'")),
    };
    check_label(&String::from_utf8_lossy(args[2]), args[3])?;
    *field = Bytes::copy_from_slice(args[3]);
    call.reply.ok();
    Ok(())
}

fn reply(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    // Skipping starts with this command's own reply.
    let modes = [("on", Replies::On), ("off", Replies::Off), ("skip", Replies::Skip(2))];
    let mode = args::choose(args[2], &modes).ok_or(Error::SYNTAX)?;
    if mode == Replies::On || call.session.replies != Replies::Off {
        call.session.replies = mode;
    }
    call.reply.ok();
    Ok(())
}

pub fn switch(arg: &[u8]) -> Result<bool, Error> {
    args::choose(arg, &[("on", true), ("off", false)]).ok_or(Error::SYNTAX)
}

fn no_touch(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.session.client.details.lock().no_touch = switch(args[2])?;
    call.session.reload(call.node);
    call.keys.stamping = call.session.stamping;
    call.reply.ok();
    Ok(())
}

fn no_evict(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.session.client.details.lock().no_evict = switch(args[2])?;
    call.reply.ok();
    Ok(())
}

fn info(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    let line = describe(call, &call.session.client);
    call.reply.text(line);
    Ok(())
}

fn list(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let clients = match args[2..] {
        [] => call.node.clients.all(),
        [option, name] if args::is(option, "type") => matching(call, &[of_type(name)?]),
        [option, ref ids @ ..] if args::is(option, "id") && !ids.is_empty() => {
            let ids = ids.iter().map(|id| parse_integer(id)).collect::<Option<Vec<_>>>();
            let ids = ids.ok_or(Error::new("ERR Invalid client ID"))?;
            ids.into_iter().filter_map(|id| call.node.clients.get(id as u64)).collect()
        }
        _ => return Err(Error::SYNTAX),
    };
    let lines: String = clients.iter().map(|client| describe(call, client)).collect();
    call.reply.text(lines);
    Ok(())
}

fn describe(call: &Call, client: &ClientHandle) -> String {
    let line = match client.id == call.session.client.id {
        true => client_info::own_line(call.node, call.session, call.row.name),
        false => client_info::line(call.node, client),
    };
    line + "\n"
}

fn of_type(name: &[u8]) -> Result<Filter<'static>, Error> {
    let types = [
        ("normal", Some(false)),
        ("pubsub", Some(true)),
        ("master", None),
        ("replica", None),
        ("slave", None),
    ];
    let subscribed = args::choose(name, &types)
        .ok_or_else(|| Error::quoting("ERR Unknown client type '", name, "'"))?;
    Ok(Box::new(move |client| Some(client.details.lock().activity.is_subscriber()) == subscribed))
}

fn matching(call: &Call, filters: &[Filter<'_>]) -> Vec<Arc<ClientHandle>> {
    let mut clients = call.node.clients.all();
    clients.retain(|client| filters.iter().all(|filter| filter(client)));
    clients
}

fn kill(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    if let [address] = args[2..] {
        let found = matching(call, &[kill_filter(call, b"addr", address)?]);
        found.first().ok_or(Error::new("ERR No such client"))?.close();
        call.reply.ok();
        return Ok(());
    }
    let (mut filters, mut skip_self) = (Vec::new(), true);
    for pair in args[2..].chunks(2) {
        match *pair {
            [option, choice] if args::is(option, "skipme") => {
                skip_self =
                    args::choose(choice, &[("yes", true), ("no", false)]).ok_or(Error::SYNTAX)?;
            }
            [option, value] => filters.push(kill_filter(call, option, value)?),
            _ => return Err(Error::SYNTAX),
        }
    }
    let own_id = call.session.client.id;
    filters.push(Box::new(move |client| !skip_self || client.id != own_id));
    let doomed = matching(call, &filters);
    doomed.iter().for_each(|client| client.close());
    call.reply.count(doomed.len());
    Ok(())
}

fn kill_filter<'a>(call: &Call, option: &[u8], value: &'a [u8]) -> Result<Filter<'a>, Error> {
    Ok(match &option.to_ascii_lowercase()[..] {
        b"id" => {
            let id = parse_integer(value)
                .filter(|id| *id > 0)
                .ok_or(Error::new("ERR client-id should be greater than 0"))?;
            Box::new(move |client| client.id == id as u64)
        }
        b"maxage" => match parse_integer(value) {
            None => return Err(Error::new("ERR maxage is not an integer or out of range")),
            Some(..=0) => return Err(Error::new("ERR maxage should be greater than 0")),
            Some(seconds) => {
                Box::new(move |client| client.connected.elapsed().as_secs() >= seconds as u64)
            }
        },
        b"type" => of_type(value)?,
        b"addr" => Box::new(move |client| client.origin.address.as_bytes() == value),
        b"laddr" => Box::new(move |client| client.origin.local_address.as_bytes() == value),
        b"user" if call.node.users.get(value).is_some() => {
            Box::new(move |client| client.user_name() == value)
        }
        b"user" => return Err(Error::quoting("ERR No such user '", value, "'")),
        _ => return Err(Error::SYNTAX),
    })
}

fn unblock(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let with_error = match args[3..] {
        [] => false,
        [reason] => args::choose(reason, &[("timeout", false), ("error", true)])
            .ok_or(Error::new("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR"))?,
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let waiter = call.node.waiters.claim(args::integer(args[2])? as u64);
    match &waiter {
        Some(waiter) if with_error => {
            let write =
                |reply: &mut Reply| reply.error("UNBLOCKED client unblocked via CLIENT UNBLOCK");
            waiter.client.post(Mail::Answer(Reply::encode(waiter.client.protocol(), write)));
        }
        Some(waiter) => blocked::time_out(call.node, call.keys, waiter),
        None => {}
    }
    call.reply.integer(waiter.is_some().into());
    Ok(())
}

fn pause(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let writes_only = match args[3..] {
        [] => false,
        [mode] => args::choose(mode, &[("write", true), ("all", false)])
            .ok_or(Error::new("ERR CLIENT PAUSE mode must be WRITE or ALL"))?,
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let span = real_timeout(call, args[2])?.unwrap_or_default();
    call.node.stalled.pause_clients(Instant::now() + span, writes_only);
    call.reply.ok();
    Ok(())
}

/// A time-out in milliseconds that runs on real time, whatever the yard's clock does; 0 is none.
pub fn real_timeout(call: &Call, arg: &[u8]) -> Result<Option<Duration>, Error> {
    let ms = args::timeout_ms(call, arg)?.map(|deadline_ms| deadline_ms - call.keys.now.ms);
    Ok(ms.map(|ms| Duration::from_millis(ms.min(crate::clock::LATEST_MS) as u64)))
}

fn unpause(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.node.stalled.unpause_clients();
    call.reply.ok();
    Ok(())
}
