//! The standard libraries, and the few functions that must let Lua's errors pass through them.
//!
//! Each is called by Lua and owns nothing.

use std::ffi::{CStr, c_int};

use mlua::ffi::{self, lua_CFunction, lua_State};

use super::{HOOK_PERIOD, abort, shared_of, step_out};

/// Lua makes these strings where it could not survive a refusal of memory, so they are kept.
const LAST_WORDS: [&CStr; 3] =
    [c"error in error handling", c"C stack overflow", c"cannot resume non-suspended coroutine"];

/// # Safety
/// `state` is new, and its allocator does not refuse yet.
pub unsafe fn open_libraries(state: *mut lua_State) {
    let libraries: [lua_CFunction; 5] = [
        ffi::luaopen_base,
        ffi::luaopen_table,
        ffi::luaopen_string,
        ffi::luaopen_math,
        ffi::luaopen_os,
    ];
    unsafe {
        for open in libraries {
            ffi::lua_pushcfunction(state, open);
            ffi::lua_call(state, 0, 0);
        }
        ffi::lua_register(state, c"pcall".as_ptr(), protected_call);
        ffi::lua_getglobal_(state, c"coroutine".as_ptr());
        for (name, guard) in [(c"resume", resume as lua_CFunction), (c"wrap", wrap)] {
            ffi::lua_getfield_(state, -1, name.as_ptr());
            ffi::lua_pushcclosure(state, guard, 1);
            ffi::lua_setfield(state, -2, name.as_ptr());
        }
        for words in LAST_WORDS {
            ffi::lua_pushliteral(state, words);
            ffi::luaL_ref(state, ffi::LUA_REGISTRYINDEX);
        }
    }
}

/// `table[key]`, as a function to call under protection.
pub unsafe extern "C-unwind" fn index_table(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it with two arguments, and this frame owns nothing.
    unsafe { ffi::lua_gettable_(state, 1) };
    1
}

/// Redis's `pcall`, which gives the text of an error table instead of the table.
unsafe extern "C-unwind" fn protected_call(state: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it, and this frame owns nothing.
    unsafe {
        ffi::luaL_checkany(state, 1);
        let failed = ffi::lua_pcall(state, ffi::lua_gettop(state) - 1, ffi::LUA_MULTRET, 0) != 0;
        if failed && ffi::lua_type(state, 1) == ffi::LUA_TTABLE {
            ffi::lua_getfield_(state, 1, c"err".as_ptr());
            ffi::lua_remove(state, if ffi::lua_isstring(state, 2) != 0 { 1 } else { 2 });
        }
        ffi::luaL_checkstack_(state, 1, c"too many results".as_ptr());
        ffi::lua_pushboolean(state, (!failed).into());
        ffi::lua_insert(state, 1);
        ffi::lua_gettop(state)
    }
}

/// Runs the C function in an upvalue in this frame, so that its errors name the function and the
/// line as they should.
pub unsafe fn delegate(state: *mut lua_State, upvalue: c_int) -> c_int {
    unsafe {
        match ffi::lua_tocfunction(state, ffi::lua_upvalueindex(upvalue)) {
            Some(guarded) => guarded(state),
            None => abort(state),
        }
    }
}

/// Makes room for the arguments in the coroutine at `index`. If Lua did, and were refused the
/// memory, it would raise where nothing catches, and end the process.
unsafe fn prepare_to_resume(state: *mut lua_State, index: c_int) {
    unsafe {
        // A coroutine may end before its first hook, so it pays for those instructions now.
        if step_out(state, |stack| stack.spend(HOOK_PERIOD).map(|()| 0)).is_err() {
            abort(state);
        }
        let coroutine = ffi::lua_tothread(state, index);
        if !coroutine.is_null() {
            shared_of(state).heap.may_refuse.set(false);
            ffi::lua_checkstack(coroutine, ffi::lua_gettop(state) - (index > 0) as c_int);
            shared_of(state).heap.may_refuse.set(true);
        }
    }
}

unsafe extern "C-unwind" fn resume(state: *mut lua_State) -> c_int {
    unsafe {
        prepare_to_resume(state, 1);
        delegate(state, 1)
    }
}

/// Lua's wrapper finds its coroutine in its first upvalue, so ours keeps it there too.
unsafe extern "C-unwind" fn wrap(state: *mut lua_State) -> c_int {
    unsafe {
        delegate(state, 1);
        ffi::lua_getupvalue(state, -1, 1);
        ffi::lua_insert(state, -2);
        ffi::lua_pushcclosure(state, resume_wrapped, 2);
    }
    1
}

unsafe extern "C-unwind" fn resume_wrapped(state: *mut lua_State) -> c_int {
    unsafe {
        prepare_to_resume(state, ffi::lua_upvalueindex(1));
        delegate(state, 2)
    }
}
