//! Translates one Lua instruction, given what is known before it, into ops and what is known after.
//! Throughout, `None` means that the script can no longer be followed.

use std::ops::Range;

use super::builtin::{Arithmetic, Builtin, Comparison};
use super::bytecode::{Chunk, Constant, Instruction, Source};
use super::call_site::{CallSite, Shape};
use super::fact::{Fact, Name};
use super::op::{Op, Operand};
use super::register::{Count, Register};
use super::value::{Text, Value, Words};
use crate::script::text::command_argument;

const KEYS: Operand = Operand::Value(Value::Given(Words::Keys));

#[derive(Clone, Default)]
pub struct Step {
    pub ops: Vec<Op>,
    pub call_site: Option<CallSite>,
    /// It can be followed, but a plan cannot do it.
    pub needs_vm: bool,
    pub successors: Vec<usize>,
    /// The registers that it may read, one bit each.
    pub reads: u64,
    /// Those that it writes, whichever way it goes on.
    pub writes: u64,
}

/// Where a step may go on, and what is known on arrival.
pub type Successor = (usize, Vec<Fact>);

impl Step {
    pub fn translate(
        chunk: &Chunk<'_>,
        at: usize,
        facts: Vec<Fact>,
    ) -> Option<(Self, Vec<Successor>)> {
        let mut translator =
            Translator { chunk, at, facts, step: Self::default(), exits: Vec::new() };
        translator.translate()?;
        Some((translator.step, translator.exits))
    }
}

struct Translator<'a> {
    chunk: &'a Chunk<'a>,
    at: usize,
    facts: Vec<Fact>,
    step: Step,
    exits: Vec<Successor>,
}

