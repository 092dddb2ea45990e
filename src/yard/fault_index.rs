//! Finds the fault rules that a request could match, so that it pays nothing for the others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use bstr::ByteSlice;
use hashbrown::HashMap;

use super::fault_rule::FaultRule;
use crate::node::control::{Moment, RequestInfo};

/// Rules' ids, by moment and by command. `None` is for the rules on any command.
#[derive(Default)]
pub struct FaultIndex(HashMap<(Moment, Option<&'static str>), Filed>);

/// A rule is filed under the start of its key pattern, or else under its client, if it has one.
#[derive(Default)]
struct Filed {
    /// By the prefix's length first, so that a key is looked up once for each length in use.
    by_key_prefix: BTreeMap<usize, IdsByText>,
    by_client: IdsByText,
    others: BTreeSet<u64>,
}

#[derive(Default)]
struct IdsByText(HashMap<Vec<u8>, BTreeSet<u64>>);

impl FaultIndex {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, id: u64, rule: &FaultRule) {
        self.change(rule, |ids| ids.insert(id));
    }

    pub fn remove(&mut self, id: u64, rule: &FaultRule) {
        self.change(rule, |ids| ids.remove(&id));
    }

    /// In ascending order, each once. Every rule that matches is among them.
    pub fn candidates(
        &self,
        moment: Moment,
        request: &RequestInfo<'_>,
    ) -> impl Iterator<Item = u64> {
        let mut sets = Vec::new();
        for command in [None, Some(command_class(request.command))] {
            let Some(filed) = self.0.get(&(moment, command)) else { continue };
            for key in request.keys {
                let prefixes = filed.by_key_prefix.range(..=key.len());
                sets.extend(prefixes.filter_map(|(length, ids)| ids.0.get(&key[..*length])));
            }
            sets.extend(filed.by_client.0.get(request.client_name));
            sets.extend(Some(&filed.others).filter(|ids| !ids.is_empty()));
        }
        // Many keys of one request may have the same prefix.
        sets.sort_unstable_by_key(|ids| ids.first());
        sets.dedup_by_key(|ids| ids.first());
        merge(sets)
    }

    /// Changes the set that a rule belongs in, and forgets whatever that leaves empty.
    fn change(&mut self, rule: &FaultRule, change: impl FnOnce(&mut BTreeSet<u64>) -> bool) {
        let place = (rule.moment, rule.command.map(|row| command_class(row.name)));
        let filed = self.0.entry(place).or_default();
        match (literal_prefix(rule.key.as_deref().unwrap_or_default()), &rule.client) {
            ([], None) => _ = change(&mut filed.others),
            ([], Some(client)) => filed.by_client.change(client, change),
            (prefix, _) => {
                let ids = filed.by_key_prefix.entry(prefix.len()).or_default();
                ids.change(prefix, change);
                if ids.0.is_empty() {
                    filed.by_key_prefix.remove(&prefix.len());
                }
            }
        }
        if filed.by_key_prefix.is_empty() && filed.by_client.0.is_empty() && filed.others.is_empty()
        {
            self.0.remove(&place);
        }
    }
}

impl IdsByText {
    fn change(&mut self, text: &[u8], change: impl FnOnce(&mut BTreeSet<u64>) -> bool) {
        let ids = self.0.entry_ref(text).or_default();
        change(ids);
        if ids.is_empty() {
            self.0.remove(text);
        }
    }
}

/// A rule on a parent covers its subcommands, and one on `EVAL` covers every way to run a script.
fn command_class(name: &'static str) -> &'static str {
    if name.starts_with("eval") || name.starts_with("fcall") {
        "eval"
    } else {
        name.split('|').next().unwrap_or(name)
    }
}

fn literal_prefix(pattern: &[u8]) -> &[u8] {
    &pattern[..pattern.find_byteset(br"*?[\").unwrap_or(pattern.len())]
}

/// Lazy, since the first rule often ends the request.
fn merge(sets: Vec<&BTreeSet<u64>>) -> impl Iterator<Item = u64> {
    let mut rests: Vec<_> = sets.into_iter().map(BTreeSet::iter).collect();
    let firsts = rests.iter_mut().enumerate();
    let mut heads: BinaryHeap<_> =
        firsts.filter_map(|(set, ids)| Some(Reverse((*ids.next()?, set)))).collect();
    std::iter::from_fn(move || {
        let Reverse((id, set)) = heads.pop()?;
        heads.extend(rests[set].next().map(|next| Reverse((*next, set))));
        Some(id)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rule(text: &str) -> FaultRule {
        FaultRule::parse(&text.split(' ').map(str::as_bytes).collect::<Vec<_>>(), 1).unwrap()
    }

    fn request<'a>(
        command: &'static str,
        keys: &'a [&'a [u8]],
        client: &'a str,
    ) -> RequestInfo<'a> {
        RequestInfo {
            node: 0,
            db: 0,
            command,
            keys,
            script: None,
            function: None,
            client_name: client.as_bytes(),
        }
    }

    #[test]
    fn rules_for_other_commands_keys_and_clients_are_not_looked_at() {
        let mut index = FaultIndex::default();
        let forms = [
            "BEFORE GET HOLD",
            "AFTER SET HOLD",
            "BEFORE SET HOLD KEY job:#:*",
            "BEFORE * HOLD CLIENT w#",
        ];
        for (id, form) in (0..4000).zip(forms.iter().cycle()) {
            index.insert(id, &rule(&form.replace('#', &id.to_string())));
        }
        let found = index
            .candidates(Moment::Before, &request("set", &[b"job:22:a"], "w7"))
            .collect::<Vec<_>>();
        assert_eq!(found, [7, 22]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn it_finds_what_a_search_of_every_rule_finds(
            texts in prop::collection::vec(
                r"(BEFORE|AFTER) (\*|DEL|EVAL|EVAL_RO|EVALSHA|CLIENT|CLIENT\|ID) HOLD( KEY [ab*?\[\]\\]{1,3})?( CLIENT [xy])?",
                0..40,
            ),
            command in prop::sample::select(&["del", "eval", "evalsha_ro", "client|id", "client|list"][..]),
            keys in prop::collection::vec("[ab*]{0,3}", 0..4),
            client in "[xy]?",
        ) {
            let rules: Vec<_> = texts.iter().map(|text| rule(text)).collect();
            let mut index = FaultIndex::default();
            rules.iter().zip(0..).for_each(|(rule, id)| index.insert(id, rule));
            let keys: Vec<_> = keys.iter().map(String::as_bytes).collect();
            let request = request(command, &keys, &client);
            let matches = |id: &u64| rules[*id as usize].matches(Moment::Before, &request);
            let found: Vec<_> = index.candidates(Moment::Before, &request).filter(matches).collect();
            prop_assert_eq!(found, (0..rules.len() as u64).filter(matches).collect::<Vec<_>>());
            rules.iter().zip(0..).for_each(|(rule, id)| index.remove(id, rule));
            prop_assert!(index.is_empty());
        }
    }
}
