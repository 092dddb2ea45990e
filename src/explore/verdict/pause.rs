//! What came of letting one client pass another.

use super::aftermath::Aftermath;
use super::causes::{self, TEST_FAILURE};
use crate::audit::report::Provoked;
use crate::explore::race::RaceKind;
use crate::explore::request::Fingerprint;
use crate::explore::trace::Entry;

pub fn broken_exclusion(after: &Aftermath<'_>, passing: usize) -> Option<Provoked> {
    let paused = after.staging.own_step?;
    match after.staging.trial.race.as_ref()?.kind {
        RaceKind::Update { own, others, .. } => {
            lost_update(after, (paused, own), (passing, others))
        }
        RaceKind::Order => deadlock(after, paused, passing),
        RaceKind::Take => double_hold(after, paused, passing),
    }
}

/// A client that is refused a lock meanwhile may rightly fail its test.
pub fn failure(after: &Aftermath<'_>, passing: usize) -> Option<Provoked> {
    after.staging.trial.race.as_ref()?.control()?;
    let paused = after.staging.own_step?;
    let was_refused = after.clients_from(paused).any(|(_, entry)| entry.is_refusal());
    let write = after.on_lock_from(passing + 1).find(|(_, entry)| entry.is_plain_write());
    let cited = [paused, passing].into_iter().chain(write.map(|(index, _)| index));
    (!was_refused).then(|| on_data(after, TEST_FAILURE, &causes::NEEDS_ORDER, paused, cited))?
}

/// Each client is given by a step of its own, and its write in the first run.
fn lost_update(
    after: &Aftermath<'_>,
    (paused, own): (usize, Fingerprint),
    (passing, others): (usize, Fingerprint),
) -> Option<Provoked> {
    let end = after.next_grant_or_flush(paused);
    let on_key = after.on_lock_from(paused + 1).take_while(|(index, _)| *index < end);
    let write_by = |client: usize, from: usize| {
        let is_its = |(index, entry): &(usize, &Entry)| {
            *index >= from && entry.touch.is_change && entry.is_same_client(after.entry(client))
        };
        on_key.clone().find(is_its).map(|(index, _)| index)
    };
    // With no package, a pool may have lent it another connection. Its value tells it.
    let by_value = on_key.clone().find(|(index, entry)| {
        *index > passing
            && entry.caller.thread.is_none()
            && entry.is_overwrite()
            && entry.fingerprint == own
    });
    let own_write = by_value.map(|(index, _)| index).or_else(|| write_by(paused, passing + 1))?;
    let others_write = write_by(passing, passing).filter(|write| *write != own_write)?;
    let (lost, stale, read, first) = match own_write > others_write {
        true => (others_write, own_write, paused, own),
        false => (own_write, others_write, passing, others),
    };
    let (write, knows_threads) = (after.entry(stale), after.entry(stale).caller.thread.is_some());
    // Through a pool, any read may be the writer's.
    let is_fresh_read = |(index, entry): (usize, &Entry)| {
        (lost + 1..stale).contains(&index) && (!knows_threads || entry.is_same_client(write))
    };
    let rests_on_old_read = write.is_overwrite()
        && write.fingerprint.loose == first.loose
        && (knows_threads || (write.fingerprint == first) == (read == paused))
        && !on_key.clone().any(is_fresh_read);
    let others_read = on_key
        .take_while(|(index, _)| *index < others_write)
        .filter(|(_, entry)| entry.is_same_client(after.entry(passing)))
        .last();
    let cited =
        [paused, passing, lost, stale].into_iter().chain(others_read.map(|(index, _)| index));
    rests_on_old_read.then(|| on_data(after, "lost-update", &causes::LOST_UPDATE, stale, cited))?
}

/// A finding on the lock nearest to these steps, about the data of the step at `data`.
fn on_data(
    after: &Aftermath<'_>,
    rule: &'static str,
    cause: &'static crate::audit::Cause,
    data: usize,
    cited: impl Iterator<Item = usize>,
) -> Option<Provoked> {
    let key = &after.staging.trial.point.key;
    let takes = after
        .clients_from(0)
        .filter(|(_, entry)| entry.begins_a_clients_hold() && key.matches(entry.key()));
    let (take, _) = takes.min_by_key(|(index, _)| index.abs_diff(data))?;
    let other = Some(after.entry(data).touch.event.clone());
    Some(Provoked { other, ..after.provoked(rule, cause, take, cited) })
}

/// Each was refused the other's lock, and neither let go until a lease ended or the server did so for one.
fn deadlock(after: &Aftermath<'_>, paused: usize, passing: usize) -> Option<Provoked> {
    let takes = [paused, passing].map(|take| after.entry(take));
    let is_next_grant = |(_, entry): &(usize, &Entry)| {
        entry.grant().is_some() && takes.iter().any(|take| entry.is_on_key_of(take))
    };
    let next_grant = after.clients_from(passing + 1).find(is_next_grant).map(|(index, _)| index);
    let end = after
        .staging
        .cleared
        .or(next_grant)
        .or(after.has_hung.then_some(after.log.entries.len()))?;
    let wait_for = |take: usize, waiter: usize| {
        let held = after.entry(take);
        (after.log.open_grant(held.location(), end) == Some(take)).then_some(())?;
        let mut steps = after.clients_from(passing).take_while(|(index, _)| *index < end);
        let is_wait = |entry: &Entry| {
            let is_waiters =
                entry.caller.is_same_thread(&after.entry(waiter).caller) != Some(false);
            entry.is_on_key_of(held) && entry.is_refusal() && is_waiters
        };
        steps.find(|(_, entry)| is_wait(entry)).map(|(index, _)| index)
    };
    let cited = [passing, wait_for(paused, passing)?, wait_for(passing, paused)?];
    let other = Some(after.entry(passing).touch.event.clone());
    Some(Provoked { other, ..after.provoked("deadlock", &causes::DEADLOCK, paused, cited) })
}

/// Both had read the lock as free, and both then stored their tokens.
fn double_hold(after: &Aftermath<'_>, paused: usize, passing: usize) -> Option<Provoked> {
    let is_own_take = |(_, entry): &(usize, &Entry)| {
        entry.touch.is_change
            && after.is_attempt(entry)
            && entry.is_same_client(after.entry(paused))
    };
    let (take, _) = after.on_lock_from(passing + 1).find(is_own_take)?;
    let is_held = after.log.open_grant(after.entry(passing).location(), take) == Some(passing);
    is_held.then(|| after.provoked("double-hold", &causes::TAKEN_TWICE, passing, [paused, take]))
}
