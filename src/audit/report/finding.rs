//! Putting one kind of detection into words.

use indexmap::IndexSet;

use super::lines::Lines;
use super::model::{Finding, Moment, ReportedEvent};
use super::timeline::Timelines;
use crate::audit::event::ShownBy;
use crate::audit::findings::{Disposition, Facts, FoldKey, Folded, Kind};
use crate::audit::history::Entry;
use crate::audit::recognize::{Certainty, suggest_guard};
use crate::audit::text::{as_glob, printable, shell_word, word};

pub fn finding(
    fold: &FoldKey,
    folded: &Folded,
    certainty: Certainty,
    timelines: &Timelines,
) -> Option<Finding> {
    let (snapshot, example) = (timelines.snapshot(), &folded.example);
    let entry = |id| folded.entries().find(|entry| entry.record.id == id);
    let (subject, other) = (entry(example.subject)?, example.other.and_then(entry));
    let cited: Vec<_> = folded.cited().collect();
    let event =
        |entry| ReportedEvent { key: Some(printable(Entry::key(entry))), ..timelines.event(entry) };
    let events: Vec<_> = cited.iter().map(event).collect();
    let clients =
        events.iter().map(|event| event.client.clone()).filter(|client| !client.is_empty());
    let facts = Facts {
        key: word(subject.key()),
        other_key: other.map_or("its lock".into(), |other| word(other.key())),
        form: example.form,
        evidence: snapshot.patterns[fold.patterns[0]].evidence,
        amounts: example.amounts,
    };
    let kind = if certainty == Certainty::Advice { Kind::Advice } else { fold.rule.kind };
    let lines = Lines::of(&events, example.culprits);
    let has_senders = events.iter().any(|event| !event.sites.is_empty());
    let test = snapshot.history.test_name(example.test).filter(|_| has_senders);
    let pattern = timelines.pattern_names()[fold.patterns[0].0 as usize].clone();
    let lock_to_declare = other.filter(|_| example.is_settled_by_a_guard);
    Some(Finding {
        rule: fold.rule,
        kind,
        key: printable(subject.key()),
        count: folded.count,
        message: (example.cause.message)(&facts) + ending(example.shown_by),
        fix: (example.cause.fix)(&facts),
        clients: clients.collect::<IndexSet<_>>().into_iter().collect(),
        sites: lines.sites(),
        sites_message: lines.sentence(),
        events,
        headline_test: test.map(|test| test.to_string()),
        is_explained: snapshot.findings.explained.count(fold) >= folded.count,
        tests: folded.tests.iter().map(|test| test.to_string()).collect(),
        expected: fold.disposition == Disposition::Expected,
        allowed: matches!(fold.disposition, Disposition::Allowed(_)),
        in_baseline: matches!(fold.disposition, Disposition::InBaseline(_)),
        fails: fold.disposition == Disposition::Open && kind.fails(snapshot.fail_on),
        induced_by: example.induced_by.as_deref().map(String::from),
        shown_by: example.shown_by,
        moment: moment(&subject, &cited, timelines),
        settled_by: (kind == Kind::Advice)
            .then(|| settling_option(fold, &pattern, &subject, lock_to_declare, timelines)),
        provocation: None,
        pattern,
    })
}

fn ending(shown_by: Option<ShownBy>) -> &'static str {
    match shown_by {
        None => ".",
        Some(ShownBy::Token) => " (shown by its token).",
        Some(ShownBy::Thread) => " (shown by its thread).",
        Some(ShownBy::Connection) => " (shown by its connection).",
    }
}

/// The last of its events on its own key's timeline or, for data, on its lock's.
fn moment(subject: &Entry<'_>, cited: &[Entry<'_>], timelines: &Timelines) -> Option<Moment> {
    let on_timeline = |entry: &Entry<'_>| {
        let (event, at_ms) = (entry.record.id, entry.record.at_ms);
        Some(Moment { lock: timelines.index_of(entry.record)?, event, at_ms })
    };
    let mut own = cited.iter().rev().filter(|entry| entry.record.key == subject.record.key);
    own.find_map(on_timeline).or_else(|| cited.iter().rev().find_map(on_timeline))
}

fn settling_option(
    fold: &FoldKey,
    pattern: &str,
    subject: &Entry<'_>,
    lock_to_declare: Option<Entry<'_>>,
    timelines: &Timelines,
) -> String {
    let patterns = &timelines.snapshot().patterns;
    let unproved =
        fold.patterns.iter().find(|id| !patterns[**id].is_data && !patterns[**id].is_lock());
    match (unproved, lock_to_declare) {
        (Some(id), _) => {
            format!(
                "--audit-keys {}",
                shell_word(&as_glob(&timelines.pattern_names()[id.0 as usize]))
            )
        }
        (None, Some(lock)) => {
            format!(
                "--audit-guard {}",
                shell_word(&printable(&suggest_guard(lock.key(), subject.key())))
            )
        }
        (None, None) => {
            format!("--audit-allow {}", shell_word(&format!("{}={}", fold.rule, as_glob(pattern))))
        }
    }
}
