//! Compiles a script, and runs it as a plan or in the VM.

use std::sync::Arc;

use super::compiled::Script;
use super::host::{Host, Invocation, Path};
use super::plan::{self, Analysis};
use super::vm;
use crate::resp::Reply;

pub fn compile(source: &[u8]) -> Result<Arc<Script>, Vec<u8>> {
    let script = Arc::new(Script::new(source)?);
    let bytecode = vm::compile(&script, source.len() <= plan::SOURCE_BYTES_MAX)?;
    if let Some(analysis) = bytecode.and_then(|bytecode| Analysis::of(&bytecode)) {
        script.analysis.get_or_init(|| analysis);
    }
    let path = if script.plan().is_some() { "as a plan" } else { "in the VM" };
    tracing::debug!("script {} runs {path}", bstr::BStr::new(script.sha()));
    Ok(script)
}

/// Runs a script and writes exactly one reply.
pub fn run(
    script: &Arc<Script>,
    invocation: Invocation<'_>,
    host: &mut dyn Host,
    reply: &mut Reply,
) -> Path {
    let run_in_vm =
        |host: &mut dyn Host, reply: &mut Reply| vm::run(script, invocation, host, reply);
    match script.plan() {
        Some(plan) if invocation.use_plan && plan::has_room(invocation, reply) => {
            plan.run(invocation, host, reply, run_in_vm)
        }
        _ => {
            run_in_vm(host, reply);
            Path::Vm
        }
    }
}
