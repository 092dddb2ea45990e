//! `lockyard explore`: two clean runs, then every planned trial, and each finding once more alone.

use std::time::Duration;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::hold;
use super::mishap::Mishap;
use super::plan::Plan;
use super::runner::{Exploration, RunEnd, Runner, Stop};
use super::runs::{Judged, Runs, describe, is_test_failure, release_after_refusal};
use super::trace::Trace;
use super::uses::{self, CodePath};
use super::verdict::Verdict;
use crate::audit::counted;
use crate::audit::report::{AuditOutcome, Provoked, Report, TrialOutcome};

/// Of the trials that seem to show one bug, so many are repeated before it is given up.
const REPEATS_MAX: usize = 3;

pub struct Options {
    pub mishaps: Vec<Mishap>,
    pub budget: Duration,
}

/// Trials that have these in common are taken to show one bug.
type Bug = (Mishap, CodePath, Vec<&'static str>);

struct Search<'a> {
    runs: Runs<'a>,
    plan: Plan,
    report: Report,
    /// The command has failed with no mishap, so its failures prove nothing.
    is_flaky: bool,
    has_rechecked: bool,
    proved: HashSet<Bug>,
    advised: HashSet<Bug>,
    failures: Vec<String>,
    /// For each run of rivals, how long they stayed, and the trials whose clients waited that out.
    outwaited: Vec<(Duration, Vec<usize>)>,
}

/// Fails only if the first run could not be made.
pub fn explore(runner: &mut dyn Runner, options: &Options) -> Result<Exploration, Stop> {
    let mut runs = Runs::new(runner, options.budget);
    let (first_run, trace) = runs.clean("no mishap")?;
    let report = first_run.report();
    if first_run.has_failed() || report.outcome == AuditOutcome::NoLocks {
        return Ok(Exploration { report, first_run, stop: None, failures: Vec::new() });
    }
    let (proved, advised, failures) = Default::default();
    let plan = Plan::new(&[], &[]);
    let mut search = Search {
        runs,
        plan,
        report,
        is_flaky: false,
        has_rechecked: false,
        proved,
        advised,
        failures,
        outwaited: Vec::new(),
    };
    let stop = search.make_plan(trace, &options.mishaps).and_then(|()| search.carry_out()).err();
    let Search { mut report, plan, failures, .. } = search;
    report.explored = Some(plan.cells.into_iter().map(|cell| cell.result).collect());
    Ok(Exploration { report, first_run, stop, failures })
}

