//! Blocked clients, first come, first served.
//!
//! A grant, a time-out and a disconnect compete for a waiter. Whichever takes it off the queues,
//! under the one mutex, has it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::clients::ClientHandle;
use super::interest::{Interest, Interests};
use super::keymap::KeyMap;
use super::sender::Sender;
use crate::resp::OwnedArgs;
use crate::store::collection::stream::Cursor;
use crate::store::{Keyspace, ShardSet};

/// What a key must be for a waiter to be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    List,
    SortedSet,
    /// Each such waiter wants something of its own: see [`StreamRead`].
    Stream,
    /// The key must be absent.
    Lock,
}

pub struct Waiter {
    pub client: Arc<ClientHandle>,
    pub db: usize,
    pub keys: OwnedArgs,
    pub wants: Wants,
    pub deadline_ms: Option<i64>,
    /// Run again when a key is ready.
    pub request: OwnedArgs,
    /// All that the request needs, a destination's too.
    pub shards: ShardSet,
    pub stream_read: Option<Box<StreamRead>>,
    pub sender: Option<Arc<Sender>>,
}

/// What a blocked `XREAD` or `XREADGROUP` waits for.
pub struct StreamRead {
    /// One for each key.
    pub cursors: Vec<Cursor>,
    /// It came through the replica's port, and sees nothing new while that lags.
    pub on_replica: bool,
    /// Its client is to be told when the keys change after the answer.
    pub is_tracked: bool,
}

/// A waiter's place in a queue, which stays its own should its client go on to wait again.
#[derive(Clone, Copy)]
pub struct Position {
    place: Place,
    ticket: u64,
}

/// The newest and oldest of a key's waiters of one kind. The rest are linked between them, so
/// that joining, leaving and being served cost the same in a queue of any length.
#[derive(Clone, Copy, Default)]
struct Queue {
    first: Option<Place>,
    last: Option<Place>,
    len: usize,
}

/// A waiter, by its client's id, and which of its keys this is.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    client_id: u64,
    key: usize,
}

#[derive(Clone, Copy, Default)]
struct Links {
    before: Option<Place>,
    after: Option<Place>,
}

struct Parked {
    waiter: Waiter,
    ticket: u64,
    links: Vec<Links>,
    recheck: Option<Recheck>,
}

/// A shard of the waiter's, the time at which it can be served though nothing changes, and its
/// client's id. `XREADGROUP CLAIM` waits so for an entry to have been idle for long enough.
type Recheck = (usize, i64, u64);

#[derive(Default)]
struct State {
    /// By client id: a client waits for one thing at a time.
    parked: HashMap<u64, Parked>,
    /// Indexed by `Wants`.
    queues: KeyMap<[Queue; 4]>,
    /// By deadline and ticket, to the client's id.
    deadlines: BTreeMap<(i64, u64), u64>,
    rechecks: BTreeSet<Recheck>,
    tickets: u64,
    wide: usize,
}

pub struct Waiters {
    interests: Interests,
    state: Mutex<State>,
}

impl Waiters {
    pub fn new(interests: Interests) -> Self {
        Self { interests, state: Mutex::default() }
    }

    /// The caller holds the waiter's shards.
    pub fn park(&self, waiter: Waiter) {
        self.update(|state| state.park(waiter));
    }

    /// Takes the longest waiter for `wants` on this key.
    pub fn claim_first(&self, db: usize, key: &[u8], wants: Wants) -> Option<Waiter> {
        self.update(|state| {
            state.claim(state.queues.get(db, key)?[wants as usize].first?.client_id)
        })
    }

    /// The waiters for `wants` on this key, the longest first.
    pub fn positions(&self, db: usize, key: &[u8], wants: Wants) -> Vec<Position> {
        let state = self.state.lock();
        let first = state.queues.get(db, key).and_then(|queues| queues[wants as usize].first);
        let parked = |place: &Place| &state.parked[&place.client_id];
        std::iter::successors(first, |place| parked(place).links[place.key].after)
            .map(|place| Position { place, ticket: parked(&place).ticket })
            .collect()
    }

