//! Reading the kinds of argument that many commands take.

use super::dispatch::Call;
use super::error::Error;
use crate::resp::{parse_double, parse_integer};

/// Whether `arg` is this option, in any letter case.
#[inline]
pub fn is(arg: &[u8], option: &str) -> bool {
    arg.eq_ignore_ascii_case(option.as_bytes())
}

/// What `arg` stands for among these options.
#[inline]
pub fn choose<T: Copy>(arg: &[u8], options: &[(&str, T)]) -> Option<T> {
    options.iter().find(|(option, _)| is(arg, option)).map(|(_, meaning)| *meaning)
}

#[inline]
pub fn integer(arg: &[u8]) -> Result<i64, Error> {
    parse_integer(arg).ok_or(Error::NOT_INTEGER)
}

pub fn double(arg: &[u8]) -> Result<f64, Error> {
    parse_double(arg).ok_or(Error::NOT_FLOAT)
}

/// An integer that Redis keeps in 32 bits.
pub fn small_integer(arg: &[u8]) -> Result<i32, Error> {
    let range = "ERR value is out of range, value must between -2147483648 and 2147483647";
    integer(arg)?.try_into().map_err(|_| Error::new(range))
}

pub fn database(call: &Call, number: i32) -> Result<usize, Error> {
    let count = if call.in_cluster() { 1 } else { call.session.config.databases };
    usize::try_from(number)
        .ok()
        .filter(|db| *db < count)
        .ok_or(Error::new("ERR DB index is out of range"))
}

/// A blocking command's time-out in seconds, as a deadline; 0 is none.
pub fn timeout(call: &Call, arg: &[u8]) -> Result<Option<i64>, Error> {
    let seconds =
        parse_double(arg).ok_or(Error::new("ERR timeout is not a float or out of range"))?;
    // Whole milliseconds must not round up because their seconds have no exact double.
    let ms = (seconds * 1000.0 * (1.0 - 2.0 * f64::EPSILON)).ceil();
    deadline_after(call, ms as i64)
}

/// The same, from milliseconds.
pub fn timeout_ms(call: &Call, arg: &[u8]) -> Result<Option<i64>, Error> {
    let ms =
        parse_integer(arg).ok_or(Error::new("ERR timeout is not an integer or out of range"))?;
    deadline_after(call, ms)
}

fn deadline_after(call: &Call, ms: i64) -> Result<Option<i64>, Error> {
    match ms {
        ..0 => Err(Error::new("ERR timeout is negative")),
        0 => Ok(None),
        _ => call
            .keys
            .now
            .ms
            .checked_add(ms)
            .map(Some)
            .ok_or(Error::new("ERR timeout is out of range")),
    }
}

/// The `ASYNC` or `SYNC` that a flush may end with. They are the same here: the keys go at once,
/// and much memory is freed afterwards.
pub fn is_flush_mode(rest: &[&[u8]]) -> bool {
    match rest {
        [] => true,
        [mode] => is(mode, "async") || is(mode, "sync"),
        _ => false,
    }
}
