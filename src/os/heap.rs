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
