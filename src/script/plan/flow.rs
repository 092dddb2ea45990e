//! Follows every path through a script until what is known at each instruction settles.

use super::bytecode::Chunk;
use super::fact::Fact;
use super::op::{Op, Operand};
use super::step::Step;

/// Real scripts settle in two or three visits to an instruction; a contrived one is given up.
const VISITS_PER_INSTRUCTION_MAX: usize = 16;

/// One step for each instruction, empty where no path leads. `None` if the script cannot be followed.
pub fn follow(chunk: &Chunk<'_>) -> Option<Vec<Step>> {
    let mut steps = vec![Step::default(); chunk.len()];
    let mut facts_at: Vec<Option<Vec<Fact>>> = vec![None; chunk.len()];
    *facts_at.first_mut()? = Some(vec![Fact::Known(Operand::NIL); chunk.registers]);
    let mut due = std::collections::BTreeSet::from([0]);
    for _ in 0..VISITS_PER_INSTRUCTION_MAX * chunk.len() {
        let Some(at) = due.pop_first() else { return Some(steps) };
        let (step, exits) = Step::translate(chunk, at, facts_at[at].clone()?)?;
        steps[at] = step;
        for (target, mut facts) in exits {
            let known = facts_at.get_mut(target)?;
            for (fact, before) in facts.iter_mut().zip(known.iter().flatten()) {
                *fact = fact.join(*before);
            }
            if known.as_ref() != Some(&facts) {
                *known = Some(facts);
                due.insert(target);
            }
        }
    }
    None
}

/// Lays the steps end to end. Most of them only load a value that its user now names directly,
/// and those are left out. Also gives how many registers must start as nil.
pub fn link(mut steps: Vec<Step>) -> Option<(Box<[Op]>, usize)> {
    if steps.iter().any(|step| step.needs_vm) {
        return None;
    }
    let read_later = registers_read_later(&steps);
    let read_unwritten = needed_by(&steps[0], read_later[0]);
    let mut ops = Vec::new();
    let mut starts = Vec::with_capacity(steps.len());
    for (step, read_later) in steps.iter_mut().zip(read_later) {
        starts.push(ops.len());
        if step.ops.iter().all(|op| matches!(op, Op::Move { .. })) {
            step.ops.retain(|op| matches!(op, Op::Move { to, .. } if read_later >> to & 1 == 1));
        }
        ops.append(&mut step.ops);
    }
    for target in ops.iter_mut().filter_map(Op::target) {
        *target = starts[*target];
    }
    Some((ops.into(), (u64::BITS - read_unwritten.leading_zeros()) as usize))
}

/// The registers that must be right when this step begins, given those that are read after it.
fn needed_by(step: &Step, read_later: u64) -> u64 {
    step.reads | read_later & !step.writes
}

/// For each step, the registers that some path from it reads before it writes them.
fn registers_read_later(steps: &[Step]) -> Vec<u64> {
    let mut read_later = vec![0; steps.len()];
    let mut settled = false;
    while !settled {
        settled = true;
        for (at, step) in steps.iter().enumerate().rev() {
            let needs = |&next: &usize| needed_by(&steps[next], read_later[next]);
            let needed = step.successors.iter().map(needs).fold(0, |all, some| all | some);
            settled &= std::mem::replace(&mut read_later[at], needed) == needed;
        }
    }
    read_later
}
