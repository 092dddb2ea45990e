//! Locks that are taken in orders that form a cycle.
//!
//! Each take under another lock is an edge from that lock to this one. One quiet pass through each
//! path is enough to find a cycle, though no run ever deadlocked.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::prelude::*;
use crate::audit::recognize::differ_only_in_ids;

register!(Rule {
    name: "lock-order",
    kind: Kind::Hazard,
    order: 1,
    formerly: None,
    events: EventKinds::TAKEN.union(EventKinds::REFUSED).union(EventKinds::RELEASED),
    new: || Box::<LockOrder>::default(),
    manual: Manual {
        text: "One path takes lock A and then B, and another takes B and then A. If they run at \
               once, each waits for the other. A cycle may have more than two locks. Locks are \
               compared by pattern, or by key if both have the same pattern.\n\n\
               It is not reported if one command takes both locks, if an outer lock covers both \
               paths, or if a client that is refused the second lock gives up the first without \
               asking again. Nor does a take by a method such as `tryLock` count. A cycle fails \
               the test that completes it, and each later test that shows all of it.\n\n\
               A finding needs proof that one client held both: a re-entrant lock's thread id, a \
               token that serves only one task, or (with a package) one call that took both by a \
               method that waits. A connection may be shared, and a reused token may be a whole \
               process's, so those give only advice. With a package, so does a token, if no method \
               on the stack is named as a take and no client was seen to wait.",
        wrong: "a> SET lock:wallet:1 $A NX PX 3000\na> SET lock:item:2 $A NX PX 3000\n\
                a> DELEX lock:item:2 IFEQ $A\na> DELEX lock:wallet:1 IFEQ $A\n\
                b> SET lock:item:2 $B NX PX 3000\nb> SET lock:wallet:1 $B NX PX 3000\n\
                b> DELEX lock:wallet:1 IFEQ $B\nb> DELEX lock:item:2 IFEQ $B",
        right: "a> SET lock:wallet:1 $A NX PX 3000\na> SET lock:item:2 $A NX PX 3000\n\
                a> DELEX lock:item:2 IFEQ $A\na> DELEX lock:wallet:1 IFEQ $A\n\
                b> SET lock:wallet:1 $B NX PX 3000\nb> SET lock:item:2 $B NX PX 3000\n\
                b> DELEX lock:item:2 IFEQ $B\nb> DELEX lock:wallet:1 IFEQ $B",
    },
});

static CYCLE: Cause = Cause {
    message: |facts| {
        let (inner, outer) = (&facts.key, &facts.other_key);
        let elsewhere = match facts.amounts[0] {
            2 => "elsewhere locks like these are taken in the opposite order".into(),
            locks => format!("with other paths that makes a cycle of {locks} locks"),
        };
        format!(
            "{inner} is taken while {outer} is held, and {elsewhere}, so clients on these paths can \
             wait for each other"
        )
    },
    fix: |_| "Take these locks in one order everywhere, such as sorted by key.".into(),
};

/// Past this, orders between single keys are forgotten, and those between patterns are kept.
const EDGES_MAX: usize = 4096;
const CYCLE_LOCKS_MAX: usize = 5;
/// A search for a cycle gives up after so many edges.
const SEARCH_STEPS_MAX: usize = 256;
const REFUSALS_MAX: usize = 64;
const OUTLASTING_MAX: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Pattern(PatternId),
    Key(KeyId),
}

#[derive(Clone)]
struct Edge {
    to: Class,
    /// The takes of the outer lock and of the inner, where it was first seen in `test`.
    events: [EventId; 2],
    /// The latest that showed it.
    test: TestId,
    outer_pattern: PatternId,
    actor: Actor,
    /// The patterns of the other locks that were held each time.
    gates: SmallVec<[PatternId; 2]>,
}

/// A client that holds `outer` was refused another lock.
struct Refused {
    outer: EventId,
    inner: PatternId,
    times: u32,
}

#[derive(Default)]
struct LockOrder {
    edges: HashMap<Class, Vec<Edge>>,
    edge_count: usize,
    refusals: Vec<Refused>,
    /// The latest inner holds whose outer ones were released by no thread.
    outlasting: VecDeque<EventId>,
}

