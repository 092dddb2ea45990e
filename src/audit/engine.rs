//! All that the auditor knows, and the way of a step through it.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::decode::{Step, StepKind};
use super::event::{Ending, EventId, Hasher, TestId, YardId};
use super::findings::{Baseline, Detection, Findings, RuleName, Suppression, TestFindings};
use super::history::History;
use super::observe::{Recorder, StepObserver, YardPosition};
use super::recognize::{Certainty, Guard, Patterns};
use super::report::{Snapshot, TestFailures};
use super::rules::{ProvisionalRules, RuleSet, parse_rule};
use super::state::{ClientState, NotFollowed, RunState, YardState};
use super::text::printable;
use crate::config::{AuditOptions, FailOn};

/// Holders followed at once, in all yards. Past it, those heard from longest ago are forgotten,
/// keys that are not known to be locks first.
const HOLDERS_MAX: usize = 50_000;
/// Keeping to the limits walks every followed key. For so many of those, it is put off by a page.
const KEYS_PER_PAGE: usize = 10_000;
/// `CHECK` names so many complaints, and counts the rest.
const COMPLAINTS_MAX: usize = 20;

struct AuditedYard {
    state: YardState,
    test: TestFindings,
    /// What `YARD.NEW` or `YARD.RESET` called it, which holds outside `YARD.TEST`.
    name: Option<Vec<u8>>,
}

/// What all yards write to.
struct AuditedRun {
    hasher: Hasher,
    patterns: Patterns,
    history: History,
    not_followed: NotFollowed,
    rules: RuleSet,
    findings: Findings,
    steps: u64,
}

pub struct Engine {
    run: AuditedRun,
    /// Oldest first.
    yards: IndexMap<YardId, AuditedYard>,
    last_yard: YardId,
    pages_before_trim: usize,
    /// Those that ended a step.
    pub commands: u64,
    pub observer: Option<Arc<dyn StepObserver>>,
    fail_on: FailOn,
    declared: (Vec<Vec<u8>>, Vec<Guard>),
}

impl AuditedRun {
    /// Lets `work` change a yard's state, and files what the rules make of that.
    #[inline]
    fn follow(
        &mut self,
        yard: &mut AuditedYard,
        work: impl FnOnce(&mut YardState, &mut RunState<'_>),
    ) {
        let Self { hasher, patterns, history, not_followed, rules, .. } = self;
        let mut cx = RunState { hasher: *hasher, patterns, history, not_followed, sink: rules };
        work(&mut yard.state, &mut cx);
        if !self.rules.detections.is_empty() {
            self.file(yard);
        }
    }

    #[cold]
    fn file(&mut self, yard: &mut AuditedYard) {
        for (rule, detection) in self.rules.detections.drain(..) {
            let test = (detection.test == yard.state.test()).then_some(&mut yard.test);
            self.findings.add(test, &self.history, rule, detection);
        }
    }

    /// What would be found if nothing more were heard from this yard's holders.
    fn provisional(&mut self, yard: &AuditedYard, ending: Ending) -> Vec<(RuleName, Detection)> {
        let (Self { hasher, patterns, history, not_followed, .. }, mut rules) =
            (self, ProvisionalRules::default());
        let mut cx =
            RunState { hasher: *hasher, patterns, history, not_followed, sink: &mut rules };
        yard.state.settle_all(&mut cx, ending);
        rules.into_detections()
    }

    /// The yard's test, as it would stand then.
    fn provisional_test(&mut self, yard: &AuditedYard, ending: Ending) -> TestFindings {
        let mut test = yard.test.clone();
        for (rule, detection) in self.provisional(yard, ending) {
            if detection.test == yard.state.test() {
                self.findings.classify(Some(&mut test), &self.history, rule, &detection);
            }
        }
        test
    }

    /// What the yard's test staged or expected in vain, a sentence each.
    fn unmet(&mut self, yard: &AuditedYard, unfired_rules: &[String]) -> Vec<String> {
        // A lock that is still held may be the teardown's to flush, so it is a leak only if expected.
        let at_the_end = self.provisional_test(yard, Ending::Run);
        let unmet = at_the_end.unmet(&self.patterns).map(|(expected, _)| expected.spell(" on "));
        let unmet = unmet.map(|expected| format!("expected {expected}, which did not happen"));
        let unfired = unfired_rules.iter().map(|rule| printable(rule.as_bytes()));
        unmet.chain(unfired.map(|rule| format!("fault rule never fired: {rule}"))).collect()
    }

    /// A lock that the test left on purpose is expected now, while its expectations are known.
    fn close_test(&mut self, yard: &mut AuditedYard) -> TestFindings {
        let mut expected = Vec::new();
        for (rule, detection) in self.provisional(yard, Ending::Run) {
            let key = self.history.get(detection.subject).map(|entry| entry.key());
            if detection.test == yard.state.test()
                && key.is_some_and(|key| yard.test.expects(rule, key))
            {
                expected.extend(detection.hold);
                self.findings.add(Some(&mut yard.test), &self.history, rule, detection);
            }
        }
        if !expected.is_empty() {
            yard.state.stop_awaiting(&expected);
        }
        std::mem::take(&mut yard.test)
    }

    fn warn_of_unmet(&mut self, test: &TestFindings, id: TestId) {
        self.findings.warn_of_unmet(test, self.history.test_name(id), &self.patterns);
    }
}

impl Engine {
    pub fn new(options: &AuditOptions) -> Result<Self, String> {
        let allowed = options.allow.iter().map(|text| parse_allowance(text));
        let allowed =
            allowed.collect::<Result<_, _>>().map_err(|why| format!("audit-allow: {why}"))?;
        let guards: Vec<_> =
            options.guards.iter().map(|text| Guard::parse(text)).collect::<Result<_, _>>()?;
        let baseline = options.baseline.as_deref().map(Baseline::read).transpose()?;
        let run = AuditedRun {
            hasher: Hasher::default(),
            patterns: Patterns::new(&options.keys, &guards),
            history: History::default(),
            not_followed: NotFollowed::default(),
            rules: RuleSet::default(),
            findings: Findings {
                allowed,
                baseline: Arc::new(baseline.unwrap_or_default()),
                ..Findings::default()
            },
            steps: 0,
        };
        let (yards, last_yard, commands) = Default::default();
        Ok(Self {
            run,
            yards,
            last_yard,
            pages_before_trim: 0,
            commands,
            observer: None,
            fail_on: options.fail_on,
            declared: (options.keys.clone(), guards),
        })
    }

