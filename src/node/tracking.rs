//! Client-side caching: who has read which key, and telling them when it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::clients::ClientHandle;
use super::interest::{Interest, Interests};
use crate::resp::Protocol;

/// Past this many remembered keys, one is invalidated for each that is added, as in Redis.
const TRACKED_KEYS_MAX: usize = 1_000_000;

/// Which of a client's reads are remembered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    EveryRead,
    OptIn,
    OptOut,
    /// None: it hears of every key under its prefixes.
    Broadcast,
}

#[derive(Clone)]
pub struct Tracker {
    pub client: Arc<ClientHandle>,
    pub mode: Mode,
    pub prefixes: BTreeSet<Vec<u8>>,
    pub no_loop: bool,
    pub redirect: Option<Arc<ClientHandle>>,
}

#[derive(Default)]
struct State {
    trackers: BTreeMap<u64, Tracker>,
    broadcast: BTreeSet<u64>,
    /// Like Redis's, blind to the database. Ids of clients that have left go with their keys.
    readers: IndexMap<Box<[u8]>, BTreeSet<u64>, foldhash::fast::RandomState>,
}

pub struct Tracking {
    interests: Interests,
    state: Mutex<State>,
}

impl Tracking {
    pub fn new(interests: Interests) -> Self {
        Self { interests, state: Mutex::default() }
    }

    pub fn tracker(&self, client_id: u64) -> Option<Tracker> {
        self.state.lock().trackers.get(&client_id).cloned()
    }

    pub fn start(&self, tracker: Tracker) {
        let mut state = self.state.lock();
        state.broadcast.extend((tracker.mode == Mode::Broadcast).then_some(tracker.client.id));
        state.trackers.insert(tracker.client.id, tracker);
        self.interests.set(Interest::TRACKING, true);
    }

    pub fn stop(&self, client_id: u64) {
        let mut state = self.state.lock();
        state.trackers.remove(&client_id);
        state.broadcast.remove(&client_id);
        if state.trackers.is_empty() {
            *state = State::default();
            self.interests.set(Interest::TRACKING, false);
        }
    }

    /// The caller holds the key's shard, so no change can fall between the read and this.
    pub fn remember(&self, key: &[u8], client_id: u64) {
        let mut state = self.state.lock();
        state.readers.entry(key.into()).or_default().insert(client_id);
        if state.readers.len() > TRACKED_KEYS_MAX
            && let Some((key, readers)) =
                state.readers.swap_remove_index(fastrand::usize(..TRACKED_KEYS_MAX))
        {
            readers
                .iter()
                .filter_map(|id| state.trackers.get(id))
                .for_each(|to| to.invalidate(Some(&key)));
        }
    }

    pub fn changed(&self, key: &[u8], by: Option<u64>) {
        let mut state = self.state.lock();
        let readers = state.readers.swap_remove(key).unwrap_or_default();
        let tracker = |id| state.trackers.get(id);
        let readers = readers.iter().filter_map(tracker).filter(|to| to.mode != Mode::Broadcast);
        let broadcast = state.broadcast.iter().filter_map(tracker);
        let listeners =
            broadcast.filter(|to| to.prefixes.iter().any(|prefix| key.starts_with(prefix)));
        for to in readers.chain(listeners).filter(|to| !(to.no_loop && by == Some(to.client.id))) {
            to.invalidate(Some(key));
        }
    }

    pub fn flushed(&self) {
        let mut state = self.state.lock();
        state.readers = IndexMap::default();
        state.trackers.values().for_each(|to| to.invalidate(None));
    }

    /// Clients, and keys.
    pub fn counts(&self) -> (usize, usize) {
        let state = self.state.lock();
        (state.trackers.len(), state.readers.len())
    }
}

impl Tracker {
    /// 0 if it is told itself.
    pub fn redirect_id(&self) -> i64 {
        self.redirect.as_ref().map_or(0, |to| to.id as i64)
    }

    /// `None` stands for every key.
    fn invalidate(&self, key: Option<&[u8]>) {
        let to = self.redirect.as_ref().unwrap_or(&self.client);
        if to.is_closed() {
            if self.client.protocol() == Protocol::Resp3 {
                self.client.push(|reply| {
                    reply.push(2);
                    reply.bulk("tracking-redir-broken");
                    reply.integer(to.id as i64);
                });
            }
            return;
        }
        let head: &[&str] = match to.protocol() {
            Protocol::Resp3 => &["invalidate"],
            // RESP2 has no pushes, so only a connection that is subscribed can be told.
            Protocol::Resp2
                if self.redirect.is_some() && to.details.lock().activity.is_subscriber() =>
            {
                &["message", "__redis__:invalidate"]
            }
            Protocol::Resp2 => return,
        };
        to.push(|reply| {
            reply.push(head.len() + 1);
            head.iter().for_each(|word| reply.bulk(word));
            match key {
                Some(key) => reply.bulks([key]),
                None => reply.null(),
            }
        });
    }
}
