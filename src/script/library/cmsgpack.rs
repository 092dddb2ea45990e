//! `cmsgpack`: MessagePack as Redis speaks it, without the `bin` and `ext` types.

use crate::script::lua::{Exit, Native, NativeResult, Slot, Stack, Value};
use crate::script::{proxy, text};

const FUNCTIONS: &[(&str, Native)] = &[
    ("pack", pack),
    ("unpack", |stack| unpack(stack, 0, 0)),
    ("unpack_one", |stack| {
        let offset = stack.optional_integer(2, 0)?;
        unpack(stack, 1, offset)
    }),
    ("unpack_limit", |stack| {
        let (limit, offset) = (stack.integer_argument(2)?, stack.optional_integer(3, 0)?);
        unpack(stack, limit, offset)
    }),
];

/// Tables nested deeper than this are packed as nil, which is how Redis ends a cycle.
const PACK_DEPTH_MAX: usize = 16;

const NIL: u8 = 0xc0;
const FALSE: u8 = 0xc2;
const TRUE: u8 = 0xc3;
const FLOAT_32: u8 = 0xca;
const FLOAT_64: u8 = 0xcb;
// Each of these is the first of a run of markers, whose sizes double.
const UINT_8: u8 = 0xcc;
const INT_8: u8 = 0xd0;
const STR_8: u8 = 0xd9;
const ARRAY_16: u8 = 0xdc;
const MAP_16: u8 = 0xde;
// These hold a small size in their low bits.
const SHORT_MAP: u8 = 0x80;
const SHORT_ARRAY: u8 = 0x90;
const SHORT_STR: u8 = 0xa0;

pub fn push_library(stack: &mut Stack<'_>) {
    let library = stack.push_record("_NAME", |stack| stack.push_string("cmsgpack"));
    stack.set_field(library, "_VERSION", |stack| stack.push_string("lua-cmsgpack 0.4.0"));
    stack.install(library, FUNCTIONS);
}

fn pack(stack: &mut Stack<'_>) -> NativeResult {
    if stack.argument_count() == 0 {
        return Err(stack.argument_error(0, "MessagePack pack needs input."));
    }
    if !stack.reserve(3 * PACK_DEPTH_MAX + 4) {
        return Err(stack.argument_error(0, "Too many arguments for MessagePack pack."));
    }
    let mut output = Vec::new();
    for slot in 1..=stack.argument_count() {
        pack_value(stack, slot, 0, &mut output)?;
    }
    stack.return_string(output)
}

fn pack_value(
    stack: &mut Stack<'_>,
    slot: Slot,
    depth: usize,
    output: &mut Vec<u8>,
) -> NativeResult<()> {
    match stack.get(slot) {
        Value::Boolean(value) => output.push(if value { TRUE } else { FALSE }),
        Value::Number(number) => pack_number(number, output),
        Value::String(text) => {
            match text.len() {
                length @ ..32 => output.push(SHORT_STR | length as u8),
                length => pack_unsigned(STR_8, 1, length as u64, output),
            }
            output.extend_from_slice(text);
        }
        Value::Table if depth < PACK_DEPTH_MAX => pack_table(stack, slot, depth + 1, output)?,
        _ => output.push(NIL),
    }
    stack.check_memory(output.len())?;
    stack.spend(10)
}

/// Writes the first marker of a run whose size holds `value`, and then the value.
fn pack_unsigned(first_marker: u8, first_size: usize, value: u64, output: &mut Vec<u8>) {
    let size = (8 - value.leading_zeros() as usize / 8).next_power_of_two().max(first_size);
    output.push(first_marker + (size / first_size).ilog2() as u8);
    output.extend_from_slice(&value.to_be_bytes()[8 - size..]);
}

fn pack_number(number: f64, output: &mut Vec<u8>) {
    match text::to_integer(number) {
        whole if whole as f64 != number => {
            if f64::from(number as f32) == number {
                output.push(FLOAT_32);
                output.extend((number as f32).to_be_bytes());
            } else {
                output.push(FLOAT_64);
                output.extend(number.to_be_bytes());
            }
        }
        whole @ -32..128 => output.push(whole as u8),
        whole @ 0.. => pack_unsigned(UINT_8, 1, whole as u64, output),
        whole => {
            let size = (8 - (whole.leading_ones() as usize - 1) / 8).next_power_of_two();
            output.push(INT_8 + size.ilog2() as u8);
            output.extend_from_slice(&whole.to_be_bytes()[8 - size..]);
        }
    }
}

fn pack_table(
    stack: &mut Stack<'_>,
    table: Slot,
    depth: usize,
    output: &mut Vec<u8>,
) -> NativeResult<()> {
    proxy::unwrap_for_reading(stack, table);
    let pairs = stack.count_pairs(table);
    let is_array = stack.sequence_length(table) == pairs;
    let (short, long) = if is_array { (SHORT_ARRAY, ARRAY_16) } else { (SHORT_MAP, MAP_16) };
    match pairs {
        ..16 => output.push(short | pairs as u8),
        _ => pack_unsigned(long, 2, pairs as u64, output),
    }
    if is_array {
        for position in 1..=pairs {
            stack.push_item(table, position);
            pack_value(stack, stack.top(), depth, output)?;
            stack.pop();
        }
        return Ok(());
    }
    let walk = stack.pairs(table);
    while stack.next(&walk) {
        for slot in [walk.key(), walk.value()] {
            // A copy, since the walk needs its slots as they were.
            stack.push_copy(slot);
            pack_value(stack, stack.top(), depth, output)?;
            stack.pop();
        }
    }
    Ok(())
}

