//! A holder that was told that it had lost the lock, and went on.

use super::aftermath::Aftermath;
use super::causes;
use super::work::{ending_as_a_holder, is_before_own_release, is_shown_by_the_wire, repeated_work};
use crate::audit::report::Provoked;
use crate::audit::{Intent, TouchEffect};
use crate::explore::trace::Entry;

pub fn ignored_loss(after: &Aftermath<'_>) -> Option<Provoked> {
    let (own, trial) = (after.staging.own_step?, &after.staging.trial);
    let (told, end) =
        (news_of_loss(after)?, after.next_grant_or_flush(after.staging.rivals_grant?));
    // A renewal that changed the rival's lock was answered as a success.
    (told < end && !after.entry(told).touch.is_change).then_some(())?;
    let work =
        repeated_work(after, trial.question(after.entry(told).signature)?, told..end, false)?;
    let write = after.entry(work.write);
    let ending = ending_as_a_holder(after, told, work.write);
    // Code that has lost its lock may undo its work, with a write much like the work's own.
    let is_same_value = write.fingerprint == work.first.fingerprint;
    // Or it may count the run on its way out.
    let may_be_a_count = !work.was_read && !write.is_overwrite();
    let is_proved = match write.caller.is_same_call(&after.entry(told).caller) {
        _ if write.caller.is_of_the_test() => return None,
        Some(is_same_call) => is_same_call,
        None if may_be_a_later_calls(after, told, work.write) => return None,
        None => is_shown_by_the_wire(after, &work, ending)?,
    };
    let cited = [told].into_iter().chain(work.read).chain(ending);
    Some(Provoked {
        is_proved: is_proved && is_same_value && work.is_guarded && !may_be_a_count,
        other: Some(write.touch.event.clone()),
        ..after.provoked("ignored-loss", &causes::TOLD, own, cited)
    })
}

pub fn caveat(after: &Aftermath<'_>) -> Option<&'static str> {
    let is_renewal = |(_, entry): (usize, &Entry)| {
        matches!(entry.touch.effect, TouchEffect::OnLock(Some(Intent::Renew)))
    };
    let is_untold =
        after.on_lock_from(after.strike.from).any(is_renewal) && news_of_loss(after).is_none();
    is_untold.then_some("a renewal failed, and it was not judged whether the work then stopped")
}

/// The step whose answer told the working thread itself that it had lost the lock.
fn news_of_loss(after: &Aftermath<'_>) -> Option<usize> {
    let (own, trial) = (after.staging.own_step?, &after.staging.trial);
    let is_told = |(_, entry): &(usize, &Entry)| {
        entry.caller.is_same_thread(&after.entry(own).caller) == Some(true)
            && !entry.touch.is_change
            && trial.question(entry.signature).is_some()
    };
    let by_thread = || Some(after.on_lock_from(after.strike.from).find(is_told)?.0);
    after.staging.awaited_answer.or_else(by_thread)
}

/// Whether the lock was asked for or given up between these, while its holder's release did not follow.
fn may_be_a_later_calls(after: &Aftermath<'_>, told: usize, write: usize) -> bool {
    let mut between = after.on_lock_from(told + 1).take_while(|(index, _)| *index < write);
    between.any(|(_, step)| after.is_attempt(step) || after.is_release(step))
        && !is_before_own_release(after, write)
}
