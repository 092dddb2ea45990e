//! The names that a report gives to patterns, so that one bug on many keys is one finding.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::name::{Naming, naming};
use super::pattern::Pattern;
use super::patterns::Patterns;
use super::shape::{may_be_random_id, segments, wider_shapes};

/// So many shapes that differ in one place (`lock:ada`, `lock:bob`) share their findings.
const SIBLINGS_TO_FOLD: usize = 8;
/// A word before an id mostly says what the id is of (`lock:wallet:7`, `lock:item:7`), and an
/// application has many such kinds, each with code of its own.
const KINDS_TO_FOLD: usize = 64;

/// How many must differ in what `wider` hides of `shape`.
fn siblings_needed(shape: &[u8], wider: &[u8]) -> usize {
    let same_end = shape.iter().rev().zip(wider.iter().rev()).take_while(|(a, b)| a == b).count();
    match shape[shape.len() - same_end..] {
        [_, b'*', ..] => KINDS_TO_FOLD,
        _ => SIBLINGS_TO_FOLD,
    }
}

/// For each pattern in order, the shape that it is reported under.
pub fn reported_shapes(patterns: &Patterns) -> Vec<Vec<u8>> {
    let all: Vec<&Pattern> = patterns.iter().map(|(_, pattern)| pattern).collect();
    let mut shapes: Vec<_> = all.iter().map(|pattern| pattern.shape.clone()).collect();
    let mut groups = HashMap::<_, Vec<usize>>::default();
    for (index, pattern) in all.iter().enumerate() {
        groups.entry((pattern.is_data, pattern.declared_by)).or_default().push(index);
    }
    for ((is_data, declared_by), members) in groups {
        let glob = declared_by.and_then(|index| patterns.declarations.get(index));
        // A lone star says nothing of which keys belong together.
        match glob.filter(|declared| !is_data && members.len() > 1 && declared.glob != b"*") {
            Some(declared) => members.iter().for_each(|at| shapes[*at].clone_from(&declared.glob)),
            None => {
                fold_stray_ids(&all, &members, &mut shapes);
                fold_one_part(&all, &members, &mut shapes);
                fold_several_parts(&all, &members, &mut shapes);
                fold_longer_names(&all, &members, &mut shapes);
            }
        }
    }
    shapes
}

/// Now and then a random id looks like a name. Its key belongs with those whose ids did not.
fn fold_stray_ids(all: &[&Pattern], members: &[usize], shapes: &mut [Vec<u8>]) {
    let known: HashSet<&[u8]> = members.iter().map(|at| &all[*at].shape[..]).collect();
    for &at in members {
        let Pattern { shape, first_key, .. } = all[at];
        let hidden = segments(shape)
            .zip(segments(first_key))
            .filter(|(_, original)| may_be_random_id(&first_key[original.clone()]))
            .map(|(range, _)| [&shape[..range.start], b"*", &shape[range.end..]].concat())
            .find(|wider| known.contains(&wider[..]));
        if let Some(wider) = hidden {
            shapes[at] = wider;
        }
    }
}

fn fold_one_part(all: &[&Pattern], members: &[usize], shapes: &mut [Vec<u8>]) {
    let mut siblings = HashMap::<Vec<u8>, usize>::default();
    for shape in members.iter().map(|at| &shapes[*at]).collect::<HashSet<_>>() {
        for wider in wider_shapes(shape).collect::<IndexSet<_>>() {
            *siblings.entry(wider).or_default() += 1;
        }
    }
    for &at in members {
        let is_common = |wider: &Vec<u8>| {
            siblings.get(wider).is_some_and(|count| *count >= siblings_needed(&shapes[at], wider))
                && keeps_naming(all[at], wider)
        };
        let wider = wider_shapes(&shapes[at]).find(is_common);
        shapes[at] = wider.unwrap_or_else(|| std::mem::take(&mut shapes[at]));
    }
}

/// Hides, from the left, each segment that varies among shapes that agree so far. The result is
/// kept only where it brings many shapes together.
fn fold_several_parts(all: &[&Pattern], members: &[usize], shapes: &mut [Vec<u8>]) {
    let mut hidden: Vec<Vec<u8>> = members.iter().map(|at| shapes[*at].clone()).collect();
    let depth = hidden.iter().map(|shape| segments(shape).count()).max().unwrap_or(0);
    for position in 0..depth {
        let mut variants = HashMap::<_, (HashSet<Vec<u8>>, Vec<usize>)>::default();
        for (index, shape) in hidden.iter().enumerate() {
            let Some(range) = segments(shape).nth(position) else { continue };
            let start = (segments(shape).count(), shape[..range.start].to_vec());
            let (texts, indices) = variants.entry(start).or_default();
            texts.insert(shape[range].into());
            indices.push(index);
        }
        for (texts, indices) in variants.into_values() {
            for index in indices {
                let (shape, at) = (&hidden[index], members[index]);
                let Some(range) = segments(shape).nth(position) else { continue };
                let wider = [&shape[..range.start], b"*", &shape[range.end..]].concat();
                let varies = texts.len() >= siblings_needed(shape, &wider)
                    || (*shape != shapes[at] && texts.contains(&b"*"[..]));
                if varies && range.len() < shape.len() && keeps_naming(all[at], &wider) {
                    hidden[index] = wider;
                }
            }
        }
    }
    let mut joined = HashMap::<&[u8], HashSet<&[u8]>>::default();
    for (wider, at) in hidden.iter().zip(members) {
        joined.entry(wider).or_default().insert(&all[*at].shape);
    }
    for (wider, at) in hidden.iter().zip(members) {
        if joined[&wider[..]].len() >= SIBLINGS_TO_FOLD {
            shapes[*at].clone_from(wider);
        }
    }
}

/// Once `lock:ada` and its like are shown as `lock:*`, so is `lock:mary-ann`.
fn fold_longer_names(all: &[&Pattern], members: &[usize], shapes: &mut [Vec<u8>]) {
    let (folded, unfolded): (Vec<usize>, Vec<usize>) =
        members.iter().partition(|at| shapes[**at] != all[**at].shape);
    let folded: HashSet<_> = folded.into_iter().map(|at| shapes[at].clone()).collect();
    for at in unfolded {
        let shape = &all[at].shape;
        let wider = segments(shape)
            .filter(|name| !shape[name.clone()].contains(&b'*'))
            .map(|name| [&shape[..name.start], b"*", &shape[name.end..]].concat())
            .find(|wider| folded.contains(wider) && keeps_naming(all[at], wider));
        if let Some(wider) = wider {
            shapes[at] = wider;
        }
    }
}

/// `lock:ada` may be shown as `lock:*`, but not as `*:ada`.
fn keeps_naming(pattern: &Pattern, wider: &[u8]) -> bool {
    pattern.is_data || (naming(wider) == Naming::Lock) == (naming(&pattern.shape) == Naming::Lock)
}
