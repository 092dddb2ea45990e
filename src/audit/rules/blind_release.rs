//! A release with no check of the owner.

use super::prelude::*;

register!(Rule {
    name: "blind-release",
    kind: Kind::Hazard,
    order: 30,
    formerly: None,
    events: EventKinds::RELEASED,
    new: || Box::new(BlindRelease),
    manual: Manual {
        text: "The lock is deleted with no check of its owner. A holder whose lease has ended then \
               frees the next holder's lock.\n\n\
               `EXISTS`, `DELEX IFNE` and a `GET` inside `MULTI` do not count as checks. Before \
               Redis 8.4, put the check and the `DEL` in one script.",
        wrong: "a> SET lock:7 $A NX PX 3000\na> DEL lock:7",
        right: "a> SET lock:7 $A NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static UNCHECKED: Cause = Cause {
    message: |facts| {
        let harm = match facts.evidence.contains(Evidence::LEASED) {
            true => "a holder whose lease has ended frees the next holder's lock",
            false => {
                "once it is given a lease, a holder that outlasts it will free the next holder's lock"
            }
        };
        format!("The lock is deleted with no check of its owner, so {harm}")
    },
    fix: fixes::check_on_release,
};

struct BlindRelease;

impl Check for BlindRelease {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        if let What::Released { hold, check: OwnerCheck::None } = event.what {
            cx.report_on(hold, Detection::new(&UNCHECKED, event));
        }
    }
}
