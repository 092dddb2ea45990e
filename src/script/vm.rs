//! The Lua VM of this thread: it compiles scripts, remembers them, and runs them.

use std::cell::Cell;
use std::sync::{Arc, Weak};

use hashbrown::HashMap;

use super::compiled::Script;
use super::host::{Host, Invocation};
use super::lua::{Lua, Stack, Stored, Value};
use super::run_state::RunState;
use super::{outcome, sandbox, text};
use crate::resp::{Protocol, Reply};

/// The collector runs when the heap has doubled, so a script can count on half of its limit.
pub const COLLECTOR_PAUSE_PERCENT: i32 = 200;
/// A script that leaves more than this behind has it collected at once: an idle VM never would.
pub const LEFTOVER_BYTES_MAX: usize = 1024 * 1024;
/// What the buffer for commands' replies keeps between scripts.
const SCRATCH_BYTES_KEPT: usize = 16 * 1024;
/// Functions of dropped scripts are looked for once so much has been compiled.
const SWEEP_BYTES_MIN: usize = 64 * 1024;

thread_local! {
    static VM: Cell<Option<Box<Vm>>> = const { Cell::new(None) };
}

struct Vm {
    lua: Lua,
    scratch: Reply,
    common: CommonValues,
    functions: Functions,
}

/// Values that every run needs.
struct CommonValues {
    globals: Stored,
    error_handler: Stored,
    keys_name: Stored,
    argv_name: Stored,
    /// The lengths of `KEYS` and `ARGV`, while the tables are known to be as they were made.
    untouched_lengths: Option<[usize; 2]>,
}

/// Compiled scripts, by address. The weak pointer keeps the address from being reused.
#[derive(Default)]
struct Functions {
    by_address: HashMap<usize, Function>,
    bytes: usize,
    bytes_after_sweep: usize,
}

struct Function {
    script: Weak<Script>,
    stored: Stored,
    bytes: usize,
    /// Whether it has been given the real globals in place of their read-only proxy.
    is_trusted: bool,
}

/// The VM is taken out while in use, so that a panic drops it and the next script gets a new one.
#[inline]
fn with_vm<T>(work: impl FnOnce(&mut Vm) -> T) -> T {
    let mut vm = VM.take().unwrap_or_else(Vm::new);
    let result = work(&mut vm);
    VM.set(Some(vm));
    result
}

/// Answers the bytecode, if it is wanted.
pub fn compile(script: &Arc<Script>, wants_bytecode: bool) -> Result<Option<Vec<u8>>, Vec<u8>> {
    with_vm(|Vm { lua, scratch, functions, .. }| {
        let run = RunState::new(None, scratch);
        lua.enter(&run, usize::MAX, |stack| {
            functions.push(stack, script)?;
            Ok(wants_bytecode.then(|| stack.dump()))
        })
    })
}

pub fn run(
    script: &Arc<Script>,
    invocation: Invocation<'_>,
    host: &mut dyn Host,
    reply: &mut Reply,
) {
    with_vm(|vm| vm.run(script, invocation, host, reply));
}

#[cfg(test)]
pub fn used_bytes() -> usize {
    with_vm(|vm| vm.lua.used_bytes())
}

impl Vm {
    #[cold]
    fn new() -> Box<Self> {
        let mut lua = Lua::new();
        lua.set_collector_pause(COLLECTOR_PAUSE_PERCENT);
        let mut scratch = Reply::new(Protocol::Resp2);
        let common = lua.enter(&RunState::new(None, &mut scratch), usize::MAX, |stack| {
            let globals = sandbox::build(stack);
            let [keys_name, argv_name] = ["KEYS", "ARGV"].map(|name| {
                stack.push_string(name);
                stack.store()
            });
            stack.push_native(outcome::note_error);
            CommonValues {
                globals,
                error_handler: stack.store(),
                keys_name,
                argv_name,
                untouched_lengths: None,
            }
        });
        Box::new(Self { lua, scratch, common, functions: Functions::default() })
    }

