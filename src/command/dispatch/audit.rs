//! Telling the auditor of commands.

use super::call::{Call, Context};
use super::session::Session;
use crate::command::table::{self, Flags, Row};
use crate::node::Node;
use crate::node::audit::{CommandDetails, Executed};
use crate::script::Found;
use crate::store::Keyspace;

struct Details<'a, 's> {
    node: &'a Node,
    row: &'a Row,
    args: &'a [&'a [u8]],
    /// `None` for a command that did not run.
    keys: Option<&'a Keyspace<'s>>,
    script: Option<&'a Found>,
}

impl CommandDetails for Details<'_, '_> {
    fn for_each_key(&self, visit: &mut dyn FnMut(&[u8])) {
        self.row.keys.of(self.args).for_each(visit);
    }

    fn deadline_ms(&self, key: &[u8]) -> Option<i64> {
        self.keys?.deadline_ms(key)?
    }

    fn with_script_source(&self, visit: &mut dyn FnMut(&[u8])) {
        if let Some(script) = self.script {
            visit(script.source());
        } else if self.row.flags.contains(Flags::SCRIPT_TEXT) {
            visit(self.args[1]);
        } else if self.row.flags.contains(Flags::FUNCTION_NAME)
            && let Some(function) = self.node.functions.get(self.args[1])
        {
            visit(function.source());
        }
    }
}

/// The command ran, and its reply starts here.
#[inline]
pub fn executed(call: &mut Call, reply_start: usize) {
    if call.keys.met_overdue_key.take() {
        end_overdue_leases(call);
    }
    let (keys, script) = (Some(&*call.keys), call.script);
    let details = Details { node: call.node, row: call.row, args: call.request, keys, script };
    let (reply, moment) = (&call.reply.bytes()[reply_start..], (call.keys.db, call.keys.now.ms));
    tell(call.session, &details, moment, call.context, reply);
}

/// The auditor must hear that a lease has ended before it hears of the command that found it so.
#[cold]
fn end_overdue_leases(call: &mut Call) {
    call.row.keys.of(call.request).for_each(|key| _ = call.keys.expire_if_due(key));
}

/// The command was answered with this error and did not run: by a fault rule, or a server that
/// takes no writes. That is a failed attempt too.
#[cold]
pub fn rejected(node: &Node, session: &mut Session, row: &Row, args: &[&[u8]], reply: &[u8]) {
    if session.transaction.is_none() && row.takes(args.len()) {
        let details = Details { node, row, args, keys: None, script: None };
        let moment = (session.db, node.clock.now().ms);
        tell(session, &details, moment, Context::default(), reply);
    }
}

/// A request that has no row.
#[cold]
pub fn unknown(node: &Node, args: &[&[u8]]) {
    if let Some(name) = table::unsupported_name(args) {
        node.unsupported.count(name);
    }
}

#[inline]
fn tell(
    session: &mut Session,
    details: &Details<'_, '_>,
    (db, now_ms): (usize, i64),
    context: Context,
    reply: &[u8],
) {
    let node = details.node;
    let Some(audit) = node.audit.as_ref().filter(|_| !details.row.flags.contains(Flags::CONTROL))
    else {
        return;
    };
    session.audit.get_or_insert_with(|| audit.connection()).executed(&Executed {
        node: node.number,
        db,
        now_ms,
        client_id: session.client.id,
        client_name: &session.name,
        client_address: &session.client.origin.address,
        sender: session.sender.as_deref(),
        effect: details.row.effect,
        args: details.args,
        reply,
        in_script: context.in_script,
        in_transaction: context.in_transaction,
        details,
    });
}
