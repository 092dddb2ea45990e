//! One step on a key that is no lock: how it uses the data, and which held locks may be there for it.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::former::FormerTokens;
use super::key::LockKey;
use super::open::OpenHolds;
use super::run::RunState;
use super::surroundings::Surroundings;
use crate::audit::decode::{KeyAccess, SetCondition, Step, Write};
use crate::audit::event::{Code, DataUse, HeldLock, KeyId, Link, OpenHold};
use crate::audit::recognize::{Subject, may_be_meant_for, shape_of};

/// One step on one key, and the yard's locks at that moment.
pub struct DataStep<'a> {
    pub step: &'a Step<'a>,
    pub access: &'a KeyAccess,
    pub is_watched: bool,
    pub yard: &'a Surroundings,
    pub locks: &'a HashMap<KeyId, Box<LockKey>>,
    pub open: &'a mut OpenHolds,
    pub former: &'a FormerTokens,
}

/// The holds that may be those of the client that touches some data.
#[derive(Clone, Copy, Default)]
pub struct Cover {
    /// The one most likely to be there for this data.
    pub best: Option<HeldLock>,
    /// The oldest that the client may have.
    pub oldest: Option<HeldLock>,
    /// More than one may be the client's, or be there for this data.
    pub has_several: bool,
    pub is_declared: bool,
}

impl DataStep<'_> {
    pub(super) fn data_use(&self) -> Option<DataUse> {
        let (step, access) = (self.step, self.access);
        if !access.data_changed {
            let found = access.data_found && !access.missed;
            return access.data_read.then_some(DataUse::Read { found });
        }
        Some(match access.write {
            _ if self.is_watched || step.checks_in_script(access) => DataUse::CheckedWrite,
            Write::Set(SetCondition::Absent | SetCondition::Compared) | Write::Delete => {
                DataUse::CheckedWrite
            }
            _ if access.stored_id().is_some() => DataUse::Overwrite,
            // As a lock's or a queue's script keeps its books. No client worked the value out.
            _ if step.script.is_some() => DataUse::CheckedWrite,
            _ => DataUse::Update,
        })
    }

    pub(super) fn cover(&mut self, run: &mut RunState<'_>) -> Cover {
        let name = self.step.name(self.access);
        let mut declared = run.patterns.guards.iter_mut().filter_map(|guard| {
            let lock = guard.lock_for(name)?;
            guard.is_used = true;
            Some(lock)
        });
        match declared.next() {
            Some(first) => {
                let names = std::iter::once(first).chain(declared);
                let ids = names.map(|name| run.hasher.key(self.access.db, &name));
                let oldest =
                    ids.filter_map(|id| self.declared_hold(id)).min_by_key(|lock| lock.hold);
                Cover { best: oldest, oldest, has_several: false, is_declared: true }
            }
            None if self.open.all().is_empty() => Cover::default(),
            None => self.inferred_cover(name),
        }
    }

    /// A lock may be kept in another database than its data.
    fn declared_hold(&self, id: KeyId) -> Option<HeldLock> {
        let in_first = id.in_db(self.access.db);
        let mut keys = [id].into_iter().chain(self.yard.dbs.iter().map(|db| in_first.in_db(*db)));
        keys.find_map(|id| {
            let lock = self.locks.get(&id)?;
            let hold = lock.holds.iter().find(|hold| hold.is_holding() && hold.has_won)?;
            let (pattern, taker) = (lock.pattern, hold.taker());
            let is_own = hold.caller.shares_thread(self.step.caller);
            Some(HeldLock { hold: hold.id, key: id, pattern, taker, link: Link::Declared, is_own })
        })
    }

    fn inferred_cover(&mut self, name: &[u8]) -> Cover {
        let (locks, connection) = (self.locks, self.step.connection);
        let subject = Subject::of(name, self.step.field(self.access));
        let is_alone = self.open.all().len() == 1;
        let (mut cover, mut best_rank) = (Cover::default(), (0, false, false));
        let name_of = |hold: &OpenHold| locks.get(&hold.key).map_or(&[][..], |lock| &lock.name);
        let shape = LazyCell::new(|| shape_of(name));
        let (caller, mut first) = (self.step.caller, None);
        for (hold, about, taker) in self.open.with_subjects(name_of) {
            let is_own = taker.shares_thread(caller);
            let rank =
                (about.shared(&subject), is_own == Some(true), hold.connection == connection);
            // Such a lock would hide the bugs of all the tests that come after it.
            let is_left_over = hold.test != self.yard.test
                && taker.code != Code::Setup
                && taker.is_other_call(caller);
            if is_left_over && rank.0 == 0 && !may_be_meant_for(name_of(hold), &shape) {
                continue;
            }
            first.get_or_insert(*hold);
            let link = match rank {
                (1.., ..) => Link::SameId,
                (0, true, _) => Link::SameThread,
                (0, false, true) => Link::SameConnection,
                _ if is_alone => Link::OnlyHold,
                _ => continue,
            };
            let (key, pattern, taker) = (hold.key, hold.pattern, hold.connection);
            let held = HeldLock { hold: hold.id, key, pattern, taker, link, is_own };
            cover.has_several = cover.oldest.is_some();
            cover.oldest.get_or_insert(held);
            if cover.best.is_none() || rank > best_rank {
                (cover.best, best_rank) = (Some(held), rank);
            }
        }
        // Any open hold may be the client's, where nothing says which is.
        if let (None, Some(first)) = (cover.best, first) {
            let (key, pattern, taker) = (first.key, first.pattern, first.connection);
            cover.oldest = Some(HeldLock {
                hold: first.id,
                key,
                pattern,
                taker,
                link: Link::AnyHold,
                is_own: None,
            });
        }
        cover
    }
}
