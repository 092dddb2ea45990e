//! Lua's value stack, with every index checked.
//!
//! SAFETY, for each block here: the state is live, `top` mirrors Lua's, slots and room are
//! checked first, and no call made can raise (see the parent module).

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::{mem, ptr, slice};

use mlua::ffi::{self, lua_State};

use super::raw;
use super::shared::Shared;
use super::value::{Exit, Failure, NativeResult, Value};
use crate::script::run_state::{Location, RunState};
use crate::script::text::until_nul;

/// What our own recursion may take of a thread's stack. The rest of 2 MiB is for Lua's, which
/// it limits to 200 calls, and for the command that a script calls from there.
const NATIVE_STACK_BYTES_MAX: usize = 768 * 1024;
/// Allocating this much counts as one instruction.
const BYTES_PER_WORK: usize = 16;

/// A position on the stack, from 1.
pub type Slot = usize;

/// A value kept in Lua's registry.
#[derive(Debug)]
pub struct Stored(c_int);

/// A walk through a table. Its key and value stay in two slots, where they keep the entry of even
/// a weak table from being collected.
pub struct Pairs {
    table: Slot,
    key: Slot,
}

impl Pairs {
    pub fn key(&self) -> Slot {
        self.key
    }

    pub fn value(&self) -> Slot {
        self.key + 1
    }
}

pub struct Stack<'a> {
    state: *mut lua_State,
    pub(super) shared: &'a Shared,
    pub run: &'a RunState<'a>,
    /// The first slots, whose strings stay in place for all of `'a`.
    arguments: usize,
    top: usize,
    capacity: usize,
    buffer_bytes: usize,
}

impl<'a> Stack<'a> {
    #[inline]
    pub(super) unsafe fn new(
        state: *mut lua_State,
        shared: &'a Shared,
        run: &'a RunState<'a>,
    ) -> Self {
        let top = unsafe { ffi::lua_gettop(state) } as usize;
        let capacity = top + ffi::LUA_MINSTACK as usize;
        Self { state, shared, run, arguments: top, top, capacity, buffer_bytes: 0 }
    }

    pub fn top(&self) -> Slot {
        self.top
    }

    pub fn argument_count(&self) -> usize {
        self.arguments
    }

    /// Makes room for more values, unless Lua's limit of 8,000 is reached.
    #[must_use]
    #[inline]
    pub fn reserve(&mut self, slots: usize) -> bool {
        slots <= self.capacity - self.top || self.grow(slots)
    }

    #[cold]
    fn grow(&mut self, slots: usize) -> bool {
        let fits = c_int::try_from(slots)
            .is_ok_and(|slots| unsafe { ffi::lua_checkstack(self.state, slots) } != 0);
        if fits {
            self.capacity = self.top + slots;
        }
        fits
    }

    /// Whether a recursive native may go one level deeper.
    pub fn has_native_stack(&self) -> bool {
        self.shared.entry_address.get().abs_diff(ptr::from_ref(&self).addr())
            < NATIVE_STACK_BYTES_MAX
    }

    /// Fails if the script is past its memory limit, or would be with `more_bytes`.
    #[inline]
    pub fn check_memory(&self, more_bytes: usize) -> NativeResult<()> {
        let wanted = self.shared.heap.used_bytes().saturating_add(more_bytes);
        if wanted <= self.shared.heap.bytes_max.get() { Ok(()) } else { Err(Exit::Abort) }
    }

    pub fn memory_bytes_max(&self) -> usize {
        self.shared.heap.bytes_max.get()
    }

    /// Counts a native's own buffer as the script's memory, until `uncount_buffers` or the native's end.
    pub fn count_buffer(&mut self, bytes: usize) -> NativeResult<()> {
        self.check_memory(bytes)?;
        self.buffer_bytes += bytes;
        self.shared.heap.bytes_max.update(|max| max - bytes);
        Ok(())
    }

    #[inline]
    pub fn uncount_buffers(&mut self) {
        self.shared.heap.bytes_max.update(|max| max + mem::take(&mut self.buffer_bytes));
    }

    /// Counts work, in instructions, and fails once the script is killed.
    #[inline]
    pub fn spend(&self, work: usize) -> NativeResult<()> {
        let was_killed = self.run.is_killed();
        let taken_bytes = self.shared.heap.taken_bytes();
        let fresh_bytes = taken_bytes.wrapping_sub(self.shared.counted_bytes.replace(taken_bytes));
        if !self.run.spend(work + fresh_bytes / BYTES_PER_WORK) {
            return Ok(());
        }
        if !was_killed {
            self.note_kill();
        }
        Err(Exit::Abort)
    }

