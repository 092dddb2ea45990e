//! A safe face on Lua's C API. The rest of `script` has no `unsafe` code.
//!
//! Lua raises errors by `longjmp`, which must never cross a Rust frame that owns something. So
//! nothing that [`Stack`] offers can raise: it runs no metamethods, and the allocator refuses
//! memory only to Lua's own code. A [`Native`] returns its error, and `dispatch` raises it
//! from a frame that holds plain values. Panics are caught there too, and resumed outside Lua.
#![allow(unsafe_code)]

mod callback;
mod heap;
mod raw;
mod shared;
mod stack;
mod state;
#[cfg(test)]
mod tests;
mod value;

pub use callback::{HOOK_PERIOD, Native};
pub use stack::{Pairs, Slot, Stack, Stored};
pub use state::Lua;
pub use value::{Exit, Failure, NativeResult, Value};
