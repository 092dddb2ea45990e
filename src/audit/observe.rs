//! Tells the explorer of each step, and of what the auditor made of it.

use std::sync::Arc;

use super::decode::{Failure, KeyAccess, SetCondition, Step, StepKind, Write};
use super::event::{Connection, EventId, Form, Intent, PatternId, TestId, TokenKind, YardId};
use super::history::{Answer, History, Kept, Record, RecordKind, Texts, Transcript};
use super::recognize::{Patterns, Purpose, is_time, may_be_lease, token_kind};
use crate::node::sender::Sender;

/// It is called with the step's shards and the auditor held, so it must not reach back into either.
pub trait StepObserver: Send + Sync {
    fn observe(&self, step: ObservedStep<'_>);
}

pub struct ObservedStep<'a> {
    pub test: Option<&'a Arc<str>>,
    pub connection: Connection,
    pub client_address: &'a [u8],
    pub is_flush: bool,
    pub touches: Vec<Touch>,
}

/// What one step did to one key.
pub struct Touch {
    pub key: Box<[u8]>,
    pub db: usize,
    pub effect: TouchEffect,
    /// The key or its lease is not as it was.
    pub is_change: bool,
    /// It looked at the value or a holder's field, and not only at whether the key is there.
    pub reads_value: bool,
    /// It read the key and found nothing.
    pub is_miss: bool,
    pub sets_expiry: bool,
    /// The value that it stores is a Unix time.
    pub stores_time: bool,
    /// The hold that the auditor took it for.
    pub hold: Option<EventId>,
    pub event: ObservedEvent,
}

pub enum TouchEffect {
    Grant(Grant),
    Release,
    /// Any other step on a key that is followed as a lock.
    OnLock(Option<Intent>),
    Read,
    /// The client says what the value is to be.
    Overwrite,
    /// The server works out the new value, or deletes the key.
    Update,
    /// The step made its own check, or changed only a lease.
    CheckedWrite,
}

pub struct Grant {
    /// The hold begins here. Under Redlock, its other nodes' grants do not begin it.
    pub is_first: bool,
    pub pattern: PatternId,
    pub form: Form,
    pub token: Box<[u8]>,
    pub token_kind: TokenKind,
    pub lease_ms: Option<i64>,
    /// The token is a time, by which others may take the lock over.
    pub may_go_stale: bool,
    /// A read lock or a permit.
    pub is_shared: bool,
    /// The lock says whether it is held for reading or for writing.
    pub has_mode: bool,
    /// The request by itself would have been refused, had another held the lock.
    pub is_exclusive: bool,
}

/// A step as a finding cites it.
#[derive(Clone)]
pub struct ObservedEvent(pub(super) Kept);

/// A request that did not run, and so is no step.
pub struct FailedRequest<'a> {
    pub connection: Connection,
    pub client_address: &'a str,
    pub sender: Option<&'a Sender>,
    pub args: &'a [&'a [u8]],
    pub key: &'a [u8],
    pub intent: Intent,
    pub error: &'a str,
}

/// What the auditor has of one yard, between two steps.
pub struct Recorder<'a> {
    pub history: &'a mut History,
    pub patterns: &'a mut Patterns,
    pub test: TestId,
    pub now_ms: i64,
}