    #[cold]
    fn note_kill(&self) {
        let mut frames = (0..).map_while(|level| self.frame(level));
        self.run.failed_at.set(frames.find(|frame| frame.line > 0));
    }

    #[inline]
    fn index(&self, slot: Slot) -> c_int {
        assert!((1..=self.top).contains(&slot), "slot {slot} is not on the stack");
        slot as c_int
    }

    #[inline]
    fn table_index(&self, slot: Slot) -> c_int {
        let index = self.index(slot);
        assert!(unsafe { ffi::lua_type(self.state, index) } == ffi::LUA_TTABLE);
        index
    }

    /// Accounts for a call that is about to pop and push so many values.
    #[inline]
    pub(super) fn shift(&mut self, popped: usize, pushed: usize) -> *mut lua_State {
        assert!(self.top - self.arguments >= popped, "arguments stay on the stack");
        assert!(self.reserve(pushed.saturating_sub(popped)), "room is reserved before pushing");
        self.top = self.top - popped + pushed;
        self.state
    }

    #[inline]
    unsafe fn string<'s>(&self, slot: Slot) -> &'s [u8] {
        let mut length = 0;
        unsafe {
            let bytes = ffi::lua_tolstring(self.state, slot as c_int, &raw mut length);
            slice::from_raw_parts(bytes.cast(), length)
        }
    }

