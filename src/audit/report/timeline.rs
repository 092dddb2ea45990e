//! Each lock's timeline. One is spelt out at a time, as it is written, so a report takes little memory.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::model::{ReportedEvent, Timeline, TimelineFault};
use super::privacy::Privacy;
use super::replay::{Replay, client};
use super::snapshot::Snapshot;
use crate::audit::event::{EventId, KeyId, TestId};
use crate::audit::history::{Entry, FaultRecord, HIDDEN, Kept, Record, RecordKind, SpeltStep};
use crate::audit::text::printable;

/// For each timeline, so that many locks and many faults do not multiply.
const FAULTS_MAX: usize = 64;

/// A key in one test.
pub type Place = (TestId, KeyId);

#[derive(Default)]
struct Outline {
    events: Vec<EventId>,
    findings: Vec<usize>,
    advice: Vec<usize>,
}

pub struct Timelines {
    snapshot: Snapshot,
    /// The name that each pattern is reported under.
    pattern_names: Vec<String>,
    /// Records that findings have kept.
    kept: HashMap<EventId, Kept>,
    outlines: IndexMap<Place, Outline>,
    /// `None` if all values are shown.
    privacy: Option<Privacy>,
    /// From other runs. They come after this run's own.
    appended: Vec<Timeline>,
}

