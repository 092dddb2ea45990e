//! `INCREX`: a counter with bounds and a lease, as rate limiters want.

use super::float::LongDouble;
use crate::command::handlers::key::expiry;
use crate::command::handlers::prelude::*;
use crate::resp::{Reply, parse_integer};

register!(Group::String, COMMANDS);

const COMMANDS: &[Command] =
    &[Command::new("increx", -2, Flags::GROW_FAST, Keys::FIRST, increx).effect(KeyEffect::Update).doc(
        "key [BYINT increment | BYFLOAT increment] [SATURATE] [LBOUND least] [UBOUND most] \
         [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | PERSIST] [ENX]",
        "Adds to a number within bounds, and changes its lease.",
    )];

const UNITS: &[(&str, TimeUnit)] = &[
    ("ex", TimeUnit::Seconds),
    ("px", TimeUnit::Milliseconds),
    ("exat", TimeUnit::UnixSeconds),
    ("pxat", TimeUnit::UnixMilliseconds),
];

#[derive(Default)]
struct Options<'a> {
    by_int: Option<&'a [u8]>,
    by_float: Option<&'a [u8]>,
    least: Option<&'a [u8]>,
    most: Option<&'a [u8]>,
    lease: Option<(TimeUnit, &'a [u8])>,
    saturate: bool,
    persist: bool,
    only_if_unleased: bool,
}

impl<'a> Options<'a> {
    fn parse(words: &[&'a [u8]]) -> Result<Self, Error> {
        let (mut options, mut words) = (Self::default(), words.iter().copied());
        while let Some(word) = words.next() {
            let mut operand = || words.next().ok_or(Error::SYNTAX);
            let repeated = match &*word.to_ascii_lowercase() {
                b"byint" => options.by_int.replace(operand()?).is_some(),
                b"byfloat" => options.by_float.replace(operand()?).is_some(),
                b"lbound" => options.least.replace(operand()?).is_some(),
                b"ubound" => options.most.replace(operand()?).is_some(),
                b"saturate" => std::mem::replace(&mut options.saturate, true),
                b"persist" => std::mem::replace(&mut options.persist, true),
                b"enx" => std::mem::replace(&mut options.only_if_unleased, true),
                _ => {
                    let unit = args::choose(word, UNITS).ok_or(Error::SYNTAX)?;
                    options.lease.replace((unit, operand()?)).is_some()
                }
            };
            if repeated {
                return Err(Error::SYNTAX);
            }
        }
        let clashes = options.by_int.and(options.by_float).is_some()
            || options.persist && (options.lease.is_some() || options.only_if_unleased);
        if clashes { Err(Error::SYNTAX) } else { Ok(options) }
    }
}

trait Number: Copy + PartialOrd {
    const ZERO: Self;
    const EVENT: &str;
    /// Ends the error for an option that does not parse.
    const KIND: &str;
    fn range() -> (Self, Self);
    fn read(text: &[u8]) -> Result<Self, Error>;
    fn plus(self, other: Self) -> Option<Self>;
    fn minus(self, other: Self) -> Option<Self>;
    fn text(self) -> String;
    fn write(self, reply: &mut Reply);
}

impl Number for i64 {
    const ZERO: Self = 0;
    const EVENT: &str = "incrby";
    const KIND: &str = "an integer or out of range";

    fn range() -> (Self, Self) {
        (Self::MIN, Self::MAX)
    }

    fn read(text: &[u8]) -> Result<Self, Error> {
        parse_integer(text).ok_or(Error::NOT_INTEGER)
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    fn text(self) -> String {
        self.to_string()
    }

    fn write(self, reply: &mut Reply) {
        reply.integer(self);
    }
}

impl Number for LongDouble {
    const ZERO: Self = Self::ZERO;
    const EVENT: &str = "incrbyfloat";
    const KIND: &str = "a valid float";

    fn range() -> (Self, Self) {
        (Self::largest().negated(), Self::largest())
    }

    fn read(text: &[u8]) -> Result<Self, Error> {
        Self::argument(text)
    }

    fn plus(self, other: Self) -> Option<Self> {
        self.finite_sum(other)
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.finite_sum(other.negated())
    }

    fn text(self) -> String {
        self.to_text()
    }

    fn write(self, reply: &mut Reply) {
        reply.double_text(self.to_text().as_bytes());
    }
}

fn increx(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let options = Options::parse(&args[2..])?;
    match options.by_float {
        Some(text) => match option::<LongDouble>("Increment", text)? {
            step if step.is_finite() => add(call, args[1], step, &options),
            _ => Err(Error::new("ERR BYFLOAT increment cannot be Infinity")),
        },
        None => {
            let step = options.by_int.map_or(Ok(1i64), |text| option("Increment", text))?;
            add(call, args[1], step, &options)
        }
    }
}

fn option<N: Number>(name: &str, text: &[u8]) -> Result<N, Error> {
    N::read(text).map_err(|_| format!("ERR {name} is not {}", N::KIND).into())
}

fn add<N: Number>(call: &mut Call, key: &[u8], step: N, options: &Options<'_>) -> CommandResult {
    let least = options.least.map_or(Ok(N::range().0), |text| option("LBOUND", text))?;
    let most = options.most.map_or(Ok(N::range().1), |text| option("UBOUND", text))?;
    if least > most {
        return Err(Error::new("ERR LBOUND can't be greater than UBOUND"));
    }
    if options.only_if_unleased && options.lease.is_none() {
        return Err(Error::new("ERR ENX flag requires an expiration"));
    }
    let deadline_ms =
        options.lease.map(|(unit, amount)| unit.positive_deadline(call, amount)).transpose()?;
    let current = call.keys.string(key)?.map_or(Ok(N::ZERO), N::read)?;
    let (result, allowed) = match current.plus(step) {
        Some(sum) if least <= sum && sum <= most => (sum, true),
        _ if !options.saturate => (current, false),
        Some(sum) => (if sum < least { least } else { most }, true),
        None => (if step < N::ZERO { least } else { most }, true),
    };
    let applied =
        result.minus(current).ok_or(Error::new("ERR applied increment would overflow"))?;
    call.reply.array(2);
    result.write(call.reply);
    applied.write(call.reply);
    if !allowed {
        return Ok(());
    }
    let keeps_lease = options.only_if_unleased && call.keys.deadline_ms(key).flatten().is_some();
    let deadline_ms = deadline_ms.filter(|_| !keeps_lease);
    if deadline_ms.is_none_or(|deadline_ms| deadline_ms > call.keys.now.ms) {
        call.keys.update_string(key, result.text().as_bytes(), N::EVENT);
    }
    if let Some(deadline_ms) = deadline_ms {
        expiry::renew(call, key, deadline_ms);
    } else if options.persist {
        expiry::clear_lease(call, key);
    }
    Ok(())
}
