//! One mishap on one hold.

use super::hold::Hold;
use super::mishap::Mishap;
use super::point::{Point, Schedule};
use super::race::Race;
use super::request::Signature;
use super::trace::Entry;
use crate::audit::{Form, Intent, TouchEffect};
use crate::node::sender::Code;

pub const NO_OTHER_CLIENT: &str = "no other client comes near it";

#[derive(Clone)]
pub struct Trial {
    pub mishap: Mishap,
    /// As it went with no mishap.
    pub hold: Hold,
    pub point: Point,
    /// For a pause.
    pub race: Option<Race>,
}

impl Trial {
    /// Or why the hold has no place for this mishap.
    pub fn new(mishap: Mishap, hold: &Hold, race: Option<Race>) -> Result<Self, &'static str> {
        let trial = Self { mishap, hold: hold.clone(), point: hold.point(), race };
        trial.obstacle().map_or(Ok(trial), Err)
    }

    pub fn schedule(&self) -> Schedule {
        Schedule { mishap: self.mishap, point: self.point.clone() }
    }

    fn obstacle(&self) -> Option<&'static str> {
        let (hold, grant) = (&self.hold, self.hold.grant());
        let is_own_key = match grant.form {
            Form::String | Form::Hash | Form::Native => true,
            Form::Members => !grant.is_shared,
            Form::Field | Form::Counter => false,
        };
        let is_one_request = grant.is_exclusive && hold.take_request().is_some();
        let sends_digest = |(_, step): (usize, &Entry)| step.command.starts_with("evalsha");
        let mut steps = hold.later_steps().chain(hold.data()).chain([(0, hold.take())]);
        match self.mishap {
            Mishap::Rival | Mishap::Takeover if grant.is_shared => {
                Some("others may share this lock")
            }
            Mishap::Rival | Mishap::AcquireError | Mishap::LostReply | Mishap::Takeover
                if !is_own_key || !is_one_request =>
            {
                Some("the lock is not a key that one request takes")
            }
            Mishap::Takeover if grant.lease_ms.is_none() => Some("the lock has no lease to end"),
            Mishap::WorkError if self.may_be_held_by_the_test() => {
                Some("the test itself may be the holder")
            }
            Mishap::WorkError if self.work_to_fail().is_none() => {
                Some("the holder sends no command on data")
            }
            Mishap::ColdScripts if !steps.any(sends_digest) => {
                Some("no script is sent by its digest")
            }
            Mishap::Pause if self.race.is_none() => Some(NO_OTHER_CLIENT),
            _ => None,
        }
    }

    /// A test of a refusal takes the lock itself, and need not release it after an error.
    fn may_be_held_by_the_test(&self) -> bool {
        let (take, release) = (&self.hold.take().caller, &self.hold.release().caller);
        take.code == Code::Test
            || (self.hold.outline.is_contended && take.is_same_call(release) != Some(true))
    }

    /// The holder's first step on data, which a misplaced `try` is the least likely to cover.
    pub fn work_to_fail(&self) -> Option<&Entry> {
        let take = &self.hold.take().caller;
        self.hold.data().map(|(_, step)| step).find(|step| {
            !step.caller.is_of_the_test() && step.caller.is_same_call(take) != Some(false)
        })
    }

    /// The renewal or check of the owner that has this signature, if the holder wrote data after it.
    pub fn question(&self, signature: Signature) -> Option<usize> {
        let last_write = self.hold.writes().last()?.0;
        let asks = |step: &Entry| match step.touch.effect {
            TouchEffect::OnLock(Some(Intent::Renew)) => true,
            TouchEffect::OnLock(Some(Intent::Check)) => step.touch.reads_value,
            _ => false,
        };
        let mut steps = self.hold.later_steps();
        let found = steps.find(|(index, step)| step.signature == signature && *index < last_write);
        found
            .filter(|(_, step)| asks(step) && !step.caller.is_of_the_test())
            .map(|(index, _)| index)
            .filter(|index| !self.is_part_of_an_unlock(*index))
    }

    /// Whether the step leaves a lock that was entered again, or asks whether to do so.
    fn is_part_of_an_unlock(&self, index: usize) -> bool {
        let asked = self.hold.entry(index);
        let steps = self.hold.test.log.from(index).filter(|(_, step)| step.is_same_client(asked));
        let mut steps = steps.take(if asked.touch.is_change { 1 } else { 2 });
        steps.any(|(_, step)| step.signature == self.hold.release().signature)
    }

    /// Whether a takeover comes before a request with this signature.
    pub fn is_taken_over_at(&self, signature: Signature) -> bool {
        let changes =
            |(_, step): (usize, &Entry)| step.signature == signature && step.touch.is_change;
        self.hold.later_steps().any(changes) || self.question(signature).is_some()
    }
}
