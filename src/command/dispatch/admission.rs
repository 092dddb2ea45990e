//! Whether a request may run. The checks come in Redis's order, since that decides the error.

use std::sync::Arc;
use std::time::Instant;

use super::audit;
use super::permission::{self, Route};
use super::routing;
use super::script_host::find_script;
use super::session::Session;
use crate::command::error::Error;
use crate::command::table::{Flags, Group, Row, resolve, unknown_command};
use crate::config::ControlAccess;
use crate::node::Node;
use crate::node::interest::Interest;
use crate::node::sender::Sender;
use crate::node::topology::{ListenerRole, Topology};
use crate::resp::Reply;
use crate::script::Found;

pub enum Admission {
    Admitted(Admitted),
    /// The error is written.
    Refused,
    /// Try again when the node retries its stalled requests, or at this time.
    Stalled(Option<Instant>),
    /// It was `YARD.FROM`, which has no reply.
    SenderNoted,
}

pub struct Admitted {
    pub row: &'static Row,
    /// The script that it names, if that is known and compiles.
    pub script: Option<Found>,
}

#[inline]
pub fn admit(node: &Node, session: &mut Session, args: &[&[u8]], reply: &mut Reply) -> Admission {
    // It has no row, so that no list of commands shows it. `resolve` would spell out an error for it.
    if Sender::is_named_by(args) {
        return note_sender(node, session, args);
    }
    let interests = node.interests.get();
    let found = resolve(args);
    if interests.contains(Interest::NODE_PAUSED)
        && !found.as_ref().is_ok_and(|row| row.flags.contains(Flags::CONTROL))
    {
        return Admission::Stalled(None);
    }
    let row = match found {
        Ok(row) => row,
        Err(error) => {
            audit::unknown(node, args);
            return refuse(node, session, None, error, reply);
        }
    };
    if let Err(error) = check(node, session, row, args, reply, interests) {
        let start = reply.len();
        let takes_no_writes = [Error::OUT_OF_MEMORY, Error::READ_ONLY, Error::busy(&node.running)]
            .iter()
            .any(|known| known.as_ref() == error.as_ref());
        let refused = refuse(node, session, Some(row), error, reply);
        if takes_no_writes {
            audit::rejected(node, session, row, args, &reply.bytes()[start..]);
        }
        return refused;
    }
    if interests.contains(Interest::CLIENTS_PAUSED) && !row.flags.contains(Flags::CONTROL) {
        let writes = flags_with_queued(session, row).intersects(Flags::WRITE | Flags::MAY_WRITE);
        if let Some(until) = node.stalled.paused_until(writes) {
            return Admission::Stalled(Some(until));
        }
    }
    let script =
        row.flags.intersects(Flags::EVAL).then(|| find_script(node, row, args[1]).ok()).flatten();
    Admission::Admitted(Admitted { row, script })
}

#[cold]
fn note_sender(node: &Node, session: &mut Session, args: &[&[u8]]) -> Admission {
    session.sender = node.audit.as_ref().and_then(|_| Sender::parse(args)).map(Arc::new);
    Admission::SenderNoted
}

#[inline]
fn check(
    node: &Node,
    session: &Session,
    row: &Row,
    args: &[&[u8]],
    reply: &Reply,
    interests: Interest,
) -> Result<(), Error> {
    if session.role != ListenerRole::Master || row.group == Group::Sentinel {
        check_role(session.role, row, args)?;
    }
    if !row.takes(args.len()) {
        return Err(Error::arity(row.name));
    }
    if !session.is_authenticated() && !row.flags.contains(Flags::NO_AUTH) {
        return Err(Error::new("NOAUTH Authentication required."));
    }
    if session.transaction.is_some() && row.flags.contains(Flags::NO_MULTI) {
        return Err(Error::new("ERR Command not allowed inside a transaction"));
    }
    permission::check(node, session, row, args, Route::Direct)?;
    if row.flags.contains(Flags::CONTROL) {
        check_control(session)?;
    }
    if let Topology::Cluster(cluster) = node.topology() {
        routing::check(node, cluster, session, row, args)?;
    }
    if node.is_full(&session.config) && flags_with_queued(session, row).contains(Flags::DENYOOM) {
        return Err(Error::OUT_OF_MEMORY);
    }
    if session.role == ListenerRole::Replica && row.flags.contains(Flags::WRITE) {
        return Err(Error::READ_ONLY);
    }
    if session.is_subscriber() && !reply.is_resp3() && !row.flags.contains(Flags::WHILE_SUBSCRIBED)
    {
        let allowed = "only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context";
        return Err(format!("ERR Can't execute '{}': {allowed}", row.name).into());
    }
    if interests.contains(Interest::BUSY) && !row.flags.contains(Flags::ALLOW_BUSY) {
        return Err(Error::busy(&node.running));
    }
    if session.is_monitor && row.flags.intersects(Flags::READONLY | Flags::WRITE | Flags::MAY_WRITE)
    {
        return Err(Error::new("ERR Replica can't interact with the keyspace"));
    }
    Ok(())
}

#[inline]
fn flags_with_queued(session: &Session, row: &Row) -> Flags {
    session.queued_for(row).iter().fold(row.flags, |flags, (queued, _)| flags | queued.flags)
}

fn check_role(role: ListenerRole, row: &Row, args: &[&[u8]]) -> Result<(), Error> {
    let is_about_the_connection = row.group == Group::Connection
        || matches!(row.first_word(), "info" | "command")
        || row.name == "acl|whoami";
    match role {
        ListenerRole::Master | ListenerRole::Replica if row.group != Group::Sentinel => Ok(()),
        ListenerRole::Sentinel
            if matches!(row.group, Group::Sentinel | Group::PubSub) || row.name == "role" =>
        {
            Ok(())
        }
        ListenerRole::Control if row.group == Group::Yard || row.name == "shutdown" => Ok(()),
        ListenerRole::Sentinel | ListenerRole::Control if is_about_the_connection => Ok(()),
        ListenerRole::Control => {
            Err(format!("ERR this is lockyard's control port; send {} to a node", row.title())
                .into())
        }
        _ => Err(unknown_command(args)),
    }
}

fn check_control(session: &Session) -> Result<(), Error> {
    match session.config.control {
        ControlAccess::Nobody => {
            Err(Error::new("ERR control commands are turned off by 'control no'"))
        }
        ControlAccess::Local if !session.client.origin.is_loopback => Err(Error::new(
            "ERR control commands are for local clients; 'control yes' opens them to all",
        )),
        _ => Ok(()),
    }
}

#[cold]
pub fn refuse(
    node: &Node,
    session: &mut Session,
    row: Option<&Row>,
    mut error: Error,
    reply: &mut Reply,
) -> Admission {
    session.note_refused(node, row);
    if let Some(row) = row {
        node.stats.command(row.id).rejected.add(1);
        if row.flags.contains(Flags::EXEC) && !routing::is_redirection(&error) {
            let reason = error.as_ref().strip_prefix(b"ERR ").unwrap_or(error.as_ref());
            error = [b"EXECABORT Transaction discarded because of: ", reason].concat().into();
        }
    }
    node.stats.count_error(error.as_ref());
    reply.error(error);
    Admission::Refused
}
