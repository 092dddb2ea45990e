//! Commands packed small when they run, and spelt out only if a report shows them.
//!
//! A command is its words and then its reply, each behind a length byte; `END` parts the two. A word
//! that a script passed on from its request is only `QUOTE` and its place there. The request itself is
//! mostly `WIRE`, its bytes as they came, and its reply.

use super::tape::{Head, Tape};
use super::text::{clip, offset_in, printable, word};
use crate::node::witness::Executed;
use crate::resp::{Parser, RequestLimits, Token, Words};

const WORD_BYTES_MAX: usize = 120;
const WORDS_MAX: usize = 12;
/// With the mark for further words, the reply and `END`.
pub const COMMAND_BYTES_MAX: usize = (WORDS_MAX + 2) * (1 + WORD_BYTES_MAX) + 1;
const WIRE_BYTES_MAX: usize = 320;
const END: u8 = u8::MAX;
const WIRE: u8 = END - 1;
const QUOTE: u8 = END - 2;

/// The request, if it is short enough to be kept as it came; else nothing.
#[inline(always)]
pub fn kept_wire<'a>(command: &Executed<'a>) -> &'a [u8] {
    if command.wire.len() <= WIRE_BYTES_MAX { command.wire } else { &[] }
}

/// Where a part of the [`kept_wire`] will be in what [`pack_request`] writes.
#[inline(always)]
pub fn place(wire: &[u8], part: &[u8]) -> Option<u16> {
    offset_in(wire, part).map(|offset| 1 + offset as u16)
}

#[inline(always)]
pub fn pack_request(head: &mut Head<'_>, command: &Executed<'_>) {
    match kept_wire(command) {
        [] => pack_long_request(head, command),
        wire => {
            head.put(&[WIRE]);
            head.put(wire);
            head.put(clip(command.reply, WORD_BYTES_MAX));
        }
    }
}

#[cold]
fn pack_long_request(head: &mut Head<'_>, command: &Executed<'_>) {
    pack(head, command.args, command.reply, &[]);
}

/// One of the commands inside a script or transaction.
#[inline(always)]
pub fn pack_call(head: &mut Head<'_>, command: &Executed<'_>) {
    pack(head, command.args, command.reply, kept_wire(command));
}

#[inline(always)]
fn pack(head: &mut Head<'_>, args: &[&[u8]], reply: &[u8], wire: &[u8]) {
    for word in &args[..args.len().min(WORDS_MAX)] {
        let word = clip(word, WORD_BYTES_MAX);
        match place(wire, word).map(u16::to_le_bytes) {
            Some([low, high]) => head.put(&[QUOTE, word.len() as u8, low, high]),
            None => head.put_counted(word),
        }
    }
    if args.len() > WORDS_MAX {
        head.put_counted("…".as_bytes());
    }
    head.put(&[END]);
    head.put_counted(clip(reply, WORD_BYTES_MAX));
}

fn take<'a>(trace: &mut &'a [u8], request: &'a [u8]) -> Option<&'a [u8]> {
    match *trace.split_off_first()? {
        END => None,
        QUOTE => {
            let &[length, low, high] = trace.split_off(..3)? else { return None };
            request.get(u16::from_le_bytes([low, high]).into()..)?.get(..length.into())
        }
        length => trace.split_off(..usize::from(length)),
    }
}

/// What [`pack_request`] kept, with its reply.
pub fn spell_request(trace: &[u8]) -> Option<(String, String)> {
    let [WIRE, wire @ ..] = trace else { return spell(trace, &[]).next() };
    let limits = RequestLimits { argument_bytes: WIRE_BYTES_MAX, authenticated: true };
    let (mut parser, mut words, mut tape) = (Parser::default(), Words::default(), Tape::default());
    let request = parser.parse(wire, limits, &mut words).ok()??;
    let reply = &wire[request.wire_bytes..];
    tape.append(COMMAND_BYTES_MAX, |head| pack(head, request.args, reply, &[]));
    spell(tape.bytes(), &[]).next()
}

/// Each of the calls that a packed `request` made, with its reply.
pub fn spell<'a>(mut trace: &'a [u8], request: &'a [u8]) -> impl Iterator<Item = (String, String)> {
    std::iter::from_fn(move || {
        let name = printable(take(&mut trace, request)?).to_uppercase();
        let mut words = vec![name];
        while let Some(argument) = take(&mut trace, request) {
            words.push(match (words[0].as_str(), words.len()) {
                ("EVAL" | "EVAL_RO", 1) => "(script)".into(),
                ("EVALSHA" | "EVALSHA_RO", 1) => word(clip(argument, 8)) + "…",
                _ if argument.len() == WORD_BYTES_MAX => word(argument) + "…",
                _ => word(argument),
            });
        }
        Some((words.join(" "), spell_reply(take(&mut trace, request)?)))
    })
}

fn spell_reply(mut reply: &[u8]) -> String {
    if reply.is_empty() {
        return "(waits)".into();
    }
    let mut words = Vec::new();
    while !reply.is_empty() {
        let Some(token) = Token::take(&mut reply) else {
            words.push("…".into());
            break;
        };
        words.push(match token {
            Token::Status(text) | Token::Error(text) | Token::BigNumber(text) => printable(text),
            Token::Bulk(text) | Token::Verbatim { text, .. } => word(text),
            Token::Integer(number) => number.to_string(),
            Token::Double(number) => number.to_string(),
            Token::Boolean(truth) => truth.to_string(),
            Token::Nil | Token::Null => "nil".into(),
            Token::Array(0) | Token::Set(0) | Token::Map(0) => "(empty)".into(),
            Token::Array(_) | Token::Set(_) | Token::Map(_) => continue,
        });
    }
    words.join(", ")
}
