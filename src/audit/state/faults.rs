//! What happens to locks with no client's doing: expiry, clock moves and faults.

use std::sync::Arc;

use super::key::{ContendedHold, LockKey};
use super::run::RunState;
use super::yard::YardState;
use crate::audit::event::{Connection, EventId, Hold, KeyId, Loss, LossCause};
use crate::audit::history::{FaultRecord, Record, RecordKind, Texts};
use crate::audit::recognize::{Naming, is_owner_field};
use crate::audit::text::{printable, word};
use crate::node::audit::Expired;

/// A fault on a request with more keys is shown on the timelines of only so many.
const FAULT_KEYS_MAX: usize = 16;

/// Something that a test does to its yard. The auditor is told before it takes effect.
#[derive(Clone, Copy, Debug)]
pub enum InjectedFault<'a> {
    ClockAdvanced {
        node: Option<usize>,
        ms: i64,
    },
    LeaseEnded {
        key: &'a [u8],
        field: Option<&'a [u8]>,
    },
    RuleFired {
        rule: &'a str,
        keys: &'a [&'a [u8]],
    },
    NodeKilled(usize),
    NodePaused(usize),
    Lagged(usize),
    /// The writes since `Lagged` are lost.
    FailedOver(usize),
}

impl InjectedFault<'_> {
    fn spell(&self) -> String {
        match *self {
            Self::ClockAdvanced { node: None, ms } => format!("YARD.CLOCK ADVANCE {ms}"),
            Self::ClockAdvanced { node: Some(node), ms } => {
                format!("YARD.CLOCK ADVANCE {ms} NODE {node}")
            }
            Self::LeaseEnded { key, field: None } => format!("YARD.EXPIRE {}", word(key)),
            Self::LeaseEnded { key, field: Some(field) } => {
                format!("YARD.EXPIRE {} FIELD {}", word(key), word(field))
            }
            Self::RuleFired { rule, .. } => {
                format!("YARD.FAULT ADD {}", printable(rule.as_bytes()))
            }
            Self::NodeKilled(node) => format!("YARD.NODE KILL {node}"),
            Self::NodePaused(node) => format!("YARD.NODE PAUSE {node}"),
            Self::Lagged(node) => format!("YARD.NODE LAG {node}"),
            Self::FailedOver(node) => format!("YARD.NODE FAILOVER {node}"),
        }
    }

    fn keys(&self) -> &[&[u8]] {
        match self {
            Self::LeaseEnded { key, .. } => std::slice::from_ref(key),
            Self::RuleFired { keys, .. } => &keys[..keys.len().min(FAULT_KEYS_MAX)],
            _ => &[],
        }
    }
}

impl YardState {
    pub fn expired(&mut self, run: &mut RunState<'_>, expired: &Expired<'_>) {
        let key = run.hasher.key(expired.db, expired.key);
        match expired.field.filter(|field| !is_owner_field(field)) {
            Some(field) => self.end_leases(run, key.field(run.hasher.token(field)), expired),
            None => {
                self.data.forget(key);
                self.end_leases(run, key, expired);
                let fields = self.fields.get(&key).filter(|_| expired.field.is_none());
                for field in fields.cloned().unwrap_or_default() {
                    self.end_leases(run, field, expired);
                }
            }
        }
    }

    fn end_leases(&mut self, run: &mut RunState<'_>, key: KeyId, expired: &Expired<'_>) {
        let Some(mut lock) = self.locks.remove(&key) else { return };
        let (yard, node) = (&mut self.surroundings, expired.node);
        let node_fault = yard.nodes.get(node).and_then(|node| node.fault.clone());
        let earliest_ms = node_fault.as_ref().map_or(0, |fault| fault.at_ms);
        let at_ms = yard.yard_time(node, expired.deadline_ms).max(earliest_ms);
        yard.now_ms = yard.now_ms.max(at_ms);
        let pattern = &run.patterns[lock.pattern];
        let (quorum, is_in_doubt) =
            (yard.quorum(pattern), pattern.naming == Naming::Silent && !pattern.is_lock());
        for index in 0..lock.holds.len() {
            let hold = &mut lock.holds[index];
            if !hold.is_live_on(node) {
                continue;
            }
            let is_early = hold.grant(node).is_some_and(|grant| at_ms < grant.deadline_ms);
            let fault =
                node_fault.as_ref().filter(|fault| is_early && fault.before_event > hold.id);
            let delay = yard.delay.as_ref().filter(|delay| delay.before_event > hold.leased.0);
            if hold.induced_by.is_none() {
                hold.induced_by = fault.or(delay).map(|fault| fault.what.clone());
            }
            if is_in_doubt {
                // A throttle, too, lets the same connection through once its time is up.
                lock.last_hold = ContendedHold::of(hold);
                lock.last_hold.iter_mut().for_each(|last| last.refusals.count = 1);
            }
            // With one server, its clock is the only clock, and the lease simply ran out.
            let vanished = fault.is_some() && quorum > 1;
            let cause = if vanished { LossCause::Vanished } else { LossCause::Expired };
            let server = Connection::new(yard.yard, node, 0);
            lose(run, &mut lock, index, (server, quorum), cause, at_ms);
        }
        lock.holds.retain(|hold| !hold.is_over());
        self.put_back(run, lock);
    }

