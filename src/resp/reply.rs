//! Writes replies. Callers say what they mean; the protocol decides how it is spelt.

use super::number::format_double;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Resp2 = 2,
    Resp3 = 3,
}

#[derive(Debug)]
pub struct Reply {
    bytes: Vec<u8>,
    pub protocol: Protocol,
    /// One small request can ask for a vast reply. Strings that would pass this are left out,
    /// and whoever owns the buffer must check `overflowed` before using it.
    pub bytes_max: usize,
    overflowed: bool,
}

impl Reply {
    pub fn new(protocol: Protocol) -> Self {
        Self { bytes: Vec::new(), protocol, bytes_max: usize::MAX, overflowed: false }
    }

    /// The bytes of whatever `write` writes.
    pub fn encode(protocol: Protocol, write: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut reply = Self::new(protocol);
        write(&mut reply);
        reply.bytes
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// Passes on that what was copied here had overflowed.
    pub fn overflow(&mut self) {
        self.overflowed = true;
    }

    /// Takes back all that was written after the first `length` bytes.
    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length);
        self.overflowed = false;
    }

    /// Drops the first `length` bytes, and spare capacity beyond `capacity_kept`.
    pub fn discard_front(&mut self, length: usize, capacity_kept: usize) {
        self.bytes.drain(..length);
        self.bytes.shrink_to(capacity_kept.max(2 * self.bytes.len()));
    }

    /// Bytes that are already in this protocol.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn ok(&mut self) {
        self.raw(b"+OK\r\n");
    }

    pub fn status(&mut self, text: impl AsRef<[u8]>) {
        self.line(b'+', text.as_ref());
    }

    /// `text` starts with its code, such as `ERR`.
    pub fn error(&mut self, text: impl AsRef<[u8]>) {
        self.line(b'-', text.as_ref());
    }

    #[inline(never)]
    pub fn integer(&mut self, value: i64) {
        self.header(b':', value);
    }

    /// A size or a number of things, as an integer.
    pub fn count(&mut self, value: usize) {
        self.integer(value as i64);
    }

    #[inline]
    pub fn bulk(&mut self, value: impl AsRef<[u8]>) {
        self.bulk_bytes(value.as_ref());
    }

    fn bulk_bytes(&mut self, value: &[u8]) {
        self.string(b'$', b"", value);
    }

    pub fn bulk_or_null(&mut self, value: Option<impl AsRef<[u8]>>) {
        match value {
            Some(value) => self.bulk(value),
            None => self.null(),
        }
    }

    /// An array of bulk strings.
    pub fn bulks<T: AsRef<[u8]>>(
        &mut self,
        values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) {
        let values = values.into_iter();
        self.array(values.len());
        values.for_each(|value| self.bulk(value));
    }

    pub fn null(&mut self) {
        self.raw(if self.is_resp3() { b"_\r\n" } else { b"$-1\r\n" });
    }

    pub fn null_array(&mut self) {
        self.raw(if self.is_resp3() { b"_\r\n" } else { b"*-1\r\n" });
    }

    pub fn array(&mut self, items: usize) {
        self.header(b'*', items as i64);
    }

    pub fn map(&mut self, pairs: usize) {
        if self.is_resp3() { self.header(b'%', pairs as i64) } else { self.array(2 * pairs) }
    }

    pub fn set(&mut self, items: usize) {
        self.header(if self.is_resp3() { b'~' } else { b'*' }, items as i64);
    }

    pub fn push(&mut self, items: usize) {
        self.header(if self.is_resp3() { b'>' } else { b'*' }, items as i64);
    }

    pub fn double(&mut self, value: f64) {
        self.double_text(format_double(value).as_bytes());
    }

    pub fn double_text(&mut self, text: &[u8]) {
        self.line_or_bulk(b',', text);
    }

    pub fn big_number(&mut self, digits: &[u8]) {
        self.line_or_bulk(b'(', digits);
    }

    pub fn boolean(&mut self, value: bool) {
        match (self.protocol, value) {
            (Protocol::Resp2, _) => self.integer(value.into()),
            (Protocol::Resp3, true) => self.raw(b"#t\r\n"),
            (Protocol::Resp3, false) => self.raw(b"#f\r\n"),
        }
    }

    pub fn verbatim(&mut self, [a, b, c]: [u8; 3], text: &[u8]) {
        if self.is_resp3() { self.string(b'=', &[a, b, c, b':'], text) } else { self.bulk(text) }
    }

    /// Plain text for people, which redis-cli prints unquoted.
    pub fn text(&mut self, text: impl AsRef<[u8]>) {
        self.verbatim(*b"txt", text.as_ref());
    }

    #[inline(always)]
    fn header(&mut self, kind: u8, value: i64) {
        match u8::try_from(value) {
            Ok(ones @ 0..10) => self.raw(&[kind, b'0' + ones, b'\r', b'\n']),
            Ok(two @ 10..100) => self.raw(&[kind, b'0' + two / 10, b'0' + two % 10, b'\r', b'\n']),
            _ => self.long_header(kind, value),
        }
    }

    #[inline(never)]
    fn long_header(&mut self, kind: u8, value: i64) {
        self.bytes.push(kind);
        self.raw(itoa::Buffer::new().format(value).as_bytes());
        self.raw(b"\r\n");
    }

    #[inline]
    fn has_room(&mut self, length: usize) -> bool {
        self.overflowed |= self.bytes.len() + length > self.bytes_max;
        !self.overflowed
    }

    #[inline(always)]
    fn string(&mut self, kind: u8, prefix: &[u8], text: &[u8]) {
        if self.has_room(text.len()) {
            self.header(kind, (prefix.len() + text.len()) as i64);
            self.raw(prefix);
            self.raw(text);
            self.raw(b"\r\n");
        }
    }

    /// Line ends become spaces, so that a user's text cannot pass for a second reply.
    fn line(&mut self, kind: u8, text: &[u8]) {
        if self.has_room(text.len()) {
            self.bytes.push(kind);
            let flat =
                text.iter().map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte });
            self.bytes.extend(flat);
            self.raw(b"\r\n");
        }
    }

    fn line_or_bulk(&mut self, kind: u8, text: &[u8]) {
        if self.is_resp3() { self.line(kind, text) } else { self.bulk(text) }
    }
}
