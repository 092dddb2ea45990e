//! Follows one yard: hands each key of each step on, as a lock or as data.

use foldhash::{HashMap, HashSet};

use super::client::ClientState;
use super::data::Data;
use super::data_step::DataStep;
use super::former::FormerTokens;
use super::key::LockKey;
use super::lock::{EarlierReads, KeyStep, Transition, take_method};
use super::open::OpenHolds;
use super::run::RunState;
use super::settle;
use super::surroundings::Surroundings;
use crate::audit::decode::{Failure, KeyAccess, Step, StepKind, Write};
use crate::audit::event::{
    DataUse, Ending, Event, EventId, Form, Intent, KeyId, PatternId, TakeMethod, TestId, TokenKind,
    Wait, What, YardId,
};
use crate::audit::history::{Record, RecordKind};
use crate::audit::recognize::{
    Evidence, Naming, Purpose, may_name_lock, names_lock_field, token_kind,
};

const SPARE_LOCKS_MAX: usize = 4096;
/// Holders that lost one lock and may yet come back. Past it, the oldest is taken never to.
const LOST_HOLDS_MAX: usize = 16;
/// Of one hash, that are followed as keys.
const FIELDS_MAX: usize = 1024;
/// Through a pool, a take is taken to rest on a read only if it follows within this.
const POOLED_READ_AGE_MS_MAX: i64 = 1000;

#[derive(Default)]
pub struct YardState {
    pub(super) surroundings: Surroundings,
    /// Only keys that have a holder, past or present, from whom more may be heard.
    pub(super) locks: HashMap<KeyId, Box<LockKey>>,
    /// Emptied locks, to be used again. A small table and warm boxes miss the cache far less than
    /// locks scattered through a large table.
    #[expect(clippy::vec_box)]
    spare_locks: Vec<Box<LockKey>>,
    /// The fields of each hash that are among the locks.
    pub(super) fields: HashMap<KeyId, Vec<KeyId>>,
    pub(super) open: OpenHolds,
    pub(super) former: FormerTokens,
    pub(super) data: Data,
    /// The first event after the latest flush.
    pub(super) flushed_before: EventId,
}

impl YardState {
    /// `independent_nodes` is 1 for a cluster.
    pub fn new(yard: YardId, test: TestId, independent_nodes: usize) -> Self {
        let surroundings =
            Surroundings { yard, test, independent_nodes, ..Surroundings::default() };
        Self { surroundings, ..Self::default() }
    }

    pub fn test(&self) -> TestId {
        self.surroundings.test
    }

    pub fn now_ms(&self) -> i64 {
        self.surroundings.now_ms
    }

    /// Whether the application holds a lock in a worker, or one of a kind that is released.
    pub fn awaits_a_release(&self, run: &RunState<'_>) -> bool {
        self.open.all().iter().any(|hold| {
            let (taker, pattern) = (self.open.caller_of(hold.id), &run.patterns[hold.pattern]);
            // Its release may be what shows that it is a lock.
            let may_be_lock =
                pattern.naming == Naming::Silent && pattern.has(Evidence::SHORT_LEASE);
            taker.is_application()
                && !taker.is_tests_own_take
                && (pattern.is_lock() || may_be_lock)
                && (taker.call.is_none() || pattern.has(Evidence::RELEASED))
        })
    }

    pub fn followed_keys(&self) -> usize {
        self.locks.len()
    }

    /// The events that findings about its holders may yet cite.
    pub fn cited(&self) -> impl Iterator<Item = EventId> {
        self.locks.values().flat_map(|lock| &lock.holds).flat_map(|hold| hold.cited())
    }

    /// Any step but a flush.
    #[inline]
    pub fn follow(&mut self, run: &mut RunState<'_>, client: &mut ClientState, step: &Step<'_>) {
        self.surroundings.now_ms = self.surroundings.yard_time(step.connection.node(), step.now_ms);
        match step.kind {
            StepKind::Keys => self.follow_keys(run, client, step),
            StepKind::Pop { timeout_ms } => {
                let name = step.accesses().first().map_or(&[][..], |first| step.name(first));
                self.follow_wait(run, step, name, Wait::Pop { timeout_ms });
                self.follow_keys(run, client, step);
            }
            StepKind::Transaction => {
                self.follow_keys(run, client, step);
                self.unwatch(client, step);
            }
            StepKind::Watch => {
                step.accesses().iter().for_each(|key| client.watch(key.key, run.history.next_id()));
            }
            StepKind::Unwatch => self.unwatch(client, step),
            StepKind::Subscribe(channels) => channels.iter().for_each(|channel| {
                self.follow_wait(run, step, channel, Wait::Subscribed { channel });
            }),
            StepKind::Unsubscribe(channels) => channels.iter().for_each(|channel| {
                self.follow_wait(run, step, channel, Wait::Unsubscribed { channel });
            }),
            StepKind::Flush(_) => {}
        }
    }

