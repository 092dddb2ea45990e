//! What the spelling of a value says.

use bstr::ByteSlice;

use super::name::{has_word_of, is_lock_word, is_word_byte, lowercase_words, split_words};
use super::words;
use crate::audit::event::TokenKind;

const JAVA: &[u8] = b"\xac\xed\x00\x05";
/// A run of letters, digits and dashes this long, with a digit in it, is an id.
const ID_BYTES_MIN: usize = 16;
/// A longer value is content, such as a compressed page.
const TOKEN_BYTES_MAX: usize = 256;
/// From 2001 to 2096.
const UNIX_SECONDS: std::ops::Range<f64> = 1e9..4e9;

/// A string without what a serializer put around it: JSON's, Java's, Python's, PHP's or Ruby's.
/// Their `true` and their small numbers come out as `1`.
#[inline]
pub fn unwrapped(value: &[u8]) -> &[u8] {
    match value {
        [b'"', text @ .., b'"'] => text,
        // cachelib, under Flask's caches, marks a pickle so.
        [b'!', 0x80, .., b'.'] => deserialized(&value[1..]).unwrap_or(&value[1..]),
        [0xac | 0x80 | 0x04, ..] | [_, b':', .., b';'] | [b'I' | b'V' | b'S', .., b'\n', b'.'] => {
            deserialized(value).unwrap_or(value)
        }
        _ => value,
    }
}

#[cold]
fn deserialized(value: &[u8]) -> Option<&[u8]> {
    if let Some(object) = value.strip_prefix(JAVA) {
        let is_boxed = object.contains_str("java.lang.") && !object.contains_str("java.util.");
        return match object {
            [b't', _, _, text @ ..] => Some(text),
            [.., b'x', b'p', 0 | 1] | [.., 0, 0, 0, _] if is_boxed => Some(b"1"),
            _ => None,
        };
    }
    match value {
        [0x80, 4 | 5, 0x95, _, _, 0, 0, 0, 0, 0, 0, pickled @ .., b'.']
        | [0x80, 2..=5, pickled @ .., b'.'] => match pickled {
            [0x8c | b'C' | b'U', _, text @ .., 0x94] => Some(text),
            [b'X', _, _, 0, 0, text @ .., b'q', _] | [b'C' | b'U', _, text @ .., b'q', _] => {
                Some(text)
            }
            [0x88] | [b'K', _] => Some(b"1"),
            _ => None,
        },
        [b'I' | b'V' | b'S', pickled @ .., b'.'] => pickled.lines().next(),
        [b'i' | b'b', b':', number @ .., b';'] => Some(number),
        [b's', b':', rest @ .., b'"', b';'] => Some(rest.split_once_str("\"")?.1),
        [4, 8, b'T'] | [4, 8, b'i', _] => Some(b"1"),
        [4, 8, b'I', b'"', _, text @ .., 6, b':', 6, b'E', _] => Some(text),
        _ => None,
    }
}

/// Whether a value is spelt as UUIDs, hashes and Base64 are.
pub fn is_spelt_as_token(value: &[u8]) -> bool {
    unwrapped(value).iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_:.+/=@#".contains(byte))
}

#[inline]
pub fn token_kind(value: &[u8]) -> TokenKind {
    let value = unwrapped(value);
    match value {
        [] => TokenKind::Constant,
        [b'{' | b'[' | b'<', ..] | [b'h', b't', b't', b'p', b':' | b's', b'/' | b':', ..] => {
            TokenKind::Payload
        }
        [0x80, 2..=5, .., b'.'] | [0xac, 0xed, 0, 5, ..] => kind_of_object(value),
        _ if value.len() >= 16 && value.find_byte(b' ').is_some() => kind_of_phrase(value),
        _ if value.len() > TOKEN_BYTES_MAX => TokenKind::Payload,
        _ if value.len() >= 20 => TokenKind::Random,
        _ => kind_of_short(value),
    }
}

#[cold]
fn kind_of_object(value: &[u8]) -> TokenKind {
    match value {
        _ if value.len() < 128 && value.contains_str("UUID") => TokenKind::Random,
        _ if value.len() < 128 && value.contains_str("java.lang.") => TokenKind::Label,
        _ => TokenKind::Payload,
    }
}

/// A few words with an id or a date in them are a token. More are prose.
#[cold]
fn kind_of_phrase(value: &[u8]) -> TokenKind {
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_short = value.fields().count() <= 8;
    match value {
        _ if is_short && (digits >= 12 || ids(value).next().is_some()) => TokenKind::Random,
        _ => TokenKind::Payload,
    }
}

#[inline(never)]
fn kind_of_short(value: &[u8]) -> TokenKind {
    let count = |test: fn(&u8) -> bool| value.iter().filter(|byte| test(byte)).count();
    let digits = count(u8::is_ascii_digit);
    let is_number = digits == value.len();
    let is_mixed = || count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) >= 5;
    match value {
        _ if value.len() >= 16 && (digits > 0 || is_mixed()) => TokenKind::Random,
        _ if is_number && value.len() <= 3 => TokenKind::SmallNumber,
        _ if b"123456789".starts_with(value) => TokenKind::SmallNumber,
        _ if is_number && value.iter().all(|digit| *digit == value[0]) => TokenKind::SmallNumber,
        _ if digits >= 10 && is_time(value) => TokenKind::Timestamp,
        _ if digits > 0 => TokenKind::Label,
        _ if split_words(value).all(|word| has_word_of(words::CONSTANT, word)) => {
            TokenKind::Constant
        }
        _ => TokenKind::Label,
    }
}

