//! Runs a plan's ops. Throughout, `None` means that the run must be handed to the VM.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::builtin::Comparison;
use super::heap::{Buffers, Heap};
use super::op::{Op, Operand};
use super::register::{REGISTERS_MAX, Register};
use super::value::{Span, Text, Value};
use crate::resp::{Args, Reply};
use crate::script::host::Host;

pub type Registers = [Value; REGISTERS_MAX];

pub struct Machine<'a> {
    registers: &'a mut Registers,
    heap: Heap<'a>,
    /// The limit on one command's reply.
    reply_bytes_max: usize,
    /// Room for the words of a short command.
    words: [&'a [u8]; 6],
}

impl<'a> Machine<'a> {
    #[inline]
    pub fn new(registers: &'a mut Registers, heap: Heap<'a>, reply_bytes_max: usize) -> Self {
        Self { registers, heap, reply_bytes_max, words: Default::default() }
    }

    #[inline]
    pub fn run(&mut self, ops: &[Op], host: &mut dyn Host, reply: &mut Reply) -> Option<()> {
        let mut next = 0;
        loop {
            self.heap.spend(1)?;
            let op = &ops[next];
            next += 1;
            match *op {
                Op::Move { to, from } => self.set(to, self.get(from)),
                Op::Arithmetic { to, operator, left, right } => {
                    let result = operator.apply(self.number(left)?, self.number(right)?)?;
                    self.set(to, Value::Number(result));
                }
                Op::Apply { to, function, ref args } => {
                    let mut values = SmallVec::<[Value; 8]>::new();
                    args.iter().for_each(|arg| values.push(self.get(*arg)));
                    let result = function.apply(&mut self.heap, &values)?;
                    self.set(to, result);
                }
                Op::Command { to, ref args, rest } => self.command(to, args, rest, host)?,
                Op::Jump { target } => next = target,
                Op::Compare { comparison, ref left, ref right, expected, target } => {
                    let holds = match comparison {
                        Comparison::Equal => self.equal(left, right)?,
                        Comparison::Less => self.order(left, right)?.is_lt(),
                        Comparison::LessOrEqual => self.order(left, right)?.is_le(),
                    };
                    if holds == expected {
                        next = target;
                    }
                }
                Op::Test { value, expected, target } => {
                    if self.get(value).is_true() == expected {
                        next = target;
                    }
                }
                Op::Count { counter, limit, step, target } => {
                    let (limit, step) = (self.number(limit)?, self.number(step)?);
                    let count = self.number(Operand::Register(counter))? + step;
                    self.set(counter, Value::Number(count));
                    let goes_on = if step > 0.0 { count <= limit } else { limit <= count };
                    if !goes_on {
                        next = target;
                    }
                }
                Op::Return(Operand::Register(register)) => {
                    let value = &self.registers[usize::from(register) % REGISTERS_MAX];
                    return self.heap.write_result(value, reply, 0);
                }
                Op::Return(value) => return self.heap.write_result(&self.get(value), reply, 0),
                Op::HandOver => return None,
            }
        }
    }

    #[inline(always)]
    fn command(
        &mut self,
        to: Register,
        args: &[Operand],
        rest: Option<Register>,
        host: &mut dyn Host,
    ) -> Option<()> {
        let start = self.heap.buffers.replies.len();
        self.heap.buffers.replies.bytes_max = start.saturating_add(self.reply_bytes_max);
        if rest.is_some() || self.call_plainly(args, host).is_none() {
            self.call(args, rest, host)?;
        }
        let Buffers { replies, reply_ends, .. } = self.heap.buffers;
        reply_ends.push(replies.len());
        if replies.overflowed() {
            return None;
        }
        self.heap.read_latest(start, &mut self.registers[usize::from(to) % REGISTERS_MAX])
    }

    /// Runs the command if it is short and all its words are constants, keys and arguments.
    #[inline(always)]
    fn call_plainly(&mut self, args: &[Operand], host: &mut dyn Host) -> Option<()> {
        let inputs = &self.heap.inputs;
        let words = self.words.get_mut(..args.len()).filter(|words| !words.is_empty())?;
        for (word, arg) in words.iter_mut().zip(args) {
            *word = match *arg {
                Operand::Given(given, at) => inputs.words(given).get(at as usize)?,
                Operand::Value(Value::Text(Text::Constant(at))) => &inputs.constants[at as usize],
                _ => return None,
            };
        }
        self.heap.spend(args.len())?;
        host.call(words, &mut self.heap.buffers.replies);
        Some(())
    }

    #[inline(never)]
    fn call(
        &mut self,
        args: &[Operand],
        rest: Option<Register>,
        host: &mut dyn Host,
    ) -> Option<()> {
        let rest = rest.map(|rest| self.get(Operand::Register(rest)));
        let count = args.len() + rest.map_or(Some(0), |rest| self.heap.length(rest))?;
        self.heap.spend(count)?;
        let inputs = self.heap.inputs;
        let mut words = Args::new();
        // Made words are borrowed last, once their buffer has stopped growing.
        let mut made_words = SmallVec::<[(usize, Span); 12]>::new();
        for position in 0..count {
            let value = match args.get(position) {
                Some(arg) => self.get(*arg),
                None => self.heap.item(rest?, (position - args.len()) as u32)?,
            };
            words.push(match value {
                Value::Text(Text::Constant(index)) => &inputs.constants[index as usize],
                Value::Text(Text::Given(given, index)) => inputs.words(given)[index as usize],
                _ => {
                    made_words.push((position, self.heap.word(value)?));
                    b""
                }
            });
        }
        words.first()?;
        let Buffers { replies, made, .. } = self.heap.buffers;
        for &(position, span) in &made_words {
            words[position] = &made[span.range()];
        }
        host.call(&words, replies);
        Some(())
    }

    #[inline(always)]
    fn equal(&mut self, left: &Operand, right: &Operand) -> Option<bool> {
        let (Some(left), Some(right)) = (self.text(left), self.text(right)) else {
            return Some(self.get(*left) == self.get(*right));
        };
        let (equal, length) = (left == right, left.len());
        self.heap.spend_on_bytes(length)?;
        Some(equal)
    }

    fn order(&mut self, left: &Operand, right: &Operand) -> Option<Ordering> {
        self.heap.order(self.get(*left), self.get(*right))
    }

    /// `None` if it is no text. It copies no value: one that was just written would stall that.
    #[inline(always)]
    fn text(&self, operand: &Operand) -> Option<&[u8]> {
        let value = match operand {
            Operand::Register(register) => &self.registers[usize::from(*register) % REGISTERS_MAX],
            Operand::Value(value) => value,
            Operand::Given(words, at) => {
                return self.heap.inputs.words(*words).get(*at as usize).copied();
            }
        };
        if let Value::Text(text) = value { Some(self.heap.bytes(*text)) } else { None }
    }

    #[inline]
    fn get(&self, operand: Operand) -> Value {
        let inputs = &self.heap.inputs;
        match operand {
            Operand::Register(register) => self.registers[usize::from(register) % REGISTERS_MAX],
            Operand::Value(value) => value,
            Operand::Given(words, at) if (at as usize) < inputs.words(words).len() => {
                Value::Text(Text::Given(words, at))
            }
            Operand::Given(..) => Value::Nil,
        }
    }

    #[inline]
    fn set(&mut self, to: Register, value: Value) {
        self.registers[usize::from(to) % REGISTERS_MAX] = value;
    }

    #[inline]
    fn number(&mut self, operand: Operand) -> Option<f64> {
        self.heap.number(self.get(operand))
    }
}