    /// Takes a waiter if the time has come that `ready_at_ms` gives for it and the number of its
    /// key. If that time is still ahead, it is the error, and the waiter is rechecked then.
    pub fn claim_if_ready(
        &self,
        Position { place, ticket }: Position,
        now_ms: i64,
        ready_at_ms: impl FnOnce(&Waiter, usize) -> Option<i64>,
    ) -> Result<Waiter, Option<i64>> {
        self.update(|state| {
            let parked = state.parked.get_mut(&place.client_id).filter(|it| it.ticket == ticket);
            let parked = parked.ok_or(None)?;
            let at_ms = ready_at_ms(&parked.waiter, place.key).ok_or(None)?;
            if at_ms <= now_ms {
                return state.claim(place.client_id).ok_or(None);
            }
            let shard = parked.waiter.shards.iter().next().expect("it has a key");
            let recheck = (shard, at_ms, place.client_id);
            if parked.recheck.is_none_or(|old| recheck < old) {
                parked.recheck.replace(recheck).map(|old| state.rechecks.remove(&old));
                state.rechecks.insert(recheck);
            }
            Err(Some(at_ms))
        })
    }

    /// Marks as ready the keys of the waiters in the held shards whose time for a recheck has come.
    pub fn recheck_due(&self, keys: &mut Keyspace<'_>) {
        let State { rechecks, parked, .. } = &mut *self.state.lock();
        while let Some(due @ (.., client_id)) =
            first_recheck(rechecks, keys).filter(|(_, ms, _)| *ms <= keys.now.passed_ms)
        {
            rechecks.remove(&due);
            let Parked { waiter, recheck, .. } =
                parked.get_mut(&client_id).expect("a recheck goes with its waiter");
            *recheck = None;
            keys.ready.extend(waiter.keys.args().into_iter().map(|key| (waiter.db, key.into())));
        }
    }

    /// The first among the held shards.
    pub fn next_recheck_ms(&self, keys: &Keyspace<'_>) -> Option<i64> {
        first_recheck(&self.state.lock().rechecks, keys).map(|(_, ms, _)| ms)
    }

    pub fn claim(&self, client_id: u64) -> Option<Waiter> {
        self.update(|state| state.claim(client_id))
    }

    /// Takes the first waiter whose time is up.
    pub fn claim_overdue(&self, passed_ms: i64) -> Option<Waiter> {
        self.update(|state| {
            let (&(deadline_ms, _), &client_id) = state.deadlines.first_key_value()?;
            (deadline_ms <= passed_ms).then(|| state.claim(client_id))?
        })
    }

    pub fn claim_all(&self, chosen: impl Fn(&Waiter) -> bool) -> Vec<Waiter> {
        self.update(|state| {
            let parked = state.parked.iter().filter(|(_, parked)| chosen(&parked.waiter));
            let ids: Vec<u64> = parked.map(|(id, _)| *id).collect();
            ids.into_iter().filter_map(|id| state.claim(id)).collect()
        })
    }

    pub fn next_deadline_ms(&self) -> Option<i64> {
        self.state.lock().deadlines.first_key_value().map(|((deadline_ms, _), _)| *deadline_ms)
    }

    pub fn is_awaited(&self, db: usize, key: &[u8]) -> bool {
        self.state.lock().queues.get(db, key).is_some()
    }

    pub fn queue_length(&self, db: usize, key: &[u8], wants: Wants) -> usize {
        self.state.lock().queues.get(db, key).map_or(0, |queues| queues[wants as usize].len)
    }

    pub fn is_parked(&self, client_id: u64) -> bool {
        self.state.lock().parked.contains_key(&client_id)
    }

    /// In order, so that what follows from it is the same on every run.
    pub fn awaited_keys(&self) -> Vec<(usize, Box<[u8]>)> {
        let mut keys: Vec<_> =
            self.state.lock().queues.iter().map(|(db, key, _)| (db, key.into())).collect();
        keys.sort_unstable();
        keys
    }

