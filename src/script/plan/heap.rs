//! The strings and lists of one run, and the budget that bounds them. Throughout, `None` means
//! that the run must be handed to the VM.

use std::cmp::Ordering;

use super::value::{Buffer, Span, Text, Value, Words, parse_number, small_integer};
use crate::resp::{Protocol, Reply, Token};
use crate::script::text::{command_argument, to_integer};

/// A run's budget. An op, a list item and a command's word cost a step each, and so do
/// `BYTES_PER_STEP` bytes that are made or read through. So a plan never runs long enough to need
/// `BUSY`, builds at most 256 KiB of text, and stays under Lua's limit of 8,000 unpacked values.
const STEPS_MAX: usize = 4096;
const BYTES_PER_STEP: usize = 64;
/// Plans recurse on nested lists; the VM takes deeper and cyclic ones.
const DEPTH_MAX: usize = 8;
/// What each buffer keeps between runs.
const BYTES_KEPT_MAX: usize = 16 * 1024;
const LISTS_KEPT_MAX: usize = 16;
const ITEMS_KEPT_MAX: usize = 64;

/// Kept from run to run, so that a run allocates nothing.
pub struct Buffers {
    /// The replies to the run's commands, one after another.
    pub replies: Reply,
    /// Where each of them ends.
    pub reply_ends: Vec<usize>,
    pub made: Vec<u8>,
    lists: Vec<Vec<Value>>,
}

impl Default for Buffers {
    fn default() -> Self {
        let replies = Reply::new(Protocol::Resp2);
        Self { replies, reply_ends: Vec::new(), made: Vec::new(), lists: Vec::new() }
    }
}

impl Buffers {
    pub fn clear(&mut self) {
        let oversized = self.replies.len() + self.made.len() > BYTES_KEPT_MAX
            || self.lists.len() > LISTS_KEPT_MAX
            || self.lists.iter().any(|list| list.len() > ITEMS_KEPT_MAX);
        if oversized {
            *self = Self::default();
        }
        self.replies.truncate(0);
        self.reply_ends.clear();
        self.made.clear();
    }
}

/// The texts that outlive a run.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub constants: &'a [Box<[u8]>],
    /// Indexed by `Words`.
    pub given: [&'a [&'a [u8]]; 2],
}

impl<'a> Inputs<'a> {
    #[inline]
    pub fn words(&self, words: Words) -> &'a [&'a [u8]] {
        self.given[words as usize]
    }
}

pub struct Heap<'a> {
    pub inputs: Inputs<'a>,
    pub buffers: &'a mut Buffers,
    lists_used: usize,
    steps_left: usize,
}

impl<'a> Heap<'a> {
    pub fn new(inputs: Inputs<'a>, buffers: &'a mut Buffers) -> Self {
        Self { inputs, buffers, lists_used: 0, steps_left: STEPS_MAX }
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }

    /// Pays for a pass over so many.
    #[inline]
    pub fn spend_on_bytes(&mut self, bytes: usize) -> Option<()> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    #[inline(always)]
    pub fn bytes(&self, text: Text) -> &[u8] {
        match text {
            Text::Constant(index) => &self.inputs.constants[index as usize],
            Text::Given(words, index) => self.inputs.words(words)[index as usize],
            Text::Held(Buffer::Replies, span) => &self.buffers.replies.bytes()[span.range()],
            Text::Held(Buffer::Made, span) => &self.buffers.made[span.range()],
        }
    }

    /// `bytes`, paying for a pass over them.
    #[inline]
    fn read(&mut self, text: Text) -> Option<&[u8]> {
        self.spend_on_bytes(self.bytes(text).len())?;
        Some(self.bytes(text))
    }

    pub fn order(&mut self, left: Value, right: Value) -> Option<Ordering> {
        match (left, right) {
            (Value::Number(left), Value::Number(right)) => left.partial_cmp(&right),
            (Value::Text(left), Value::Text(right)) => {
                self.read(left)?;
                Some(self.bytes(left).cmp(self.bytes(right)))
            }
            _ => None,
        }
    }

    /// Lua's `tonumber`: a number or nil.
    #[inline]
    pub fn parse(&mut self, value: Value) -> Option<Value> {
        match value {
            Value::Number(_) => Some(value),
            Value::Text(text) => parse_number(self.read(text)?),
            _ => Some(Value::Nil),
        }
    }

    #[inline]
    pub fn number(&mut self, value: Value) -> Option<f64> {
        if let Value::Number(number) = self.parse(value)? { Some(number) } else { None }
    }

    /// A new text, of whatever `write` appends.
    pub fn make(&mut self, write: impl FnOnce(&mut Self) -> Option<()>) -> Option<Span> {
        let start = self.buffers.made.len();
        write(self)?;
        Span::new(start, self.buffers.made.len())
    }

    pub fn append_bytes(&mut self, bytes: &[u8]) -> Option<()> {
        self.spend(bytes.len().div_ceil(BYTES_PER_STEP))?;
        self.buffers.made.extend_from_slice(bytes);
        Some(())
    }

    /// As `..` does.
    pub fn append(&mut self, value: Value) -> Option<()> {
        let text = match value {
            Value::Text(text) => text,
            Value::Number(number) => {
                let whole = small_integer(number)?;
                return self.append_bytes(itoa::Buffer::new().format(whole).as_bytes());
            }
            _ => return None,
        };
        self.spend(self.bytes(text).len().div_ceil(BYTES_PER_STEP))?;
        let (inputs, Buffers { made, replies, .. }) = (self.inputs, &mut *self.buffers);
        match text {
            Text::Constant(index) => made.extend_from_slice(&inputs.constants[index as usize]),
            Text::Given(words, index) => {
                made.extend_from_slice(inputs.words(words)[index as usize])
            }
            Text::Held(Buffer::Replies, span) => {
                made.extend_from_slice(&replies.bytes()[span.range()])
            }
            Text::Held(Buffer::Made, span) => made.extend_from_within(span.range()),
        }
        Some(())
    }

