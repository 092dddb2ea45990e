//! Blocked clients, first come, first served.
//!
//! A grant, a time-out and a disconnect compete for a waiter. Whichever takes it off the queues,
//! under the one mutex, has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::clients::ClientHandle;
use super::interest::{Interest, Interests};
use super::keymap::KeyMap;
use crate::resp::OwnedArgs;
use crate::store::ShardSet;

/// What a key must be for a waiter to be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    List,
    SortedSet,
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
}

#[derive(Default)]
struct State {
    /// By client id: a client waits for one thing at a time.
    parked: HashMap<u64, Parked>,
    /// Indexed by `Wants`.
    queues: KeyMap<[Queue; 3]>,
    /// By deadline and ticket, to the client's id.
    deadlines: BTreeMap<(i64, u64), u64>,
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
        self.parked.insert(client_id, Parked { waiter, ticket: self.tickets, links });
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
        let Parked { waiter, ticket, .. } = self.parked.remove(&client_id)?;
        self.wide -= usize::from(waiter.shards.len() > 1);
        if let Some(deadline_ms) = waiter.deadline_ms {
            self.deadlines.remove(&(deadline_ms, ticket));
        }
        Some(Waiter { keys, ..waiter })
    }
}

fn links_at(parked: &mut HashMap<u64, Parked>, place: Place) -> &mut Links {
    &mut parked.get_mut(&place.client_id).expect("queued waiters are listed").links[place.key]
}
