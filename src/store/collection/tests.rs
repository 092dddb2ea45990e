//! Each collection against the plainest model of it.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use proptest::collection::vec;
use proptest::prelude::*;

use super::sizes::SMALL_ELEMENT_BYTES_MAX;
use super::*;
use crate::testing::seeded;

/// Some numbers stand for strings too long for the small forms.
fn text(number: u16) -> Vec<u8> {
    let padding = if number % 397 == 396 { SMALL_ELEMENT_BYTES_MAX } else { number as usize % 5 };
    format!("m{number}{}", "x".repeat(padding)).into_bytes()
}

/// Steps of (what to do, to which element, with what), over few elements or many.
fn steps() -> impl Strategy<Value = Vec<(u8, u16, u16)>> {
    prop_oneof![Just(12u16), Just(300), Just(900)]
        .prop_flat_map(|kinds| vec((0u8..8, 0..kinds, 0..kinds), 0..2 * kinds as usize + 40))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_hash_is_a_map_that_keeps_its_order_while_small(steps in steps()) {
        let (mut hash, mut model) = (Hash::default(), IndexMap::new());
        for (action, field, value) in steps {
            let (field, value) = (text(field), text(value));
            prop_assert_eq!(hash.get(&field), model.get(&field).map(Vec::as_slice));
            if action < 6 {
                prop_assert_eq!(hash.insert(&field, &value), model.insert(field, value).is_none());
            } else {
                prop_assert_eq!(hash.remove(&field), model.shift_remove(&field).is_some());
            }
            prop_assert_eq!(hash.len(), model.len());
        }
        let found: IndexMap<_, _> = hash.iter().map(|(f, v)| (f.to_vec(), v.to_vec())).collect();
        prop_assert_eq!(&found, &model);
        prop_assert!(hash.encoding() == "hashtable" || found.iter().eq(&model));
        prop_assert!(hash.heap_bytes() >= model.iter().map(|(f, v)| f.len() + v.len()).sum());
    }

    #[test]
    fn a_set_keeps_its_order_while_small(steps in steps()) {
        let (mut set, mut model) = (Set::default(), IndexSet::new());
        for (action, member, _) in steps {
            let member = text(member);
            if action < 6 {
                prop_assert_eq!(set.insert(&member), model.insert(member));
            } else {
                prop_assert_eq!(set.remove(&member), model.shift_remove(&member));
            }
            prop_assert_eq!(set.len(), model.len());
        }
        let found: IndexSet<_> = set.iter().map(<[u8]>::to_vec).collect();
        prop_assert_eq!(&found, &model);
        prop_assert!(set.encoding() == "hashtable" || found.iter().eq(&model));
    }

    #[test]
    fn a_small_set_of_integers_is_sorted(numbers in vec(prop_oneof![any::<i64>(), -120i64..120], 0..200)) {
        let texts: Vec<_> = numbers.iter().map(i64::to_string).collect();
        let set: Set = texts.iter().map(String::as_bytes).collect();
        let sorted = BTreeSet::from_iter(numbers).into_iter().map(|n| n.to_string().into_bytes());
        prop_assert_eq!(set.encoding(), "intset");
        prop_assert!(set.iter().eq(sorted));
    }

    #[test]
    fn a_list_is_a_vector(steps in steps()) {
        let (mut list, mut model) = (List::default(), Vec::new());
        for (action, a, b) in steps {
            let (element, at) = (text(a % 7), b as usize % (model.len() + 1));
            let end = if b % 2 == 0 { End::Left } else { End::Right };
            // The model works on its left end only.
            let turn = |model: &mut Vec<_>| if end == End::Right { model.reverse() };
            match action {
                0..4 => {
                    list.push(end, element.clone());
                    model.insert(if end == End::Left { 0 } else { model.len() }, element);
                }
                4 => {
                    list.insert(at, &element);
                    model.insert(at, element);
                }
                5 => {
                    turn(&mut model);
                    let popped = (!model.is_empty()).then(|| model.remove(0));
                    turn(&mut model);
                    prop_assert_eq!(list.pop(end).map(Vec::from), popped);
                }
                6 => {
                    let limit = a as usize % 3;
                    turn(&mut model);
                    let removed = model.extract_if(.., |e| *e == element).take(limit).count();
                    turn(&mut model);
                    prop_assert_eq!(list.remove(&element, end, limit), removed);
                }
                _ if a % 16 == 0 => {
                    list.trim(at / 4..at);
                    model = model[at / 4..at].to_vec();
                }
                _ if at < model.len() => {
                    list.set(at, &element);
                    model[at] = element;
                }
                _ => prop_assert_eq!(list.get(at), None),
            }
        }
        prop_assert!(list.iter().eq(&model));
    }

    #[test]
    fn a_sorted_set_is_a_sorted_vector(steps in steps()) {
        let (mut set, mut model) = (SortedSet::default(), Vec::<(f64, Vec<u8>)>::new());
        for (action, member, number) in steps {
            let (member, score) = (text(member), f64::from(number % 50) - 20.0);
            let rank = model.iter().position(|(_, other)| *other == member);
            prop_assert_eq!(set.rank(&member), rank.map(|rank| (rank, model[rank].0)));
            let start = number as usize % (model.len() + 1);
            let ranks = start..model.len().min(start + member.len());
            let expected = model[ranks.clone()].iter().map(|(score, m)| (m.as_slice(), *score));
            prop_assert!(set.range(ranks.clone()).eq(expected.clone()));
            prop_assert!(set.range(ranks.clone()).rev().eq(expected.rev()));
            if action == 7 && number % 4 == 0 {
                set.remove_range(ranks.clone());
                model.drain(ranks);
                continue;
            }
            rank.map(|rank| model.remove(rank));
            if action < 7 {
                prop_assert_eq!(set.insert(&member, score), rank.is_none());
                let entry = (score, member);
                model.insert(model.partition_point(|other| *other < entry), entry);
            } else {
                prop_assert_eq!(set.remove(&member), rank.is_some());
            }
        }
        while !model.is_empty() {
            prop_assert!(set.iter().eq(model.iter().map(|(score, m)| (m.as_slice(), *score))));
            let ranks = model.len() / 3..model.len() / 2 + 1;
            set.remove_range(ranks.clone());
            model.drain(ranks);
        }
        prop_assert_eq!(set.len(), 0);
    }

    #[test]
    fn a_scan_visits_all_that_stayed(steps in steps(), count in 1usize..20) {
        let mut unseen: BTreeSet<_> = (0..400).map(text).collect();
        let mut set: Set = unseen.iter().map(Vec::as_slice).collect();
        let (mut steps, mut cursor) = (steps.into_iter(), 0);
        loop {
            let positions = set.scan(cursor, count);
            cursor = positions.start as u64;
            for member in set.range(positions) {
                unseen.remove(member);
            }
            if cursor == 0 {
                break;
            }
            for (action, member, _) in steps.by_ref().take(25) {
                if action < 3 {
                    set.insert(&text(member));
                } else {
                    set.remove(&text(member));
                    unseen.remove(&text(member));
                }
            }
        }
        prop_assert_eq!(unseen, BTreeSet::new());
    }
}

#[test]
fn a_hash_of_one_field_takes_only_its_bytes() {
    let mut hash = Hash::default();
    hash.insert(&[b'f'; 40], b"1");
    assert_eq!(hash.heap_bytes(), 43);
}

#[test]
fn memory_is_given_back_as_elements_leave() {
    let (mut hash, mut list) = (Hash::default(), List::default());
    for number in 0..5000 {
        hash.insert(&text(number), b"value");
        list.push(End::Left, text(number));
    }
    let full = (hash.heap_bytes(), list.heap_bytes());
    for number in 1..5000 {
        hash.remove(&text(number));
        list.pop(End::Right);
    }
    assert!(hash.heap_bytes() < full.0 / 50 && list.heap_bytes() < full.1 / 50);
}
