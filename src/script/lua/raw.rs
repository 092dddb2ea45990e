//! The standard libraries, and the few functions that must let Lua's errors pass through them.
//!
//! Each is called by Lua and owns nothing.

use std::ffi::{CStr, c_int};

use mlua::ffi::{self, lua_CFunction, lua_State};

/// Lua makes these strings where it could not survive a refusal of memory, so they are kept.
const KEPT_MESSAGES: [&CStr; 3] =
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
        for message in KEPT_MESSAGES {
            ffi::lua_pushliteral(state, message);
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