    pub fn hasher(&self) -> Hasher {
        self.run.hasher
    }

    pub fn open_yard(&mut self, name: Option<&[u8]>, independent_nodes: usize) -> YardId {
        self.last_yard = self.last_yard.next();
        let state =
            YardState::new(self.last_yard, self.run.history.begin_test(name), independent_nodes);
        let yard = AuditedYard { state, test: TestFindings::default(), name: name.map(Vec::from) };
        self.yards.insert(self.last_yard, yard);
        self.last_yard
    }

    /// Its findings stay, and whatever is told of it from now on is ignored.
    pub fn close_yard(&mut self, id: YardId) {
        if let Some(mut yard) = self.yards.shift_remove(&id) {
            self.run.follow(&mut yard, |state, cx| state.close(cx));
            self.run.warn_of_unmet(&yard.test, yard.state.test());
        }
    }

    /// Lets `work` change one yard's state, if the yard is still open.
    #[inline]
    pub fn follow(&mut self, id: YardId, work: impl FnOnce(&mut YardState, &mut RunState<'_>)) {
        // Most runs have only the one.
        let yard = match self.yards.first_mut() {
            Some((first, yard)) if *first == id => Some(yard),
            _ => self.yards.get_mut(&id),
        };
        if let Some(yard) = yard {
            self.run.follow(yard, work);
        }
        if self.run.history.needs_a_page() {
            self.turn_pages();
        }
    }

    #[inline]
    pub fn step(&mut self, client: &mut ClientState, step: &Step<'_>) {
        let id = step.connection.yard();
        self.run.steps += 1;
        self.run.history.has_senders |= step.caller.is_known();
        let first_event = self.run.history.next_id();
        self.follow(id, |state, cx| state.follow(cx, client, step));
        if self.observer.is_some() {
            self.tell_observer(step, first_event);
        }
        if let StepKind::Flush(db) = step.kind {
            self.flush(id, db);
        }
    }

    #[cold]
    fn tell_observer(&mut self, step: &Step<'_>, first_event: EventId) {
        if let (Some(observer), Some(recorder)) =
            (self.observer.clone(), self.recorder(step.connection.yard()))
        {
            recorder.tell(&*observer, step, first_event);
        }
    }

    pub fn recorder(&mut self, id: YardId) -> Option<Recorder<'_>> {
        let (state, AuditedRun { history, patterns, .. }) =
            (&self.yards.get(&id)?.state, &mut self.run);
        Some(Recorder { history, patterns, test: state.test(), now_ms: state.now_ms() })
    }

