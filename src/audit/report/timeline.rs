//! From events to each lock's timeline.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{Action, End, Event, Fault, Hold, Lease, Lock, Overlap, Spread, Statistics};
use crate::audit::engine::Books;
use crate::audit::ids::{Connection, EventId, KeyId, TokenId};
use crate::audit::journal::Entry;
use crate::audit::pattern::PatternId;
use crate::audit::text::printable;
use crate::audit::trace;

/// For each timeline, so that many locks and many faults do not multiply.
const FAULTS_MAX: usize = 64;
/// For each holder that lost its lock.
const OVERLAPS_MAX: usize = 16;

/// A key in one scope.
type Place = (u32, KeyId);

pub struct Timelines {
    pub locks: Vec<Lock>,
    places: HashMap<Place, usize>,
}

impl Timelines {
    /// Of the journal's events and those `kept` with findings. `clocks` has each open scope's time.
    pub fn new<'a>(
        books: &'a Books,
        kept: impl Iterator<Item = Entry<'a>>,
        clocks: &HashMap<u32, i64>,
    ) -> Self {
        let mut shapes = HashMap::<PatternId, Option<String>>::default();
        let mut entries: Vec<_> = kept.chain(books.journal.entries()).collect();
        entries.sort_by_key(|entry| entry.id);
        entries.dedup_by_key(|entry| entry.id);
        let mut groups = IndexMap::<Place, (String, Vec<Entry<'_>>)>::new();
        for entry in entries {
            let shape = shapes.entry(entry.event.pattern).or_insert_with(|| {
                let pattern = &books.patterns[entry.event.pattern];
                pattern.is_lock().then(|| printable(&books.patterns.reported_shape(pattern)))
            });
            if let Some(shape) = shape {
                groups
                    .entry(place(&entry))
                    .or_insert_with(|| (shape.clone(), Vec::new()))
                    .1
                    .push(entry);
            }
        }
        let places = groups.keys().enumerate().map(|(index, place)| (*place, index)).collect();
        let locks = groups.into_iter().map(|((scope, _), (pattern, entries))| {
            lock(books, pattern, &entries, clocks.get(&scope).copied())
        });
        Self { locks: locks.collect(), places }
    }

    pub fn index_of(&self, entry: &Entry<'_>) -> Option<usize> {
        self.places.get(&place(entry)).copied()
    }
}

fn place(entry: &Entry<'_>) -> Place {
    (entry.event.scope, entry.event.key)
}

fn client(entry: &Entry<'_>) -> String {
    let address = printable(entry.client_address());
    match entry.client_name() {
        [] => address,
        name => format!("{} ({address})", printable(name)),
    }
}

pub fn event(entry: &Entry<'_>) -> Event {
    let (command, reply) = trace::spell_request(entry.command()).unwrap_or_default();
    let calls = trace::spell(entry.calls(), entry.command());
    let calls = calls.map(|(command, reply)| format!("{command} -> {reply}"));
    Event {
        id: entry.id,
        at_ms: entry.event.at_ms,
        node: entry.event.connection.node(),
        action: entry.event.action,
        client: client(entry),
        command,
        reply,
        calls: calls.collect(),
        hold: Some(entry.event.hold).filter(|id| *id > 0),
        victim: Some(entry.event.victim).filter(|id| *id > 0),
    }
}

