//! What a plan is made of.

use super::builtin::{Arithmetic, Builtin, Comparison};
use super::register::Register;
use super::value::{Value, Words};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Operand {
    Register(Register),
    Value(Value),
    /// `KEYS[i + 1]` or `ARGV[i + 1]`, which is nil if the caller gave too few.
    Given(Words, u32),
}

impl Operand {
    pub const NIL: Self = Self::Value(Value::Nil);

    pub fn number(value: usize) -> Self {
        Self::Value(Value::Number(value as f64))
    }
}

#[derive(Clone, Debug)]
#[repr(u8)]
pub enum Op {
    Move {
        to: Register,
        from: Operand,
    },
    Arithmetic {
        to: Register,
        operator: Arithmetic,
        left: Operand,
        right: Operand,
    },
    Apply {
        to: Register,
        function: Builtin,
        args: Box<[Operand]>,
    },
    /// `redis.call` or `redis.pcall`. They differ only on an error, which is left to the VM.
    /// The items of the list in `rest` follow `args`.
    Command {
        to: Register,
        args: Box<[Operand]>,
        rest: Option<Register>,
    },
    Jump {
        target: usize,
    },
    Compare {
        comparison: Comparison,
        left: Operand,
        right: Operand,
        expected: bool,
        target: usize,
    },
    Test {
        value: Operand,
        expected: bool,
        target: usize,
    },
    /// Adds `step` to `counter`, and jumps if it has passed `limit`.
    Count {
        counter: Register,
        limit: Operand,
        step: Operand,
        target: usize,
    },
    Return(Operand),
    HandOver,
}

impl Op {
    pub fn target(&mut self) -> Option<&mut usize> {
        match self {
            Self::Jump { target }
            | Self::Compare { target, .. }
            | Self::Test { target, .. }
            | Self::Count { target, .. } => Some(target),
            _ => None,
        }
    }
}
