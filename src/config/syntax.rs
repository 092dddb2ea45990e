//! How each kind of value is read and written. Refusals are in the words of `CONFIG SET`'s errors.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;

use super::settings::{Config, KeyspaceEvents, OutputLimit};
use crate::resp::parse_integer;

pub type Refusal = Cow<'static, str>;

pub const INT_MAX: i64 = i32::MAX as i64;
pub const LONG_MAX: i64 = i64::MAX;

pub trait Syntax<T> {
    fn parse(&self, text: &[u8]) -> Result<T, Refusal>;
    fn print(&self, value: &T) -> Vec<u8>;
}

fn between<T: PartialOrd + Display>(value: T, min: T, max: T) -> Result<T, Refusal> {
    if value < min || value > max {
        return Err(format!("argument must be between {min} and {max} inclusive").into());
    }
    Ok(value)
}

/// From the first to the second, both included.
pub struct Integer(pub i64, pub i64);

impl<T: TryFrom<i64> + Display> Syntax<T> for Integer {
    fn parse(&self, text: &[u8]) -> Result<T, Refusal> {
        let value = parse_integer(text).ok_or("argument couldn't be parsed into an integer")?;
        T::try_from(between(value, self.0, self.1)?).map_err(|_| "argument is too large".into())
    }

    fn print(&self, value: &T) -> Vec<u8> {
        value.to_string().into()
    }
}

/// A duration of at most `max` units of `unit_ms`.
pub struct Time {
    pub unit_ms: u64,
    pub max: i64,
}

pub const SECONDS: Time = Time { unit_ms: 1000, max: INT_MAX };
pub const MILLISECONDS: Time = Time { unit_ms: 1, max: LONG_MAX };

impl Syntax<Duration> for Time {
    fn parse(&self, text: &[u8]) -> Result<Duration, Refusal> {
        let units: u64 = Integer(0, self.max).parse(text)?;
        Ok(Duration::from_millis(units * self.unit_ms))
    }

    fn print(&self, value: &Duration) -> Vec<u8> {
        (value.as_millis() / u128::from(self.unit_ms)).to_string().into()
    }
}

/// A number of bytes, such as `100mb`, that is at least this.
pub struct Size(pub usize);

impl Syntax<usize> for Size {
    fn parse(&self, text: &[u8]) -> Result<usize, Refusal> {
        let refusal = || Refusal::from("argument must be a memory value");
        let (digits, unit) = text.split_at(text.iter().take_while(|c| c.is_ascii_digit()).count());
        let unit: usize = match unit.to_ascii_lowercase().as_slice() {
            b"" | b"b" => 1,
            b"k" => 1_000,
            b"m" => 1_000_000,
            b"g" => 1_000_000_000,
            b"kb" => 1 << 10,
            b"mb" => 1 << 20,
            b"gb" => 1 << 30,
            _ => return Err(refusal()),
        };
        let count = digits.iter().try_fold(0usize, |count, digit| {
            count.checked_mul(10)?.checked_add(usize::from(digit - b'0'))
        });
        let bytes = count.and_then(|count| count.checked_mul(unit)).ok_or_else(refusal)?;
        between(bytes, self.0, if self.0 == 0 { usize::MAX } else { isize::MAX as usize })
    }

    fn print(&self, value: &usize) -> Vec<u8> {
        value.to_string().into()
    }
}

pub struct YesNo;

impl Syntax<bool> for YesNo {
    fn parse(&self, text: &[u8]) -> Result<bool, Refusal> {
        let choice = Choice(&[("yes", true), ("no", false)]).parse(text);
        choice.map_err(|_| "argument must be 'yes' or 'no'".into())
    }

    fn print(&self, value: &bool) -> Vec<u8> {
        if *value { "yes" } else { "no" }.into()
    }
}

pub struct Choice<'a, T>(pub &'a [(&'static str, T)]);

impl<T: Copy + PartialEq> Syntax<T> for Choice<'_, T> {
    fn parse(&self, text: &[u8]) -> Result<T, Refusal> {
        let found = self.0.iter().find(|(name, _)| text.eq_ignore_ascii_case(name.as_bytes()));
        found.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<_> = self.0.iter().map(|(name, _)| *name).collect();
            format!("argument(s) must be one of the following: {}", names.join(", ")).into()
        })
    }

    fn print(&self, value: &T) -> Vec<u8> {
        self.0.iter().find(|(_, known)| known == value).map_or("", |(name, _)| name).into()
    }
}

