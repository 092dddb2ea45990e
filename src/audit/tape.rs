//! A buffer for many short texts. Room is made once for a batch of them, where a `Vec` would check
//! and store its length for each.

use prefetch_index::prefetch_index_nta;

#[derive(Default)]
pub struct Tape {
    bytes: Vec<u8>,
    length: usize,
}

/// Where the next text goes.
pub struct Head<'a> {
    room: &'a mut [u8],
    size: usize,
}

impl Tape {
    /// `write` must put no more than `bytes_max`.
    #[inline(always)]
    pub fn append<R>(&mut self, bytes_max: usize, write: impl FnOnce(&mut Head<'_>) -> R) -> R {
        if self.bytes.len() < self.length + bytes_max {
            self.bytes.resize(self.length + 2 * bytes_max, 0);
        }
        let room = &mut self.bytes[self.length..];
        let mut head = Head { size: room.len(), room };
        let result = write(&mut head);
        self.length += head.written();
        result
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Asks for the memory that will be written soon, without pushing others' out of the cache.
    #[inline]
    pub fn prefetch(&self, lines: usize) {
        (0..lines).for_each(|line| prefetch_index_nta(&self.bytes, self.length + 1024 + 64 * line));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }
}

impl Head<'_> {
    #[inline(always)]
    pub fn put(&mut self, text: &[u8]) {
        let (place, rest) = std::mem::take(&mut self.room).split_at_mut(text.len());
        place.copy_from_slice(text);
        self.room = rest;
    }

    /// For a text that is mostly of a few bytes, where a call to `memcpy` costs more than the copy.
    #[inline(always)]
    pub fn put_short(&mut self, text: &[u8]) {
        let (place, rest) = std::mem::take(&mut self.room).split_at_mut(text.len());
        match text.len() {
            17.. => place.copy_from_slice(text),
            8.. => copy_ends::<8>(place, text),
            4.. => copy_ends::<4>(place, text),
            2.. => copy_ends::<2>(place, text),
            _ => place.copy_from_slice(text),
        }
        self.room = rest;
    }

    /// Behind its length, which must fit in a byte.
    #[inline(always)]
    pub fn put_counted(&mut self, text: &[u8]) {
        self.put(&[text.len() as u8]);
        self.put_short(text);
    }

    pub fn written(&self) -> usize {
        self.size - self.room.len()
    }
}

#[inline(always)]
fn copy_ends<const N: usize>(place: &mut [u8], text: &[u8]) {
    let last = text.len() - N;
    place[..N].copy_from_slice(&text[..N]);
    place[last..][..N].copy_from_slice(&text[last..][..N]);
}
