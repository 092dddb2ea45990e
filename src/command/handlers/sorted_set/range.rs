//! Ranges of a sorted set. Those of scores and of names are first turned into ranks.

use std::ops::Range;

use super::shared::{HIGHEST, LOWEST, write_members};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::{Indexes, remove_some, store};
use crate::resp::parse_score_bound;
use crate::store::collection::{End, SortedSet};

#[derive(Clone, Copy, PartialEq)]
pub enum By {
    Rank,
    Score,
    Lex,
}

/// A place between two members.
#[derive(Clone, Copy)]
enum Cut<'a> {
    Start,
    End,
    BeforeScore(f64),
    AfterScore(f64),
    BeforeName(&'a [u8]),
    AfterName(&'a [u8]),
}

impl<'a> Cut<'a> {
    fn score(arg: &[u8], side: End) -> Result<Self, Error> {
        let exclusive = arg.strip_prefix(b"(");
        let score = parse_score_bound(exclusive.unwrap_or(arg))
            .ok_or(Error::new("ERR min or max is not a float"))?;
        let is_after = exclusive.is_some() == (side == LOWEST);
        Ok(if is_after { Self::AfterScore(score) } else { Self::BeforeScore(score) })
    }

    fn name(arg: &'a [u8], side: End) -> Result<Self, Error> {
        match (arg, side) {
            (b"-", _) => Ok(Self::Start),
            (b"+", _) => Ok(Self::End),
            ([b'[', name @ ..], LOWEST) | ([b'(', name @ ..], HIGHEST) => {
                Ok(Self::BeforeName(name))
            }
            ([b'(' | b'[', name @ ..], _) => Ok(Self::AfterName(name)),
            _ => Err(Error::new("ERR min or max not valid string range item")),
        }
    }

    fn rank(self, set: &SortedSet) -> usize {
        match self {
            Self::Start => 0,
            Self::End => set.len(),
            Self::BeforeScore(cut) => set.partition_point(|_, score| score < cut),
            Self::AfterScore(cut) => set.partition_point(|_, score| score <= cut),
            Self::BeforeName(cut) => set.partition_point(|name, _| name < cut),
            Self::AfterName(cut) => set.partition_point(|name, _| name <= cut),
        }
    }
}

enum Bounds<'a> {
    /// Counted from this end.
    Ranks(Indexes, End),
    Between(Cut<'a>, Cut<'a>),
}

impl<'a> Bounds<'a> {
    /// `start` is the bound nearer to `from`.
    fn parse(by: By, from: End, start: &'a [u8], stop: &'a [u8]) -> Result<Self, Error> {
        let (min, max) = if from == LOWEST { (start, stop) } else { (stop, start) };
        Ok(match by {
            By::Rank => Self::Ranks(Indexes::parse(start, stop)?, from),
            By::Score => Self::Between(Cut::score(min, LOWEST)?, Cut::score(max, HIGHEST)?),
            By::Lex => Self::Between(Cut::name(min, LOWEST)?, Cut::name(max, HIGHEST)?),
        })
    }

    fn ranks(&self, set: &SortedSet) -> Range<usize> {
        match *self {
            Self::Ranks(indexes, from) => part(0..set.len(), indexes.within(set.len()), from),
            Self::Between(min, max) => {
                let start = min.rank(set);
                start..max.rank(set).max(start)
            }
        }
    }
}

/// The part of `whole` at these distances from one of its ends.
fn part(whole: Range<usize>, distances: Range<usize>, from: End) -> Range<usize> {
    let (near, far) = (distances.start.min(whole.len()), distances.end.min(whole.len()));
    match from {
        LOWEST => whole.start + near..whole.start + far,
        HIGHEST => whole.end - far..whole.end - near,
    }
}

struct Query<'a> {
    bounds: Bounds<'a>,
    from: End,
    limit: Range<usize>,
    with_scores: bool,
}

impl<'a> Query<'a> {
    /// Reads `start stop [options]`. The older commands have their kind and direction `fixed`.
    fn parse(args: &[&'a [u8]], fixed: Option<(By, End)>, stores: bool) -> Result<Self, Error> {
        let (mut by, mut from) = fixed.unzip();
        let (mut offset, mut count, mut with_scores) = (0, -1, false);
        let mut rest = &args[2..];
        while let Some(word) = rest.split_off_first() {
            if !stores && args::is(word, "withscores") {
                with_scores = true;
            } else if args::is(word, "limit") {
                let limit = rest.split_off(..2).ok_or(Error::SYNTAX)?;
                (offset, count) = (args::integer(limit[0])?, args::integer(limit[1])?);
            } else if from.is_none() && args::is(word, "rev") {
                from = Some(HIGHEST);
            } else if by.is_none() && args::is(word, "byscore") {
                by = Some(By::Score);
            } else if by.is_none() && args::is(word, "bylex") {
                by = Some(By::Lex);
            } else {
                return Err(Error::SYNTAX);
            }
        }
        let (by, from) = (by.unwrap_or(By::Rank), from.unwrap_or(LOWEST));
        if by == By::Rank && count != -1 {
            return Err(Error::new(
                "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
            ));
        }
        if by == By::Lex && with_scores {
            let text = "ERR syntax error, WITHSCORES not supported in combination with BYLEX";
            return Err(Error::new(text));
        }
        // A negative offset skips everything, and a negative count takes everything.
        let unsigned = |number| usize::try_from(number).unwrap_or(usize::MAX);
        let offset = if by == By::Rank { 0 } else { unsigned(offset) };
        let limit = offset..offset.saturating_add(unsigned(count));
        Ok(Self { bounds: Bounds::parse(by, from, args[0], args[1])?, from, limit, with_scores })
    }

    fn ranks(&self, set: &SortedSet) -> Range<usize> {
        part(self.bounds.ranks(set), self.limit.clone(), self.from)
    }
}

/// `ZRANGE`, and the older commands that are forms of it.
pub fn answer(call: &mut Call, args: &[&[u8]], fixed: Option<(By, End)>) -> CommandResult {
    let query = Query::parse(&args[2..], fixed, false)?;
    let Some(set) = call.keys.read::<SortedSet>(args[1])? else {
        call.reply.array(0);
        return Ok(());
    };
    let members = set.range(query.ranks(set));
    match query.from {
        LOWEST => write_members(call.reply, members, query.with_scores),
        HIGHEST => write_members(call.reply, members.rev(), query.with_scores),
    }
    Ok(())
}

pub fn zrangestore(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let query = Query::parse(&args[3..], None, true)?;
    let source = call.keys.read::<SortedSet>(args[2])?;
    let result: SortedSet =
        source.into_iter().flat_map(|set| set.range(query.ranks(set))).collect();
    store(call, args[1], result, "zrangestore")
}

pub fn count(call: &mut Call, args: &[&[u8]], by: By) -> CommandResult {
    let bounds = Bounds::parse(by, LOWEST, args[2], args[3])?;
    call.reply.count(call.keys.read(args[1])?.map_or(0, |set| bounds.ranks(set).len()));
    Ok(())
}

pub fn remove(call: &mut Call, args: &[&[u8]], by: By, event: &'static str) -> CommandResult {
    let bounds = Bounds::parse(by, LOWEST, args[2], args[3])?;
    remove_some(call, args[1], event, |set: &mut SortedSet| {
        let ranks = bounds.ranks(set);
        set.remove_range(ranks.clone());
        ranks.len()
    })
}
