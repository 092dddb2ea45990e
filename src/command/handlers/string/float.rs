//! `INCRBYFLOAT`, and the arithmetic that it shares with `HINCRBYFLOAT`.
//!
//! Redis adds in x86's 80-bit `long double`, so 0.1 + 0.2 prints as 0.3 there and must here.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::X87DoubleExtended;

use crate::command::handlers::prelude::*;
use crate::resp::parse_c_float;

register!(Group::String, COMMANDS);

const COMMANDS: &[Command] =
    &[Command::new("incrbyfloat", 3, Flags::GROW_FAST, Keys::FIRST, incrbyfloat)
        .effect(KeyEffect::Update)
        .doc("key increment", "Adds a decimal number.")];

/// Redis's limit, which leaves room for the 4,933 digits of the largest value.
const TEXT_BYTES_MAX: usize = 5 * 1024 - 1;
const DECIMALS: usize = 17;
const SIGNIFICAND_BITS: i32 = 64;

fn incrbyfloat(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let current = call.keys.string(args[1])?.map_or(Ok(LongDouble::ZERO), LongDouble::argument)?;
    let sum = current.add_to_text(LongDouble::argument(args[2])?)?;
    call.keys.update_string(args[1], sum.as_bytes(), "incrbyfloat");
    call.reply.bulk(sum);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct LongDouble(X87DoubleExtended);

impl LongDouble {
    pub const ZERO: Self = Self(X87DoubleExtended::ZERO);

    pub fn parse(text: &[u8]) -> Option<Self> {
        (text.len() <= TEXT_BYTES_MAX).then(|| parse_c_float(text)).flatten().map(Self)
    }

    pub fn argument(text: &[u8]) -> Result<Self, Error> {
        Self::parse(text).ok_or(Error::NOT_FLOAT)
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    /// The sum, as the text that is stored and answered.
    pub fn add_to_text(self, other: Self) -> Result<String, Error> {
        let sum = self.finite_sum(other).map(Self::to_text);
        sum.ok_or(Error::new("ERR increment would produce NaN or Infinity"))
    }

    pub fn finite_sum(self, other: Self) -> Option<Self> {
        Some(Self((self.0 + other.0).value)).filter(|sum| sum.is_finite())
    }

    pub fn largest() -> Self {
        Self(X87DoubleExtended::largest())
    }

    pub fn negated(self) -> Self {
        Self(-self.0)
    }

    /// For a finite number.
    pub fn to_text(self) -> String {
        format(self.0)
    }
}

/// Rounded to 17 decimals, with no exponent, trailing zeros or negative zero.
fn format(value: X87DoubleExtended) -> String {
    if value.is_zero() {
        return "0".into();
    }
    let fraction_bits = SIGNIFICAND_BITS - 1 - value.ilogb();
    if fraction_bits <= 0 {
        return format!("{value:TEXT_BYTES_MAX$.TEXT_BYTES_MAX$}");
    }
    // A significand times 10^17 is exact in 128 bits.
    let unit = 10u128.pow(DECIMALS as u32);
    let significand = value.abs().scalbn(fraction_bits).to_u128(128).value;
    let scaled = shift_to_nearest_even(significand * unit, fraction_bits.unsigned_abs());
    let sign = if value.is_negative() && scaled != 0 { "-" } else { "" };
    let text = format!("{sign}{}.{:0DECIMALS$}", scaled / unit, scaled % unit);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

fn shift_to_nearest_even(number: u128, bits: u32) -> u128 {
    let Some(quotient) = number.checked_shr(bits) else { return 0 };
    (number + (1 << (bits - 1)) - 1 + (quotient & 1)) >> bits
}
