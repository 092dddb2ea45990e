//! Lua: scripts and functions.

mod eval;
mod function;
mod shared;
