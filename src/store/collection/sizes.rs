//! When a collection changes its form, or gives memory back.

/// An element longer than this moves its collection to the large form.
pub const SMALL_ELEMENT_BYTES_MAX: usize = 64;

/// Whether a buffer has emptied enough to give memory back. The gap between this and doubling
/// keeps both amortised.
pub fn is_sparse(len: usize, capacity: usize) -> bool {
    capacity > 64 && len < capacity / 4
}
