//! The same programs, as `lockyard watch` finds them in what `MONITOR` showed.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::server::Servers;
use super::{FAMILIES, Family};
use crate::audit::report::Report;
use crate::config::Config;
use crate::watch::{Capture, Watcher};

const PROGRAMS: usize = 1000;
const CUTS_PER_PROGRAM: usize = 3;

fn programs() -> usize {
    std::env::var("GENERATED_PROGRAMS").map_or(PROGRAMS, |count| count.parse().unwrap())
}

fn families() -> impl Iterator<Item = &'static Family> {
    FAMILIES.iter().filter(|family| !family.has_companion).cycle()
}

fn watch(config: &Config, text: &[u8], is_empty: bool) -> Report {
    let mut capture = Capture::new(Watcher::auditor(&config.audit).unwrap(), is_empty);
    capture.read(text).unwrap();
    capture.finish().unwrap().report(None)
}

#[test]
fn a_correct_programs_capture_draws_no_finding_wherever_it_is_cut() {
    let (mut servers, mut correct, mut judged) = (Servers::monitored(), 0, 0);
    let mut failures = Vec::new();
    for (seed, family) in (0..).zip(families()) {
        if (family.run)(Rng::with_seed(seed), None, &mut servers).drew_advice.is_none() {
            continue;
        }
        let (server, mut rng) = (servers.latest(), Rng::with_seed(!seed));
        let Some(whole) = server.capture() else { continue };
        let lines: Vec<_> = whole.split_inclusive('\n').collect();
        for cut in 0..CUTS_PER_PROGRAM {
            // It starts with any line, and ends at any byte. The first cut leaves the end, and the second the start.
            let text = lines[if cut == 1 { 0 } else { rng.usize(..lines.len()) }..].concat();
            let text =
                &text.as_bytes()[..if cut == 0 { text.len() } else { rng.usize(..=text.len()) }];
            let report = watch(server.config(), text, cut == 1);
            if !report.findings.is_empty() {
                failures.push(format!("seed {seed}:\n{}\n{report}", String::from_utf8_lossy(text)));
            }
            judged += usize::from(!report.patterns.is_empty());
        }
        correct += 1;
        if correct == programs() {
            break;
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    println!("locks were judged in {judged} of {} captures", correct * CUTS_PER_PROGRAM);
    assert!(judged >= correct, "only {judged} captures had a lock that was judged");
}

#[test]
fn a_whole_capture_draws_what_the_server_itself_found() {
    let (mut servers, mut with_findings) = (Servers::monitored(), 0);
    let mut failures = Vec::new();
    for (seed, family) in (0..programs() as u64).zip(families()) {
        (family.run)(Rng::with_seed(seed), None, &mut servers);
        let server = servers.latest();
        if server.config().nodes > 1 {
            continue;
        }
        // To a capture, a lock that is still held at its end has not leaked.
        server.advance(1_000_000);
        let (own, Some(text)) = (server.report(), server.capture()) else { continue };
        let watched = watch(server.config(), text.as_bytes(), true);
        let drawn = |report: &Report| -> BTreeSet<_> {
            report.findings.iter().map(|one| (one.rule.name, one.key.clone(), one.count)).collect()
        };
        let unseen = watched.unseen.as_ref().unwrap();
        // Native locks are lockyard's alone, and a lock with no lease never shows that it has leaked.
        let never_ends = own.findings.iter().any(|one| one.rule.name == "no-expiry");
        if unseen.unsupported.is_empty() && unseen.deadline_steps == 0 && !never_ends {
            if drawn(&watched) != drawn(&own) {
                failures.push(format!("seed {seed}:\n{text}\n{watched}\n{own}"));
            }
            with_findings += usize::from(!own.findings.is_empty());
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    println!("{with_findings} programs had findings");
    assert!(with_findings > programs() / 5, "only {with_findings} programs had findings");
}
