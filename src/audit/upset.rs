//! What happens to locks with no client's doing: expiry, faults, and the end of a test.

use std::sync::Arc;

use super::engine::{Books, Mark};
use super::hold::{Cause, Hold, Lock, Loss, SeatState, State};
use super::ids::{Connection, KeyId};
use super::journal::{Event, Texts};
use super::judge::{Ending, unseat};
use super::naming::Naming;
use super::report::{Action, Fault};
use super::scene::{Scene, Upset};
use super::text::{printable, word};
use super::tracker::Tracker;

/// A fault on a request with more keys is shown on the timelines of only so many.
const MARKED_KEYS_MAX: usize = 16;

/// Something that a test does to its yard. The auditor is told before it takes effect.
#[derive(Clone, Copy, Debug)]
pub enum Disturbance<'a> {
    ClockAdvanced {
        node: Option<usize>,
        ms: i64,
    },
    LeaseEnded {
        key: &'a [u8],
    },
    Fault {
        rule: &'a str,
        keys: &'a [&'a [u8]],
    },
    NodeKilled(usize),
    NodePaused(usize),
    Lagged(usize),
    /// The writes since `Lagged` are lost.
    FailedOver(usize),
}

impl Disturbance<'_> {
    fn spell(&self) -> String {
        match *self {
            Self::ClockAdvanced { node: None, ms } => format!("YARD.CLOCK ADVANCE {ms}"),
            Self::ClockAdvanced { node: Some(node), ms } => {
                format!("YARD.CLOCK ADVANCE {ms} NODE {node}")
            }
            Self::LeaseEnded { key } => format!("YARD.EXPIRE {}", word(key)),
            Self::Fault { rule, .. } => format!("YARD.FAULT ADD {}", printable(rule.as_bytes())),
            Self::NodeKilled(node) => format!("YARD.NODE KILL {node}"),
            Self::NodePaused(node) => format!("YARD.NODE PAUSE {node}"),
            Self::Lagged(node) => format!("YARD.NODE LAG {node}"),
            Self::FailedOver(node) => format!("YARD.NODE FAILOVER {node}"),
        }
    }
}

impl Tracker {
    pub fn expired(
        &mut self,
        books: &mut Books,
        node: usize,
        db: usize,
        name: &[u8],
        deadline_ms: i64,
    ) {
        let key = books.ids.key(db, name);
        let (Some(lock), scene) = (self.locks.get_mut(&key), &mut self.scene) else { return };
        let upset = scene.nodes.get(node).and_then(|node| node.upset.clone());
        let at_ms =
            scene.yard_time(node, deadline_ms).max(upset.as_ref().map_or(0, |upset| upset.at_ms));
        scene.now_ms = scene.now_ms.max(at_ms);
        let pattern = &books.patterns[lock.pattern];
        let (quorum, in_doubt) =
            (scene.quorum(pattern), pattern.naming == Naming::Silent && !pattern.is_lock());
        let blank = Event { at_ms, ..scene.event(key, lock, Action::Expired) };
        for hold in lock.holds.iter_mut().filter(|hold| hold.is_live_on(node)) {
            let early = hold.seat(node).is_some_and(|seat| at_ms < seat.deadline_ms);
            let upset = upset.as_ref().filter(|upset| early && upset.before_event > hold.id);
            let delay = scene.delay.as_ref().filter(|delay| delay.before_event > hold.leased);
            if hold.induced_by.is_none() {
                hold.induced_by = upset.or(delay).map(|upset| upset.what.clone());
            }
            if in_doubt {
                // A throttle, too, lets the same connection through once its time is up.
                lock.awaited = hold.waiters();
                lock.awaited.iter_mut().for_each(|awaited| awaited.refusals.count = 1);
            }
            // With one server, its clock is the only clock, and the lease simply ran out.
            let cause =
                if upset.is_some() && quorum > 1 { Cause::Vanished } else { Cause::Expired };
            lock.last_event = books.journal.next_id();
            let ends = unseat(hold, node, quorum, cause, lock.last_event, at_ms);
            let action = if cause == Cause::Vanished { Action::Lost } else { Action::Expired };
            let event = about(hold, node, Event { action, ends, quorum: quorum as u16, ..blank });
            books.journal.record(event, Texts { key: name, ..Texts::default() });
        }
        lock.holds.retain(|hold| !hold.is_over());
        if lock.is_idle() {
            self.locks.remove(&key);
        }
    }

    /// `now_ms` is the time on node 0.
    pub fn disturbed(&mut self, books: &mut Books, now_ms: i64, disturbance: Disturbance<'_>) {
        let at_ms = self.scene.yard_time(0, now_ms);
        self.scene.now_ms = at_ms;
        let (what, before_event) = (disturbance.spell(), books.journal.next_id());
        let upset = Upset { before_event, at_ms, what: what.as_str().into() };
        let mut fault = Fault { at_ms, until_ms: at_ms, before_event, what };
        let mut keys = Vec::new();
        match disturbance {
            Disturbance::ClockAdvanced { node: None, ms } => {
                fault.until_ms = at_ms.saturating_add(ms);
                (self.scene.now_ms, self.scene.delay) = (fault.until_ms, Some(upset));
            }
            Disturbance::ClockAdvanced { node: Some(node), ms } => {
                let node = self.scene.node_mut(node);
                (node.skew_ms, node.upset) = (node.skew_ms.saturating_add(ms), Some(upset));
            }
            Disturbance::NodePaused(_) => self.scene.delay = Some(upset),
            Disturbance::LeaseEnded { key } => {
                keys.push(books.ids.key(0, key));
                self.for_live_holds(keys[0], |hold| {
                    hold.induced_by.get_or_insert_with(|| upset.what.clone());
                    hold.seats
                        .iter_mut()
                        .for_each(|seat| seat.deadline_ms = seat.deadline_ms.min(at_ms));
                });
            }
            Disturbance::Fault { keys: names, .. } => {
                keys.extend(names.iter().take(MARKED_KEYS_MAX).map(|name| books.ids.key(0, name)));
                for key in &keys {
                    self.for_live_holds(*key, |hold| hold.induced_by = Some(upset.what.clone()));
                }
            }
            Disturbance::Lagged(node) => {
                _ = self.scene.node_mut(node).lagging_since.get_or_insert(before_event)
            }
            Disturbance::NodeKilled(node) => {
                self.scene.node_mut(node).lagging_since = None;
                self.lose_writes(books, node, 0, &upset.what);
            }
            Disturbance::FailedOver(node) => {
                if let Some(since) = self.scene.node_mut(node).lagging_since.take() {
                    self.lose_writes(books, node, since, &upset.what);
                    self.scene.node_mut(node).upset = Some(upset);
                }
            }
        }
        books.mark(Mark { scope: self.scene.scope, keys, fault });
    }

