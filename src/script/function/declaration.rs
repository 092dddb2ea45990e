//! `redis.register_function`. It keeps what it is given in a Lua table, to be read out once the
//! library's code has run.

use std::iter::once;
use std::ops::Range;

use memchr::memchr_iter;

use super::header::{BAD_NAME, is_name};
use crate::script::convert::push_error;
use crate::script::lua::{Exit, NativeResult, Slot, Stack, Stored, Value};
use crate::script::shebang::Flags;

/// The item of that table that is set once it has been read. Its other keys are functions' names.
const CLOSED_ITEM: usize = 0;

#[derive(Debug)]
pub struct Declaration {
    pub name: Vec<u8>,
    pub description: Option<Vec<u8>>,
    pub flags: Flags,
}

pub struct Callback {
    pub stored: Stored,
    /// Where its lines are in the library's source.
    pub text: Range<usize>,
}

/// Pushes the table, and above it the function.
pub fn push_register_function(stack: &mut Stack<'_>) -> Slot {
    let declared = stack.push_table(0, 0);
    stack.push_copy(declared);
    stack.push_closure(register_function);
    declared
}

/// Each function with its callback, in the order of their names.
pub fn read_out(
    stack: &mut Stack<'_>,
    declared: Slot,
    source: &[u8],
) -> Vec<(Declaration, Callback)> {
    let line_starts: Vec<_> =
        once(0).chain(memchr_iter(b'\n', source).map(|end| end + 1)).collect();
    let after_lines =
        |count: i32| line_starts.get(count.max(0) as usize).map_or(source.len(), |at| *at);
    let (pairs, mut functions) = (stack.pairs(declared), Vec::new());
    while stack.next(&pairs) {
        let record = pairs.value();
        let [name, description] = ["name", "description"].map(|field| {
            stack.push_field(record, field);
            text_at(stack, stack.top())
        });
        let Value::Number(bits) = stack.push_field(record, "flags") else {
            unreachable!("we set it")
        };
        let (name, flags) = (name.expect("we set it"), Flags::from_bits_truncate(bits as u8));
        stack.push_field(record, "callback");
        let (first, last) = stack.defined_lines();
        let callback =
            Callback { stored: stack.store(), text: after_lines(first - 1)..after_lines(last) };
        functions.push((Declaration { name, description, flags }, callback));
        stack.truncate(record);
    }
    stack.push_boolean(true);
    stack.set_item(declared, CLOSED_ITEM);
    functions.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
    functions
}

fn register_function(stack: &mut Stack<'_>) -> NativeResult {
    register(stack).map(|()| 0).map_err(|text| {
        push_error(stack, text.as_bytes());
        Exit::Raise
    })
}

fn register(stack: &mut Stack<'_>) -> Result<(), String> {
    let declared = stack.push_upvalue();
    if stack.push_item(declared, CLOSED_ITEM).is_truthy() {
        return Err(
            "ERR redis.register_function can only be called on FUNCTION LOAD command".into()
        );
    }
    let (Declaration { name, description, flags }, callback) = match stack.argument_count() {
        1 => read_named(stack)?,
        2 => read_positional(stack)?,
        _ => return Err("ERR wrong number of arguments to redis.register_function".into()),
    };
    if !is_name(&name) {
        return Err(BAD_NAME.into());
    }
    stack.push_string(name.to_ascii_lowercase());
    stack.push_copy(stack.top());
    if stack.look_up(declared) != Value::Nil {
        return Err("ERR Function already exists in the library".into());
    }
    stack.pop();
    let record = stack.push_record("callback", |stack| stack.push_copy(callback));
    stack.set_field(record, "name", |stack| stack.push_string(name));
    stack.set_field(record, "flags", |stack| stack.push_number(flags.bits().into()));
    if let Some(description) = description {
        stack.set_field(record, "description", |stack| stack.push_string(description));
    }
    stack.set(declared);
    Ok(())
}

/// Gives the callback's slot too.
fn read_positional(stack: &mut Stack<'_>) -> Result<(Declaration, Slot), String> {
    let name =
        text_at(stack, 1).ok_or_else(|| complaint("first argument to", "must be a string"))?;
    if stack.argument(2) != Value::Function {
        return Err(complaint("second argument to", "must be a function"));
    }
    Ok((Declaration { name, description: None, flags: Flags::empty() }, 2))
}

fn read_named(stack: &mut Stack<'_>) -> Result<(Declaration, Slot), String> {
    if stack.argument(1) != Value::Table {
        let rule = "with a single argument is only applicable to Lua table (representing named arguments).";
        return Err(complaint("calling", rule));
    }
    let (mut name, mut description, mut flags) = (None, None, Flags::empty());
    stack.push_nil();
    let (callback, pairs) = (stack.top(), stack.pairs(1));
    while stack.next(&pairs) {
        let key = text_at(stack, pairs.key())
            .ok_or_else(|| complaint("named argument key given to", "is not a string"))?;
        let mut text = |what| {
            let wrong = || complaint(&format!("{what} argument given to"), "must be a string");
            text_at(stack, pairs.value()).ok_or_else(wrong)
        };
        match &key.to_ascii_lowercase()[..] {
            b"function_name" => name = Some(text("function_name")?),
            b"description" => description = Some(text("description")?),
            b"flags" => flags = read_flags(stack, pairs.value())?,
            b"callback" if stack.last() == Value::Function => {
                stack.push_copy(pairs.value());
                stack.replace(callback);
            }
            b"callback" => {
                return Err(complaint("callback argument given to", "must be a function"));
            }
            _ => return Err("ERR unknown argument given to redis.register_function".into()),
        }
    }
    let name = name.ok_or("ERR redis.register_function must get a function name argument")?;
    if stack.get(callback) != Value::Function {
        return Err("ERR redis.register_function must get a callback argument".into());
    }
    Ok((Declaration { name, description, flags }, callback))
}

fn read_flags(stack: &mut Stack<'_>, list: Slot) -> Result<Flags, String> {
    if stack.get(list) != Value::Table {
        return Err(complaint("flags argument to", "must be a table representing function flags"));
    }
    let flags = (1..=stack.sequence_length(list)).map(|position| {
        let flag = match stack.push_item(list, position) {
            Value::String(name) => Flags::named(&name.to_ascii_lowercase()),
            _ => None,
        };
        stack.pop();
        flag.ok_or("ERR unknown flag given".into())
    });
    flags.collect()
}

fn complaint(before: &str, after: &str) -> String {
    format!("ERR {before} redis.register_function {after}")
}

/// A string, or a number as one. The slot stays as it is, since it may be a walk's key.
fn text_at(stack: &mut Stack<'_>, slot: Slot) -> Option<Vec<u8>> {
    stack.push_copy(slot);
    stack.stringify(stack.top());
    let text = if let Value::String(text) = stack.last() { Some(text.to_vec()) } else { None };
    stack.pop();
    text
}
