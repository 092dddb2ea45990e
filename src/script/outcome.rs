//! Calling a script or a function, and writing its result or its error.

use super::lua::{Failure, NativeResult, Slot, Stack, Value};
use super::{convert, proxy, text};
use crate::resp::Reply;

/// Calls the function that is under its arguments. An error names it by `name`.
#[inline]
pub fn call(
    stack: &mut Stack<'_>,
    arguments: usize,
    handler: Slot,
    name: &[u8],
    bytes_max: usize,
    reply: &mut Reply,
) {
    let result = stack.call(arguments, Some(handler));
    if reply.overflowed() {
        return;
    }
    let start = reply.len();
    if result.is_ok()
        && !stack.run.is_killed()
        && convert::write_reply(stack, reply, bytes_max).is_ok()
    {
        return;
    }
    reply.truncate(start);
    let text = match result {
        _ if stack.run.is_killed() => "ERR Script killed by user with SCRIPT KILL...".into(),
        Ok(()) => "ERR Script's reply is too large".into(),
        Err(Failure::Memory) => {
            format!("ERR Script used more than its {bytes_max} bytes of memory").into()
        }
        Err(Failure::Error) => match stack.last() {
            Value::String(text) => text.to_vec(),
            _ => unreachable!("the error handler answers text"),
        },
    };
    match stack.run.failed_at.take() {
        Some(place) => reply.error(text::raised_error(&text, name, &place.chunk, place.line)),
        None if text.starts_with(b"ERR ") => reply.error(text),
        None => reply.error([b"ERR ", &text[..]].concat()),
    }
}

/// The error handler: notes where the script was, while that is known, and answers the text.
pub fn note_error(stack: &mut Stack<'_>) -> NativeResult {
    let raiser = stack.frame(1).filter(|frame| frame.chunk != b"=[C]");
    stack.run.failed_at.set(raiser.or_else(|| stack.frame(2)));
    if stack.argument(1) == Value::Table {
        stack.push_string("err");
        if stack.look_up_inherited(1).is_err() {
            stack.push_nil();
        }
        stack.stringify(stack.top());
        return match stack.last() {
            Value::String(_) => Ok(1),
            _ => stack.return_string("ERR unknown error"),
        };
    }
    let globals = stack.push_globals();
    proxy::unwrap_for_reading(stack, globals);
    stack.push_field(globals, "tostring");
    stack.push_copy(1);
    stack.call(1, None)?;
    let Value::String(text) = stack.last() else { unreachable!("only tables can override it") };
    stack.return_string([b"ERR ", text].concat())
}
