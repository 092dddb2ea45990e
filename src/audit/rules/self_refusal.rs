//! A retry that loses to its own first attempt.

use super::prelude::*;

register!(Rule {
    name: "self-refusal",
    kind: Kind::Violation,
    order: 80,
    formerly: Some("leaked-lock"),
    events: EventKinds::ABANDONED,
    new: || Box::new(SelfRefusal),
    manual: Manual {
        text: "A client takes the lock, but the reply is lost, so it tries again. Its own first \
               attempt now refuses it. It gives up, and no one ever releases the lock.\n\n\
               `YARD.FAULT ADD AFTER SET DISCONNECT` stages this. Expecting or allowing \
               `leaked-lock` covers this rule too.",
        wrong: "a> SET lock:7 $A NX PX 3000\nretry> SET lock:7 $A NX PX 3000\nwait 3000",
        right: "a> SET lock:7 $A NX PX 3000\nretry> SET lock:7 $A NX GET PX 3000\nretry> DELEX lock:7 IFEQ $A",
    },
});

static REFUSED_BY_ITSELF: Cause = Cause {
    message: |_| {
        "An attempt was refused by a lock that bore its own token, and no one then released that lock"
            .into()
    },
    fix: |facts| match facts.form {
        Form::String => format!(
            "Take a refusal by your own token for success. This answers the holder's token, or nil \
             if it took the lock:\nSET {} <token> NX GET PX <lease ms>",
            facts.key
        ),
        _ => format!(
            "After a retry that is refused, release with the same token:\n{}",
            fixes::release_commands(facts)
        ),
    },
};

struct SelfRefusal;

impl Check for SelfRefusal {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let What::Abandoned(abandoned) = &event.what else { return };
        let (hold, Some(retry)) = (abandoned.hold, abandoned.own_retry()) else { return };
        let detection = Detection::new(&REFUSED_BY_ITSELF, event).citing([retry]).induced_on(hold);
        // Long after, it is a process with one token that looks whether its own key has expired.
        let is_retry = hold.twin.is_some_and(|twin| twin.at_ms - hold.leased.1 < RETRY_MS_MAX);
        let detection = if is_retry { detection } else { detection.needs(Evidence::RELEASED) };
        let detection = detection.shown_by(ShownBy::Token).advice_if(Evidence::UNIQUENESS);
        cx.report_on(hold, detection.proved(abandoned.is_proved()));
    }
}

/// Clients give up on a reply, and try again, within this.
const RETRY_MS_MAX: i64 = 10_000;
