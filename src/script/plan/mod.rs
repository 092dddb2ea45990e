//! Runs simple scripts without the VM, and tells which commands a script can call.
//!
//! Both come from one pass over Lua's own bytecode (`bytecode`, `step`, `flow`), which tracks what
//! is known of each register (`fact`). It yields the script's [`CallSite`]s and, if all that the
//! script does is in the subset, a plan: a few ops (`op`) for a small `machine`.
//!
//! A plan does only what is plain. At an error, an oddly spelt number or the end of its budget it
//! hands the run to the VM, which starts over on the replies so far (`replay`). So no command runs
//! twice, and every error, limit and corner of Lua has one implementation.

mod builtin;
mod bytecode;
mod call_site;
mod fact;
mod flow;
#[cfg(test)]
#[path = "../../../tests/wire/grammar.rs"]
mod grammar;
mod heap;
mod machine;
mod op;
mod register;
mod replay;
mod step;
#[cfg(test)]
mod tests;
mod value;

use std::cell::Cell;

use super::host::{Host, Invocation, Path};
use super::text::command_argument;
use crate::resp::Reply;
use builtin::Builtin;
use bytecode::Chunk;
use heap::{Buffers, Heap, Inputs};
use machine::{Machine, Registers};
use op::{Op, Operand};
use register::REGISTERS_MAX;
use replay::Replay;
use value::{Text, Value};

pub use call_site::{CallSite, Shape};

/// Longer scripts are not analysed, so they run in the VM and hold every shard.
pub const SOURCE_BYTES_MAX: usize = 64 * 1024;
/// More than the VM needs for a key or an argument, beside its text.
const WORD_BYTES: usize = 64;
/// More than the VM needs for all that a plan's budget allows.
const RUN_BYTES_MAX: usize = 2 * 1024 * 1024;

#[derive(Debug)]
pub struct Analysis {
    pub plan: Option<Plan>,
    pub call_sites: Box<[CallSite]>,
}

impl Analysis {
    pub fn of(bytecode: &[u8]) -> Option<Self> {
        let chunk = Chunk::read(bytecode)?;
        let mut steps = flow::follow(&chunk)?;
        let call_sites = steps.iter_mut().filter_map(|step| step.call_site.take()).collect();
        let plan = flow::link(steps).map(|(ops, nils)| Plan::new(ops, nils, &chunk));
        Some(Self { plan, call_sites })
    }

    /// An estimate, which leaves out the ops' lists of operands.
    pub fn heap_bytes(&self) -> usize {
        let plan = self.plan.iter().map(|plan| {
            let texts = plan.constants.iter().map(|text| size_of_val(text) + text.len());
            size_of_val(&*plan.ops) + texts.sum::<usize>()
        });
        let sites = self.call_sites.iter().map(|site| size_of_val(site) + size_of_val(&*site.args));
        plan.chain(sites).sum()
    }
}

#[derive(Debug)]
pub struct Plan {
    ops: Box<[Op]>,
    constants: Box<[Box<[u8]>]>,
    /// How many registers must start as nil.
    nil_registers: usize,
    /// Whether the script stores into any table, which could be `KEYS` or `ARGV`.
    pub changes_tables: bool,
}

struct Workspace {
    registers: Registers,
    buffers: Buffers,
}

thread_local! {
    /// Taken out while in use, as the VM is.
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Workspace {
    #[cold]
    fn new() -> Box<Self> {
        Box::new(Self { registers: [Value::Nil; REGISTERS_MAX], buffers: Buffers::default() })
    }
}

/// Near a limit the VM runs alone, so that a plan never goes further than the VM would have.
#[inline]
pub fn has_room(invocation: Invocation<'_>, reply: &Reply) -> bool {
    let take = |room: usize, words: &[&[u8]]| {
        words.iter().try_fold(room, |room, word| room.checked_sub(word.len() + WORD_BYTES))
    };
    let room = invocation.memory_bytes_max.checked_sub(RUN_BYTES_MAX);
    room.and_then(|room| take(take(room, invocation.keys)?, invocation.argv)).is_some()
        && !reply.overflowed()
}

impl Plan {
    fn new(mut ops: Box<[Op]>, nil_registers: usize, chunk: &Chunk<'_>) -> Self {
        let texts = chunk.constants.iter().map(|constant| constant.text().unwrap_or_default());
        let mut constants: Vec<Box<[u8]>> = texts.map(Box::from).collect();
        // A number that goes straight to a command is spelt once, here.
        for op in &mut ops {
            let Op::Command { args, .. } = op else { continue };
            for arg in args {
                if let Operand::Value(Value::Number(number)) = *arg {
                    *arg = Operand::Value(Value::Text(Text::Constant(constants.len() as u32)));
                    constants.push(command_argument(number)[..].into());
                }
            }
        }
        let changes_tables = ops
            .iter()
            .any(|op| matches!(op, Op::Apply { function: Builtin::Store | Builtin::Insert, .. }));
        Self { ops, constants: constants.into(), nil_registers, changes_tables }
    }

    /// Writes exactly one reply, if need be by having `run_in_vm` run the script on another host.
    #[inline]
    pub fn run(
        &self,
        invocation: Invocation<'_>,
        host: &mut dyn Host,
        reply: &mut Reply,
        run_in_vm: impl FnOnce(&mut dyn Host, &mut Reply),
    ) -> Path {
        let Invocation { keys, argv, memory_bytes_max, .. } = invocation;
        let mut workspace = WORKSPACE.take().unwrap_or_else(Workspace::new);
        let Workspace { registers, buffers } = &mut *workspace;
        registers[..self.nil_registers].fill(Value::Nil);
        let heap = Heap::new(Inputs { constants: &self.constants, given: [keys, argv] }, buffers);
        let mut machine = Machine::new(registers, heap, memory_bytes_max);
        let start = reply.len();
        let path = if machine.run(&self.ops, host, reply).is_some() && !reply.overflowed() {
            Path::Plan
        } else {
            reply.truncate(start);
            run_in_vm(&mut Replay::new(buffers, host), reply);
            Path::Vm
        };
        buffers.clear();
        WORKSPACE.set(Some(workspace));
        path
    }
}
