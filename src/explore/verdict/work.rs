//! The work that a holder did in the first run, now done with no lock.

use std::ops::Range;

use bstr::ByteSlice;

use super::aftermath::Aftermath;
use super::causes;
use crate::audit::report::Provoked;
use crate::audit::{Intent, TouchEffect, shape_of, sounds_like_bookkeeping, sounds_like_cache};
use crate::explore::hold::is_named_after;
use crate::explore::mishap::Mishap;
use crate::explore::staging::Lock;
use crate::explore::trace::{Entry, OpenHolds};
use crate::node::sender::Code;

/// A write that repeats one of the first run's.
struct Work<'a> {
    read: Option<usize>,
    write: usize,
    first: &'a Entry,
    /// It rests on a read, or its key is named after the lock. Otherwise it may be a count or a log.
    is_guarded: bool,
    /// In the first run, the holder read its key before it wrote.
    was_read: bool,
}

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
    if let Some(read) = work.read {
        let is_cache = write.touch.sets_expiry || sounds_like_cache(write.key());
        return after.entry(read).touch.is_miss && write.is_overwrite() && is_cache;
    }
    let sites = write.caller.site.as_ref().zip(work.first.caller.site.as_ref());
    // A check of the owner is no such sign, since a `finally` block makes one on every path.
    let ends_as_a_holder = ending.is_some_and(|ending| after.is_release(after.entry(ending)));
    sites.is_some_and(|(now, first)| now != first)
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

/// Why this mishap could not have shown the holder working with no lock, if that is so.
pub fn why_unjudged(after: &Aftermath<'_>) -> Option<&'static str> {
    let is_renewal = |(_, entry): (usize, &Entry)| {
        matches!(entry.touch.effect, TouchEffect::OnLock(Some(Intent::Renew)))
    };
    match after.staging.trial.mishap {
        Mishap::Rival | Mishap::AcquireError if after.hold.writes().next().is_none() => {
            Some("the holder makes no unchecked write in Redis, so its work was not judged")
        }
        Mishap::Takeover
            if after.on_lock_from(after.strike.from).any(is_renewal)
                && news_of_loss(after).is_none() =>
        {
            Some("a renewal failed, and it was not judged whether the work then stopped")
        }
        _ => None,
    }
}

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

/// With no package to say who sent it. `None` if it is more likely the test's own write.
fn is_shown_by_the_wire(
    after: &Aftermath<'_>,
    work: &Work<'_>,
    ending: Option<usize>,
) -> Option<bool> {
    let (test, write) = (&after.hold.test, after.entry(work.write));
    let is_named = is_named_after(write.key(), &after.strike.lock.key);
    // Another thread may write a key of its own all the time, and happened to during the hold.
    let may_be_anothers = !is_named
        && (work.first.connection != after.hold.take().connection
            || (ending.is_none()
                && (test.does_the_like_unlocked(write, after.hold.outline.release)
                    || after.has_failed_alone
                    || after.on_lock_from(work.write).any(|(_, step)| step.grant().is_some()))));
    match write.fingerprint == work.first.fingerprint || ending.is_some() {
        _ if !is_before_own_release(after, work.write) && !is_one_more(after, work.write) => None,
        true => Some(!may_be_anothers),
        false => (!test.does_the_like_unlocked(write, 0)).then_some(false),
    }
}

/// Whether the lock was asked for or given up between these, while its holder's release did not follow.
fn may_be_a_later_calls(after: &Aftermath<'_>, told: usize, write: usize) -> bool {
    let mut between = after.on_lock_from(told + 1).take_while(|(index, _)| *index < write);
    between.any(|(_, step)| after.is_attempt(step) || after.is_release(step))
        && !is_before_own_release(after, write)
}

/// Whether a holder that had been taken over came to release its lock only after this write.
fn is_before_own_release(after: &Aftermath<'_>, write: usize) -> bool {
    let own = after.staging.own_step.filter(|own| *own < write);
    let Some(grant) = own.and_then(|own| after.entry(own).grant()) else { return false };
    let mut steps =
        after.on_lock_from(after.strike.from).filter(|(_, step)| step.bears(&grant.token));
    let next = steps.find(|(_, step)| after.is_release(step) || after.is_attempt(step));
    next.is_some_and(|(index, step)| index > write && after.is_release(step))
}

/// Whether there are more such writes with no lock than the first run had: in the whole test, and
/// between two takes. A test's seed may be just what the work writes.
fn is_one_more(after: &Aftermath<'_>, write: usize) -> bool {
    let (mut open, mut unlocked) = (OpenHolds::default(), 0);
    for (index, entry) in after.log.from(0) {
        open.advance(after.log, index);
        let is_same = entry.fingerprint == after.entry(write).fingerprint;
        unlocked += usize::from(is_same && (open.takes.is_empty() || index == write));
    }
    if unlocked <= after.hold.test.times_unlocked(after.entry(write)) {
        return false;
    }
    let (hold, like) = (after.hold, after.entry(write).fingerprint.loose);
    let is_like = |entry: &&Entry| entry.fingerprint.loose == like && entry.is_plain_write();
    let is_no_take =
        |entry: &&Entry| entry.is_rivals || !(after.is_attempt(entry) || entry.grant().is_some());
    let (before, later) = after.log.entries.split_at(write);
    let now = before.iter().rev().take_while(is_no_take).chain(later.iter().take_while(is_no_take));
    let first = hold.test.log.entries[hold.outline.release..].iter().take_while(is_no_take);
    now.filter(is_like).count() > first.filter(is_like).count()
}

/// The release or check with which the client came back to the lock after this write, if it had
/// not given the lock up before.
fn ending_as_a_holder(after: &Aftermath<'_>, since: usize, write: usize) -> Option<usize> {
    let (last, _) = after.on_lock_from(since).take_while(|(index, _)| *index < write).last()?;
    let (next, entry) = after.on_lock_from(write).next()?;
    let is_ending =
        after.hold.is_later_step(entry.signature) && !after.is_release(after.entry(last));
    is_ending.then_some(next)
}

/// The surest write in this range, if all the guarded writes are repeated there that the first run's
/// holder made after its entry at `since`. Some of them alone may be the way that it handles the mishap.
fn repeated_work<'a>(
    after: &Aftermath<'a>,
    since: usize,
    range: Range<usize>,
    needs_read: bool,
) -> Option<Work<'a>> {
    let (hold, unlocked) = (after.hold, unlocked_steps(after, range));
    let mut repeats = Vec::new();
    let mut lacks_one = false;
    for (index, first) in hold.writes().filter(|(index, _)| *index > since) {
        let was_read =
            hold.data().any(|(at, read)| at < index && read.is_read() && read.is_on_key_of(first));
        let is_named = is_named_after(first.key(), hold.take().key());
        let is_repeat = |write: &&usize| {
            let write = after.entry(**write);
            write.is_plain_write()
                && write.fingerprint.loose == first.fingerprint.loose
                && (!is_named || is_named_after(write.key(), &after.strike.lock.key))
        };
        let is_exact = |write: &&usize| after.entry(**write).fingerprint == first.fingerprint;
        let like = unlocked.iter().filter(is_repeat);
        let Some(&write) = like.clone().find(is_exact).or(like.clone().next()) else {
            // With no package, it may be another thread's, which goes on at its own pace.
            let may_be_anothers = first.caller.thread.is_none()
                && hold.test.does_the_like_unlocked(first, hold.outline.release);
            (!is_named && (!was_read || may_be_anothers)).then_some(())?;
            lacks_one = true;
            continue;
        };
        let is_its_read = |read: &&usize| {
            **read < write
                && after.entry(**read).is_read()
                && after.entry(**read).is_on_key_of(after.entry(write))
        };
        let read = unlocked.iter().rfind(is_its_read).copied();
        let is_guarded = if was_read { read.is_some() || !needs_read } else { is_named };
        repeats.push(Work { read, write, first, is_guarded, was_read });
    }
    let sureness = |work: &Work<'_>| {
        let write = after.entry(work.write);
        let is_exact = write.fingerprint == work.first.fingerprint;
        let is_named = is_named_after(write.key(), &after.strike.lock.key);
        (work.is_guarded, is_named, !hold.test.does_unlocked(write), is_exact, work.read.is_some())
    };
    // If the work is not all there, a count or a mark that bears the lock's id may be made on any path.
    let is_telling = |work: &Work<'_>| !lacks_one || work.read.is_some();
    repeats.into_iter().rev().filter(is_telling).max_by_key(sureness)
}