/// A file's permissions.
pub struct Octal;

impl Syntax<u32> for Octal {
    fn parse(&self, text: &[u8]) -> Result<u32, Refusal> {
        let mode = str::from_utf8(text).ok().and_then(|text| u32::from_str_radix(text, 8).ok());
        mode.filter(|mode| *mode <= 0o777).ok_or("argument must be octal, from 0 to 777".into())
    }

    fn print(&self, value: &u32) -> Vec<u8> {
        format!("{value:o}").into()
    }
}

pub struct Text;

impl Syntax<Vec<u8>> for Text {
    fn parse(&self, text: &[u8]) -> Result<Vec<u8>, Refusal> {
        Ok(text.to_vec())
    }

    fn print(&self, value: &Vec<u8>) -> Vec<u8> {
        value.clone()
    }
}

impl Syntax<PathBuf> for Text {
    fn parse(&self, text: &[u8]) -> Result<PathBuf, Refusal> {
        // On Unix any bytes are a path.
        Ok(text.to_path().map_err(|_| "it must be UTF-8")?.into())
    }

    fn print(&self, value: &PathBuf) -> Vec<u8> {
        value.as_os_str().as_encoded_bytes().to_vec()
    }
}

/// One word that can stand in a reply or a log as it is.
pub struct Word;

impl Syntax<String> for Word {
    fn parse(&self, text: &[u8]) -> Result<String, Refusal> {
        let plain = |word: &&str| !word.contains(|c: char| c.is_whitespace() || c.is_control());
        let word = str::from_utf8(text).ok().filter(plain);
        word.map(String::from).ok_or("argument must be one word of printable text".into())
    }

    fn print(&self, value: &String) -> Vec<u8> {
        value.as_bytes().to_vec()
    }
}

/// Empty for none.
pub struct Optional<S>(pub S);

impl<T, S: Syntax<T>> Syntax<Option<T>> for Optional<S> {
    fn parse(&self, text: &[u8]) -> Result<Option<T>, Refusal> {
        (!text.is_empty()).then(|| self.0.parse(text)).transpose()
    }

    fn print(&self, value: &Option<T>) -> Vec<u8> {
        value.as_ref().map_or_else(Vec::new, |value| self.0.print(value))
    }
}

pub struct EventLetters;

impl EventLetters {
    /// In the order that Redis prints them: classes, then from `K` on the channels.
    const LETTERS: [(u8, KeyspaceEvents); 21] = [
        (b'g', KeyspaceEvents::GENERIC),
        (b'$', KeyspaceEvents::STRING),
        (b'l', KeyspaceEvents::LIST),
        (b's', KeyspaceEvents::SET),
        (b'h', KeyspaceEvents::HASH),
        (b'z', KeyspaceEvents::ZSET),
        (b'x', KeyspaceEvents::EXPIRED),
        (b'e', KeyspaceEvents::EVICTED),
        (b't', KeyspaceEvents::STREAM),
        (b'd', KeyspaceEvents::MODULE),
        (b'a', KeyspaceEvents::ARRAY),
        (b'n', KeyspaceEvents::NEW),
        (b'o', KeyspaceEvents::OVERWRITTEN),
        (b'c', KeyspaceEvents::TYPE_CHANGED),
        (b'K', KeyspaceEvents::KEYSPACE),
        (b'E', KeyspaceEvents::KEYEVENT),
        (b'm', KeyspaceEvents::KEY_MISS),
        (b'S', KeyspaceEvents::SUBKEYSPACE),
        (b'T', KeyspaceEvents::SUBKEYEVENT),
        (b'I', KeyspaceEvents::SUBKEYSPACE_ITEM),
        (b'V', KeyspaceEvents::SUBKEYSPACE_EVENT),
    ];
    const MEANT_BY_A: &[u8] = b"g$lshzxetda";
    /// Beside `A`, Redis leaves these out when it prints, though they stay in force.
    const HIDDEN_BY_A: &[u8] = b"noc";
}

