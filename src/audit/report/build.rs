//! From a snapshot to a [`Report`].

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::finding::finding;
use super::model::{AuditOutcome, Dropped, Finding, PatternTotals, Refused, Traffic, Unplaced};
use super::snapshot::Snapshot;
use super::timeline::Timelines;
use super::whole::{Report, VERSION};
use crate::audit::findings::{Disposition, FoldKey, Folded, Kind};
use crate::audit::recognize::{Certainty, Evidence, reported_shapes};
use crate::audit::text::printable;
use crate::node::unsupported::UnsupportedCommands;

/// Of each kind that the patterns give rise to.
const WARNINGS_MAX: usize = 100;

/// One of the snapshot's kinds of detection, of which something may be said.
struct Reportable {
    index: usize,
    certainty: Certainty,
}

/// A finding, with the snapshot's kinds of detection that it stands for.
struct Merged {
    finding: Finding,
    sources: Vec<usize>,
    /// All its keys are known to be locks, or data under one.
    is_on_locks: bool,
}

impl Report {
    pub(in crate::audit) fn new(
        snapshot: Snapshot,
        traffic: Traffic,
        unsupported: &UnsupportedCommands,
    ) -> Self {
        let names =
            reported_shapes(&snapshot.patterns).iter().map(|shape| printable(shape)).collect();
        let all = snapshot.findings.folded.keys().enumerate();
        let reportable = all.map(|(index, fold)| Reportable {
            index,
            certainty: fold.certainty(&snapshot.patterns),
        });
        let reportable: Vec<_> =
            reportable.filter(|one| one.certainty > Certainty::Nothing).collect();
        let kept =
            reportable.iter().flat_map(|one| snapshot.findings.folded[one.index].story.iter());
        let kept = kept.cloned().collect();
        let mut locks = Timelines::new(snapshot, names, kept);

        let (findings, advice) = merge(&reportable, &locks);
        mark_timelines(&mut locks, &findings, &advice);
        let [findings, advice]: [Vec<_>; 2] =
            [findings, advice].map(|merged| merged.into_iter().map(|one| one.finding).collect());
        let snapshot = locks.snapshot();
        let unmatched = snapshot.patterns.declarations.iter().filter(|declared| !declared.matched);
        let unmatched_keys: Vec<_> = unmatched.map(|declared| printable(&declared.glob)).collect();
        let (patterns, unplaced) = totals(&locks);
        let outcome = if findings.iter().chain(&advice).any(|finding| finding.fails) {
            AuditOutcome::Failed
        } else if patterns.is_empty() || !unmatched_keys.is_empty() {
            AuditOutcome::NoLocks
        } else {
            AuditOutcome::Passed
        };
        let refused =
            unsupported.counts().into_iter().map(|(command, count)| Refused { command, count });
        Self {
            version: VERSION,
            outcome,
            command: None,
            needs_locks: true,
            traffic,
            warnings: warnings(&reportable, &findings, &locks),
            dropped: dropped(snapshot),
            findings,
            advice,
            locks,
            patterns,
            unplaced,
            refused: refused.collect(),
            unmatched_keys,
            unseen: None,
            explored: None,
            runs: None,
        }
    }
}

fn source<'a>(snapshot: &'a Snapshot, one: &Reportable) -> (&'a FoldKey, &'a Folded) {
    snapshot.findings.folded.get_index(one.index).expect("it was counted from these")
}

/// One rule on one pattern is one finding for each fix that it needs. Gives findings and advice.
fn merge(reportable: &[Reportable], timelines: &Timelines) -> (Vec<Merged>, Vec<Merged>) {
    let snapshot = timelines.snapshot();
    let mut merged = IndexMap::<_, Merged>::new();
    for one in reportable {
        let (fold, folded) = source(snapshot, one);
        let Some(new) = finding(fold, folded, one.certainty, timelines) else { continue };
        let fix = new.fix.lines().next().map(String::from);
        let accepted = (new.expected, new.allowed, new.in_baseline);
        let is_on_locks =
            fold.patterns.iter().all(|id| snapshot.patterns.certainty(*id) == Certainty::Finding);
        let first = merged
            .entry((new.rule.name, new.kind, new.pattern.clone(), fix, accepted))
            .or_insert_with(|| Merged {
                finding: Finding { count: 0, ..new.clone() },
                sources: Vec::new(),
                is_on_locks,
            });
        first.sources.push(one.index);
        first.finding.absorb(new);
    }
    let (mut advice, mut findings): (Vec<_>, Vec<_>) =
        merged.into_values().partition(|one| one.finding.kind == Kind::Advice);
    let proved: HashSet<_> =
        findings.iter().map(|one| (one.finding.rule.name, one.finding.pattern.clone())).collect();
    advice.retain(|one| !proved.contains(&(one.finding.rule.name, one.finding.pattern.clone())));
    let first_event = |one: &Merged| one.finding.events.last().map(|event| event.id);
    findings.sort_by_key(|one| (!one.finding.fails, one.finding.rule, first_event(one)));
    advice.sort_by_key(|one| {
        (one.finding.is_accepted(), !one.is_on_locks, one.finding.rule, first_event(one))
    });
    (findings, advice)
}

