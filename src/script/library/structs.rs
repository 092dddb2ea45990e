//! `struct`: numbers and strings in fixed binary layouts, with the sizes of 64-bit Linux.

use crate::script::lua::{Native, NativeResult, Slot, Stack, Value};
use crate::script::text::{to_integer, until_nul};

pub const FUNCTIONS: &[(&str, Native)] = &[("pack", pack), ("unpack", unpack), ("size", size)];

const INTEGER_BYTES_MAX: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Padding,
    /// So many characters. Zero takes the size from the data.
    Characters,
    Terminated,
}

struct Field {
    kind: Kind,
    size: usize,
    /// Bytes to skip before it, for alignment.
    gap: usize,
}

struct Format<'a> {
    rest: &'a [u8],
    big_endian: bool,
    alignment: usize,
    /// Whether to pass over unknown letters and digits, as Redis's `struct.size` does.
    is_lax: bool,
}

impl<'a> Format<'a> {
    fn new(stack: &mut Stack<'a>) -> NativeResult<Self> {
        let rest = until_nul(stack.string_argument(1)?);
        stack.spend(rest.len())?;
        Ok(Self { rest, big_endian: false, alignment: 1, is_lax: false })
    }

    /// The next field, which would start at `offset` if it needed no alignment.
    fn next(&mut self, stack: &mut Stack<'_>, offset: usize) -> NativeResult<Option<Field>> {
        while let Some(&option) = self.rest.split_off_first() {
            let integer = if option.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
            let (kind, size) = match option {
                b'b' | b'B' => (integer, 1),
                b'h' | b'H' => (integer, 2),
                b'l' | b'L' | b'T' => (integer, 8),
                b'i' | b'I' => match self.count(stack, 4)? {
                    size @ ..=INTEGER_BYTES_MAX => (integer, size),
                    size => {
                        let limit = format!("is larger than limit of {INTEGER_BYTES_MAX}");
                        return Err(stack.error(format!("integral size {size} {limit}")));
                    }
                },
                b'f' => (Kind::Float, 4),
                b'd' => (Kind::Float, 8),
                b'x' => (Kind::Padding, 1),
                b'c' => (Kind::Characters, self.count(stack, 1)?),
                b's' => (Kind::Terminated, 0),
                _ => {
                    self.configure(stack, option)?;
                    continue;
                }
            };
            let mask = if kind == Kind::Characters { 0 } else { size.clamp(1, self.alignment) - 1 };
            return Ok(Some(Field { kind, size, gap: (mask + 1 - (offset & mask)) & mask }));
        }
        Ok(None)
    }

    fn configure(&mut self, stack: &mut Stack<'_>, option: u8) -> NativeResult<()> {
        match option {
            b' ' => {}
            b'<' | b'>' => self.big_endian = option == b'>',
            b'!' => match self.count(stack, 8)? {
                alignment if alignment.is_power_of_two() => self.alignment = alignment,
                other => return Err(stack.error(format!("alignment {other} is not a power of 2"))),
            },
            _ if self.is_lax && option.is_ascii_alphanumeric() => {}
            _ => {
                let problem = [b"invalid format option '", &[option][..], b"'"].concat();
                return Err(stack.argument_error(1, problem));
            }
        }
        Ok(())
    }

    fn count(&mut self, stack: &mut Stack<'_>, default: usize) -> NativeResult<usize> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        match String::from_utf8_lossy(digits).parse::<i32>() {
            Ok(count) => Ok(count as usize),
            Err(_) if digits.is_empty() => Ok(default),
            Err(_) => Err(stack.error("integral size overflow")),
        }
    }

    /// Writes the low bytes of `bits`, and zeros where `size` is more than eight.
    fn write(&self, output: &mut Vec<u8>, bits: u64, size: usize) {
        let start = output.len();
        output.extend(bits.to_le_bytes());
        output.resize(start + size, 0);
        if self.big_endian {
            output[start..].reverse();
        }
    }

    fn read(&self, bytes: &[u8]) -> u64 {
        let shift_in = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        match self.big_endian {
            true => bytes.iter().fold(0, shift_in),
            false => bytes.iter().rfold(0, shift_in),
        }
    }
}

/// C's cast to an unsigned integer, as x86-64 does it.
fn to_unsigned(number: f64) -> u64 {
    const SIGN: u64 = 1 << 63;
    match number >= SIGN as f64 {
        true => to_integer(number - SIGN as f64) as u64 ^ SIGN,
        false => to_integer(number) as u64,
    }
}

