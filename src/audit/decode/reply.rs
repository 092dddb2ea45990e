//! What a reply says.

use crate::audit::history::{Answer, Transcript};
use crate::resp::Token;

#[derive(Clone, Copy)]
pub struct SeenReply<'a> {
    /// `None` while the client waits.
    first: Option<Token<'a>>,
    rest: &'a [u8],
}

impl<'a> SeenReply<'a> {
    #[inline]
    pub fn new(mut bytes: &'a [u8]) -> Self {
        Self { first: Token::take(&mut bytes), rest: bytes }
    }

    pub fn waits(&self) -> bool {
        self.first.is_none()
    }

    pub fn is_nil(&self) -> bool {
        matches!(self.first, Some(Token::Nil | Token::Null))
    }

    /// Whether it is anything but nil, zero or less, or an empty collection.
    #[inline]
    pub fn affirms(&self) -> bool {
        match self.first {
            None | Some(Token::Nil | Token::Null | Token::Integer(..=0)) => false,
            Some(Token::Array(length) | Token::Set(length) | Token::Map(length)) => length > 0,
            Some(_) => true,
        }
    }

    #[inline]
    pub fn error(&self) -> Option<&'a [u8]> {
        if let Some(Token::Error(text)) = self.first { Some(text) } else { None }
    }

    #[inline]
    pub fn text(&self) -> Option<&'a [u8]> {
        if let Some(Token::Bulk(text)) = self.first { Some(text) } else { None }
    }

    pub fn status(&self) -> Option<&'a [u8]> {
        if let Some(Token::Status(text)) = self.first { Some(text) } else { None }
    }

    #[inline]
    pub fn integer(&self) -> Option<i64> {
        if let Some(Token::Integer(number)) = self.first { Some(number) } else { None }
    }

    /// The items of a flat array.
    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let mut rest = self.rest;
        std::iter::from_fn(move || Some(Self { first: Some(Token::take(&mut rest)?), rest: &[] }))
    }

    /// Adds the command, and each value in this reply however they are nested.
    #[inline]
    pub fn transcribe(&self, words: &[&[u8]], transcript: &mut Transcript) {
        let mut rest = self.rest;
        let more = std::iter::from_fn(move || Token::take(&mut rest)).filter_map(answer);
        transcript.add(words, self.first.and_then(answer), (!self.rest.is_empty()).then_some(more));
    }
}

#[inline]
fn answer(token: Token<'_>) -> Option<Answer<'_>> {
    Some(match token {
        Token::Status(text) | Token::Error(text) | Token::BigNumber(text) => Answer::Status(text),
        Token::Bulk(text) | Token::Verbatim { text, .. } => Answer::Text(text),
        Token::Integer(number) => Answer::Integer(number),
        Token::Double(number) => Answer::Fraction(number),
        Token::Boolean(truth) => Answer::Status(if truth { b"true" } else { b"false" }),
        Token::Nil | Token::Null => Answer::Nil,
        Token::Array(0) | Token::Set(0) | Token::Map(0) => Answer::Empty,
        Token::Array(_) | Token::Set(_) | Token::Map(_) => return None,
    })
}
