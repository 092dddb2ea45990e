//! One line of `MONITOR`: `1798364714.518529 [0 127.0.0.1:47472] "SET" "l" "t\n"`.

use crate::clock::LATEST_MS;

/// Says nothing of the line's text, which may hold data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    /// It is right as far as it goes.
    #[error("it is cut short, and only the last line may be")]
    CutShort,
    #[error("it does not start as MONITOR's lines do: 1798364714.518529 [0 127.0.0.1:47472]")]
    BadStart,
    #[error("its words are not quoted as MONITOR quotes them")]
    BadQuoting,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub micros: i64,
    pub db: usize,
    /// A client's address, or `lua`.
    pub source: &'a [u8],
    /// From the first quote on.
    quoted: &'a [u8],
}

impl<'a> Line<'a> {
    /// `None` for a blank line, and for the `OK` that answers `MONITOR`. RESP's `+` may lead.
    pub fn parse(text: &'a [u8]) -> Result<Option<Self>, LineError> {
        let text = text.trim_ascii();
        let mut rest = text.strip_prefix(b"+").unwrap_or(text);
        if text.is_empty() || rest == b"OK" {
            return Ok(None);
        }
        let seconds = take_number(&mut rest, 1..=12, b".")?;
        let fraction = take_number(&mut rest, 6..=6, b" [")?;
        let db = take_number(&mut rest, 1..=10, b" ")?;
        if seconds > LATEST_MS / 1000 {
            return Err(LineError::BadStart);
        }
        // An IPv6 address has a bracket of its own.
        let mut ends = memchr::memchr_iter(b']', rest);
        let end = ends.find(|at| rest[*at..].starts_with(b"] \"")).ok_or_else(|| {
            let has_words = memchr::memmem::find(rest, b"] ").is_some();
            if has_words { LineError::BadQuoting } else { LineError::CutShort }
        })?;
        let micros = seconds * 1_000_000 + fraction;
        Ok(Some(Self { micros, db: db as usize, source: &rest[..end], quoted: &rest[end + 2..] }))
    }

    pub fn is_in_script(&self) -> bool {
        self.source == b"lua"
    }

    /// Appends each word to `bytes`, and where it ends to `ends`. After an error, the whole words stay.
    pub fn unquote(&self, bytes: &mut Vec<u8>, ends: &mut Vec<u32>) -> Result<(), LineError> {
        let mut rest = self.quoted;
        loop {
            let start = bytes.len();
            rest = unquote_word(rest, bytes).inspect_err(|_| bytes.truncate(start))?;
            ends.push(bytes.len() as u32);
            rest = match rest {
                [] => return Ok(()),
                [b' ', next @ ..] => next,
                _ => return Err(LineError::BadQuoting),
            };
        }
    }
}

fn take_number(
    rest: &mut &[u8],
    lengths: std::ops::RangeInclusive<usize>,
    after: &[u8],
) -> Result<i64, LineError> {
    let length = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, tail) = rest.split_at(length);
    match tail.strip_prefix(after) {
        Some(next) if lengths.contains(&length) => *rest = next,
        None if after.starts_with(tail) && length <= *lengths.end() => {
            return Err(LineError::CutShort);
        }
        _ => return Err(LineError::BadStart),
    }
    Ok(digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
}

/// Gives what follows the closing quote.
fn unquote_word<'a>(quoted: &'a [u8], word: &mut Vec<u8>) -> Result<&'a [u8], LineError> {
    let mut rest = quoted.strip_prefix(b"\"").ok_or(LineError::BadQuoting)?;
    loop {
        let special = memchr::memchr2(b'"', b'\\', rest).ok_or(LineError::CutShort)?;
        word.extend_from_slice(&rest[..special]);
        let hex = |digit: &u8| char::from(*digit).to_digit(16).ok_or(LineError::BadQuoting);
        let byte;
        (byte, rest) = match &rest[special..] {
            [b'"', after @ ..] => return Ok(after),
            [_, b'x', high, low, after @ ..] => ((hex(high)? * 16 + hex(low)?) as u8, after),
            [_] | [_, b'x', ..] => return Err(LineError::CutShort),
            [_, same @ (b'"' | b'\\'), after @ ..] => (*same, after),
            [_, b'n', after @ ..] => (b'\n', after),
            [_, b'r', after @ ..] => (b'\r', after),
            [_, b't', after @ ..] => (b'\t', after),
            [_, b'a', after @ ..] => (7, after),
            [_, b'b', after @ ..] => (8, after),
            _ => return Err(LineError::BadQuoting),
        };
        word.push(byte);
    }
}
