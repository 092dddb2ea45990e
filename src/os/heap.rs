//! Giving freed memory back to the system.

/// glibc keeps what is freed in the middle of its heap until it is asked.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn return_free_memory() {
    #[allow(unsafe_code)]
    // SAFETY: this is its signature, and it may be called at any time from any thread.
    unsafe extern "C" {
        safe fn malloc_trim(kept_bytes: usize) -> std::ffi::c_int;
    }
    malloc_trim(0);
}

/// Other allocators decide for themselves.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_free_memory() {}

/// Frees a block and gives back its pages. Unlike `return_free_memory`, it does not lock and walk
/// the whole heap, so it takes microseconds.
pub fn free_and_return<T>(mut block: Vec<T>) {
    block.clear();
    #[cfg(target_os = "linux")]
    {
        let (room, page_bytes) = (block.spare_capacity_mut(), rustix::param::page_size());
        let before = room.as_ptr().addr().wrapping_neg() % page_bytes;
        let bytes = size_of_val(room).saturating_sub(before) / page_bytes * page_bytes;
        let start = room.as_mut_ptr().wrapping_byte_add(before).cast();
        #[allow(unsafe_code)]
        // SAFETY: these pages lie wholly within the block, which is ours and holds no value.
        let _ = unsafe { rustix::mm::madvise(start, bytes, rustix::mm::Advice::LinuxDontNeed) };
    }
}

#[test]
fn returning_a_block_leaves_its_neighbours_whole() {
    let sizes = (0..200).map(|number| number * 331);
    let mut blocks: Vec<_> = sizes.map(|size| (vec![1u8; size], vec![7u8; 5000])).collect();
    blocks.iter_mut().for_each(|(block, _)| free_and_return(std::mem::take(block)));
    assert!(blocks.iter().all(|(_, neighbour)| *neighbour == [7; 5000]));
}
