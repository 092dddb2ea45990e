//! A client's release or renewal that hit the rival's lock.

use super::aftermath::Aftermath;
use super::causes;
use crate::audit::TokenKind;
use crate::audit::report::Provoked;

pub fn stolen_release(after: &Aftermath<'_>) -> Option<Provoked> {
    let (staging, rivals) = (after.staging, after.staging.rivals_grant?);
    let end = after.next_grant_or_flush(rivals).min(staging.cleared.unwrap_or(usize::MAX));
    let mut steps = after.on_lock_from(rivals).take_while(|(index, _)| *index < end);
    let (index, step) = steps.find(|(index, entry)| {
        let holder = || after.log.open_grant(entry.location(), *index);
        entry.touch.is_change && holder().is_some_and(|grant| after.entry(grant).is_rivals)
    })?;
    // After a refusal, the client's grant is a later call's.
    let taken_over = staging.own_step.filter(|own| *own < rivals);
    let first = taken_over.or_else(|| after.first_refusal())?;
    // A lock whose value is its deadline is anyone's to take once that has passed.
    let may_be_stale = after.hold.grant().may_go_stale && taken_over.is_none();
    // No time has passed, so the rival has the holder's own deadline, and a check cannot tell them apart.
    // A deadline with microseconds is changed for the rival, as any random token is.
    let mut until_theft = after.on_lock_from(rivals).take_while(|(at, _)| *at <= index);
    let was_misled = after.hold.grant().token_kind == TokenKind::Timestamp
        && until_theft.any(|(_, entry)| entry.touch.reads_value);
    let is_next = taken_over.is_some()
        && after.on_lock_from(rivals).next().is_some_and(|(next, _)| next == index);
    let is_the_applications = is_next || !after.may_be_tidying(first, index);
    let cause = if after.is_release(step) { &causes::FREED } else { &causes::CHANGED };
    (is_the_applications && !may_be_stale && !was_misled)
        .then(|| after.provoked("stolen-release", cause, first, [index]))
}
