//! Lua's registers, which a plan keeps.

/// A set of registers is one `u64`.
pub const REGISTERS_MAX: usize = 64;

pub type Register = u8;

/// How many values follow; `None` stands for all that the call just before returned.
pub type Count = Option<u8>;
