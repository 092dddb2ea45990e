//! The request parser. It is flat, resumes where it stopped, and never allocates on a declared
//! length, so what a peer costs is in proportion to what it has sent.

use std::ops::Range;

use super::args::OwnedArgs;
use super::inline::split_into;
use super::number::parse_integer;

/// The longest inline request or length line. Past it no line end is waited for.
const LINE_BYTES_MAX: usize = 64 * 1024;
/// Argument slots kept between requests; one huge request must not pin its table for good.
const SPANS_KEPT: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct RequestLimits {
    pub argument_bytes: usize,
    /// Before `AUTH` a peer may send only what a login needs.
    pub authenticated: bool,
}

impl RequestLimits {
    const ARGUMENTS: i64 = i32::MAX as i64;
    const ARGUMENTS_BEFORE_AUTH: i64 = 10;
    const ARGUMENT_BYTES_BEFORE_AUTH: usize = 16 * 1024;
}

/// Broken framing. The stream cannot be followed past it, so the connection closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProtocolError {
    #[error("invalid bulk length")]
    BulkLength,
    #[error("invalid multibulk length")]
    ArrayLength,
    #[error("expected '$', got '{}'", char::from(*.0))]
    NotBulk(u8),
    #[error("too big inline request")]
    InlineTooBig,
    #[error("too big mbulk count string")]
    ArrayHeaderTooBig,
    #[error("too big bulk count string")]
    BulkHeaderTooBig,
    #[error("unauthenticated multibulk length")]
    ArrayBeforeAuth,
    #[error("unauthenticated bulk length")]
    BulkBeforeAuth,
    #[error("unbalanced quotes in request")]
    UnbalancedQuotes,
}

impl ProtocolError {
    /// As `to_string`, but the offending byte stays the byte that it was.
    pub fn to_bytes(self) -> Vec<u8> {
        self.to_string().chars().map(|letter| letter as u8).collect()
    }
}

#[derive(Debug)]
pub struct Request<'a> {
    /// Empty for a blank line or an empty array, which get no reply.
    pub args: &'a [&'a [u8]],
    pub wire_bytes: usize,
}

/// Room for the words of nearly any request. One serves a whole pipeline.
pub type FewWords<'a> = [&'a [u8]; 32];

#[derive(Debug, Default)]
pub struct Parser {
    /// Where the arguments found so far lie, counted from the request's first byte.
    spans: Vec<Range<usize>>,
    arguments_left: usize,
    position: usize,
    /// How far the current line is known to have no end.
    searched: usize,
    inline_words: OwnedArgs,
}