impl Translator<'_> {
    fn translate(&mut self) -> Option<()> {
        let mut next = self.at + 1;
        match self.chunk.instruction(self.at)? {
            Instruction::Move { to, from } => self.copy(to, from)?,
            Instruction::Boolean { to, value, next: after } => {
                self.load(to, Operand::Value(Value::Boolean(value)));
                if after != next {
                    return self.jump(after);
                }
            }
            Instruction::Nils { first, last } => {
                (first..=last).for_each(|to| self.load(to, Operand::NIL));
            }
            Instruction::Global { to, name } => {
                self.name(to, Name::global(self.text(Source::Constant(name))?)?);
            }
            Instruction::Index { to, table, key } => self.index(to, table, key)?,
            Instruction::Method { to, object, key } => {
                self.operands([Source::Register(object), key])?;
                self.leave_to_vm(to..to + 2);
            }
            Instruction::Store { table, key, value } => {
                self.step.needs_vm |= self.text(key).is_some();
                let args = self.operands([Source::Register(table), key, value])?;
                self.emit(Op::Apply { to: table, function: Builtin::Store, args });
            }
            Instruction::NewTable { to } => self.apply(to, Builtin::NewList, []),
            Instruction::Fill { table, items, first_index } => {
                for (index, item) in (first_index..).zip(self.span(table + 1, items)?) {
                    let args =
                        [self.register(table)?, Operand::number(index), self.register(item)?];
                    self.emit(Op::Apply { to: table, function: Builtin::Store, args: args.into() });
                }
            }
            Instruction::Arithmetic { to, operator, left, right } => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                self.arithmetic(to, operator, left, right);
            }
            Instruction::Unary { to, operator, from } => {
                let operand = self.inspected(from)?;
                self.apply(to, operator, [operand]);
            }
            Instruction::Concat { to, first, last } => {
                let parts = self.operands((first..=last).map(Source::Register))?;
                self.apply(to, Builtin::Concat, parts);
            }
            Instruction::Jump { target } => return self.jump(target),
            Instruction::Compare { comparison, left, right, expected, target } => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                self.branch(Op::Compare { comparison, left, right, expected, target });
                next += 1;
            }
            Instruction::Test { from, copy_to: None, expected, target } => {
                let value = self.register(from)?;
                self.branch(Op::Test { value, expected, target });
                next += 1;
            }
            Instruction::Test { from, copy_to: Some(to), expected, target } => {
                let value = self.register(from)?;
                self.branch(Op::Test { value, expected: !expected, target: next + 1 });
                self.copy(to, Source::Register(from))?;
                return self.jump(target);
            }
            Instruction::Call { function, args, results } => self.call(function, args, results)?,
            Instruction::Return { first, values } => {
                let values = self.operands(self.span(first, values)?.map(Source::Register))?;
                self.emit(Op::Return(values.first().copied().unwrap_or(Operand::NIL)));
                return Some(());
            }
            Instruction::CountFrom { base, target } => {
                let (start, step) = (self.register(base)?, self.register(base + 2)?);
                self.arithmetic(base, Arithmetic::Subtract, start, step);
                return self.jump(target);
            }
            Instruction::CountOn { base, target } => {
                let counter = self.register(base)?;
                let (limit, step) = (self.register(base + 1)?, self.register(base + 2)?);
                self.branch(Op::Count { counter: base, limit, step, target: next });
                self.emit(Op::Move { to: base + 3, from: counter });
                self.set(base + 3, Fact::Data);
                return self.jump(target);
            }
            Instruction::Iterate { base, variables, target } => {
                return self.iterate(base, variables, target);
            }
        }
        self.exit(next);
        Some(())
    }

    fn index(&mut self, to: Register, table: Register, key: Source) -> Option<()> {
        let position = match self.fact(key) {
            Fact::Known(Operand::Value(key)) => key.position(),
            _ => None,
        };
        match (self.facts[usize::from(table)], position) {
            (Fact::Name(Name::Given(words)), Some(position)) => {
                self.load(to, Operand::Given(words, position))
            }
            (Fact::Name(library), _) if !matches!(library, Name::Given(_)) => {
                self.name(to, library.field(self.text(key)?)?);
            }
            _ => {
                let (table, key) = (self.inspected(table)?, self.operand(key)?);
                self.item(to, table, key);
            }
        }
        Some(())
    }

    fn item(&mut self, to: Register, table: Operand, key: Operand) {
        self.apply(to, Builtin::Index, [table, key]);
        if table == KEYS {
            self.set(to, Fact::AnyKey);
        }
    }

    fn call(&mut self, to: Register, args: Count, results: Count) -> Option<()> {
        let args = self.span(to + 1, args)?;
        match self.facts[usize::from(to)] {
            Fact::Name(Name::Command) => self.command(to, args)?,
            Fact::Name(Name::Function(Builtin::Unpack)) => return self.unpack(to, args, results),
            Fact::Name(Name::Function(function)) => {
                let operands = match function {
                    Builtin::ListLength => args.clone().map(|arg| self.inspected(arg)).collect(),
                    _ => self.operands(args.clone().map(Source::Register)),
                };
                self.apply(to, function, operands?);
                if !function.takes(args.len(), results) {
                    self.results_from_vm(to, results);
                    return Some(());
                }
            }
            Fact::Name(name @ (Name::Ipairs | Name::Pairs))
                if args.len() == 1 && results == Some(3) =>
            {
                let table = self.inspected(args.start)?;
                // The order of `pairs` is certain only for the tables that the server fills.
                self.step.needs_vm |= name == Name::Pairs && !matches!(table, Operand::Value(_));
                self.apply(to, Builtin::ListLength, [table]);
                self.set(to, Fact::Name(Name::Iterator));
                self.emit(Op::Move { to: to + 2, from: Operand::number(0) });
                self.set(to + 2, Fact::Data);
                return Some(());
            }
            Fact::Name(Name::Failure) => {
                self.operands(args.map(Source::Register))?;
                self.emit(Op::HandOver);
                self.set(to, Fact::Data);
            }
            _ => {
                self.operands((to..args.end).map(Source::Register))?;
                self.results_from_vm(to, results);
                return Some(());
            }
        }
        (1..results.unwrap_or(1)).for_each(|extra| self.load(to + extra, Operand::NIL));
        Some(())
    }

    fn command(&mut self, to: Register, mut args: Range<Register>) -> Option<()> {
        let last = args.clone().last().map(|last| (last, self.facts[usize::from(last)]));
        let (rest, rest_shape) = match last {
            Some((last, Fact::Results { are_keys })) => {
                args.end = last;
                self.step.reads |= 1 << last;
                (Some(last), Some(if are_keys { Shape::Key } else { Shape::Unknown }))
            }
            _ => (None, None),
        };
        let shapes = args.clone().map(|arg| self.shape(arg)).collect();
        self.step.call_site = Some(CallSite { args: shapes, rest: rest_shape });
        let args = self.operands(args.map(Source::Register))?;
        self.emit(Op::Command { to, args, rest });
        self.set(to, Fact::Data);
        Some(())
    }

    fn shape(&self, arg: Register) -> Shape {
        match (self.text(Source::Register(arg)), self.facts[usize::from(arg)]) {
            (Some(text), _) => Shape::constant(text),
            (_, Fact::Known(Operand::Given(Words::Argv, position))) => {
                Shape::Arg(position as usize)
            }
            (_, Fact::Known(Operand::Value(Value::Number(number)))) => {
                Shape::constant(&command_argument(number))
            }
            (_, fact) if fact.is_key() => Shape::Key,
            _ => Shape::Unknown,
        }
    }

    fn unpack(&mut self, to: Register, args: Range<Register>, results: Count) -> Option<()> {
        let args: Box<[_]> = args.map(|arg| self.inspected(arg)).collect::<Option<_>>()?;
        let are_keys = args.first() == Some(&KEYS);
        self.apply(to, Builtin::Unpack, args);
        self.set(to, Fact::Results { are_keys });
        // Backwards, so that the list is overwritten last.
        for position in (0..results.unwrap_or(0)).rev() {
            let key = Operand::number(usize::from(position) + 1);
            self.apply(to + position, Builtin::Index, [Operand::Register(to), key]);
            self.set(to + position, if are_keys { Fact::AnyKey } else { Fact::Data });
        }
        Some(())
    }

    fn iterate(&mut self, base: Register, variables: u8, body: usize) -> Option<()> {
        let (counter, after) = (base + 2, self.at + 2);
        if self.facts[usize::from(base)] != Fact::Name(Name::Iterator) {
            self.operands((base..=counter).map(Source::Register))?;
            self.leave_to_vm(counter..counter + 1 + variables);
            self.exit(after);
            return self.jump(body);
        }
        let (table, position) = (self.inspected(base + 1)?, self.register(counter)?);
        self.arithmetic(counter, Arithmetic::Add, position, Operand::number(1));
        let (position, first) = (Operand::Register(counter), base + 3);
        // Lua always leaves room for a second variable, named or not.
        self.item(first + 1, table, position);
        let (left, right) = (Operand::Register(first + 1), Operand::NIL);
        let comparison = Comparison::Equal;
        self.branch(Op::Compare { comparison, left, right, expected: true, target: after });
        self.emit(Op::Move { to: first, from: position });
        self.set(first, Fact::Data);
        (2..variables).for_each(|extra| self.load(first + extra, Operand::NIL));
        self.jump(body)
    }

    /// The registers from `first` on: so many, or up to the results of the call just before.
    fn span(&self, first: Register, count: Count) -> Option<Range<Register>> {
        match (count, self.at.checked_sub(1).and_then(|at| self.chunk.instruction(at))) {
            (Some(count), _) => Some(first..first + count),
            (None, Some(Instruction::Call { function, results: None, .. })) => {
                Some(first..function + 1)
            }
            _ => None,
        }
    }

    fn fact(&self, source: Source) -> Fact {
        match source {
            Source::Register(register) => self.facts[usize::from(register)],
            Source::Constant(index) => {
                Fact::Known(Operand::Value(match self.chunk.constants[index] {
                    Constant::Nil => Value::Nil,
                    Constant::Boolean(value) => Value::Boolean(value),
                    Constant::Number(value) => Value::Number(value),
                    Constant::Text(_) => Value::Text(Text::Constant(index as u32)),
                }))
            }
        }
    }

    fn text(&self, source: Source) -> Option<&[u8]> {
        match self.fact(source) {
            Fact::Known(Operand::Value(Value::Text(Text::Constant(index)))) => {
                self.chunk.constants[index as usize].text()
            }
            _ => None,
        }
    }

    /// A value that may go anywhere, and so must not be a name.
    fn operand(&mut self, source: Source) -> Option<Operand> {
        match (self.fact(source), source) {
            (Fact::Known(operand), _) => Some(operand),
            (Fact::Name(_) | Fact::Lost, _) | (_, Source::Constant(_)) => None,
            (fact, Source::Register(register)) => {
                self.step.needs_vm |= matches!(fact, Fact::Results { .. });
                self.step.reads |= 1 << register;
                Some(Operand::Register(register))
            }
        }
    }

    fn register(&mut self, register: Register) -> Option<Operand> {
        self.operand(Source::Register(register))
    }

    fn operands(&mut self, sources: impl IntoIterator<Item = Source>) -> Option<Box<[Operand]>> {
        sources.into_iter().map(|source| self.operand(source)).collect()
    }

    /// A value that is only looked into, and so may be `KEYS` or `ARGV` too.
    fn inspected(&mut self, register: Register) -> Option<Operand> {
        match self.facts[usize::from(register)] {
            Fact::Name(Name::Given(words)) => Some(Operand::Value(Value::Given(words))),
            _ => self.register(register),
        }
    }

    fn set(&mut self, to: Register, fact: Fact) {
        self.facts[usize::from(to)] = fact;
        if self.exits.is_empty() {
            self.step.writes |= 1 << to;
        }
    }

    fn name(&mut self, to: Register, fact: Fact) {
        self.step.needs_vm |= fact == Fact::Data;
        self.set(to, fact);
    }

    fn load(&mut self, to: Register, from: Operand) {
        self.emit(Op::Move { to, from });
        self.set(to, Fact::Known(from));
    }

    fn copy(&mut self, to: Register, from: Source) -> Option<()> {
        let fact = self.fact(from);
        if !matches!(fact, Fact::Name(_)) {
            let from = self.operand(from)?;
            self.emit(Op::Move { to, from });
        }
        self.set(to, fact);
        Some(())
    }

    fn apply(&mut self, to: Register, function: Builtin, args: impl Into<Box<[Operand]>>) {
        self.emit(Op::Apply { to, function, args: args.into() });
        self.set(to, Fact::Data);
    }

    fn arithmetic(&mut self, to: Register, operator: Arithmetic, left: Operand, right: Operand) {
        self.emit(Op::Arithmetic { to, operator, left, right });
        self.set(to, Fact::Data);
    }

    fn leave_to_vm(&mut self, written: Range<Register>) {
        self.step.needs_vm = true;
        written.for_each(|to| self.set(to, Fact::Data));
    }

    fn results_from_vm(&mut self, to: Register, results: Count) {
        self.leave_to_vm(to..to + results.unwrap_or(0));
        if results.is_none() {
            self.set(to, Fact::Results { are_keys: false });
        }
    }

    fn emit(&mut self, op: Op) {
        self.step.ops.push(op);
    }

    fn exit(&mut self, target: usize) {
        self.step.successors.push(target);
        self.exits.push((target, self.facts.clone()));
    }

    fn branch(&mut self, mut op: Op) {
        if let Some(target) = op.target() {
            self.exit(*target);
        }
        self.emit(op);
    }

    fn jump(&mut self, target: usize) -> Option<()> {
        self.branch(Op::Jump { target });
        Some(())
    }
}
