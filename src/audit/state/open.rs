//! The locks that are held now, by which a client's other locks, and those over its data, are found.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::key::LockKey;
use crate::audit::event::{Actor, Caller, Connection, EventId, Form, OpenHold, OuterHold, TokenId};
use crate::audit::recognize::{Evidence, Patterns, Subject};

/// Each step on data looks through them all. Past it, the older half is let go.
const OPEN_HOLDS_MAX: usize = 128;
/// A client that holds more at once is taking a batch, and no order is read into the rest.
const OUTER_HOLDS_MAX: usize = 4;

const BUCKETS: usize = 8 * OPEN_HOLDS_MAX;

pub type OuterHolds = SmallVec<[OuterHold; OUTER_HOLDS_MAX]>;

#[derive(Default)]
pub struct OpenHolds {
    /// In order of their ids.
    holds: Vec<OpenHold>,
    /// For each of them, once it has been asked for.
    subjects: Vec<Option<Subject>>,
    /// Who took those of them of which a companion has told.
    callers: HashMap<EventId, Caller>,
    /// Locks that were let go and are still held.
    unlisted: HashSet<EventId>,
    /// How many of them have a token or a connection in each bucket, so that most need no search.
    counts: Vec<u16>,
    /// How often they have changed.
    pub changes: u64,
}

impl OpenHolds {
    pub fn all(&self) -> &[OpenHold] {
        &self.holds
    }

    pub fn has(&self, id: EventId) -> bool {
        self.holds.binary_search_by_key(&id, |hold| hold.id).is_ok()
    }

    pub fn caller_of(&self, id: EventId) -> Caller {
        self.callers.get(&id).copied().unwrap_or_default()
    }

    /// Whether some lock is held that is not among them.
    pub fn is_incomplete(&self) -> bool {
        !self.unlisted.is_empty()
    }

    #[inline]
    pub fn add(&mut self, lock: &mut LockKey, hold: OpenHold, caller: Caller, patterns: &Patterns) {
        if self.holds.len() == OPEN_HOLDS_MAX {
            self.let_go_of_older_half(patterns);
        }
        // Under Redlock a hold is won some events after it began.
        let place = self.holds.iter().rposition(|open| open.id < hold.id).map_or(0, |at| at + 1);
        self.count(&hold, 1);
        self.holds.insert(place, hold);
        self.subjects.insert(place, None);
        lock.listed.push(hold.id);
        if caller.is_known() {
            self.callers.insert(hold.id, caller);
        }
    }

    #[inline]
    fn count(&mut self, hold: &OpenHold, by: i16) {
        self.counts.resize(BUCKETS, 0);
        for bucket in
            [Some(hold.connection.bucket(BUCKETS)), hold.token.map(|token| token.bucket(BUCKETS))]
        {
            bucket
                .into_iter()
                .for_each(|at| self.counts[at] = self.counts[at].wrapping_add_signed(by));
        }
        self.changes += 1;
    }

    /// A key that is never released is meant to expire, and guards nothing.
    #[cold]
    fn let_go_of_older_half(&mut self, patterns: &Patterns) {
        self.subjects.drain(..OPEN_HOLDS_MAX / 2);
        let older: Vec<_> = self.holds.drain(..OPEN_HOLDS_MAX / 2).collect();
        older.iter().for_each(|hold| self.count(hold, -1));
        let released = older.iter().filter(|hold| patterns[hold.pattern].has(Evidence::RELEASED));
        self.unlisted.extend(released.map(|hold| hold.id));
    }

    /// Takes out those of this key's holds that have ended.
    #[inline]
    pub fn update(&mut self, lock: &mut LockKey) {
        for index in (0..lock.listed.len()).rev() {
            let id = lock.listed[index];
            if !lock.holds.iter().any(|hold| hold.id == id && hold.is_holding()) {
                lock.listed.swap_remove(index);
                self.remove(id);
            }
        }
    }

    #[inline]
    fn remove(&mut self, id: EventId) {
        if !self.callers.is_empty() {
            self.callers.remove(&id);
        }
        // Most holds are brief, so the search begins with the latest.
        let Some(index) = self.holds.iter().rposition(|hold| hold.id == id) else {
            self.unlisted.remove(&id);
            return;
        };
        let hold = self.holds[index];
        self.count(&hold, -1);
        if index + 1 < self.holds.len() {
            self.holds.copy_within(index + 1.., index);
            self.subjects.copy_within(index + 1.., index);
        }
        self.holds.pop();
        self.subjects.pop();
    }

    /// A hold that this connection took after that one, and still has.
    pub fn later_on(&self, connection: Connection, id: EventId) -> Option<&OpenHold> {
        let mut later = self.holds.iter().rev().take_while(|hold| hold.id > id);
        later.find(|hold| hold.connection == connection)
    }

    /// What the client of this attempt holds already, latest first.
    #[inline]
    pub fn outer(
        &self,
        lock: &LockKey,
        (connection, caller): (Connection, Caller),
        token: Option<TokenId>,
        patterns: &Patterns,
    ) -> OuterHolds {
        let has_own_connection = !patterns[lock.pattern].has(Evidence::SHARED_CONNECTIONS);
        let mut outer = OuterHolds::new();
        let is_used = |bucket: usize| self.counts.get(bucket).is_some_and(|count| *count > 0);
        let may_hold = token.is_some_and(|token| is_used(token.bucket(BUCKETS)))
            || (has_own_connection && is_used(connection.bucket(BUCKETS)));
        if !may_hold && !caller.is_known() {
            return outer;
        }
        for hold in self.holds.iter().rev() {
            let taker = if caller.is_known() { self.caller_of(hold.id) } else { caller };
            let (is_same_thread, is_same_call) =
                (taker.is_same_thread(caller), taker.is_same_call(caller));
            let actor = match hold.form {
                Form::Hash if token.is_some() && hold.token == token => Actor::Field,
                _ if taker.is_other_thread(caller) => continue,
                _ if token.is_some() && hold.token == token => Actor::Token,
                _ if is_same_call || (is_same_thread && !taker.is_other_call(caller)) => {
                    Actor::Thread
                }
                // Another thread's, on the same connection.
                Form::Hash if lock.form == Form::Hash => continue,
                _ if has_own_connection && hold.connection == connection => Actor::Connection,
                _ => continue,
            };
            if hold.key != lock.id {
                outer.push(OuterHold { hold: *hold, actor, is_same_thread, is_same_call });
            }
            if outer.len() == OUTER_HOLDS_MAX {
                break;
            }
        }
        outer
    }

    /// Each with what its key is about, and who took it. `name_of` is asked once for each.
    #[inline]
    pub fn with_subjects<'a>(
        &'a mut self,
        name_of: impl Fn(&OpenHold) -> &'a [u8],
    ) -> impl Iterator<Item = (&'a OpenHold, Subject, Caller)> {
        let callers = &self.callers;
        self.holds.iter().zip(&mut self.subjects).map(move |(hold, subject)| {
            let taker = callers.get(&hold.id).copied().unwrap_or_default();
            (hold, *subject.get_or_insert_with(|| Subject::of(name_of(hold), &[])), taker)
        })
    }
}
