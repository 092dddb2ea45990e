//! Reading and changing the settings of the table whose function is running.

use crate::script::json_settings::Setting::{self, *};
use crate::script::json_settings::{AS_NULL, JsonSettings, OFF, ON};
use crate::script::lua::{NativeResult, Slot, Stack, Value};

/// The field of a metatable that makes its tables arrays, empty ones too.
pub const ARRAY_MARK: &str = "__is_cjson_array";

const SWITCH_NAMES: [&[u8]; 3] = [b"off", b"on", b"null"];

impl JsonSettings {
    /// Those of the running function's table. Its upvalue holds what differs from the defaults.
    pub fn of(stack: &mut Stack<'_>) -> Self {
        let own = stack.push_upvalue();
        let mut settings = stack.run.json_settings.get();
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
            let mut settings = stack.run.json_settings.get();
            settings.0[setting as usize] = value;
            stack.run.json_settings.set(settings);
        }
        stack.pop();
    }
}

/// Changes the settings that are given an argument, and returns all their values.
pub fn configure(stack: &mut Stack<'_>, settings: &[Setting]) -> NativeResult {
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
            Value::None | Value::Nil => JsonSettings::of(stack)[setting],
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
        JsonSettings::change(stack, setting, value);
        match value {
            _ if !is_switch => stack.push_number(value.into()),
            AS_NULL => stack.push_string("null"),
            _ => stack.push_boolean(value == ON),
        }
    }
    Ok(settings.len())
}

fn switch_argument(stack: &mut Stack<'_>, slot: Slot, names: &[&[u8]]) -> NativeResult<i32> {
    let name = stack.string_argument(slot)?;
    match names.iter().position(|known| *known == name) {
        Some(value) => Ok(value as i32),
        None => Err(stack.argument_error(slot, [b"invalid option '", name, b"'"].concat())),
    }
}
