//! Reads the bytecode that our own Lua 5.1 dumps for a script, so that Lua alone parses Lua.

use super::builtin::{Arithmetic, Builtin, Comparison};
use super::register::{Count, REGISTERS_MAX, Register};

/// Bounds the work of analysis. Redisson's longest script is under a quarter of this.
const INSTRUCTIONS_MAX: usize = 1024;
/// `SETLIST` stores a constructor's items in batches of this many.
const ITEMS_PER_BATCH: usize = 50;

pub enum Constant<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    Text(&'a [u8]),
}

impl<'a> Constant<'a> {
    pub fn text(&self) -> Option<&'a [u8]> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

#[derive(Clone, Copy)]
pub enum Source {
    Register(Register),
    Constant(usize),
}

/// Targets are positions in the code. A test and the jump behind it are one instruction.
#[derive(Clone, Copy)]
pub enum Instruction {
    Move {
        to: Register,
        from: Source,
    },
    Boolean {
        to: Register,
        value: bool,
        next: usize,
    },
    Nils {
        first: Register,
        last: Register,
    },
    Global {
        to: Register,
        name: usize,
    },
    Index {
        to: Register,
        table: Register,
        key: Source,
    },
    Method {
        to: Register,
        object: Register,
        key: Source,
    },
    Store {
        table: Register,
        key: Source,
        value: Source,
    },
    NewTable {
        to: Register,
    },
    Fill {
        table: Register,
        items: Count,
        first_index: usize,
    },
    Arithmetic {
        to: Register,
        operator: Arithmetic,
        left: Source,
        right: Source,
    },
    Unary {
        to: Register,
        operator: Builtin,
        from: Register,
    },
    Concat {
        to: Register,
        first: Register,
        last: Register,
    },
    Jump {
        target: usize,
    },
    Compare {
        comparison: Comparison,
        left: Source,
        right: Source,
        expected: bool,
        target: usize,
    },
    /// If `from`'s truth is as expected, copies it and jumps.
    Test {
        from: Register,
        copy_to: Option<Register>,
        expected: bool,
        target: usize,
    },
    Call {
        function: Register,
        args: Count,
        results: Count,
    },
    Return {
        first: Register,
        values: Count,
    },
    CountFrom {
        base: Register,
        target: usize,
    },
    CountOn {
        base: Register,
        target: usize,
    },
    Iterate {
        base: Register,
        variables: u8,
        target: usize,
    },
}

pub struct Chunk<'a> {
    pub registers: usize,
    pub constants: Vec<Constant<'a>>,
    code: Vec<u32>,
}

impl<'a> Chunk<'a> {
    /// The script's main function; `None` if it is too large to analyse.
    pub fn read(dump: &'a [u8]) -> Option<Self> {
        let mut dump = Dump(dump);
        let _header = dump.take::<12>()?;
        let _name = dump.text()?;
        let _first_and_last_line = dump.take::<8>()?;
        let [_upvalues, _parameters, _is_vararg, registers] = dump.take()?;
        let registers = usize::from(registers);
        let instructions = dump.count()?;
        if instructions > INSTRUCTIONS_MAX || registers > REGISTERS_MAX {
            return None;
        }
        let code = (0..instructions).map(|_| dump.take().map(u32::from_ne_bytes));
        let code = code.collect::<Option<_>>()?;
        let constants = (0..dump.count()?).map(|_| dump.constant()).collect::<Option<_>>()?;
        Some(Self { registers, constants, code })
    }

    pub fn len(&self) -> usize {
        self.code.len()
    }

    /// `None` for what analysis cannot follow: closures, `...` and assignment to a global.
    pub fn instruction(&self, at: usize) -> Option<Instruction> {
        use Instruction::*;

        let word = *self.code.get(at)?;
        let (a, b, c) =
            ((word >> 6) as Register, (word >> 23) as usize, (word >> 14) as usize & 511);
        let (rb, rc, wide) = (b as Register, c as Register, (word >> 14) as usize);
        let source = |field: usize| match field.checked_sub(256) {
            Some(index) => Source::Constant(index),
            None => Source::Register(field as Register),
        };
        let (left, right) = (source(b), source(c));
        let target_of =
            |at: usize| (at + (*self.code.get(at)? >> 14) as usize).checked_sub(131_070);
        let arithmetic = |operator| Arithmetic { to: a, operator, left, right };
        let unary = |operator| Unary { to: a, operator, from: rb };
        let compare = |comparison| {
            Some(Compare { comparison, left, right, expected: a != 0, target: target_of(at + 1)? })
        };
        let test = |from, copy_to| {
            Some(Test { from, copy_to, expected: c != 0, target: target_of(at + 1)? })
        };
        Some(match word & 63 {
            0 => Move { to: a, from: Source::Register(rb) },
            1 => Move { to: a, from: Source::Constant(wide) },
            2 => Boolean { to: a, value: b != 0, next: at + 1 + usize::from(c != 0) },
            3 => Nils { first: a, last: rb },
            5 => Global { to: a, name: wide },
            6 => Index { to: a, table: rb, key: right },
            9 => Store { table: a, key: left, value: right },
            10 => NewTable { to: a },
            11 => Method { to: a, object: rb, key: right },
            12 => arithmetic(self::Arithmetic::Add),
            13 => arithmetic(self::Arithmetic::Subtract),
            14 => arithmetic(self::Arithmetic::Multiply),
            15 => arithmetic(self::Arithmetic::Divide),
            16 => arithmetic(self::Arithmetic::Modulo),
            17 => arithmetic(self::Arithmetic::Power),
            18 => unary(Builtin::Negate),
            19 => unary(Builtin::Not),
            20 => unary(Builtin::Length),
            21 => Concat { to: a, first: rb, last: rc },
            22 => Jump { target: target_of(at)? },
            23 => compare(Comparison::Equal)?,
            24 => compare(Comparison::Less)?,
            25 => compare(Comparison::LessOrEqual)?,
            26 => test(a, None)?,
            27 => test(rb, Some(a))?,
            28 => Call { function: a, args: rb.checked_sub(1), results: rc.checked_sub(1) },
            // A tail call of a C function is a plain call; the `RETURN` behind it does the rest.
            29 => Call { function: a, args: rb.checked_sub(1), results: None },
            30 => Return { first: a, values: rb.checked_sub(1) },
            31 => CountOn { base: a, target: target_of(at)? },
            32 => CountFrom { base: a, target: target_of(at)? },
            33 => Iterate { base: a, variables: rc, target: target_of(at + 1)? },
            34 => Fill {
                table: a,
                items: (rb != 0).then_some(rb),
                first_index: c.checked_sub(1)? * ITEMS_PER_BATCH + 1,
            },
            _ => return None,
        })
    }
}

/// A dump uses this machine's byte order and sizes.
struct Dump<'a>(&'a [u8]);

impl<'a> Dump<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn count(&mut self) -> Option<usize> {
        i32::from_ne_bytes(self.take()?).try_into().ok()
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let size_with_nul = usize::from_ne_bytes(self.take()?);
        Some(&self.0.split_off(..size_with_nul)?[..size_with_nul.saturating_sub(1)])
    }

    fn constant(&mut self) -> Option<Constant<'a>> {
        Some(match self.take()? {
            [0] => Constant::Nil,
            [1] => Constant::Boolean(self.take()? != [0]),
            [3] => Constant::Number(f64::from_ne_bytes(self.take()?)),
            [4] => Constant::Text(self.text()?),
            _ => return None,
        })
    }
}