impl Parser {
    /// Parses the request at the start of `input`. After `None`, call again with the same bytes
    /// and more; after a request, drop its `wire_bytes` from the input first. Its words go in `few`
    /// or in `many`, which must be empty.
    #[inline(always)]
    pub fn parse<'a: 'p, 'p: 'w, 'w>(
        &'p mut self,
        input: &'a [u8],
        limits: RequestLimits,
        (few, many): (&'w mut FewWords<'a>, &'w mut Vec<&'p [u8]>),
    ) -> Result<Option<Request<'w>>, ProtocolError> {
        if self.position == 0
            && limits.authenticated
            && let Some((count, wire_bytes)) = parse_plain(input, few)
        {
            self.searched = 0;
            return Ok(Some(Request { args: &few[..count], wire_bytes }));
        }
        let wire_bytes = match input.first() {
            None => None,
            Some(b'*') => self.parse_array(input, limits, many)?,
            Some(_) => self.parse_inline(input, many)?,
        };
        Ok(wire_bytes.map(|wire_bytes| Request { args: many, wire_bytes }))
    }

    /// Memory held for an unfinished request, beside its bytes.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(self.spans.as_slice())
    }

    #[inline(never)]
    fn parse_array<'a>(
        &mut self,
        input: &'a [u8],
        limits: RequestLimits,
        args: &mut Vec<&'a [u8]>,
    ) -> Result<Option<usize>, ProtocolError> {
        if self.position == 0 {
            let Some((count, end)) = self.header(input, ProtocolError::ArrayHeaderTooBig)? else {
                return Ok(None);
            };
            let count = count
                .filter(|count| *count <= RequestLimits::ARGUMENTS)
                .ok_or(ProtocolError::ArrayLength)?;
            if !limits.authenticated && count > RequestLimits::ARGUMENTS_BEFORE_AUTH {
                return Err(ProtocolError::ArrayBeforeAuth);
            }
            self.arguments_left = count.max(0) as usize;
            self.position = end;
        }
        while self.arguments_left > 0 {
            let Some((length, start)) = self.header(input, ProtocolError::BulkHeaderTooBig)? else {
                return Ok(None);
            };
            if input[self.position] != b'$' {
                return Err(ProtocolError::NotBulk(input[self.position]));
            }
            let length = length
                .and_then(|length| usize::try_from(length).ok())
                .filter(|length| *length <= limits.argument_bytes)
                .ok_or(ProtocolError::BulkLength)?;
            if !limits.authenticated && length > RequestLimits::ARGUMENT_BYTES_BEFORE_AUTH {
                return Err(ProtocolError::BulkBeforeAuth);
            }
            // Like Redis, skip the two bytes after an argument without looking at them.
            if input.len() - start < length + 2 {
                return Ok(None);
            }
            self.spans.push(start..start + length);
            self.position = start + length + 2;
            self.arguments_left -= 1;
        }
        args.extend(self.spans.drain(..).map(|span| &input[span]));
        self.spans.shrink_to(SPANS_KEPT);
        self.searched = 0;
        Ok(Some(std::mem::take(&mut self.position)))
    }

    /// The number on the line at `position`, if it is one, and where the next line starts.
    fn header(
        &mut self,
        input: &[u8],
        too_big: ProtocolError,
    ) -> Result<Option<(Option<i64>, usize)>, ProtocolError> {
        let at = self.position;
        Ok(self.line_end(input, b'\r', too_big)?.and_then(|end| {
            let number = input.get(at + 1..end).and_then(parse_integer);
            (end + 2 <= input.len()).then_some((number, end + 2))
        }))
    }

    fn line_end(
        &mut self,
        input: &[u8],
        terminator: u8,
        too_big: ProtocolError,
    ) -> Result<Option<usize>, ProtocolError> {
        let from = self.searched.max(self.position);
        let to = input.len().min(self.position + LINE_BYTES_MAX + 2);
        match memchr::memchr(terminator, &input[from..to]) {
            Some(offset) => Ok(Some(from + offset)),
            None if to - self.position > LINE_BYTES_MAX => Err(too_big),
            None => {
                self.searched = to;
                Ok(None)
            }
        }
    }

    #[inline(never)]
    fn parse_inline<'a>(
        &'a mut self,
        input: &[u8],
        args: &mut Vec<&'a [u8]>,
    ) -> Result<Option<usize>, ProtocolError> {
        let Some(end) = self.line_end(input, b'\n', ProtocolError::InlineTooBig)? else {
            return Ok(None);
        };
        self.searched = 0;
        split_into(&input[..end], &mut self.inline_words).ok_or(ProtocolError::UnbalancedQuotes)?;
        args.extend(self.inline_words.iter());
        Ok(Some(end + 1))
    }
}

/// Takes, in one pass, a request that has come whole and is far below every limit. Gives its number
/// of words and its length. Anything else, errors too, is left to the parser proper.
#[inline(always)]
pub fn parse_plain<'a>(input: &'a [u8], words: &mut [&'a [u8]]) -> Option<(usize, usize)> {
    let (count, mut rest) = short_header(b'*', input)?;
    for word in words.get_mut(..count)? {
        let (length, body) = short_header(b'$', rest)?;
        let (text, [_, _, after @ ..]) = body.split_at_checked(length)? else { return None };
        (*word, rest) = (text, after);
    }
    Some((count, input.len() - rest.len()))
}