    pub fn awaited_key_count(&self) -> usize {
        self.state.lock().queues.len()
    }

    /// How many keys have a waiter that is answered should the key go: a group's reader.
    pub fn group_read_key_count(&self) -> usize {
        let state = self.state.lock();
        let waiters = state.parked.values().map(|parked| &parked.waiter).filter(|waiter| {
            let cursors = waiter.stream_read.as_ref().map(|read| &read.cursors[..]);
            matches!(cursors, Some([Cursor::Group { .. }, ..]))
        });
        let keys = waiters.flat_map(|it| it.keys.args().into_iter().map(|key| (it.db, key)));
        keys.collect::<BTreeSet<_>>().len()
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        self.interests.set(Interest::WAITERS, !state.parked.is_empty());
        self.interests.set(Interest::WIDE_WAITERS, state.wide > 0);
        result
    }
}

impl State {
    fn park(&mut self, waiter: Waiter) {
        let (client_id, db, wants, keys) =
            (waiter.client.id, waiter.db, waiter.wants, waiter.keys.clone());
        let keys = keys.args();
        self.tickets += 1;
        self.wide += usize::from(waiter.shards.len() > 1);
        if let Some(deadline_ms) = waiter.deadline_ms {
            self.deadlines.insert((deadline_ms, self.tickets), client_id);
        }
        let links = vec![Links::default(); keys.len()];
        self.parked
            .insert(client_id, Parked { waiter, ticket: self.tickets, links, recheck: None });
        for (index, key) in keys.into_iter().enumerate() {
            let place = Place { client_id, key: index };
            let queue = &mut self.queues.get_or_default(db, key)[wants as usize];
            let before = queue.last.replace(place);
            queue.first.get_or_insert(place);
            queue.len += 1;
            links_at(&mut self.parked, place).before = before;
            if let Some(before) = before {
                links_at(&mut self.parked, before).after = Some(place);
            }
        }
    }

    fn claim(&mut self, client_id: u64) -> Option<Waiter> {
        // It stays listed while it is unlinked: a key named twice makes it its own neighbour.
        let waiter = &mut self.parked.get_mut(&client_id)?.waiter;
        let (db, wants, keys) = (waiter.db, waiter.wants, std::mem::take(&mut waiter.keys));
        for (index, key) in keys.args().into_iter().enumerate() {
            let Links { before, after } =
                *links_at(&mut self.parked, Place { client_id, key: index });
            self.queues.shrink(db, key, |queues| {
                let queue = &mut queues[wants as usize];
                *before.map_or(&mut queue.first, |place| {
                    &mut links_at(&mut self.parked, place).after
                }) = after;
                *after.map_or(&mut queue.last, |place| {
                    &mut links_at(&mut self.parked, place).before
                }) = before;
                queue.len -= 1;
                queues.iter().all(|queue| queue.len == 0)
            });
        }
        let Parked { waiter, ticket, recheck, .. } = self.parked.remove(&client_id)?;
        if let Some(recheck) = recheck {
            self.rechecks.remove(&recheck);
        }
        self.wide -= usize::from(waiter.shards.len() > 1);
        if let Some(deadline_ms) = waiter.deadline_ms {
            self.deadlines.remove(&(deadline_ms, ticket));
        }
        Some(Waiter { keys, ..waiter })
    }
}

fn first_recheck(rechecks: &BTreeSet<Recheck>, keys: &Keyspace<'_>) -> Option<Recheck> {
    let first_in = |shard| rechecks.range((shard, i64::MIN, 0)..(shard + 1, i64::MIN, 0)).next();
    keys.held().iter().filter_map(first_in).min_by_key(|(_, ms, _)| ms).copied()
}

fn links_at(parked: &mut HashMap<u64, Parked>, place: Place) -> &mut Links {
    &mut parked.get_mut(&place.client_id).expect("queued waiters are listed").links[place.key]
}