    #[inline]
    unsafe fn value<'s>(&self, slot: Slot) -> Value<'s> {
        if !(1..=self.top).contains(&slot) {
            return Value::None;
        }
        let index = slot as c_int;
        unsafe {
            match ffi::lua_type(self.state, index) {
                ffi::LUA_TSTRING => Value::String(self.string(slot)),
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(self.state, index)),
                ffi::LUA_TNIL => Value::Nil,
                ffi::LUA_TBOOLEAN => Value::Boolean(ffi::lua_toboolean(self.state, index) != 0),
                ffi::LUA_TTABLE => Value::Table,
                ffi::LUA_TFUNCTION => Value::Function,
                ffi::LUA_TTHREAD => Value::Thread,
                _ => Value::Null,
            }
        }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value<'_> {
        unsafe { self.value(slot) }
    }

    pub fn last(&self) -> Value<'_> {
        self.get(self.top)
    }

    #[inline]
    pub fn argument(&self, slot: Slot) -> Value<'a> {
        if slot <= self.arguments { unsafe { self.value(slot) } } else { Value::None }
    }

    /// A number, or a string that spells one.
    pub fn to_number(&self, slot: Slot) -> Option<f64> {
        let index = self.index(slot);
        unsafe {
            (ffi::lua_isnumber(self.state, index) != 0)
                .then(|| ffi::lua_tonumber(self.state, index))
        }
    }

    /// Turns a number into its string, in place. Other values stay as they are.
    pub fn stringify(&mut self, slot: Slot) {
        if let Value::Number(_) = self.get(slot) {
            unsafe { self.string(slot) };
        }
    }

    #[inline]
    pub fn truncate(&mut self, top: Slot) {
        assert!((self.arguments..=self.top).contains(&top), "arguments stay on the stack");
        self.top = top;
        unsafe { ffi::lua_settop(self.state, top as c_int) }
    }

    #[inline]
    pub fn pop(&mut self) {
        self.truncate(self.top - 1);
    }

    /// Moves the top value into `slot`.
    pub fn replace(&mut self, slot: Slot) {
        assert!(!matches!(self.argument(slot), Value::String(_)), "it may be borrowed");
        let index = self.index(slot);
        unsafe { ffi::lua_replace(self.shift(1, 0), index) }
    }

    pub fn push_nil(&mut self) {
        unsafe { ffi::lua_pushnil(self.shift(0, 1)) }
    }

    pub fn push_null(&mut self) {
        unsafe { ffi::lua_pushlightuserdata(self.shift(0, 1), ptr::null_mut()) }
    }

    pub fn push_boolean(&mut self, value: bool) {
        unsafe { ffi::lua_pushboolean(self.shift(0, 1), value.into()) }
    }

    #[inline]
    pub fn push_number(&mut self, value: f64) {
        unsafe { ffi::lua_pushnumber(self.shift(0, 1), value) }
    }

    #[inline]
    pub fn push_string(&mut self, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        unsafe { ffi::lua_pushlstring_(self.shift(0, 1), value.as_ptr().cast(), value.len()) }
    }

    pub fn push_substring(&mut self, slot: Slot, range: Range<usize>) {
        let Value::String(text) = (unsafe { self.value(slot) }) else { panic!("not a string") };
        self.push_string(&text[range]);
    }

    pub fn push_copy(&mut self, slot: Slot) {
        let index = self.index(slot);
        unsafe { ffi::lua_pushvalue(self.shift(0, 1), index) }
    }

    /// Pushes a table with room for about so many items and fields.
    #[inline]
    pub fn push_table(&mut self, items: usize, fields: usize) -> Slot {
        let hint = |size: usize| size.min(1 << 16) as c_int;
        unsafe { ffi::lua_createtable(self.shift(0, 1), hint(items), hint(fields)) };
        self.top
    }

    pub fn push_globals(&mut self) -> Slot {
        unsafe { ffi::lua_pushvalue(self.shift(0, 1), ffi::LUA_GLOBALSINDEX) };
        self.top
    }

    /// Pops a table and makes it the globals of what is compiled from now on.
    pub fn set_globals(&mut self) {
        self.table_index(self.top);
        unsafe { ffi::lua_replace(self.shift(1, 0), ffi::LUA_GLOBALSINDEX) }
    }

    /// Pops a table and makes it the globals of the function below it.
    pub fn set_function_globals(&mut self) {
        self.table_index(self.top);
        let function = self.index(self.top - 1);
        unsafe { ffi::lua_setfenv(self.shift(1, 0), function) };
    }

    /// Moves the top value into the registry.
    pub fn store(&mut self) -> Stored {
        assert!(self.reserve(1));
        Stored(unsafe { ffi::luaL_ref(self.shift(1, 0), ffi::LUA_REGISTRYINDEX) })
    }

    pub fn release(&mut self, stored: Stored) {
        assert!(self.reserve(1));
        unsafe { ffi::luaL_unref(self.state, ffi::LUA_REGISTRYINDEX, stored.0) }
    }

    #[inline]
    pub fn push_stored(&mut self, stored: &Stored) -> Slot {
        unsafe { ffi::lua_rawgeti_(self.shift(0, 1), ffi::LUA_REGISTRYINDEX, stored.0) };
        self.top
    }

    /// Replaces the key on top with its value in `table`.
    pub fn look_up(&mut self, table: Slot) -> Value<'_> {
        let index = self.table_index(table);
        unsafe { ffi::lua_rawget_(self.shift(1, 1), index) };
        self.last()
    }

    /// Like [`Self::look_up`], through `__index`. That may fail, and leave its error on top.
    pub fn look_up_inherited(&mut self, table: Slot) -> Result<(), Failure> {
        if self.push_metatable(table).is_none() {
            self.look_up(table);
            return Ok(());
        }
        self.pop();
        let key = self.top;
        unsafe { ffi::lua_pushcfunction(self.shift(0, 1), raw::index_table) };
        self.push_copy(table);
        self.push_copy(key);
        let result = self.call(2, None);
        self.replace(key);
        result
    }

    /// Lua's `#`.
    pub fn length(&self, table: Slot) -> usize {
        unsafe { ffi::lua_objlen(self.state, self.table_index(table)) }
    }

    pub fn push_item(&mut self, table: Slot, position: usize) -> Value<'_> {
        let index = self.table_index(table);
        unsafe { ffi::lua_rawgeti_(self.shift(0, 1), index, position as c_int) };
        self.last()
    }

    /// Pops a value and the key under it into `table`. The key must not be nil or NaN.
    #[inline]
    pub fn set(&mut self, table: Slot) {
        let index = self.table_index(table);
        assert!(self.get(self.top - 1).is_key());
        unsafe { ffi::lua_rawset(self.shift(2, 0), index) }
    }

    /// Pops a value into `table`.
    #[inline]
    pub fn set_item(&mut self, table: Slot, position: usize) {
        let index = self.table_index(table);
        unsafe { ffi::lua_rawseti_(self.shift(1, 0), index, position as c_int) }
    }

    /// Begins a walk, and pushes the slots of its key and value.
    pub fn pairs(&mut self, table: Slot) -> Pairs {
        self.push_nil();
        self.push_nil();
        Pairs { table, key: self.top - 1 }
    }

    /// Moves the walk's slots, which must be on top, to the next entry. At the end it pops them.
    pub fn next(&mut self, pairs: &Pairs) -> bool {
        assert!(self.top == pairs.value(), "a walk's slots are on top");
        let index = self.table_index(pairs.table);
        self.pop();
        if self.last() != Value::Nil {
            // Lua would raise an error for any other key.
            self.push_copy(pairs.key);
            assert!(self.look_up(pairs.table) != Value::Nil, "a walk's key is in its table");
            self.pop();
        }
        let found = unsafe { ffi::lua_next(self.shift(1, 2), index) } != 0;
        self.top -= if found { 0 } else { 2 };
        found
    }

    /// Pushes the value's metatable, if it has one.
    pub fn push_metatable(&mut self, slot: Slot) -> Option<Slot> {
        let index = self.index(slot);
        let found = unsafe { ffi::lua_getmetatable(self.shift(0, 1), index) } != 0;
        self.top -= usize::from(!found);
        found.then_some(self.top)
    }

    /// Pops a table and makes it the metatable of `table`.
    pub fn set_metatable(&mut self, table: Slot) {
        let (index, _) = (self.table_index(table), self.table_index(self.top));
        unsafe { ffi::lua_setmetatable(self.shift(1, 0), index) };
    }

    /// Compiles source text and pushes its function. Bytecode, which can corrupt the VM, is
    /// refused with the syntax error that its first byte would be.
    pub fn load(&mut self, source: &[u8], name: &[u8]) -> Result<(), Failure> {
        let source = if source.starts_with(b"\x1b") { b" \x1b" } else { source };
        let name = CString::new(until_nul(name)).expect("cut at its first NUL");
        let state = self.shift(0, 1);
        self.protected(|| unsafe {
            ffi::luaL_loadbuffer(state, source.as_ptr().cast(), source.len(), name.as_ptr())
        })
    }

    /// The bytecode of the Lua function on top.
    pub fn dump(&mut self) -> Vec<u8> {
        unsafe extern "C-unwind" fn append(
            _: *mut lua_State,
            piece: *const c_void,
            size: usize,
            bytecode: *mut c_void,
        ) -> c_int {
            // An empty piece may be a null pointer.
            if size > 0 {
                let piece = unsafe { slice::from_raw_parts(piece.cast(), size) };
                unsafe { &mut *bytecode.cast::<Vec<u8>>() }.extend_from_slice(piece);
            }
            0
        }
        let mut bytecode = Vec::<u8>::new();
        let state = self.shift(1, 1);
        unsafe { ffi::lua_dump(state, append, (&raw mut bytecode).cast(), 0) };
        bytecode
    }

    /// Replaces a function and the arguments above it with its first result, or its error.
    #[inline]
    pub fn call(&mut self, arguments: usize, handler: Option<Slot>) -> Result<(), Failure> {
        let handler = handler.map_or(0, |slot| self.index(slot));
        let state = self.shift(arguments + 1, 1);
        self.protected(|| unsafe { ffi::lua_pcall(state, arguments as c_int, 1, handler) })
    }

    #[inline]
    fn protected(&mut self, call: impl FnOnce() -> c_int) -> Result<(), Failure> {
        self.shared.heap.may_refuse.set(true);
        let status = call();
        self.shared.heap.may_refuse.set(false);
        match status {
            0 => Ok(()),
            ffi::LUA_ERRMEM => Err(Failure::Memory),
            _ => Err(Failure::Error),
        }
    }

    pub(super) fn describe(&self, level: c_int, what: &CStr) -> Option<ffi::lua_Debug> {
        unsafe {
            let mut info = mem::zeroed();
            (ffi::lua_getstack(self.state, level, &raw mut info) != 0
                && ffi::lua_getinfo(self.state, what.as_ptr(), &raw mut info) != 0)
                .then_some(info)
        }
    }

    /// Where the function so many calls up has got to. Level 0 is the one running.
    pub fn frame(&self, level: c_int) -> Option<Location> {
        let info = self.describe(level, c"Sl")?;
        let chunk = unsafe { CStr::from_ptr(info.source) }.to_bytes().to_vec();
        Some(Location { chunk, line: info.currentline })
    }

    /// The first and last line of the function on top, from 1. Negative for a native.
    pub fn defined_lines(&mut self) -> (i32, i32) {
        assert!(self.last() == Value::Function);
        self.push_copy(self.top);
        unsafe {
            let mut info: ffi::lua_Debug = mem::zeroed();
            ffi::lua_getinfo(self.shift(1, 0), c">S".as_ptr(), &raw mut info);
            (info.linedefined, info.lastlinedefined)
        }
    }

    /// The name by which the running native was called, and whether as a method.
    pub fn callee(&self) -> Option<(&[u8], bool)> {
        let info = self.describe(0, c"n").filter(|info| !info.name.is_null())?;
        unsafe {
            Some((CStr::from_ptr(info.name).to_bytes(), CStr::from_ptr(info.namewhat) == c"method"))
        }
    }

    /// Raises `message`, after the caller's chunk and line.
    pub fn error(&mut self, message: impl AsRef<[u8]>) -> Exit {
        self.truncate(self.arguments);
        unsafe { ffi::luaL_where(self.shift(0, 1), 1) };
        let text = [unsafe { self.string(self.top) }, message.as_ref()].concat();
        self.push_string(text);
        Exit::Raise
    }
}
