//! `XTRIM`, and the options that `XADD` shares with it.

use super::{ids, shared};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::{remove_some, zero_is_unlimited};
use crate::store::collection::stream::{Keep, References, Stream, Trim};

register!(Group::Stream, COMMANDS);

const COMMANDS: &[Command] = &[Command::new("xtrim", -4, Flags::WRITE, Keys::FIRST, xtrim)
    .uses(KeyFlags::DELETES)
    .effect(KeyEffect::Update)
    .doc(
        "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
        "Removes the oldest entries.",
    )];

#[derive(Default)]
pub struct TrimOptions {
    keep: Option<Keep>,
    is_approximate: bool,
    limit: Option<usize>,
    references: Option<References>,
}

impl TrimOptions {
    /// Reads the option that `words` start with, if it is one, and gives the words after it.
    pub fn take<'a>(&mut self, words: &'a [&'a [u8]]) -> Result<Option<&'a [&'a [u8]]>, Error> {
        Ok(Some(match words {
            [name, first, rest @ ..] if args::is(name, "maxlen") || args::is(name, "minid") => {
                if self.keep.is_some() {
                    return Err(Error::new(
                        "ERR syntax error, MAXLEN and MINID options at the same time are not compatible",
                    ));
                }
                let (threshold, rest) = match (*first, rest) {
                    (b"~" | b"=", [threshold, rest @ ..]) => (threshold, rest),
                    _ => (first, rest),
                };
                self.is_approximate = *first == b"~";
                self.keep = Some(if args::is(name, "maxlen") {
                    Keep::Newest(not_negative(threshold, "MAXLEN")?)
                } else {
                    Keep::From(ids::exact(threshold)?)
                });
                rest
            }
            [name, limit, rest @ ..] if args::is(name, "limit") => {
                self.limit = Some(not_negative(limit, "LIMIT")?);
                rest
            }
            [word, rest @ ..]
                if self.references.is_none() && shared::references(word).is_some() =>
            {
                self.references = shared::references(word);
                rest
            }
            _ => return Ok(None),
        }))
    }

    /// The trim that the options ask for, if any.
    pub fn finish(self, call: &Call) -> Result<Option<Trim>, Error> {
        let Self { keep, is_approximate, limit, references } = self;
        let limit = match (keep, limit) {
            (None, Some(1..)) => Err("LIMIT cannot be used without specifying a trimming strategy"),
            (None, _) if call.row.name == "xtrim" => {
                Err("XTRIM must be called with a trimming strategy")
            }
            (_, Some(limit)) if is_approximate => Ok(zero_is_unlimited(limit)),
            (_, Some(_)) => Err("LIMIT cannot be used without the special ~ option"),
            (_, None) if is_approximate => Ok(default_limit(call)),
            (_, None) => Ok(usize::MAX),
        };
        let limit = limit.map_err(|complaint| format!("ERR syntax error, {complaint}"))?;
        let references = references.unwrap_or_default();
        Ok(keep.map(|keep| Trim { keep, is_approximate, limit, references }))
    }
}

/// A hundred nodes' worth, within Redis's bounds.
fn default_limit(call: &Call) -> usize {
    match call.session.config.stream_node_entries_max {
        0 => 10_000,
        entries => 100 * entries.min(10_000),
    }
}

fn not_negative(arg: &[u8], option: &str) -> Result<usize, Error> {
    let number = usize::try_from(args::integer(arg)?);
    number.map_err(|_| format!("ERR The {option} argument must be >= 0.").into())
}

fn xtrim(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (mut options, mut words) = (TrimOptions::default(), &args[2..]);
    while !words.is_empty() {
        words = options.take(words)?.ok_or(Error::SYNTAX)?;
    }
    let trim = options.finish(call)?;
    remove_some::<Stream>(call, args[1], "xtrim", |stream| trim.map_or(0, |trim| stream.trim(trim)))
}
