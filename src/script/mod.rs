//! Lua scripts as Redis runs them. Knows no commands: a script reaches them through [`Host`].
//!
//! A node owns a [`Cache`] of sources. Each thread owns one VM, which compiles a script the
//! first time that it runs it. Errors are whole texts, code first.

mod cache;
mod compiled;
mod convert;
mod engine;
mod function;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod host;
mod json_settings;
mod library;
mod lua;
mod native;
mod outcome;
mod plan;
mod proxy;
mod redis;
mod run_state;
mod sandbox;
mod shebang;
#[cfg(test)]
mod tests;
mod text;
mod vm;

pub use cache::{Cache, Found, LoadedBy};
pub use compiled::Script;
pub use engine::run;
pub use function::{Collision, Declaration, Functions, Library, Policy};
#[cfg(any(test, fuzzing))]
pub use fuzz::{fuzz_libraries, fuzz_plans};
pub use host::{Host, Invocation, Path};
pub use plan::{CallSite, Shape};
pub use shebang::Flags;
pub use text::format_general;
