//! Reads back what [`Reply`](super::Reply) wrote, for scripts and the auditor.

use super::number::parse_integer;

/// One scalar, or the head of an aggregate whose items follow as further tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Status(&'a [u8]),
    Error(&'a [u8]),
    Integer(i64),
    Bulk(&'a [u8]),
    /// RESP2's `$-1` and `*-1`.
    Nil,
    /// RESP3's `_`.
    Null,
    Double(f64),
    Array(usize),
    Set(usize),
    /// The number of pairs.
    Map(usize),
    Boolean(bool),
    BigNumber(&'a [u8]),
    Verbatim {
        format: &'a [u8],
        text: &'a [u8],
    },
}

impl<'a> Token<'a> {
    /// Takes the next token off `bytes`; `None` at their end.
    #[inline(always)]
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let end = bytes.iter().position(|byte| *byte == b'\r')?;
        let (kind, line) = bytes[..end].split_first()?;
        *bytes = bytes.get(end + 2..)?;
        match kind {
            b'+' => Some(Self::Status(line)),
            b':' => parse_integer(line).map(Self::Integer),
            _ => Self::take_rest(*kind, line, bytes),
        }
    }

    /// All but the two kinds that most writes answer with, whose callers then need no call.
    #[inline(never)]
    fn take_rest(kind: u8, line: &'a [u8], bytes: &mut &'a [u8]) -> Option<Self> {
        let size = || usize::try_from(parse_integer(line)?).ok();
        let mut string = || {
            let (text, rest) = bytes.split_at_checked(size()?)?;
            *bytes = rest.get(2..)?;
            Some(text)
        };
        Some(match kind {
            b'-' => Self::Error(line),
            b'$' | b'*' if line == b"-1" => Self::Nil,
            b'$' => Self::Bulk(string()?),
            b'*' | b'>' => Self::Array(size()?),
            b'_' => Self::Null,
            b',' => Self::Double(str::from_utf8(line).ok()?.parse().ok()?),
            b'~' => Self::Set(size()?),
            b'%' => Self::Map(size()?),
            b'#' => Self::Boolean(line == b"t"),
            b'(' => Self::BigNumber(line),
            b'=' => {
                let whole = string()?;
                Self::Verbatim { format: whole.get(..3)?, text: whole.get(4..)? }
            }
            _ => return None,
        })
    }
}
