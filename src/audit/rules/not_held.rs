//! A checked release or renewal by a client that does not have the lock.

use super::prelude::*;
use super::recent::Recent;

register!(Rule {
    name: "not-held",
    kind: Kind::Advice,
    order: 20,
    formerly: None,
    events: EventKinds::NOT_OWNER.union(EventKinds::TAKEN).union(EventKinds::REFUSED),
    new: || Box::<NotHeld>::default(),
    manual: Manual {
        text: "A client released or renewed a lock that it had been refused, or had released \
               already. The owner check made that harmless, but the code believes that it holds a \
               lock which it does not, and many libraries throw here.\n\n\
               It is not reported for a library that releases after each failed attempt and tries \
               again, as Redlock's do, or for a last renewal that crosses with its own release. \
               Without a package, any attempt on the same connection within a second counts as such \
               a retry.",
        wrong: "a> SET lock:7 $A NX PX 3000\nb> SET lock:7 $B NX PX 3000\nb> DELEX lock:7 IFEQ $B\n\
                a> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 3000\nb> SET lock:7 $B NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static AFTER_REFUSAL: Cause = Cause {
    message: |_| {
        "A client that was refused the lock went on to release or renew it, as if it had been granted".into()
    },
    fix: |_| {
        "Look at what the attempt answers, and enter the block that unlocks only if the lock was granted. \
         If the release is there for an attempt whose reply was lost, it is right as it is.".into()
    },
};

static RELEASED_AGAIN: Cause = Cause {
    message: |_| "A client released the lock again after it had released it".into(),
    fix: |_| "Release once for each time that the lock was taken.".into(),
};

static RENEWED_AFTER_RELEASE: Cause = Cause {
    message: |facts| {
        format!("A client renewed the lock {} after it had released it", duration(facts.amounts[0]))
    },
    fix: |_| "Stop the timer that renews the lock before releasing it.".into(),
};

/// A renewal that was on its way comes sooner than this.
const CROSSING_MS_MAX: i64 = 1000;
/// A library's next attempt comes sooner than this.
const RETRY_MS_MAX: i64 = 1000;

/// A release with a token that had been refused.
struct CleanUp {
    token: TokenId,
    connection: Connection,
    at_ms: i64,
}

#[derive(Default)]
struct NotHeld {
    clean_ups: Recent<CleanUp>,
}

impl Check for NotHeld {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let token = match &event.what {
            What::NotOwner(not_owner) => return self.report(event, not_owner, cx),
            _ if self.clean_ups.is_empty() => return,
            // A thread's field is the same in all its attempts, and shows no retry.
            What::Taken(take) if take.hold.form != Form::Hash => Some(take.hold.token),
            What::Refused(refusal) if event.form != Form::Hash => refusal.token,
            _ => return,
        };
        for clean_up in self.clean_ups.of_key(event.key) {
            if Some(clean_up.token) == token {
                cx.note(event.pattern, Evidence::CLEANS_UP);
            } else if !event.caller.is_known()
                && event.connection == clean_up.connection
                && event.at_ms - clean_up.at_ms <= RETRY_MS_MAX
            {
                cx.note(event.pattern, Evidence::MAY_CLEAN_UP);
            }
        }
    }
}

impl NotHeld {
    fn report(&mut self, event: &Event<'_>, not_owner: &NotOwner, cx: &mut Context<'_>) {
        let detection = match (not_owner.history, not_owner.intent) {
            (_, Intent::Check) => return,
            // The take itself tidies up after its failed attempt.
            (TokenHistory::Refused { .. }, _)
                if event.caller.takes_a_lock() || event.caller.is_tests_own_take =>
            {
                return;
            }
            (TokenHistory::Refused { event: refusal }, _) => {
                let (token, connection, at_ms) = (not_owner.token, event.connection, event.at_ms);
                self.clean_ups.add(event.key, CleanUp { token, connection, at_ms });
                let detection = Detection::new(&AFTER_REFUSAL, event).citing([refusal]);
                detection.unless(Evidence::CLEANS_UP | Evidence::MAY_CLEAN_UP)
            }
            (TokenHistory::Released { hold, event: release, .. }, Intent::Release) => {
                // A script that removes a job looks whether it is locked, and deletes other keys.
                Detection::new(&RELEASED_AGAIN, event)
                    .citing([hold, release])
                    .unless(Evidence::ASSIGNED)
            }
            (TokenHistory::Released { at_ms, .. }, _) if event.at_ms - at_ms < CROSSING_MS_MAX => {
                return;
            }
            (TokenHistory::Released { hold, event: release, at_ms }, _) => {
                let detection =
                    Detection::new(&RENEWED_AFTER_RELEASE, event).citing([hold, release]);
                detection.amounts(event.at_ms - at_ms, 0)
            }
        };
        cx.report(detection.unless(Evidence::REDLOCK));
    }
}
