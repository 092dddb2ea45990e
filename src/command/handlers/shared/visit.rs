//! The `*SCAN` and `*RAND*` commands, which are alike for hashes, sets and sorted sets.

use std::ops::Range;

use indexmap::IndexSet;

use super::collection::{magnitude, signed_count};
use super::scan;
use crate::command::handlers::prelude::*;
use crate::resp::{Reply, format_double};
use crate::script::format_general;
use crate::store::Kind;
use crate::store::collection::{Hash, Set, SortedSet};

/// A negative count asks for that many elements however few there are, and the shard is held
/// while they are written. More than this is refused.
const REPEATED_PICKS_MAX: usize = 10_000_000;

/// What comes with a field or a member.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    None,
    Value(&'a [u8]),
    Score(f64),
}

pub type Element<'a> = (&'a [u8], Detail<'a>);

pub trait Visit: Kind {
    /// The option that adds details to random picks.
    const WITH_DETAILS: Option<&'static str>;

    /// Whether a scan takes `NOVALUES`.
    const HAS_VALUES: bool = false;

    fn elements(&self, positions: Range<usize>) -> impl Iterator<Item = Element<'_>>;

    fn scan_step(&self, cursor: u64, count: usize) -> Range<usize>;

    /// Whether a scan writes scores to 17 digits, as Redis does for a large sorted set.
    fn scans_all_digits(&self) -> bool {
        false
    }

    fn element(&self, position: usize) -> Element<'_> {
        self.elements(position..position + 1).next().expect("the position is below the length")
    }
}

impl Visit for Hash {
    const WITH_DETAILS: Option<&'static str> = Some("withvalues");
    const HAS_VALUES: bool = true;

    fn elements(&self, positions: Range<usize>) -> impl Iterator<Item = Element<'_>> {
        self.range(positions).map(|(field, value)| (field, Detail::Value(value)))
    }

    fn scan_step(&self, cursor: u64, count: usize) -> Range<usize> {
        self.scan(cursor, count)
    }
}

impl Visit for Set {
    const WITH_DETAILS: Option<&'static str> = None;

    fn elements(&self, positions: Range<usize>) -> impl Iterator<Item = Element<'_>> {
        self.range(positions).map(|member| (member, Detail::None))
    }

    fn scan_step(&self, cursor: u64, count: usize) -> Range<usize> {
        self.scan(cursor, count)
    }
}

impl Visit for SortedSet {
    const WITH_DETAILS: Option<&'static str> = Some("withscores");

    fn scans_all_digits(&self) -> bool {
        self.encoding() == "skiplist"
    }

    fn elements(&self, positions: Range<usize>) -> impl Iterator<Item = Element<'_>> {
        self.unordered(positions).map(|(member, score)| (member, Detail::Score(score)))
    }

    fn scan_step(&self, cursor: u64, count: usize) -> Range<usize> {
        self.scan(cursor, count)
    }
}

/// An array of names, or of names with their details: flat in RESP2, and in pairs in RESP3.
pub fn write_elements<'a>(
    reply: &mut Reply,
    elements: impl ExactSizeIterator<Item = Element<'a>>,
    with_details: bool,
) {
    let in_pairs = with_details && reply.is_resp3();
    reply.array(elements.len() * if with_details && !in_pairs { 2 } else { 1 });
    for (name, detail) in elements {
        if reply.overflowed() {
            break;
        }
        if in_pairs {
            reply.array(2);
        }
        reply.bulk(name);
        match detail {
            Detail::Value(value) if with_details => reply.bulk(value),
            Detail::Score(score) if with_details => reply.double(score),
            _ => {}
        }
    }
}

/// `HRANDFIELD`, `SRANDMEMBER` and `ZRANDMEMBER`.
pub fn random<T: Visit>(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let Some(count) = args.get(2) else {
        let found = call.keys.read::<T>(args[1])?;
        call.reply.bulk_or_null(found.map(|all| all.element(fastrand::usize(..all.len())).0));
        return Ok(());
    };
    if T::WITH_DETAILS.is_none() && args.len() > 3 {
        return Err(Error::SYNTAX);
    }
    let count = signed_count(count)?;
    let with_details = match (&args[3..], T::WITH_DETAILS) {
        ([], _) => false,
        ([word], Some(option)) if args::is(word, option) => true,
        _ => return Err(Error::SYNTAX),
    };
    if with_details && count.abs() > i64::MAX / 2 {
        return Err(Error::new("ERR value is out of range"));
    }
    let Some(all) = call.keys.read::<T>(args[1])? else {
        call.reply.array(0);
        return Ok(());
    };
    let (len, wanted, repeats) = (all.len(), magnitude(count), count < 0);
    if repeats && wanted > REPEATED_PICKS_MAX {
        let text = format!("ERR value is out of range, must be at least -{REPEATED_PICKS_MAX}");
        return Err(text.into());
    }
    // Finding a position in a small collection walks it, so many picks share one walk.
    let listed: Vec<_> =
        if wanted >= len / 4 { all.elements(0..len).collect() } else { Vec::new() };
    let element = |at: usize| listed.get(at).copied().unwrap_or_else(|| all.element(at));
    if repeats {
        let picks = (0..wanted).map(|_| element(fastrand::usize(..len)));
        write_elements(call.reply, picks, with_details);
    } else {
        let picks = distinct_positions(len, wanted).into_iter().map(element);
        write_elements(call.reply, picks, with_details);
    }
    Ok(())
}

/// Up to `count` positions below `len`, every choice equally likely (Floyd's algorithm).
pub fn distinct_positions(len: usize, count: usize) -> Vec<usize> {
    if count >= len {
        return (0..len).collect();
    }
    let mut chosen =
        IndexSet::with_capacity_and_hasher(count, foldhash::fast::RandomState::default());
    for last in len - count..len {
        if !chosen.insert(fastrand::usize(..=last)) {
            chosen.insert(last);
        }
    }
    chosen.into_iter().collect()
}

/// `HSCAN`, `SSCAN` and `ZSCAN`.
pub fn scan<T: Visit>(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let cursor = scan::cursor(args[2])?;
    let Some(all) = call.keys.read::<T>(args[1])? else {
        scan::write_cursor(call.reply, 0);
        call.reply.array(0);
        return Ok(());
    };
    let mut with_details = T::WITH_DETAILS.is_some();
    let options = scan::Options::parse(&args[3..], |words| {
        if !args::is(words[0], "novalues") {
            return Err(Error::SYNTAX);
        }
        with_details = false;
        T::HAS_VALUES
            .then_some(1)
            .ok_or(Error::new("ERR NOVALUES option can only be used in HSCAN"))
    })?;
    let positions = all.scan_step(cursor, options.count);
    scan::write_cursor(call.reply, positions.start as u64);
    let found: Vec<_> = all.elements(positions).filter(|(name, _)| options.matches(name)).collect();
    call.reply.array(found.len() * if with_details { 2 } else { 1 });
    for (name, detail) in found {
        call.reply.bulk(name);
        match detail {
            Detail::Value(value) if with_details => call.reply.bulk(value),
            // Scores are text here in both protocols.
            Detail::Score(score) if !all.scans_all_digits() => {
                call.reply.bulk(format_double(score))
            }
            Detail::Score(score) => call.reply.bulk(format_general(score, 17)),
            _ => {}
        }
    }
    Ok(())
}
