//! One library: its source, its VM, and the functions that it registered.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::declaration::{Callback, Declaration};
use super::header;
use super::load::{Stopwatch, run_library};
use crate::resp::{Protocol, Reply};
use crate::script::host::{Host, Invocation};
use crate::script::lua::{Lua, Stored};
use crate::script::run_state::RunState;
use crate::script::{outcome, sandbox, vm};

pub struct Library {
    pub name: Vec<u8>,
    pub source: Vec<u8>,
    /// In the order of their names.
    pub functions: Vec<Declaration>,
    callbacks: Vec<Callback>,
    error_handler: Stored,
    lua: Mutex<Lua>,
    /// As its last call left it.
    vm_bytes: AtomicUsize,
}

#[derive(Clone)]
pub struct Function {
    pub library: Arc<Library>,
    pub(super) index: usize,
}

impl Library {
    pub fn name_in(source: &[u8]) -> Result<Vec<u8>, Vec<u8>> {
        header::library_name(source)
    }

    pub fn load(source: &[u8], memory_bytes_max: usize) -> Result<Arc<Self>, Vec<u8>> {
        let name = Self::name_in(source)?;
        let (mut lua, mut scratch) = (Lua::new(), Reply::new(Protocol::Resp2));
        lua.set_collector_pause(vm::COLLECTOR_PAUSE_PERCENT);
        let (globals, error_handler) =
            lua.enter(&RunState::new(None, &mut scratch), usize::MAX, |stack| {
                let globals = sandbox::build(stack);
                stack.push_native(outcome::note_error);
                (globals, stack.store())
            });
        let mut stopwatch = Stopwatch(Instant::now());
        let run = RunState::new(Some(&mut stopwatch), &mut scratch);
        let registered =
            lua.enter(&run, memory_bytes_max, |stack| run_library(stack, &globals, source))?;
        if registered.is_empty() {
            return Err("ERR No functions registered".into());
        }
        let (functions, callbacks) = registered.into_iter().unzip();
        lua.collect_garbage();
        let (source, vm_bytes) = (source.into(), lua.used_bytes().into());
        Ok(Arc::new(Self {
            name,
            source,
            functions,
            callbacks,
            error_handler,
            lua: lua.into(),
            vm_bytes,
        }))
    }

    pub fn heap_bytes(&self) -> usize {
        self.source.len() + self.vm_bytes.load(Ordering::Relaxed)
    }
}

impl Function {
    pub fn declaration(&self) -> &Declaration {
        &self.library.functions[self.index]
    }

    /// Its own lines, without those of the functions that it calls.
    pub fn source(&self) -> &[u8] {
        &self.library.source[self.library.callbacks[self.index].text.clone()]
    }

    /// Writes exactly one reply. The memory limit is for the whole VM, since variables outlast a call.
    pub fn run(&self, invocation: Invocation<'_>, host: &mut dyn Host, reply: &mut Reply) {
        let library = &*self.library;
        // A call holds all shards, so only one on a lagging replica's copy of them can be in the way.
        let Some(mut lua) = library.lua.try_lock() else {
            return reply.error("BUSY the library is running on the master or its replica");
        };
        let (bytes_max, bytes_before) = (invocation.memory_bytes_max, lua.used_bytes());
        let mut scratch = Reply::new(Protocol::Resp2);
        scratch.bytes_max = bytes_max;
        let run = RunState::new(Some(host), &mut scratch);
        lua.enter(&run, bytes_max.saturating_sub(bytes_before), |stack| {
            let handler = stack.push_stored(&library.error_handler);
            stack.push_stored(&library.callbacks[self.index].stored);
            for words in [invocation.keys, invocation.argv] {
                let table = stack.push_table(words.len(), 0);
                for (word, position) in words.iter().zip(1..) {
                    stack.push_string(word);
                    stack.set_item(table, position);
                }
            }
            outcome::call(stack, 2, handler, &self.declaration().name, bytes_max, reply);
        });
        // Near the limit, garbage must not count against the next call.
        let tolerated = (bytes_before + vm::LEFTOVER_BYTES_MAX).min(bytes_max / 2);
        if run.touched_collector.get() || lua.used_bytes() > tolerated {
            lua.set_collector_pause(vm::COLLECTOR_PAUSE_PERCENT);
            lua.collect_garbage();
        }
        library.vm_bytes.store(lua.used_bytes(), Ordering::Relaxed);
    }
}
