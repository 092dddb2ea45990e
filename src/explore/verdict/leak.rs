//! A lock that its holder left behind after a mishap.

use super::aftermath::Aftermath;
use super::causes;
use crate::audit::report::Provoked;
use crate::audit::{Form, TokenKind};
use crate::explore::trace::{Entry, Note};
use crate::node::sender::Code;

pub fn after_error(after: &Aftermath<'_>) -> Option<Provoked> {
    let own = left_lock(after)?;
    // A holder may cut its lease short, or leave a mark, to keep others off for a while.
    let is_deliberate = |(_, entry): (usize, &Entry)| {
        entry.touch.is_change
            && !entry.is_release()
            && entry.touch.hold == after.entry(own).touch.hold
            && !after.is_attempt(entry)
            && !after.hold.is_later_step(entry.signature)
            && entry.caller.code != Code::Library
            && (after.hold.grant().form == Form::String)
    };
    (!after.on_lock_from(after.strike.from).any(is_deliberate)).then_some(())?;
    // With no package, a hold in which nothing is written may be a test's, around its assertions.
    let is_the_applications =
        after.entry(own).caller.code == Code::Application || after.hold.writes().next().is_some();
    let provoked = after.provoked("leaked-lock", &causes::LEFT_AFTER_ERROR, own, None);
    Some(Provoked { is_proved: is_the_applications && has_moved_on(after), ..provoked })
}

pub fn after_unknown_script(after: &Aftermath<'_>) -> Option<Provoked> {
    after.script_never_run()?;
    let provoked =
        after.provoked("leaked-lock", &causes::LEFT_WITHOUT_SCRIPT, left_lock(after)?, None);
    Some(Provoked { is_proved: has_moved_on(after), ..provoked })
}

/// The client sent its take again, with the token that the lost reply had granted.
pub fn after_retry(after: &Aftermath<'_>) -> Option<Provoked> {
    let own = left_lock(after)?;
    let (take, grant) = (after.entry(own), after.entry(own).grant()?);
    let is_retry = |(_, entry): &(usize, &Entry)| {
        after.is_attempt(entry)
            && entry.bears(&grant.token)
            && entry.connection.node() == take.connection.node()
    };
    let (retry, attempt) = after.on_lock_from(after.strike.from).find(is_retry)?;
    // A token may be a thread's or a process's, and then a later call has it too.
    let mut between = after.clients_from(after.strike.from).take_while(|(index, _)| *index < retry);
    let is_same_call = attempt.caller.is_same_call(&take.caller).unwrap_or_else(|| {
        !between.any(|(_, entry)| entry.is_data())
            && !after.log.has_note_between(Note::Flush, own, retry)
    });
    let names_holder = matches!(grant.token_kind, TokenKind::Random | TokenKind::Label);
    (is_same_call
        && names_holder
        && attempt.touch.hold.is_none_or(|hold| Some(hold) == take.touch.hold))
    .then_some(())?;
    if !attempt.touch.is_change {
        return Some(after.provoked("self-refusal", &causes::REFUSED_BY_ITSELF, own, [retry]));
    }
    let (release, _) = after.on_lock_from(retry).find(|(_, entry)| after.is_release(entry))?;
    let provoked = after.provoked("leaked-lock", &causes::ENTERED_TWICE, own, [retry, release]);
    Some(Provoked { is_proved: has_moved_on(after), ..provoked })
}

/// In a run that had to be ended, it may only have been slow, unless someone then asked in vain.
fn has_moved_on(after: &Aftermath<'_>) -> bool {
    !after.has_hung || after.staging.cleared.is_some()
}

/// The client's grant, if it has taken the lock more often than it has tried to release it.
fn left_lock(after: &Aftermath<'_>) -> Option<usize> {
    let own = after.staging.own_step?;
    let grant = after.entry(own).grant()?;
    let (mut takes, mut releases, mut has_successor) = (1, 0, false);
    for (index, entry) in after.on_lock_from(own + 1) {
        let is_holders = entry.bears(&grant.token);
        let reenters = grant.form == Form::Hash && entry.touch.is_change && entry.grant().is_none();
        has_successor |= entry.begins_a_clients_hold();
        if after.is_attempt(entry) {
            takes += usize::from(is_holders && (reenters || entry.begins_a_clients_hold()));
        } else if after.is_release(entry) {
            // Where the holder's own release is a plain deletion, the two cannot be told apart.
            let is_its_release =
                entry.signature == after.hold.release().signature && !entry.caller.is_of_the_test();
            let is_anothers =
                is_its_release && after.hold.release().bears(&after.hold.grant().token);
            releases += usize::from(
                is_holders
                    || (!has_successor
                        && !is_anothers
                        && (is_its_release || !after.may_be_tidying(own, index))),
            );
        } else if entry.touch.hold != after.entry(own).touch.hold || after.staging.cleared.is_some()
        {
            // It may have come to release, and been told by its check that the lock had gone.
            releases += usize::from(is_check_before_release(after, entry));
        }
    }
    (takes > releases).then_some(own)
}

fn is_check_before_release(after: &Aftermath<'_>, entry: &Entry) -> bool {
    let last_work = after.hold.outline.data.last();
    after.hold.later_steps().any(|(index, step)| {
        step.signature == entry.signature && !step.touch.is_change && last_work < Some(&index)
    })
}