    /// A read under `WATCH` was the transaction's check, and a later write cannot lean on it.
    fn unwatch(&mut self, client: &mut ClientState, step: &Step<'_>) {
        for (key, since) in client.unwatch() {
            for hold in self.locks.get_mut(&key).into_iter().flat_map(|lock| &mut lock.holds) {
                hold.read.take_if(|read| read.connection == step.connection && read.event >= since);
            }
        }
    }

    #[cold]
    fn follow_wait(&self, run: &mut RunState<'_>, step: &Step<'_>, name: &[u8], wait: Wait<'_>) {
        let record = Record {
            id: run.history.next_id(),
            at_ms: self.now_ms(),
            test: self.test(),
            connection: step.connection,
            kind: RecordKind::Waited,
            intent: Some(Intent::Wait),
            ..Record::default()
        };
        run.history.add(record, step.texts(name, &[]));
        run.emit(&Event {
            id: record.id,
            at_ms: record.at_ms,
            caller: step.caller,
            client_name: step.client_name,
            key_name: name,
            ..Event::on_no_key(self.test(), step.connection, What::Waited(wait))
        });
    }

    #[inline]
    fn follow_keys(&mut self, run: &mut RunState<'_>, client: &mut ClientState, step: &Step<'_>) {
        let mut stores = false;
        for access in step.accesses() {
            let key = KeyStep {
                step,
                access,
                watched_since: step
                    .in_transaction
                    .then(|| client.watched_since(access.key))
                    .flatten(),
                is_watching: client.is_watching(),
            };
            let event = self.follow_key(run, client, &key);
            let is_lone_miss = access.missed && !access.done && step.script.is_none();
            if let Some(event) = event.filter(|_| is_lone_miss) {
                client.note_miss(access.key, event);
            }
            stores |= access.offered_id().is_some();
        }
        if stores {
            client.forget_misses();
        }
        if let Some(keys) = step.overflow() {
            self.stop_following(run, keys);
        }
    }

    #[cold]
    fn stop_following(&mut self, run: &mut RunState<'_>, keys: &HashSet<KeyId>) {
        for key in keys {
            self.data.forget(*key);
            let holds = self.locks.get_mut(key).map_or(0, |lock| lock.holds.drain(..).count());
            run.not_followed.holders += holds as u64;
            self.tidy(run, *key);
        }
    }

    /// Gives the id of the step's record for this key, if it has one.
    #[inline(never)]
    fn follow_key(
        &mut self,
        run: &mut RunState<'_>,
        client: &ClientState,
        key: &KeyStep<'_>,
    ) -> Option<EventId> {
        let access = key.access;
        if let Some(total @ 0..1000) = access.total {
            self.surroundings.totals.insert(total);
        }
        if !self.fields.is_empty() {
            self.pass_on_to_fields(run, key);
        }
        let method = take_method(key, || self.earlier_reads(run, client, key));
        let lock = match self.locks.get_mut(&access.key) {
            Some(lock) => lock,
            None => {
                let Some(pattern) = self.pattern_to_follow(run, key, method) else {
                    return self.follow_data(run, key);
                };
                let lock = self.new_lock(key, pattern);
                self.locks.entry(access.key).or_insert(lock)
            }
        };
        if method.is_some_and(|method| method != TakeMethod::Exclusive) {
            self.data.forget(access.key);
        }
        let yard = (&self.surroundings, &mut self.open, &mut self.former);
        let event = Transition::new(run, yard, lock, key).apply(method);
        update_holds(run, &self.surroundings, &mut self.open, lock);
        if lock.is_idle()
            && let Some(lock) = self.locks.remove(&access.key)
        {
            self.retire(lock);
        }
        event
    }