impl Timelines {
    /// Of the history's records, and those `kept` with findings.
    pub fn new(snapshot: Snapshot, pattern_names: Vec<String>, kept: Vec<Kept>) -> Self {
        let kept: HashMap<_, _> =
            kept.into_iter().map(|kept| (kept.entry().record.id, kept)).collect();
        let entries = || kept.values().map(Kept::entry).chain(snapshot.history.lock_entries());
        let privacy = snapshot.hides_values.then(|| Privacy::new(entries(), &snapshot.patterns));
        let is_on_a_timeline = |record: &&Record| {
            record.kind.is_about_a_lock() && snapshot.patterns[record.pattern].is_lock()
        };
        let mut records: Vec<_> =
            entries().map(|entry| entry.record).filter(is_on_a_timeline).collect();
        records.sort_unstable_by_key(|record| record.id);
        records.dedup_by_key(|record| record.id);
        let mut outlines = IndexMap::<Place, Outline>::new();
        for record in records {
            outlines.entry((record.test, record.key)).or_default().events.push(record.id);
        }
        Self { snapshot, pattern_names, kept, outlines, privacy, appended: Vec::new() }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn pattern_names(&self) -> &[String] {
        &self.pattern_names
    }

    /// The timeline that a record is on.
    pub fn index_of(&self, record: &Record) -> Option<usize> {
        self.outlines
            .get_index_of(&(record.test, record.key))
            .filter(|_| record.kind.is_about_a_lock())
    }

    /// Says that the key drew this one of the report's findings, or of its advice.
    pub fn mark(&mut self, place: Place, index: usize, is_advice: bool) {
        if let Some(outline) = self.outlines.get_mut(&place) {
            let marks = if is_advice { &mut outline.advice } else { &mut outline.findings };
            if !marks.contains(&index) {
                marks.push(index);
            }
        }
    }

    pub fn event(&self, entry: &Entry<'_>) -> ReportedEvent {
        let visibility =
            self.privacy.as_ref().map(|privacy| privacy.of(entry, &self.snapshot.patterns));
        event(entry, entry.spell_with(visibility.as_ref().map(|visibility| visibility as _)))
    }

    pub fn place_at(&self, index: usize) -> Option<Place> {
        self.outlines.get_index(index).map(|(place, _)| *place)
    }

    pub fn unmark_all(&mut self) {
        for outline in self.outlines.values_mut() {
            (outline.findings, outline.advice) = Default::default();
        }
    }

    pub fn at(&self, index: usize) -> Option<Timeline> {
        self.timeline(self.outlines.get_index(index)?.1)
    }

    /// Gives its index.
    pub fn append(&mut self, timeline: Timeline) -> usize {
        self.appended.push(timeline);
        self.outlines.len() + self.appended.len() - 1
    }

    fn timeline(&self, outline: &Outline) -> Option<Timeline> {
        let history = &self.snapshot.history;
        let entry = |id: &EventId| history.get(*id).or_else(|| self.kept.get(id).map(Kept::entry));
        let entries: Vec<_> = outline.events.iter().filter_map(entry).collect();
        let (first, last) = (entries.first()?.record, entries.last()?.record);
        let mut replay = Replay::default();
        entries.iter().for_each(|entry| replay.apply(entry));
        let times = || entries.iter().map(|entry| entry.record.at_ms);
        let now_ms =
            self.snapshot.clocks.get(&first.connection.yard()).filter(|_| replay.is_open());
        let to_ms = times().chain(now_ms.copied()).max()?;
        let last_event = if replay.is_open() { EventId::MAX } else { last.id };
        let (faults, faults_omitted) = self.faults(&entries, last_event);
        let (mut holds, overlaps, statistics) = replay.finish(to_ms);
        if let Some(privacy) = &self.privacy {
            let is_shown = |id| entry(&id).is_some_and(|take| privacy.shows_token_of(&take));
            holds
                .iter_mut()
                .filter(|hold| !is_shown(hold.id))
                .for_each(|hold| hold.token = HIDDEN.into());
        }
        Some(Timeline {
            key: printable(entries[0].key()),
            db: first.db as usize,
            pattern: self.pattern_names[first.pattern.0 as usize].clone(),
            test: history.test_name(first.test).map(|name| name.to_string()),
            form: first.form,
            from_ms: times().min()?,
            to_ms,
            holds,
            events: entries.iter().map(|entry| self.event(entry)).collect(),
            faults,
            faults_omitted,
            is_partial: first.id < history.first_whole_event(),
            findings: outline.findings.clone(),
            advice: outline.advice.clone(),
            overlaps,
            statistics,
        })
    }

    /// Those that fell on this key, and how many more did.
    fn faults(&self, entries: &[Entry<'_>], last_event: EventId) -> (Vec<TimelineFault>, u64) {
        let (first, all) = (entries[0].record, &self.snapshot.history.faults);
        let key = first.key.in_db(first.db as usize);
        let start = all.partition_point(|fault| fault.before_event <= first.id);
        let during = all.range(start..).take_while(|fault| fault.before_event <= last_event);
        let is_own = |fault: &&FaultRecord| {
            fault.yard == first.connection.yard()
                && (fault.keys.is_empty() || fault.keys.contains(&key))
        };
        let own: Vec<_> = during.filter(is_own).collect();
        let mut shown: Vec<_> = (0..own.len()).collect();
        if own.len() > FAULTS_MAX {
            let losses = entries.iter().map(|entry| entry.record);
            let losses = losses
                .filter(|record| matches!(record.kind, RecordKind::Expired | RecordKind::Lost));
            let last_before = |record: &Record| {
                own.partition_point(|fault| fault.before_event <= record.id).checked_sub(1)
            };
            let causes: HashSet<_> = losses.filter_map(last_before).collect();
            shown.sort_by_key(|index| std::cmp::Reverse((causes.contains(index), *index)));
            shown.truncate(FAULTS_MAX);
            shown.sort_unstable();
        }
        let spell = |index: &usize| {
            let FaultRecord { at_ms, until_ms, before_event, ref what, .. } = *own[*index];
            TimelineFault { at_ms, until_ms, before_event, what: what.to_string() }
        };
        (shown.iter().map(spell).collect(), (own.len() - shown.len()) as u64)
    }
}

impl Serialize for Timelines {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let own = self.outlines.values().filter_map(|outline| self.timeline(outline));
        serializer.collect_seq(own.chain(self.appended.iter().cloned()))
    }
}

fn event(entry: &Entry<'_>, SpeltStep { own, calls, site }: SpeltStep) -> ReportedEvent {
    let record = entry.record;
    ReportedEvent {
        id: record.id,
        at_ms: record.at_ms,
        node: record.connection.node(),
        action: record.kind,
        intent: record.intent,
        key: None,
        client: client(entry, site.as_ref()),
        sites: site.into_iter().collect(),
        command: own.command,
        reply: own.reply,
        calls: calls.iter().map(|call| format!("{} -> {}", call.command, call.reply)).collect(),
        hold: Some(record.hold).filter(|id| *id > 0),
        victim: Some(record.victim).filter(|id| *id > 0),
    }
}
