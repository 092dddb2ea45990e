//! A client that did not get the lock, and went ahead.

use super::aftermath::Aftermath;
use super::causes;
use super::work::{Work, ending_as_a_holder, is_shown_by_the_wire, repeated_work};
use crate::audit::report::Provoked;
use crate::audit::{sounds_like_bookkeeping, sounds_like_cache};
use crate::explore::hold::is_named_after;

pub fn ignored_refusal(after: &Aftermath<'_>, refusal: usize) -> Option<Provoked> {
    let end = after.next_grant_or_flush(refusal);
    let work = repeated_work(after, after.hold.outline.take, refusal..end, true)?;
    let (attempt, write) = (after.entry(refusal), after.entry(work.write));
    let ending = ending_as_a_holder(after, refusal, work.write);
    let is_proved = match write.caller.is_same_call(&attempt.caller) {
        _ if write.caller.is_of_the_test() => false,
        Some(true) => true,
        Some(false) => ending.is_some() && !after.hold.test.does_unlocked(write),
        None => is_shown_by_the_wire(after, &work, ending)?,
    };
    let cause =
        if after.staging.rivals_grant.is_some() { &causes::REFUSED } else { &causes::ERRORED };
    let cited = work.read.into_iter().chain(ending);
    Some(Provoked {
        is_proved: is_proved && work.is_guarded && !may_be_on_every_path(after, &work, ending),
        other: Some(write.touch.event.clone()),
        ..after.provoked("ignored-refusal", cause, refusal, cited)
    })
}

/// A refused client may fill a cache, or leave a mark or a count, while the work that it skips is in
/// a store that we cannot see.
fn may_be_on_every_path(after: &Aftermath<'_>, work: &Work<'_>, ending: Option<usize>) -> bool {
    let write = after.entry(work.write);
    let (now, first) = (&write.caller, &work.first.caller);
    let is_other_line = now.site.as_ref().zip(first.site.as_ref()).is_some_and(|(a, b)| a != b);
    if let Some(read) = work.read {
        let is_cache = write.touch.sets_expiry || sounds_like_cache(write.key());
        let fills_a_cache = after.entry(read).touch.is_miss && write.is_overwrite() && is_cache;
        let is_other_branch = is_other_line || now.outer_line != first.outer_line;
        return fills_a_cache
            || (is_other_branch && !is_named_after(write.key(), &after.strike.lock.key));
    }
    // A check of the owner is no such sign, since a `finally` block makes one on every path.
    let ends_as_a_holder = ending.is_some_and(|ending| after.is_release(after.entry(ending)));
    is_other_line
        || write.touch.stores_time
        || (sounds_like_bookkeeping(write.key())
            && !sounds_like_bookkeeping(&after.strike.lock.key))
        || (!write.is_overwrite() && !ends_as_a_holder)
}

/// The server cannot see work in another store, but a test that passes without it says something.
pub fn unnoticed_refusal(after: &Aftermath<'_>, refusal: usize) -> Option<Provoked> {
    let was_granted = after.on_lock_from(refusal).any(|(_, entry)| entry.grant().is_some());
    let is_unseen =
        after.hold.outline.data.is_empty() && !after.entry(refusal).caller.is_of_the_test();
    let advice = after.provoked("ignored-refusal", &causes::UNNOTICED, refusal, None);
    (is_unseen && !was_granted).then_some(Provoked { is_proved: false, ..advice })
}

pub fn caveat(after: &Aftermath<'_>) -> Option<&'static str> {
    let has_no_work = after.hold.writes().next().is_none();
    has_no_work
        .then_some("the holder makes no unchecked write in Redis, so its work was not judged")
}
