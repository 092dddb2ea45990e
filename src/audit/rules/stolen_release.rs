//! A release or a renewal that hits another's lock.

use super::prelude::*;

register!(Rule {
    name: "stolen-release",
    kind: Kind::Violation,
    order: 20,
    formerly: None,
    events: EventKinds::INTRUDED.union(EventKinds::RETURNED),
    new: || Box::new(StolenRelease),
    manual: Manual {
        text: "A client released or renewed another client's lock. Either its own lease had ended, \
               or it was refused the lock and unlocked all the same. The hazard that let this \
               happen is reported too.",
        wrong: "a> SET lock:7 $A NX PX 3000\nb> SET lock:7 $B NX PX 3000\nb> DEL lock:7\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 3000\nb> SET lock:7 $B NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

const BY_RELEASE_MESSAGE: &str =
    "One client's release deleted a lock that another held, which left that holder unprotected";
const BY_RENEWAL_MESSAGE: &str = "One client's renewal changed a lock that another held";

static BY_RELEASE: Cause =
    Cause { message: |_| BY_RELEASE_MESSAGE.into(), fix: fixes::check_on_release };

static BY_RENEWAL: Cause =
    Cause { message: |_| BY_RENEWAL_MESSAGE.into(), fix: fixes::check_on_renewal };

static PASSED_THE_CHECK: Cause = Cause {
    message: |_| {
        "One client's release or renewal hit a lock that another held. It checked the owner, but both \
         have the same token"
            .into()
    },
    fix: fixes::use_own_token,
};

struct StolenRelease;

impl Check for StolenRelease {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        match &event.what {
            What::Intruded(Intrusion { intruder, refusal, victim, intent, check, shown_by }) => {
                let cause = match (check, intent) {
                    (OwnerCheck::Atomic, _) => &PASSED_THE_CHECK,
                    (_, Intent::Release) => &BY_RELEASE,
                    _ => &BY_RENEWAL,
                };
                let hold = intruder.unwrap_or(victim);
                let detection = Detection::new(cause, event)
                    .citing([victim.id])
                    .citing(hold.loss().map(|loss| loss.event))
                    .citing(check.read())
                    .citing(*refusal)
                    .induced_on(hold)
                    .shown_by(*shown_by)
                    .unless(Evidence::against(*shown_by, true));
                cx.report_on(hold, detection);
            }
            // The holder's coming back shows that the deletion was not its own.
            What::Returned(late) if matches!(late.loss.cause, LossCause::Deleted { .. }) => {
                let detection = Detection::new(&BY_RELEASE, event)
                    .citing([late.loss.event])
                    .induced_on(late.hold)
                    .shown_by(late.shown_by)
                    .unless(Evidence::against(late.shown_by, late.assumes_no_pool));
                cx.report_on(late.hold, detection);
            }
            _ => {}
        }
    }
}
