//! Programs modelled on public bug reports, and on correct code that looks like a lock.
//!
//! Each case of `programs.json` has its `source`, and its `steps` as `[connection, word, ...]`, in
//! which a character is a byte. One of the `wanted` rules must be drawn: as a finding if `firm`, and
//! else as advice at least. With none wanted, there must be no finding. `missed` says why a bug is
//! known not to be named. The cases are model-labelled.

use std::collections::HashMap;
use std::fs;

use serde::Deserialize;
use serde_json::Value;

use super::column;
use crate::rig::{Wire, frozen};

/// Of the correct programs, so many may draw advice.
const ADVISED_MAX: usize = 4;

#[derive(Deserialize)]
struct Case {
    name: String,
    steps: Vec<Vec<String>>,
    wanted: Vec<String>,
    #[serde(default)]
    unwanted: Vec<String>,
    #[serde(default)]
    firm: bool,
    #[serde(default)]
    flags: Vec<String>,
    missed: Option<String>,
}

/// The report that the server writes when it stops.
fn audit(case: &Case) -> Value {
    let mut builder = frozen().option("audit", ["yes"]);
    for [flag, value] in case.flags.as_chunks().0 {
        builder = builder.option(flag.trim_start_matches('-'), [value.as_str()]);
    }
    let server = builder.start().unwrap();
    // A private yard's end is as the end of a run, and leaves a server to ask.
    let yard = server.new_yard(&case.name).unwrap();
    let mut clients = HashMap::new();
    for (client, words) in case.steps.iter().filter_map(|step| step.split_first()) {
        let bytes = |word: &String| word.chars().map(|byte| byte as u8).collect();
        let words: Vec<Vec<u8>> = words.iter().map(bytes).collect();
        clients.entry(client).or_insert_with(|| Wire::to(&yard)).ask_words(&words);
    }
    drop(yard);
    super::report(&mut Wire::to(&server))
}

#[test]
fn public_bugs_are_named_and_correct_programs_are_not_accused() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wire/audit/programs.json");
    let cases: Vec<Case> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let (mut wrong, mut advised) = (Vec::new(), Vec::new());
    for case in &cases {
        let report = audit(case);
        let [findings, advice] = ["findings", "advice"].map(|part| column(&report[part], "rule"));
        let has_any =
            |drawn: &[&str], rules: &[String]| rules.iter().any(|rule| drawn.contains(&&**rule));
        let is_named =
            has_any(&findings, &case.wanted) || (!case.firm && has_any(&advice, &case.wanted));
        let is_right = match (case.wanted.is_empty(), &case.missed) {
            (true, _) => findings.is_empty(),
            (false, None) => is_named && !has_any(&findings, &case.unwanted),
            (false, Some(_)) => !is_named && findings.is_empty(),
        };
        if !is_right {
            wrong.push(format!("{}: findings {findings:?}, advice {advice:?}", case.name));
        }
        if case.wanted.is_empty() && !advice.is_empty() {
            advised.push(&case.name);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(advised.len() <= ADVISED_MAX, "advice on {advised:?}");
}
