//! Whether a user may send a request, and the record of those that it may not.

use super::client_info;
use super::session::Session;
use crate::command::error::Error;
use crate::command::table::{Flags, Row};
use crate::node::Node;
use crate::node::acl::{DeniedAttempt, KeyPermission, Reason, Selector, User};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Denial {
    reason: Reason,
    /// Of the key or channel.
    position: usize,
}

/// How a request came, which decides the words of its refusal.
#[derive(Clone, Copy)]
pub enum Route {
    Direct,
    /// It was allowed when it was queued.
    Exec,
    /// From the script that this command runs.
    Script(&'static str),
}

/// Where every selector denies it, the answer is of the one that came nearest.
pub fn denial(user: &User, row: &Row, args: &[&[u8]]) -> Option<Denial> {
    let mut denials = user.all_selectors().map(|selector| denial_by(selector, row, args));
    denials.try_fold(None, |nearest, denial| Some(nearest.max(Some(denial?))))?
}

fn denial_by(selector: &Selector, row: &Row, args: &[&[u8]]) -> Option<Denial> {
    if !row.flags.contains(Flags::NO_AUTH)
        && !selector.commands.allows(row.id, args.get(1).copied())
    {
        return Some(Denial { reason: Reason::Command, position: 0 });
    }
    let is_pattern = row.flags.contains(Flags::BY_PATTERN);
    let key = (row.keys_with_flags(args))
        .find(|(at, flags)| !selector.allows_key(args[*at], flags.permission()))
        .map(|(position, _)| Denial { reason: Reason::Key, position });
    key.or_else(|| {
        let position =
            row.channels(args).find(|at| !selector.allows_channel(args[*at], is_pattern))?;
        Some(Denial { reason: Reason::Channel, position })
    })
}

/// For a command that reads keys that it does not name. A selector that allows it must have all keys.
pub fn may_read_any_key(session: &Session, row: &Row, args: &[&[u8]]) -> bool {
    session.restricted_user.as_ref().is_none_or(|user| {
        user.all_selectors().any(|one| {
            one.allows_any_key(KeyPermission::READ) && denial_by(one, row, args).is_none()
        })
    })
}

/// Costs one branch for a user that may do anything.
#[inline(always)]
pub fn check(
    node: &Node,
    session: &Session,
    row: &Row,
    args: &[&[u8]],
    route: Route,
) -> Result<(), Error> {
    match &session.restricted_user {
        None => Ok(()),
        Some(user) => check_user(node, session, user, row, args, route),
    }
}

#[inline(never)]
fn check_user(
    node: &Node,
    session: &Session,
    user: &User,
    row: &Row,
    args: &[&[u8]],
    route: Route,
) -> Result<(), Error> {
    let Some(denial) = denial(user, row, args) else { return Ok(()) };
    let (context, command) = match route {
        Route::Direct if session.transaction.is_some() => ("multi", row.name),
        Route::Direct => ("toplevel", row.name),
        Route::Exec => ("multi", "exec"),
        Route::Script(command) => ("lua", command),
    };
    let (object, name) = (denial.object(row, args).into(), user.name.to_vec());
    let attempt = DeniedAttempt { reason: denial.reason, context, object, user: name };
    log(node, session, attempt, command);
    Err(denial.error(user, row, route))
}

/// `command` is what the client itself sent.
pub fn log(node: &Node, session: &Session, attempt: DeniedAttempt, command: &'static str) {
    node.stats.denials[attempt.reason as usize].add(1);
    let client = client_info::own_line(node, session, command);
    node.denials.add(attempt, client, node.clock.now().ms, session.config.acl.log_entries_max);
}

impl Denial {
    fn object<'a>(self, row: &Row, args: &[&'a [u8]]) -> &'a [u8] {
        if self.reason == Reason::Command { row.name.as_bytes() } else { args[self.position] }
    }

    /// For `ACL DRYRUN`, which alone names the key or channel.
    pub fn explain(self, user: &User, row: &Row, args: &[&[u8]]) -> Vec<u8> {
        let verb = if self.reason == Reason::Command { "run" } else { "access" };
        let middle = format!(" has no permissions to {verb} the '");
        let (object, noun) = (self.object(row, args), self.reason.names().0);
        [b"User ", &user.name[..], middle.as_bytes(), object, b"' ", noun.as_bytes()].concat()
    }

    fn error(self, user: &User, row: &Row, route: Route) -> Error {
        let reason = match (route, self.reason) {
            (Route::Exec, Reason::Command) => {
                "no permission to execute the command or subcommand".into()
            }
            (Route::Exec, Reason::Key) => "no permission to touch the specified keys".into(),
            (Route::Exec, _) => {
                "no permission to access one of the channels used as arguments".into()
            }
            (_, Reason::Command) => self.explain(user, row, &[]),
            (_, Reason::Key) => "No permissions to access a key".into(),
            _ => "No permissions to access a channel".into(),
        };
        let start = match route {
            Route::Direct => "NOPERM ",
            Route::Exec => {
                "NOPERM ACLs rules changed between the moment the transaction was accumulated and \
                 the EXEC call. This command is no longer allowed for the following reason: "
            }
            Route::Script(_) => "ERR ACL failure in script: ",
        };
        [start.as_bytes(), &reason].concat().into()
    }
}
