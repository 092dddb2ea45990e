//! Letting go of what a watched server may have changed out of our sight. Nothing is settled, since
//! what became of these holders is not known.

use super::key::LockKey;
use super::run::RunState;
use super::yard::YardState;
use crate::audit::event::{Connection, KeyId};

impl YardState {
    /// Gives how many holders of locks that was.
    pub fn forget_key(&mut self, run: &mut RunState<'_>, key: KeyId) -> u64 {
        self.data.forget(key);
        let fields = self.fields.get(&key).cloned().unwrap_or_default();
        let keys = || fields.iter().copied().chain([key]);
        let locks: Vec<_> = keys().filter_map(|key| self.locks.remove(&key)).collect();
        if locks.is_empty() && self.former.find(key, |_| true).is_none() {
            return 0;
        }
        self.let_go_of(run, locks)
    }

    pub fn forget_keys(&mut self, run: &mut RunState<'_>, test: impl Fn(&LockKey) -> bool) -> u64 {
        let locks = self.take_locks(test);
        self.let_go_of(run, locks)
    }

    #[expect(clippy::vec_box)]
    fn let_go_of(&mut self, run: &mut RunState<'_>, locks: Vec<Box<LockKey>>) -> u64 {
        let mut holders = 0;
        for mut lock in locks {
            let awaited = lock.holds.drain(..).filter(|hold| hold.is_awaited()).count() as u64;
            holders += if run.patterns[lock.pattern].is_lock() { awaited } else { 0 };
            lock.last_hold = None;
            self.put_back(run, lock);
        }
        self.forget_refusals(run);
        holders
    }

    /// Neither the clients that were refused so far are judged, nor the reads so far.
    pub fn forget_refusals(&mut self, run: &mut RunState<'_>) {
        self.end_test(run);
    }

    /// The database and name of each key that is followed as a lock.
    pub fn lock_names(&self) -> Vec<(usize, Vec<u8>)> {
        self.locks.values().map(|lock| (lock.db, lock.name.to_vec())).collect()
    }

    /// A hold that the latest step began rests on its key's having been free, which was not seen.
    pub fn note_presumed(&mut self, key: KeyId) {
        let holds = self.locks.get_mut(&key).into_iter().flat_map(|lock| &mut lock.holds);
        holds.filter(|hold| hold.is_holding()).for_each(|hold| hold.is_presumed = true);
    }

    /// These clients, each a node and an id, go on after the run, and may yet release what they hold.
    pub fn stop_awaiting_clients(&mut self, clients: &[(usize, u64)]) {
        let connection =
            |(node, id): &(usize, u64)| Connection::new(self.surroundings.yard, *node, *id);
        let connections: foldhash::HashSet<_> = clients.iter().map(connection).collect();
        for hold in self.locks.values_mut().flat_map(|lock| &mut lock.holds) {
            hold.means_to_leave |= hold.is_holding() && connections.contains(&hold.taker());
        }
    }
}
