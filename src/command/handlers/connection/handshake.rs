//! Opening, logging in, and closing.

use crate::command::dispatch::permission;
use crate::command::dispatch::session::{Effect, Replies};
use crate::command::handlers::prelude::*;
use crate::config::REDIS_VERSION;
use crate::node::acl::{DEFAULT_USER, DeniedAttempt, Reason};
use crate::node::topology::ListenerRole;
use crate::resp::{Protocol, parse_integer};

const LOGIN: Flags =
    Flags::NOSCRIPT.union(Flags::FAST).union(Flags::NO_AUTH).union(Flags::ALLOW_BUSY);
const ALWAYS: Flags = LOGIN.union(Flags::UNQUEUED).union(Flags::WHILE_SUBSCRIBED);

register!(Group::Connection, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("auth", -2, LOGIN, Keys::NONE, auth).doc("[username] password", "Logs in."),
    Command::new("hello", -1, LOGIN, Keys::NONE, hello).doc(
        "[protover [AUTH username password] [SETNAME name]]",
        "Chooses the protocol and describes the server.",
    ),
    Command::new("ping", -1, Flags::FAST.union(Flags::WHILE_SUBSCRIBED), Keys::NONE, ping)
        .doc("[message]", "Answers PONG."),
    Command::new("echo", 2, Flags::FAST, Keys::NONE, echo).doc("message", "Answers its argument."),
    Command::new("select", 2, Flags::FAST, Keys::NONE, select)
        .doc("index", "Changes the database."),
    Command::new("quit", -1, ALWAYS, Keys::NONE, quit).doc("", "Closes the connection."),
    Command::new("reset", 1, ALWAYS, Keys::NONE, reset)
        .effect(KeyEffect::Unwatch)
        .doc("", "Makes the connection as new."),
];

fn auth(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    match args[1..] {
        [_] if call.node.users.default_user().no_password
            && !call.session.config.ignores_needless_password =>
        {
            return Err(Error::new(
                "ERR AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        [password] => log_in(call, DEFAULT_USER, password)?,
        [user, password] => log_in(call, user, password)?,
        _ => return Err(Error::SYNTAX),
    }
    call.reply.ok();
    Ok(())
}

fn log_in(call: &mut Call, name: &[u8], password: &[u8]) -> CommandResult {
    let Some(user) = call.node.users.get(name).filter(|user| user.accepts(password)) else {
        let context = if call.context.in_transaction { "multi" } else { "toplevel" };
        let (object, user) = (call.request[0].into(), name.into());
        let attempt = DeniedAttempt { reason: Reason::Auth, context, object, user };
        permission::log(call.node, call.session, attempt, call.row.name);
        return Err(Error::new("WRONGPASS invalid username-password pair or user is disabled."));
    };
    call.session.log_in(call.node, &user);
    Ok(())
}

/// Keeps `CLIENT LIST` parseable.
pub fn check_label(what: &str, label: &[u8]) -> CommandResult {
    if label.iter().all(u8::is_ascii_graphic) {
        return Ok(());
    }
    Err(format!("ERR {what} cannot contain spaces, newlines or special characters.").into())
}

fn hello(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let protocol = match args.get(1).map(|version| parse_integer(version)) {
        None => call.reply.protocol,
        Some(Some(2)) => Protocol::Resp2,
        Some(Some(3)) => Protocol::Resp3,
        Some(Some(_)) => return Err(Error::new("NOPROTO unsupported protocol version")),
        Some(None) => {
            return Err(Error::new("ERR Protocol version is not an integer or out of range"));
        }
    };
    let (mut login, mut name, mut words) = (None, None, args.get(2..).unwrap_or_default());
    loop {
        words = match *words {
            [] => break,
            [option, user, password, ref rest @ ..] if args::is(option, "auth") => {
                login = Some((user, password));
                rest
            }
            [option, given, ref rest @ ..] if args::is(option, "setname") => {
                check_label("Client names", given)?;
                name = Some(given);
                rest
            }
            [option, ..] => {
                return Err(Error::quoting("ERR Syntax error in HELLO option '", option, "'"));
            }
        };
    }
    if let Some((user, password)) = login {
        log_in(call, user, password)?;
    }
    if !call.session.is_authenticated() {
        return Err(Error::new(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH \
             <user> <pass> option can be used to authenticate the client and select the RESP protocol version at \
             the same time",
        ));
    }
    if let Some(name) = name {
        call.session.set_name(name);
    }
    set_protocol(call, protocol);
    describe(call);
    Ok(())
}

fn describe(call: &mut Call) {
    let (mode, role) = (mode(call), call.session.role);
    let reply = &mut *call.reply;
    reply.map(if role == ListenerRole::Sentinel { 6 } else { 7 });
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|word| reply.bulk(word));
    reply.integer(reply.protocol as i64);
    reply.bulk("id");
    reply.integer(call.session.client.id as i64);
    reply.bulk("mode");
    reply.bulk(mode);
    if role != ListenerRole::Sentinel {
        reply.bulk("role");
        reply.bulk(if role == ListenerRole::Replica { "replica" } else { "master" });
    }
    reply.bulk("modules");
    reply.array(0);
}

pub fn mode(call: &Call) -> &'static str {
    match call.session.role {
        ListenerRole::Sentinel => "sentinel",
        _ if call.in_cluster() => "cluster",
        _ => "standalone",
    }
}

fn set_protocol(call: &mut Call, protocol: Protocol) {
    call.reply.protocol = protocol;
    call.session.client.set_protocol(protocol);
}

fn ping(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let as_message =
        call.session.is_subscriber() && !call.reply.is_resp3() && !call.context.in_script;
    match args[1..] {
        [_, _, ..] => return Err(Error::arity("ping")),
        _ if as_message => call.reply.bulks([b"pong", args.get(1).copied().unwrap_or_default()]),
        [message] => call.reply.bulk(message),
        [] => call.reply.status("PONG"),
    }
    Ok(())
}

fn echo(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    call.reply.bulk(args[1]);
    Ok(())
}

fn select(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let number = args::small_integer(args[1])?;
    if number != 0 && call.in_cluster() {
        return Err(Error::new("ERR SELECT is not allowed in cluster mode"));
    }
    call.keys.db = args::database(call, number)?;
    call.reply.ok();
    Ok(())
}

fn quit(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.session.effect = Some(Effect::Quit);
    call.reply.ok();
    Ok(())
}

fn reset(call: &mut Call, _: &[&[u8]]) -> CommandResult {
    call.session.withdraw(call.node);
    // What was pushed to the old state would pass for a reply in the new one.
    call.session.client.take_mail();
    call.session.set_name(b"");
    call.session.replies = Replies::On;
    call.keys.db = 0;
    let mut details = call.session.client.details.lock();
    (details.no_evict, details.no_touch) = (false, false);
    drop(details);
    call.session.log_out(call.node);
    set_protocol(call, Protocol::Resp2);
    call.reply.status("RESET");
    Ok(())
}