/// A Unix time in seconds or milliseconds, as milliseconds.
fn timestamp_ms(value: &[u8]) -> Option<i64> {
    let number: f64 = unwrapped(value).to_str().ok()?.parse().ok()?;
    let seconds = [number, number / 1000.0].into_iter().find(|at| UNIX_SECONDS.contains(at))?;
    Some((seconds * 1000.0) as i64)
}

/// A time with microseconds is one too, though as a token it is as good as random.
pub fn is_time(value: &[u8]) -> bool {
    timestamp_ms(value).is_some()
}

/// Whether a token is a time after its take, by more than two clocks differ.
pub fn is_deadline(token: &[u8], taken_ms: i64) -> bool {
    const CLOCK_SKEW_MS_MAX: i64 = 50;
    timestamp_ms(token).is_some_and(|ms| ms > taken_ms + CLOCK_SKEW_MS_MAX)
}

/// Whether others may take a lock over by the time in its token. Beside a lease in Redis, the
/// time of the take to the microsecond is only there to be unique.
pub fn may_be_lease(token: &[u8], taken_ms: i64, has_expiry: bool) -> bool {
    token_kind(token) == TokenKind::Timestamp
        || (is_time(token) && (!has_expiry || is_deadline(token, taken_ms)))
}

fn ids(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let runs = value.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-');
    runs.filter(|run| run.len() >= ID_BYTES_MIN && run.iter().any(u8::is_ascii_digit))
}

/// Whether two values have a random id in common, as one holder's do when it rewrites a count.
pub fn share_an_id(value: &[u8], other: &[u8]) -> bool {
    ids(value).any(|id| other.contains_str(id))
}

/// Whether the value is the key, or the key without a prefix: the word `lock`, or a client's own.
#[inline]
pub fn repeats_key(value: &[u8], key: &[u8]) -> bool {
    let value = unwrapped(value);
    unwrapped(key).strip_suffix(value).is_some_and(|prefix| is_only_prefixed(prefix, value))
}

#[cold]
fn is_only_prefixed(prefix: &[u8], value: &[u8]) -> bool {
    let Some(last) = prefix.last() else { return true };
    let (prefix_words, value_words) = (lowercase_words(prefix), lowercase_words(value));
    !is_word_byte(*last)
        && value.len() >= 4
        && prefix_words.last().into_iter().chain(&value_words).any(|word| is_lock_word(word))
        && !value.iter().all(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_through_their_serializers() {
        let java_integer = b"\xac\xed\x00\x05sr\x00\x11java.lang.Integer\x12\xe2\xa0\xa4\xf7\x81\x878\x02\x00\x01I\x00\x05valuexr\x00\x10java.lang.Number\x86\xac\x95\x1d\x0b\x94\xe0\x8b\x02\x00\x00xp\x00\x00\x00\x01";
        let java_true = b"\xac\xed\x00\x05sr\x00\x11java.lang.Boolean\xcd r\x80\xd5\x9c\xfa\xee\x02\x00\x01Z\x00\x05valuexp\x01";
        let cases: [(&[u8], TokenKind); 20] = [
            (java_integer, TokenKind::SmallNumber),
            (java_true, TokenKind::SmallNumber),
            (b"\xac\xed\x00\x05t\x00\x06locked", TokenKind::Constant),
            (b"\x80\x05\x95\x0a\0\0\0\0\0\0\0\x8c\x06locked\x94.", TokenKind::Constant),
            (b"\x80\x03X\x04\0\0\0trueq\0.", TokenKind::Constant),
            (b"\x80\x05\x88.", TokenKind::SmallNumber),
            (b"Vlocked\np0\n.", TokenKind::Constant),
            (b"\x80\x04\x95\x0a\0\0\0\0\0\0\0}\x94\x8c\x01a\x94K\x01s.", TokenKind::Payload),
            (b"!\x80\x05\x95\x0a\0\0\0\0\0\0\0\x8c\x06locked\x94.", TokenKind::Constant),
            (b"!\x80\x04\x95\x0a\0\0\0\0\0\0\0}\x94\x8c\x01a\x94K\x01s.", TokenKind::Payload),
            (&[0x9c; 300], TokenKind::Payload),
            (b"s:6:\"locked\";", TokenKind::Constant),
            (b"b:1;", TokenKind::SmallNumber),
            (b"\x04\x08I\"\x0blocked\x06:\x06ET", TokenKind::Constant),
            (b"2021-01-31 10:15:02 +0000-725808", TokenKind::Random),
            (b"host-a 5f0c1b9e-41d7-4c1a", TokenKind::Random),
            (b"a fine red widget, at 12 dollars", TokenKind::Payload),
            (b"VPqzPptEJQzhkPke", TokenKind::Random),
            (b"1798364130001", TokenKind::Timestamp),
            (b"worker-3", TokenKind::Label),
        ];
        for (value, expected) in cases {
            assert_eq!(token_kind(value), expected, "{}", value.as_bstr());
        }
    }
}
