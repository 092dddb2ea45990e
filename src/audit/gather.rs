//! Gathers commands into steps. A step runs on one thread from start to end, so this takes no lock.

use std::cell::RefCell;

use super::ids::{Connection, Ids};
use super::op::{Call, Role};
use super::step::Step;
use crate::node::witness::Executed;

/// A yard's number, and a connection to it.
type Sender = (u64, Connection);

thread_local! {
    /// Spare buffers, and the steps under way: a waiter's may be served inside another's.
    static STEPS: RefCell<Vec<(Option<Sender>, Step)>> = const { RefCell::new(Vec::new()) };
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
    let sender = Some((yard, Connection::new(command.node, command.client_id)));
    STEPS.with_borrow_mut(|steps| {
        let open = steps.iter().position(|(by, _)| *by == sender);
        let index = match (role, open) {
            (Role::Keys(decode), _) => {
                let Some(call) = Call::new(command) else { return };
                let index = open.unwrap_or_else(|| spare(steps));
                let (by, step) = &mut steps[index];
                *by = sender;
                decode(&call, &mut |key, op| step.note(ids, command, key, op));
                if command.in_script || command.in_transaction {
                    return step.trace(command);
                }
                index
            }
            (Role::Script | Role::Exec, Some(index)) => index,
            _ => return pass_on(None),
        };
        let (by, step) = &mut steps[index];
        pass_on(Some(step));
        *by = None;
        step.clear();
    })
}

#[inline]
fn spare(steps: &mut Vec<(Option<Sender>, Step)>) -> usize {
    steps.iter().position(|(by, _)| by.is_none()).unwrap_or_else(|| {
        steps.push(Default::default());
        steps.len() - 1
    })
}