    #[inline(never)]
    fn follow_data(&mut self, run: &mut RunState<'_>, key: &KeyStep<'_>) -> Option<EventId> {
        let KeyStep { step, access, .. } = *key;
        let (yard, locks, open) = (&self.surroundings, &self.locks, &mut self.open);
        let is_watched =
            key.watched_since.is_some() || (key.is_watching && step.counts_version_of(access));
        let data = DataStep { step, access, is_watched, yard, locks, open, former: &self.former };
        access.parent.is_none().then(|| self.data.follow(run, data)).flatten()
    }

    /// To delete a hash, or give it a lease, is to do so to each field of it.
    #[cold]
    fn pass_on_to_fields(&mut self, run: &mut RunState<'_>, key: &KeyStep<'_>) {
        let KeyStep { step, access, .. } = *key;
        let fields = self.fields.get(&access.key);
        let fields = fields.filter(|_| matches!(access.write, Write::Delete | Write::Renew));
        for field in fields.cloned().unwrap_or_default() {
            if step.accesses().iter().all(|own| own.key != field)
                && let Some(mut lock) = self.locks.remove(&field)
            {
                let key = KeyStep { access: &access.on_field(field), ..*key };
                let yard = (&self.surroundings, &mut self.open, &mut self.former);
                Transition::new(run, yard, &mut lock, &key).apply(None);
                self.put_back(run, lock);
            }
        }
    }

    fn earlier_reads(
        &self,
        run: &RunState<'_>,
        client: &ClientState,
        key: &KeyStep<'_>,
    ) -> EarlierReads {
        let (name, id) = (key.step.name(key.access), key.access.key);
        let own_miss = client.miss(id).filter(|read| *read >= self.flushed_before);
        let last_read = self
            .data
            .last_read(id)
            .filter(|read| self.now_ms() - read.at_ms <= POOLED_READ_AGE_MS_MAX);
        let read = |found| {
            last_read.filter(|read| read.what == DataUse::Read { found }).map(|read| read.event)
        };
        let (miss, hit) = (own_miss.or(read(false)), read(true).filter(|_| key.access.swapped));
        let may_take = miss.or(hit).is_some() || key.access.write == Write::Count(1);
        let may_be_lock = may_take
            && (may_name_lock(name)
                || (key.step.caller.takes_a_lock() && miss.is_some())
                || run.patterns.declaration_of(name).is_some());
        EarlierReads { may_be_lock, miss, hit }
    }

    /// The pattern of a key that is not followed yet, if this step is a reason to follow it.
    #[inline]
    fn pattern_to_follow(
        &self,
        run: &mut RunState<'_>,
        key: &KeyStep<'_>,
        method: Option<TakeMethod>,
    ) -> Option<PatternId> {
        let KeyStep { step, access, .. } = *key;
        let is_attempt = match access.failure {
            // A test may plant its rival with a plain `SET`, which is not followed.
            None => access.refused && step.caller.is_application(),
            Some(Failure::Take) => true,
            Some(Failure::WrongType { .. }) => {
                let is_token = |argument: &&[u8]| token_kind(argument) == TokenKind::Random;
                access.probed && access.named.is_some() && step.arguments().iter().any(is_token)
            }
        };
        if method.is_none() && !is_attempt {
            return self.pattern_of_former_token(run, step, access);
        }
        let name = step.name(access);
        let purpose = match access.parent {
            Some((parent, _)) if self.locks.contains_key(&parent) => return None,
            Some((parent, _)) if self.fields.get(&parent).map_or(0, Vec::len) >= FIELDS_MAX => {
                run.not_followed.holders += 1;
                return None;
            }
            Some((_, length)) => {
                Purpose::Field { is_named_lock: names_lock_field(&name[..length], &name[length..]) }
            }
            None => Purpose::Lock { token: step.offered(access) },
        };
        let hasher = run.hasher;
        let is_held = |other: &[u8]| self.locks.contains_key(&hasher.key(access.db, other));
        let id = run.patterns.place(name, purpose, &is_held);
        let pattern = &mut run.patterns[id];
        if access.form == Form::Native {
            pattern.evidence |= Evidence::NATIVE;
        }
        let is_named = pattern.naming == Naming::Lock || pattern.declared_by.is_some();
        let is_followed = match method {
            Some(TakeMethod::AfterRead(_)) if step.caller.takes_a_lock() => pattern.is_followed(),
            Some(TakeMethod::AfterRead(_) | TakeMethod::Takeover(_) | TakeMethod::Count) => {
                is_named
            }
            None if matches!(access.failure, None | Some(Failure::Take)) => {
                is_named || pattern.is_lock()
            }
            _ => pattern.is_followed(),
        };
        is_followed.then_some(id)
    }