/// A number of up to four digits, and what follows its line.
#[inline(always)]
fn short_header(kind: u8, input: &[u8]) -> Option<(usize, &[u8])> {
    let digit = |byte: u8| Some(usize::from(byte ^ b'0')).filter(|value| *value < 10);
    let (&[mark, first, second, third], rest) = input.split_first_chunk()?;
    let number = digit(first).filter(|_| mark == kind)?;
    if second == b'\r' {
        return Some((number, rest));
    }
    // A zero in front is an error.
    let number = Some(number * 10 + digit(second)?).filter(|number| *number >= 10)?;
    match (third, rest) {
        (b'\r', [_, after @ ..]) => Some((number, after)),
        (_, [b'\r', _, after @ ..]) => Some((number * 10 + digit(third)?, after)),
        (_, [fourth, b'\r', _, after @ ..]) => {
            Some((number * 100 + digit(third)? * 10 + digit(*fourth)?, after))
        }
        _ => None,
    }
}

/// The requests in `input`, as it would arrive in reads that end at each of `arrivals`.
#[cfg(any(test, fuzzing))]
pub fn parse_in_reads(
    input: &[u8],
    arrivals: &[usize],
) -> (Vec<Vec<Vec<u8>>>, Option<ProtocolError>) {
    let limits = RequestLimits { argument_bytes: 1 << 20, authenticated: true };
    let (mut parser, mut start, mut requests) = (Parser::default(), 0, Vec::new());
    for &end in arrivals {
        loop {
            match parser.parse(
                &input[start..end],
                limits,
                (&mut Default::default(), &mut Vec::new()),
            ) {
                Ok(Some(request)) => {
                    start += request.wire_bytes;
                    requests.push(request.args.iter().map(|arg| arg.to_vec()).collect());
                }
                Ok(None) => break,
                Err(error) => return (requests, Some(error)),
            }
        }
    }
    (requests, None)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use redis_protocol::resp2::types::Resp2Frame;
    use redis_protocol::resp2::{decode::decode, encode::encode, types::OwnedFrame};

    use super::parse_in_reads as parse;

    fn oracle(mut input: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let mut requests = Vec::new();
        while let Ok(Some((OwnedFrame::Array(frames), length))) = decode(input) {
            requests.push(frames.iter().map(|frame| frame.as_bytes().unwrap().to_vec()).collect());
            input = &input[length..];
        }
        requests
    }

    fn wire(request: Vec<Vec<u8>>) -> Vec<u8> {
        let frame = OwnedFrame::Array(request.into_iter().map(OwnedFrame::BulkString).collect());
        let mut bytes = vec![0; frame.encode_len(false)];
        encode(&mut bytes, &frame, false).unwrap();
        bytes
    }

    fn framing_byte() -> impl Strategy<Value = u8> {
        prop::sample::select(b"*$\r\n\r\n0123-\" a\xff".to_vec())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(48))]

        #[test]
        fn agrees_with_redis_protocol_at_every_split(
            requests in vec(vec(vec(framing_byte(), 0..110), 0..20), 1..3),
        ) {
            let input: Vec<u8> = requests.into_iter().flat_map(wire).collect();
            let whole = oracle(&input);
            for split in 0..=input.len() {
                prop_assert_eq!(parse(&input, &[split]), (oracle(&input[..split]), None));
                prop_assert_eq!(parse(&input, &[split, input.len()]), (whole.clone(), None));
            }
        }

        #[test]
        fn garbage_parses_the_same_however_it_arrives(
            inputs in vec(vec(framing_byte(), 0..40), 50),
        ) {
            for input in inputs {
                let bytewise: Vec<usize> = (0..=input.len()).collect();
                prop_assert_eq!(parse(&input, &bytewise), parse(&input, &[input.len()]));
            }
        }
    }
}
