//! `bit`: operations on signed 32-bit integers.

use crate::script::lua::{Native, NativeResult, Slot, Stack, Value};

pub const FUNCTIONS: &[(&str, Native)] = &[
    ("tobit", |stack| unary(stack, |bits| bits)),
    ("bnot", |stack| unary(stack, |bits| !bits)),
    ("bswap", |stack| unary(stack, i32::swap_bytes)),
    ("band", |stack| fold(stack, |left, right| left & right)),
    ("bor", |stack| fold(stack, |left, right| left | right)),
    ("bxor", |stack| fold(stack, |left, right| left ^ right)),
    ("lshift", |stack| shift(stack, i32::wrapping_shl)),
    ("rshift", |stack| shift(stack, |bits, by| (bits as u32).wrapping_shr(by) as i32)),
    ("arshift", |stack| shift(stack, i32::wrapping_shr)),
    ("rol", |stack| shift(stack, i32::rotate_left)),
    ("ror", |stack| shift(stack, i32::rotate_right)),
    ("tohex", tohex),
];

/// Adding 2^52 + 2^51 rounds a number and leaves it, modulo 2^32, in the double's low bits.
fn bits_argument(stack: &mut Stack<'_>, slot: Slot) -> NativeResult<i32> {
    Ok((stack.number_argument(slot)? + (3u64 << 51) as f64).to_bits() as i32)
}

fn unary(stack: &mut Stack<'_>, operation: fn(i32) -> i32) -> NativeResult {
    let bits = bits_argument(stack, 1)?;
    stack.return_number(operation(bits).into())
}

fn fold(stack: &mut Stack<'_>, operation: fn(i32, i32) -> i32) -> NativeResult {
    let mut bits = bits_argument(stack, 1)?;
    for slot in (2..=stack.argument_count()).rev() {
        bits = operation(bits, bits_argument(stack, slot)?);
    }
    stack.return_number(bits.into())
}

fn shift(stack: &mut Stack<'_>, operation: fn(i32, u32) -> i32) -> NativeResult {
    let (bits, by) = (bits_argument(stack, 1)?, bits_argument(stack, 2)?);
    stack.return_number(operation(bits, by as u32).into())
}

/// A negative width asks for upper case.
fn tohex(stack: &mut Stack<'_>) -> NativeResult {
    let bits = bits_argument(stack, 1)?;
    let width = if stack.argument(2) == Value::None { 8 } else { bits_argument(stack, 2)? };
    let digits = if width < 0 { format!("{bits:08X}") } else { format!("{bits:08x}") };
    stack.return_string(&digits[8 - width.unsigned_abs().min(8) as usize..])
}
