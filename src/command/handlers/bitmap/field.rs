//! `BITFIELD`: integers of any width, at any bit.

use std::ops::Range;

use super::offset::{self, bit, set_bit};
use crate::command::handlers::prelude::*;
use crate::resp::parse_integer;
use crate::store::Notification;

register!(Group::Bitmap, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("bitfield", -2, Flags::GROW, Keys::FIRST, bitfield).uses_by_options(key_flags).effect(KeyEffect::Update).doc(
        "key [<GET encoding offset | SET encoding offset value | INCRBY encoding offset increment | \
         OVERFLOW <WRAP | SAT | FAIL>> ...]",
        "Reads, sets and adds to integers inside a string.",
    ),
    Command::new("bitfield_ro", -2, Flags::READ_FAST, Keys::FIRST, bitfield)
        .doc("key [GET encoding offset ...]", "Reads integers inside a string."),
];

fn bitfield(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (key, operations) = (args[1], parse(call, &args[2..])?);
    let written = operations.iter().filter(|operation| operation.write.is_some());
    let length = written.map(|operation| operation.field.bits.end.div_ceil(8)).max();
    if length.is_some() && call.row.flags.contains(Flags::READONLY) {
        return Err(Error::new("ERR BITFIELD_RO only supports the GET subcommand"));
    }
    let bytes = call.keys.string(key)?.unwrap_or_default();
    call.reply.array(operations.len());
    let Some(length) = length else {
        operations.iter().for_each(|operation| call.reply.integer(operation.field.read(bytes)));
        return Ok(());
    };
    let (grows, mut changed) = (bytes.len() < length, false);
    call.keys.edit_string(key, length, |bytes| {
        for Operation { field, write } in &operations {
            let old = field.read(bytes);
            let Some(write) = write else {
                call.reply.integer(old);
                continue;
            };
            let Some(new) = write.result(field, old) else {
                call.reply.null();
                continue;
            };
            field.write(bytes, new);
            changed |= grows || new != old;
            call.reply.integer(if write.adds { new } else { old });
        }
    });
    if changed {
        call.keys.announce(key, Notification::string("setbit"));
    }
    Ok(())
}

/// It only reads if it has nothing but `GET` and `OVERFLOW`.
fn key_flags(args: &[&[u8]]) -> KeyFlags {
    let mut words = &args[2..];
    loop {
        words = match words {
            [] => return KeyFlags::READS,
            [name, _, rest @ ..] if args::is(name, "overflow") => rest,
            [name, _, _, rest @ ..] if args::is(name, "get") => rest,
            _ => return KeyFlags::READS_AND_UPDATES,
        };
    }
}

struct Operation {
    field: Field,
    /// `None` for `GET`.
    write: Option<Write>,
}

fn parse(call: &Call, mut words: &[&[u8]]) -> Result<Vec<Operation>, Error> {
    let (mut operations, mut overflow) = (Vec::new(), Overflow::Wrap);
    loop {
        words = match words {
            [] => return Ok(operations),
            [name, mode, rest @ ..] if args::is(name, "overflow") => {
                overflow = args::choose(mode, OVERFLOWS)
                    .ok_or(Error::new("ERR Invalid OVERFLOW type specified"))?;
                rest
            }
            [name, encoding, offset, rest @ ..] if args::is(name, "get") => {
                let field = Field::parse(call, encoding, offset)?;
                operations.push(Operation { field, write: None });
                rest
            }
            [name, encoding, offset, number, rest @ ..] => {
                let adds =
                    args::choose(name, &[("set", false), ("incrby", true)]).ok_or(Error::SYNTAX)?;
                let field = Field::parse(call, encoding, offset)?;
                let write = Some(Write { number: args::integer(number)?, adds, overflow });
                operations.push(Operation { field, write });
                rest
            }
            _ => return Err(Error::SYNTAX),
        };
    }
}

/// An integer in two's complement, highest bit first.
struct Field {
    bits: Range<usize>,
    is_signed: bool,
}

impl Field {
    fn parse(call: &Call, encoding: &[u8], offset: &[u8]) -> Result<Self, Error> {
        let (is_signed, width) = match (encoding.first(), encoding.get(1..).and_then(parse_integer))
        {
            (Some(b'i'), Some(width @ 1..=64)) => (true, width as u32),
            (Some(b'u'), Some(width @ 1..=63)) => (false, width as u32),
            _ => {
                return Err(Error::new(
                    "ERR Invalid bitfield type. Use something like i16 u8. \
                     Note that u64 is not supported but i64 is.",
                ));
            }
        };
        let start = match offset.strip_prefix(b"#") {
            Some(index) => offset::parse(call, index, width)?,
            None => offset::parse(call, offset, 1)?,
        };
        Ok(Self { bits: start..start + width as usize, is_signed })
    }

    fn values(&self) -> Range<i128> {
        let count = 1 << self.bits.len();
        if self.is_signed { -count / 2..count / 2 } else { 0..count }
    }

    fn wrap(&self, value: i128) -> i64 {
        let Range { start, end } = self.values();
        (start + (value - start).rem_euclid(end - start)) as i64
    }

    fn read(&self, bytes: &[u8]) -> i64 {
        self.wrap(self.bits.clone().fold(0, |high, at| high << 1 | i128::from(bit(bytes, at))))
    }

    fn write(&self, bytes: &mut [u8], value: i64) {
        for (power, offset) in self.bits.clone().rev().enumerate() {
            set_bit(bytes, offset, value >> power & 1 == 1);
        }
    }
}

#[derive(Clone, Copy)]
enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

const OVERFLOWS: &[(&str, Overflow)] =
    &[("wrap", Overflow::Wrap), ("sat", Overflow::Saturate), ("fail", Overflow::Fail)];

struct Write {
    number: i64,
    /// `INCRBY`, and not `SET`.
    adds: bool,
    overflow: Overflow,
}

impl Write {
    /// What the field is to hold, or `None` if the write fails.
    fn result(&self, field: &Field, old: i64) -> Option<i64> {
        let exact = match (self.adds, field.is_signed) {
            (true, _) => i128::from(old) + i128::from(self.number),
            (false, true) => self.number.into(),
            // To Redis, a negative number for an unsigned field is too large.
            (false, false) => self.number.cast_unsigned().into(),
        };
        let values = field.values();
        match self.overflow {
            Overflow::Wrap => Some(field.wrap(exact)),
            Overflow::Saturate => Some(exact.clamp(values.start, values.end - 1) as i64),
            Overflow::Fail => values.contains(&exact).then_some(exact as i64),
        }
    }
}
