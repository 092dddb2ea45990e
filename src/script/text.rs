//! How Redis spells a script's numbers and errors. No VM is involved.

use bstr::ByteSlice;
use smallvec::SmallVec;

use crate::resp::format_double;

/// The name under which scripts are compiled.
pub const CHUNK_NAME: &str = "@user_script";
pub const NO_ARGUMENTS: &str = "ERR Please specify at least one argument for this redis lib call";
pub const BAD_ARGUMENT: &str = "ERR Lua redis lib command arguments must be strings or integers";

pub type NumberText = SmallVec<[u8; 32]>;

pub fn sha1_hex(bytes: &[u8]) -> [u8; 40] {
    let digits = sha1_smol::Sha1::from(bytes).digest().to_string();
    digits.as_bytes().try_into().expect("a SHA-1 has 40 digits")
}

/// A number as an argument of `redis.call`.
pub fn command_argument(number: f64) -> NumberText {
    let whole = number as i64;
    if whole as f64 == number && whole.unsigned_abs() <= 1 << 62 {
        itoa::Buffer::new().format(whole).as_bytes().into()
    } else if number.is_nan() && number.is_sign_negative() {
        b"-nan"[..].into()
    } else {
        format_double(number).as_bytes().into()
    }
}

/// C's `%.<digits>g`. Lua's `tostring` and `..` use 14 digits.
pub fn format_general(number: f64, digits: usize) -> NumberText {
    let whole = number as i64;
    if whole != 0 && whole as f64 == number && whole.unsigned_abs().ilog10() < digits as u32 {
        return itoa::Buffer::new().format(whole).as_bytes().into();
    }
    let sign = if number.is_sign_negative() { "-" } else { "" };
    let scientific = format!("{:.*e}", digits - 1, number.abs());
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return format!("{sign}{}", scientific.to_ascii_lowercase()).as_bytes().into();
    };
    let exponent: i32 = exponent.parse().expect("`{:e}` writes a whole exponent");
    let (mantissa, suffix) = if (-4..digits as i32).contains(&exponent) {
        let decimals = (digits as i32 - 1 - exponent) as usize;
        (format!("{:.decimals$}", number.abs()), String::new())
    } else {
        (mantissa.into(), format!("e{exponent:+03}"))
    };
    let trimmed = match mantissa.contains('.') {
        true => mantissa.trim_end_matches('0').trim_end_matches('.'),
        false => &mantissa,
    };
    format!("{sign}{trimmed}{suffix}").as_bytes().into()
}

/// C's cast to a 64-bit integer as x86-64 does it, which is how a script's number is answered.
pub fn to_integer(number: f64) -> i64 {
    if number.abs() < -(i64::MIN as f64) { number as i64 } else { i64::MIN }
}

/// The `err` field for an error's text: a lone word is taken for a message, not for a code.
pub fn error_field(text: &[u8]) -> Vec<u8> {
    let (code, message) = text.split_once_str(" ").unwrap_or((b"ERR", text));
    [code, b" ", message.trim_with(|c| matches!(c, '\r' | '\n'))].concat()
}

/// An error that a script raised, with the place where it did. `chunk` is usually [`CHUNK_NAME`].
pub fn raised_error(text: &[u8], name: &[u8], chunk: &[u8], line: i32) -> Vec<u8> {
    let line = line.to_string();
    [until_nul(text), b" script: ", name, b", on ", chunk, b":", line.as_bytes(), b"."].concat()
}

/// Redis reads statuses and errors out of Lua as C strings.
pub fn until_nul(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}
