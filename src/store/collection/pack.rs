//! A few short strings in one allocation.

use std::ops::Range;

use super::sizes::{SMALL_ELEMENT_BYTES_MAX, is_sparse};

const _: () = assert!(SMALL_ELEMENT_BYTES_MAX <= u8::MAX as usize, "a length is one byte");

/// Strings laid end to end, each after a byte that gives its length.
#[derive(Clone, Debug, Default)]
pub struct Pack(Vec<u8>);

impl Pack {
    pub fn heap_bytes(&self) -> usize {
        self.0.capacity()
    }

    /// The empty span after the last string.
    pub fn end(&self) -> Range<usize> {
        self.0.len()..self.0.len()
    }

    /// Each string, with the span that it takes.
    pub fn spans(&self) -> impl Iterator<Item = (Range<usize>, &[u8])> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let span = start..start + 1 + usize::from(*self.0.get(start)?);
            start = span.end;
            Some((span.clone(), &self.0[span.start + 1..span.end]))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spans().map(|(_, string)| string)
    }

    /// Puts `strings` in the place of `span`, with at most one allocation.
    pub fn splice(&mut self, span: Range<usize>, strings: &[&[u8]]) {
        let added: usize = strings.iter().map(|string| 1 + string.len()).sum();
        let old_len = self.0.len();
        let new_len = old_len - span.len() + added;
        if added != span.len() {
            self.0.resize(old_len.max(new_len), 0);
            self.0.copy_within(span.end..old_len, span.start + added);
            self.0.truncate(new_len);
        }
        let mut at = span.start;
        for string in strings {
            self.0[at] = u8::try_from(string.len()).expect("only short strings are packed");
            self.0[at + 1..][..string.len()].copy_from_slice(string);
            at += 1 + string.len();
        }
        if is_sparse(new_len, self.0.capacity()) {
            self.0.shrink_to_fit();
        }
    }
}
