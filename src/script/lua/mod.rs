//! A safe face on Lua's C API, and the crate's only `unsafe` code.
//!
//! Lua raises errors by `longjmp`, which must never cross a Rust frame that owns something. So
//! nothing that [`Stack`] offers can raise: it runs no metamethods, and the allocator refuses
//! memory only to Lua's own code. A [`Native`] returns its error, and [`dispatch`] raises it
//! from a frame that holds plain values. Panics are caught there too, and resumed outside Lua.
#![allow(unsafe_code)]

mod heap;
mod raw;
mod stack;

use std::any::Any;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{self, NonNull};

use mlua::ffi::{self, lua_State};

use super::session::Session;
use heap::Heap;

pub use stack::{Failure, Slot, Stack, Stored, Value};

/// Instructions between two calls of the hook. Each coroutine counts its own.
pub const HOOK_PERIOD: usize = 1000;
/// Below this no table can reach the size at which growing it raises an error.
const MEMORY_BYTES_CEILING: usize = i32::MAX as usize;

/// A function for scripts to call. It leaves its results on top and answers how many they are.
pub type Native = for<'a> fn(&mut Stack<'a>) -> Outcome;
pub type Outcome<T = usize> = Result<T, Exit>;

/// The ways out of a native other than returning.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    /// Raise the value on top.
    Raise,
    /// Raise Lua's memory error. It runs no `xpcall` handler, so it also ends a killed script.
    Abort,
    /// Let the library function that this one guards do the work.
    Delegate,
}

/// What the allocator, the hook and natives reach through a Lua state.
#[derive(Default)]
struct Shared {
    heap: Heap,
    /// How much allocation has been counted as work: one instruction can copy megabytes.
    counted_bytes: Cell<usize>,
    session: Cell<Option<NonNull<c_void>>>,
    /// The address of the native stack where the VM was entered.
    entry_address: Cell<usize>,
    panic: Cell<Option<Box<dyn Any + Send>>>,
    panicked: Cell<bool>,
}

/// A Lua 5.1 state with the standard libraries that do no I/O, and `os`.
pub struct Lua {
    state: *mut lua_State,
    shared: NonNull<Shared>,
}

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

    fn shared(&self) -> &Shared {
        // SAFETY: freed only by `drop`.
        unsafe { self.shared.as_ref() }
    }

    pub fn used_bytes(&self) -> usize {
        self.shared().heap.used_bytes()
    }

    /// Lends an empty stack to `work`. Scripts that it calls may grow the heap by `bytes_max`.
    #[inline]
    pub fn enter<'a, T>(
        &'a mut self,
        session: &'a Session<'a>,
        bytes_max: usize,
        work: impl FnOnce(&mut Stack<'a>) -> T,
    ) -> T {
        let shared = self.shared();
        shared.session.set(Some(NonNull::from(session).cast()));
        shared.heap.bytes_max.set(shared.heap.used_bytes() + bytes_max.min(MEMORY_BYTES_CEILING));
        shared.counted_bytes.set(shared.heap.taken_bytes());
        shared.entry_address.set(ptr::from_ref(&shared).addr());
        // SAFETY: the state is live and idle. The stack has no arguments to lend strings from.
        let result = unsafe {
            ffi::lua_settop(self.state, 0);
            let result = work(&mut Stack::new(self.state, shared, session));
            ffi::lua_settop(self.state, 0);
            result
        };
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

/// Runs Rust code on behalf of a script.
///
/// # Safety
/// `state` must be inside a call from Lua, under [`Lua::enter`].
#[inline(always)]
unsafe fn step_out(state: *mut lua_State, native: Native) -> Outcome {
    // SAFETY: the allocator's data is `Shared`, and `enter` keeps the session alive.
    let mut stack = unsafe {
        let mut shared = ptr::null_mut();
        ffi::lua_getallocf(state, &raw mut shared);
        let shared = &*shared.cast::<Shared>();
        let session = shared.session.get().unwrap_unchecked().cast::<Session>().as_ref();
        Stack::new(state, shared, session)
    };
    let shared = stack.shared;
    if shared.panicked.get() || stack.session.is_killed() {
        return Err(Exit::Abort);
    }
    shared.heap.may_refuse.set(false);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        let outcome = native(&mut stack);
        stack.let_go();
        let needed = outcome.unwrap_or_else(|exit| matches!(exit, Exit::Raise).into());
        assert!(needed <= stack.top(), "a native's results are on its stack");
        stack.check_memory(0).and(outcome)
    }));
    shared.heap.may_refuse.set(true);
    outcome.unwrap_or_else(|payload| {
        shared.panic.set(Some(payload));
        shared.panicked.set(true);
        Err(Exit::Abort)
    })
}

/// Raises Lua's memory error, by asking for more than any limit allows.
unsafe fn abort(state: *mut lua_State) -> ! {
    // SAFETY: the caller is called by Lua and owns nothing.
    unsafe { ffi::lua_newuserdata(state, usize::MAX / 2) };
    unreachable!("the allocator refuses")
}

/// The C function behind every native. Its upvalues are the native, then a value of the native's.
unsafe extern "C-unwind" fn dispatch(state: *mut lua_State) -> c_int {
    // SAFETY: `Stack::push_closure` made the upvalues, and this frame owns nothing.
    unsafe {
        let native = ffi::lua_touserdata(state, ffi::lua_upvalueindex(1));
        match step_out(state, std::mem::transmute::<*mut c_void, Native>(native)) {
            Ok(results) => results as c_int,
            Err(Exit::Raise) => ffi::lua_error(state),
            Err(Exit::Abort) => abort(state),
            // In this frame, so that its errors name the function and the line as they should.
            Err(Exit::Delegate) => match ffi::lua_tocfunction(state, ffi::lua_upvalueindex(2)) {
                Some(guarded) => guarded(state),
                None => abort(state),
            },
        }
    }
}

unsafe extern "C-unwind" fn hook(state: *mut lua_State, _: *mut ffi::lua_Debug) {
    // SAFETY: Lua calls it, and this frame owns nothing.
    unsafe {
        if step_out(state, |stack| stack.spend(HOOK_PERIOD).map(|()| 0)).is_err() {
            // Whatever catches this fails at its next instruction.
            ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, 1);
            abort(state);
        }
        if ffi::lua_gethookcount(state) == 1 {
            ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, HOOK_PERIOD as c_int);
        }
    }
}
