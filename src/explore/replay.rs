//! `run --replay`: one clean run to find the hold that a schedule names, and one under its mishap.

use std::time::Duration;

use super::hold::{self, Hold};
use super::mishap::Mishap;
use super::point::Schedule;
use super::race::Races;
use super::runner::{RunEnd, Runner, Stop};
use super::runs::{Runs, describe, release_after_refusal};
use super::trial::Trial;
use crate::audit::report::Report;
use crate::audit::{printable, shape_of};

pub enum Replayed {
    /// With no mishap.
    CommandFailed(RunEnd),
    /// The command never came to the point. Why not, as a sentence.
    NotReached(String),
    /// The code no longer has a place for the mishap, and why.
    NoPlace(&'static str, RunEnd),
    /// The report has only the verdict on the mishap.
    Staged(Box<Report>, RunEnd),
}

/// `budget` is that of the search, which decides how long the rival stays.
pub fn replay(
    runner: &mut dyn Runner,
    schedule: &Schedule,
    budget: Duration,
) -> Result<Replayed, Stop> {
    let mut runs = Runs::new(runner, budget);
    let (clean, mut trace) = runs.clean("no mishap, to find its place")?;
    if clean.has_failed() {
        return Ok(Replayed::CommandFailed(clean));
    }
    let point = &schedule.point;
    trace.tests.retain(|test, _| *test == point.test);
    let has_test = !trace.tests.is_empty();
    let holds = hold::holds(trace, |_, key| point.key.0 == key).pop().unwrap_or_default();
    let is_at_point = |hold: &Hold| point.key.matches(hold.take().key()) && hold.point() == *point;
    let Some(place) = holds.iter().position(is_at_point) else {
        return Ok(Replayed::NotReached(why_not_found(schedule, has_test)));
    };
    let race = (schedule.mishap == Mishap::Pause).then(|| Races::new(&holds).of(place)).flatten();
    let trial = match Trial::new(schedule.mishap, &holds[place], race) {
        Ok(trial) => trial,
        Err(why) => return Ok(Replayed::NoPlace(why, clean)),
    };
    let (end, Some(verdict)) = runs.alone(&trial, true)? else {
        return Ok(Replayed::NotReached(
            "This time, the command did not come to its place.".into(),
        ));
    };
    let shape = printable(&shape_of(trial.hold.take().key()));
    let first = clean.report();
    let pattern = first.lock_pattern(trial.hold.grant().pattern).unwrap_or(&shape);
    let mut report = end.report();
    let advice = release_after_refusal((&report, &end), &trial, &verdict);
    report.forget_findings();
    advice.into_iter().for_each(|advice| report.adopt(advice.for_its_own_run()));
    for provoked in &verdict.provoked {
        if let Some(portable) =
            describe((&report, &end), (&trial, pattern), &verdict.story, provoked)
        {
            report.adopt(portable.for_its_own_run());
        }
    }
    Ok(Replayed::Staged(Box::new(report), end))
}

fn why_not_found(Schedule { point, .. }: &Schedule, has_test: bool) -> String {
    let (key, number) = (printable(&point.key.0), point.occurrence);
    match point.test.as_deref().map(|test| printable(test.as_bytes())) {
        Some(test) if !has_test => format!("No test is named {test}."),
        Some(test) => format!("{test} has no hold number {number} of {key} that it released."),
        None => format!("The command has no hold number {number} of {key} that it released."),
    }
}
