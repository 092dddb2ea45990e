//! A lock and data under one key.

use super::prelude::*;

register!(Rule {
    name: "key-collision",
    kind: Kind::Violation,
    order: 90,
    formerly: None,
    events: EventKinds::COLLIDED,
    new: || Box::new(KeyCollision),
    manual: Manual {
        text: "A lock and some data use the same key. Either the data was stored over a holder's \
               token, so that the release failed, or a command on the lock was answered \
               `WRONGTYPE`.\n\n\
               It is not reported if the stored value could be another holder's token, as when a \
               test plays a rival.",
        wrong: "a> SET lock:7 $A NX PX 3000\na> SET lock:7 '{\"stock\":9}'\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 3000\na> SET item:7 '{\"stock\":9}'\na> DELEX lock:7 IFEQ $A",
    },
});

const FIX: &str = "Give the lock a key of its own, such as the data's key with lock: before it.";

static OVERWRITTEN: Cause = Cause {
    message: |_| {
        "Data was stored over the holder's token, so its release did not match, and the data now \
         keeps others from taking the lock"
            .into()
    },
    fix: |_| FIX.into(),
};

static WRONG_TYPE: Cause = Cause {
    message: |_| {
        "This key is used both as a lock and for another type of value, so one of the two is \
         answered WRONGTYPE"
            .into()
    },
    fix: |_| FIX.into(),
};

struct KeyCollision;

impl Check for KeyCollision {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let What::Collided { hold, overwrite } = event.what else { return };
        let detection = match overwrite {
            None => Detection::new(&WRONG_TYPE, event).proved(hold.is_some()),
            Some(_) if hold.is_some_and(|hold| hold.token_kind == TokenKind::Payload) => return,
            Some(Overwrite {
                event: write,
                stored: stored @ (TokenKind::Payload | TokenKind::SmallNumber),
                ..
            }) => Detection::new(&OVERWRITTEN, event)
                .citing([write])
                .proved(stored == TokenKind::Payload),
            Some(_) => return,
        };
        cx.note(event.pattern, Evidence::COLLIDED);
        match hold {
            Some(hold) => cx.report_on(hold, detection),
            None => cx.report(detection),
        }
    }
}
