//! Read-only tables. Stock Lua has none, so each shared table hides behind an empty proxy.

use super::lua::{Exit, NativeResult, Slot, Stack, Value};

const READ_ONLY: &str = "Attempt to modify a readonly table";
/// Item 0 of a proxy's metatable.
const PROXY_MARK: &[u8] = b"read-only proxy";

/// Replaces the table on top with a read-only proxy for it.
pub fn protect(stack: &mut Stack<'_>) -> Slot {
    let real = stack.top();
    let proxy = stack.push_table(0, 0);
    let metatable = stack.push_record("__index", |stack| stack.push_copy(real));
    stack.set_field(metatable, "__newindex", |stack| {
        stack.push_native(|stack| Err(stack.error(READ_ONLY)));
    });
    stack.push_string(PROXY_MARK);
    stack.set_item(metatable, 0);
    stack.set_metatable(proxy);
    stack.replace(real);
    real
}

/// Pushes the real table, if the value is a proxy.
pub fn push_hidden(stack: &mut Stack<'_>, slot: Slot) -> bool {
    if stack.get(slot) != Value::Table {
        return false;
    }
    let Some(metatable) = stack.push_metatable(slot) else { return false };
    // A script could mark a table of its own so, and would only fool itself.
    let is_proxy = stack.push_item(metatable, 0) == Value::String(PROXY_MARK);
    stack.pop();
    if is_proxy && stack.push_field(metatable, "__index") == Value::Table {
        stack.replace(metatable);
        return true;
    }
    stack.truncate(metatable - 1);
    false
}

/// Replaces a proxy on the stack with the table that it hides, for reading.
pub fn unwrap_for_reading(stack: &mut Stack<'_>, slot: Slot) {
    if push_hidden(stack, slot) {
        stack.replace(slot);
    }
}

/// Fails if the first argument is a proxy.
pub fn check_writable(stack: &mut Stack<'_>) -> NativeResult<()> {
    if push_hidden(stack, 1) {
        stack.push_string(READ_ONLY);
        return Err(Exit::Raise);
    }
    Ok(())
}
