//! Commands packed small when they run, and spelt out only if a report shows them.
//!
//! A command is its words and then its reply, each behind a length byte; `END` parts the two.
//! Or else it is `WIRE`, the request as it came, and its reply.

use super::tape::{Head, Tape};
use super::text::{clip, printable, word};
use crate::node::witness::Executed;
use crate::resp::{Parser, RequestLimits, Token, Words};

const WORD_BYTES_MAX: usize = 120;
const WORDS_MAX: usize = 12;
/// With the mark for further words, the reply and `END`.
pub const COMMAND_BYTES_MAX: usize = (WORDS_MAX + 2) * (1 + WORD_BYTES_MAX) + 1;
const WIRE_BYTES_MAX: usize = 320;
const END: u8 = u8::MAX;
const WIRE: u8 = END - 1;

/// As [`pack`], but a short request is kept as it came, in one copy.
#[inline(always)]
pub fn pack_request(head: &mut Head<'_>, command: &Executed<'_>) {
    if command.wire.len() <= WIRE_BYTES_MAX && command.wire.starts_with(b"*") {
        head.put(&[WIRE]);
        head.put(command.wire);
        head.put(clip(command.reply, WORD_BYTES_MAX));
    } else {
        pack(head, command.args, command.reply);
    }
}

#[inline(always)]
pub fn pack(head: &mut Head<'_>, args: &[&[u8]], reply: &[u8]) {
    for word in &args[..args.len().min(WORDS_MAX)] {
        pack_word(head, word);
    }
    if args.len() > WORDS_MAX {
        pack_word(head, "…".as_bytes());
    }
    head.put(&[END]);
    pack_word(head, reply);
}

#[inline(always)]
fn pack_word(head: &mut Head<'_>, word: &[u8]) {
    head.put_counted(clip(word, WORD_BYTES_MAX));
}

fn take<'a>(trace: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = trace.split_off_first().filter(|length| **length != END)?;
    trace.split_off(..usize::from(*length))
}

/// What [`pack_request`] kept, with its reply.
pub fn spell_request(trace: &[u8]) -> Option<(String, String)> {
    let [WIRE, wire @ ..] = trace else { return spell(trace).next() };
    let limits = RequestLimits { argument_bytes: WIRE_BYTES_MAX, authenticated: true };
    let (mut parser, mut words, mut tape) = (Parser::default(), Words::default(), Tape::default());
    let request = parser.parse(wire, limits, &mut words).ok()??;
    tape.append(COMMAND_BYTES_MAX, |head| pack(head, request.args, &wire[request.wire_bytes..]));
    spell(tape.bytes()).next()
}

/// Each command with its reply.
pub fn spell(mut trace: &[u8]) -> impl Iterator<Item = (String, String)> {
    std::iter::from_fn(move || {
        let name = printable(take(&mut trace)?).to_uppercase();
        let mut words = vec![name];
        while let Some(argument) = take(&mut trace) {
            words.push(match (words[0].as_str(), words.len()) {
                ("EVAL" | "EVAL_RO", 1) => "(script)".into(),
                ("EVALSHA" | "EVALSHA_RO", 1) => word(clip(argument, 8)) + "…",
                _ if argument.len() == WORD_BYTES_MAX => word(argument) + "…",
                _ => word(argument),
            });
        }
        Some((words.join(" "), spell_reply(take(&mut trace)?)))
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
