//! Whether what a client did after a mishap is a bug. In doubt it is not.

mod aftermath;
mod causes;
mod leak;
mod loss;
mod pause;
mod refusal;
mod theft;
mod work;

use aftermath::Aftermath;
pub use causes::TEST_FAILURE;

use super::mishap::Mishap;
use super::runner::RunEnd;
use super::staging::Staging;
use super::trace::TestLog;
use crate::audit::report::Provoked;

pub struct Verdict {
    /// What was done to the client.
    pub story: String,
    /// The lock's, in this run.
    pub key: Vec<u8>,
    /// Findings and advice.
    pub provoked: Vec<Provoked>,
    /// It rests on the end of a whole run, or on a short wait. A run of its own may well clear it.
    pub is_tentative: bool,
    /// The run had to be ended during its test.
    pub has_hung: bool,
    /// The client waited until the rival left, so what it does when it gives up was not seen.
    pub has_outwaited_rival: bool,
    /// What a reader must know before trusting that the client survived.
    pub caveat: Option<&'static str>,
}

impl Verdict {
    pub fn findings(&self) -> impl Iterator<Item = &Provoked> {
        self.provoked.iter().filter(|one| one.is_proved)
    }
}

/// `None` if the mishap never befell the client.
pub fn judge(staging: &Staging, log: &TestLog, end: &RunEnd, is_alone: bool) -> Option<Verdict> {
    let after = Aftermath::new(staging, log, end, is_alone)?;
    let found = match staging.trial.mishap {
        Mishap::Rival => {
            let refusal = after.first_refusal()?;
            let unnoticed = || {
                (end.status == 0 || log.has_passed)
                    .then(|| refusal::unnoticed_refusal(&after, refusal))?
            };
            [
                refusal::ignored_refusal(&after, refusal).or_else(unnoticed),
                theft::stolen_release(&after),
            ]
        }
        Mishap::AcquireError => [refusal::ignored_refusal(&after, after.first_refusal()?), None],
        Mishap::LostReply => [leak::after_retry(&after), None],
        Mishap::Takeover => {
            staging.rivals_grant?;
            [loss::ignored_loss(&after), theft::stolen_release(&after)]
        }
        Mishap::WorkError => [leak::after_error(&after), None],
        Mishap::ColdScripts => {
            let failure = end.has_failed().then(|| failure_without_scripts(&after)).flatten();
            [leak::after_unknown_script(&after), failure]
        }
        Mishap::Pause => {
            let passing = staging.passing?;
            let failure = || end.has_failed().then(|| pause::failure(&after, passing))?;
            [pause::broken_exclusion(&after, passing).or_else(failure), None]
        }
    };
    let mut provoked: Vec<_> = found.into_iter().flatten().collect();
    let is_tentative = provoked.iter().any(|one| one.rule == TEST_FAILURE)
        || (staging.cleared.is_some() && staging.rivals_grant.is_none());
    if after.has_hung && provoked.is_empty() {
        let subject = staging.own_step.or(staging.rivals_grant).or(after.first_refusal());
        let last = (after.strike.from < log.entries.len()).then(|| log.entries.len() - 1);
        let hang =
            subject.map(|subject| after.provoked(TEST_FAILURE, &causes::HUNG, subject, last));
        provoked.extend(hang.map(|hang| Provoked { is_proved: false, ..hang }));
    }
    Some(Verdict {
        story: after.strike.story.clone(),
        key: after.strike.lock.key.clone(),
        provoked,
        is_tentative,
        has_hung: after.has_hung,
        has_outwaited_rival: staging.was_outwaited(),
        caveat: match staging.trial.mishap {
            Mishap::Rival | Mishap::AcquireError => refusal::caveat(&after),
            Mishap::Takeover => loss::caveat(&after),
            _ => None,
        },
    })
}

/// A failure counts only if the client was told `NOSCRIPT`, and never got that script to run.
fn failure_without_scripts(after: &Aftermath<'_>) -> Option<Provoked> {
    after.script_never_run()?;
    let take = after.staging.own_step.map(|own| &after.entry(own).touch.event);
    let subject = take.or(after.failure().map(|(_, event)| event))?.clone();
    Some(after.provoked_at(TEST_FAILURE, &causes::NEEDS_SCRIPTS, subject, Vec::new()))
}
