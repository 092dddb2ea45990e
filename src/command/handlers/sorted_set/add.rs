//! `ZADD` and `ZINCRBY`.

use smallvec::SmallVec;

use super::shared::write_score;
use crate::command::handlers::prelude::*;
use crate::store::collection::SortedSet;

#[derive(Default)]
struct Options {
    only_new: bool,
    only_existing: bool,
    only_greater: bool,
    only_less: bool,
    count_changed: bool,
    increment: bool,
}

impl Options {
    fn flag(&mut self, word: &[u8]) -> Option<&mut bool> {
        let flags = [
            ("nx", &mut self.only_new),
            ("xx", &mut self.only_existing),
            ("gt", &mut self.only_greater),
            ("lt", &mut self.only_less),
            ("ch", &mut self.count_changed),
            ("incr", &mut self.increment),
        ];
        flags.into_iter().find_map(|(name, flag)| args::is(word, name).then_some(flag))
    }

    fn check(&self, pairs: usize) -> CommandResult {
        let conditions = [self.only_new, self.only_greater, self.only_less];
        if self.only_new && self.only_existing {
            Err(Error::new("ERR XX and NX options at the same time are not compatible"))
        } else if conditions.into_iter().filter(|given| *given).count() > 1 {
            Err(Error::new("ERR GT, LT, and/or NX options at the same time are not compatible"))
        } else if self.increment && pairs > 1 {
            Err(Error::new("ERR INCR option supports a single increment-element pair"))
        } else {
            Ok(())
        }
    }

    /// The score that a member is to have, or `None` if a condition leaves it alone.
    fn new_score(&self, old: Option<f64>, given: f64) -> Result<Option<f64>, Error> {
        let Some(old) = old else { return Ok((!self.only_existing).then_some(given)) };
        if self.only_new {
            return Ok(None);
        }
        let new = if self.increment { old + given } else { given };
        if new.is_nan() {
            return Err(Error::new("ERR resulting score is not a number (NaN)"));
        }
        let refused = (self.only_greater && new <= old) || (self.only_less && new >= old);
        Ok((!refused).then_some(new))
    }
}

pub fn zadd(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    add(call, args, Options::default())
}

pub fn zincrby(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    add(call, args, Options { increment: true, ..Options::default() })
}

fn add(call: &mut Call, args: &[&[u8]], mut options: Options) -> CommandResult {
    let mut words = &args[2..];
    while let Some(flag) = words.first().and_then(|word| options.flag(word)) {
        *flag = true;
        words = &words[1..];
    }
    let (pairs @ [_, ..], []) = words.as_chunks() else { return Err(Error::SYNTAX) };
    options.check(pairs.len())?;
    let scores: SmallVec<[f64; 4]> =
        pairs.iter().map(|[score, _]| args::double(score)).collect::<Result<_, _>>()?;

    let set = if options.only_existing {
        call.keys.edit::<SortedSet>(args[1])?
    } else {
        Some(call.keys.edit_or_create::<SortedSet>(args[1])?)
    };
    let (mut added, mut changed, mut last_score) = (0, 0, None);
    if let Some(mut set) = set {
        for (given, [_, member]) in scores.into_iter().zip(pairs) {
            let old = set.score(member);
            last_score = options.new_score(old, given)?;
            if let Some(score) = last_score.filter(|score| old != Some(*score)) {
                added += usize::from(set.insert(member, score));
                changed += 1;
            }
        }
        if changed > 0 {
            set.changed(if options.increment { "zincr" } else { "zadd" });
        }
    }
    if options.increment {
        write_score(call.reply, last_score);
    } else {
        call.reply.count(if options.count_changed { changed } else { added });
    }
    Ok(())
}
