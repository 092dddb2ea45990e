//! `YARD.AUDIT`.

use indexmap::IndexSet;

use super::engine::Engine;
use super::judge::Ending;
use super::ledger::{EXPECTATIONS_MAX, Excuse, Expectation};
use super::report::{self, Provisional, Rule};
use super::text::printable;
use crate::resp::Reply;

/// `CHECK` names so many complaints, and counts the rest.
const COMPLAINTS_MAX: usize = 20;

/// `args` are the words after `YARD.AUDIT`.
pub fn run(
    engine: &mut Engine,
    yard: u64,
    args: &[&[u8]],
    unfired_rules: &[String],
    reply: &mut Reply,
) {
    let name = args.first().map(|name| name.to_ascii_lowercase()).unwrap_or_default();
    let outcome = match (name.as_slice(), args) {
        (b"report", [_]) => return reply.bulk(report::build(engine, Ending::Forgotten).json()),
        (b"reset", [_]) => {
            engine.forget_all();
            Ok(())
        }
        (b"check", [_]) => check(engine, yard, unfired_rules),
        (b"expect", [_, rule]) => expect(engine, yard, rule, None),
        (b"expect", [_, rule, option, glob]) if option.eq_ignore_ascii_case(b"key") => {
            expect(engine, yard, rule, Some(glob))
        }
        (b"expect", _) => Err("syntax error; it is YARD.AUDIT EXPECT rule [KEY glob]".into()),
        (_, []) => Err("wrong number of arguments for 'yard.audit' command".into()),
        (b"report" | b"reset" | b"check", _) => {
            Err(format!("wrong number of arguments for 'yard.audit|{}' command", printable(&name)))
        }
        (_, [name, ..]) => Err(format!(
            "unknown subcommand '{}'. Try REPORT, RESET, EXPECT or CHECK.",
            printable(name)
        )),
    };
    match outcome {
        Ok(()) => reply.ok(),
        Err(message) => reply.error(format!("ERR {message}")),
    }
}

fn expect(engine: &mut Engine, yard: u64, rule: &[u8], glob: Option<&[u8]>) -> Result<(), String> {
    let excuse = Excuse { rule: Rule::parse(rule)?, glob: glob.map(Vec::from) };
    let Some(tracker) = engine.yards.get_mut(&yard) else { return Ok(()) };
    let expectations = &mut tracker.scene.case.expectations;
    // Once checked, it was an earlier test's, and this one must meet it anew.
    expectations.retain(|old| old.excuse != excuse || !old.checked);
    if expectations.iter().any(|old| old.excuse == excuse && !old.retired) {
        return Ok(());
    }
    if expectations.len() == EXPECTATIONS_MAX {
        return Err(format!("a test may have at most {EXPECTATIONS_MAX} expectations"));
    }
    let (from, met_by) = (engine.books.journal.next_id(), IndexSet::default());
    expectations.push(Expectation { excuse, met_by, from, retired: false, checked: false });
    Ok(())
}

fn check(engine: &mut Engine, yard: u64, unfired_rules: &[String]) -> Result<(), String> {
    let (Some(tracker), books) = (engine.yards.get_mut(&yard), &engine.books) else {
        return Ok(());
    };
    let mut complaints = IndexSet::<String>::new();
    let so_far = Provisional::new(books).settle(tracker, Ending::Forgotten);
    for (heading, (key, _)) in &so_far.open {
        if heading.stands(&books.patterns) {
            complaints.insert(format!("unexpected {} on {key}", heading.rule));
        }
    }
    // A lock that is still held may be the teardown's to flush, so it is a leak only if expected.
    let at_the_end = Provisional::new(books).settle(tracker, Ending::Run);
    for expectation in at_the_end.expectations.iter().filter(|one| !one.is_met(&books.patterns)) {
        complaints
            .insert(format!("expected {}, which did not happen", expectation.excuse.spell(" on ")));
    }
    let never_fired =
        |rule: &String| format!("fault rule never fired: {}", printable(rule.as_bytes()));
    complaints.extend(unfired_rules.iter().map(never_fired));

    let case = &mut tracker.scene.case;
    case.open = so_far.open;
    case.open.values_mut().for_each(|(_, checked)| *checked = true);
    case.expectations.iter_mut().for_each(|expectation| expectation.checked = true);
    if complaints.is_empty() {
        return Ok(());
    }
    let more = complaints.len().saturating_sub(COMPLAINTS_MAX);
    let mut complaints: Vec<_> = complaints.into_iter().take(COMPLAINTS_MAX).collect();
    complaints.extend((more > 0).then(|| format!("and {more} more")));
    Err(format!("audit: {}", complaints.join("; ")))
}
