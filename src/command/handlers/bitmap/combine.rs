//! `BITOP`.

use crate::command::handlers::prelude::*;
use crate::store::{Lease, Notification, Record};

register!(Group::Bitmap, COMMANDS);

const COMMANDS: &[Command] =
    &[Command::new("bitop", -4, Flags::GROW, Keys::range(2, -1, 1), bitop)
        .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS)
        .effect(KeyEffect::Store)
        .doc(
            "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
            "Combines strings bit by bit, and stores the result.",
        )];

#[derive(Clone, Copy)]
enum Operator {
    And,
    Or,
    Xor,
    Not,
    /// In the first, and in none of the others.
    Diff,
    /// In one of the others, and not in the first.
    Diff1,
    /// In the first, and in one of the others.
    AndOr,
    /// In exactly one.
    One,
}

const OPERATORS: &[(&str, Operator)] = &[
    ("and", Operator::And),
    ("or", Operator::Or),
    ("xor", Operator::Xor),
    ("not", Operator::Not),
    ("diff", Operator::Diff),
    ("diff1", Operator::Diff1),
    ("andor", Operator::AndOr),
    ("one", Operator::One),
];

fn bitop(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let operator = args::choose(args[1], OPERATORS).ok_or(Error::SYNTAX)?;
    let (destination, keys) = (args[2], &args[3..]);
    let needed = match (operator, keys.len()) {
        (Operator::Not, 2..) => Some("a single source key"),
        (Operator::Diff | Operator::Diff1 | Operator::AndOr, 1) => Some("at least two source keys"),
        _ => None,
    };
    if let Some(needed) = needed {
        let name = args[1].to_ascii_uppercase();
        return Err(Error::quoting(
            "ERR BITOP ",
            &name,
            &format!(" must be called with {needed}."),
        ));
    }
    let sources = keys.iter().map(|key| call.keys.string(key).map(Option::unwrap_or_default));
    let result = combine(operator, &sources.collect::<Result<Vec<_>, _>>()?);
    if result.is_empty() {
        call.keys.remove(destination, Notification::DEL);
    } else {
        let record = Record::string(destination, &result);
        call.keys.put(destination, record, Lease::None, Notification::string("set"));
    }
    call.reply.count(result.len());
    Ok(())
}

/// As long as the longest source. The shorter ones end in zeros.
fn combine(operator: Operator, sources: &[&[u8]]) -> Vec<u8> {
    let length = sources.iter().map(|source| source.len()).max().unwrap_or(0);
    let (first, others) = sources.split_at(1);
    let zeros = || vec![0; length];
    let union = |sources| fold(zeros(), sources, |so_far, byte| so_far | byte);
    match operator {
        Operator::And => intersect(union(first), others),
        Operator::Or => union(sources),
        Operator::Xor => fold(zeros(), sources, |so_far, byte| so_far ^ byte),
        Operator::Not => fold(zeros(), first, |_, byte| !byte),
        Operator::Diff => fold(union(first), others, |so_far, byte| so_far & !byte),
        Operator::Diff1 => fold(union(others), first, |so_far, byte| so_far & !byte),
        Operator::AndOr => intersect(union(others), first),
        Operator::One => {
            let (mut seen, mut seen_again) = (zeros(), zeros());
            for source in sources {
                for ((seen, seen_again), byte) in seen.iter_mut().zip(&mut seen_again).zip(*source)
                {
                    *seen_again |= *seen & byte;
                    *seen |= byte;
                }
            }
            fold(seen, &[&seen_again], |seen, seen_again| seen & !seen_again)
        }
    }
}

/// Leaves the bytes past a source's end as they are.
fn fold(mut result: Vec<u8>, sources: &[&[u8]], step: impl Fn(u8, u8) -> u8) -> Vec<u8> {
    for source in sources {
        result.iter_mut().zip(*source).for_each(|(so_far, byte)| *so_far = step(*so_far, *byte));
    }
    result
}

fn intersect(mut result: Vec<u8>, sources: &[&[u8]]) -> Vec<u8> {
    let shortest = sources.iter().map(|source| source.len()).min().unwrap_or(result.len());
    result[shortest..].fill(0);
    fold(result, sources, |so_far, byte| so_far & byte)
}
