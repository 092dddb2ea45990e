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
            self.grow(bytes_max);
        }
        let room = &mut self.bytes[self.length..];
        let mut head = Head { size: room.len(), room };
        let result = write(&mut head);
        self.length += head.written();
        result
    }

    #[cold]
    fn grow(&mut self, bytes_max: usize) {
        self.bytes.resize(self.length + 2 * bytes_max, 0);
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

    /// Behind its length, which must fit in a byte.
    #[inline(always)]
    pub fn put_counted(&mut self, text: &[u8]) {
        self.put(&[text.len() as u8]);
        self.put(text);
    }

    pub fn written(&self) -> usize {
        self.size - self.room.len()
    }
}
