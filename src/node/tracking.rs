//! Client-side caching: who has read which key, and telling them when it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread::{self, ThreadId};

use hashbrown::HashMap;
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::clients::ClientHandle;
use super::interest::{Interest, Interests};
use crate::resp::Protocol;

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

/// The changed keys for each client and prefix, which make one message.
type Broadcasts = BTreeMap<(u64, Vec<u8>), BTreeSet<Vec<u8>>>;

#[derive(Default)]
struct State {
    trackers: BTreeMap<u64, Tracker>,
    broadcast: BTreeSet<u64>,
    /// Like Redis's, blind to the database. Ids of clients that have left go with their keys.
    readers: IndexMap<Box<[u8]>, BTreeSet<u64>, foldhash::fast::RandomState>,
    /// 0 for no limit.
    keys_max: usize,
    /// The sizes of all the sets in `readers`.
    reads: usize,
    /// Gathered while a command runs, by the thread that runs it.
    unsent: HashMap<ThreadId, Broadcasts>,
}

impl State {
    /// Invalidates keys at random, as Redis does.
    fn shrink(&mut self) {
        while (1..self.readers.len()).contains(&self.keys_max) {
            let victim = self.readers.swap_remove_index(fastrand::usize(..self.readers.len()));
            let (key, readers) = victim.expect("the index is in range");
            self.reads -= readers.len();
            let readers = readers.iter().filter_map(|id| self.trackers.get(id));
            readers.for_each(|to| to.invalidate(&[&key]));
        }
    }
}

pub struct Tracking {
    interests: Interests,
    state: Mutex<State>,
}

impl Tracking {
    pub fn new(interests: Interests, keys_max: usize) -> Self {
        Self { interests, state: Mutex::new(State { keys_max, ..State::default() }) }
    }

    pub fn tracker(&self, client_id: u64) -> Option<Tracker> {
        self.state.lock().trackers.get(&client_id).cloned()
    }

    pub fn start(&self, tracker: Tracker) {
        let mut state = self.state.lock();
        state.broadcast.extend((tracker.mode == Mode::Broadcast).then_some(tracker.client.id));
        state.trackers.insert(tracker.client.id, tracker);
        self.interests.set(Interest::TRACKING, true);
        self.interests.set(Interest::BROADCASTING, !state.broadcast.is_empty());
    }

    pub fn stop(&self, client_id: u64) {
        let mut state = self.state.lock();
        state.trackers.remove(&client_id);
        state.broadcast.remove(&client_id);
        if state.broadcast.is_empty() {
            state.unsent.clear();
            self.interests.set(Interest::BROADCASTING, false);
        }
        if state.trackers.is_empty() {
            *state = State { keys_max: state.keys_max, ..State::default() };
            self.interests.set(Interest::TRACKING, false);
        }
    }

    /// The caller holds the key's shard, so no change can fall between the read and this.
    pub fn remember(&self, key: &[u8], client_id: u64) {
        let mut state = self.state.lock();
        state.reads += usize::from(state.readers.entry(key.into()).or_default().insert(client_id));
        state.shrink();
    }

    pub fn set_keys_max(&self, keys_max: usize) {
        let mut state = self.state.lock();
        state.keys_max = keys_max;
        state.shrink();
    }

    /// Tells the key's readers now, and those who track a prefix at `send_broadcasts`.
    pub fn changed(&self, key: &[u8], by: Option<u64>) {
        let State { trackers, broadcast, readers, reads, unsent, .. } = &mut *self.state.lock();
        let tracker = |id| trackers.get(id).filter(|to| !(to.no_loop && by == Some(to.client.id)));
        let readers = readers.swap_remove(key).unwrap_or_default();
        *reads -= readers.len();
        let readers = readers.iter().filter_map(tracker).filter(|to| to.mode != Mode::Broadcast);
        readers.for_each(|to| to.invalidate(&[key]));
        for to in broadcast.iter().filter_map(tracker) {
            for prefix in to.prefixes.iter().filter(|prefix| key.starts_with(prefix)) {
                let gathered = unsent.entry(thread::current().id()).or_default();
                gathered.entry((to.client.id, prefix.clone())).or_default().insert(key.into());
            }
        }
    }

    /// Sends what this thread has gathered. Call it before letting go of the shards.
    #[inline]
    pub fn send_broadcasts(&self) {
        if self.interests.any(Interest::BROADCASTING) {
            self.send_gathered();
        }
    }

    #[inline(never)]
    fn send_gathered(&self) {
        let mut state = self.state.lock();
        for ((id, _), keys) in state.unsent.remove(&thread::current().id()).unwrap_or_default() {
            let keys: Vec<_> = keys.iter().map(Vec::as_slice).collect();
            state.trackers.get(&id).into_iter().for_each(|to| to.invalidate(&keys));
        }
    }

    pub fn flushed(&self) {
        let mut state = self.state.lock();
        (state.readers, state.reads) = Default::default();
        state.trackers.values().for_each(|to| to.invalidate(&[]));
    }

    pub fn counts(&self) -> TrackingCounts {
        let state = self.state.lock();
        let prefixes = state.trackers.values().flat_map(|tracker| &tracker.prefixes);
        TrackingCounts {
            clients: state.trackers.len(),
            keys: state.readers.len(),
            reads: state.reads,
            prefixes: prefixes.collect::<BTreeSet<_>>().len(),
        }
    }
}

pub struct TrackingCounts {
    pub clients: usize,
    pub keys: usize,
    /// Pairs of a key and a client that has read it.
    pub reads: usize,
    pub prefixes: usize,
}

impl Tracker {
    /// 0 if it is told itself.
    pub fn redirect_id(&self) -> i64 {
        self.redirect.as_ref().map_or(0, |to| to.id as i64)
    }

    /// No keys stand for all.
    fn invalidate(&self, keys: &[&[u8]]) {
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
            if keys.is_empty() { reply.null() } else { reply.bulks(keys) }
        });
    }
}