    /// A command's argument as a made text. There a number keeps all its digits.
    pub fn word(&mut self, value: Value) -> Option<Span> {
        match value {
            Value::Text(Text::Held(Buffer::Made, span)) => Some(span),
            Value::Number(number) => self.make(|heap| heap.append_bytes(&command_argument(number))),
            _ => self.make(|heap| heap.append(value)),
        }
    }

    pub fn new_status(&mut self, text: Text) -> Option<Value> {
        let span = self.make(|heap| heap.append(Value::Text(text)))?;
        let text = self.bytes(Text::Held(Buffer::Made, span));
        // An empty span is no identity, and a NUL would end the reply.
        (!text.is_empty() && !text.contains(&0)).then_some(Value::Status(span))
    }

    pub fn new_list(&mut self) -> Value {
        match self.buffers.lists.get_mut(self.lists_used) {
            Some(list) => list.clear(),
            None => self.buffers.lists.push(Vec::new()),
        }
        self.lists_used += 1;
        Value::List(self.lists_used as u32 - 1)
    }

    pub fn length(&self, list: Value) -> Option<usize> {
        match list {
            Value::List(list) => Some(self.buffers.lists[list as usize].len()),
            Value::Given(words) => Some(self.inputs.words(words).len()),
            _ => None,
        }
    }

    /// Nil past the end.
    #[inline]
    pub fn item(&self, list: Value, position: u32) -> Option<Value> {
        Some(match list {
            _ if position as usize >= self.length(list)? => Value::Nil,
            Value::List(list) => self.buffers.lists[list as usize][position as usize],
            Value::Given(words) => Value::Text(Text::Given(words, position)),
            _ => return None,
        })
    }

    /// Replaces an item or adds the next. Lists have no holes: with one, `#` has several answers.
    pub fn store(&mut self, list: Value, position: usize, item: Value) -> Option<()> {
        self.spend(1)?;
        let Value::List(list) = list else { return None };
        let list = &mut self.buffers.lists[list as usize];
        match item {
            Value::Nil => return None,
            _ if position == list.len() => list.push(item),
            _ => *list.get_mut(position)? = item,
        }
        Some(())
    }

    /// The reply that starts at `at`, which is moved past it.
    fn read_reply(&mut self, at: &mut usize, depth: usize) -> Option<Value> {
        let replies = self.buffers.replies.bytes();
        let mut rest = &replies[*at..];
        let token = Token::take(&mut rest)?;
        *at = replies.len() - rest.len();
        let span = |text: &[u8]| Span::new(*at - 2 - text.len(), *at - 2);
        match token {
            Token::Integer(integer) => Some(Value::Number(integer as f64)),
            Token::Bulk(text) => Some(Value::replied(span(text)?)),
            Token::Nil => Some(Value::Boolean(false)),
            Token::Status(text) => self.new_status(Text::Held(Buffer::Replies, span(text)?)),
            Token::Array(items) if depth < DEPTH_MAX => self.read_list(items, at, depth),
            _ => None,
        }
    }

    fn read_list(&mut self, items: usize, at: &mut usize, depth: usize) -> Option<Value> {
        let list = self.new_list();
        for position in 0..items {
            let item = self.read_reply(at, depth + 1)?;
            self.store(list, position, item)?;
        }
        Some(list)
    }

    /// The latest reply, which begins at `start`. It stays until the run ends, and is paid for.
    /// Each arm writes `to` itself: a value built in pieces and then copied stalls the processor.
    #[inline(always)]
    pub fn read_latest(&mut self, mut start: usize, to: &mut Value) -> Option<()> {
        let end = self.buffers.replies.len();
        self.spend_on_bytes(end - start)?;
        // Knowing where it ends, what lock scripts mostly get needs no parsing.
        match &self.buffers.replies.bytes()[start..] {
            [b':', digit, b'\r', _] => *to = Value::Number(f64::from(digit - b'0')),
            [b'$', b'-', ..] => *to = Value::Boolean(false),
            [b'$', _, b'\r', ..] => *to = Value::replied(Span::new(start + 4, end - 2)?),
            [b'$', _, _, b'\r', ..] => *to = Value::replied(Span::new(start + 5, end - 2)?),
            _ => *to = self.read_reply(&mut start, 0)?,
        }
        Some(())
    }

    #[inline(always)]
    pub fn write_result(&mut self, value: &Value, reply: &mut Reply, depth: usize) -> Option<()> {
        match *value {
            Value::Nil | Value::Boolean(false) => reply.null(),
            Value::Boolean(true) => reply.integer(1),
            Value::Number(number) => reply.integer(to_integer(number)),
            Value::Text(text) => reply.bulk(self.read(text)?),
            Value::Status(span) => reply.status(self.read(Text::Held(Buffer::Made, span))?),
            Value::List(_) if depth < DEPTH_MAX => self.write_list(*value, reply, depth)?,
            _ => return None,
        }
        Some(())
    }

    #[inline(never)]
    fn write_list(&mut self, list: Value, reply: &mut Reply, depth: usize) -> Option<()> {
        let items = self.length(list)?;
        self.spend(items)?;
        reply.array(items);
        (0..items as u32).try_for_each(|position| {
            self.write_result(&self.item(list, position)?, reply, depth + 1)
        })
    }
}
