//! A release whose check is a step of its own.

use super::prelude::*;

register!(Rule {
    name: "racy-release",
    kind: Kind::Hazard,
    order: 40,
    formerly: None,
    events: EventKinds::RELEASED,
    new: || Box::new(RacyRelease),
    manual: Manual {
        text: "The owner is checked in one step and the lock deleted in another, on any \
               connection. If the lease ends between them, the next holder's lock is freed.\n\n\
               `YARD.FAULT ADD AFTER GET EXPIRE` stages this. A check is safe in a script, under \
               `WATCH`, or as part of the deleting command.",
        wrong: "a> SET lock:7 $A NX PX 3000\na> GET lock:7\na> DEL lock:7",
        right: "a> SET lock:7 $A NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static TWO_STEPS: Cause = Cause {
    message: |_| {
        "The owner is checked in one step and the lock deleted in another, so if the lease ends \
         between them the next holder's lock is freed"
            .into()
    },
    fix: fixes::check_on_release,
};

struct RacyRelease;

impl Check for RacyRelease {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        if let What::Released { hold, check: OwnerCheck::Separate(read) } = event.what {
            cx.report_on(hold, Detection::new(&TWO_STEPS, event).citing([read]));
        }
    }
}