/// With a limit or an offset, the first result is the offset to go on from, or -1 at the end.
fn unpack(stack: &mut Stack<'_>, limit: i64, offset: i64) -> NativeResult {
    let data = stack.string_argument(1)?;
    let length = data.len();
    if offset < 0 || limit < 0 {
        // Redis prints the input's length as the limit.
        let request = format!("offset of {} and limit of {length}", offset as i32);
        return Err(stack.error(format!("Invalid request to unpack with {request}.")));
    }
    let Some(mut rest) = data.get(offset as usize..) else {
        let problem = format!("Start offset {offset} greater than input length {length}.");
        return Err(stack.error(problem));
    };
    let whole = limit == 0 && offset == 0;
    if !whole {
        stack.push_nil();
    }
    for _ in 0..if whole { i64::MAX } else { limit } {
        if rest.is_empty() {
            break;
        }
        unpack_value(stack, &mut rest)?;
    }
    if !whole {
        stack.push_number(if rest.is_empty() { -1.0 } else { (length - rest.len()) as f64 });
        stack.replace(stack.argument_count() + 1);
    }
    Ok(stack.pushed())
}

fn take<'d>(stack: &mut Stack<'_>, rest: &mut &'d [u8], length: u64) -> NativeResult<&'d [u8]> {
    rest.split_off(..length as usize).ok_or_else(|| stack.error("Missing bytes in input."))
}

fn take_unsigned(stack: &mut Stack<'_>, rest: &mut &[u8], size: u64) -> NativeResult<u64> {
    Ok(take(stack, rest, size)?.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

fn unpack_value(stack: &mut Stack<'_>, rest: &mut &[u8]) -> NativeResult<()> {
    if !stack.reserve(2) {
        let advice = "too many return values at once; use unpack_one or unpack_limit instead.";
        return Err(stack.error(format!("stack overflow ({advice})")));
    }
    stack.check_memory(0)?;
    stack.spend(10)?;
    let marker = take(stack, rest, 1)?[0];
    // The number in the marker or after it: a size, or the value's bits.
    let head = match marker {
        SHORT_MAP..SHORT_STR => (marker & 0x0f).into(),
        SHORT_STR..NIL => (marker & 0x1f).into(),
        FLOAT_32..UINT_8 => take_unsigned(stack, rest, 4 << (marker - FLOAT_32))?,
        UINT_8..=0xd3 => take_unsigned(stack, rest, 1 << ((marker - UINT_8) % 4))?,
        STR_8..ARRAY_16 => take_unsigned(stack, rest, 1 << (marker - STR_8))?,
        ARRAY_16..=0xdf => take_unsigned(stack, rest, 2 << (marker % 2))?,
        _ => 0,
    };
    match marker {
        ..SHORT_MAP | 0xe0.. => stack.push_number((marker as i8).into()),
        NIL => stack.push_nil(),
        FALSE | TRUE => stack.push_boolean(marker == TRUE),
        FLOAT_32 => stack.push_number(f32::from_bits(head as u32).into()),
        FLOAT_64 => stack.push_number(f64::from_bits(head)),
        // Redis reads the largest unsigned integers as negative.
        UINT_8..INT_8 => stack.push_number(head as i64 as f64),
        INT_8..=0xd3 => {
            let unused = 64 - (8 << (marker - INT_8));
            stack.push_number(((head as i64) << unused >> unused) as f64);
        }
        SHORT_STR..NIL | STR_8..ARRAY_16 => {
            let text = take(stack, rest, head)?;
            stack.push_string(text);
        }
        SHORT_ARRAY..SHORT_STR | ARRAY_16..MAP_16 => unpack_table(stack, rest, head, false)?,
        SHORT_MAP..SHORT_ARRAY | MAP_16..=0xdf => unpack_table(stack, rest, head, true)?,
        _ => return Err(stack.error("Bad data format in input.")),
    }
    Ok(())
}

fn unpack_table(
    stack: &mut Stack<'_>,
    rest: &mut &[u8],
    size: u64,
    is_map: bool,
) -> NativeResult<()> {
    if !stack.has_native_stack() || !stack.reserve(4) {
        return Err(stack.error("stack overflow (in function mp_decode_to_lua_array)"));
    }
    let table = stack.push_table(0, 0);
    for position in 1..=size {
        if is_map {
            unpack_value(stack, rest)?;
        } else {
            stack.push_number(position as f64);
        }
        unpack_value(stack, rest)?;
        let key = stack.get(table + 1);
        if !key.is_key() {
            let name = if key == Value::Nil { "nil" } else { "NaN" };
            stack.push_string(format!("table index is {name}"));
            return Err(Exit::Raise);
        }
        stack.set(table);
    }
    Ok(())
}