    pub fn position(&self, yard: YardId) -> YardPosition {
        let test =
            self.yards.get(&yard).and_then(|yard| self.run.history.test_name(yard.state.test()));
        YardPosition { yard, test: test.cloned() }
    }

    #[cold]
    fn flush(&mut self, id: YardId, db: Option<usize>) {
        let next_event = self.run.history.next_id();
        self.follow(id, |state, cx| state.flush(cx, db));
        if let Some(yard) = self.yards.get_mut(&id) {
            yard.test.flush(&self.run.patterns, next_event);
        }
    }

    /// `YARD.RESET`.
    pub fn reset_yard(&mut self, id: YardId, name: Option<&[u8]>) {
        self.flush(id, None);
        if let Some(yard) = self.yards.get_mut(&id) {
            self.run.warn_of_unmet(&std::mem::take(&mut yard.test), yard.state.test());
            yard.state.reset(self.run.history.begin_test(name));
            yard.name = name.map(Vec::from);
        }
    }

    /// `YARD.TEST BEGIN`, or with no name what follows `YARD.TEST END`.
    pub fn begin_test(&mut self, id: YardId, name: Option<&[u8]>) {
        let (Some(yard), run) = (self.yards.get_mut(&id), &mut self.run) else { return };
        let next = yard.test.split_off_next(run.history.next_id());
        let ended = run.close_test(yard);
        run.warn_of_unmet(&ended, yard.state.test());
        let test = run.history.begin_test(name.or(yard.name.as_deref()));
        run.follow(yard, |state, cx| state.begin_test(cx, test));
        yard.test = next;
    }

    /// `YARD.AUDIT EXPECT`.
    pub fn expect(&mut self, id: YardId, rule: &[u8], glob: Option<&[u8]>) -> Result<(), String> {
        let what = Suppression { rule: parse_rule(rule)?, glob: glob.map(Vec::from) };
        let from = self.run.history.next_id();
        self.yards.get_mut(&id).map_or(Ok(()), |yard| yard.test.expect(what, from))
    }

    /// `YARD.AUDIT CHECK`.
    pub fn check(&mut self, id: YardId, unfired_rules: &[String]) -> Result<(), String> {
        let (Some(yard), run) = (self.yards.get_mut(&id), &mut self.run) else { return Ok(()) };
        let so_far = run.provisional_test(yard, Ending::Undecided);
        let least =
            if self.fail_on == FailOn::Advice { Certainty::Advice } else { Certainty::Finding };
        let mut complaints: IndexSet<String> = so_far.unexpected(&run.patterns, least).collect();
        complaints.extend(run.unmet(yard, unfired_rules));
        yard.test.mark_checked(so_far);
        if complaints.is_empty() {
            return Ok(());
        }
        let more = complaints.len().saturating_sub(COMPLAINTS_MAX);
        let mut complaints: Vec<_> = complaints.into_iter().take(COMPLAINTS_MAX).collect();
        complaints.extend((more > 0).then(|| format!("and {more} more")));
        Err(format!("audit: {}", complaints.join("; ")))
    }

    /// `YARD.TEST END EXPLAIN`: what the test is to be failed for.
    pub fn test_failures(
        &mut self,
        id: YardId,
        ending: Ending,
        unfired_rules: &[String],
    ) -> TestFailures {
        let (Some(yard), run) = (self.yards.get_mut(&id), &mut self.run) else {
            return TestFailures::default();
        };
        let so_far = run.provisional_test(yard, ending);
        let (folded, unmet) =
            (so_far.failing(&run.patterns, self.fail_on), run.unmet(yard, unfired_rules));
        yard.test.mark_checked(so_far);
        let (explained, name) =
            (&mut run.findings.explained, run.history.test_name(yard.state.test()));
        folded.iter().for_each(|(fold, folded)| explained.add(name, fold, folded.count));
        if let Some(name) = name.filter(|_| folded.is_empty()) {
            explained.note_pass(name);
        }
        let findings = (!folded.is_empty()).then(|| Snapshot {
            findings: Findings { folded, ..Findings::default() },
            patterns: run.patterns.snapshot(),
            fail_on: self.fail_on,
            ..Snapshot::default()
        });
        TestFailures { findings, unmet }
    }

