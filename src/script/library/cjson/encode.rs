//! `cjson.encode`.

use super::settings::ARRAY_MARK;
use crate::script::json_settings::{AS_NULL, JsonSettings, OFF, Setting};
use crate::script::lua::{Exit, NativeResult, Slot, Stack, Value};
use crate::script::{proxy, text};

struct Encoder<'s, 'a> {
    stack: &'s mut Stack<'a>,
    settings: JsonSettings,
    output: Vec<u8>,
}

pub fn encode(stack: &mut Stack<'_>) -> NativeResult {
    stack.expect_one_argument()?;
    let mut encoder = Encoder { settings: JsonSettings::of(stack), stack, output: Vec::new() };
    encoder.stack.push_copy(1);
    encoder.value(0)?;
    encoder.stack.return_string(encoder.output)
}

impl Encoder<'_, '_> {
    /// Pops a value and writes it.
    fn value(&mut self, depth: i32) -> NativeResult<()> {
        match self.stack.last() {
            Value::Nil | Value::Null => self.output.extend(b"null"),
            Value::Boolean(true) => self.output.extend(b"true"),
            Value::Boolean(false) => self.output.extend(b"false"),
            Value::Number(number) => self.number(number)?,
            Value::String(_) => self.string(self.stack.top())?,
            Value::Table => self.table(self.stack.top(), depth + 1)?,
            other => return Err(self.refuse(other.type_name(), "type not supported")),
        }
        self.stack.pop();
        self.stack.check_memory(self.output.len())?;
        self.stack.spend(10)
    }

    fn refuse(&mut self, type_name: &str, reason: &str) -> Exit {
        self.stack.error(format!("Cannot serialise {type_name}: {reason}"))
    }

    fn too_deep(&mut self, depth: i32) -> Exit {
        self.stack.error(format!("Cannot serialise, excessive nesting ({depth})"))
    }

    fn number(&mut self, number: f64) -> NativeResult<()> {
        match self.settings[Setting::EncodeInvalid] {
            OFF if !number.is_finite() => {
                return Err(self.refuse("number", "must not be NaN or Inf"));
            }
            AS_NULL if !number.is_finite() => self.output.extend(b"null"),
            _ if number.is_nan() => self.output.extend(b"nan"),
            _ => {
                let digits = self.settings[Setting::Precision] as usize;
                self.output.extend(text::format_general(number, digits));
            }
        }
        Ok(())
    }

    fn string(&mut self, slot: Slot) -> NativeResult<()> {
        self.output.push(b'"');
        // Escapes can make a string six times as long.
        for chunk in self.stack.bytes(slot).chunks(64 * 1024) {
            for &byte in chunk {
                match byte {
                    b'"' | b'\\' | b'/' => self.output.extend([b'\\', byte]),
                    0x08..=0x0a | 0x0c | 0x0d => {
                        self.output.extend([b'\\', b"btn-fr"[usize::from(byte - 0x08)]]);
                    }
                    ..0x20 | 0x7f => self.output.extend(format!("\\u{byte:04x}").bytes()),
                    _ => self.output.push(byte),
                }
            }
            self.stack.check_memory(self.output.len())?;
        }
        self.output.push(b'"');
        Ok(())
    }

    fn table(&mut self, table: Slot, depth: i32) -> NativeResult<()> {
        let has_room = self.stack.has_native_stack() && self.stack.reserve(4);
        if depth > self.settings[Setting::EncodeDepth] || !has_room {
            return Err(self.too_deep(depth));
        }
        proxy::unwrap_for_reading(self.stack, table);
        let Some(length) = self.array_length(table)? else { return self.object(table, depth) };
        self.output.push(b'[');
        for position in 1..=length {
            self.output.extend((position > 1).then_some(b','));
            self.stack.push_item(table, position);
            self.value(depth)?;
        }
        self.output.push(b']');
        Ok(())
    }

    fn object(&mut self, table: Slot, depth: i32) -> NativeResult<()> {
        self.output.push(b'{');
        let start = self.output.len();
        let pairs = self.stack.pairs(table);
        while self.stack.next(&pairs) {
            self.output.extend((self.output.len() > start).then_some(b','));
            self.key(pairs.key())?;
            self.stack.push_copy(pairs.value());
            self.value(depth)?;
        }
        self.output.push(b'}');
        Ok(())
    }

    fn key(&mut self, slot: Slot) -> NativeResult<()> {
        match self.stack.get(slot) {
            Value::String(_) => self.string(slot)?,
            Value::Number(number) => {
                self.output.push(b'"');
                self.number(number)?;
                self.output.push(b'"');
            }
            other => {
                return Err(self.refuse(other.type_name(), "table key must be a number or string"));
            }
        }
        self.output.push(b':');
        Ok(())
    }

    /// `None` for a table that is to be an object.
    fn array_length(&mut self, table: Slot) -> NativeResult<Option<usize>> {
        if let Some(metatable) = self.stack.push_metatable(table) {
            proxy::unwrap_for_reading(self.stack, metatable);
            let is_marked = self.stack.push_field(metatable, ARRAY_MARK).is_truthy();
            self.stack.truncate(table);
            if is_marked {
                return Ok(Some(self.stack.length(table)));
            }
        }
        let (mut items, mut length) = (0, 0);
        let pairs = self.stack.pairs(table);
        while self.stack.next(&pairs) {
            match self.stack.get(pairs.key()) {
                Value::Number(key) if key >= 1.0 && key == f64::from(key as i32) => {
                    (items, length) = (items + 1, length.max(key as usize));
                }
                _ => {
                    self.stack.truncate(table);
                    return Ok(None);
                }
            }
        }
        let ratio = self.settings[Setting::SparseRatio] as usize;
        let safe = self.settings[Setting::SparseSafe] as usize;
        let is_sparse = ratio > 0 && length > safe.max(items * ratio);
        if is_sparse && self.settings[Setting::SparseAsObject] == OFF {
            return Err(self.refuse("table", "excessively sparse array"));
        }
        Ok((length > 0 && !is_sparse).then_some(length))
    }
}
