//! `SORT`: the elements of a list, set or sorted set, ordered by themselves or by other keys.

use std::cmp::Ordering;

use bstr::ByteSlice;

use crate::command::dispatch::permission;
use crate::command::handlers::prelude::*;
use crate::command::handlers::shared::collection::store;
use crate::resp::parse_double;
use crate::store::collection::{End, Hash, List};
use crate::store::{Collection, Keyspace, ValueRef, slot_of};

register!(Group::Generic, COMMANDS);

/// A pattern can name any key, so all shards are held.
const KEYS: Keys = Keys { has_patterns: true, ..Keys::FIRST };
const WRITE_ALL: Flags = Flags::GROW.union(Flags::ALL_SHARDS);
const READ_ALL: Flags = Flags::READONLY.union(Flags::ALL_SHARDS);
const CATEGORIES: Categories = Categories::LIST
    .union(Categories::SET)
    .union(Categories::SORTEDSET)
    .union(Categories::DANGEROUS);

const COMMANDS: &[Command] = &[
    Command::new("sort", -2, WRITE_ALL, KEYS.and_stored(2), sort)
        .in_categories(CATEGORIES)
        .uses_first(KeyFlags::READS, KeyFlags::OVERWRITES)
        .effect(KeyEffect::ReadAndStore)
        .doc(
            "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC | DESC] [ALPHA] \
             [STORE destination]",
            "Sorts a list, set or sorted set, and answers or stores the result.",
        ),
    Command::new("sort_ro", -2, READ_ALL, KEYS, sort).in_categories(CATEGORIES).doc(
        "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC | DESC] [ALPHA]",
        "Sorts a list, set or sorted set.",
    ),
];

fn sort(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let mut options = Options::parse(call, args)?;
    if options.get.iter().chain([&options.by]).any(Pattern::names_a_field) {
        // Dispatch has removed overdue fields only from the keys that the request names.
        call.keys.expire_due(usize::MAX);
    }
    let keys = &*call.keys;
    let mut elements: Vec<&[u8]> = match keys.value(args[1]) {
        None => Vec::new(),
        Some(ValueRef::Collection(Collection::List(list))) => list.iter().collect(),
        Some(ValueRef::Collection(Collection::SortedSet(set))) => {
            set.iter().map(|(member, _)| member).collect()
        }
        Some(ValueRef::Collection(Collection::Set(set))) => {
            options.settle_for_a_set(call.context.in_script);
            set.iter().collect()
        }
        Some(_) => return Err(Error::WRONG_TYPE),
    };
    if !options.unsorted {
        elements = sorted(keys, elements, &options)?;
    } else if options.descending {
        elements.reverse();
    }
    let page = elements.into_iter().skip(options.offset).take(options.count.unwrap_or(usize::MAX));
    let length = page.len() * options.get.len();
    let values =
        page.flat_map(|element| options.get.iter().map(move |get| get.look_up(keys, element)));
    let Some(destination) = options.destination else {
        call.reply.array(length);
        values.for_each(|value| call.reply.bulk_or_null(value));
        return Ok(());
    };
    let mut list = List::default();
    values.for_each(|value| list.push(End::Right, value.unwrap_or_default()));
    store(call, destination, list, "sortstore")
}

/// Equal numbers are ordered by their elements. Equal texts stay as they were.
fn sorted<'a>(
    keys: &'a Keyspace<'_>,
    elements: Vec<&'a [u8]>,
    options: &Options,
) -> Result<Vec<&'a [u8]>, Error> {
    const NOT_NUMBERS: Error = Error::new("ERR One or more scores can't be converted into double");
    let weigh = |element| {
        let weight = options.by.look_up(keys, element);
        if options.as_text {
            return Ok(((0.0, weight), element));
        }
        let number = weight.map_or(Some(0.0), parse_double).ok_or(NOT_NUMBERS)?;
        Ok(((number, Some(element)), element))
    };
    let mut weighed = elements.into_iter().map(weigh).collect::<Result<Vec<_>, Error>>()?;
    weighed.sort_by(|(one, _), (other, _)| {
        let order = one.partial_cmp(other).unwrap_or(Ordering::Equal);
        if options.descending { order.reverse() } else { order }
    });
    Ok(weighed.into_iter().map(|(_, element)| element).collect())
}

