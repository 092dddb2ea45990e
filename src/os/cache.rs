//! Hints to the processor's cache.

use std::ptr;

use prefetch_index::prefetch_index;

const LINE_BYTES: usize = 64;

/// Starts loading all of `value`, but nothing that it points to.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    // A hint takes any address, as an index from some slice.
    let origin: &[u8] = &[];
    let start = ptr::from_ref(value).addr().wrapping_sub(origin.as_ptr().addr());
    for offset in (0..size_of::<T>() + LINE_BYTES - align_of::<T>()).step_by(LINE_BYTES) {
        prefetch_index(origin, start.wrapping_add(offset));
    }
}
