//! The functions of `string` that take a pattern, and `rep`.

use super::pattern::{Capture, Match, Matcher, PatternError};
use crate::script::lua::{Exit, Native, NativeResult, Slot, Stack, Value};
use crate::script::text::until_nul;

pub const FUNCTIONS: &[(&str, Native)] =
    &[("find", find), ("match", match_once), ("gmatch", gmatch), ("gsub", gsub), ("rep", rep)];

/// The subject and the pattern, as places on the stack.
#[derive(Clone, Copy)]
struct Search {
    subject: Slot,
    pattern: Slot,
    is_anchored: bool,
}

impl Search {
    /// From the first two arguments.
    fn new(stack: &mut Stack<'_>) -> NativeResult<Self> {
        stack.string_argument(1)?;
        let is_anchored = stack.string_argument(2)?.starts_with(b"^");
        Ok(Self { subject: 1, pattern: 2, is_anchored })
    }

    fn find(self, stack: &mut Stack<'_>, from: usize) -> NativeResult<Option<Match>> {
        let pattern = &stack.bytes(self.pattern)[self.is_anchored.into()..];
        let report = |work| stack.spend(work).is_ok();
        let found = Matcher::new(stack.bytes(self.subject), pattern, report);
        found.find(from, self.is_anchored).map_err(|error| match error {
            PatternError::Pattern(problem) => stack.error(problem),
            PatternError::Interrupted => Exit::Abort,
        })
    }

    /// Pushes a capture. The first of a pattern that has none is the whole match.
    fn push_capture(self, stack: &mut Stack<'_>, found: &Match, index: usize) -> NativeResult<()> {
        match found.captures.get(index) {
            Some(Capture::Text(range)) => stack.push_substring(self.subject, range.clone()),
            Some(Capture::Position(at)) => stack.push_number((at + 1) as f64),
            Some(Capture::Open(_)) => return Err(stack.error("unfinished capture")),
            None if index == 0 => stack.push_substring(self.subject, found.whole.clone()),
            None => return Err(stack.error("invalid capture index")),
        }
        stack.check_memory(0)
    }

    /// Pushes every capture, and at least `fewest`. Answers how many.
    fn push_captures(self, stack: &mut Stack<'_>, found: &Match, fewest: usize) -> NativeResult {
        let count = found.captures.len().max(fewest);
        if !stack.reserve(count) {
            return Err(stack.error("stack overflow (too many captures)"));
        }
        (0..count).try_for_each(|index| self.push_capture(stack, found, index))?;
        Ok(count)
    }
}

/// Where to search again: after an empty match, one character on.
fn resume_after(found: &Match) -> usize {
    found.whole.end + usize::from(found.whole.is_empty())
}

/// The third argument as an offset into the first. Negative ones count from the end.
fn start_argument(stack: &mut Stack<'_>) -> NativeResult<usize> {
    let length = stack.bytes(1).len() as i64;
    let position = stack.optional_integer(3, 1)?;
    Ok((if position < 0 { position + length } else { position - 1 }).clamp(0, length) as usize)
}

fn find(stack: &mut Stack<'_>) -> NativeResult {
    let (search, from) = (Search::new(stack)?, start_argument(stack)?);
    let (subject, pattern) = (stack.bytes(1), stack.bytes(2));
    let is_special = |byte| b"^$*+?.([%-".contains(byte);
    let found = if stack.argument(4).is_truthy() || !until_nul(pattern).iter().any(is_special) {
        let skipped = memchr::memmem::find(&subject[from..], pattern);
        stack.spend(skipped.unwrap_or(subject.len() - from) / 16)?;
        let whole = skipped.map(|skipped| from + skipped..from + skipped + pattern.len());
        whole.map(|whole| Match { whole, captures: Default::default() })
    } else {
        search.find(stack, from)?
    };
    let Some(found) = found else { return stack.return_nil() };
    stack.push_number((found.whole.start + 1) as f64);
    stack.push_number(found.whole.end as f64);
    Ok(2 + search.push_captures(stack, &found, 0)?)
}

fn match_once(stack: &mut Stack<'_>) -> NativeResult {
    let (search, from) = (Search::new(stack)?, start_argument(stack)?);
    match search.find(stack, from)? {
        Some(found) => search.push_captures(stack, &found, 1),
        None => stack.return_nil(),
    }
}

/// The iterator keeps `{subject, pattern, offset}`.
fn gmatch(stack: &mut Stack<'_>) -> NativeResult {
    Search::new(stack)?;
    let state = stack.push_table(3, 0);
    for slot in [1, 2] {
        stack.push_copy(slot);
        stack.set_item(state, slot);
    }
    stack.push_closure(next_match);
    Ok(1)
}

