//! Keys that are not locks: their latest reads and writes, and which lock was over each.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::call_reads::CallReads;
use super::data_step::{Cover, DataStep};
use super::open::OpenHolds;
use super::run::RunState;
use crate::audit::event::{
    Caller, Connection, DataAccess, DataUse, DataWrite, Event, EventId, Form, HeldLock, Intent,
    KeyId, Link, PatternId, TokenId, What,
};
use crate::audit::history::{Record, RecordKind};
use crate::audit::recognize::{Evidence, Purpose, may_be_meant_for};
use crate::resp::parse_integer;

/// Twice this many keys are remembered: those of this generation, and those of the last.
const KEYS_MAX: usize = 4096;
/// For each key. Two clients' reads and writes fit, with a look beforehand by each.
const ACCESSES_MAX: usize = 6;
/// A write long after a read does not rest on it.
const READ_AGE_MS_MAX: i64 = 60_000;

#[derive(Default)]
struct DataKey {
    /// Oldest first.
    accesses: SmallVec<[DataAccess; 2]>,
    pattern: Option<PatternId>,
    /// The value that it was given before anything read it.
    seed: Option<TokenId>,
}

#[derive(Default)]
pub struct Data {
    keys: HashMap<KeyId, DataKey>,
    older_keys: HashMap<KeyId, DataKey>,
    /// A write mostly follows its read with no lock taken or released between.
    last_cover: Option<(CoverQuestion, Cover)>,
    call_reads: CallReads,
}

/// The key, its field, the connection and the caller, and how often the open holds had changed.
type CoverQuestion = (KeyId, Option<TokenId>, Connection, Caller, u64);

impl Data {
    pub fn clear(&mut self) {
        self.keys.clear();
        self.older_keys.clear();
        self.call_reads.clear();
        self.last_cover = None;
    }

    /// The latest read of a key, if nothing has written it since.
    pub fn last_read(&self, key: KeyId) -> Option<&DataAccess> {
        self.keys.get(&key)?.accesses.last().filter(|access| access.is_read())
    }

    pub fn forget(&mut self, key: KeyId) {
        for keys in [&mut self.keys, &mut self.older_keys] {
            if !keys.is_empty() {
                keys.remove(&key);
            }
        }
    }

    /// Gives the id of the step's record, if it has one.
    pub fn follow(&mut self, run: &mut RunState<'_>, mut data: DataStep<'_>) -> Option<EventId> {
        let (step, access, what) = (data.step, data.access, data.data_use()?);
        if what == DataUse::CheckedWrite {
            // No earlier read can be what a later write rests on.
            self.call_reads.forget(access.key, step.caller);
            self.forget(access.key);
            return None;
        }
        let name = step.name(access);
        let cover = self.cover(run, &mut data);
        if data.open.is_incomplete() && cover.best.is_none_or(|best| best.link < Link::SameId) {
            run.not_followed.data_steps += 1;
            self.call_reads.forget(access.key, step.caller);
            self.forget(access.key);
            return None;
        }
        let is_read = matches!(what, DataUse::Read { .. });
        let this = DataAccess {
            event: run.history.next_id(),
            at_ms: data.yard.now_ms,
            connection: step.connection,
            caller: step.caller,
            what,
            field: access.field_id(),
            fields: step.fields(access),
            value: if is_read { access.seen } else { access.stored_id() },
            is_number: !is_read && parse_integer(step.stored(access)).is_some(),
            is_probe: access.probed && !access.read,
            lock: cover.best,
        };
        let own_read = this.caller.thread.and_then(|_| self.call_reads.note(access.key, &this));
        let key = self.key(access.key, data.open, run);
        if !is_read {
            key.write(run, &data, &this, own_read.as_ref(), &cover);
            if this.caller.is_test() {
                // No later write of the application's rests on what it read before the test's seed.
                key.accesses.retain(|access| !access.caller.is_application());
            }
        }
        match key.accesses.len() {
            ACCESSES_MAX => _ = key.accesses.remove(0),
            length => {
                key.accesses.reserve_exact(if length < 2 { 0 } else { ACCESSES_MAX - length })
            }
        }
        key.accesses.push(this);
        let (kind, intent) = match is_read {
            true => (RecordKind::Read, Intent::Read),
            false => (RecordKind::Written, Intent::Write),
        };
        let record = Record {
            id: this.event,
            at_ms: this.at_ms,
            key: access.key,
            test: data.yard.test,
            db: access.db as u32,
            connection: step.connection,
            kind,
            intent: Some(intent),
            hold: cover.best.map_or(0, |best| best.hold),
            ..Record::default()
        };
        run.history.add(record, step.texts(name, &[]));
        Some(this.event)
    }

    fn cover(&mut self, run: &mut RunState<'_>, data: &mut DataStep<'_>) -> Cover {
        let question = (
            data.access.key,
            data.access.field_id(),
            data.step.connection,
            data.step.caller,
            data.open.changes,
        );
        match self.last_cover {
            Some((last, cover)) if last == question && !cover.is_declared => cover,
            _ => self.last_cover.insert((question, data.cover(run))).1,
        }
    }

    fn key(&mut self, id: KeyId, open: &OpenHolds, run: &mut RunState<'_>) -> &mut DataKey {
        if self.keys.len() >= KEYS_MAX {
            std::mem::swap(&mut self.keys, &mut self.older_keys);
            let last_accesses = self.keys.values().filter_map(|key| key.accesses.last());
            let held = last_accesses.filter(|last| last.is_read()).filter_map(|read| read.lock);
            run.not_followed.data_steps += held.filter(|lock| open.has(lock.hold)).count() as u64;
            self.keys.clear();
        }
        self.keys.entry(id).or_insert_with(|| self.older_keys.remove(&id).unwrap_or_default())
    }
}

