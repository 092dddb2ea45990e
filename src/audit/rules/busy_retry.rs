//! Attempts with next to no pause between them.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::prelude::*;

register!(Rule {
    name: "busy-retry",
    kind: Kind::Advice,
    order: 30,
    formerly: None,
    events: EventKinds::REFUSED,
    new: || Box::<BusyRetry>::default(),
    manual: Manual {
        text: "One client failed to get a lock 10 times in a row within 40 ms. While the lock \
               stays held, or Redis answers with errors, that keeps a core and the server busy.\n\n\
               If the yard's clock is frozen, real time is used, so that the client's pauses still \
               count.",
        wrong: "a> SET lock:7 $A NX PX 3000\nb> SET lock:7 $B NX PX 3000\nwait 1\n\
                b> SET lock:7 $B NX PX 3000 (9 times)\na> DELEX lock:7 IFEQ $A",
        right: "a> SET lock:7 $A NX PX 3000\nb> SET lock:7 $B NX PX 3000\nwait 50\n\
                b> SET lock:7 $B NX PX 3000\na> DELEX lock:7 IFEQ $A",
    },
});

static NO_PAUSE: Cause = Cause {
    message: |_| {
        format!(
            "One client failed to get the lock {ATTEMPTS} times in a row, with next to no pause"
        )
    },
    fix: |_| {
        "Pause between attempts, for longer each time and with some jitter, and give up at a deadline.".into()
    },
};

const ATTEMPTS: u32 = 10;
const SPAN: Duration = Duration::from_millis(40);
const CLIENTS_MAX: usize = 256;

/// A client's failed attempts since it last paused.
struct Attempts {
    count: u32,
    events: [EventId; 2],
    since_ms: i64,
    /// Read at the second, since most clients get no further.
    since: Option<Instant>,
}

#[derive(Default)]
struct BusyRetry {
    /// Many clients that share a connection each have their own token.
    attempts: HashMap<(KeyId, Connection, Option<TokenId>), Attempts>,
}

impl Check for BusyRetry {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let What::Refused(Refusal { token, blocks: false, .. }) = event.what else { return };
        if self.attempts.len() == CLIENTS_MAX {
            self.attempts.clear();
        }
        let client = (event.key, event.connection, token);
        let first =
            || Attempts { count: 0, events: [event.id; 2], since_ms: event.at_ms, since: None };
        let attempts = self.attempts.entry(client).or_insert_with(first);
        attempts.count += 1;
        if attempts.count == 2 {
            (attempts.events[1], attempts.since) = (event.id, Some(Instant::now()));
        }
        if attempts.count == ATTEMPTS {
            let on_the_clock =
                Duration::from_millis((event.at_ms - attempts.since_ms).unsigned_abs());
            let in_real_time =
                attempts.since.filter(|_| on_the_clock.is_zero()).map(|since| since.elapsed());
            if in_real_time.unwrap_or(on_the_clock) <= SPAN {
                cx.report(Detection::new(&NO_PAUSE, event).citing(attempts.events));
            }
            self.attempts.remove(&client);
        }
    }
}
