//! Holders that wait for each other's locks.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::prelude::*;

register!(Rule {
    name: "deadlock",
    kind: Kind::Violation,
    order: 40,
    formerly: None,
    events: EventKinds::REFUSED.union(EventKinds::WAITED),
    new: || Box::<Deadlock>::default(),
    manual: Manual {
        text: "Holders waited for each other's locks, so none could go on until one gave up or a \
               lease ended.\n\n\
               One refusal is not a wait. A client is waiting if the server blocks it, or if it \
               asks again after the others have asked, or after it has subscribed to a channel \
               named after the lock. As with `lock-order`, this is only advice if nothing but a \
               connection or a reused token ties a client's two locks together. With a package, \
               its thread does.",
        wrong: "a> SET lock:wallet:1 $A NX PX 3000\nb> SET lock:item:2 $B NX PX 3000\n\
                a> SET lock:item:2 $A NX PX 3000\nb> SET lock:wallet:1 $B NX PX 3000\nwait 1000\n\
                a> SET lock:item:2 $A NX PX 3000\nb> SET lock:wallet:1 $B NX PX 3000\n\
                a> DELEX lock:wallet:1 IFEQ $A\nb> DELEX lock:item:2 IFEQ $B",
        right: "a> SET lock:wallet:1 $A NX PX 3000\nb> SET lock:wallet:1 $B NX PX 3000\n\
                a> SET lock:item:2 $A NX PX 3000\na> DELEX lock:item:2 IFEQ $A\na> DELEX lock:wallet:1 IFEQ $A",
    },
});

static WAITED_FOR_EACH_OTHER: Cause = Cause {
    message: |facts| {
        let (wanted, held) = (&facts.key, &facts.other_key);
        match facts.amounts[0] {
            2 => format!(
                "Two clients waited for each other: the holder of {wanted} waited for {held}, and the \
                 holder of {held} was the client that waited for {wanted}"
            ),
            clients => format!(
                "One client held {held} and waited for {wanted}, in a ring of {clients} clients that \
                 each waited for the next"
            ),
        }
    },
    fix: |_| "Take these locks in one order everywhere, such as sorted by key.".into(),
};

const WAITERS_MAX: usize = 256;
const RING_CLIENTS_MAX: usize = 8;

/// A client that holds locks, and has been refused another.
struct Waiter {
    holds: SmallVec<[OuterHold; 2]>,
    /// The hold that keeps it out, and that one's key.
    blocker: EventId,
    wanted: Text,
    pattern: PatternId,
    connection: Connection,
    caller: Caller,
    first_refusal: EventId,
    last_refusal: EventId,
    /// Someone, perhaps this client, has subscribed to the lock's channel since its first refusal.
    may_be_subscribed: bool,
    /// It sleeps until it is woken.
    is_parked: bool,
    is_reported: bool,
}

#[derive(Default)]
struct Deadlock {
    waiters: Vec<Waiter>,
}

impl Check for Deadlock {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        match &event.what {
            What::Refused(refusal @ Refusal { holder: Some(holder), outer: [_, ..], .. }) => {
                let index = self.note_refusal(event, refusal, holder.id);
                self.look_for_ring(index, event, cx);
            }
            What::Waited(Wait::Subscribed { channel }) => {
                for waiter in
                    self.waiters.iter_mut().filter(|one| channel.contains_str(&one.wanted))
                {
                    waiter.may_be_subscribed = true;
                }
            }
            What::Waited(Wait::Unsubscribed { channel }) => {
                self.waiters.retain(|waiter| !channel.contains_str(&waiter.wanted));
            }
            _ => {}
        }
    }

    fn cited(&self, events: &mut Vec<EventId>) {
        events.extend(self.waiters.iter().map(|waiter| waiter.first_refusal));
    }
}

