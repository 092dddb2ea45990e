//! The kinds of run: clean ones, ones with trials, and the repetition that proves a finding.

use std::time::Duration;

use foldhash::HashMap;

use super::mishap::Mishap;
use super::point::TestName;
use super::regression;
use super::runner::{RunEnd, RunOrder, Runner, Stop};
use super::stage::Stage;
use super::staging::{Patience, Staging};
use super::trace::Trace;
use super::trial::Trial;
use super::verdict::{self, TEST_FAILURE, Verdict};
use crate::audit::Kind;
use crate::audit::report::{PortableFinding, Provocation, Provoked, Report};

/// Just past the ten seconds that many callers wait for a lock.
const RIVAL_STAY_MAX: Duration = Duration::from_secs(11);
const RIVAL_STAY_MIN: Duration = Duration::from_millis(110);
/// The rivals of one run keep clients waiting for at most this part of the budget: at first, and in
/// a second try on those who waited them out.
const RIVALS_SHARE: u32 = 10;
const RIVALS_SHARE_AGAIN: u32 = 4;
/// A lock that seems left is cleared soon at first, and then given time in the run that is to prove it.
const LEFT_LOCK_WAIT: Duration = Duration::from_secs(1);
const LEFT_LOCK_WAIT_TO_PROVE: Duration = Duration::from_secs(10);
/// A run hangs if it takes so many times as long as the first, and this much more.
const SLOWDOWN_MAX: u32 = 3;
const HANG_SLACK: Duration = Duration::from_secs(10);

pub struct Runs<'a> {
    runner: &'a mut dyn Runner,
    budget: Duration,
    rivals_share: u32,
    /// Set by the first run.
    time_limit: Option<Duration>,
    pub runs_left: Option<usize>,
}

/// A run that is over, with a verdict on each of its trials that was reached.
pub struct Judged {
    pub end: RunEnd,
    pub verdicts: Vec<Option<Verdict>>,
}

impl<'a> Runs<'a> {
    pub fn new(runner: &'a mut dyn Runner, budget: Duration) -> Self {
        Self { runner, budget, rivals_share: RIVALS_SHARE, time_limit: None, runs_left: None }
    }

    pub fn clean(&mut self, purpose: &str) -> Result<(RunEnd, Trace), Stop> {
        let (end, trace, _) = self.run(Vec::new(), LEFT_LOCK_WAIT, purpose, false)?;
        self.time_limit.get_or_insert(SLOWDOWN_MAX * end.elapsed + HANG_SLACK);
        Ok((end, trace))
    }

    /// In a run with so many trials.
    pub fn rival_stay(&self, trials: usize) -> Duration {
        let share = self.budget / self.rivals_share / trials.max(1) as u32;
        share.clamp(RIVAL_STAY_MIN, RIVAL_STAY_MAX)
    }

    pub fn let_rivals_stay_longer(&mut self) {
        self.rivals_share = RIVALS_SHARE_AGAIN;
    }

    /// They are in different tests.
    pub fn together(&mut self, trials: &[Trial], purpose: &str) -> Result<Judged, Stop> {
        self.judged(trials, LEFT_LOCK_WAIT, purpose, false)
    }

    /// The run that a replay is. A failure that has nothing to do with the mishap is left out of its verdict.
    pub fn alone(
        &mut self,
        trial: &Trial,
        shows_output: bool,
    ) -> Result<(RunEnd, Option<Verdict>), Stop> {
        let purpose = format!("{} again, alone", trial.mishap);
        let Judged { end, mut verdicts } = self.judged(
            std::slice::from_ref(trial),
            LEFT_LOCK_WAIT_TO_PROVE,
            &purpose,
            shows_output,
        )?;
        let mut verdict = verdicts.pop().flatten();
        if let Some(verdict) =
            verdict.as_mut().filter(|verdict| verdict.findings().any(is_test_failure))
            && trial.mishap == Mishap::Pause
            && !self.passes_with_delay_alone(trial)?
        {
            verdict.provoked.retain(|one| !is_test_failure(one));
        }
        Ok((end, verdict))
    }

    fn passes_with_delay_alone(&mut self, trial: &Trial) -> Result<bool, Stop> {
        let control =
            Trial { race: trial.race.as_ref().and_then(|race| race.control()), ..trial.clone() };
        let (end, _, stagings) =
            self.run(vec![control], LEFT_LOCK_WAIT, "the same delay, elsewhere", false)?;
        Ok(!end.has_failed() && stagings.values().all(|staging| staging.strike.is_some()))
    }

    fn judged(
        &mut self,
        trials: &[Trial],
        wait: Duration,
        purpose: &str,
        shows_output: bool,
    ) -> Result<Judged, Stop> {
        let (end, trace, stagings) = self.run(trials.into(), wait, purpose, shows_output)?;
        let judge = |trial: &Trial| {
            let test = &trial.point.test;
            let log = trace.tests.get(test).filter(|log| log.has_ended || !trace.is_cut_short)?;
            verdict::judge(stagings.get(test)?, log, &end, trials.len() == 1)
        };
        Ok(Judged { verdicts: trials.iter().map(judge).collect(), end })
    }

    fn run(
        &mut self,
        trials: Vec<Trial>,
        left_lock: Duration,
        purpose: &str,
        shows_output: bool,
    ) -> Result<(RunEnd, Trace, HashMap<TestName, Staging>), Stop> {
        let patience = Patience { rival: self.rival_stay(trials.len()), left_lock };
        let stage = Stage::new(trials, patience, self.runner.clock());
        let order = RunOrder {
            purpose,
            runs_left: self.runs_left,
            time_limit: self.time_limit,
            shows_output,
        };
        let end = self.runner.run(&stage, &order)?;
        let (trace, stagings) = stage.finish();
        Ok((end, trace, stagings))
    }
}

pub fn is_test_failure(provoked: &Provoked) -> bool {
    provoked.rule == TEST_FAILURE
}

/// Puts it into words. `report` and `end` are of the run in which it happened.
pub fn describe(
    (report, end): (&Report, &RunEnd),
    (trial, pattern): (&Trial, &str),
    story: &str,
    provoked: &Provoked,
) -> Option<PortableFinding> {
    Some(attribute(report.describe(provoked, pattern)?, trial, story, end))
}

/// The auditor's advice on a client that the rival refused, and that then tried to release.
pub fn release_after_refusal(
    (report, end): (&Report, &RunEnd),
    trial: &Trial,
    verdict: &Verdict,
) -> Option<PortableFinding> {
    (trial.mishap == Mishap::Rival && verdict.provoked.iter().all(|one| !one.is_proved))
        .then_some(())?;
    Some(attribute(report.portable_advice("not-held", &verdict.key)?, trial, &verdict.story, end))
}

fn attribute(
    mut portable: PortableFinding,
    trial: &Trial,
    story: &str,
    end: &RunEnd,
) -> PortableFinding {
    let finding = &mut portable.finding;
    finding.induced_by = Some(format!("{}: {story}", trial.mishap));
    finding.tests = trial.point.test.iter().map(|test| test.to_string()).collect();
    finding.provocation = Some(Provocation {
        mishap: trial.mishap.name(),
        replay: trial.schedule().to_string(),
        replay_command: String::new(),
        regression: regression::lines(trial, finding.rule.name)
            .filter(|_| finding.kind != Kind::Advice),
        output: end.output.clone(),
    });
    portable
}
