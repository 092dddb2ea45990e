//! Running a library's code, in which it can do little but register functions.

use std::time::{Duration, Instant};

use super::declaration::{self, Callback, Declaration};
use crate::resp::Reply;
use crate::script::host::Host;
use crate::script::lua::{Failure, Slot, Stack, Stored, Value};
use crate::script::proxy::{self, protect};
use crate::script::{outcome, sandbox, shebang};

const CHUNK_NAME: &[u8] = b"@user_function";
/// As in Redis. Nothing can kill it.
const LOAD_TIME_MAX: Duration = Duration::from_millis(500);
/// What the `redis` table has while a library loads, beside `register_function`.
const WHILE_LOADING: [&str; 7] = [
    "log",
    "LOG_DEBUG",
    "LOG_VERBOSE",
    "LOG_NOTICE",
    "LOG_WARNING",
    "REDIS_VERSION",
    "REDIS_VERSION_NUM",
];
const FOR_SCRIPTS_ONLY: [&str; 3] = ["replicate_commands", "breakpoint", "debug"];

/// The host of a library that loads, which only keeps the time.
pub struct Stopwatch(pub Instant);

impl Host for Stopwatch {
    fn call(&mut self, _: &[&[u8]], _: &mut Reply) {
        unreachable!("`redis.call` is out of reach until the library has loaded")
    }

    fn check(&self, _: &[&[u8]]) -> Result<bool, Vec<u8>> {
        unreachable!("`redis.acl_check_cmd` is out of reach until the library has loaded")
    }

    fn is_killed(&mut self) -> bool {
        self.0.elapsed() > LOAD_TIME_MAX
    }
}

/// `globals` are what its functions see once it has loaded.
pub fn run_library(
    stack: &mut Stack<'_>,
    globals: &Stored,
    source: &[u8],
) -> Result<Vec<(Declaration, Callback)>, Vec<u8>> {
    let globals = stack.push_stored(globals);
    let declared = declaration::push_register_function(stack);
    let environment = push_environment(stack, globals, declared + 1);
    stack.push_native(outcome::note_error);
    let handler = stack.top();
    if stack.load(shebang::strip(source), CHUNK_NAME).is_err() {
        return Err([b"ERR Error compiling function: ", stack.bytes(stack.top())].concat());
    }
    stack.push_copy(environment);
    stack.set_function_globals();
    if let Err(failure) = stack.call(0, Some(handler)) {
        let reason = match (failure, stack.last()) {
            _ if stack.run.is_killed() => b"ERR FUNCTION LOAD timeout",
            (Failure::Error, Value::String(text)) => text,
            _ => b"ERR the library used more than 'script-memory-limit'",
        };
        return Err([b"ERR Error registering functions: ", reason].concat());
    }
    let of_environment = stack.push_metatable(environment).expect("a proxy has one");
    stack.set_field(of_environment, "__index", |stack| stack.push_copy(globals));
    Ok(declaration::read_out(stack, declared, source))
}

/// Pushes read-only globals that have nothing but a small `redis` table.
fn push_environment(stack: &mut Stack<'_>, globals: Slot, register_function: Slot) -> Slot {
    stack.push_field(globals, "redis");
    let full = stack.top();
    proxy::unwrap_for_reading(stack, full);
    FOR_SCRIPTS_ONLY.iter().for_each(|name| stack.set_field(full, name, Stack::push_nil));
    stack.push_record("redis", |stack| {
        let small =
            stack.push_record("register_function", |stack| stack.push_copy(register_function));
        for name in WHILE_LOADING {
            stack.set_field(small, name, |stack| _ = stack.push_field(full, name));
        }
        close(stack)
    });
    close(stack)
}

/// Makes the table on top read-only, and a look for what it lacks an error.
fn close(stack: &mut Stack<'_>) -> Slot {
    let table = stack.top();
    stack.push_record("__index", |stack| stack.push_native(sandbox::refuse_missing));
    stack.set_metatable(table);
    protect(stack)
}
