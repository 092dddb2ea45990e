//! The functions of `table` that loop in C, where no hook can end a killed script. Each pays for
//! its steps first, and then Lua's own does the work.

use crate::script::lua::{Exit, Native, NativeResult, Stack, Value};
use crate::script::proxy::{check_writable, unwrap_for_reading};

pub const FUNCTIONS: &[(&str, Native)] = &[
    ("insert", insert),
    ("remove", remove),
    ("foreachi", visit_items),
    ("sort", visit_items),
    ("concat", concat),
    ("foreach", foreach),
    ("maxn", visit_pairs),
];

/// What Lua takes for one item of a list.
const ITEM_BYTES: usize = 16;

fn insert(stack: &mut Stack<'_>) -> NativeResult {
    check_writable(stack)?;
    let Some(length) = length(stack).filter(|_| stack.argument_count() == 3) else {
        return Err(Exit::Delegate);
    };
    let position = i64::from(stack.int_argument(2)?);
    pay(stack, length - position)
}

fn remove(stack: &mut Stack<'_>) -> NativeResult {
    let Some(length) = length(stack) else { return Err(Exit::Delegate) };
    let position = i64::from(stack.optional_integer(2, length)? as i32);
    pay(stack, if position < 1 { 0 } else { length - position })
}

fn visit_items(stack: &mut Stack<'_>) -> NativeResult {
    pay(stack, length(stack).unwrap_or(0))
}

/// It stops at the first gap, so no length is too great.
fn concat(stack: &mut Stack<'_>) -> NativeResult {
    stack.spend(length(stack).unwrap_or(0) as usize)?;
    Err(Exit::Delegate)
}

fn foreach(stack: &mut Stack<'_>) -> NativeResult {
    unwrap_for_reading(stack, 1);
    visit_pairs(stack)
}

fn visit_pairs(stack: &mut Stack<'_>) -> NativeResult {
    if stack.argument(1) == Value::Table {
        let pairs = stack.count_pairs(1);
        stack.spend(pairs)?;
    }
    Err(Exit::Delegate)
}

fn length(stack: &Stack<'_>) -> Option<i64> {
    (stack.argument(1) == Value::Table).then(|| stack.length(1) as i64)
}

/// A position far below 1, or a few far-flung items, can ask for billions of steps over nothing.
fn pay(stack: &mut Stack<'_>, steps: i64) -> NativeResult {
    let steps = steps.max(0) as usize;
    if steps > stack.memory_bytes_max() / ITEM_BYTES {
        return Err(stack.error("too many positions to go through"));
    }
    stack.spend(steps)?;
    Err(Exit::Delegate)
}