impl Deadlock {
    /// Gives the waiter's index.
    fn note_refusal(
        &mut self,
        event: &Event<'_>,
        refusal: &Refusal<'_>,
        blocker: EventId,
    ) -> usize {
        let is_open = |id: EventId| refusal.open.binary_search_by_key(&id, |hold| hold.id).is_ok();
        self.waiters.retain_mut(|waiter| {
            let is_elsewhere = waiter.connection.yard() != event.connection.yard();
            waiter.holds.retain(|outer| is_elsewhere || is_open(outer.hold.id));
            !waiter.holds.is_empty() && (is_elsewhere || is_open(waiter.blocker))
        });
        let innermost = refusal.outer[0].hold.id;
        let is_same = |one: &Waiter| one.blocker == blocker && one.holds[0].hold.id == innermost;
        let index = self.waiters.iter().position(is_same).unwrap_or_else(|| {
            if self.waiters.len() == WAITERS_MAX {
                self.waiters.remove(0);
            }
            self.waiters.push(Waiter {
                holds: refusal.outer.into(),
                blocker,
                wanted: event.key_name.into(),
                pattern: event.pattern,
                connection: event.connection,
                caller: event.caller,
                first_refusal: event.id,
                last_refusal: event.id,
                may_be_subscribed: false,
                is_parked: false,
                is_reported: false,
            });
            self.waiters.len() - 1
        });
        let waiter = &mut self.waiters[index];
        waiter.last_refusal = event.id;
        waiter.is_parked |= refusal.blocks || waiter.may_be_subscribed;
        index
    }

    fn look_for_ring(&mut self, start: usize, event: &Event<'_>, cx: &mut Context<'_>) {
        let Some(ring) = self.ring_from(start) else { return };
        let members = || ring.iter().map(|(index, _)| &self.waiters[*index]);
        let formed = members().map(|waiter| waiter.first_refusal).max().unwrap_or_default();
        let still_waits = |waiter: &Waiter| waiter.is_parked || waiter.last_refusal > formed;
        if !members().all(still_waits) || members().all(|waiter| waiter.is_reported) {
            return;
        }
        let mut detection =
            Detection::new(&WAITED_FOR_EACH_OTHER, event).amounts(ring.len() as i64, 0);
        // The last of the ring is this event's client, with the lock that it holds.
        for (index, held) in ring.iter().rev() {
            let waiter = &mut self.waiters[*index];
            waiter.is_reported = true;
            detection = detection
                .with_other(held.hold.id, held.hold.pattern)
                .with_other(waiter.first_refusal, waiter.pattern);
        }
        // A hold whose token was overwritten stays on the server after its client has moved on.
        let detection = detection.unless(Evidence::COLLIDED);
        let caller = |place: usize| self.waiters[ring[place % ring.len()].0].caller;
        let are_threads = (0..ring.len()).all(|place| {
            ring[place].1.is_same_thread && caller(place).is_other_thread(caller(place + 1))
        });
        cx.report(match ring.iter().map(|(_, held)| held.actor).min() {
            Some(Actor::Field) => detection.shown_by(ShownBy::Token),
            _ if are_threads => {
                detection.shown_by(ShownBy::Thread).advice_if(Evidence::HANDED_OVER)
            }
            Some(Actor::Token) => {
                detection.shown_by(ShownBy::Token).advice_if(Evidence::TOKEN_REUSED)
            }
            _ => detection
                .shown_by(ShownBy::Connection)
                .unless(Evidence::SHARED_CONNECTIONS)
                .proved(false),
        });
    }

    /// Each waiter that keeps out the one before it, with the hold by which it does, ending with `start`.
    fn ring_from(&self, start: usize) -> Option<Vec<(usize, OuterHold)>> {
        let (mut ring, mut current) = (Vec::new(), start);
        while ring.len() < RING_CLIENTS_MAX {
            let blocker = self.waiters[current].blocker;
            let holding = |index: usize| {
                let held = self.waiters[index].holds.iter().find(|outer| outer.hold.id == blocker);
                held.map(|held| (index, *held))
            };
            let next =
                holding(start).or_else(|| (0..self.waiters.len()).rev().find_map(holding))?;
            ring.push(next);
            if next.0 == start {
                return (ring.len() > 1).then_some(ring);
            }
            current = next.0;
        }
        None
    }
}