/// Moves on to the next value to pack. Redis calls a missing one nil.
fn next_value(stack: &mut Stack<'_>, slot: &mut Slot, wanted: &str) -> NativeResult<Slot> {
    *slot += 1;
    if stack.argument(*slot) == Value::None {
        return Err(stack.argument_error(*slot, format!("{wanted} expected, got nil")));
    }
    Ok(*slot)
}

fn pack(stack: &mut Stack<'_>) -> NativeResult {
    let mut format = Format::new(stack)?;
    let mut output = Vec::new();
    let mut used = 1;
    while let Some(Field { kind, size, gap }) = format.next(stack, output.len())? {
        output.resize(output.len() + gap, 0);
        match kind {
            Kind::Padding => output.push(0),
            Kind::Signed | Kind::Unsigned | Kind::Float => {
                let slot = next_value(stack, &mut used, "number")?;
                let number = stack.number_argument(slot)?;
                let bits = match (kind, size) {
                    (Kind::Float, 4) => (number as f32).to_bits().into(),
                    (Kind::Float, _) => number.to_bits(),
                    _ => to_unsigned(number),
                };
                format.write(&mut output, bits, size);
            }
            Kind::Characters | Kind::Terminated => {
                let slot = next_value(stack, &mut used, "string")?;
                let text = stack.string_argument(slot)?;
                let Some(text) = text.get(..if size == 0 { text.len() } else { size }) else {
                    // Redis blames the argument after the short one.
                    return Err(stack.argument_error(slot + 1, "string too short"));
                };
                output.extend_from_slice(text);
                output.extend((kind == Kind::Terminated).then_some(0));
            }
        }
        stack.check_memory(output.len())?;
    }
    stack.return_string(output)
}

fn unpack(stack: &mut Stack<'_>) -> NativeResult {
    let mut format = Format::new(stack)?;
    let data = stack.string_argument(2)?;
    let Some(mut offset) = (stack.optional_integer(3, 1)? as usize).checked_sub(1) else {
        return Err(stack.argument_error(3, "offset must be 1 or greater"));
    };
    while let Some(Field { kind, mut size, gap }) = format.next(stack, offset)? {
        offset = offset.saturating_add(gap);
        let too_short = |stack: &mut Stack<'_>| stack.argument_error(2, "data string too short");
        let rest = data.get(offset..).filter(|rest| rest.len() >= size);
        let rest = rest.ok_or_else(|| too_short(stack))?;
        if !stack.reserve(2) {
            return Err(stack.error("stack overflow (too many results)"));
        }
        match kind {
            Kind::Padding => {}
            Kind::Unsigned => stack.push_number(format.read(&rest[..size]) as f64),
            Kind::Signed => {
                let bits = format.read(&rest[..size]);
                let sign_and_above = u64::MAX.wrapping_shl((8 * size as u32).wrapping_sub(1));
                let extension = if bits & sign_and_above == 0 { 0 } else { sign_and_above };
                stack.push_number((bits | extension) as i64 as f64);
            }
            Kind::Float => stack.push_number(match format.read(&rest[..size]) {
                bits if size == 4 => f32::from_bits(bits as u32).into(),
                bits => f64::from_bits(bits),
            }),
            Kind::Characters => {
                if size == 0 {
                    size = pop_size(stack)?;
                }
                let text = rest.get(..size).ok_or_else(|| too_short(stack))?;
                stack.push_string(text);
            }
            Kind::Terminated => {
                let end = memchr::memchr(0, rest);
                let end = end.ok_or_else(|| stack.error("unfinished string in data"))?;
                stack.push_string(&rest[..end]);
                size = end + 1;
            }
        }
        offset += size;
    }
    stack.push_number((offset + 1) as f64);
    Ok(stack.pushed())
}

/// Takes back the last result, as the size of the string that follows it.
fn pop_size(stack: &mut Stack<'_>) -> NativeResult<usize> {
    let size = (stack.pushed() > 0).then(|| stack.to_number(stack.top())).flatten();
    let size = size.ok_or_else(|| stack.error("format 'c0' needs a previous size"))?;
    stack.pop();
    Ok(to_unsigned(size) as usize)
}

fn size(stack: &mut Stack<'_>) -> NativeResult {
    let mut format = Format { is_lax: true, ..Format::new(stack)? };
    let mut total = 0;
    while let Some(Field { kind, size, gap }) = format.next(stack, total)? {
        match (kind, size) {
            (Kind::Terminated, _) => {
                return Err(stack.argument_error(1, "option 's' has no fixed size"));
            }
            (Kind::Characters, 0) => {
                return Err(stack.argument_error(1, "option 'c0' has no fixed size"));
            }
            _ => total += gap + size,
        }
    }
    stack.return_number(total as f64)
}
