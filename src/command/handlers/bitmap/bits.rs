//! Setting, reading, counting and finding single bits.

use std::ops::Range;

use super::offset::{self, bit, set_bit};
use crate::command::handlers::prelude::*;
use crate::store::Notification;

register!(Group::Bitmap, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("setbit", 4, Flags::GROW, Keys::FIRST, setbit)
        .effect(KeyEffect::Update)
        .doc("key offset value", "Sets or clears a bit, and answers what it was."),
    Command::new("getbit", 3, Flags::READ_FAST, Keys::FIRST, getbit)
        .doc("key offset", "Answers a bit."),
    Command::new("bitcount", -2, Flags::READONLY, Keys::FIRST, bitcount)
        .doc("key [start end [BYTE | BIT]]", "Counts the bits that are set."),
    Command::new("bitpos", -3, Flags::READONLY, Keys::FIRST, bitpos)
        .doc("key bit [start [end [BYTE | BIT]]]", "Finds the first set or clear bit."),
];

fn setbit(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (key, offset) = (args[1], offset::parse(call, args[2], 1)?);
    let on = args::choose(args[3], &[("0", false), ("1", true)])
        .ok_or(Error::new("ERR bit is not an integer or out of range"))?;
    let bytes = call.keys.string(key)?.unwrap_or_default();
    let (was_on, length) = (bit(bytes, offset), offset / 8 + 1);
    if was_on != on || bytes.len() < length {
        call.keys.edit_string(key, length, |bytes| set_bit(bytes, offset, on));
        call.keys.announce(key, Notification::string("setbit"));
    }
    call.reply.integer(was_on.into());
    Ok(())
}

fn getbit(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let offset = offset::parse(call, args[2], 1)?;
    call.reply.integer(bit(call.keys.string(args[1])?.unwrap_or_default(), offset).into());
    Ok(())
}

fn bitcount(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let span = match args[2..] {
        [] => Span::ALL,
        [start, end] => Span::new(args::integer(start)?, args::integer(end)?, None)?,
        [start, end, unit] => Span::new(args::integer(start)?, args::integer(end)?, Some(unit))?,
        _ => return Err(Error::SYNTAX),
    };
    let bytes = call.keys.string(args[1])?.unwrap_or_default();
    let is_reversed = span.start < 0 && span.start > span.end;
    let (head, whole, tail) = split(if is_reversed { 0..0 } else { span.bits(bytes) });
    let (words, rest) = bytes[whole].as_chunks();
    let ones = (words.iter().map(|word| u64::from_ne_bytes(*word).count_ones()))
        .chain(rest.iter().map(|byte| byte.count_ones()))
        .chain(head.chain(tail).map(|offset| bit(bytes, offset).into()));
    call.reply.integer(ones.map(i64::from).sum());
    Ok(())
}

fn bitpos(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let wanted = match args::integer(args[2])? {
        number @ (0 | 1) => number == 1,
        _ => return Err(Error::new("ERR The bit argument must be 1 or 0.")),
    };
    let span = match args[3..] {
        [] => Span::ALL,
        [start] => Span { start: args::integer(start)?, ..Span::ALL },
        [start, end] => Span::new(args::integer(start)?, args::integer(end)?, None)?,
        [start, end, unit] => {
            // Here Redis reads the unit before the end.
            let span = Span::new(args::integer(start)?, -1, Some(unit))?;
            Span { end: args::integer(end)?, ..span }
        }
        _ => return Err(Error::SYNTAX),
    };
    let found = match call.keys.string(args[1])? {
        None => (!wanted).then_some(0),
        Some(bytes) => {
            let bits = span.bits(bytes);
            let runs_into_zeros = !wanted && args.len() < 5 && !bits.is_empty();
            find(bytes, bits.clone(), wanted).or(runs_into_zeros.then_some(bits.end))
        }
    };
    call.reply.integer(found.map_or(-1, |offset| offset as i64));
    Ok(())
}

fn find(bytes: &[u8], bits: Range<usize>, wanted: bool) -> Option<usize> {
    let (mut head, whole, mut tail) = split(bits);
    let is_wanted = |offset: &usize| bit(bytes, *offset) == wanted;
    let lacking = if wanted { 0 } else { u8::MAX };
    head.find(is_wanted)
        .or_else(|| {
            let skipped = bytes[whole.clone()].iter().position(|byte| *byte != lacking)?;
            (8 * (whole.start + skipped)..).find(is_wanted)
        })
        .or_else(|| tail.find(is_wanted))
}

/// The bits before the first whole byte, the whole bytes, and the bits after them.
fn split(bits: Range<usize>) -> (Range<usize>, Range<usize>, Range<usize>) {
    let whole = bits.start.div_ceil(8)..bits.end / 8;
    if whole.is_empty() {
        return (bits, 0..0, 0..0);
    }
    (bits.start..8 * whole.start, whole.clone(), 8 * whole.end..bits.end)
}

/// A first and a last byte or bit. Negative ones count from the end.
#[derive(Clone, Copy)]
struct Span {
    start: i64,
    end: i64,
    unit_bits: usize,
}

impl Span {
    const ALL: Self = Self { start: 0, end: -1, unit_bits: 8 };

    fn new(start: i64, end: i64, unit: Option<&[u8]>) -> Result<Self, Error> {
        let unit_bits = unit.map_or(Some(8), |unit| args::choose(unit, &[("byte", 8), ("bit", 1)]));
        Ok(Self { start, end, unit_bits: unit_bits.ok_or(Error::SYNTAX)? })
    }

    /// As in `GETRANGE`, an end before the beginning is moved up to the first unit.
    fn bits(self, bytes: &[u8]) -> Range<usize> {
        let units = 8 * bytes.len() / self.unit_bits;
        let place = |at: i64| if at < 0 { (at + units as i64).max(0) } else { at } as usize;
        let end = units.min(place(self.end) + 1);
        place(self.start).min(end) * self.unit_bits..end * self.unit_bits
    }
}