    /// A check by a token that lately had to do with this key is a step on a lock, though a free one.
    #[inline]
    fn pattern_of_former_token(
        &self,
        run: &RunState<'_>,
        step: &Step<'_>,
        access: &KeyAccess,
    ) -> Option<PatternId> {
        let asks_for_owner = access.named.is_some() || (step.script.is_some() && access.read);
        (asks_for_owner && !access.done).then_some(())?;
        let presents = |token| {
            access.named == Some(token)
                || step.arguments().iter().any(|argument| run.hasher.token(argument) == token)
        };
        self.former.find(access.key, presents).map(|former| former.pattern)
    }

    #[inline]
    fn new_lock(&mut self, key: &KeyStep<'_>, pattern: PatternId) -> Box<LockKey> {
        let (access, dbs) = (key.access, &mut self.surroundings.dbs);
        if !dbs.contains(&access.db) {
            dbs.push(access.db);
        }
        let mut lock = self.spare_locks.pop().unwrap_or_default();
        lock.holds.reserve_exact(1);
        (lock.id, lock.db, lock.pattern, lock.form) = (access.key, access.db, pattern, access.form);
        (lock.parent, lock.test) = (access.parent.map(|(parent, _)| parent), self.test());
        (lock.last_event, lock.last_read, lock.last_refused) = (0, 0, None);
        lock.name.clear();
        lock.name.extend_from_slice(key.step.name(access));
        if let Some(parent) = lock.parent {
            self.fields.entry(parent).or_default().push(lock.id);
        }
        lock
    }

    /// Takes keys out to be changed, in the order in which they were last heard of. Each must be put back.
    #[expect(clippy::vec_box)]
    pub(super) fn take_locks(&mut self, test: impl Fn(&LockKey) -> bool) -> Vec<Box<LockKey>> {
        let mut locks: Vec<_> =
            self.locks.extract_if(|_, lock| test(lock)).map(|(_, lock)| lock).collect();
        locks.sort_unstable_by_key(|lock| lock.last_event);
        locks
    }

    /// Brings the rest up to date with a change to this key's holds.
    fn tidy(&mut self, run: &mut RunState<'_>, key: KeyId) {
        if let Some(lock) = self.locks.remove(&key) {
            self.put_back(run, lock);
        }
    }

    pub(super) fn put_back(&mut self, run: &mut RunState<'_>, mut lock: Box<LockKey>) {
        update_holds(run, &self.surroundings, &mut self.open, &mut lock);
        if lock.is_idle() {
            self.retire(lock);
        } else {
            self.locks.insert(lock.id, lock);
        }
    }

    #[inline]
    fn retire(&mut self, lock: Box<LockKey>) {
        if let Some((parent, fields)) =
            lock.parent.and_then(|id| Some((id, self.fields.get_mut(&id)?)))
        {
            fields.retain(|field| *field != lock.id);
            if fields.is_empty() {
                self.fields.remove(&parent);
            }
        }
        if self.spare_locks.len() < SPARE_LOCKS_MAX {
            self.spare_locks.push(lock);
        }
    }
}

/// Brings the open holds up to date with a change to this key's.
#[inline]
fn update_holds(
    run: &mut RunState<'_>,
    yard: &Surroundings,
    open: &mut OpenHolds,
    lock: &mut LockKey,
) {
    if lock.holds.len() > LOST_HOLDS_MAX {
        forget_oldest_loss(run, yard, lock);
    }
    open.update(lock);
}

#[cold]
fn forget_oldest_loss(run: &mut RunState<'_>, yard: &Surroundings, lock: &mut LockKey) {
    let mut lost = (0..lock.holds.len()).filter(|index| lock.holds[*index].loss().is_some());
    if let (Some(oldest), Some(_)) = (lost.next(), lost.nth(LOST_HOLDS_MAX - 1)) {
        let hold = lock.holds.remove(oldest);
        settle::settle(run, yard, lock, &hold, Ending::Undecided);
    }
}
