//! A connection's two buffers. Each drops its front only when that is its greater part, so that
//! a long stream costs linear time.

use std::cell::Cell;

use crate::resp::{Protocol, Reply};

/// The least room offered to a read.
const READ_BYTES: usize = 4 * 1024;
/// Capacity kept once a buffer is empty; a burst must not pin its memory.
const KEPT_BYTES: usize = 64 * 1024;

thread_local! {
    /// Goes from one connection to the next, so it stays in the cache and an idle one has none.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

#[derive(Default)]
pub struct Input {
    bytes: Vec<u8>,
    /// A cell, since the words of a pipeline stay borrowed while its requests are consumed.
    consumed: Cell<usize>,
    dropped: u64,
    /// The room that its reads have come to need.
    read_bytes: usize,
    pub ended: bool,
}

impl Input {
    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.bytes[self.consumed.get()..]
    }

    /// All the bytes that it has consumed.
    #[inline]
    pub fn position(&self) -> u64 {
        self.dropped + self.consumed.get() as u64
    }

    #[inline]
    pub fn consume(&self, bytes: usize) {
        self.consumed.update(|consumed| consumed + bytes);
    }

    #[inline]
    pub fn with_room(&mut self) -> &mut Vec<u8> {
        if self.bytes.capacity() == 0 {
            self.bytes = SPARE.take();
        } else if self.bytes.len() == self.bytes.capacity() {
            // A read that filled the buffer probably left more behind.
            self.read_bytes = (2 * self.bytes.len()).min(KEPT_BYTES);
        }
        if self.consumed.get() > self.unread().len() {
            self.dropped = self.position();
            self.bytes.drain(..self.consumed.take());
            self.bytes.shrink_to(2 * KEPT_BYTES.max(self.bytes.len()));
        }
        self.bytes.reserve(self.read_bytes.max(READ_BYTES));
        &mut self.bytes
    }

    /// Gives up the buffer if all of it has been consumed.
    #[inline]
    pub fn pass_on_buffer(&mut self) {
        if self.unread().is_empty() && self.bytes.capacity() > 0 {
            self.dropped += self.consumed.take() as u64;
            self.bytes.clear();
            self.bytes.shrink_to(2 * KEPT_BYTES);
            SPARE.set(std::mem::take(&mut self.bytes));
        }
    }
}

pub struct Output {
    pub reply: Reply,
    sent: usize,
    /// Where the reply starts that may yet be held, replaced or dropped.
    withheld_from: Option<usize>,
}

impl Output {
    pub fn new() -> Self {
        Self { reply: Reply::new(Protocol::Resp2), sent: 0, withheld_from: None }
    }

    #[inline]
    pub fn sendable(&self) -> &[u8] {
        &self.reply.bytes()[self.sent..self.withheld_from.unwrap_or(self.reply.len())]
    }

    #[inline]
    pub fn unsent_bytes(&self) -> usize {
        self.reply.len() - self.sent
    }

    pub fn withheld_bytes(&self) -> usize {
        self.withheld_from.map_or(0, |from| self.reply.len() - from)
    }

    #[inline]
    pub fn mark_sent(&mut self, bytes: usize) {
        self.sent += bytes;
        if self.sent >= self.unsent_bytes() {
            self.withheld_from = self.withheld_from.map(|from| from - self.sent);
            self.reply.discard_front(std::mem::take(&mut self.sent), KEPT_BYTES);
        }
    }

    /// Keeps back all that is written from now on.
    #[inline]
    pub fn withhold(&mut self) {
        self.withheld_from = Some(self.reply.len());
    }

    #[inline]
    pub fn release(&mut self) {
        self.withheld_from = None;
    }

    pub fn drop_withheld(&mut self) {
        if let Some(from) = self.withheld_from.take() {
            self.reply.truncate(from);
        }
    }
}
