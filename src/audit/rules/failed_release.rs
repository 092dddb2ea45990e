//! A release with the wrong token.

use super::prelude::*;

register!(Rule {
    name: "failed-release",
    kind: Kind::Violation,
    order: 70,
    formerly: Some("leaked-lock"),
    events: EventKinds::ABANDONED,
    new: || Box::new(FailedRelease),
    manual: Manual {
        text: "A release carried a token that never asked for the lock, and the real holder never \
               released it. Either the token was serialized one way to store it and another way to \
               compare it, or one thread took the lock and another released it.\n\n\
               It is only advice if the key is then just looked at, as in a test that a stranger \
               cannot release it, or if [the test directs the \
               hold](audit.md#tests-of-the-lock-itself). Expecting or allowing `leaked-lock` covers this rule too.",
        wrong: "a> SET lock:7 '\"$A\"' NX PX 3000\na> DELEX lock:7 IFEQ $A\nwait 3000",
        right: "a> SET lock:7 $A NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static WRONG_TOKEN: Cause = Cause {
    message: |_| {
        "A release bore a token that had never held this lock or asked for it, so it did nothing, and \
         the holder never released the lock"
            .into()
    },
    fix: |facts| {
        match facts.form {
        Form::Hash => "Release on the thread that took the lock, or pass that thread's id, and look at \
                       what the release answers."
            .into(),
        _ => "Release with the very bytes that the take stored, through the same serializer, and look \
              at what the release answers."
            .into(),
    }
    },
};

struct FailedRelease;

impl Check for FailedRelease {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        if let What::Abandoned(abandoned) = &event.what
            && let (hold, Some(release)) = (abandoned.hold, abandoned.hold.failed_release)
        {
            let detection = Detection::new(&WRONG_TOKEN, event).citing([release]);
            let detection = detection.shown_by(ShownBy::Token).advice_if(Evidence::UNIQUENESS);
            let is_asserted =
                (abandoned.last_read > release || hold.probed) && hold.refusals.count == 0;
            let detection = detection.proved(!is_asserted && !hold.is_failed_release_directed);
            cx.report_on(hold, detection.proved(abandoned.is_proved()));
        }
    }
}