impl Check for LockOrder {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        match &event.what {
            What::Taken(take) => {
                for outer in take.outer {
                    let its = |refused: &mut Refused| refused.outer == outer.hold.id;
                    if self
                        .refusals
                        .extract_if(.., its)
                        .any(|refused| refused.inner == event.pattern)
                    {
                        cx.note(event.pattern, Evidence::WAITED_FOR);
                    }
                    if let Some(actor) = actor_who_would_wait(event, outer, cx) {
                        self.add_edge(event, take, &OuterHold { actor, ..*outer }, cx);
                    }
                }
            }
            What::Refused(Refusal { outer: [outer, ..], blocks, .. }) => {
                self.note_refusal(event, outer.hold.id, *blocks);
            }
            What::Released { hold, .. } => {
                self.note_release(event, hold, cx);
                if let Some(index) =
                    self.refusals.iter().position(|refused| refused.outer == hold.id)
                {
                    let refused = self.refusals.remove(index);
                    if refused.times == 1 {
                        cx.note(refused.inner, Evidence::BACKS_OFF);
                    }
                }
            }
            _ => {}
        }
    }

    fn cited(&self, events: &mut Vec<EventId>) {
        events.extend(self.edges.values().flatten().flat_map(|edge| edge.events));
    }
}

impl LockOrder {
    /// In Node, work that is not awaited takes the flow with it. The outer lock's release then comes
    /// from no flow, and the inner one's comes later from the flow that took both.
    fn note_release(&mut self, release: &Event<'_>, hold: &Hold, cx: &mut Context<'_>) {
        if release.caller.is_same_thread(hold.caller) {
            if self.outlasting.contains(&hold.id) {
                cx.note(release.pattern, Evidence::BRANCHED);
            }
        } else if release.caller.thread.is_none() && release.caller.code == Code::Application {
            let classes = [Class::Pattern(release.pattern), Class::Key(release.key)];
            let edges = classes.iter().filter_map(|class| self.edges.get(class)).flatten();
            for edge in edges.filter(|edge| edge.events[0] == hold.id) {
                self.outlasting.truncate(OUTLASTING_MAX - 1);
                self.outlasting.push_front(edge.events[1]);
            }
        }
    }

    fn note_refusal(&mut self, event: &Event<'_>, outer: EventId, blocks: bool) {
        if let Some(refused) = self.refusals.iter_mut().find(|refused| refused.outer == outer) {
            refused.times += 1;
            return;
        }
        if self.refusals.len() == REFUSALS_MAX {
            self.refusals.remove(0);
        }
        let times = 1 + u32::from(blocks);
        self.refusals.push(Refused { outer, inner: event.pattern, times });
    }

    fn add_edge(
        &mut self,
        event: &Event<'_>,
        take: &Take<'_>,
        outer: &OuterHold,
        cx: &mut Context<'_>,
    ) {
        let held = outer.hold;
        let are_of_a_kind = held.pattern == event.pattern
            || differ_only_in_ids(
                &cx.pattern(held.pattern).shape,
                &cx.pattern(event.pattern).shape,
            );
        let (from, to) = match are_of_a_kind {
            true => (Class::Key(held.key), Class::Key(event.key)),
            false => (Class::Pattern(held.pattern), Class::Pattern(event.pattern)),
        };
        let earlier = take.outer.iter().filter(|other| other.hold.id < held.id);
        let mut edge = Edge {
            to,
            events: [held.id, take.hold.id],
            test: event.test,
            outer_pattern: held.pattern,
            actor: outer.actor,
            gates: earlier.map(|other| other.hold.pattern).collect(),
        };
        if self.edge_count >= EDGES_MAX {
            self.edges.retain(|from, _| matches!(from, Class::Pattern(_)));
            self.edge_count = self.edges.values().map(Vec::len).sum();
            if self.edge_count > EDGES_MAX / 2 {
                (self.edges, self.edge_count) = Default::default();
            }
        }
        let edges = self.edges.entry(from).or_default();
        // A cycle that is known already fails another test only if that test shows all of it.
        let mut only_test = None;
        match edges.iter_mut().find(|known| known.to == to) {
            Some(known) => {
                edge.gates.retain(|gate| known.gates.contains(gate));
                if edge.gates.len() == known.gates.len() && edge.actor <= known.actor {
                    if edge.test == known.test || edge.actor < known.actor {
                        return;
                    }
                    only_test = Some(edge.test);
                }
                *known = edge.clone();
            }
            None => {
                edges.push(edge.clone());
                self.edge_count += 1;
            }
        }
        let mut cycle = vec![&edge];
        if self.close_cycle(from, only_test, &mut cycle, &mut HashSet::default()) {
            cx.report(detection(event, &cycle));
        }
    }

