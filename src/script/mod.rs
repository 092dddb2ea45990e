//! Lua scripts as Redis runs them. Knows no commands: a script reaches them through [`Host`].
//!
//! A node owns a [`Cache`] of sources. Each thread owns one VM, which compiles a script the
//! first time that it runs it. Errors are whole texts, code first.

mod cache;
mod convert;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod library;
mod lua;
mod native;
mod plan;
mod redis;
mod sandbox;
mod session;
mod shebang;
#[cfg(test)]
mod tests;
mod text;
mod vm;

use std::sync::{Arc, OnceLock};

use crate::resp::Reply;
use plan::Analysis;

pub use cache::{Cache, Found, Origin};
#[cfg(any(test, fuzzing))]
pub use fuzz::fuzz_libraries;
#[cfg(any(test, fuzzing))]
pub use plan::fuzz as fuzz_plans;
pub use plan::{CallSite, Shape};
pub use shebang::Flags;
pub use text::format_general;

/// A script that is known to compile.
#[derive(Debug)]
pub struct Script {
    sha: [u8; 40],
    source: Arc<[u8]>,
    flags: Option<Flags>,
    /// Set as the script is compiled, if it can be analysed.
    analysis: OnceLock<Analysis>,
    in_doubt: OnceLock<Box<[CallSite]>>,
}

impl Script {
    fn compile(source: &[u8]) -> Result<Arc<Self>, Vec<u8>> {
        let flags = shebang::parse(source)?;
        let (sha, analysis, in_doubt) = (text::sha1_hex(source), OnceLock::new(), OnceLock::new());
        let script = Arc::new(Self { sha, source: source.into(), flags, analysis, in_doubt });
        let bytecode = vm::compile(&script, source.len() <= plan::SOURCE_BYTES_MAX)?;
        if let Some(analysis) = bytecode.and_then(|bytecode| Analysis::of(&bytecode)) {
            script.analysis.get_or_init(|| analysis);
        }
        let path = if script.plan().is_some() { "as a plan" } else { "in the VM" };
        tracing::debug!("script {} runs {path}", bstr::BStr::new(&sha));
        Ok(script)
    }

    /// Every way in which the script can run a command; `None` if that is not known.
    fn call_sites(&self) -> Option<&[CallSite]> {
        Some(&self.analysis.get()?.call_sites)
    }

    /// The call sites that are not `settled`, which is asked only the first time; `None` if the
    /// script may run commands elsewhere too.
    #[inline]
    pub fn call_sites_in_doubt(&self, settled: impl Fn(&CallSite) -> bool) -> Option<&[CallSite]> {
        let sites = self.call_sites()?;
        Some(
            self.in_doubt
                .get_or_init(|| sites.iter().filter(|site| !settled(site)).cloned().collect()),
        )
    }

    fn plan(&self) -> Option<&plan::Plan> {
        self.analysis.get()?.plan.as_ref()
    }

    pub fn sha(&self) -> &[u8; 40] {
        &self.sha
    }

    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// `None` without a shebang, which Redis treats differently from a shebang with no flags.
    pub fn flags(&self) -> Option<Flags> {
        self.flags
    }

    /// The Lua in the source. Its line numbers are the source's.
    fn body(&self) -> &[u8] {
        shebang::strip(&self.source)
    }
}

/// The server, as a running script sees it.
pub trait Host {
    /// Runs one command and writes one reply, errors too. `args` is never empty.
    fn call(&mut self, args: &[&[u8]], reply: &mut Reply);

    /// Whether the command exists and takes so many arguments, for `redis.acl_check_cmd`.
    fn check(&self, args: &[&[u8]]) -> Result<(), Vec<u8>>;

    /// Asked about every 100,000 instructions. True ends the script, whatever it catches.
    fn is_killed(&mut self) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Invocation<'a> {
    pub keys: &'a [&'a [u8]],
    pub argv: &'a [&'a [u8]],
    pub memory_bytes_max: usize,
    pub use_plan: bool,
}

/// What ran a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Plan,
    Vm,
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