impl Recorder<'_> {
    /// The step's records start at `first_event`.
    pub fn tell(mut self, observer: &dyn StepObserver, step: &Step<'_>, first_event: EventId) {
        let records: Vec<Kept> = (first_event..self.history.next_id())
            .filter_map(|id| self.history.get(id))
            .filter(|entry| entry.record.connection == step.connection)
            .filter(|entry| entry.record.kind != RecordKind::Waited)
            .map(|entry| entry.keep())
            .collect();
        let accesses = match step.kind {
            StepKind::Keys | StepKind::Transaction => step.accesses(),
            _ => &[],
        };
        let touches = accesses.iter().filter_map(|access| {
            let record = records.iter().rfind(|kept| kept.entry().record.key == access.key);
            let event = record.cloned().or_else(|| self.record(step, access))?;
            Some(touch(step, access, event))
        });
        let touches = touches.collect();
        observer.observe(ObservedStep {
            test: self.history.test_name(self.test),
            connection: step.connection,
            client_address: step.texts(&[], &[]).client_address,
            is_flush: matches!(step.kind, StepKind::Flush(_)),
            touches,
        });
    }

    /// So that a finding can cite it.
    pub fn record_failure(self, failed: &FailedRequest<'_>) -> Option<ObservedEvent> {
        let mut transcript = Transcript::default();
        let answer = Answer::Status(failed.error.as_bytes());
        transcript.add(failed.args, Some(answer), None::<std::iter::Empty<_>>);
        failed.sender.iter().for_each(|sender| transcript.add_site(sender));
        let mut record = Record {
            id: self.history.next_id(),
            at_ms: self.now_ms,
            test: self.test,
            connection: failed.connection,
            kind: RecordKind::Read,
            intent: Some(failed.intent),
            ..Record::default()
        };
        if failed.intent == Intent::Take {
            let purpose = Purpose::Lock { token: &[] };
            record.pattern = self.patterns.place(failed.key, purpose, &|_| false);
        }
        let (client_address, transcript) = (failed.client_address.as_bytes(), transcript.bytes());
        self.history
            .add(record, Texts { key: failed.key, client_address, transcript, ..Texts::default() });
        Some(ObservedEvent(self.history.get(record.id)?.keep()))
    }

    /// No rule needed a record of this step, but the explorer's findings may cite any.
    fn record(&mut self, step: &Step<'_>, access: &KeyAccess) -> Option<Kept> {
        if access.parent.is_some() {
            return None;
        }
        let (name, id) = (step.name(access), self.history.next_id());
        let mut record = Record {
            id,
            at_ms: self.now_ms,
            key: access.key,
            test: self.test,
            db: access.db as u32,
            connection: step.connection,
            ..Record::default()
        };
        (record.kind, record.intent) = match access.write {
            _ if access.failure == Some(Failure::Take) => {
                let purpose = Purpose::Lock { token: &[] };
                record.pattern = self.patterns.place(name, purpose, &|_| false);
                (RecordKind::Read, Some(Intent::Take))
            }
            Write::Nothing => (RecordKind::Read, Some(Intent::Read)),
            _ => (RecordKind::Written, Some(Intent::Write)),
        };
        self.history.add(record, step.texts(name, &[]));
        Some(self.history.get(id)?.keep())
    }
}

fn touch(step: &Step<'_>, access: &KeyAccess, event: Kept) -> Touch {
    let record = *event.entry().record;
    let is_checked = step.checks_in_script(access)
        || (access.data_read && step.script.is_some_and(|script| script.may_branch()));
    let effect = match (record.kind, access.write) {
        (RecordKind::Acquired, _) => TouchEffect::Grant(grant(step, access, &record)),
        (RecordKind::Released, _) => TouchEffect::Release,
        (kind, _) if kind.is_about_a_lock() => TouchEffect::OnLock(record.intent),
        (_, Write::Nothing) if !access.data_changed && !access.refused => TouchEffect::Read,
        (_, Write::Set(SetCondition::Absent | SetCondition::Compared)) => TouchEffect::CheckedWrite,
        _ if is_checked || access.if_absent || !access.data_changed => TouchEffect::CheckedWrite,
        _ if access.stored_id().is_some() => TouchEffect::Overwrite,
        _ => TouchEffect::Update,
    };
    Touch {
        key: step.name(access).into(),
        db: access.db,
        effect,
        is_change: access.done || access.data_changed,
        reads_value: access.read,
        is_miss: access.missed,
        sets_expiry: access.sets_expiry(),
        stores_time: is_time(step.stored(access)),
        hold: Some(record.hold).filter(|hold| *hold > 0 && record.kind.is_about_a_lock()),
        event: ObservedEvent(event),
    }
}

fn grant(step: &Step<'_>, access: &KeyAccess, record: &Record) -> Grant {
    let token = step.offered(access);
    let lease_until_ms = record.lease_until_ms.filter(|until_ms| *until_ms < i64::MAX);
    let checks_itself = access.if_absent || step.script.is_some() || record.form == Form::Native;
    Grant {
        is_first: record.hold == record.id,
        pattern: record.pattern,
        form: record.form,
        token: token.into(),
        token_kind: token_kind(token),
        lease_ms: lease_until_ms.map(|until_ms| until_ms - record.at_ms),
        may_go_stale: may_be_lease(token, record.at_ms, lease_until_ms.is_some()),
        is_shared: record.shared,
        has_mode: access.shared_mode.is_some(),
        is_exclusive: checks_itself && !step.in_transaction,
    }
}

/// Where a yard stands, for one who sees its requests.
pub struct YardPosition {
    pub yard: YardId,
    pub test: Option<Arc<str>>,
}
