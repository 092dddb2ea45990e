//! `math.random`. After `math.randomseed` it gives Redis's numbers, which are POSIX `lrand48`'s.
//! The seed ends with the script, and a script that sets none gets a random one.

use crate::script::lua::{Native, NativeResult, Stack};

pub const FUNCTIONS: &[(&str, Native)] = &[("random", random), ("randomseed", randomseed)];

fn next_fraction(stack: &Stack<'_>) -> f64 {
    let state = stack.run.random_state.get().unwrap_or_else(|| fastrand::u64(..));
    let state = state.wrapping_mul(0x5_DEEC_E66D).wrapping_add(0xB) % (1 << 48);
    stack.run.random_state.set(Some(state));
    f64::from((state >> 17) as i32 % i32::MAX) / f64::from(i32::MAX)
}

fn random(stack: &mut Stack<'_>) -> NativeResult {
    let fraction = next_fraction(stack);
    let (low, high) = match stack.argument_count() {
        0 => return stack.return_number(fraction),
        1 => (1, stack.int_argument(1)?),
        2 => (stack.int_argument(1)?, stack.int_argument(2)?),
        _ => return Err(stack.error("wrong number of arguments")),
    };
    if low > high {
        return Err(stack.argument_error(stack.argument_count(), "interval is empty"));
    }
    let span = high.wrapping_sub(low).wrapping_add(1);
    stack.return_number((fraction * f64::from(span)).floor() + f64::from(low))
}

fn randomseed(stack: &mut Stack<'_>) -> NativeResult {
    let seed = stack.int_argument(1)? as u32;
    stack.run.random_state.set(Some(u64::from(seed) << 16 | 0x330E));
    Ok(0)
}
