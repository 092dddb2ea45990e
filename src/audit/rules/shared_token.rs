//! A token that cannot tell holders apart.

use foldhash::HashMap;

use super::prelude::*;

register!(Rule {
    name: "shared-token",
    kind: Kind::Hazard,
    order: 20,
    formerly: None,
    events: EventKinds::TAKEN
        .union(EventKinds::REFUSED)
        .union(EventKinds::RENEWED)
        .union(EventKinds::RELEASED)
        .union(EventKinds::RETURNED)
        .union(EventKinds::TEST_ENDED),
    new: || Box::<SharedToken>::default(),
    manual: Manual {
        text: "The lock's value does not tell holders apart, so even an atomic owner check can \
               pass for the wrong one.\n\n\
               It is reported when the value is the key itself, when a rival is refused with the \
               holder's own value, or when two connections use one constant, such as `1` or \
               `locked`, however it is serialized. It is also reported when clients with different \
               names use one value that is not random. One process may reuse its token, and a key \
               that is never released or renewed needs none.",
        wrong: "a> SET lock:7 locked NX PX 3000\nb> SET lock:7 locked NX PX 3000\na> DELEX lock:7 IFEQ locked",
        right: "a> SET lock:7 $A NX PX 3000\nb> SET lock:7 $B NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static TOKEN_IS_KEY: Cause = Cause {
    message: |_| {
        "The lock's value is its own key, the same for every holder, so no check can tell them apart"
            .into()
    },
    fix: fixes::use_own_token,
};

static SAME_VALUE: Cause = Cause {
    message: |_| {
        "Different clients take the lock with the same value, so no check can tell its holders apart"
            .into()
    },
    fix: fixes::use_own_token,
};

static SAME_NAME: Cause = Cause {
    message: |_| {
        "Another connection was refused with the holder's own name and then renewed the lock, as a \
         restarted process would that took the old one's lock for its own"
            .into()
    },
    fix: fixes::use_own_token,
};

/// A token that is never used need not tell holders apart.
const TOKEN_IS_USED: Evidence = Evidence::RELEASED.union(Evidence::RENEWED);
/// A retry comes sooner than this, and a restarted process later.
const RESTART_MS_MIN: i64 = 1000;

#[derive(Default)]
struct SharedToken {
    /// For each pattern in each yard, the latest take whose token did not look random.
    last_takes: HashMap<(YardId, PatternId), LastTake>,
}

#[derive(Clone)]
struct LastTake {
    event: EventId,
    key: KeyId,
    token: TokenId,
    kind: TokenKind,
    connection: Connection,
    client_name: Text,
}

impl Check for SharedToken {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let same_value = || Detection::new(&SAME_VALUE, event).needs(TOKEN_IS_USED);
        match &event.what {
            What::Taken(take) if take.begins && take.repeats_key => {
                cx.report_on(take.hold, Detection::new(&TOKEN_IS_KEY, event));
            }
            What::Taken(take) if take.begins && take.hold.token_kind != TokenKind::Random => {
                self.compare_with_last(event, take, cx);
            }
            // After a fault, it is the holder's own retry.
            What::Refused(Refusal { holder: Some(hold), bears_holders_token: true, .. })
                if hold.is_anonymous() && hold.induced_by.is_none() =>
            {
                cx.report_on(hold, same_value());
            }
            // Had the refused one been the holder, retrying, it would be the one to release.
            What::Released { hold, .. } => {
                if let Some(twin) = hold.twin.filter(|twin| twin.connection != event.connection)
                    && hold.came_by(event.connection)
                    && hold.induced_by.is_none()
                {
                    cx.report_on(hold, same_value().citing([twin.event]));
                }
            }
            What::Renewed(Renewal { hold, .. }) if hold.token_kind == TokenKind::Label => {
                if let Some(twin) = hold.twin.filter(|twin| twin.connection == event.connection)
                    && twin.at_ms - hold.leased.1 >= RESTART_MS_MIN
                    && !hold.came_by(event.connection)
                {
                    let detection = Detection::new(&SAME_NAME, event).citing([twin.event]);
                    cx.report_on(hold, detection.proved(false));
                }
            }
            What::Returned(LateReturn { hold, rival: Some(rival), only_looked: false, .. })
                if rival.same_token =>
            {
                cx.report_on(hold, same_value().citing([rival.hold]));
            }
            What::TestEnded => {
                self.last_takes.retain(|(yard, _), _| *yard != event.connection.yard())
            }
            _ => {}
        }
    }
}

impl SharedToken {
    /// One process may use one token again and again, over any of its connections. So holders
    /// who never met are rivals only if the token names no one, or their clients' names differ.
    fn compare_with_last(&mut self, event: &Event<'_>, take: &Take<'_>, cx: &mut Context<'_>) {
        let (hold, connection) = (take.hold, event.connection);
        if matches!(hold.form, Form::Members | Form::Counter) {
            return;
        }
        let (key, token, kind) = (event.key, hold.token, hold.token_kind);
        let client_name = event.client_name.into();
        let this = LastTake { event: event.id, key, token, kind, connection, client_name };
        let Some(last) = self.last_takes.insert((connection.yard(), event.pattern), this) else {
            return;
        };
        if last.token != token {
            if (last.kind, kind) == (TokenKind::SmallNumber, TokenKind::SmallNumber) {
                cx.note(event.pattern, Evidence::NUMBERED);
            }
            return;
        }
        if last.connection == connection || last.connection.node() != connection.node() {
            return;
        }
        let names = [&last.client_name[..], event.client_name];
        let are_named_apart = names[0] != names[1] && !names.contains(&&[][..]);
        let detection =
            Detection::new(&SAME_VALUE, event).citing([last.event]).needs(TOKEN_IS_USED);
        match kind {
            // Each key's own counter starts at the same number.
            TokenKind::SmallNumber if take.may_be_fence && last.key != key => {}
            TokenKind::Constant => cx.report_on(hold, detection),
            _ if are_named_apart && last.key == key => cx.report_on(hold, detection),
            TokenKind::SmallNumber => cx.report_on(hold, detection.unless(Evidence::NUMBERED)),
            _ => {}
        }
    }
}
