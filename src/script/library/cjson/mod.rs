//! `cjson` and its settings. Those of the global table last for one script; `cjson.new()` makes a
//! table with its own.

mod decode;
mod encode;

use std::ops::Index;

use crate::script::lua::{Native, Outcome, Slot, Stack, Value};

/// The field of a metatable that makes its tables arrays, empty ones too.
const ARRAY_MARK: &str = "__is_cjson_array";

const FUNCTIONS: &[(&str, Native)] = &[
    ("encode", encode::encode),
    ("decode", decode::decode),
    ("encode_sparse_array", |stack| configure(stack, &[SparseAsObject, SparseRatio, SparseSafe])),
    ("encode_max_depth", |stack| configure(stack, &[EncodeDepth])),
    ("decode_max_depth", |stack| configure(stack, &[DecodeDepth])),
    ("encode_number_precision", |stack| configure(stack, &[Precision])),
    ("encode_keep_buffer", |stack| configure(stack, &[KeepBuffer])),
    ("encode_invalid_numbers", |stack| configure(stack, &[EncodeInvalid])),
    ("decode_invalid_numbers", |stack| configure(stack, &[DecodeInvalid])),
    ("decode_array_with_array_mt", |stack| configure(stack, &[MarkArrays])),
    ("new", |stack| {
        let settings = stack.push_table(0, 0);
        push_instance(stack, settings);
        Ok(1)
    }),
];

#[derive(Clone, Copy)]
enum Setting {
    SparseAsObject,
    /// An array is too sparse if it is longer than `SparseSafe`, and this many times its items.
    SparseRatio,
    SparseSafe,
    EncodeDepth,
    DecodeDepth,
    Precision,
    /// Only a hint about memory, with no effect on results.
    KeepBuffer,
    /// What to do with NaN and infinities: `OFF` refuses them.
    EncodeInvalid,
    DecodeInvalid,
    MarkArrays,
}
use Setting::*;

/// The values of a switch, and their names.
const OFF: i32 = 0;
const ON: i32 = 1;
const AS_NULL: i32 = 2;
const SWITCH_NAMES: [&[u8]; 3] = [b"off", b"on", b"null"];

#[derive(Clone, Copy)]
pub struct Settings([i32; MarkArrays as usize + 1]);

impl Default for Settings {
    fn default() -> Self {
        Self([OFF, 2, 10, 1000, 1000, 14, ON, OFF, ON, OFF])
    }
}

impl Index<Setting> for Settings {
    type Output = i32;

    fn index(&self, setting: Setting) -> &i32 {
        &self.0[setting as usize]
    }
}

impl Settings {
    /// Those of the running function's table. Its upvalue holds what differs from the defaults.
    fn of(stack: &mut Stack<'_>) -> Self {
        let own = stack.push_upvalue();
        let mut settings = stack.session.json_settings.get();
        if stack.last() == Value::Table {
            settings = Self::default();
            for (position, value) in settings.0.iter_mut().enumerate() {
                if let Value::Number(number) = stack.push_item(own, position) {
                    *value = number as i32;
                }
                stack.pop();
            }
        }
        stack.pop();
        settings
    }

    fn change(stack: &mut Stack<'_>, setting: Setting, value: i32) {
        let own = stack.push_upvalue();
        if stack.last() == Value::Table {
            stack.push_number(value.into());
            stack.set_item(own, setting as usize);
        } else {
            let mut settings = stack.session.json_settings.get();
            settings.0[setting as usize] = value;
            stack.session.json_settings.set(settings);
        }
        stack.pop();
    }
}

pub fn push_library(stack: &mut Stack<'_>) {
    stack.push_nil();
    let settings = stack.top();
    push_instance(stack, settings);
    stack.replace(settings);
}

fn push_instance(stack: &mut Stack<'_>, settings: Slot) {
    let library = stack.push_record("null", Stack::push_null);
    stack.set_field(library, "_NAME", |stack| stack.push_string("cjson"));
    stack.set_field(library, "_VERSION", |stack| stack.push_string("2.1.0"));
    for &(name, native) in FUNCTIONS {
        stack.set_field(library, name, |stack| {
            stack.push_copy(settings);
            stack.push_closure(native);
        });
    }
}

fn expect_one_argument(stack: &mut Stack<'_>) -> Outcome<()> {
    match stack.argument_count() {
        1 => Ok(()),
        _ => Err(stack.argument_error(1, "expected 1 argument")),
    }
}

/// Changes the settings that are given an argument, and returns all their values.
fn configure(stack: &mut Stack<'_>, settings: &[Setting]) -> Outcome {
    if stack.argument_count() > settings.len() {
        return Err(stack.argument_error(settings.len() + 1, "found too many arguments"));
    }
    for (slot, &setting) in (1..).zip(settings) {
        let (is_switch, min, max) = match setting {
            SparseRatio | SparseSafe => (false, 0, i32::MAX),
            EncodeDepth | DecodeDepth => (false, 1, i32::MAX),
            Precision => (false, 1, 14),
            EncodeInvalid => (true, OFF, AS_NULL),
            SparseAsObject | KeepBuffer | DecodeInvalid | MarkArrays => (true, OFF, ON),
        };
        let value = match stack.argument(slot) {
            Value::None | Value::Nil => Settings::of(stack)[setting],
            Value::Boolean(on) if is_switch => on.into(),
            _ if is_switch => switch_argument(stack, slot, &SWITCH_NAMES[..=max as usize])?,
            _ => stack.int_argument(slot)?,
        };
        if !(min..=max).contains(&value) {
            // Redis blames the first argument, whichever it was.
            return Err(
                stack.argument_error(1, format!("expected integer between {min} and {max}"))
            );
        }
        Settings::change(stack, setting, value);
        match value {
            _ if !is_switch => stack.push_number(value.into()),
            AS_NULL => stack.push_string("null"),
            _ => stack.push_boolean(value == ON),
        }
    }
    Ok(settings.len())
}

fn switch_argument(stack: &mut Stack<'_>, slot: Slot, names: &[&[u8]]) -> Outcome<i32> {
    let name = stack.string_argument(slot)?;
    match names.iter().position(|known| *known == name) {
        Some(value) => Ok(value as i32),
        None => Err(stack.argument_error(slot, [b"invalid option '", name, b"'"].concat())),
    }
}