    fn for_live_holds(&mut self, key: KeyId, mut change: impl FnMut(&mut Hold)) {
        for db in &self.dbs {
            let holds =
                self.locks.get_mut(&key.in_db(*db)).into_iter().flat_map(|lock| &mut lock.holds);
            holds.filter(|hold| hold.is_holding()).for_each(&mut change);
        }
    }

    /// The node forgets the locks that it granted from event `since` on.
    fn lose_writes(&mut self, books: &mut Books, node: usize, since: u64, what: &Arc<str>) {
        let scene = &self.scene;
        self.locks.retain(|key, lock| {
            let quorum = scene.quorum(&books.patterns[lock.pattern]);
            let blank = Event { quorum: quorum as u16, ..scene.event(*key, lock, Action::Lost) };
            for hold in lock.holds.iter_mut().filter(|hold| hold.is_live_on(node)) {
                if hold.seat(node).is_some_and(|seat| seat.granted >= since) {
                    let id = books.journal.next_id();
                    let ends = unseat(hold, node, quorum, Cause::Vanished, id, scene.now_ms);
                    if ends {
                        hold.induced_by = Some(what.clone());
                    }
                    record_about(books, hold, node, Event { ends, ..blank });
                }
            }
            lock.holds.retain(|hold| !hold.is_over());
            !lock.is_idle()
        });
    }

    /// The end of a test, in one database or in all. Redlock's nodes are flushed one by one, so
    /// the first of them ends it for all.
    pub fn flush(&mut self, books: &mut Books, db: Option<usize>) {
        let scene = &mut self.scene;
        let next_event = books.journal.next_id();
        let test_ran = next_event > self.flushed_before;
        self.locks.retain(|key, lock| {
            if db.is_none_or(|db| db == lock.db) {
                flush_lock(books, scene, *key, lock, test_ran);
            }
            !lock.is_idle()
        });
        self.flushed_before = books.journal.next_id();
        scene.epoch = books.serial();
        let case = &mut scene.case;
        case.open.retain(|_, (_, checked)| !*checked);
        let patterns = &books.patterns;
        case.expectations.retain_mut(|expectation| {
            // One made just before the flush is for the test that it sets up.
            expectation.retired |= expectation.from < next_event;
            !(expectation.retired && (expectation.checked || expectation.is_met(patterns)))
        });
    }

    /// `YARD.RESET`. The flushed holders stay known, so that their late commands draw nothing.
    pub fn reset(&mut self, books: &mut Books, test: Option<&[u8]>) {
        self.flush(books, None);
        books.ledger.warn_of_unmet(&self.scene.case, &books.patterns);
        self.scene = books.open_scene(test, self.scene.independent_nodes);
    }

    pub fn close(mut self, books: &mut Books) {
        for lock in self.locks.values() {
            for hold in &lock.holds {
                books.settle(&mut self.scene, lock.pattern, hold, Ending::Run);
            }
        }
        books.ledger.warn_of_unmet(&self.scene.case, &books.patterns);
    }
}

fn flush_lock(books: &mut Books, scene: &mut Scene, key: KeyId, lock: &mut Lock, test_ran: bool) {
    let blank = Event { ends: true, ..scene.event(key, lock, Action::Flushed) };
    let pattern = lock.pattern;
    lock.awaited = None;
    lock.holds.retain_mut(|hold| {
        if hold.loss().is_some_and(|loss| loss.cause == Cause::Flushed) {
            // It stays through the flushes of the other nodes, and goes once a test has run.
            return !test_ran;
        }
        books.settle(scene, pattern, hold, Ending::Forgotten);
        let event = books.journal.next_id();
        if hold.is_holding() {
            record_about(books, hold, hold.seats[0].connection.node(), blank);
        }
        hold.seats.iter_mut().for_each(|seat| seat.state = SeatState::Gone);
        let at_ms = scene.now_ms;
        let stays = hold.is_awaited();
        hold.state = State::Lost(Box::new(Loss::new(Cause::Flushed, event, at_ms)));
        stays
    });
}

fn about(hold: &Hold, node: usize, event: Event) -> Event {
    Event { hold: hold.id, form: hold.form, connection: Connection::new(node, 0), ..event }
}

/// Records an event whose key is known only from the one that began the hold.
fn record_about(books: &mut Books, hold: &Hold, node: usize, event: Event) {
    let key = books.journal.get(hold.id).map(|grant| grant.key().to_vec()).unwrap_or_default();
    books.journal.record(about(hold, node, event), Texts { key: &key, ..Texts::default() });
}