impl Syntax<KeyspaceEvents> for EventLetters {
    fn parse(&self, text: &[u8]) -> Result<KeyspaceEvents, Refusal> {
        let events = text.iter().map(|letter| match letter {
            b'A' => self.parse(Self::MEANT_BY_A),
            _ => (Self::LETTERS.iter().find(|(known, _)| known == letter))
                .map(|(_, event)| *event)
                .ok_or("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.".into()),
        });
        events.collect()
    }

    fn print(&self, value: &KeyspaceEvents) -> Vec<u8> {
        let set = Self::LETTERS.iter().filter(|(_, event)| value.contains(*event));
        let letters: Vec<u8> = set.map(|(letter, _)| *letter).collect();
        let Some(rest) = letters.strip_prefix(Self::MEANT_BY_A) else { return letters };
        let shown = rest.iter().filter(|letter| !Self::HIDDEN_BY_A.contains(letter));
        b"A".iter().chain(shown).copied().collect()
    }
}

pub fn parse_output_limits(config: &mut Config, words: &[&[u8]]) -> Result<(), Refusal> {
    let (groups, []) = words.as_chunks::<4>() else {
        return Err("Wrong number of arguments in buffer limit configuration.".into());
    };
    for [class, hard, soft, period] in groups {
        let limit = match class.to_ascii_lowercase().as_slice() {
            b"normal" => &mut config.normal_output,
            b"slave" | b"replica" => &mut config.replica_output,
            b"pubsub" => &mut config.subscriber_output,
            _ => return Err("Invalid client class specified in buffer limit configuration.".into()),
        };
        let (Ok(hard_bytes), Ok(soft_bytes), Ok(soft_period)) =
            (Size(0).parse(hard), Size(0).parse(soft), SECONDS.parse(period))
        else {
            return Err(
                "Error in hard, soft or soft_seconds setting in buffer limit configuration.".into(),
            );
        };
        *limit = OutputLimit { hard_bytes, soft_bytes, soft_period };
    }
    Ok(())
}

pub fn print_output_limits(config: &Config) -> Vec<u8> {
    let classes = [
        ("normal", config.normal_output),
        ("slave", config.replica_output),
        ("pubsub", config.subscriber_output),
    ];
    let groups = classes.map(|(class, OutputLimit { hard_bytes, soft_bytes, soft_period })| {
        format!("{class} {hard_bytes} {soft_bytes} {}", soft_period.as_secs())
    });
    groups.join(" ").into()
}

/// The syntax of a directive whose value is only read back.
pub enum Form {
    Flag,
    Number(i64, i64),
    Memory(usize),
    MemoryOrPercent,
    /// The words allowed, separated by spaces.
    OneOf(&'static str),
    SavePoints,
    Anything,
}

impl Form {
    /// The value as `CONFIG GET` prints it.
    pub fn normalize(&self, words: &[&[u8]]) -> Result<Vec<u8>, Refusal> {
        fn reprint<T>(syntax: impl Syntax<T>, text: &[u8]) -> Result<Vec<u8>, Refusal> {
            syntax.parse(text).map(|value| syntax.print(&value))
        }
        let text = words.join(&b' ');
        match *self {
            Self::Flag => reprint(YesNo, &text),
            Self::Number(min, max) => reprint::<i64>(Integer(min, max), &text),
            Self::Memory(min) => reprint(Size(min), &text),
            Self::MemoryOrPercent => match text.strip_suffix(b"%").and_then(parse_integer) {
                Some(0..=100) => Ok(text),
                Some(101..) => Err("percentage argument must be less or equal to 100".into()),
                _ => reprint(Size(0), &text)
                    .map_err(|_| "argument must be a memory or percent value".into()),
            },
            Self::OneOf(names) => {
                let names: Vec<_> = names.split(' ').map(|name| (name, name)).collect();
                let chosen = words.iter().map(|word| Choice(&names).parse(word));
                Ok(chosen.collect::<Result<Vec<_>, _>>()?.join(" ").into())
            }
            Self::SavePoints => {
                let valid = words.chunks(2).all(|point| {
                    matches!(point, [seconds, changes]
                        if parse_integer(seconds) >= Some(1) && parse_integer(changes) >= Some(0))
                });
                if valid { Ok(text) } else { Err("Invalid save parameters".into()) }
            }
            Self::Anything => Ok(text),
        }
    }
}
