//! A checked release or renewal by a client that does not have the lock.

use foldhash::HashMap;

use super::prelude::*;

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
               again, as Redlock's do, or for a last renewal that crosses with its own release.",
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
        "Look at what the attempt answers, and enter the block that unlocks only if the lock was granted.".into()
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
const KEYS_MAX: usize = 1024;

#[derive(Default)]
struct NotHeld {
    /// For each key, the latest token that was refused and then released.
    cleaned_up: HashMap<KeyId, TokenId>,
}

impl Check for NotHeld {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let token = match &event.what {
            What::NotOwner(not_owner) => return self.report(event, not_owner, cx),
            _ if self.cleaned_up.is_empty() => return,
            // A thread's field is the same in all its attempts, and shows no retry.
            What::Taken(take) if take.hold.form != Form::Hash => Some(take.hold.token),
            What::Refused(refusal) if event.form != Form::Hash => refusal.token,
            _ => return,
        };
        if self.cleaned_up.get(&event.key).copied().is_some_and(|known| Some(known) == token) {
            cx.note(event.pattern, Evidence::CLEANS_UP);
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
                if self.cleaned_up.len() == KEYS_MAX {
                    self.cleaned_up.clear();
                }
                self.cleaned_up.insert(event.key, not_owner.token);
                Detection::new(&AFTER_REFUSAL, event).citing([refusal]).unless(Evidence::CLEANS_UP)
            }
            (TokenHistory::Released { hold, event: release, .. }, Intent::Release) => {
                Detection::new(&RELEASED_AGAIN, event).citing([hold, release])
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
