//! Unions, intersections and differences of sorted sets. A plain set counts, with scores of 1.

use either::Either;
use foldhash::HashMap;

use super::shared::write_members;
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::{cardinality_limit, magnitude, store};
use crate::resp::parse_double;
use crate::store::collection::{Set, SortedSet};
use crate::store::{Collection, Keyspace, ValueRef};

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Union,
    Intersection,
    Difference,
}

#[derive(Clone, Copy, PartialEq)]
enum Aggregate {
    Sum,
    Min,
    Max,
    Count,
}

impl Aggregate {
    fn parse(word: &[u8]) -> Result<Self, Error> {
        args::choose(
            word,
            &[("sum", Self::Sum), ("min", Self::Min), ("max", Self::Max), ("count", Self::Count)],
        )
        .ok_or(Error::SYNTAX)
    }

    fn weigh(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }

    fn merge(self, total: f64, next: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(total + next),
            Self::Min if next < total => next,
            Self::Max if next > total => next,
            Self::Min | Self::Max => total,
        }
    }
}

/// Infinity times zero, or minus itself, is 0 in Redis.
fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

type Scored<'a> = (&'a [u8], f64);

struct Input<'a> {
    /// `None` for a missing key.
    members: Option<Either<&'a SortedSet, &'a Set>>,
    weight: f64,
}

impl<'a> Input<'a> {
    fn len(&self) -> usize {
        self.members.map_or(0, |members| members.either(SortedSet::len, Set::len))
    }

    fn score(&self, member: &[u8]) -> Option<f64> {
        self.members?.either(|set| set.score(member), |set| set.contains(member).then_some(1.0))
    }

    fn iter(&self) -> impl Iterator<Item = Scored<'a>> + use<'a> {
        self.members.into_iter().flat_map(|members| {
            members.map_either(SortedSet::iter, |set| set.iter().map(|member| (member, 1.0)))
        })
    }
}

struct Inputs<'a> {
    sets: Vec<Input<'a>>,
    aggregate: Aggregate,
}

impl<'a> Inputs<'a> {
    /// Takes `numkeys key [key ...]` from the front of `words`.
    fn read(keys: &'a Keyspace<'_>, command: &str, words: &mut &[&[u8]]) -> Result<Self, Error> {
        let count = args::integer(words[0])?;
        if count < 1 {
            return Err(
                format!("ERR at least 1 input key is needed for '{command}' command").into()
            );
        }
        let (names, rest) = words[1..].split_at_checked(magnitude(count)).ok_or(Error::SYNTAX)?;
        *words = rest;
        let input = |name: &&[u8]| {
            let members = match keys.value(name) {
                None => None,
                Some(ValueRef::Collection(Collection::SortedSet(set))) => Some(Either::Left(set)),
                Some(ValueRef::Collection(Collection::Set(set))) => Some(Either::Right(set)),
                Some(_) => return Err(Error::WRONG_TYPE),
            };
            Ok(Input { members, weight: 1.0 })
        };
        let sets = names.iter().map(input).collect::<Result<_, _>>()?;
        Ok(Self { sets, aggregate: Aggregate::Sum })
    }

    /// Takes the weights and the aggregate, and says whether scores were asked for.
    fn take_options(
        &mut self,
        mut words: &[&[u8]],
        operation: Operation,
        stores: bool,
    ) -> Result<bool, Error> {
        let (weighs, mut with_scores) = (operation != Operation::Difference, false);
        while let Some(word) = words.split_off_first() {
            if weighs && args::is(word, "weights") {
                let weights = words.split_off(..self.sets.len()).ok_or(Error::SYNTAX)?;
                for (set, weight) in self.sets.iter_mut().zip(weights) {
                    set.weight = parse_double(weight)
                        .ok_or(Error::new("ERR weight value is not a float"))?;
                }
            } else if weighs && args::is(word, "aggregate") {
                self.aggregate = Aggregate::parse(words.split_off_first().ok_or(Error::SYNTAX)?)?;
            } else if !stores && args::is(word, "withscores") {
                with_scores = true;
            } else {
                return Err(Error::SYNTAX);
            }
        }
        Ok(with_scores)
    }

    /// The result, in a sorted set's order.
    fn combine(self, operation: Operation) -> Vec<Scored<'a>> {
        let mut members: Vec<_> = match operation {
            Operation::Union => self.union().into_iter().collect(),
            Operation::Intersection => self.intersection().collect(),
            Operation::Difference => self.difference().into_iter().collect(),
        };
        members
            .sort_unstable_by(|a, b| (a.1, a.0).partial_cmp(&(b.1, b.0)).expect("no score is NaN"));
        members
    }

    fn union(self) -> HashMap<&'a [u8], f64> {
        let Self { mut sets, aggregate } = self;
        // Sums round according to their order, and Redis's is from the smallest set up.
        sets.sort_by_key(Input::len);
        let mut totals = HashMap::default();
        for set in sets {
            for (member, score) in set.iter() {
                let score = zero_if_nan(aggregate.weigh(score, set.weight));
                (totals.entry(member))
                    .and_modify(|total| *total = aggregate.merge(*total, score))
                    .or_insert(score);
            }
        }
        totals
    }

    fn intersection(self) -> impl Iterator<Item = Scored<'a>> {
        let Self { mut sets, aggregate } = self;
        sets.sort_by_key(Input::len);
        sets[0].iter().filter_map(move |(member, score)| {
            let first = zero_if_nan(aggregate.weigh(score, sets[0].weight));
            let total = sets[1..].iter().try_fold(first, |total, set| {
                Some(aggregate.merge(total, aggregate.weigh(set.score(member)?, set.weight)))
            })?;
            Some((member, total))
        })
    }

    fn difference(self) -> HashMap<&'a [u8], f64> {
        let mut left: HashMap<_, _> = self.sets[0].iter().collect();
        for other in &self.sets[1..] {
            // Each set costs no more than the smaller of it and what is left.
            if other.len() < left.len() {
                other.iter().for_each(|(member, _)| _ = left.remove(member));
            } else {
                left.retain(|member, _| other.score(member).is_none());
            }
        }
        left
    }
}

/// `ZUNION`, `ZINTER` and `ZDIFF`.
pub fn answer(call: &mut Call, args: &[&[u8]], operation: Operation) -> CommandResult {
    let mut words = &args[1..];
    let mut inputs = Inputs::read(call.keys, call.row.name, &mut words)?;
    let with_scores = inputs.take_options(words, operation, false)?;
    write_members(call.reply, inputs.combine(operation).into_iter(), with_scores);
    Ok(())
}

/// `ZUNIONSTORE`, `ZINTERSTORE` and `ZDIFFSTORE`.
pub fn keep(
    call: &mut Call,
    args: &[&[u8]],
    operation: Operation,
    event: &'static str,
) -> CommandResult {
    let mut words = &args[2..];
    let mut inputs = Inputs::read(call.keys, call.row.name, &mut words)?;
    inputs.take_options(words, operation, true)?;
    let result: SortedSet = inputs.combine(operation).into_iter().collect();
    store(call, args[1], result, event)
}

pub fn zintercard(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut words = &args[1..];
    let inputs = Inputs::read(call.keys, call.row.name, &mut words)?;
    call.reply.count(inputs.intersection().take(cardinality_limit(words)?).count());
    Ok(())
}
