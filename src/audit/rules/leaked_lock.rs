//! A lock that its holder never released.

use super::prelude::*;

register!(Rule {
    name: "leaked-lock",
    kind: Kind::Hazard,
    order: 60,
    formerly: None,
    events: EventKinds::ABANDONED,
    new: || Box::new(LeakedLock),
    manual: Manual {
        text: "A lock was never released: it expired, or was still held when the run or its \
               private yard ended. The usual cause is an early return or an exception.\n\n\
               It is reported only if other keys of its pattern are released, since some locks are \
               meant to expire. A holder that shortens its lease instead of releasing has leaked \
               nothing. It is only advice for a lock that was still held when its test ended, a \
               semaphore's permit, a key that keeps a job or a request unique, or a lock that ended at \
               a deadline which its script was given, as rueidislock's does. With a package, it \
               is also advice if [the test directs the hold](audit.md#tests-of-the-lock-itself).",
        wrong: "a> SET lock:7 $A NX PX 3000\na> DELEX lock:7 IFEQ $A\na> SET lock:8 $B NX PX 3000\nwait 3000",
        right: "a> SET lock:7 $A NX PX 3000\na> DELEX lock:7 IFEQ $A\na> SET lock:8 $B NX PX 3000\n\
                a> DELEX lock:8 IFEQ $B",
    },
});

const FIX: &str =
    "Release on every path, in a finally block or a defer, and as often as the lock was taken.";

static EXPIRED: Cause = Cause {
    message: |_| {
        "This holder never released a lock that is released elsewhere, so it stayed taken until its \
         lease ended"
            .into()
    },
    fix: |_| FIX.into(),
};

static STILL_HELD: Cause = Cause {
    message: |_| {
        "This holder never released a lock that is released elsewhere, and still had it at the end"
            .into()
    },
    fix: |_| FIX.into(),
};

static OUTLIVED_ITS_TEST: Cause = Cause {
    message: |_| {
        "This holder still had the lock when its test ended, though it is released elsewhere".into()
    },
    fix: |_| FIX.into(),
};

struct LeakedLock;

impl Check for LeakedLock {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let What::Abandoned(abandoned) = &event.what else { return };
        let hold = abandoned.hold;
        // Other rules say why these were left.
        if abandoned.own_retry().is_some() || hold.failed_release.is_some() {
            return;
        }
        let cause = match abandoned.expiry {
            Some(_) => &EXPIRED,
            None if abandoned.is_cut_short() => &OUTLIVED_ITS_TEST,
            None => &STILL_HELD,
        };
        let detection = Detection::new(cause, event)
            .citing([hold.leased.0])
            .induced_on(hold)
            .needs(Evidence::RELEASED)
            .unless(Evidence::LUMPED)
            .advice_if(Evidence::UNIQUENESS)
            .advice_unless(Evidence::RELEASED_UNPROMPTED)
            .proved(!hold.caller.is_tests_own_take && !hold.was_cut_by_test)
            .proved(!(hold.was_given_a_deadline && abandoned.expiry.is_some()))
            .proved(abandoned.is_proved() && !hold.is_permit());
        cx.report_on(hold, detection);
    }
}