    fn run(
        &mut self,
        script: &Arc<Script>,
        invocation: Invocation<'_>,
        host: &mut dyn Host,
        reply: &mut Reply,
    ) {
        let Self { lua, scratch, common, functions } = self;
        let bytes_max = invocation.memory_bytes_max;
        scratch.protocol = Protocol::Resp2;
        scratch.bytes_max = bytes_max;
        let bytes_before = lua.used_bytes();
        let run = RunState::new(Some(host), scratch);
        lua.enter(&run, bytes_max, |stack| {
            common.set_arguments(stack, invocation);
            common
                .untouched_lengths
                .take_if(|_| script.plan().is_none_or(|plan| plan.changes_tables));
            let handler = stack.push_stored(&common.error_handler);
            match functions.push(stack, script) {
                Ok(function) => {
                    // A script that could be analysed assigns no global, so it can skip the proxy.
                    if !function.is_trusted && script.analysis.get().is_some() {
                        stack.push_stored(&common.globals);
                        stack.set_function_globals();
                        function.is_trusted = true;
                    }
                    outcome::call(stack, 0, handler, &script.sha, bytes_max, reply);
                }
                Err(text) => reply.error(text),
            }
        });
        let touched_collector = run.touched_collector.get();
        if touched_collector || lua.used_bytes() > bytes_before + LEFTOVER_BYTES_MAX {
            let no_arguments = Invocation { keys: &[], argv: &[], ..invocation };
            lua.enter(&RunState::new(None, scratch), 0, |stack| {
                common.set_arguments(stack, no_arguments);
            });
            lua.set_collector_pause(COLLECTOR_PAUSE_PERCENT);
            lua.collect_garbage();
        }
        if scratch.len() > SCRATCH_BYTES_KEPT || scratch.overflowed() {
            *scratch = Reply::new(Protocol::Resp2);
        }
    }
}

impl CommonValues {
    #[inline]
    fn set_arguments(&mut self, stack: &mut Stack<'_>, invocation: Invocation<'_>) {
        let Invocation { keys, argv, .. } = invocation;
        let lengths = Some([keys.len(), argv.len()]);
        let can_refill = std::mem::replace(&mut self.untouched_lengths, lengths) == lengths;
        let globals = stack.push_stored(&self.globals);
        for (name, words) in [(&self.keys_name, keys), (&self.argv_name, argv)] {
            stack.push_stored(name);
            if can_refill {
                _ = stack.look_up(globals)
            } else {
                _ = stack.push_table(words.len(), 0)
            }
            let table = stack.top();
            for (index, word) in words.iter().enumerate() {
                stack.push_string(word);
                stack.set_item(table, index + 1);
            }
            if can_refill { stack.pop() } else { stack.set(globals) }
        }
        stack.pop();
    }
}

impl Functions {
    /// Pushes the script's function, compiling it if it is new to this VM.
    #[inline]
    fn push(
        &mut self,
        stack: &mut Stack<'_>,
        script: &Arc<Script>,
    ) -> Result<&mut Function, Vec<u8>> {
        let address = Arc::as_ptr(script).addr();
        if !self.by_address.contains_key(&address) {
            self.compile(stack, script)?;
        }
        let function =
            self.by_address.get_mut(&address).expect("it was there, or has been compiled");
        stack.push_stored(&function.stored);
        Ok(function)
    }

    #[cold]
    fn compile(&mut self, stack: &mut Stack<'_>, script: &Arc<Script>) -> Result<(), Vec<u8>> {
        if self.bytes > SWEEP_BYTES_MIN.max(2 * self.bytes_after_sweep) {
            for (_, dropped) in self.by_address.extract_if(|_, f| f.script.strong_count() == 0) {
                stack.release(dropped.stored);
                self.bytes -= dropped.bytes;
            }
            self.bytes_after_sweep = self.bytes;
        }
        if stack.load(script.body(), text::CHUNK_NAME.as_bytes()).is_err() {
            let Value::String(problem) = stack.last() else { unreachable!("the parser's is text") };
            return Err([b"ERR Error compiling script (new function): ", problem].concat());
        }
        let stored = stack.store();
        // An estimate: bytecode is about as long as its source.
        let bytes = 512 + script.source.len();
        self.bytes += bytes;
        let function =
            Function { script: Arc::downgrade(script), stored, bytes, is_trusted: false };
        self.by_address.insert(Arc::as_ptr(script).addr(), function);
        Ok(())
    }
}
