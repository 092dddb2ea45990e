//! The options that commands share: conditions, leases and lists of fields. The command has
//! accepted them, so they are read with no checks.

use super::operation::{Expiry, SetCondition};
use crate::node::time_unit::TimeUnit;
use crate::resp::parse_integer;

pub fn expiry(unit: TimeUnit, amount: &[u8], now_ms: i64) -> Option<Expiry> {
    let span_ms = parse_integer(amount)?.saturating_mul(unit.step_ms());
    Some(Expiry::At(span_ms.saturating_add(unit.origin_ms(now_ms))))
}

pub fn score(word: &[u8]) -> Option<f64> {
    str::from_utf8(word.strip_prefix(b"(").unwrap_or(word)).ok()?.parse().ok()
}

pub struct Options<'a> {
    pub condition: SetCondition,
    /// The lease that is asked for. `None` if none is, and then `keeps_lease` says what becomes of the old.
    pub expiry: Option<Expiry>,
    pub keeps_lease: bool,
    pub gets: bool,
    /// What `IFEQ` compares with.
    pub expected: Option<&'a [u8]>,
    /// It writes only if the value differs, which says nothing of whose it is.
    pub if_different: bool,
    /// What follows `FIELDS numfields`.
    pub fields: &'a [&'a [u8]],
}

impl<'a> Options<'a> {
    /// `words_per_field` is 2 where each field comes with its value.
    #[inline]
    pub fn read(mut words: &'a [&'a [u8]], words_per_field: usize, now_ms: i64) -> Self {
        let mut options = Self {
            condition: SetCondition::Always,
            expiry: None,
            keeps_lease: false,
            gets: false,
            expected: None,
            if_different: false,
            fields: &[],
        };
        while let Some(word) = words.split_off_first() {
            let mut value = || words.split_off_first().copied().unwrap_or_default();
            let mut lease = |unit| expiry(unit, value(), now_ms);
            let letter = |at: usize| word.get(at).map_or(0, u8::to_ascii_lowercase);
            // No two of them have the same length and the same first and second-last letters.
            match (letter(0), letter(word.len().wrapping_sub(2)), word.len()) {
                (b'n' | b'f', b'n', 2 | 3) => options.condition = SetCondition::Absent,
                (b'x' | b'f', b'x', 2 | 3) => options.condition = SetCondition::Present,
                (b'p', _, 2) => options.expiry = lease(TimeUnit::Milliseconds),
                (b'e', _, 2) => options.expiry = lease(TimeUnit::Seconds),
                (b'p', _, 4) => options.expiry = lease(TimeUnit::UnixMilliseconds),
                (b'e', _, 4) => options.expiry = lease(TimeUnit::UnixSeconds),
                (b'p', _, _) => options.expiry = Some(Expiry::Never),
                (b'k', _, _) => options.keeps_lease = true,
                (b'g', _, 3) => options.gets = true,
                // `IFEQ` and `IFDEQ`; then `IFNE` and `IFDNE`.
                (b'i', b'e', length) => {
                    options.condition = SetCondition::Compared;
                    options.expected = Some(value()).filter(|_| length == 4);
                }
                (b'i', _, _) => (options.if_different, _) = (true, value()),
                (b'f', _, _) => {
                    let count = parse_integer(value()).unwrap_or(0).unsigned_abs() as usize;
                    let length = count.saturating_mul(words_per_field).min(words.len());
                    (options.fields, words) = words.split_at(length);
                }
                _ => {}
            }
        }
        options
    }

    /// The lease after a write that replaces the value.
    pub fn new_lease(&self) -> Option<Expiry> {
        self.expiry.or((!self.keeps_lease).then_some(Expiry::Never))
    }
}