fn lock(books: &Books, pattern: String, entries: &[Entry<'_>], now_ms: Option<i64>) -> Lock {
    let (first, times) = (&entries[0], || entries.iter().map(|entry| entry.event.at_ms));
    let mut replay = Replay::default();
    entries.iter().for_each(|entry| replay.apply(entry));
    let is_open = replay.holds.values().any(|held| held.hold.end == End::StillHeld);
    let to_ms = times().chain(now_ms.filter(|_| is_open)).max().unwrap_or_default();
    let last_event = if is_open { EventId::MAX } else { entries[entries.len() - 1].id };
    let (holds, overlaps, statistics) = replay.finish(to_ms);
    Lock {
        key: printable(first.key()),
        db: first.event.db as usize,
        pattern,
        test: books.tests.get(&first.event.scope).map(|test| test.to_string()),
        form: first.event.form,
        from_ms: times().min().unwrap_or_default(),
        to_ms,
        holds,
        overlaps,
        events: entries.iter().map(event).collect(),
        faults: faults(books, first, last_event),
        statistics,
    }
}

fn faults(books: &Books, first: &Entry<'_>, last_event: EventId) -> Vec<Fault> {
    let key = first.event.key.in_db(first.event.db as usize);
    let start = books.marks.partition_point(|mark| mark.fault.before_event <= first.id);
    let during =
        books.marks.range(start..).take_while(|mark| mark.fault.before_event <= last_event);
    let own = during.filter(|mark| {
        mark.scope == first.event.scope && (mark.keys.is_empty() || mark.keys.contains(&key))
    });
    own.take(FAULTS_MAX).map(|mark| mark.fault.clone()).collect()
}

fn overlaps(holds: &[Held]) -> Vec<Overlap> {
    let mut overlaps = Vec::new();
    for (index, Held { hold: lost, came_back }) in holds.iter().enumerate() {
        let Some(until_ms) = lost.believed_until_ms else { continue };
        // On a frozen clock only the ids tell what came first.
        let in_time =
            |next: &&Hold| next.from_ms <= until_ms && came_back.is_none_or(|id| next.id < id);
        let later = holds[index + 1..].iter().map(|next| &next.hold).take_while(in_time);
        let may_share = |next: &Hold| next.minority || (next.shared && lost.shared);
        let rivals = later.take(OVERLAPS_MAX).filter(|next| !may_share(next));
        overlaps.extend(rivals.map(|next| Overlap {
            from_ms: next.from_ms,
            to_ms: until_ms.min(next.believed_until_ms.unwrap_or(next.to_ms)),
            holds: [lost.id, next.id],
        }));
    }
    overlaps
}

struct Held {
    hold: Hold,
    /// The event of its latest coming back.
    came_back: Option<EventId>,
}

/// Goes through one key's events, as the judge saw them.
#[derive(Default)]
struct Replay {
    holds: IndexMap<EventId, Held>,
    /// When each waiter was first refused.
    waiting_tokens: HashMap<TokenId, i64>,
    waiting_connections: HashMap<Connection, i64>,
    statistics: Statistics,
}

impl Replay {
    fn apply(&mut self, entry: &Entry<'_>) {
        let event = entry.event;
        if event.action == Action::Refused {
            self.statistics.refusals += 1;
            self.waiting_connections.entry(event.connection).or_insert(event.at_ms);
            if let Some(token) = event.token {
                self.waiting_tokens.entry(token).or_insert(event.at_ms);
            }
        }
        if event.action == Action::Acquired && event.hold == entry.id {
            self.begin(entry);
        }
        if let Some(victim) = self.holds.get_mut(&event.victim).filter(|_| event.ends) {
            (victim.hold.to_ms, victim.hold.end) = (event.at_ms, End::Stolen);
        }
        let Some(Held { hold, came_back }) = self.holds.get_mut(&event.hold) else { return };
        if let (Action::Renewed | Action::Released | Action::Late, Some(lease), false) =
            (event.action, hold.leases.last(), hold.minority)
        {
            self.statistics.note_use(lease, event.at_ms);
        }
        if let Some(until_ms) = event.lease_until_ms.filter(|until_ms| *until_ms < i64::MAX) {
            hold.leases.push(Lease { event: entry.id, from_ms: event.at_ms, until_ms });
        }
        let end = match event.action {
            Action::Acquired => {
                hold.nodes.push(event.connection.node());
                hold.minority = hold.nodes.len() < event.quorum.into();
                None
            }
            Action::Late => {
                (hold.believed_until_ms, *came_back) = (Some(event.at_ms), Some(entry.id));
                // What passed for its own release was someone else's.
                if hold.end == End::Released {
                    hold.end = End::Stolen;
                }
                None
            }
            Action::Released => Some(End::Released),
            Action::Expired => Some(End::Expired),
            Action::Lost => Some(End::Lost),
            Action::Flushed => Some(End::Flushed),
            _ => None,
        };
        if let Some(end) = end.filter(|_| event.ends && hold.end == End::StillHeld) {
            (hold.to_ms, hold.end) = (event.at_ms, end);
        }
    }

    fn begin(&mut self, entry: &Entry<'_>) {
        let event = entry.event;
        let by_token = event.token.and_then(|token| self.waiting_tokens.remove(&token));
        let by_connection = self.waiting_connections.remove(&event.connection);
        let hold = Hold {
            id: entry.id,
            token: printable(entry.token()),
            client: client(entry),
            nodes: Vec::new(),
            minority: false,
            shared: event.shared,
            waited_from_ms: by_token.or(by_connection),
            from_ms: event.at_ms,
            to_ms: event.at_ms,
            end: End::StillHeld,
            believed_until_ms: None,
            leases: Vec::new(),
        };
        self.holds.insert(entry.id, Held { hold, came_back: None });
    }

    fn finish(self, to_ms: i64) -> (Vec<Hold>, Vec<Overlap>, Statistics) {
        let mut holds: Vec<Held> = self.holds.into_values().collect();
        for Held { hold, came_back } in &mut holds {
            if hold.end == End::StillHeld {
                hold.to_ms = to_ms;
            } else if hold.end == End::Lost && came_back.is_none() && !hold.minority {
                // Nothing told it, so it trusts its lease.
                hold.believed_until_ms =
                    Some(hold.leases.last().map_or(to_ms, |lease| lease.until_ms.min(to_ms)));
            }
        }
        let overlaps = overlaps(&holds);
        let holds: Vec<Hold> = holds.into_iter().map(|held| held.hold).collect();
        let held = || holds.iter().filter(|hold| !hold.minority);
        let statistics = Statistics {
            holds: held().count() as u64,
            wait_ms: spread(
                held().map(|hold| hold.from_ms - hold.waited_from_ms.unwrap_or(hold.from_ms)),
            ),
            hold_ms: spread(
                held().map(|hold| hold.believed_until_ms.unwrap_or(hold.to_ms) - hold.from_ms),
            ),
            ..self.statistics
        };
        (holds, overlaps, statistics)
    }
}

impl Statistics {
    fn note_use(&mut self, lease: &Lease, at_ms: i64) {
        let left_ms = lease.until_ms - at_ms;
        let used = (at_ms - lease.from_ms) as f64 / (lease.until_ms - lease.from_ms).max(1) as f64;
        self.least_lease_left_ms =
            Some(self.least_lease_left_ms.map_or(left_ms, |least| least.min(left_ms)));
        self.most_lease_used = Some(self.most_lease_used.map_or(used, |most| most.max(used)));
    }
}

fn spread(times: impl Iterator<Item = i64>) -> Option<Spread> {
    let mut times: Vec<i64> = times.collect();
    times.sort_unstable();
    let max = *times.last()?;
    Some(Spread { median: times[times.len() / 2], p99: times[times.len() * 99 / 100], max })
}
