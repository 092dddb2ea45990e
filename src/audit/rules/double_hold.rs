//! Two holders at once.

use super::prelude::*;

register!(Rule {
    name: "double-hold",
    kind: Kind::Violation,
    order: 10,
    formerly: None,
    events: EventKinds::TAKEN.union(EventKinds::GRANTED_TWICE).union(EventKinds::RETURNED),
    new: || Box::new(DoubleHold),
    manual: Manual {
        text: "Two clients held the lock at once. That happens in three ways. A holder loses the \
               lock, another client is let in, and the first then comes back as if it were the \
               owner. Or two clients read the key as free, and both then write it. Or the server \
               loses a lease to a failover, a restart or (under Redlock) a jump of one node's \
               clock, and grants the lock again.\n\n\
               No choice of lease prevents the third. There the guarded resource itself must \
               refuse writes that carry an old fencing number.",
        wrong: "a> SET lock:7 $A NX PX 3000\nwait 3500\nb> SET lock:7 $B NX PX 3000\n\
                a> DELEX lock:7 IFEQ $A\nb> DELEX lock:7 IFEQ $B",
        right: "a> SET lock:7 $A NX PX 30000\nwait 3500\nb> SET lock:7 $B NX PX 30000\na> DELEX lock:7 IFEQ $A",
    },
});

static AFTER_OVERRUN: Cause = Cause {
    message: |_| {
        "Two clients held the lock at once: the first one's lease ended, the second was let in, and \
         the first then still acted as the owner"
            .into()
    },
    fix: fixes::outlast_the_work,
};

static AFTER_VANISHING: Cause = Cause {
    message: |_| {
        "Two clients held the lock at once: the server lost the first one's lock before its lease was \
         up, and let the second in"
            .into()
    },
    fix: |_| {
        "No lease survives this, so have the resource refuse writes with an old fencing number, from \
         a counter that cannot go back:\nUPDATE ... SET fence = <number> WHERE fence <= <number>"
            .into()
    },
};

static AFTER_THEFT: Cause = Cause {
    message: |_| {
        "Two clients held the lock at once: the first one's lock was deleted under it, and the second \
         was let in"
            .into()
    },
    fix: |facts| match facts.evidence.contains(Evidence::UNCHECKED_RELEASE) {
        true => fixes::check_on_release(facts),
        false => fixes::use_own_token(facts),
    },
};

static AFTER_RACY_TAKE: Cause = Cause {
    message: |_| {
        "Two clients held the lock at once: both saw it free, and both then wrote it".into()
    },
    fix: fixes::take_in_one_step,
};

struct DoubleHold;

impl Check for DoubleHold {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let (hold, detection) = match &event.what {
            What::Taken(Take { hold: second, displaced: Some(first), .. }) => {
                let shown_by = ShownBy::token_unless(first.token == second.token);
                let detection = Detection::new(&AFTER_RACY_TAKE, event).shown_by(shown_by);
                (*first, detection.citing(first.free_read).citing(second.free_read))
            }
            // A read may have been the first one's release, finding nothing to delete.
            What::GrantedTwice { first, same_token, may_know } => {
                let unless = if *may_know { Evidence::READS_FIRST } else { Evidence::empty() };
                let detection = Detection::new(&AFTER_VANISHING, event).unless(unless);
                let loss = first.loss().map(|loss| loss.event);
                (*first, detection.citing(loss).shown_by(ShownBy::token_unless(*same_token)))
            }
            What::Returned(late @ LateReturn { hold, loss, rival: Some(rival), .. }) => {
                let cause = match loss.cause {
                    _ if late.overran_by_ms.is_some() => &AFTER_OVERRUN,
                    LossCause::Vanished => &AFTER_VANISHING,
                    _ => &AFTER_THEFT,
                };
                let detection = Detection::new(cause, event)
                    .citing([hold.leased.0, loss.event, rival.hold])
                    .shown_by(late.shown_by)
                    .unless(Evidence::against(
                        late.shown_by,
                        late.assumes_no_pool || late.only_looked,
                    ))
                    .advice_if(Evidence::of_stepping_down(late.is_told))
                    .proved(!(hold.is_kept_by_test(event.caller) && late.overran_by_ms.is_some()))
                    .proved(!hold.is_late_by_sampling(event.at_ms));
                (*hold, detection)
            }
            _ => return,
        };
        cx.report_on(hold, detection.induced_on(hold));
    }
}
