//! Gathers commands into steps. A step runs on one thread from start to end, so this takes no lock.

use std::cell::RefCell;

use super::ids::{Connection, Ids};
use super::op::{Call, Role};
use super::step::{Notes, Step};
use crate::node::witness::Executed;

#[derive(Default)]
struct Steps {
    /// The script or transaction under way.
    open: Step,
    /// Its yard and connection. Only a panic leaves another's step open.
    opened_by: (u64, Connection),
    /// For a command that is a step by itself, as a waiter's is even inside another's script.
    lone: Step,
}

thread_local! {
    static STEPS: RefCell<Steps> = RefCell::default();
}

/// Calls `pass_on` unless the command is only a part of a step, and gives it the step that ended.
#[inline]
pub fn gather(
    ids: &Ids,
    yard: u64,
    command: &Executed<'_>,
    role: Role,
    pass_on: impl FnOnce(Option<&Step>),
) {
    let sender = (yard, Connection::new(command.node, command.client_id));
    STEPS.with_borrow_mut(|Steps { open, opened_by, lone }| {
        let ended = match role {
            Role::Keys(decode) => {
                let Some(call) = Call::new(command) else { return };
                if command.in_script || command.in_transaction {
                    if std::mem::replace(opened_by, sender) != sender {
                        open.clear();
                    }
                    decode(call, &mut Notes::new(open, ids, command));
                    return open.trace(command);
                }
                decode(call, &mut Notes::new(lone, ids, command));
                Some(lone)
            }
            Role::Script | Role::Exec if *opened_by == sender && !open.is_empty() => Some(open),
            _ => None,
        };
        pass_on(ended.as_deref());
        if let Some(step) = ended {
            step.clear();
        }
    })
}
