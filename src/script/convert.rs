//! Replies to Lua values, and Lua values to replies.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::lua::{Exit, NativeResult, Pairs, Slot, Stack, Value};
use super::{proxy, text};
use crate::resp::{Reply, Token};

/// Pushes `{err = text}`.
pub fn push_error(stack: &mut Stack<'_>, text: &[u8]) -> Slot {
    stack.push_record("err", |stack| stack.push_string(text::error_field(text)))
}

/// Pushes the value of the reply that `bytes` starts with. Commands nest only a few levels.
pub fn push_reply(stack: &mut Stack<'_>, bytes: &mut &[u8]) -> NativeResult<()> {
    if !stack.reserve(6) {
        return Err(stack.error("stack overflow"));
    }
    match Token::take(bytes).expect("a command writes one whole reply") {
        Token::Integer(value) => stack.push_number(value as f64),
        Token::Bulk(value) => stack.push_string(value),
        Token::Nil => stack.push_boolean(false),
        Token::Null => stack.push_nil(),
        Token::Boolean(value) => stack.push_boolean(value),
        Token::Status(text) => _ = stack.push_record("ok", |stack| stack.push_string(text)),
        Token::Double(value) => _ = stack.push_record("double", |stack| stack.push_number(value)),
        Token::BigNumber(digits) => {
            stack.push_record("big_number", |stack| stack.push_string(digits));
        }
        Token::Error(text) => {
            let error = push_error(stack, text);
            stack.set_field(error, "ignore_error_stats_update", |stack| stack.push_boolean(true));
        }
        Token::Verbatim { format, text } => {
            stack.push_record("verbatim_string", |stack| {
                let fields = stack.push_record("string", |stack| stack.push_string(text));
                stack.set_field(fields, "format", |stack| stack.push_string(format));
            });
        }
        Token::Array(items) => {
            let array = stack.push_table(items, 0);
            for position in 1..=items {
                push_reply(stack, bytes)?;
                stack.set_item(array, position);
                stack.check_memory(0)?;
                stack.spend(1)?;
            }
        }
        Token::Map(pairs) => push_keyed(stack, bytes, "map", pairs, push_reply)?,
        Token::Set(items) => push_keyed(stack, bytes, "set", items, |stack, _| {
            stack.push_boolean(true);
            Ok(())
        })?,
    }
    Ok(())
}