#[derive(Default)]
struct Options<'a> {
    by: Pattern<'a>,
    /// Some `BY` had no `*`.
    unsorted: bool,
    descending: bool,
    as_text: bool,
    offset: usize,
    count: Option<usize>,
    get: Vec<Pattern<'a>>,
    destination: Option<&'a [u8]>,
}

impl<'a> Options<'a> {
    fn parse(call: &Call, args: &[&'a [u8]]) -> Result<Self, Error> {
        let (mut options, mut words) = (Self::default(), &args[2..]);
        while let Some(word) = words.split_off_first() {
            let mut next = || words.split_off_first().copied().ok_or(Error::SYNTAX);
            match &word.to_ascii_lowercase()[..] {
                b"asc" => options.descending = false,
                b"desc" => options.descending = true,
                b"alpha" => options.as_text = true,
                b"limit" => {
                    let (offset, count) = (next()?, next()?);
                    options.offset = args::integer(offset)?.try_into().unwrap_or(0);
                    options.count = args::integer(count)?.try_into().ok();
                }
                b"store" if call.row.flags.contains(Flags::WRITE) => {
                    options.destination = Some(next()?);
                }
                b"by" => {
                    let pattern = next()?;
                    options.by = Pattern::parse(pattern);
                    if pattern.contains(&b'*') {
                        check_reach(call, "BY", pattern, args[1])?;
                    } else {
                        options.unsorted = true;
                    }
                }
                b"get" => {
                    let pattern = next()?;
                    check_reach(call, "GET", pattern, args[1])?;
                    options.get.push(Pattern::parse(pattern));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        if options.get.is_empty() {
            options.get.push(Pattern::Element);
        }
        Ok(options)
    }

    /// A set has no order to keep or reverse. What is stored, or shown to a script, must have one.
    fn settle_for_a_set(&mut self, in_script: bool) {
        if self.unsorted && (in_script || self.destination.is_some()) {
            (self.unsorted, self.as_text, self.by) = (false, true, Pattern::Element);
        }
        self.descending &= !self.unsorted;
    }
}

/// In a cluster, every key that a pattern can make must be in the slot of the sorted key.
/// The user must be one that may read any key.
fn check_reach(call: &Call, option: &str, pattern: &[u8], key: &[u8]) -> CommandResult {
    let fixed = &pattern[..pattern.find_byteset(b"*?[\\").unwrap_or(pattern.len())];
    let tag = fixed.split_once_str("{").and_then(|(_, rest)| rest.split_once_str("}"));
    let has_one_slot = fixed == pattern || tag.is_some_and(|(tag, _)| !tag.is_empty());
    if call.in_cluster() && pattern != b"#" && !(has_one_slot && slot_of(fixed) == slot_of(key)) {
        let reason = "when keys formed by the pattern may be in different slots";
        return Err(format!("ERR {option} option of SORT denied in Cluster mode {reason}.").into());
    }
    if !permission::may_read_any_key(call.session, call.row, call.request) {
        let reason = "due to insufficient ACL permissions";
        return Err(format!("ERR {option} option of SORT denied {reason}.").into());
    }
    Ok(())
}

/// Where to find a value for each element.
#[derive(Default)]
enum Pattern<'a> {
    /// `#`.
    #[default]
    Element,
    /// `before*after`, or `before*after->field`.
    Key {
        before: &'a [u8],
        after: &'a [u8],
        field: Option<&'a [u8]>,
    },
    Nowhere,
}

impl<'a> Pattern<'a> {
    fn parse(text: &'a [u8]) -> Self {
        let Some((before, rest)) = text.split_once_str("*") else {
            return if text == b"#" { Self::Element } else { Self::Nowhere };
        };
        match rest.split_once_str("->").filter(|(_, field)| !field.is_empty()) {
            Some((after, field)) => Self::Key { before, after, field: Some(field) },
            None => Self::Key { before, after: rest, field: None },
        }
    }

    fn names_a_field(&self) -> bool {
        matches!(self, Self::Key { field: Some(_), .. })
    }

    fn look_up<'k>(&self, keys: &'k Keyspace<'_>, element: &'k [u8]) -> Option<&'k [u8]> {
        match *self {
            Self::Element => Some(element),
            Self::Key { before, after, field } => {
                let key = [before, element, after].concat();
                match field {
                    Some(field) => keys.read::<Hash>(&key).ok()??.get(field),
                    None => keys.string(&key).ok()?,
                }
            }
            Self::Nowhere => None,
        }
    }
}
