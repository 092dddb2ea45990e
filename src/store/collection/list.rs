//! A sequence that is cheap to change at both ends.

use std::collections::VecDeque;
use std::ops::Range;

use super::sizes::is_sparse;

/// Redis's `list-max-listpack-size`. It decides only the name of the encoding.
const LISTPACK_BYTES_MAX: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Left,
    Right,
}

#[derive(Clone, Debug, Default)]
pub struct List(Box<Elements>);

#[derive(Clone, Debug, Default)]
struct Elements {
    queue: VecDeque<Box<[u8]>>,
    bytes: usize,
}

impl List {
    pub fn len(&self) -> usize {
        self.0.queue.len()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Elements>() + self.0.queue.capacity() * size_of::<Box<[u8]>>() + self.0.bytes
    }

    pub fn encoding(&self) -> &'static str {
        // A listpack spends about two bytes on each element.
        if self.0.bytes + 2 * self.len() <= LISTPACK_BYTES_MAX { "listpack" } else { "quicklist" }
    }

    pub fn get(&self, index: usize) -> Option<&[u8]> {
        self.0.queue.get(index).map(|element| &**element)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.range(0..self.len())
    }

    /// The elements at these indexes, which must be below `len()`.
    pub fn range(
        &self,
        indexes: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.0.queue.range(indexes).map(|element| &**element)
    }

    pub fn push(&mut self, end: End, element: impl Into<Box<[u8]>>) {
        let element = element.into();
        self.0.bytes += element.len();
        match end {
            End::Left => self.0.queue.push_front(element),
            End::Right => self.0.queue.push_back(element),
        }
    }

    pub fn pop(&mut self, end: End) -> Option<Box<[u8]>> {
        let element = match end {
            End::Left => self.0.queue.pop_front(),
            End::Right => self.0.queue.pop_back(),
        }?;
        self.release(element.len());
        Some(element)
    }

    /// Puts an element before `index`, which may be `len()`.
    pub fn insert(&mut self, index: usize, element: &[u8]) {
        self.0.bytes += element.len();
        self.0.queue.insert(index, element.into());
    }

    /// Replaces the element at `index`, which must be below `len()`.
    pub fn set(&mut self, index: usize, element: &[u8]) {
        let old = std::mem::replace(&mut self.0.queue[index], element.into());
        self.0.bytes = self.0.bytes - old.len() + element.len();
    }

    /// Keeps only the elements at these indexes, which must be below `len()`.
    pub fn trim(&mut self, keep: Range<usize>) {
        let after: usize = self.0.queue.drain(keep.end..).map(|element| element.len()).sum();
        let before: usize = self.0.queue.drain(..keep.start).map(|element| element.len()).sum();
        self.release(before + after);
    }

    /// Removes up to `limit` copies of `element`, nearest to `from` first, and says how many.
    /// It looks no further than the last one, so acknowledging the head of a long queue is cheap.
    pub fn remove(&mut self, element: &[u8], from: End, limit: usize) -> usize {
        let len = self.len();
        let index = |distance| if from == End::Left { distance } else { len - 1 - distance };
        let queue = &mut self.0.queue;
        let (mut seen, mut kept) = (0, 0);
        while seen < len && seen - kept < limit {
            if *queue[index(seen)] != *element {
                queue.swap(index(kept), index(seen));
                kept += 1;
            }
            seen += 1;
        }
        queue.drain(if from == End::Left { kept..seen } else { len - seen..len - kept });
        self.release((seen - kept) * element.len());
        seen - kept
    }

    fn release(&mut self, bytes: usize) {
        self.0.bytes -= bytes;
        let len = self.len();
        if is_sparse(len, self.0.queue.capacity()) {
            self.0.queue.shrink_to(2 * len);
        }
    }
}
