//! Adding places, and reading them by name.

use super::arguments::{self, write_distance, write_point};
use super::cell::{point_of, score_of, text_of};
use super::point::Point;
use crate::command::handlers::prelude::*;
use crate::command::handlers::sorted_set::zadd;
use crate::store::collection::SortedSet;

register!(Group::Geo, COMMANDS);

const COMMANDS: &[Command] = &[
    Command::new("geoadd", -5, Flags::GROW, Keys::FIRST, geoadd)
        .uses(KeyFlags::UPDATES)
        .effect(KeyEffect::Update)
        .doc(
            "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
            "Adds or moves places.",
        ),
    Command::new("geodist", -4, Flags::READONLY, Keys::FIRST, geodist)
        .doc("key member1 member2 [M | KM | FT | MI]", "Answers the distance between two places."),
    Command::new("geohash", -2, Flags::READONLY, Keys::FIRST, geohash)
        .doc("key [member ...]", "Answers places as geohash strings."),
    Command::new("geopos", -2, Flags::READONLY, Keys::FIRST, geopos)
        .doc("key [member ...]", "Answers places as longitude and latitude."),
];

fn locate(set: Option<&SortedSet>, member: &[u8]) -> Option<Point> {
    set?.score(member).map(point_of)
}

fn geoadd(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let is_option = |word: &[u8]| ["nx", "xx", "ch"].iter().any(|option| args::is(word, option));
    let option_count = args[2..].iter().take_while(|word| is_option(word)).count();
    let (head, places) = args.split_at(2 + option_count);
    let has = |option| head[2..].iter().any(|word| args::is(word, option));
    let ((places, []), false) = (places.as_chunks(), has("nx") && has("xx")) else {
        return Err(Error::SYNTAX);
    };
    let scores = (places.iter())
        .map(|[longitude, latitude, _]| {
            Ok(score_of(arguments::point(longitude, latitude)?).to_string())
        })
        .collect::<Result<Vec<_>, Error>>()?;
    let pairs =
        scores.iter().zip(places).flat_map(|(score, [.., member])| [score.as_bytes(), member]);
    zadd(call, &head.iter().copied().chain(pairs).collect::<Vec<_>>())
}

fn geodist(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let unit_m = match args[4..] {
        [] => 1.0,
        [unit] => arguments::unit(unit)?,
        _ => return Err(Error::SYNTAX),
    };
    let set = call.keys.read::<SortedSet>(args[1])?;
    match locate(set, args[2]).zip(locate(set, args[3])) {
        Some((from, to)) => write_distance(call.reply, from.meters_to(to) / unit_m),
        None => call.reply.null(),
    }
    Ok(())
}

fn geohash(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let set = call.keys.read::<SortedSet>(args[1])?;
    call.reply.array(args.len() - 2);
    args[2..].iter().for_each(|member| call.reply.bulk_or_null(locate(set, member).map(text_of)));
    Ok(())
}

fn geopos(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let set = call.keys.read::<SortedSet>(args[1])?;
    call.reply.array(args.len() - 2);
    for member in &args[2..] {
        match locate(set, member) {
            Some(point) => write_point(call.reply, point),
            None => call.reply.null_array(),
        }
    }
    Ok(())
}