    /// `now_ms` is the time on node 0.
    pub fn inject(&mut self, run: &mut RunState<'_>, now_ms: i64, injected: InjectedFault<'_>) {
        let keys = self.keys_hit(run, &injected);
        let yard = &mut self.surroundings;
        let at_ms = yard.yard_time(0, now_ms);
        yard.now_ms = at_ms;
        let mut fault = FaultRecord {
            yard: yard.yard,
            keys: keys.into(),
            at_ms,
            until_ms: at_ms,
            before_event: run.history.next_id(),
            what: injected.spell().into(),
        };
        match injected {
            InjectedFault::ClockAdvanced { node: None, ms } => {
                fault.until_ms = at_ms.saturating_add(ms);
                (yard.now_ms, yard.delay) = (fault.until_ms, Some(fault.clone()));
            }
            InjectedFault::ClockAdvanced { node: Some(node), ms } => {
                let node = yard.node_mut(node);
                (node.skew_ms, node.fault) = (node.skew_ms.saturating_add(ms), Some(fault.clone()));
            }
            InjectedFault::NodePaused(_) => yard.delay = Some(fault.clone()),
            InjectedFault::LeaseEnded { .. } => self.for_holders(&fault.keys, |hold| {
                hold.induced_by.get_or_insert_with(|| fault.what.clone());
                for grant in hold.grants.iter_mut().filter(|grant| grant.deadline_ms < i64::MAX) {
                    grant.deadline_ms = grant.deadline_ms.min(at_ms);
                }
            }),
            InjectedFault::RuleFired { .. } => {
                self.for_holders(&fault.keys, |hold| hold.induced_by = Some(fault.what.clone()));
            }
            InjectedFault::Lagged(node) => {
                yard.node_mut(node).lagging_since.get_or_insert(fault.before_event);
            }
            InjectedFault::NodeKilled(node) => {
                yard.node_mut(node).lagging_since = None;
                self.lose_writes(run, node, 0, &fault.what);
            }
            InjectedFault::FailedOver(node) => {
                if let Some(since) = yard.node_mut(node).lagging_since.take() {
                    yard.node_mut(node).fault = Some(fault.clone());
                    self.lose_writes(run, node, since, &fault.what);
                }
            }
        }
        run.history.add_fault(fault);
    }

    /// As they are in database 0: the one field that a fault names, or else its keys, with their
    /// fields that are locks.
    fn keys_hit(&self, run: &RunState<'_>, injected: &InjectedFault<'_>) -> Vec<KeyId> {
        if let InjectedFault::LeaseEnded { key, field: Some(field) } = injected
            && !is_owner_field(field)
        {
            return vec![run.hasher.key(0, key).field(run.hasher.token(field))];
        }
        let mut hit = Vec::new();
        for key in injected.keys().iter().map(|key| run.hasher.key(0, key)) {
            hit.push(key);
            for &db in &self.surroundings.dbs {
                let fields = self.fields.get(&key.in_db(db)).into_iter().flatten();
                hit.extend(fields.map(|field| field.in_db(db)));
            }
        }
        hit
    }

    fn for_holders(&mut self, keys: &[KeyId], mut change: impl FnMut(&mut Hold)) {
        for key in keys.iter().flat_map(|key| self.surroundings.dbs.iter().map(|db| key.in_db(*db)))
        {
            let holds = self.locks.get_mut(&key).into_iter().flat_map(|lock| &mut lock.holds);
            holds.filter(|hold| hold.is_holding()).for_each(&mut change);
        }
    }

    /// The node forgets the locks that it granted from event `since` on.
    fn lose_writes(
        &mut self,
        run: &mut RunState<'_>,
        node: usize,
        since: EventId,
        what: &Arc<str>,
    ) {
        self.data.clear();
        for mut lock in self.take_locks(|_| true) {
            let yard = &self.surroundings;
            let server =
                (Connection::new(yard.yard, node, 0), yard.quorum(&run.patterns[lock.pattern]));
            for index in 0..lock.holds.len() {
                let hold = &lock.holds[index];
                let is_lost = hold.is_live_on(node)
                    && hold.grant(node).is_some_and(|grant| grant.granted >= since);
                if is_lost && lose(run, &mut lock, index, server, LossCause::Vanished, yard.now_ms)
                {
                    lock.holds[index].induced_by = Some(what.clone());
                }
            }
            lock.holds.retain(|hold| !hold.is_over());
            self.put_back(run, lock);
        }
    }
}

/// The server takes one node from a hold, and records it. Says whether that was the end of the hold.
fn lose(
    run: &mut RunState<'_>,
    lock: &mut LockKey,
    index: usize,
    (server, quorum): (Connection, usize),
    cause: LossCause,
    at_ms: i64,
) -> bool {
    let blank = lock.record(run.history.next_id(), at_ms, server);
    let hold = &mut lock.holds[index];
    let ends = hold.lose_grant(server.node(), quorum, Loss::new(cause, blank.id, at_ms));
    let kind = if cause == LossCause::Expired { RecordKind::Expired } else { RecordKind::Lost };
    let record =
        Record { kind, hold: hold.id, form: hold.form, ends, quorum: quorum as u8, ..blank };
    run.history.add(record, Texts { key: &lock.name, ..Texts::default() });
    lock.last_event = record.id;
    ends
}
