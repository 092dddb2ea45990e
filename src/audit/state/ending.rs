//! When holders stop being followed: at the end of a test or the run, or for lack of room.

use super::key::LockKey;
use super::run::RunState;
use super::settle::settle;
use super::surroundings::Surroundings;
use super::yard::YardState;
use crate::audit::event::{
    Connection, Ending, Event, EventId, GrantState, HoldState, Loss, LossCause, TestId, What,
};
use crate::audit::history::{Record, RecordKind, Texts};
use crate::audit::recognize::{Certainty, Patterns};

/// Of the keys that are followed, those of lowest rank are forgotten first: whether it is known to be
/// a lock, and when it was last heard of.
pub type Rank = (bool, EventId);

impl YardState {
    /// Tells the rules what each hold would amount to, and changes nothing. A lock that an earlier
    /// test took has outlived that test, whatever `ending` says.
    pub fn settle_all(&self, run: &mut RunState<'_>, ending: Ending) {
        let is_of_interest =
            |lock: &&LockKey| run.patterns.certainty(lock.pattern) > Certainty::Nothing;
        let locks = self.locks.values().map(Box::as_ref).filter(is_of_interest);
        let mut holds: Vec<_> =
            locks.flat_map(|lock| lock.holds.iter().map(move |hold| (lock, hold))).collect();
        if ending == Ending::Undecided {
            holds.retain(|(_, hold)| !hold.is_holding() || hold.test != self.test());
        }
        holds.sort_unstable_by_key(|(_, hold)| hold.id);
        for (lock, hold) in holds {
            let ending = if ending == Ending::Undecided { Ending::Test } else { ending };
            settle(run, &self.surroundings, lock, hold, ending);
        }
    }

    /// A lock that is still held has leaked.
    pub fn close(&mut self, run: &mut RunState<'_>) {
        let mut holds: Vec<_> = self
            .locks
            .values()
            .flat_map(|lock| lock.holds.iter().map(move |hold| (lock, hold)))
            .collect();
        holds.sort_unstable_by_key(|(_, hold)| hold.id);
        holds
            .into_iter()
            .for_each(|(lock, hold)| settle(run, &self.surroundings, lock, hold, Ending::Run));
        self.end_test(run);
    }

    /// These holds have been reported for good.
    pub fn stop_awaiting(&mut self, holds: &[EventId]) {
        for hold in self.locks.values_mut().flat_map(|lock| &mut lock.holds) {
            hold.means_to_leave |= holds.contains(&hold.id);
        }
    }

    /// Keys, holders and the clock stay as they are.
    pub fn begin_test(&mut self, run: &mut RunState<'_>, test: TestId) {
        self.end_test(run);
        self.surroundings.test = test;
    }

    pub(super) fn end_test(&mut self, run: &mut RunState<'_>) {
        self.data.clear();
        self.former.refused_threads.clear();
        self.flushed_before = run.history.next_id();
        let server = Connection::new(self.surroundings.yard, 0, 0);
        run.emit(&Event::on_no_key(self.test(), server, What::TestEnded));
    }

    /// The end of a test, in one database or in all. Redlock's nodes are flushed one by one, so
    /// the first of them ends it for all.
    pub fn flush(&mut self, run: &mut RunState<'_>, db: Option<usize>) {
        let test_ran = run.history.next_id() > self.flushed_before;
        for mut lock in self.take_locks(|lock| db.is_none_or(|db| db == lock.db)) {
            flush_lock(run, &self.surroundings, &mut lock, test_ran);
            self.put_back(run, lock);
        }
        self.end_test(run);
    }

    /// `YARD.RESET`. The flushed holders stay known, so that their late commands draw nothing.
    pub fn reset(&mut self, test: TestId) {
        let Surroundings { yard, independent_nodes, .. } = self.surroundings;
        let dbs = std::mem::take(&mut self.surroundings.dbs);
        self.surroundings =
            Surroundings { yard, test, independent_nodes, dbs, ..Surroundings::default() };
    }

    /// `YARD.AUDIT RESET`.
    pub fn forget_all(&mut self) {
        let mut surroundings = std::mem::take(&mut self.surroundings);
        surroundings.delay = None;
        surroundings.nodes.iter_mut().for_each(|node| node.fault = None);
        *self = Self::default();
        self.surroundings = surroundings;
    }

    /// For each key, its rank and how many holders it counts as.
    pub fn ranks(&self, patterns: &Patterns) -> impl Iterator<Item = (Rank, usize)> {
        self.locks.values().map(|lock| (rank(lock, patterns), lock.holds.len().max(1)))
    }

    pub fn forget_up_to(&mut self, run: &mut RunState<'_>, last: Rank) {
        for mut lock in self.take_locks(|lock| rank(lock, run.patterns) <= last) {
            let is_lock = run.patterns[lock.pattern].is_lock();
            for hold in std::mem::take(&mut lock.holds) {
                settle(run, &self.surroundings, &lock, &hold, Ending::Undecided);
                run.not_followed.holders += u64::from(is_lock && hold.is_awaited());
            }
            lock.last_hold = None;
            self.put_back(run, lock);
        }
    }
}

fn rank(lock: &LockKey, patterns: &Patterns) -> Rank {
    (patterns[lock.pattern].is_lock(), lock.last_event)
}

fn flush_lock(run: &mut RunState<'_>, yard: &Surroundings, lock: &mut LockKey, test_ran: bool) {
    lock.last_hold = None;
    for mut hold in std::mem::take(&mut lock.holds) {
        if hold.loss().is_some_and(|loss| loss.cause == LossCause::Flushed) {
            // It stays through the flushes of the other nodes, and goes once a test has run.
            lock.holds.extend((!test_ran).then_some(hold));
            continue;
        }
        settle(run, yard, lock, &hold, Ending::Test);
        let server = Connection::new(yard.yard, hold.taker().node(), 0);
        let blank = lock.record(run.history.next_id(), yard.now_ms, server);
        if hold.is_holding() {
            let record = Record { kind: RecordKind::Flushed, hold: hold.id, ends: true, ..blank };
            run.history.add(record, Texts { key: &lock.name, ..Texts::default() });
        }
        if hold.is_awaited() {
            hold.grants.iter_mut().for_each(|grant| grant.state = GrantState::Gone);
            hold.state =
                HoldState::Lost(Box::new(Loss::new(LossCause::Flushed, blank.id, yard.now_ms)));
            lock.holds.push(hold);
        }
    }
}