impl Search<'_> {
    /// A second clean run shows which keys stay the same, and whether the command always passes.
    fn make_plan(&mut self, trace: Trace, mishaps: &[Mishap]) -> Result<(), Stop> {
        let second = self.clean_run("no mishap, again");
        let tests = second.iter().flat_map(|second| &second.tests);
        let keys: HashSet<_> = tests
            .flat_map(|(test, log)| log.entries.iter().map(move |entry| (test, entry.key())))
            .collect();
        self.warn_of_gaps(&trace);
        let holds = hold::holds(trace, |test, key| keys.contains(&(test, key)));
        let uses = uses::distinct(&holds, &self.report);
        if uses.is_empty() {
            self.warn(
                "No lock was taken and then released within its lease, so no mishap was tried."
                    .into(),
            );
        }
        self.plan = Plan::new(&uses, mishaps);
        drop(keys);
        second.map(drop)
    }

    fn warn_of_gaps(&mut self, trace: &Trace) {
        if trace.is_cut_short {
            self.warn("The run has too many steps to be traced whole, so its last tests were not explored.".into());
        }
        let own = trace.tests.values().filter(|log| log.stages_its_own && !log.entries.is_empty());
        if let count @ 1.. = own.count() {
            let tests = counted(count as u64, "test");
            self.warn(format!(
                "Not explored, for staging faults or expecting findings by itself: {tests}."
            ));
        }
    }

    fn warn(&mut self, warning: String) {
        self.report.warnings.push(warning);
    }

    fn clean_run(&mut self, purpose: &str) -> Result<Trace, Stop> {
        let (end, trace) = self.runs.clean(purpose)?;
        if end.has_failed() && !std::mem::replace(&mut self.is_flaky, true) {
            self.warn(format!(
                "The command is flaky: it passed once, and then failed with no mishap. So no failure of it \
                 is blamed on a mishap.{}",
                end.whereabouts()
            ));
            self.failures.extend(end.output);
        }
        Ok(trace)
    }

    fn carry_out(&mut self) -> Result<(), Stop> {
        loop {
            let runs = self.plan.runs();
            self.runs.runs_left = Some(runs.len());
            let Some(places) = runs.first() else { return self.try_longer_rivals() };
            self.try_together(places)?;
        }
    }

    /// Most clients give up at once, which leaves more time for those that wait.
    fn try_longer_rivals(&mut self) -> Result<(), Stop> {
        self.runs.let_rivals_stay_longer();
        let mut runs = std::mem::take(&mut self.outwaited);
        runs.retain(|(stay, places)| {
            !places.is_empty() && self.runs.rival_stay(places.len()) > *stay
        });
        for (done, (_, places)) in runs.iter().enumerate() {
            self.runs.runs_left = Some(runs.len() - done);
            self.try_together(places)?;
        }
        Ok(())
    }

    fn try_together(&mut self, places: &[usize]) -> Result<(), Stop> {
        let trials: Vec<_> = places.iter().map(|place| self.plan.trial(*place).clone()).collect();
        let mishap = trials[0].mishap;
        let purpose = format!("{mishap} on {}", counted(trials.len() as u64, "lock"));
        let Judged { end, verdicts } = self.runs.together(&trials, &purpose)?;
        if end.is_overdue {
            self.warn(format!("A run under {mishap} hung, and was ended.{}", end.whereabouts()));
            self.failures.extend(end.output.clone());
        }
        // A runner that stops at its first failure never came to the later tests.
        let may_have_stopped = end.has_failed() && verdicts.iter().any(Option::is_some);
        let mut report = None;
        let (stay, mut outwaited) = (self.runs.rival_stay(places.len()), Vec::new());
        let mut suspects = IndexMap::<Bug, Vec<(usize, Verdict)>>::new();
        for (&place, verdict) in places.iter().zip(verdicts) {
            let Some(mut verdict) = verdict else {
                if !may_have_stopped {
                    self.plan.settle_as_not_reached(place);
                }
                continue;
            };
            verdict
                .provoked
                .retain(|one| !(self.is_flaky && one.is_proved && is_test_failure(one)));
            let rules: Vec<_> = verdict.findings().map(|one| one.rule).collect();
            if !rules.is_empty() {
                suspects.entry(self.bug(place, rules)).or_default().push((place, verdict));
                continue;
            }
            match verdict.has_hung {
                true => self.plan.settle(place, TrialOutcome::Failed, Some("the run hung")),
                false if verdict.has_outwaited_rival => {
                    let note = format!("it waited out the rival's {:.1} s", stay.as_secs_f64());
                    self.plan.settle(place, TrialOutcome::Survived, Some(&note));
                    outwaited.push(place);
                }
                false => self.plan.settle(place, TrialOutcome::Survived, verdict.caveat),
            }
            self.advise(place, &verdict, &end, &mut report);
        }
        self.outwaited.push((stay, outwaited));
        let is_unexplained = mishap.is_harmless() && end.has_failed() && suspects.is_empty();
        let mut stop = Ok(());
        for (bug, seen) in suspects {
            stop = stop.and_then(|()| self.prove(&bug, &seen));
            if stop.is_err() {
                self.keep_unproved(&seen, &end, &mut report);
                self.warn(format!(
                    "A run under {mishap} showed {}, but there was no time to repeat it. So it is only \
                     advice. A larger --budget would settle it.",
                    bug.2.join(" and ")
                ));
            }
        }
        if is_unexplained && !self.is_flaky && !std::mem::replace(&mut self.has_rechecked, true) {
            self.clean_run("no mishap, since a run failed")?;
            if !self.is_flaky {
                self.warn(format!(
                    "The command failed once under {mishap}, with nothing to tie that to the mishap. It may be flaky.{}",
                    end.whereabouts()
                ));
            }
        }
        stop
    }

    fn bug(&self, place: usize, rules: Vec<&'static str>) -> Bug {
        (self.plan.trial(place).mishap, self.plan.cells[place].path.clone(), rules)
    }

    /// Advice is not worth a run of its own.
    fn advise(
        &mut self,
        place: usize,
        verdict: &Verdict,
        end: &RunEnd,
        report: &mut Option<Report>,
    ) {
        let run = (&*report.get_or_insert_with(|| end.report()), end);
        if let Some(advice) = release_after_refusal(run, self.plan.trial(place), verdict)
            && self.advised.insert(self.bug(place, vec![advice.finding.rule.name]))
        {
            self.report.adopt(advice);
        }
        for provoked in &verdict.provoked {
            if self.advised.insert(self.bug(place, vec![provoked.rule])) {
                let advice = Provoked { is_proved: false, ..provoked.clone() };
                self.adopt(&[place], run, &verdict.story, &advice);
            }
        }
    }

    fn keep_unproved(
        &mut self,
        seen: &[(usize, Verdict)],
        end: &RunEnd,
        report: &mut Option<Report>,
    ) {
        for (place, verdict) in seen {
            if self.plan.cells[*place].result.outcome == TrialOutcome::NotTried {
                self.plan.settle(
                    *place,
                    TrialOutcome::Unrepeatable,
                    Some("there was no time to repeat it"),
                );
                self.advise(*place, verdict, end, report);
            }
        }
    }

    fn prove(&mut self, bug: &Bug, seen: &[(usize, Verdict)]) -> Result<(), Stop> {
        let mut left = seen;
        for _ in 0..REPEATS_MAX {
            let Some(((place, first), rest)) =
                left.split_first().filter(|_| !self.proved.contains(bug))
            else {
                break;
            };
            let (end, verdict) = self.runs.alone(self.plan.trial(*place), false)?;
            let is_repeat = |one: &&Provoked| bug.2.contains(&one.rule);
            match verdict.as_ref().filter(|verdict| verdict.findings().any(|one| is_repeat(&one))) {
                Some(verdict) => {
                    let places: Vec<_> = left.iter().map(|(place, _)| *place).collect();
                    let report = end.report();
                    for provoked in verdict.findings().filter(is_repeat) {
                        self.adopt(&places, (&report, &end), &verdict.story, provoked);
                    }
                    if verdict.findings().any(is_test_failure) {
                        self.failures.extend(end.output);
                    }
                    self.proved.insert(bug.clone());
                }
                None => {
                    let is_advice =
                        |verdict: &Verdict| verdict.provoked.iter().any(|one| is_repeat(&one));
                    let is_cleared = verdict
                        .as_ref()
                        .is_some_and(|verdict| first.is_tentative || is_advice(verdict));
                    if let Some(verdict) = &verdict {
                        self.advise(*place, verdict, &end, &mut None);
                    }
                    let outcome = if is_cleared {
                        TrialOutcome::Survived
                    } else {
                        TrialOutcome::Unrepeatable
                    };
                    self.plan.settle(*place, outcome, None);
                    left = rest;
                }
            }
        }
        let outcome = if self.proved.contains(bug) {
            TrialOutcome::Failed
        } else {
            TrialOutcome::Unrepeatable
        };
        left.iter().for_each(|(place, _)| self.plan.settle(*place, outcome, None));
        Ok(())
    }

    /// It is told by the first of these trials, and the others showed it too.
    fn adopt(
        &mut self,
        places: &[usize],
        run: (&Report, &RunEnd),
        story: &str,
        provoked: &Provoked,
    ) {
        let trial = (self.plan.trial(places[0]), self.plan.cells[places[0]].path.pattern.as_str());
        let Some(mut portable) = describe(run, trial, story, provoked) else { return };
        let tests = places.iter().filter_map(|place| self.plan.trial(*place).point.test.as_deref());
        (portable.finding.count, portable.finding.tests) =
            (places.len() as u64, tests.map(String::from).collect());
        self.report.adopt(portable);
    }
}
