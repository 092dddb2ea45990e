//! The operators and library functions that plans know, for the arguments on which their result is
//! plain. Throughout, `None` means that the run must be handed to the VM.

use super::heap::Heap;
use super::register::Count;
use super::value::{Span, Value, small_integer};

#[derive(Clone, Copy, Debug)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
}

impl Arithmetic {
    #[inline]
    pub fn apply(self, left: f64, right: f64) -> Option<f64> {
        let result = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Modulo => {
                // On other numbers, the C compiler's choice to fuse these operations would show.
                small_integer(left).and(small_integer(right))?;
                left - (left / right).floor() * right
            }
            Self::Power => left.powf(right),
        };
        // The sign of a NaN is the processor's choice, and Lua prints it.
        (!result.is_nan()).then_some(result)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    Equal,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Not,
    Negate,
    Length,
    Concat,
    NewList,
    Index,
    /// Gives the table back.
    Store,
    Assert,
    ToNumber,
    ToString,
    Type,
    /// Gives the values as a list.
    Unpack,
    Abs,
    Ceil,
    Floor,
    Max,
    Min,
    TextLength,
    Substring,
    ListLength,
    Insert,
    StatusReply,
    ReplicateCommands,
}

impl Builtin {
    /// Whether `apply` knows this form of call, and its one result is all that the caller takes.
    pub fn takes(self, args: usize, results: Count) -> bool {
        match self {
            Self::Assert => matches!(results, Some(0 | 1)),
            Self::Insert => args == 2 && results.is_some(),
            Self::ToNumber => args == 1,
            _ => true,
        }
    }

    pub fn apply(self, heap: &mut Heap<'_>, args: &[Value]) -> Option<Value> {
        Some(match (self, args) {
            (Self::Not, &[value]) => Value::Boolean(!value.is_true()),
            (Self::Negate, &[value]) => Value::Number(-heap.number(value)?),
            (Self::Length | Self::TextLength, &[Value::Text(text)]) => {
                Value::count(heap.bytes(text).len())
            }
            (Self::Length | Self::ListLength, &[list]) => Value::count(heap.length(list)?),
            (Self::Concat, _) | (Self::ToString, [Value::Number(_)]) => {
                Value::made(heap.make(|heap| args.iter().try_for_each(|part| heap.append(*part)))?)
            }
            (Self::NewList, []) => heap.new_list(),
            (Self::Index, &[table, key]) => index(heap, table, key)?,
            (Self::Store, &[list, key, item]) => {
                heap.store(list, key.position()? as usize, item)?;
                list
            }
            (Self::Assert, &[value, ..]) if value.is_true() => value,
            (Self::ToNumber, &[value]) => heap.parse(value)?,
            (Self::ToString, &[text @ Value::Text(_)]) => text,
            (Self::ToString, [Value::Nil]) => literal(heap, "nil")?,
            (Self::ToString, [Value::Boolean(true)]) => literal(heap, "true")?,
            (Self::ToString, [Value::Boolean(false)]) => literal(heap, "false")?,
            (Self::Type, &[value]) => literal(heap, type_name(value))?,
            (Self::Unpack, &[list]) => list,
            (Self::Unpack, &[list, first]) => unpack(heap, list, first, heap.length(list)?)?,
            (Self::Unpack, &[list, first, last]) => {
                unpack(heap, list, first, last.position()? as usize + 1)?
            }
            (Self::Abs, &[value]) => Value::Number(heap.number(value)?.abs()),
            (Self::Ceil, &[value]) => Value::Number(heap.number(value)?.ceil()),
            (Self::Floor, &[value]) => Value::Number(heap.number(value)?.floor()),
            (Self::Max, _) => extreme(heap, args, |number, best| number > best)?,
            (Self::Min, _) => extreme(heap, args, |number, best| number < best)?,
            (Self::Substring, &[text, first]) => substring(heap, text, first, Value::Number(-1.0))?,
            (Self::Substring, &[text, first, last]) => substring(heap, text, first, last)?,
            (Self::Insert, &[list, item]) => {
                heap.store(list, heap.length(list)?, item)?;
                Value::Nil
            }
            (Self::StatusReply, &[Value::Text(text)]) => heap.new_status(text)?,
            (Self::ReplicateCommands, []) => Value::Boolean(true),
            _ => return None,
        })
    }
}

fn literal(heap: &mut Heap<'_>, text: &str) -> Option<Value> {
    Some(Value::made(heap.make(|heap| heap.append_bytes(text.as_bytes()))?))
}

fn type_name(value: Value) -> &'static str {
    match value {
        Value::Nil => "nil",
        Value::Boolean(_) => "boolean",
        Value::Number(_) => "number",
        Value::Text(_) => "string",
        Value::List(_) | Value::Status(_) | Value::Given(_) => "table",
    }
}

fn index(heap: &Heap<'_>, table: Value, key: Value) -> Option<Value> {
    match (table, key, key.position()) {
        (Value::Status(span), Value::Text(key), _) if heap.bytes(key) == b"ok" => {
            Some(Value::made(span))
        }
        (Value::Status(_), ..) => Some(Value::Nil),
        (.., Some(position)) => heap.item(table, position),
        (.., None) => heap.length(table).map(|_| Value::Nil),
    }
}

fn unpack(heap: &mut Heap<'_>, list: Value, first: Value, end: usize) -> Option<Value> {
    heap.length(list)?;
    let values = heap.new_list();
    for (to, from) in (first.position()?..i32::try_from(end).ok()? as u32).enumerate() {
        heap.store(values, to, heap.item(list, from)?)?;
    }
    Some(values)
}

fn extreme(heap: &mut Heap<'_>, args: &[Value], beats: fn(f64, f64) -> bool) -> Option<Value> {
    let (first, others) = args.split_first()?;
    let mut best = heap.number(*first)?;
    for other in others {
        let number = heap.number(*other)?;
        if beats(number, best) {
            best = number;
        }
    }
    Some(Value::Number(best))
}

fn substring(heap: &mut Heap<'_>, text: Value, first: Value, last: Value) -> Option<Value> {
    let mut bound = |value| small_integer(heap.number(value)?);
    let (first, last) = (bound(first)?, bound(last)?);
    let whole = heap.make(|heap| heap.append(text))?.range();
    let length = whole.len() as i64;
    let from_start = |bound: i64| if bound < 0 { bound + length + 1 } else { bound };
    let end = from_start(last).clamp(0, length);
    let start = (from_start(first) - 1).clamp(0, end);
    let part = Span::new(whole.start + start as usize, whole.start + end as usize)?;
    Some(Value::made(part))
}
