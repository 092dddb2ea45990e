//! From what the engine knows to a [`Report`]. It changes nothing, so a run can go on afterwards.

use indexmap::{IndexMap, IndexSet};

use super::timeline::{self, Timelines};
use super::{Dropped, Finding, Kind, Moment, Outcome, PatternTotals, Report, Unplaced, VERSION};
use crate::audit::engine::{Books, Engine};
use crate::audit::journal::Kept;
use crate::audit::judge::{self, Ending};
use crate::audit::ledger::{Case, Folded, Heading, Ledger, Standing, WARNINGS_MAX};
use crate::audit::pattern::Seen;
use crate::audit::text::{printable, word};
use crate::audit::tracker::Tracker;
use crate::config::FailOn;

/// The ledger as it would be if nothing more were heard from the holders that are followed.
pub struct Provisional<'a> {
    books: &'a Books,
    ledger: Ledger,
}

impl<'a> Provisional<'a> {
    pub fn new(books: &'a Books) -> Self {
        Self { books, ledger: books.ledger.clone() }
    }

    /// Adds one yard's holders, and gives its test as that leaves it.
    pub fn settle(&mut self, tracker: &Tracker, ending: Ending) -> Case {
        let mut breaches = Vec::new();
        for lock in tracker.locks.values() {
            let pattern = &self.books.patterns[lock.pattern];
            let quorum = tracker.scene.quorum(pattern);
            let holds = lock.holds.iter().filter(|_| pattern.is_lock());
            breaches.extend(holds.flat_map(|hold| judge::settle(hold, pattern, quorum, ending)));
        }
        breaches.sort_by_key(|breach| breach.events.iter().min().copied());
        let mut case = tracker.scene.case.clone();
        for breach in breaches {
            self.ledger.file(&mut case, &self.books.journal, breach);
        }
        case
    }
}

pub fn build(engine: &Engine, ending: Ending) -> Report {
    let books = &engine.books;
    let mut provisional = Provisional::new(books);
    for tracker in engine.yards.values() {
        let case = provisional.settle(tracker, ending);
        if ending == Ending::Run {
            provisional.ledger.warn_of_unmet(&case, &books.patterns);
        }
    }
    let ledger = provisional.ledger;
    let standing: Vec<_> =
        ledger.findings.iter().filter(|(heading, _)| heading.stands(&books.patterns)).collect();

    let kept = standing.iter().flat_map(|(_, folded)| folded.history.iter().map(Kept::entry));
    let clocks = engine.yards.values().map(|tracker| (tracker.scene.scope, tracker.scene.now_ms));
    let timelines = Timelines::new(books, kept, &clocks.collect());

    let mut findings = IndexMap::<_, Finding>::new();
    for (heading, folded) in &standing {
        let Some(finding) = finding(engine, heading, folded, &timelines) else { continue };
        let fold = (finding.rule, finding.pattern.clone(), finding.expected, finding.allowed);
        let first =
            findings.entry(fold).or_insert(Finding { count: 0, tests: Vec::new(), ..finding });
        first.count += folded.count;
        let tests = first.tests.drain(..).chain(folded.tests.iter().map(|test| test.to_string()));
        first.tests = tests.collect::<IndexSet<_>>().into_iter().collect();
    }
    let mut findings: Vec<_> = findings.into_values().collect();
    findings.sort_by_key(|finding| (!finding.fails, finding.rule, finding.moment.event));

    let mut warnings = ledger.warnings.clone();
    for (index, allowed) in ledger.allowed.iter().enumerate() {
        let is_used = standing.iter().any(|(heading, folded)| {
            heading.standing == Standing::Allowed(index)
                || folded
                    .history
                    .iter()
                    .any(|kept| allowed.covers(heading.rule, kept.entry().key()))
        });
        if !is_used {
            warnings.push(format!("--audit-allow {} matched no finding.", allowed.spell("=")));
        }
    }
    warnings.extend(checked_in_vain(books));
    let unmatched = books.patterns.declarations.iter().filter(|declaration| !declaration.matched);
    let unmatched_keys: Vec<_> =
        unmatched.map(|declaration| printable(&declaration.glob)).collect();
    let (patterns, unplaced) = totals(books);
    let outcome = if findings.iter().any(|finding| finding.fails) {
        Outcome::Failed
    } else if patterns.is_empty() || !unmatched_keys.is_empty() {
        Outcome::NoLocks
    } else {
        Outcome::Passed
    };
    let dropped = Dropped {
        events: books.journal.dropped,
        faults: books.dropped_marks,
        holders: books.dropped_holders,
    };
    let locks = timelines.locks;
    Report {
        version: VERSION,
        outcome,
        findings,
        locks,
        patterns,
        unplaced,
        warnings,
        unmatched_keys,
        dropped,
    }
}

