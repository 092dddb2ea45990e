//! Where a bit is in a string.

use crate::command::handlers::prelude::*;
use crate::resp::parse_integer;

/// The number in `arg` times `unit_bits`, which must lie within the longest string allowed.
pub fn parse(call: &Call, arg: &[u8], unit_bits: u32) -> Result<usize, Error> {
    parse_integer(arg)
        .and_then(|units| units.checked_mul(unit_bits.into()))
        .and_then(|offset| usize::try_from(offset).ok())
        .filter(|offset| offset / 8 < call.session.config.argument_bytes_max)
        .ok_or(Error::new("ERR bit offset is not an integer or out of range"))
}

/// A string is followed by zeros without end.
pub fn bit(bytes: &[u8], offset: usize) -> bool {
    bytes.get(offset / 8).is_some_and(|byte| byte & mask(offset) != 0)
}

pub fn set_bit(bytes: &mut [u8], offset: usize, on: bool) {
    let byte = &mut bytes[offset / 8];
    *byte = if on { *byte | mask(offset) } else { *byte & !mask(offset) };
}

fn mask(offset: usize) -> u8 {
    0x80 >> (offset % 8)
}
