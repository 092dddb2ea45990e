//! Follows one yard: hands each key of each step to the judge.

use foldhash::HashMap;

use super::engine::Books;
use super::hold::Lock;
use super::ids::{Connection, EventId, KeyId};
use super::judge::{self, Act};
use super::naming;
use super::op::Role;
use super::pattern::Seen;
use super::report::Form;
use super::scene::Scene;
use super::step::{Step, Touch, Write};
use crate::node::witness::Executed;

/// We are not told when a connection closes. So what is kept for each is dropped all together,
/// once there are far more of them than can be open.
const CONNECTIONS_MAX: usize = 100_000;
/// `WATCH` on more keys than this guards no lock.
const WATCHED_KEYS_MAX: usize = 1024;
const SPARE_LOCKS_MAX: usize = 4096;

#[derive(Default)]
pub struct Tracker {
    pub scene: Scene,
    /// Only keys that have a holder, past or present, from whom more may be heard.
    pub locks: HashMap<KeyId, Box<Lock>>,
    /// Emptied locks, to be used again. A small table and warm boxes miss the cache far less than
    /// locks scattered through a large table.
    #[expect(clippy::vec_box)]
    spare_locks: Vec<Box<Lock>>,
    /// Each watched key, with the first event after its `WATCH`.
    watches: HashMap<Connection, HashMap<KeyId, EventId>>,
    /// The lock that each connection last found free.
    misses: HashMap<Connection, KeyId>,
    /// The databases in which locks have been taken.
    pub dbs: Vec<usize>,
    /// The first event after the latest flush.
    pub flushed_before: EventId,
}

impl Tracker {
    pub fn new(scene: Scene) -> Self {
        Self { scene, ..Self::default() }
    }

    pub fn forget_all(&mut self) {
        self.locks.clear();
        self.scene.case.open.clear();
        self.scene.case.expectations.clear();
        // Event ids start again, and all that is to come is after these.
        self.watches.values_mut().flat_map(HashMap::values_mut).for_each(|since| *since = 0);
        (self.scene.delay, self.flushed_before) = (None, 0);
        for node in &mut self.scene.nodes {
            (node.upset, node.lagging_since) = (None, node.lagging_since.and(Some(0)));
        }
    }

    /// `step` is the one that this command has ended, if it touched any key.
    #[inline]
    pub fn executed(
        &mut self,
        books: &mut Books,
        command: &Executed<'_>,
        role: Role,
        step: Option<&Step>,
    ) {
        self.scene.now_ms = self.scene.yard_time(command.node, command.now_ms);
        if let Some(step) = step {
            if let Some(total @ 0..1000) = step.total {
                self.scene.totals.insert(total);
            }
            if is_transaction(command, role) || self.book_routine(books, step, command).is_none() {
                self.judge_each_key(books, step, command, role);
            }
        }
        if !matches!(role, Role::Keys(_) | Role::Script) {
            self.follow_session(books, command, role);
        }
    }

    #[cold]
    fn follow_session(&mut self, books: &mut Books, command: &Executed<'_>, role: Role) {
        let connection = Connection::new(command.node, command.client_id);
        let succeeded = command.reply.first() != Some(&b'-');
        match role {
            Role::Keys(_) | Role::Script => {}
            Role::Exec => self.unwatch(connection),
            _ if !succeeded => {}
            Role::Watch => self.watch(books, connection, command),
            // Inside a transaction it comes too late to take the guard away.
            Role::Unwatch if command.in_transaction => {}
            Role::Unwatch => self.unwatch(connection),
            Role::FlushAll => self.flush(books, None),
            Role::FlushDb => self.flush(books, Some(command.db)),
        }
    }

    fn watch(&mut self, books: &Books, connection: Connection, command: &Executed<'_>) {
        if self.watches.len() >= CONNECTIONS_MAX {
            self.watches.clear();
        }
        let watched = self.watches.entry(connection).or_default();
        for key in command.args.iter().skip(1).take(WATCHED_KEYS_MAX - watched.len()) {
            watched.entry(books.ids.key(command.db, key)).or_insert(books.journal.next_id());
        }
    }

