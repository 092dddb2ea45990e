//! A key's value as plain data, which postcard turns into bytes.

use serde::{Deserialize, Serialize};

use super::envelope;
use super::refusal::{Refusal, require};
use super::stream::SavedStream;
use crate::store::collection::stream::NodeLimits;
use crate::store::collection::{End, FIELD_DEADLINE_MS_MAX, Hash, List, Set, SortedSet};
use crate::store::value::{Collection, Kind, Record, ValueRef};

/// The order of the variants, and of all that is in them, is the format.
#[derive(Serialize, Deserialize)]
enum Saved<'a> {
    String(&'a [u8]),
    List(Vec<&'a [u8]>),
    Set(Vec<&'a [u8]>),
    SortedSet(Vec<(&'a [u8], f64)>),
    Hash(Vec<SavedField<'a>>),
    Stream(SavedStream<'a>),
}

#[derive(Serialize, Deserialize)]
struct SavedField<'a> {
    name: &'a [u8],
    value: &'a [u8],
    deadline_ms: Option<i64>,
}

pub fn dump(value: ValueRef<'_>) -> Vec<u8> {
    let saved = match value {
        ValueRef::String(string) => Saved::String(string),
        ValueRef::Collection(collection) => save(collection),
    };
    envelope::seal(postcard::to_extend(&saved, Vec::new()).expect("every length is known"))
}

fn save(collection: &Collection) -> Saved<'_> {
    match collection {
        Collection::List(list) => Saved::List(list.iter().collect()),
        Collection::Set(set) => Saved::Set(set.iter().collect()),
        Collection::SortedSet(set) => Saved::SortedSet(set.iter().collect()),
        Collection::Hash(hash) => {
            let fields = hash.iter().map(|(name, value)| SavedField {
                name,
                value,
                deadline_ms: hash.deadline_ms(name).flatten(),
            });
            Saved::Hash(fields.collect())
        }
        Collection::Stream(stream) => Saved::Stream(SavedStream::of(stream)),
    }
}

/// No length in a payload is trusted, so memory grows only with the bytes that are there.
pub fn restore(key: &[u8], payload: &[u8], limits: NodeLimits) -> Result<Record, Refusal> {
    let Ok((saved, [])) = postcard::take_from_bytes(envelope::open(payload)?) else {
        return Err(Refusal::Malformed);
    };
    let collection = match saved {
        Saved::String(string) => return Ok(Record::string(key, string)),
        Saved::List(elements) => {
            let mut list = List::default();
            elements.iter().for_each(|element| list.push(End::Right, *element));
            with_all(list, &elements)?
        }
        Saved::Set(members) => with_all(members.iter().copied().collect::<Set>(), &members)?,
        Saved::SortedSet(members) => {
            require(members.iter().all(|(_, score)| !score.is_nan()))?;
            let set: SortedSet = members.iter().copied().collect();
            with_all(set, &members)?
        }
        Saved::Hash(fields) => with_all(hash(&fields)?, &fields)?,
        Saved::Stream(stream) => stream.restore(limits)?.wrap(),
    };
    Ok(Record::collection(key, collection))
}

/// Refuses a collection that is empty, or was given an element twice.
fn with_all<T>(collection: impl Kind, elements: &[T]) -> Result<Collection, Refusal> {
    require(!elements.is_empty() && collection.len() == elements.len())?;
    Ok(collection.wrap())
}

fn hash(fields: &[SavedField<'_>]) -> Result<Hash, Refusal> {
    let mut hash = Hash::default();
    fields.iter().for_each(|field| _ = hash.insert(field.name, field.value));
    // A new lease goes before its equals, so this keeps their order.
    for field in fields.iter().rev() {
        if let Some(deadline_ms) = field.deadline_ms {
            require((0..=FIELD_DEADLINE_MS_MAX).contains(&deadline_ms))?;
            hash.set_lease(field.name, deadline_ms);
        }
    }
    Ok(hash)
}
