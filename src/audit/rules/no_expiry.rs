//! A lock with no lease.

use super::prelude::*;
use crate::audit::recognize::is_deadline;

register!(Rule {
    name: "no-expiry",
    kind: Kind::Hazard,
    order: 10,
    formerly: None,
    events: EventKinds::TAKEN.union(EventKinds::RENEWED),
    new: || Box::new(NoExpiry),
    manual: Manual {
        text: "The lock is taken with no lease, gets its lease in a second step, or loses it to a \
               later write. If its holder dies, the lock is held for ever.\n\n\
               Commands in one script or `MULTI` are one step. A value that gives the time at \
               which others may take over counts as a lease. It is only advice for a key that is set \
               by the script that queues a job, as BullMQ's deduplication is.",
        wrong: "a> SETNX lock:7 $A\na> EXPIRE lock:7 3\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static NO_LEASE: Cause = Cause {
    message: |_| "The lock is taken with no lease, so a holder that dies keeps it for ever".into(),
    fix: fixes::take_in_one_step,
};

static SECOND_STEP: Cause = Cause {
    message: |_| {
        "The lock gets its lease in a second step, so a holder that dies between the two keeps it for ever"
            .into()
    },
    fix: fixes::take_in_one_step,
};

static REMOVED: Cause = Cause {
    message: |_| {
        "This write takes the lock's lease away, so a holder that then dies keeps it for ever"
            .into()
    },
    fix: |facts| format!("Give every write of the lock a lease:\n{}", fixes::renew_command(facts)),
};

struct NoExpiry;

impl Check for NoExpiry {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let unleased = |cause, hold: &Hold| {
            let holds_its_deadline = is_deadline(&hold.token_text, event.at_ms);
            let detection = Detection::new(cause, event).unless(Evidence::TAKEN_OVER);
            detection.advice_if(Evidence::QUEUED).proved(!holds_its_deadline)
        };
        match event.what {
            // A member's lease is its score.
            What::Taken(Take { hold, lease_ms: None, .. }) if hold.form != Form::Members => {
                cx.report_on(hold, unleased(&NO_LEASE, hold));
            }
            What::Renewed(Renewal { hold, change: LeaseChange::First { .. }, .. }) => {
                cx.report_on(
                    hold,
                    Detection { amends: Some(&NO_LEASE), ..unleased(&SECOND_STEP, hold) },
                );
            }
            What::Renewed(Renewal { hold, change: LeaseChange::Removed, .. }) => {
                cx.report_on(hold, Detection::new(&REMOVED, event));
            }
            _ => {}
        }
    }
}
