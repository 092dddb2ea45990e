//! How Lua calls Rust: natives, and the hook that counts instructions.

use std::ffi::{c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use mlua::ffi::{self, lua_State};

use super::shared::Shared;
use super::stack::{Slot, Stack};
use super::value::{Exit, NativeResult};

/// Instructions between two calls of the hook. Each coroutine counts its own.
pub const HOOK_PERIOD: usize = 1000;

/// A function for scripts to call. It leaves its results on top and answers how many they are.
pub type Native = for<'a> fn(&mut Stack<'a>) -> NativeResult;

impl Stack<'_> {
    /// Replaces the top value with a function that keeps it: see [`Self::push_upvalue`].
    pub fn push_closure(&mut self, native: Native) {
        assert!(self.reserve(1));
        let state = self.shift(1, 1);
        // SAFETY: the value is there, and so is room for one more.
        unsafe {
            ffi::lua_pushlightuserdata(state, native as *mut c_void);
            ffi::lua_insert(state, -2);
            ffi::lua_pushcclosure(state, dispatch, 2);
        }
    }

    /// Pushes the value that the running native keeps.
    pub fn push_upvalue(&mut self) -> Slot {
        assert!(self.describe(0, c"").is_some(), "a native is running");
        // SAFETY: only natives are given a stack inside a call, and each has this upvalue.
        unsafe { ffi::lua_pushvalue(self.shift(0, 1), ffi::lua_upvalueindex(2)) };
        self.top()
    }
}

/// Runs Rust code on behalf of a script.
///
/// # Safety
/// `state` must be inside a call from Lua, under `Lua::enter`.
#[inline(always)]
unsafe fn run_native(state: *mut lua_State, native: Native) -> NativeResult {
    // SAFETY: the allocator's data is `Shared`, which outlives the state.
    let shared = unsafe {
        let mut shared = ptr::null_mut();
        ffi::lua_getallocf(state, &raw mut shared);
        &*shared.cast::<Shared>()
    };
    // SAFETY: Lua has made room for a call, and keeps its arguments until it ends.
    shared.with_run(|shared, run| catch_panic(unsafe { Stack::new(state, shared, run) }, native))
}

#[inline(always)]
fn catch_panic(mut stack: Stack<'_>, native: Native) -> NativeResult {
    let shared = stack.shared;
    if shared.panicked.get() || stack.run.is_killed() {
        return Err(Exit::Abort);
    }
    shared.heap.may_refuse.set(false);
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        let result = native(&mut stack);
        stack.uncount_buffers();
        let needed = result.unwrap_or_else(|exit| matches!(exit, Exit::Raise).into());
        assert!(needed <= stack.top(), "a native's results are on its stack");
        stack.check_memory(0).and(result)
    }));
    shared.heap.may_refuse.set(true);
    result.unwrap_or_else(|payload| {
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
        match run_native(state, std::mem::transmute::<*mut c_void, Native>(native)) {
            Ok(results) => results as c_int,
            Err(Exit::Raise) => ffi::lua_error(state),
            Err(Exit::Abort) => abort(state),
            // In this frame, so that its errors name the function and the line as they should.
            Err(Exit::Delegate) => match ffi::lua_tocfunction(state, ffi::lua_upvalueindex(2)) {
                // One with upvalues would take this frame's for its own.
                Some(guarded)
                    if ffi::lua_getupvalue(state, ffi::lua_upvalueindex(2), 1).is_null() =>
                {
                    guarded(state)
                }
                _ => abort(state),
            },
        }
    }
}

pub unsafe extern "C-unwind" fn hook(state: *mut lua_State, _: *mut ffi::lua_Debug) {
    // SAFETY: Lua calls it, and this frame owns nothing.
    unsafe {
        if run_native(state, |stack| stack.spend(HOOK_PERIOD).map(|()| 0)).is_err() {
            // Whatever catches this fails at its next instruction.
            ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, 1);
            abort(state);
        }
        if ffi::lua_gethookcount(state) == 1 {
            ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, HOOK_PERIOD as c_int);
        }
    }
}