impl DataKey {
    fn write(
        &mut self,
        run: &mut RunState<'_>,
        data: &DataStep<'_>,
        write: &DataAccess,
        own_read: Option<&DataAccess>,
        cover: &Cover,
    ) {
        if self.accesses.is_empty() && write.lock.is_none() {
            self.seed = write.value;
        }
        let is_same_data = |other: &&DataAccess| {
            other.fields.may_overlap(&write.fields)
                && write.at_ms - other.at_ms <= READ_AGE_MS_MAX
                && !are_test_and_application(other.caller, write.caller)
        };
        let filtered: Vec<_>;
        let earlier = match self.accesses.iter().all(|other| is_same_data(&other)) {
            true => &self.accesses[..],
            false => {
                filtered = self.accesses.iter().filter(is_same_data).copied().collect();
                &filtered
            }
        };
        // A holder may have had another thread read the data again.
        let is_in_this_hold = |other: &DataAccess| {
            let Some(HeldLock { hold, .. }) = write.lock else { return false };
            let has_another = other.lock.is_some_and(|own| own.is_own() && own.hold != hold);
            other.is_read() && other.event > hold && !has_another
        };
        let own_read = own_read
            .filter(is_same_data)
            .filter(|own| is_in_this_hold(own) || !earlier.iter().any(is_in_this_hold));
        let read = own_read.or(earlier.last().filter(|last| last.is_read()));
        if data.locks.is_empty() && read.is_none() && !earlier.iter().any(DataAccess::is_read) {
            return;
        }
        let name = data.step.name(data.access);
        let pattern = *self
            .pattern
            .get_or_insert_with(|| run.patterns.place(name, Purpose::Data, &|_| false));
        if run.patterns[pattern].has(Evidence::LUMPED) {
            run.not_followed.data_steps += u64::from(write.lock.is_some());
            return;
        }
        // A test may take a lock on its own thread, to play a rival.
        let is_a_rivals = |lock: &HeldLock| {
            let taker = data.open.caller_of(lock.hold);
            taker.is_test() || taker.is_tests_own_take
        };
        let is_meant_for_it = |lock: &HeldLock| {
            lock.link >= Link::SameId
                || may_be_meant_for(&run.patterns[lock.pattern].shape, &run.patterns[pattern].shape)
        };
        let is_guard = |lock: HeldLock| {
            is_own_guard(&lock, run) && !is_a_rivals(&lock) && is_meant_for_it(&lock)
        };
        if write.what == DataUse::Overwrite
            && !write.caller.is_test()
            && write.lock.is_some_and(is_guard)
        {
            run.patterns[pattern].note_holders_write(write.field, &write.fields);
        }
        let began_first = |hold: &HeldLock| read.is_some_and(|read| hold.hold < read.event);
        let covered_by = cover.best.filter(began_first).or(cover.oldest.filter(began_first));
        if let Some(read) = read {
            let is_about_it = |lock: &HeldLock| {
                lock.link >= Link::SameId
                    || (is_own_guard(lock, run) && read.caller.is_same_call(write.caller))
            };
            let about_it = [read.lock, write.lock].map(|lock| lock.filter(is_about_it));
            let about_it = about_it.into_iter().flatten();
            for lock in
                covered_by.filter(|lock| lock.link > Link::AnyHold).into_iter().chain(about_it)
            {
                run.patterns[pattern].note_guard(lock.pattern);
            }
        }
        let has_used_other_fields =
            read.filter(|read| read.fields.is_whole()).is_some_and(|read| {
                let is_since = |other: &&DataAccess| {
                    other.event > read.event && other.caller.is_same_call(write.caller)
                };
                let mut since = self.accesses.iter().filter(is_since);
                since.any(|other| {
                    !other.is_read() || (is_in_this_hold(other) && !is_in_this_hold(read))
                })
            });
        run.emit(&Event {
            id: write.event,
            at_ms: write.at_ms,
            test: data.yard.test,
            connection: write.connection,
            caller: write.caller,
            client_name: data.step.client_name,
            form: Form::String,
            key: data.access.key,
            key_name: name,
            pattern,
            what: What::Written(DataWrite {
                write,
                value: data.step.stored(data.access),
                earlier,
                read,
                covered_by,
                has_other_lock: cover.oldest.zip(covered_by).is_some_and(|(a, b)| a.hold != b.hold),
                has_one_lock_at_most: !cover.has_several,
                oldest_hold: match cover.oldest {
                    Some(oldest) if cover.best.is_some_and(|best| best.link >= Link::SameId) => {
                        Some(oldest.hold)
                    }
                    _ => data.open.all().first().filter(|_| !cover.is_declared).map(|hold| hold.id),
                },
                release_of_read_lock: read
                    .and_then(|read| read.lock)
                    .filter(|_| covered_by.is_none())
                    .and_then(|lock| data.former.release_of(lock.key, lock.hold)),
                is_declared: cover.is_declared,
                restores_seed: write.value.is_some()
                    && write.value == self.seed
                    && !write.caller.is_surely_application(),
                has_used_other_fields,
                sets_expiry: data.access.sets_expiry(),
            }),
        });
    }
}

/// A test's seeds and assertions are no part of the application's updates.
#[inline]
fn are_test_and_application(one: Caller, other: Caller) -> bool {
    (one.is_test() && other.is_application()) || (one.is_application() && other.is_test())
}

/// One of many locks, such as an order's, does not guard data that has nothing of it in its name.
fn is_own_guard(lock: &HeldLock, run: &RunState<'_>) -> bool {
    lock.is_own()
        && (lock.link >= Link::SameId || !run.patterns[lock.pattern].shape.contains(&b'*'))
}
