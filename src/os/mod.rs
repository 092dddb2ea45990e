//! What differs between systems.

mod heap;

pub use heap::return_free_memory;
