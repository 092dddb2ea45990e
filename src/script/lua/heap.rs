//! Lua's memory: counted, capped, and with small blocks kept for reuse. The collector frees
//! thousands of them at once, which the system's allocator takes back slowly.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::{ptr, slice};

use prefetch_index::prefetch_index;

/// Nothing in Lua 5.1 needs more than a double or a pointer does.
const ALIGNMENT: usize = 8;
/// Small blocks come in multiples of this.
const CLASS_BYTES: usize = 16;
const SMALL_BYTES_MAX: usize = 496;
/// Enough for all that short scripts drop between two collections. Unit tests keep few, since
/// valgrind cannot see the use of a freed block that is kept here.
const SPARE_BYTES_MAX: usize = if cfg!(test) { 256 } else { 512 * 1024 };

#[derive(Default)]
pub struct Heap {
    /// The sums of the sizes that Lua has asked for, and has given back. Both may wrap.
    taken_bytes: Cell<usize>,
    freed_bytes: Cell<usize>,
    pub bytes_max: Cell<usize>,
    /// Whether Lua's code is running, which can take a refusal, or ours.
    pub may_refuse: Cell<bool>,
    /// For each size, a list linked through the first word of its blocks.
    spare: [Cell<*mut u8>; SMALL_BYTES_MAX / CLASS_BYTES + 1],
    spare_bytes: Cell<usize>,
}

fn layout(size: usize) -> Layout {
    let layout = Layout::from_size_align(size.next_multiple_of(CLASS_BYTES), ALIGNMENT);
    layout.expect("a size within the limit")
}

fn checked(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() { alloc::handle_alloc_error(layout(size)) } else { block }
}

impl Heap {
    pub fn used_bytes(&self) -> usize {
        self.taken_bytes.get().wrapping_sub(self.freed_bytes.get())
    }

    pub fn taken_bytes(&self) -> usize {
        self.taken_bytes.get()
    }

    /// Lua's one memory function: it makes, moves and frees. Null means freed, or refused.
    ///
    /// # Safety
    /// `block` is null and `old_size` 0, or they are a block from here and its size.
    #[inline]
    pub unsafe fn resize(&self, block: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
        if new_size > old_size
            && new_size - old_size > self.bytes_max.get().saturating_sub(self.used_bytes())
            && self.may_refuse.get()
        {
            return ptr::null_mut();
        }
        self.taken_bytes.update(|bytes| bytes.wrapping_add(new_size));
        self.freed_bytes.update(|bytes| bytes.wrapping_add(old_size));
        // SAFETY: a block's layout follows from its size alone, and no new size is zero.
        unsafe {
            match (old_size, new_size) {
                (0, 0) => ptr::null_mut(),
                (0, _) => self.take(new_size),
                (_, 0) => self.give_back(block, old_size),
                (..=SMALL_BYTES_MAX, ..=SMALL_BYTES_MAX) => {
                    let moved = self.take(new_size);
                    moved.copy_from_nonoverlapping(block, old_size.min(new_size));
                    self.give_back(block, old_size);
                    moved
                }
                _ => Self::move_block(block, old_size, new_size),
            }
        }
    }

    #[inline]
    unsafe fn take(&self, size: usize) -> *mut u8 {
        let class = size.div_ceil(CLASS_BYTES);
        let Some(list) = self.spare.get(class).filter(|list| !list.get().is_null()) else {
            return unsafe { Self::new_block(size) };
        };
        self.spare_bytes.update(|bytes| bytes - class * CLASS_BYTES);
        let next = unsafe { list.get().cast::<*mut u8>().read() };
        if !next.is_null() {
            // It was freed a whole collection ago, and has mostly left the cache.
            let next = unsafe { slice::from_raw_parts(next, 0) };
            [0, size - 1].into_iter().for_each(|offset| prefetch_index(next, offset));
        }
        list.replace(next)
    }

    #[inline]
    unsafe fn give_back(&self, block: *mut u8, size: usize) -> *mut u8 {
        let class = size.div_ceil(CLASS_BYTES);
        let Some(list) = self.spare.get(class).filter(|_| self.spare_bytes.get() < SPARE_BYTES_MAX)
        else {
            return unsafe { Self::free_block(block, size) };
        };
        self.spare_bytes.update(|bytes| bytes + class * CLASS_BYTES);
        unsafe { block.cast::<*mut u8>().write(list.replace(block)) };
        ptr::null_mut()
    }

    #[cold]
    unsafe fn new_block(size: usize) -> *mut u8 {
        checked(unsafe { alloc::alloc(layout(size)) }, size)
    }

    #[cold]
    unsafe fn move_block(block: *mut u8, old_size: usize, size: usize) -> *mut u8 {
        checked(unsafe { alloc::realloc(block, layout(old_size), layout(size).size()) }, size)
    }

    #[cold]
    unsafe fn free_block(block: *mut u8, size: usize) -> *mut u8 {
        unsafe { alloc::dealloc(block, layout(size)) };
        ptr::null_mut()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for (class, list) in self.spare.iter().enumerate() {
            while !list.get().is_null() {
                // SAFETY: the list holds blocks of this size that nothing else refers to.
                unsafe { Self::free_block(self.take(class * CLASS_BYTES), class * CLASS_BYTES) };
            }
        }
    }
}
