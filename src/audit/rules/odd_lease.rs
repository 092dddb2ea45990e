//! A time that looks as if it was given in the wrong unit.

use foldhash::HashMap;

use super::prelude::*;

register!(Rule {
    name: "odd-lease",
    kind: Kind::Advice,
    order: 10,
    formerly: None,
    events: EventKinds::TAKEN
        .union(EventKinds::RENEWED)
        .union(EventKinds::REFUSED)
        .union(EventKinds::WAITED),
    new: || Box::<OddLease>::default(),
    manual: Manual {
        text: "A time looks as if seconds were given for milliseconds, or the reverse.\n\n\
               A lease looks odd if it is 60 ms or less, a month or more, or whole thousands of \
               seconds that are not whole hours. So does an owner-checked renewal that is 200 \
               times longer or shorter than the lease before it, and a refused client's blocking \
               pop that may wait 200 times the holder's lease.",
        wrong: "a> SET lock:7 $A NX EX 30000\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 30000\na> DELEX lock:7 IFEQ $A",
    },
});

const FIX: &str =
    "Check the unit: EX, EXPIRE and BLPOP take seconds, and PX and PEXPIRE milliseconds.";

static SHORT: Cause = Cause {
    message: |facts| format!("The lease is only {} ms, as if seconds were meant", facts.amounts[0]),
    fix: |_| FIX.into(),
};

static LONG: Cause = Cause {
    message: |facts| {
        let seconds = facts.amounts[0] / 1000;
        format!("The lease is {seconds} seconds, as if {seconds} ms or a point in time were meant")
    },
    fix: |_| FIX.into(),
};

static RENEWAL: Cause = Cause {
    message: |facts| {
        let [old, new] = facts.amounts.map(duration);
        format!("A lease of {old} is renewed for {new}, as if the two were in different units")
    },
    fix: |_| FIX.into(),
};

static WAIT: Cause = Cause {
    message: |facts| {
        let [lease, wait] = facts.amounts.map(duration);
        format!(
            "A client that was refused a lock with a lease of {lease} then blocks for up to {wait}"
        )
    },
    fix: |_| FIX.into(),
};

const SHORT_MS_MAX: i64 = 60;
const HOUR_MS: i64 = 3_600_000;
const MONTH_MS: i64 = 30 * 24 * HOUR_MS;
/// A mistaken unit is 1,000 times off, and the two times need not have been meant to be equal.
const RATIO_MIN: i64 = 200;
const CONNECTIONS_MAX: usize = 1024;

#[derive(Default)]
struct OddLease {
    /// Each connection's latest refusal: its event, its pattern, and the holder's lease.
    refusals: HashMap<Connection, (EventId, PatternId, i64)>,
}

impl Check for OddLease {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let odd = |cause, first, second| Detection::new(cause, event).amounts(first, second);
        match event.what {
            What::Taken(Take { hold, lease_ms: Some(ms), .. })
            | What::Renewed(Renewal { hold, change: LeaseChange::First { ms }, .. }) => {
                if (1..=SHORT_MS_MAX).contains(&ms) {
                    cx.report_on(hold, odd(&SHORT, ms, 0));
                } else if ms >= MONTH_MS || (ms > 0 && ms % 1_000_000 == 0 && ms % HOUR_MS != 0) {
                    cx.report_on(hold, odd(&LONG, ms, 0));
                }
            }
            What::Renewed(Renewal {
                hold,
                check: OwnerCheck::Atomic,
                change: LeaseChange::Renewed { old_ms: Some(old), new_ms: Some(new) },
                ..
            }) if old.max(new) / old.min(new).max(1) >= RATIO_MIN => {
                cx.report_on(hold, odd(&RENEWAL, old, new).citing([hold.leased.0]));
            }
            What::Refused(Refusal { holder: Some(hold), .. }) => {
                if self.refusals.len() == CONNECTIONS_MAX {
                    self.refusals.clear();
                }
                if let Some(lease_ms) = hold.lease_ms(event.connection.node()) {
                    self.refusals.insert(event.connection, (event.id, event.pattern, lease_ms));
                }
            }
            What::Waited(Wait::Pop { timeout_ms }) => {
                if let Some((refusal, pattern, lease_ms)) = self.refusals.remove(&event.connection)
                    && timeout_ms / lease_ms.max(1) >= RATIO_MIN
                {
                    cx.report(odd(&WAIT, lease_ms, timeout_ms).about(refusal, pattern));
                }
            }
            _ => {}
        }
    }
}
