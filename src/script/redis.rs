//! The `redis` table.

use bstr::BStr;
use smallvec::SmallVec;

use super::convert::{push_error, push_reply};
use super::lua::{Exit, Native, NativeResult, Stack, Value};
use super::text::{self, NumberText};
use crate::resp::{Args, Protocol};

/// A command counts as this many instructions.
const CALL_WORK: usize = 100;

const FUNCTIONS: &[(&str, Native)] = &[
    ("call", |stack| if run_command(stack)? { Ok(1) } else { Err(Exit::Raise) }),
    ("pcall", |stack| run_command(stack).map(|_| 1)),
    ("error_reply", error_reply),
    ("status_reply", status_reply),
    ("sha1hex", sha1hex),
    ("log", log),
    ("setresp", setresp),
    ("set_repl", set_repl),
    ("acl_check_cmd", acl_check_cmd),
    // What Redis answers outside its debugger, and since it replicates only effects.
    ("replicate_commands", |stack| stack.return_boolean(true)),
    ("breakpoint", |stack| stack.return_boolean(false)),
    ("debug", |_| Ok(0)),
];

const CONSTANTS: &[(&str, u32)] = &[
    ("LOG_DEBUG", 0),
    ("LOG_VERBOSE", 1),
    ("LOG_NOTICE", 2),
    ("LOG_WARNING", 3),
    ("REPL_NONE", 0),
    ("REPL_AOF", 1),
    ("REPL_SLAVE", 2),
    ("REPL_REPLICA", 2),
    ("REPL_ALL", 3),
    ("REDIS_VERSION_NUM", 0x08_08_00),
];

pub fn push_library(stack: &mut Stack<'_>) {
    let library = stack.push_record("REDIS_VERSION", |stack| stack.push_string("8.8.0"));
    stack.install(library, FUNCTIONS);
    for &(name, value) in CONSTANTS {
        stack.set_field(library, name, |stack| stack.push_number(value.into()));
    }
}

fn raise(stack: &mut Stack<'_>, text: impl AsRef<[u8]>) -> Exit {
    push_error(stack, text.as_ref());
    Exit::Raise
}

/// Hands the native's arguments to `act` as the words of a command.
#[inline]
fn with_command<T>(stack: &Stack<'_>, act: impl FnOnce(&[&[u8]]) -> T) -> Result<T, &'static str> {
    let mut numbers = SmallVec::<[(usize, NumberText); 4]>::new();
    let mut args = Args::new();
    for position in 0..stack.argument_count() {
        args.push(match stack.argument(position + 1) {
            Value::String(text) => text,
            Value::Number(number) => {
                numbers.push((position, text::command_argument(number)));
                b""
            }
            _ => return Err(text::BAD_ARGUMENT),
        });
    }
    for (position, digits) in &numbers {
        args[*position] = digits;
    }
    if args.is_empty() { Err(text::NO_ARGUMENTS) } else { Ok(act(&args)) }
}

/// Pushes the command's reply, and answers whether it is free of error.
#[inline]
fn run_command(stack: &mut Stack<'_>) -> NativeResult<bool> {
    stack.spend(CALL_WORK)?;
    let run = stack.run;
    let mut reply = run.scratch.borrow_mut();
    reply.truncate(0);
    let ran = with_command(stack, |args| run.with_host(|host| host.call(args, &mut reply)));
    if let Err(text) = ran {
        push_error(stack, text.as_bytes());
        return Ok(false);
    }
    if reply.overflowed() {
        return Err(Exit::Abort);
    }
    push_reply(stack, &mut reply.bytes())?;
    Ok(reply.bytes()[0] != b'-')
}

fn acl_check_cmd(stack: &mut Stack<'_>) -> NativeResult {
    match with_command(stack, |args| stack.run.with_host(|host| host.check(args))) {
        Ok(Ok(allowed)) => stack.return_boolean(allowed),
        Ok(Err(text)) => Err(raise(stack, text)),
        Err(text) => Err(raise(stack, text)),
    }
}

fn reply_from_text(stack: &mut Stack<'_>, push: fn(&mut Stack<'_>, &[u8])) -> NativeResult {
    match stack.argument(1) {
        Value::String(text) if stack.argument_count() == 1 => push(stack, text),
        _ => _ = push_error(stack, b"ERR wrong number or type of arguments"),
    }
    Ok(1)
}

fn error_reply(stack: &mut Stack<'_>) -> NativeResult {
    reply_from_text(stack, |stack, text| {
        push_error(stack, text::until_nul(text.strip_prefix(b"-").unwrap_or(text)));
    })
}

fn status_reply(stack: &mut Stack<'_>) -> NativeResult {
    reply_from_text(stack, |stack, _| _ = stack.push_record("ok", |stack| stack.push_copy(1)))
}

fn sha1hex(stack: &mut Stack<'_>) -> NativeResult {
    if stack.argument_count() != 1 {
        return Err(raise(stack, "ERR wrong number of arguments"));
    }
    let bytes = stack.as_string(1).unwrap_or_default();
    stack.spend(bytes.len())?;
    stack.return_string(text::sha1_hex(bytes))
}

fn log(stack: &mut Stack<'_>) -> NativeResult {
    if stack.argument_count() < 2 {
        return Err(raise(stack, "ERR redis.log() requires two arguments or more."));
    }
    let Some(level) = stack.as_number(1) else {
        return Err(raise(stack, "ERR First argument must be a number (log level)."));
    };
    let words: Vec<_> = (2..=stack.argument_count()).filter_map(|at| stack.as_string(at)).collect();
    stack.check_memory(words.iter().map(|word| word.len()).sum())?;
    let message = words.join(&b' ');
    // Quoted, so that a script cannot forge a line of the log.
    let message = BStr::new(&message);
    match text::to_integer(level) {
        0 => tracing::trace!("script: {message:?}"),
        1 => tracing::debug!("script: {message:?}"),
        2 => tracing::info!("script: {message:?}"),
        3 => tracing::warn!("script: {message:?}"),
        _ => return Err(raise(stack, "ERR Invalid log level.")),
    }
    Ok(0)
}

/// The only argument of `redis.<name>`, where what is not a number counts as 0.
fn sole_integer(stack: &mut Stack<'_>, name: &str) -> NativeResult<i64> {
    if stack.argument_count() != 1 {
        return Err(raise(stack, format!("ERR redis.{name}() requires one argument.")));
    }
    Ok(stack.as_number(1).map_or(0, text::to_integer))
}

fn setresp(stack: &mut Stack<'_>) -> NativeResult {
    stack.run.scratch.borrow_mut().protocol = match sole_integer(stack, "setresp")? {
        2 => Protocol::Resp2,
        3 => Protocol::Resp3,
        _ => return Err(raise(stack, "ERR RESP version must be 2 or 3.")),
    };
    Ok(0)
}

fn set_repl(stack: &mut Stack<'_>) -> NativeResult {
    const INVALID: &str =
        "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.";
    match sole_integer(stack, "set_repl")? {
        0..=3 => Ok(0),
        _ => Err(raise(stack, INVALID)),
    }
}