fn finding(
    engine: &Engine,
    heading: &Heading,
    folded: &Folded,
    timelines: &Timelines,
) -> Option<Finding> {
    let (breach, patterns) = (&folded.breach, &engine.books.patterns);
    let history = || folded.history.iter().map(Kept::entry);
    let cited = breach.events.iter().filter_map(|id| history().find(|entry| entry.id == *id));
    let cited: Vec<_> = cited.collect();
    let last = cited.last()?;
    let events: Vec<_> = cited.iter().map(timeline::event).collect();
    let clients =
        events.iter().map(|event| event.client.clone()).filter(|client| !client.is_empty());
    let kind = heading.rule.kind();
    let severe = match engine.fail_on {
        FailOn::Hazard => true,
        FailOn::Violation => kind == Kind::Violation,
        FailOn::Never => false,
    };
    Some(Finding {
        rule: heading.rule,
        kind,
        key: printable(last.key()),
        pattern: printable(&patterns.reported_shape(&patterns[heading.pattern])),
        count: folded.count,
        message: breach.why.message(breach.shown_by),
        fix: breach.why.fix(&word(last.key())),
        clients: clients.collect::<IndexSet<_>>().into_iter().collect(),
        events,
        tests: Vec::new(),
        expected: heading.standing == Standing::Expected,
        allowed: matches!(heading.standing, Standing::Allowed(_)),
        fails: severe && heading.standing == Standing::Open,
        induced_by: breach.induced_by.as_deref().map(String::from),
        shown_by: breach.shown_by,
        moment: Moment { lock: timelines.index_of(last)?, event: last.id, at_ms: last.event.at_ms },
    })
}

/// From the server, this cannot be told from a lock that is meant to expire, so it is no finding.
fn checked_in_vain(books: &Books) -> impl Iterator<Item = String> {
    let suspects = books.patterns.iter().filter(|pattern| {
        pattern.is_lock() && pattern.has(Seen::VAIN_CHECK) && !pattern.has(Seen::RELEASED)
    });
    let shapes: IndexSet<_> =
        suspects.map(|pattern| books.patterns.reported_shape(pattern)).collect();
    shapes.into_iter().take(WARNINGS_MAX).map(|shape| {
        format!(
            "{} was checked, and never released. Unless it is meant to expire, its holders \
             outlast the lease or release with the wrong token.",
            printable(&shape)
        )
    })
}

fn totals(books: &Books) -> (Vec<PatternTotals>, Vec<Unplaced>) {
    let (mut locks, mut unplaced) = (IndexMap::new(), IndexMap::new());
    for known in books.patterns.iter() {
        let pattern = printable(&books.patterns.reported_shape(known));
        if let Some(recognised_by) = known.recognition() {
            let blank = PatternTotals {
                pattern: pattern.clone(),
                recognised_by,
                holds: 0,
                releases: 0,
                refusals: 0,
            };
            let totals = locks.entry(pattern).or_insert(blank);
            totals.holds += known.holds;
            totals.releases += known.releases;
            totals.refusals += known.refusals;
        } else if known.is_unplaced() {
            let blank =
                Unplaced { key: printable(&known.first_key), pattern: pattern.clone(), count: 0 };
            unplaced.entry(pattern).or_insert(blank).count += known.holds;
        }
    }
    (locks.into_values().collect(), unplaced.into_values().collect())
}