    /// Extends the path back to `start`, by edges that no one lock covers.
    fn close_cycle<'a>(
        &'a self,
        start: Class,
        only_test: Option<TestId>,
        path: &mut Vec<&'a Edge>,
        seen: &mut HashSet<Class>,
    ) -> bool {
        let end = path[path.len() - 1].to;
        if end == start {
            let covers_all = |gate: &PatternId| path.iter().all(|edge| edge.gates.contains(gate));
            return !path[0].gates.iter().any(covers_all);
        }
        if path.len() == CYCLE_LOCKS_MAX || seen.len() == SEARCH_STEPS_MAX || !seen.insert(end) {
            return false;
        }
        let next = self.edges.get(&end).map_or(&[][..], Vec::as_slice);
        let next = next.iter().filter(|edge| only_test.is_none_or(|test| edge.test == test));
        // The shortest cycle is the clearest.
        let closing = next.clone().filter(|edge| edge.to == start);
        closing.chain(next.filter(|edge| edge.to != start)).any(|edge| {
            path.push(edge);
            self.close_cycle(start, only_test, path, seen) || path.pop().is_none()
        })
    }
}

/// What shows that the client holds `outer`; `None` if it would not have waited for this lock.
fn actor_who_would_wait(
    event: &Event<'_>,
    outer: &OuterHold,
    cx: &mut Context<'_>,
) -> Option<Actor> {
    let (method, pattern) = (event.caller.method, cx.pattern(event.pattern));
    // Only the first few takes have their stacks sampled.
    let may_be_try = event.caller.code == Code::Unknown && pattern.has(Evidence::TRIED);
    let waits = method == Method::WaitingTake || pattern.has(Evidence::WAITED_FOR);
    if (method == Method::Try || may_be_try) && !waits {
        cx.note(event.pattern, Evidence::TRIED);
        return None;
    }
    let is_no_known_take = event.caller.code == Code::Application && method == Method::Other;
    Some(match outer.actor {
        actor if outer.is_same_call && waits => actor.max(Actor::Call),
        // A scheduler claims what shards it can, all with one token, and skips the rest.
        Actor::Token if is_no_known_take && !waits => Actor::Thread,
        actor => actor,
    })
}

fn detection(event: &Event<'_>, cycle: &[&Edge]) -> Detection {
    let mut detection = Detection::new(&CYCLE, event).amounts(cycle.len() as i64, 0);
    for edge in cycle {
        detection = detection.with_other(edge.events[0], edge.outer_pattern).citing(edge.events);
    }
    // No one waits for a job's lock, or for a key that is never released and so is meant to expire.
    let detection = detection
        .needs(Evidence::RELEASED)
        .unless(Evidence::ASSIGNED | Evidence::BACKS_OFF | Evidence::LUMPED | Evidence::COLLIDED);
    cycle.iter().fold(detection, |detection, edge| match edge.actor {
        Actor::Field => detection,
        Actor::Call => detection.advice_if(Evidence::HANDED_OVER | Evidence::BRANCHED),
        Actor::Token => detection.advice_if(Evidence::TOKEN_REUSED),
        Actor::Thread => detection.unless(Evidence::HANDED_OVER).proved(false),
        Actor::Connection => detection.unless(Evidence::SHARED_CONNECTIONS).proved(false),
    })
}