/// The steps on data in this range that no lock can be what covers.
fn unlocked_steps(after: &Aftermath<'_>, range: Range<usize>) -> Vec<usize> {
    let (mut open, mut steps) = (OpenHolds::default(), Vec::new());
    let attempt = after.entry(range.start);
    let client = &attempt.caller;
    for (index, entry) in after.log.from(0).take(range.end) {
        open.advance(after.log, index);
        let mut holds = open.takes.iter().filter(|take| Some(**take) != after.staging.own_step);
        if range.contains(&index)
            && entry.is_data()
            && entry.caller.code != Code::Setup
            && entry.caller.is_same_thread(client) != Some(false)
            && entry.connection.yard() == after.strike.connection.yard()
            && !holds.any(|take| {
                let take = after.entry(*take);
                may_cover(after, take, entry) || is_part_of_one_lock(take, attempt)
            })
        {
            steps.push(index);
        }
    }
    steps
}

/// Whether this other hold may be why a step is safe: it is the step's own lock, or one to fall back on.
fn may_cover(after: &Aftermath<'_>, take: &Entry, step: &Entry) -> bool {
    let (Lock { key: lock, db, .. }, shape) = (&after.strike.lock, shape_of(take.key()));
    let is_ours = is_named_after(step.key(), lock)
        && (!is_named_after(step.key(), take.key()) || lock.contains_str(step.key()));
    let was_held_too = !take.is_on(*db, lock) && after.hold.outline.beside.contains(&shape);
    take.is_in_yard_of(step) && !(was_held_too && is_ours)
}

/// Whether both are on keys of a lock that a majority of its keys wins, as rueidislock's is.
fn is_part_of_one_lock(take: &Entry, attempt: &Entry) -> bool {
    let [one, other] =
        [take, attempt].map(|entry| (shape_of(entry.key()), entry.key().rsplit_str(":").next()));
    one == other && take.grant().is_some_and(|grant| attempt.bears(&grant.token))
}
