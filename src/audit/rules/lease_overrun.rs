//! A holder that outlasts its lease.

use super::prelude::*;

register!(Rule {
    name: "lease-overrun",
    kind: Kind::Violation,
    order: 30,
    formerly: None,
    events: EventKinds::RETURNED,
    new: || Box::new(LeaseOverrun),
    manual: Manual {
        text: "A holder was still working after its lease had ended, so the end of its work was \
               unprotected.\n\n\
               The auditor sees this when the holder releases, renews or checks the lock too late, \
               as by Redisson's `isHeldByCurrentThread()`. If the code always sends `GET` or \
               `EXISTS` before it releases, a late one of those counts too. A semaphore's lease \
               ends when its member is removed for its score.\n\n\
               With a package, it is only advice if [the test directs the \
               hold](audit.md#tests-of-the-lock-itself), as a test of expiry does. So is the \
               `double-hold` that follows. Both are also advice on a key with `leader` \
               in its name, if the late step checks the owner: a leader may have stepped down in time.",
        wrong: "a> SET lock:7 $A NX PX 3000\nwait 7000\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 30000\nwait 7000\na> DELEX lock:7 IFEQ $A",
    },
});

static CAME_BACK_LATE: Cause = Cause {
    message: |facts| {
        let when = match facts.amounts[0] {
            ..=0 => String::new(),
            ms => duration(ms) + " ",
        };
        format!(
            "The holder still acted as the owner {when}after its lease had ended, so whatever it did \
             in that time was unprotected"
        )
    },
    fix: fixes::outlast_the_work,
};

struct LeaseOverrun;

impl Check for LeaseOverrun {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        if let What::Returned(late @ LateReturn { hold, overran_by_ms: Some(ms), .. }) = &event.what
        {
            let detection = Detection::new(&CAME_BACK_LATE, event)
                .citing([hold.leased.0, late.loss.event])
                .amounts(*ms, 0)
                .induced_on(hold)
                .shown_by(late.shown_by)
                .unless(Evidence::against(late.shown_by, late.assumes_no_pool))
                .advice_if(Evidence::of_stepping_down(late.is_told))
                .proved(!hold.is_kept_by_test(event.caller))
                .proved(!hold.is_late_by_sampling(event.at_ms));
            cx.report_on(hold, detection);
        }
    }
}
