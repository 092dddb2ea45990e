//! Bytes, in pieces of any size, to lines.

/// Of a longer line, only this much is kept. No lock command comes near it.
pub const LINE_BYTES_MAX: usize = 8 * 1024 * 1024;

#[derive(Clone, Copy)]
pub struct RawLine<'a> {
    /// From 1.
    pub number: u64,
    pub text: &'a [u8],
    /// It went on past [`LINE_BYTES_MAX`].
    pub is_clipped: bool,
}

/// A line ends with LF, CR LF or CR. Redis escapes both inside a line.
#[derive(Default)]
pub struct Lines {
    count: u64,
    unfinished: Vec<u8>,
    is_clipped: bool,
    follows_cr: bool,
}

impl Lines {
    pub fn split<E>(
        &mut self,
        mut bytes: &[u8],
        mut visit: impl FnMut(RawLine<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.follows_cr) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                self.keep(bytes);
                break;
            };
            self.follows_cr = bytes[end] == b'\r';
            self.count += 1;
            let (number, text) = (self.count, &bytes[..end]);
            bytes = &bytes[end + 1..];
            if self.unfinished.is_empty() && end <= LINE_BYTES_MAX {
                visit(RawLine { number, text, is_clipped: false })?;
            } else {
                self.keep(text);
                let is_clipped = std::mem::take(&mut self.is_clipped);
                visit(RawLine { number, text: &std::mem::take(&mut self.unfinished), is_clipped })?;
            }
        }
        Ok(())
    }

    /// What follows the last line end.
    pub fn rest(&self) -> RawLine<'_> {
        RawLine { number: self.count + 1, text: &self.unfinished, is_clipped: self.is_clipped }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = LINE_BYTES_MAX - self.unfinished.len();
        self.is_clipped |= bytes.len() > room;
        self.unfinished.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}
