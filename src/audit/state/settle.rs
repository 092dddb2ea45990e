//! What a hold amounts to if nothing more is heard of it.

use super::key::LockKey;
use super::lock::late_return;
use super::run::RunState;
use super::surroundings::Surroundings;
use crate::audit::event::{Abandonment, Ending, EventId, Form, Hold, LateReturn, Loss, What};
use crate::audit::recognize::{Evidence, Pattern};

pub fn settle(
    run: &mut RunState<'_>,
    yard: &Surroundings,
    lock: &LockKey,
    hold: &Hold,
    ending: Ending,
) {
    let pattern = &run.patterns[lock.pattern];
    let quorum = yard.quorum(pattern);
    if hold.means_to_leave || hold.peak < quorum {
        return;
    }
    let abandoned =
        |expiry| What::Abandoned(Abandonment { hold, expiry, ending, last_read: lock.last_read });
    let (id, at_ms, what) = match hold.loss().filter(|loss| loss.is_open_expiry()) {
        Some(loss) => match late_release(loss, pattern).filter(|_| hold.form != Form::Members) {
            Some((read, at_ms)) => {
                let late = late_return(hold, loss, quorum, at_ms);
                let rival = late.rival.filter(|rival| rival.hold < read);
                (read, at_ms, What::Returned(LateReturn { rival, only_looked: true, ..late }))
            }
            None if loss.maybe_returned && pattern.has(Evidence::UNCHECKED_RELEASE) => return,
            None => (loss.event, loss.at_ms, abandoned(Some(loss.event))),
        },
        // A permit that is still there may have been dropped out of our sight.
        None if hold.is_holding() && ending != Ending::Undecided && !hold.is_permit() => {
            (hold.leased.0, hold.leased.1, abandoned(None))
        }
        None => return,
    };
    run.emit(&lock.event(
        &lock.record(id, at_ms, hold.taker()),
        hold.test,
        (&[], hold.caller),
        what,
    ));
}

/// Where a release begins with a look at the key, one that comes too late ends with it.
fn late_release(loss: &Loss, pattern: &Pattern) -> Option<(EventId, i64)> {
    let reads_first = pattern.has(Evidence::READS_FIRST)
        || pattern.is_never_released_by(Evidence::UNREAD_RELEASE);
    let probes_first = pattern.is_never_released_by(Evidence::UNPROBED_RELEASE);
    loss.late_read.filter(|_| reads_first).or(loss.late_probe.filter(|_| probes_first))
}