    /// Adds a companion's options to the run's, or changes nothing and says why it cannot.
    pub fn adopt(&mut self, options: &AuditOptions) -> Result<(), String> {
        let other = Self::new(options)?;
        let (findings, patterns) = (&mut self.run.findings, &mut self.run.patterns);
        let fail_on = match (self.fail_on, other.fail_on) {
            (ours, theirs) if ours == theirs || theirs == FailOn::default() => ours,
            (ours, theirs) if ours == FailOn::default() => theirs,
            _ => return Err("--audit-fail-on is already set to something else".into()),
        };
        let baseline = other.run.findings.baseline;
        let has_two = !baseline.known.is_empty() && !findings.baseline.known.is_empty();
        if has_two && baseline.known != findings.baseline.known {
            return Err("--baseline is already set to another report".into());
        }
        patterns.declare_more(&other.declared.0, &other.declared.1)?;
        let globs = patterns.declarations.iter().map(|declared| declared.glob.clone());
        (self.declared, self.fail_on) = ((globs.collect(), patterns.guards.clone()), fail_on);
        if !baseline.known.is_empty() {
            findings.baseline = baseline;
        }
        for allowance in other.run.findings.allowed {
            if !findings.allowed.contains(&allowance) {
                findings.allowed.push(allowance);
            }
        }
        Ok(())
    }

    /// `YARD.AUDIT RESET`. The tests that are running keep their names.
    pub fn forget_all(&mut self) {
        let run = &mut self.run;
        run.patterns = Patterns::new(&self.declared.0, &self.declared.1);
        (run.rules, run.not_followed, run.steps, self.commands) = Default::default();
        run.history.clear();
        run.findings.clear();
        for yard in self.yards.values_mut() {
            yard.state.forget_all();
            yard.test = TestFindings::default();
        }
    }

    /// All that a report needs. It is quick, so that the report can be made while the run goes on.
    pub fn snapshot(&mut self, ending: Ending) -> Snapshot {
        let run = &mut self.run;
        let mut findings = run.findings.clone();
        for yard in self.yards.values() {
            let (mut test, id) = (yard.test.clone(), yard.state.test());
            for (rule, detection) in run.provisional(yard, ending) {
                findings.add(
                    (detection.test == id).then_some(&mut test),
                    &run.history,
                    rule,
                    detection,
                );
            }
            if ending == Ending::Run {
                findings.warn_of_unmet(&test, run.history.test_name(id), &run.patterns);
            }
        }
        Snapshot {
            findings,
            patterns: run.patterns.snapshot(),
            history: run.history.clone(),
            clocks: self.yards.iter().map(|(id, yard)| (*id, yard.state.now_ms())).collect(),
            not_followed: run.not_followed,
            commands: self.commands,
            steps: run.steps,
            fail_on: self.fail_on,
            hides_values: false,
        }
    }

    #[cold]
    fn turn_pages(&mut self) {
        self.run.history.start_pages();
        if let Some(fewer) = self.pages_before_trim.checked_sub(1) {
            self.pages_before_trim = fewer;
            return;
        }
        self.make_room();
        let mut needed = Vec::new();
        // Unlike `collect`, this runs the nested iterators as plain loops.
        self.yards.values().flat_map(|yard| yard.state.cited()).for_each(|id| needed.push(id));
        self.run.rules.cited(&mut needed);
        self.run.history.drop_old_pages(&needed);
        let keys: usize = self.yards.values().map(|yard| yard.state.followed_keys()).sum();
        self.pages_before_trim = keys / KEYS_PER_PAGE;
    }

    fn make_room(&mut self) {
        let ranks = self.yards.values().flat_map(|yard| yard.state.ranks(&self.run.patterns));
        let mut ranks: Vec<_> = ranks.collect();
        let holders: usize = ranks.iter().map(|(_, holders)| holders).sum();
        let Some(mut excess @ 1..) = holders.checked_sub(HOLDERS_MAX) else { return };
        ranks.sort_unstable();
        let last_to_go = ranks.iter().find(|(_, holders)| {
            excess = excess.saturating_sub(*holders);
            excess == 0
        });
        if let Some(&(last_to_go, _)) = last_to_go {
            for yard in self.yards.values_mut() {
                self.run.follow(yard, |state, cx| state.forget_up_to(cx, last_to_go));
            }
        }
    }
}

/// Reads `RULE` or `RULE=GLOB`.
fn parse_allowance(text: &[u8]) -> Result<Suppression, String> {
    let mut parts = text.splitn(2, |byte| *byte == b'=');
    let rule = parse_rule(parts.next().unwrap_or_default())?;
    Ok(Suppression { rule, glob: parts.next().map(Vec::from) })
}
