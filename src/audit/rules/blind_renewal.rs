//! A renewal with no atomic check of the owner.

use super::prelude::*;

register!(Rule {
    name: "blind-renewal",
    kind: Kind::Hazard,
    order: 50,
    formerly: None,
    events: EventKinds::RENEWED,
    new: || Box::new(BlindRenewal),
    manual: Manual {
        text: "The lease is renewed with no atomic check of its owner, so a late holder changes \
               the next holder's lock. A test that only cuts a lease short is not reported.",
        wrong: "a> SET lock:7 $A NX PX 3000\nwait 1000\na> EXPIRE lock:7 3\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 3000\nwait 1000\na> SET lock:7 $A IFEQ $A PX 3000\n\
                a> DELEX lock:7 IFEQ $A",
    },
});

static UNCHECKED: Cause = Cause {
    message: |_| {
        "The lease is renewed with no atomic check of the owner, so a holder whose lease has ended \
         changes the next holder's lock"
            .into()
    },
    fix: fixes::check_on_renewal,
};

struct BlindRenewal;

impl Check for BlindRenewal {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        // The lease of a semaphore's key is all its members', and any of them may renew it.
        if let What::Renewed(Renewal {
            hold,
            check,
            change: LeaseChange::Renewed { .. },
            rewrites_value,
        }) = event.what
            && check != OwnerCheck::Atomic
            && hold.form != Form::Members
        {
            // Where a plain `SET` takes the lock, this one may be a take too.
            let doubt = if rewrites_value { Evidence::TAKEN_AFTER_READ } else { Evidence::empty() };
            let detection = Detection::new(&UNCHECKED, event).citing(check.read());
            cx.report_on(hold, detection.advice_if(doubt));
        }
    }
}
