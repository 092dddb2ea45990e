//! From one key's records to its holds, their overlaps and their statistics.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::model::{HoldEnd, Overlap, Spread, Statistics, TimelineHold, TimelineLease};
use crate::audit::event::{Connection, EventId, TokenId};
use crate::audit::history::{Entry, RecordKind, Site};
use crate::audit::text::printable;

/// For each holder that lost its lock.
const OVERLAPS_MAX: usize = 16;

/// The address, after the connection's name or else the thread's.
pub fn client(entry: &Entry<'_>, site: Option<&Site>) -> String {
    let texts = entry.texts();
    let address = printable(texts.client_address);
    match (texts.client_name, site.map_or("", |site| &site.thread)) {
        ([], "") => address,
        ([], thread) => format!("{thread} ({address})"),
        (name, _) => format!("{} ({address})", printable(name)),
    }
}

fn overlaps(holds: &[Replayed]) -> Vec<Overlap> {
    let mut overlaps = Vec::new();
    for (index, Replayed { hold: lost, came_back }) in holds.iter().enumerate() {
        let Some(until_ms) = lost.believed_until_ms else { continue };
        // On a frozen clock only the ids tell what came first.
        let in_time = |next: &&TimelineHold| {
            next.from_ms <= until_ms && came_back.is_none_or(|id| next.id < id)
        };
        let later = holds[index + 1..].iter().map(|next| &next.hold).take_while(in_time);
        let may_share = |next: &TimelineHold| next.minority || (next.shared && lost.shared);
        let rivals = later.take(OVERLAPS_MAX).filter(|next| !may_share(next));
        overlaps.extend(rivals.map(|next| Overlap {
            from_ms: next.from_ms,
            to_ms: until_ms.min(next.believed_until_ms.unwrap_or(next.to_ms)),
            holds: [lost.id, next.id],
        }));
    }
    overlaps
}

struct Replayed {
    hold: TimelineHold,
    /// The event of its latest coming back.
    came_back: Option<EventId>,
}

/// Goes through one key's events, as they were recorded.
#[derive(Default)]
pub struct Replay {
    holds: IndexMap<EventId, Replayed>,
    /// When each waiter was first refused.
    waiting_tokens: HashMap<TokenId, i64>,
    waiting_connections: HashMap<Connection, i64>,
    statistics: Statistics,
}

impl Replay {
    pub fn apply(&mut self, entry: &Entry<'_>) {
        let event = entry.record;
        if event.kind == RecordKind::Refused {
            self.statistics.refusals += 1;
            self.waiting_connections.entry(event.connection).or_insert(event.at_ms);
            if let Some(token) = event.token {
                self.waiting_tokens.entry(token).or_insert(event.at_ms);
            }
        }
        if event.kind == RecordKind::Acquired && event.hold == event.id {
            self.begin(entry);
        }
        if let Some(victim) = self.holds.get_mut(&event.victim).filter(|_| event.ends) {
            (victim.hold.to_ms, victim.hold.end) = (event.at_ms, HoldEnd::Stolen);
        }
        let Some(Replayed { hold, came_back }) = self.holds.get_mut(&event.hold) else { return };
        if let (RecordKind::Renewed | RecordKind::Released | RecordKind::Late, Some(lease), false) =
            (event.kind, hold.leases.last(), hold.minority)
        {
            self.statistics.note_use(lease, event.at_ms);
        }
        if let Some(until_ms) = event.lease_until_ms.filter(|until_ms| *until_ms < i64::MAX) {
            hold.leases.push(TimelineLease { event: event.id, from_ms: event.at_ms, until_ms });
        }
        let end = match event.kind {
            RecordKind::Acquired => {
                hold.nodes.push(event.connection.node());
                hold.minority = hold.nodes.len() < event.quorum.into();
                None
            }
            RecordKind::Late => {
                (hold.believed_until_ms, *came_back) = (Some(event.at_ms), Some(event.id));
                // What passed for its own release was someone else's.
                if hold.end == HoldEnd::Released {
                    hold.end = HoldEnd::Stolen;
                }
                None
            }
            RecordKind::Released => Some(HoldEnd::Released),
            RecordKind::Expired => Some(HoldEnd::Expired),
            RecordKind::Lost => Some(HoldEnd::Lost),
            RecordKind::Flushed => Some(HoldEnd::Flushed),
            _ => None,
        };
        if let Some(end) = end.filter(|_| event.ends && hold.end == HoldEnd::StillHeld) {
            (hold.to_ms, hold.end) = (event.at_ms, end);
        }
    }

    fn begin(&mut self, entry: &Entry<'_>) {
        let event = entry.record;
        let by_token = event.token.and_then(|token| self.waiting_tokens.remove(&token));
        let by_connection = self.waiting_connections.remove(&event.connection);
        let hold = TimelineHold {
            id: event.id,
            token: printable(entry.texts().token),
            client: client(entry, entry.spell().site.as_ref()),
            nodes: Vec::new(),
            minority: false,
            shared: event.shared,
            waited_from_ms: by_token.or(by_connection),
            from_ms: event.at_ms,
            to_ms: event.at_ms,
            end: HoldEnd::StillHeld,
            believed_until_ms: None,
            leases: Vec::new(),
        };
        self.holds.insert(event.id, Replayed { hold, came_back: None });
    }

    pub fn is_open(&self) -> bool {
        self.holds.values().any(|replayed| replayed.hold.end == HoldEnd::StillHeld)
    }

    pub fn finish(self, to_ms: i64) -> (Vec<TimelineHold>, Vec<Overlap>, Statistics) {
        let mut holds: Vec<Replayed> = self.holds.into_values().collect();
        for Replayed { hold, came_back } in &mut holds {
            if hold.end == HoldEnd::StillHeld {
                hold.to_ms = to_ms;
            } else if hold.end == HoldEnd::Lost && came_back.is_none() && !hold.minority {
                // Nothing told it, so it trusts its lease.
                hold.believed_until_ms =
                    Some(hold.leases.last().map_or(to_ms, |lease| lease.until_ms.min(to_ms)));
            }
        }
        let overlaps = overlaps(&holds);
        let holds: Vec<TimelineHold> = holds.into_iter().map(|held| held.hold).collect();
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
    fn note_use(&mut self, lease: &TimelineLease, at_ms: i64) {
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
