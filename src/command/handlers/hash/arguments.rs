//! The arguments of the commands that take `FIELDS numfields field ...`.

use crate::command::handlers::key::expiry::Conditions;
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::at_least;
use crate::store::Lease;
use crate::store::collection::FIELD_DEADLINE_MS_MAX;

type Words<'a> = &'a [&'a [u8]];

const TOO_FEW: Error = Error::new("ERR wrong number of arguments");
const FIELDS_TWICE: Error = Error::new("ERR FIELDS keyword specified multiple times");
const NO_FIELDS: Error = Error::new("ERR missing FIELDS argument");
const UNITS: &[(&str, TimeUnit)] = &[
    ("ex", TimeUnit::Seconds),
    ("px", TimeUnit::Milliseconds),
    ("exat", TimeUnit::UnixSeconds),
    ("pxat", TimeUnit::UnixMilliseconds),
];

/// For a command that has nothing else after its key.
pub fn only_fields<'a>(args: Words<'a>) -> Result<Words<'a>, Error> {
    if !args::is(args[2], "fields") {
        let text = "ERR Mandatory argument FIELDS is missing or not at the right position";
        return Err(Error::new(text));
    }
    let fields = &args[4..];
    if at_least(1, args[3], "ERR Number of fields must be a positive integer")? != fields.len() {
        return Err(Error::new("ERR The `numfields` parameter must match the number of arguments"));
    }
    Ok(fields)
}

/// It may have passed already.
pub fn deadline(call: &Call, unit: TimeUnit, amount: &[u8]) -> Result<i64, Error> {
    match args::integer(amount)? {
        ..0 => Err(Error::new("ERR invalid expire time, must be >= 0")),
        amount => match unit.deadline(call, amount)? {
            deadline_ms @ ..=FIELD_DEADLINE_MS_MAX => Ok(deadline_ms),
            _ => Err(Error::bad_expiry(call.row.name)),
        },
    }
}

/// What follows the time in `HEXPIRE` and its kin, in any order.
pub fn fields_and_condition<'a>(mut rest: Words<'a>) -> Result<(Words<'a>, Conditions), Error> {
    let (mut fields, mut conditions) = (None, Conditions::default());
    while let Some(&word) = rest.split_off_first() {
        if !args::is(word, "fields") {
            conditions.add(word).ok_or_else(|| unknown(word))?;
        } else if fields.is_some() {
            return Err(FIELDS_TWICE);
        } else if rest.len() < 2 {
            return Err(Error::new(
                "ERR FIELDS requires at least numfields and one field argument",
            ));
        } else {
            let complaint = "ERR Parameter `numFields` should be greater than 0";
            fields = Some(counted(&mut rest, 1, complaint)?);
        }
    }
    let fields = fields.ok_or(NO_FIELDS)?;
    if conditions.count() > 1 {
        return Err(Error::new("ERR Multiple condition flags specified"));
    }
    Ok((fields, conditions))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Get,
    Set,
}

/// What follows the key in `HGETEX` and `HSETEX`, in any order.
pub struct FieldOptions<'a> {
    /// The fields, each with its value for `HSETEX`.
    pub words: Words<'a>,
    /// `FXX` or `FNX`.
    pub must_exist: Option<bool>,
    /// Its deadline may have passed already.
    pub lease: Lease,
}

impl<'a> FieldOptions<'a> {
    pub fn parse(call: &Call, mut rest: Words<'a>, access: Access) -> Result<Self, Error> {
        let (width, by_default, option, by_option) = match access {
            Access::Get => (1, Lease::Keep, "PERSIST", Lease::None),
            Access::Set => (2, Lease::None, "KEEPTTL", Lease::Keep),
        };
        let (mut words, mut must_exist, mut lease) = (None, None, None);
        while let Some(&word) = rest.split_off_first() {
            let (is, unit) = (|name: &str| args::is(word, name), args::choose(word, UNITS));
            if is("fields") {
                if words.is_some() {
                    return Err(FIELDS_TWICE);
                }
                words = Some(counted(&mut rest, width, "ERR invalid number of fields")?);
            } else if lease.is_some() && (unit.is_some() || is(option)) {
                let options = format!("EX, PX, EXAT, PXAT or {option}");
                return Err(format!("ERR Only one of {options} arguments can be specified").into());
            } else if let Some(unit) = unit {
                let amount = rest.split_off_first().ok_or(Error::new("ERR missing expire time"))?;
                lease = Some(Lease::Until(deadline(call, unit, amount)?));
            } else if is(option) {
                lease = Some(by_option);
            } else if access == Access::Set && (is("fxx") || is("fnx")) {
                if must_exist.replace(is("fxx")).is_some() {
                    return Err(Error::new(
                        "ERR Only one of FXX or FNX arguments can be specified",
                    ));
                }
            } else {
                return Err(unknown(word));
            }
        }
        Ok(Self { words: words.ok_or(NO_FIELDS)?, must_exist, lease: lease.unwrap_or(by_default) })
    }
}

/// Takes a count from `rest`, and then `width` words for each.
fn counted<'a>(
    rest: &mut Words<'a>,
    width: usize,
    complaint: &'static str,
) -> Result<Words<'a>, Error> {
    let count = at_least(1, rest.split_off_first().ok_or(TOO_FEW)?, complaint)?;
    i32::try_from(count).map_err(|_| Error::new(complaint))?;
    rest.split_off(..count * width).ok_or(TOO_FEW)
}

fn unknown(word: &[u8]) -> Error {
    Error::quoting("ERR unknown argument: ", word, "")
}
