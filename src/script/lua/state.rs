//! Making a Lua state, entering it, and closing it.

use std::ffi::{c_int, c_void};
use std::panic;
use std::ptr::{self, NonNull};

use mlua::ffi::{self, lua_State};

use super::callback::{HOOK_PERIOD, hook};
use super::raw;
use super::shared::Shared;
use super::stack::Stack;
use crate::script::run_state::RunState;

/// Below this no table can reach the size at which growing it raises an error.
const MEMORY_BYTES_CEILING: usize = i32::MAX as usize;

/// A Lua 5.1 state with the standard libraries that do no I/O, and `os`.
pub struct Lua {
    state: *mut lua_State,
    shared: NonNull<Shared>,
}

// SAFETY: it alone owns the state and `shared`, and neither Lua nor our heap keeps anything by
// thread. A run is lent only during `enter`, which borrows it.
unsafe impl Send for Lua {}

impl Lua {
    pub fn new() -> Self {
        let shared = NonNull::from(Box::leak(Box::<Shared>::default()));
        // SAFETY: `shared` outlives the state, and its allocator does not refuse yet.
        unsafe {
            let state = ffi::lua_newstate(allocate, shared.as_ptr().cast());
            raw::open_libraries(state);
            ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, HOOK_PERIOD as c_int);
            Self { state, shared }
        }
    }

    pub(super) fn shared(&self) -> &Shared {
        // SAFETY: freed only by `drop`.
        unsafe { self.shared.as_ref() }
    }

    pub fn used_bytes(&self) -> usize {
        self.shared().heap.used_bytes()
    }

    /// Lends an empty stack to `work`. Scripts that it calls may grow the heap by `bytes_max`.
    #[inline]
    pub fn enter<T>(
        &mut self,
        run: &RunState<'_>,
        bytes_max: usize,
        work: impl for<'a> FnOnce(&mut Stack<'a>) -> T,
    ) -> T {
        let shared = self.shared();
        shared.heap.bytes_max.set(shared.heap.used_bytes() + bytes_max.min(MEMORY_BYTES_CEILING));
        shared.counted_bytes.set(shared.heap.taken_bytes());
        shared.entry_address.set(ptr::from_ref(&shared).addr());
        let result = shared.lend_run(run, || {
            // SAFETY: the state is live and idle. The stack has no arguments to lend strings from.
            shared.with_run(|shared, run| unsafe {
                ffi::lua_settop(self.state, 0);
                let result = work(&mut Stack::new(self.state, shared, run));
                ffi::lua_settop(self.state, 0);
                result
            })
        });
        if shared.panicked.take() {
            panic::resume_unwind(shared.panic.take().expect("stored with the flag"));
        }
        result
    }

    /// Collects until the heap stops shrinking: one pass only halves Lua's own buffers.
    pub fn collect_garbage(&mut self) {
        let mut bytes_before = usize::MAX;
        while self.used_bytes() < bytes_before - bytes_before / 8 {
            bytes_before = self.used_bytes();
            // SAFETY: scripts cannot make userdata, so no finalizer runs.
            unsafe { ffi::lua_gc(self.state, ffi::LUA_GCCOLLECT, 0) };
        }
    }

    /// Collects whenever the heap has grown to this share of what was live, and all at once: in
    /// steps, a loop that makes large strings outruns the collector.
    pub fn set_collector_pause(&mut self, percent: c_int) {
        // SAFETY: these only set fields.
        unsafe {
            ffi::lua_gc(self.state, ffi::LUA_GCSETPAUSE, percent);
            ffi::lua_gc(self.state, ffi::LUA_GCSETSTEPMUL, 0);
        }
    }
}

impl Drop for Lua {
    fn drop(&mut self) {
        // SAFETY: both were made in `new`, and the state goes first.
        unsafe {
            ffi::lua_close(self.state);
            drop(Box::from_raw(self.shared.as_ptr()));
        }
    }
}

unsafe extern "C" fn allocate(
    shared: *mut c_void,
    block: *mut c_void,
    old_size: usize,
    new_size: usize,
) -> *mut c_void {
    // SAFETY: Lua passes back our pointer, and each block with the size that it asked for.
    unsafe { (*shared.cast::<Shared>()).heap.resize(block.cast(), old_size, new_size).cast() }
}
