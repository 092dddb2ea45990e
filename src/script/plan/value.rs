//! Lua values as a plan holds them: small copies that point into buffers kept from run to run.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Nil,
    Boolean(bool),
    Number(f64),
    Text(Text),
    /// A table whose keys are 1 to n, by its place among the run's lists.
    List(u32),
    /// The table `{ok = ...}`, with a made text. No two share a span, so that is its identity.
    Status(Span),
    Given(Words),
}

/// What the caller gave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Words {
    Keys,
    Argv,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Text {
    Constant(u32),
    Given(Words, u32),
    Held(Buffer, Span),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Buffer {
    Replies,
    Made,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Option<Self> {
        Some(Self { start: start.try_into().ok()?, end: end.try_into().ok()? })
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Value {
    pub fn made(span: Span) -> Self {
        Self::Text(Text::Held(Buffer::Made, span))
    }

    pub fn replied(span: Span) -> Self {
        Self::Text(Text::Held(Buffer::Replies, span))
    }

    pub fn count(count: usize) -> Self {
        Self::Number(count as f64)
    }

    pub fn is_true(self) -> bool {
        !matches!(self, Self::Nil | Self::Boolean(false))
    }

    /// Where in a list this key points, from 0.
    pub fn position(self) -> Option<u32> {
        let Self::Number(key) = self else { return None };
        (f64::from(key as u32) == key).then_some(key as u32)?.checked_sub(1)
    }
}

/// The number as an integer, if it is one that prints in full under Lua's `%.14g`.
pub fn small_integer(number: f64) -> Option<i64> {
    let whole = number as i64;
    // Comparing bits tells -0 from 0.
    (number.abs() < 1e14 && (whole as f64).to_bits() == number.to_bits()).then_some(whole)
}

/// What Lua's `tonumber` makes of a text; `None` for the odd spellings that the C library decides.
pub fn parse_number(text: &[u8]) -> Option<Value> {
    if let Some(integer) = crate::resp::parse_integer(text) {
        return Some(Value::Number(integer as f64));
    }
    let is_decimal = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
    match text {
        [b'i' | b'I' | b'n' | b'N', ..] => None,
        [b'a'..=b'z' | b'A'..=b'Z', ..] => Some(Value::Nil),
        _ if text.iter().all(is_decimal) => {
            Some(str::from_utf8(text).ok()?.parse().map_or(Value::Nil, Value::Number))
        }
        _ => None,
    }
}