fn next_match(stack: &mut Stack<'_>) -> NativeResult {
    let state = stack.push_upvalue();
    let search = Search { subject: state + 1, pattern: state + 2, is_anchored: false };
    stack.push_item(state, 1);
    stack.push_item(state, 2);
    let from = if let Value::Number(from) = stack.push_item(state, 3) { from as usize } else { 0 };
    let Some(found) = search.find(stack, from)? else { return Ok(0) };
    stack.push_number(resume_after(&found) as f64);
    stack.set_item(state, 3);
    search.push_captures(stack, &found, 1)
}

fn gsub(stack: &mut Stack<'_>) -> NativeResult {
    let search = Search::new(stack)?;
    let subject = stack.string_argument(1)?;
    let limit = stack.optional_integer(4, i32::MAX.into())? as i32;
    let limit = if search.is_anchored { limit.min(1) } else { limit };
    let template = stack.as_string(3);
    if template.is_none() && !matches!(stack.argument(3), Value::Function | Value::Table) {
        return Err(stack.argument_error(3, "string/function/table expected"));
    }
    let mut output = Vec::new();
    let (mut copied, mut from, mut count, mut counted) = (0, 0, 0, 0);
    while count < limit {
        let Some(found) = search.find(stack, from)? else { break };
        output.extend_from_slice(&subject[copied..found.whole.start]);
        match template {
            Some(template) => expand(stack, search, &found, template, &mut output)?,
            None => {
                // The replacement may come from a script that calls `gsub` again.
                stack.count_buffer(output.len() - std::mem::replace(&mut counted, output.len()))?;
                look_up(stack, search, &found, &mut output)?;
            }
        }
        (copied, from, count) = (found.whole.end, resume_after(&found), count + 1);
    }
    stack.uncount_buffers();
    output.extend_from_slice(&subject[copied..]);
    stack.return_string(output)?;
    stack.push_number(count.into());
    Ok(2)
}

/// Appends a replacement string, with its `%0` to `%9` filled in.
fn expand(
    stack: &mut Stack<'_>,
    search: Search,
    found: &Match,
    mut template: &[u8],
    output: &mut Vec<u8>,
) -> NativeResult<()> {
    stack.spend(template.len())?;
    while let Some(percent) = memchr::memchr(b'%', template) {
        output.extend_from_slice(&template[..percent]);
        match template.get(percent + 1).copied().unwrap_or(0) {
            b'0' => output.extend_from_slice(&stack.bytes(search.subject)[found.whole.clone()]),
            digit @ b'1'..=b'9' => {
                search.push_capture(stack, found, usize::from(digit - b'1'))?;
                pop_into(stack, output);
            }
            escaped => output.push(escaped),
        }
        template = template.get(percent + 2..).unwrap_or_default();
        stack.check_memory(output.len())?;
    }
    output.extend_from_slice(template);
    stack.check_memory(output.len())
}

/// Appends what the replacement function or table has for a match.
fn look_up(
    stack: &mut Stack<'_>,
    search: Search,
    found: &Match,
    output: &mut Vec<u8>,
) -> NativeResult<()> {
    if stack.argument(3) == Value::Function {
        stack.push_copy(3);
        let captures = search.push_captures(stack, found, 1)?;
        stack.call(captures, None)?;
    } else {
        search.push_capture(stack, found, 0)?;
        stack.look_up_inherited(3)?;
    }
    match stack.last() {
        Value::String(_) | Value::Number(_) => pop_into(stack, output),
        Value::Nil | Value::Boolean(false) => {
            stack.pop();
            output.extend_from_slice(&stack.bytes(search.subject)[found.whole.clone()]);
        }
        other => {
            let problem = format!("invalid replacement value (a {})", other.type_name());
            return Err(stack.error(problem));
        }
    }
    Ok(())
}

fn pop_into(stack: &mut Stack<'_>, output: &mut Vec<u8>) {
    stack.stringify(stack.top());
    output.extend_from_slice(stack.bytes(stack.top()));
    stack.pop();
}

/// Refuses a result past the memory limit before making any of it.
fn rep(stack: &mut Stack<'_>) -> NativeResult {
    let (text, times) = (stack.string_argument(1)?, stack.int_argument(2)?.max(0) as usize);
    stack.check_memory(text.len().saturating_mul(times))?;
    stack.return_string(text.repeat(times))
}
