//! Numbers as Redis reads and writes them.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round, Status, StatusAnd};

/// Accepts only the spelling that Redis itself would print: no `+5`, `05`, `-0` or spaces.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [digit @ b'0'..=b'9'] => return Some((digit - b'0').into()),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if !matches!(digits, [b'1'..=b'9', ..]) || digits.len() > 19 {
        return None;
    }
    let mut magnitude = 0u64;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit - b'0');
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// Refuses NaN, and a number too large or too small for a double; `inf` itself is a number.
pub fn parse_double(text: &[u8]) -> Option<f64> {
    let Ok(value) = str::from_utf8(text).ok()?.parse::<f64>() else {
        return parse_c_float(text).map(to_f64);
    };
    let mut mantissa = text.iter().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
    let out_of_range =
        (value.is_infinite() || value == 0.0) && mantissa.any(|byte| matches!(byte, b'1'..=b'9'));
    (!value.is_nan() && !out_of_range).then_some(value)
}

/// An end of a range of scores. Here Redis takes all that `strtod` does but NaN: spaces in front,
/// nothing at all for 0, and numbers that round to zero or infinity.
pub fn parse_score_bound(text: &[u8]) -> Option<f64> {
    if text.is_empty() {
        return Some(0.0);
    }
    let text = str::from_utf8(text.trim_ascii_start()).ok()?;
    let value = text.parse().ok().or_else(|| Some(to_f64(read_c_float(text)?.value)))?;
    (!value.is_nan()).then_some(value)
}

/// As [`parse_double`], for a float of any width.
pub fn parse_c_float<F: Float>(text: &[u8]) -> Option<F> {
    let StatusAnd { status, value } = read_c_float::<F>(str::from_utf8(text).ok()?)?;
    let out_of_range = status != Status::OK && (value.is_infinite() || value.is_zero());
    (!out_of_range).then_some(value)
}

/// C's spellings of a float, hexadecimal ones among them, but not NaN.
fn read_c_float<F: Float>(text: &str) -> Option<StatusAnd<F>> {
    let text = text.to_ascii_lowercase();
    let read = |text: &str| F::from_str_r(text, Round::NearestTiesToEven).ok();
    match text.strip_prefix(['+', '-']).unwrap_or(&text) {
        "inf" | "infinity" => read(if text.starts_with('-') { "-inf" } else { "inf" }),
        hex if hex.starts_with("0x") && hex.contains('p') => read(&text),
        hex if hex.starts_with("0x") => read(&format!("{text}p0")),
        // The library is more lenient with decimals than C is; Rust's own grammar is C's.
        _ => text.parse::<f64>().ok().filter(|value| !value.is_nan()).and_then(|_| read(&text)),
    }
}

fn to_f64(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}

/// Whole numbers up to 2^62 in full, all others in the fewest digits that read back the same.
pub fn format_double(value: f64) -> String {
    if value.is_nan() {
        return "nan".into();
    }
    if value.is_infinite() || value == 0.0 {
        return value.to_string();
    }
    if value.fract() == 0.0 && value.abs() <= (1u64 << 62) as f64 {
        return (value as i64).to_string();
    }
    let scientific = format!("{value:e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("`{:e}` writes an exponent");
    let exponent: i32 = exponent.parse().expect("`{:e}` writes a whole exponent");
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    let last_digit_power = exponent - digits + 1;
    let plain = match last_digit_power {
        0.. => exponent < digits + 7,
        _ => last_digit_power > -7 || exponent.abs() < 4,
    };
    if plain { value.to_string() } else { format!("{mantissa}e{exponent:+}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_one_spelling() {
        for value in [0, 7, -7, i64::MAX, i64::MIN] {
            assert_eq!(parse_integer(value.to_string().as_bytes()), Some(value));
        }
        for text in ["", "-", "-0", "+5", "05", " 5", "5 ", "1.5", "9223372036854775808"] {
            assert_eq!(parse_integer(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn doubles_print_as_redis_prints_them() {
        for text in ["0.1", "-0", "inf", "-inf", "4102444805000", "1e+19", "1.5e-7", "0.000001"] {
            assert_eq!(format_double(parse_double(text.as_bytes()).unwrap()), text);
        }
        for text in ["", "nan", "1e999", "1e-999", " 1", "1x"] {
            assert_eq!(parse_double(text.as_bytes()), None, "{text:?}");
        }
    }

    #[test]
    fn doubles_are_read_as_c_reads_them() {
        for (text, value) in [("0x10", 16.0), ("-0X1.8P1", -3.0), ("0x.8", 0.5), ("5.", 5.0)] {
            assert_eq!(parse_double(text.as_bytes()), Some(value), "{text:?}");
        }
        for text in ["0x", "0x1p", "0x1p9999", "1e", "--1"] {
            assert_eq!(parse_double(text.as_bytes()), None, "{text:?}");
        }
        for (text, value) in [("", 0.0), (" 1", 1.0), ("1e999", f64::INFINITY), ("0x10", 16.0)] {
            assert_eq!(parse_score_bound(text.as_bytes()), Some(value), "{text:?}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn the_wide_reader_agrees_with_the_fast_one(
            text in "[+-]?(0x)?[0-9]{0,20}\\.?[0-9]{0,20}([ep][+-]?([0-9]{0,3}|[0-9]{9,12}))?"
        ) {
            let text = text.as_bytes();
            assert_eq!(parse_c_float(text).map(to_f64), parse_double(text));
        }
    }
}