    /// A read under `WATCH` was the transaction's check, and a later write cannot lean on it.
    fn unwatch(&mut self, connection: Connection) {
        for (key, since) in self.watches.remove(&connection).into_iter().flatten() {
            for hold in self.locks.get_mut(&key).into_iter().flat_map(|lock| &mut lock.holds) {
                hold.read.take_if(|read| read.connection == connection && read.event >= since);
            }
        }
    }

    #[inline(never)]
    fn judge_each_key(
        &mut self,
        books: &mut Books,
        step: &Step,
        command: &Executed<'_>,
        role: Role,
    ) {
        let connection = Connection::new(command.node, command.client_id);
        let arguments = matches!(role, Role::Script).then(|| Act::script_arguments(command));
        for touch in &step.touches {
            let name = step.name(touch, command);
            let watched = self.watches.get(&connection);
            let guarded = watched.filter(|_| is_transaction(command, role));
            let act = Act {
                step,
                touch,
                name,
                offered: step.offered_text(touch, command),
                command,
                connection,
                arguments,
                watched_since: guarded.and_then(|keys| keys.get(&touch.key)).copied(),
                is_watching: watched.is_some(),
                follows_miss: touch.offered.is_some()
                    && self.take_miss(connection) == Some(touch.key),
            };
            // A cache is filled after a miss too, so this is worth knowing only of likely locks.
            if touch.missed
                && touch.write == Write::Nothing
                && arguments.is_none()
                && (naming::mentions_lock(name) || books.patterns.is_declared(name))
            {
                if self.misses.len() >= CONNECTIONS_MAX {
                    self.misses.clear();
                }
                self.misses.insert(connection, touch.key);
            }
            let taking = act.taking();
            let lock = match self.locks.get_mut(&touch.key) {
                Some(lock) => lock,
                None if taking.is_none() => continue,
                None => {
                    let Some(lock) = self.open_lock(books, touch, name) else { continue };
                    self.locks.entry(touch.key).or_insert(lock)
                }
            };
            judge::judge(books, &mut self.scene, lock, &act, taking);
            if lock.is_idle()
                && let Some(lock) = self.locks.remove(&touch.key)
            {
                self.keep_spare(lock);
            }
        }
        for key in step.overflow.iter().flatten() {
            books.dropped_holders +=
                self.locks.remove(key).map_or(0, |lock| lock.holds.len() as u64);
        }
    }

    /// The lock that this connection last found free, which counts for one write only.
    #[inline]
    pub fn take_miss(&mut self, connection: Connection) -> Option<KeyId> {
        if self.misses.is_empty() { None } else { self.misses.remove(&connection) }
    }

    /// A lock with no holder yet, for a key that has just been taken, if such keys are followed.
    #[inline(always)]
    pub fn open_lock(
        &mut self,
        books: &mut Books,
        touch: &Touch,
        name: &[u8],
    ) -> Option<Box<Lock>> {
        let Books { patterns, ids, .. } = books;
        let is_held = |other: &[u8]| self.locks.contains_key(&ids.key(touch.db, other));
        let pattern = patterns.place(name, is_held);
        if touch.form == Form::Native {
            patterns[pattern].seen |= Seen::NATIVE;
        }
        if !patterns[pattern].is_followed() {
            return None;
        }
        if self.dbs.last() != Some(&touch.db) && !self.dbs.contains(&touch.db) {
            self.dbs.push(touch.db);
        }
        let mut lock = self
            .spare_locks
            .pop()
            .unwrap_or_else(|| Box::new(Lock { holds: Vec::with_capacity(1), ..Lock::default() }));
        (lock.pattern, lock.db) = (pattern, touch.db);
        (lock.last_read, lock.last_refused) = (0, None);
        Some(lock)
    }

    #[inline(always)]
    pub fn keep_spare(&mut self, mut lock: Box<Lock>) {
        if self.spare_locks.len() < SPARE_LOCKS_MAX {
            lock.holds.clear();
            self.spare_locks.push(lock);
        }
    }
}

fn is_transaction(command: &Executed<'_>, role: Role) -> bool {
    command.in_transaction || matches!(role, Role::Exec)
}