fn push_keyed(
    stack: &mut Stack<'_>,
    bytes: &mut &[u8],
    kind: &str,
    keys: usize,
    push_value: fn(&mut Stack<'_>, &mut &[u8]) -> NativeResult<()>,
) -> NativeResult<()> {
    let wrapper = stack.push_table(0, 1);
    stack.push_string(kind);
    let table = stack.push_table(0, 0);
    for _ in 0..keys {
        push_reply(stack, bytes)?;
        push_value(stack, bytes)?;
        stack.set(table);
        stack.check_memory(0)?;
        stack.spend(1)?;
    }
    stack.set(wrapper);
    Ok(())
}

/// A table whose items are still being written. It stays on the stack meanwhile.
enum OpenTable {
    Array { table: Slot, written: usize, length: usize },
    Map { table: Slot, pairs: Pairs, value_is_next: bool },
    Set { table: Slot, pairs: Pairs },
}

/// Pops a value and writes it. Fails if the reply grows by more than `bytes_max`, as a few
/// tables that hold each other many times can make it, or if the script is killed meanwhile.
pub fn write_reply(stack: &mut Stack<'_>, reply: &mut Reply, bytes_max: usize) -> NativeResult<()> {
    let end_max = reply.len().saturating_add(bytes_max);
    let mut open = SmallVec::<[OpenTable; 4]>::new();
    loop {
        open.extend(write_value(stack, reply));
        if reply.overflowed() || reply.len() > end_max {
            return Err(Exit::Abort);
        }
        loop {
            let Some(innermost) = open.last_mut() else { return Ok(()) };
            if innermost.push_next(stack) {
                break;
            }
            open.pop();
        }
        stack.spend(10)?;
    }
}

impl OpenTable {
    /// Pushes the next value to write, or else pops the table.
    fn push_next(&mut self, stack: &mut Stack<'_>) -> bool {
        match self {
            Self::Array { table, written, length } if *written < *length => {
                *written += 1;
                stack.push_item(*table, *written);
            }
            Self::Map { pairs, value_is_next: pending @ true, .. } => {
                stack.push_copy(pairs.value());
                *pending = false;
            }
            Self::Map { pairs, value_is_next, .. } if stack.next(pairs) => {
                stack.push_copy(pairs.key());
                *value_is_next = true;
            }
            Self::Set { pairs, .. } if stack.next(pairs) => stack.push_copy(pairs.key()),
            Self::Array { table, .. } | Self::Map { table, .. } | Self::Set { table, .. } => {
                stack.truncate(*table - 1);
                return false;
            }
        }
        true
    }
}

/// Writes and pops the top value, or writes only its header if it has items.
#[inline]
fn write_value(stack: &mut Stack<'_>, reply: &mut Reply) -> Option<OpenTable> {
    let slot = stack.top();
    let has_room = stack.reserve(4);
    match stack.last() {
        _ if !has_room => reply.error("ERR reached lua stack limit"),
        Value::Number(number) => reply.integer(text::to_integer(number)),
        Value::String(text) => reply.bulk(text),
        Value::Boolean(value) if stack.run.scratch.borrow().is_resp3() => reply.boolean(value),
        Value::Boolean(true) => reply.integer(1),
        Value::Table => {
            if !write_tagged_scalar(stack, slot, reply) {
                return Some(open_table(stack, slot, reply));
            }
        }
        _ => reply.null(),
    }
    stack.truncate(slot - 1);
    None
}

/// Writes a table such as `{ok = "OK"}`, if it is one.
fn write_tagged_scalar(stack: &mut Stack<'_>, table: Slot, reply: &mut Reply) -> bool {
    for tag in ["err", "ok", "double", "big_number", "verbatim_string"] {
        match (tag, stack.push_field(table, tag)) {
            ("err", Value::String(text)) => {
                reply.error(text::until_nul(text).trim_end_with(|c| matches!(c, '\r' | '\n')));
            }
            ("ok", Value::String(text)) => reply.status(text::until_nul(text)),
            ("double", Value::Number(number)) => reply.double(number),
            ("big_number", Value::String(digits)) => {
                let flatten = |&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
                reply.big_number(&digits.iter().map(flatten).collect::<Vec<_>>());
            }
            ("verbatim_string", Value::Table) => return write_verbatim(stack, table, reply),
            _ => {
                stack.pop();
                continue;
            }
        }
        return true;
    }
    false
}

fn write_verbatim(stack: &mut Stack<'_>, wrapper: Slot, reply: &mut Reply) -> bool {
    let fields = wrapper + 1;
    stack.push_field(fields, "format");
    stack.push_field(fields, "string");
    let (Value::String(format), Value::String(text)) = (stack.get(fields + 1), stack.last()) else {
        stack.truncate(wrapper);
        return false;
    };
    let format = text::until_nul(format);
    reply.verbatim([0, 1, 2].map(|at| format.get(at).copied().unwrap_or(b' ')), text);
    true
}

fn open_table(stack: &mut Stack<'_>, table: Slot, reply: &mut Reply) -> OpenTable {
    for tag in ["map", "set"] {
        if stack.push_field(table, tag) != Value::Table {
            stack.pop();
            continue;
        }
        stack.replace(table);
        proxy::unwrap_for_reading(stack, table);
        make_strong(stack, table);
        let size = stack.count_pairs(table);
        let pairs = stack.pairs(table);
        if tag == "set" {
            reply.set(size);
            return OpenTable::Set { table, pairs };
        }
        reply.map(size);
        return OpenTable::Map { table, pairs, value_is_next: false };
    }
    let length = stack.sequence_length(table);
    reply.array(length);
    OpenTable::Array { table, written: 0, length }
}

/// A weak table could lose entries after its size was written. The script has ended, and no shared
/// table is weak, so nobody sees the change.
fn make_strong(stack: &mut Stack<'_>, table: Slot) {
    if let Some(metatable) = stack.push_metatable(table)
        && stack.push_field(metatable, "__mode") != Value::Nil
    {
        stack.push_table(0, 0);
        stack.set_metatable(table);
    }
    stack.truncate(table);
}
