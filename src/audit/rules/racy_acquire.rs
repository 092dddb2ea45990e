//! A take whose check is a step of its own.

use super::prelude::*;

register!(Rule {
    name: "racy-acquire",
    kind: Kind::Hazard,
    order: 5,
    formerly: None,
    events: EventKinds::TAKEN,
    new: || Box::new(RacyAcquire),
    manual: Manual {
        text: "The lock is read as free in one step and written in another, so two clients can \
               both take it. The same goes for reading a stale timestamp and then taking over by \
               `GETSET`.\n\n\
               If the run also asks for that key with `NX`, a plain `SET` counts as a test's \
               set-up, and is not reported.",
        wrong: "a> GET lock:7\na> SET lock:7 $A PX 3000\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static READ_THEN_WRITTEN: Cause = Cause {
    message: |_| {
        "The lock is read as free in one step and written in another, so two clients can both take it"
            .into()
    },
    fix: fixes::take_in_one_step,
};

static TAKEN_OVER: Cause = Cause {
    message: |_| {
        "A stale lock is read in one step and taken over in another, so when two clients do that at \
         once, the loser's value replaces the winner's"
            .into()
    },
    fix: |facts| {
        format!(
            "Let the server end the lease, in place of a takeover:\n{}",
            fixes::take_command(facts)
        )
    },
};

struct RacyAcquire;

impl Check for RacyAcquire {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let What::Taken(Take { hold, method, .. }) = event.what else { return };
        let detection = match method {
            TakeMethod::AfterRead(read) => Detection::new(&READ_THEN_WRITTEN, event)
                .citing([read])
                .unless(Evidence::EXCLUSIVE | Evidence::REFUSED),
            TakeMethod::Takeover(read) => Detection::new(&TAKEN_OVER, event).citing([read]),
            _ => return,
        };
        cx.report_on(hold, detection);
    }
}
