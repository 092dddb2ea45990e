//! What scripts see: Redis's globals, none of which they can change.
//!
//! Each shared table hides behind a proxy. The functions that bypass metamethods are guarded here,
//! to refuse to write to a proxy and to read through one.

use super::lua::{Exit, HOOK_PERIOD, Native, NativeResult, Slot, Stack, Stored, Value};
use super::proxy::{check_writable, protect, push_hidden, unwrap_for_reading};
use super::{library, redis};

const ABSENT: [&str; 6] = ["dofile", "getfenv", "loadfile", "newproxy", "print", "setfenv"];
const LIBRARIES: [&str; 10] =
    ["bit", "cjson", "cmsgpack", "coroutine", "math", "os", "redis", "string", "struct", "table"];

const BASE: &[(&str, Native)] = &[
    ("rawset", write_guard),
    ("setmetatable", write_guard),
    ("rawget", read_guard),
    ("next", read_guard),
    ("getmetatable", getmetatable),
    ("loadstring", loadstring),
    ("load", load),
    ("unpack", unpack),
    ("collectgarbage", collectgarbage),
];
const COROUTINE: &[(&str, Native)] = &[("create", new_coroutine), ("wrap", new_coroutine)];

/// Builds the environment in a new VM, and answers the real table of globals.
pub fn build(stack: &mut Stack<'_>) -> Stored {
    let globals = stack.push_globals();
    for name in ABSENT {
        stack.set_field(globals, name, Stack::push_nil);
    }
    stack.push_field(globals, "os");
    let os = stack.top();
    stack.set_field(globals, "os", |stack| {
        stack.push_record("clock", |stack| _ = stack.push_field(os, "clock"))
    });
    stack.install(globals, BASE);
    stack.set_field(globals, "pairs", |stack| {
        stack.push_field(globals, "next");
        stack.push_closure(pairs);
    });
    stack.extend_library(globals, "coroutine", COROUTINE);
    stack.set_field(globals, "redis", redis::push_library);
    library::install(stack, globals);
    seal(stack, globals);
    stack.truncate(globals);
    stack.store()
}

/// Puts every table that a script can reach behind a proxy.
fn seal(stack: &mut Stack<'_>, globals: Slot) {
    for name in LIBRARIES {
        stack.set_field(globals, name, |stack| {
            stack.push_field(globals, name);
            protect(stack)
        });
    }

    stack.push_string("");
    let of_strings = stack.push_metatable(stack.top()).expect("strings have methods");
    stack.set_field(of_strings, "__metatable", |stack| {
        stack.push_record("__index", |stack| _ = stack.push_field(globals, "string"));
        protect(stack)
    });

    let of_globals = stack.push_record("__index", |stack| stack.push_native(refuse_missing));
    stack.push_copy(of_globals);
    stack.set_metatable(globals);
    stack.push_copy(globals);
    let proxy = protect(stack);
    let of_proxy = stack.push_metatable(proxy).expect("a proxy has one");
    stack.set_field(of_proxy, "__metatable", |stack| {
        stack.push_copy(of_globals);
        protect(stack)
    });
    stack.truncate(proxy);
    stack.set_field(globals, "_G", |stack| stack.push_copy(proxy));
    stack.set_globals();
}

fn write_guard(stack: &mut Stack<'_>) -> NativeResult {
    check_writable(stack)?;
    Err(Exit::Delegate)
}

fn read_guard(stack: &mut Stack<'_>) -> NativeResult {
    unwrap_for_reading(stack, 1);
    Err(Exit::Delegate)
}

/// Lua's own would hand out the unguarded `next`.
fn pairs(stack: &mut Stack<'_>) -> NativeResult {
    if stack.argument(1) != Value::Table {
        return Err(stack.type_error(1, "table"));
    }
    stack.push_upvalue();
    stack.push_copy(1);
    stack.push_nil();
    Ok(3)
}

fn getmetatable(stack: &mut Stack<'_>) -> NativeResult {
    if !push_hidden(stack, 1) {
        return Err(Exit::Delegate);
    }
    let metatable = stack.push_metatable(1).expect("a proxy has one");
    stack.push_field(metatable, "__metatable");
    Ok(1)
}

pub fn refuse_missing(stack: &mut Stack<'_>) -> NativeResult {
    let message = match stack.as_string(2) {
        Some(name) => {
            [b"Script attempted to access nonexistent global variable '", name, b"'"].concat()
        }
        None => b"Second argument to luaProtectedTableError must be a string or number".into(),
    };
    Err(stack.error(message))
}

fn loadstring(stack: &mut Stack<'_>) -> NativeResult {
    let source = stack.string_argument(1)?;
    let name = if stack.argument(2).is_absent() { source } else { stack.string_argument(2)? };
    stack.spend(source.len())?;
    let loaded = stack.load(source, name);
    Ok(function_or_message(stack, loaded.is_ok()))
}

fn load(stack: &mut Stack<'_>) -> NativeResult {
    let name = if stack.argument(2).is_absent() { b"=(load)" } else { stack.string_argument(2)? };
    if stack.argument(1) != Value::Function {
        return Err(stack.type_error(1, "function"));
    }
    let mut source = Vec::new();
    let loaded = loop {
        stack.push_copy(1);
        if stack.call(0, None).is_err() {
            break false;
        }
        stack.stringify(stack.top());
        match stack.last() {
            Value::Nil | Value::String(b"") => break stack.load(&source, name).is_ok(),
            Value::String(piece) => source.extend_from_slice(piece),
            _ => {
                stack.error("reader function must return a string");
                break false;
            }
        }
        stack.pop();
        stack.check_memory(source.len())?;
        stack.spend(10)?;
    };
    Ok(function_or_message(stack, loaded))
}

/// Returns the function on top, or nil and the message on top.
fn function_or_message(stack: &mut Stack<'_>, loaded: bool) -> usize {
    if loaded {
        return 1;
    }
    stack.push_nil();
    stack.push_copy(stack.top() - 1);
    2
}

/// Lua's own count of the results overflows for the widest ranges.
fn unpack(stack: &mut Stack<'_>) -> NativeResult {
    if stack.argument(1) == Value::Table {
        let first = stack.optional_integer(2, 1)? as i32;
        let last = stack.optional_integer(3, stack.length(1) as i64)? as i32;
        if i64::from(last) - i64::from(first) > u16::MAX.into() {
            return Err(stack.error("too many results to unpack"));
        }
    }
    Err(Exit::Delegate)
}

fn collectgarbage(stack: &mut Stack<'_>) -> NativeResult {
    if stack.argument(1) != Value::String(b"count") {
        stack.run.touched_collector.set(true);
        stack.spend(10 * HOOK_PERIOD)?;
    }
    Err(Exit::Delegate)
}

/// A coroutine may end before its first hook, so it pays for those instructions now.
fn new_coroutine(stack: &mut Stack<'_>) -> NativeResult {
    stack.spend(HOOK_PERIOD)?;
    Err(Exit::Delegate)
}