impl Finding {
    /// Counts the other's detections too. It is told by the other's story if only that has lines.
    fn absorb(&mut self, mut other: Self) {
        let tests: IndexSet<_> = self.tests.drain(..).chain(other.tests.drain(..)).collect();
        let (count, is_explained) =
            (self.count + other.count, self.is_explained && other.is_explained);
        if self.sites.is_empty() && !other.sites.is_empty() {
            *self = other;
        }
        (self.count, self.is_explained) = (count, is_explained);
        self.tests = tests.into_iter().collect();
    }
}

fn mark_timelines(timelines: &mut Timelines, findings: &[Merged], advice: &[Merged]) {
    let mut shown_as = HashMap::default();
    for (list, is_advice) in [(findings, false), (advice, true)] {
        for (index, one) in list.iter().enumerate() {
            shown_as.extend(one.sources.iter().map(|source| (*source, (index, is_advice))));
        }
    }
    let recent = timelines
        .snapshot()
        .findings
        .places
        .iter()
        .map(|(test, key, source)| ((*test, *key), *source));
    let stories =
        timelines.snapshot().findings.folded.values().enumerate().flat_map(|(source, folded)| {
            folded.cited().map(move |entry| ((entry.record.test, entry.record.key), source))
        });
    for (place, source) in recent.chain(stories).collect::<Vec<_>>() {
        if let Some(&(index, is_advice)) = shown_as.get(&source) {
            timelines.mark(place, index, is_advice);
        }
    }
}

fn warnings(reportable: &[Reportable], findings: &[Finding], timelines: &Timelines) -> Vec<String> {
    let snapshot = timelines.snapshot();
    // Two may cover the same finding, and only the first is counted against it.
    let is_used = |disposition, covers: &dyn Fn(&FoldKey, &[u8]) -> bool| {
        reportable.iter().map(|one| source(snapshot, one)).any(|(fold, folded)| {
            fold.disposition == disposition
                || folded.entries().any(|entry| covers(fold, entry.key()))
        })
    };
    let mut warnings = snapshot.findings.warnings.clone();
    for (index, allowed) in snapshot.findings.allowed.iter().enumerate() {
        if !is_used(Disposition::Allowed(index), &|fold, key| allowed.covers(fold.rule, key)) {
            warnings.push(format!("--audit-allow {} matched no finding.", allowed.spell("=")));
        }
    }
    let known = snapshot.findings.baseline.known.iter().enumerate();
    let gone = known.filter(|(index, known)| {
        !known.is_advice
            && !is_used(Disposition::InBaseline(*index), &|fold, key| known.covers(fold.rule, key))
    });
    let gone: IndexSet<_> =
        gone.map(|(_, known)| format!("{} on {}", known.rule, known.pattern)).collect();
    warnings.extend(gone.iter().map(|gone| {
        format!("{} is in the baseline, and was not found in this run.", printable(gone.as_bytes()))
    }));
    let unused = snapshot.patterns.guards.iter().filter(|guard| !guard.is_used);
    warnings.extend(
        unused.map(|guard| format!("--audit-guard {} matched no data.", printable(&guard.text))),
    );
    warnings.extend(checked_in_vain(findings, timelines));
    warnings
}

/// From the server, this cannot be told from a lock that is meant to expire, so it is no finding.
fn checked_in_vain(findings: &[Finding], timelines: &Timelines) -> impl Iterator<Item = String> {
    let patterns = timelines.snapshot().patterns.iter().zip(timelines.pattern_names());
    let suspects = patterns.filter(|((_, pattern), name)| {
        pattern.is_lock()
            && pattern.has(Evidence::VAIN_CHECK)
            && !pattern.has(Evidence::RELEASED)
            && !findings
                .iter()
                .any(|finding| finding.pattern == **name && finding.rule.formerly.is_some())
    });
    let names: IndexSet<_> = suspects.map(|(_, name)| name).collect();
    names.into_iter().take(WARNINGS_MAX).map(|name| {
        format!(
            "{name} was checked, and never released. Unless it is meant to expire, its holders \
             outlast the lease or release with the wrong token."
        )
    })
}

fn totals(timelines: &Timelines) -> (Vec<PatternTotals>, Vec<Unplaced>) {
    let (mut locks, mut unplaced) = (IndexMap::new(), IndexMap::new());
    for ((_, known), name) in timelines.snapshot().patterns.iter().zip(timelines.pattern_names()) {
        let pattern = name.clone();
        if let Some(recognised_by) = known.recognition() {
            let blank =
                PatternTotals { pattern, recognised_by, holds: 0, releases: 0, refusals: 0 };
            let totals = locks.entry(name).or_insert(blank);
            totals.holds += known.holds;
            totals.releases += known.releases;
            totals.refusals += known.refusals;
        } else if known.is_unplaced() {
            let blank = Unplaced { key: printable(&known.first_key), pattern, count: 0 };
            unplaced.entry(name).or_insert(blank).count += known.holds;
        }
    }
    (locks.into_values().collect(), unplaced.into_values().collect())
}

fn dropped(snapshot: &Snapshot) -> Dropped {
    Dropped {
        events: snapshot.history.dropped_lock_records(),
        faults: snapshot.history.dropped_faults,
        holders: snapshot.not_followed.holders,
        keys: snapshot.patterns.lumped_keys,
        data_steps: snapshot.not_followed.data_steps,
        findings: snapshot.findings.dropped,
    }
}
