//! Commands packed small when they run, and spelt out only if a report shows them.
//!
//! A command is its words and then its reply, each behind a length byte; `END` parts the two.

use super::text::{clip, printable, word};
use crate::node::witness::Executed;
use crate::resp::Token;

const WORD_BYTES_MAX: usize = 120;
const WORDS_MAX: usize = 12;
/// A script's later calls are left out once its earlier ones fill this.
const TRACE_BYTES_MAX: usize = 768;
const END: u8 = u8::MAX;

#[inline]
pub fn append(trace: &mut Vec<u8>, command: &Executed<'_>) {
    if trace.len() < TRACE_BYTES_MAX {
        append_whole(trace, command);
    }
}

#[inline]
pub fn append_whole(trace: &mut Vec<u8>, command: &Executed<'_>) {
    for word in command.args.iter().take(WORDS_MAX) {
        push(trace, word);
    }
    if command.args.len() > WORDS_MAX {
        push(trace, "…".as_bytes());
    }
    trace.push(END);
    push(trace, command.reply);
}

#[inline]
fn push(trace: &mut Vec<u8>, word: &[u8]) {
    let word = clip(word, WORD_BYTES_MAX);
    trace.push(word.len() as u8);
    trace.extend_from_slice(word);
}

fn take<'a>(trace: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = trace.split_off_first().filter(|length| **length != END)?;
    trace.split_off(..usize::from(*length))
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
