//! The work that a holder did in the first run, now done with no lock.

use std::ops::Range;

use bstr::ByteSlice;

use super::aftermath::Aftermath;
use crate::audit::shape_of;
use crate::explore::hold::is_named_after;
use crate::explore::staging::Lock;
use crate::explore::trace::{Entry, OpenHolds};
use crate::node::sender::Code;

/// A write that repeats one of the first run's.
pub struct Work<'a> {
    pub read: Option<usize>,
    pub write: usize,
    pub first: &'a Entry,
    /// It rests on a read, or its key is named after the lock. Otherwise it may be a count or a log.
    pub is_guarded: bool,
    /// In the first run, the holder read its key before it wrote.
    pub was_read: bool,
}

/// With no package to say who sent it. `None` if it is more likely the test's own write.
pub fn is_shown_by_the_wire(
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

/// Whether a holder that had been taken over came to release its lock only after this write.
pub fn is_before_own_release(after: &Aftermath<'_>, write: usize) -> bool {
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
pub fn ending_as_a_holder(after: &Aftermath<'_>, since: usize, write: usize) -> Option<usize> {
    let (last, _) = after.on_lock_from(since).take_while(|(index, _)| *index < write).last()?;
    let (next, entry) = after.on_lock_from(write).next()?;
    let is_ending =
        after.hold.is_later_step(entry.signature) && !after.is_release(after.entry(last));
    is_ending.then_some(next)
}

/// The surest write in this range, if all the guarded writes are repeated there that the first run's
/// holder made after its entry at `since`. Some of them alone may be the way that it handles the mishap.
pub fn repeated_work<'a>(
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
