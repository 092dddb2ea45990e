//! Finding the places in a circle or a box.

use super::area::Area;
use super::arguments::{write_distance, write_point};
use super::cell::point_of;
use super::query::{Form, Order, Query};
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::store;
use crate::resp::Reply;
use crate::store::collection::SortedSet;

register!(Group::Geo, COMMANDS);

macro_rules! syntax {
    ($start:literal, $end:literal) => {
        concat!($start, " [ASC | DESC] [COUNT count [ANY]] ", $end)
    };
}

const COMMANDS: &[Command] = &[
    Command::new("geosearch", -7, Flags::READONLY, Keys::FIRST, geosearch).doc(
        syntax!(
            "key <FROMMEMBER member | FROMLONLAT longitude latitude> \
             <BYRADIUS radius unit | BYBOX width height unit>",
            "[WITHCOORD] [WITHDIST] [WITHHASH]"
        ),
        "Finds the places in a circle or a box.",
    ),
    Command::new("geosearchstore", -8, Flags::GROW, Keys::FIRST_TWO, geosearchstore)
        .uses_first(KeyFlags::OVERWRITES, KeyFlags::READS)
        .effect(KeyEffect::Store)
        .doc(
            syntax!(
                "destination source <FROMMEMBER member | FROMLONLAT longitude latitude> \
                 <BYRADIUS radius unit | BYBOX width height unit>",
                "[STOREDIST]"
            ),
            "Stores the places in a circle or a box.",
        ),
    Command::new("georadius", -6, Flags::GROW, Keys::FIRST.and_stored(6), georadius)
        .uses_first(KeyFlags::READS, KeyFlags::OVERWRITES)
        .effect(KeyEffect::ReadAndStore)
        .doc(
            syntax!(
                "key longitude latitude radius unit",
                "[WITHCOORD] [WITHDIST] [WITHHASH] [STORE key | STOREDIST key]"
            ),
            "Finds or stores the places around a point.",
        ),
    Command::new("georadius_ro", -6, Flags::READONLY, Keys::FIRST, georadius).doc(
        syntax!("key longitude latitude radius unit", "[WITHCOORD] [WITHDIST] [WITHHASH]"),
        "Finds the places around a point.",
    ),
    Command::new("georadiusbymember", -5, Flags::GROW, Keys::FIRST.and_stored(5), by_member)
        .uses_first(KeyFlags::READS, KeyFlags::OVERWRITES)
        .effect(KeyEffect::ReadAndStore)
        .doc(
            syntax!(
                "key member radius unit",
                "[WITHCOORD] [WITHDIST] [WITHHASH] [STORE key | STOREDIST key]"
            ),
            "Finds or stores the places around another.",
        ),
    Command::new("georadiusbymember_ro", -5, Flags::READONLY, Keys::FIRST, by_member).doc(
        syntax!("key member radius unit", "[WITHCOORD] [WITHDIST] [WITHHASH]"),
        "Finds the places around another.",
    ),
];

fn geosearch(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    search(call, args, Form::Search)
}

fn geosearchstore(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    search(call, args, Form::SearchStore)
}

fn georadius(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    search(call, args, Form::Radius)
}

fn by_member(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    search(call, args, Form::RadiusByMember)
}

struct Place<'a> {
    member: &'a [u8],
    score: f64,
    /// In the query's unit.
    distance: f64,
}

fn search(call: &mut Call, args: &[&[u8]], form: Form) -> CommandResult {
    let (source, event) = match form {
        Form::SearchStore => (args[2], "geosearchstore"),
        _ => (args[1], "georadiusstore"),
    };
    let set = call.keys.read::<SortedSet>(source)?;
    let query = Query::parse(args, form, call.row.flags.contains(Flags::WRITE), set)?;
    let places = set.and_then(|set| find(set, &query)).unwrap_or_default();
    let Some(destination) = query.destination else {
        call.reply.array(places.len());
        places.iter().for_each(|place| write_place(call.reply, place, &query));
        return Ok(());
    };
    let score = |place: &Place| if query.stores_distance { place.distance } else { place.score };
    let result: SortedSet = places.iter().map(|place| (place.member, score(place))).collect();
    store(call, destination, result, event)
}

fn find<'a>(set: &'a SortedSet, query: &Query) -> Option<Vec<Place<'a>>> {
    let (shape, unit_m) = query.shape?;
    let area = Area { center: query.center?, shape };
    let rank_of = |least: f64| set.partition_point(|_, score| score < least);
    let inside = (area.cells().into_iter())
        .flat_map(|cell| set.range(rank_of(cell.scores().start)..rank_of(cell.scores().end)))
        .filter_map(|(member, score)| {
            Some(Place { member, score, distance: area.meters_to(point_of(score))? / unit_m })
        });
    let count = query.count.unwrap_or(usize::MAX);
    let mut places: Vec<_> = inside.take(if query.any { count } else { usize::MAX }).collect();
    let wants_nearest = query.count.is_some() && !query.any;
    match query.order.or(wants_nearest.then_some(Order::NearestFirst)) {
        Some(Order::NearestFirst) => places.sort_by(|a, b| a.distance.total_cmp(&b.distance)),
        Some(Order::FarthestFirst) => places.sort_by(|a, b| b.distance.total_cmp(&a.distance)),
        None => {}
    }
    places.truncate(count);
    Some(places)
}

fn write_place(reply: &mut Reply, place: &Place, query: &Query) {
    if query.details() > 0 {
        reply.array(1 + query.details());
    }
    reply.bulk(place.member);
    if query.with_distance {
        write_distance(reply, place.distance);
    }
    if query.with_hash {
        reply.integer(place.score as i64);
    }
    if query.with_point {
        write_point(reply, point_of(place.score));
    }
}
