//! Detections of one kind, counted, with the story of one of them.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::detection::Detection;
use crate::audit::history::{Entry, History, Kept};

/// The events around a finding that are kept with it, for its timeline.
const CONTEXT_EVENTS_MAX: usize = 64;
/// They are looked for among so many of the latest.
const CONTEXT_SEARCH_MAX: usize = 8192;
const TESTS_MAX: usize = 100;

#[derive(Clone)]
pub struct Folded {
    pub count: u64,
    pub tests: IndexSet<Arc<str>, RandomState>,
    /// The first, unless a later one has more lines of the user's code.
    pub example: Detection,
    /// The events that it cites, and some of those among them.
    pub story: Arc<[Kept]>,
    has_context: bool,
    /// Of the example, once another has been compared with it.
    missing_lines: Option<usize>,
}

impl Folded {
    /// With nothing counted yet.
    pub fn new(history: &History, example: &Detection, has_context: bool) -> Self {
        let (story, example) = (story(history, example, has_context), example.clone());
        let tests = IndexSet::default();
        Self { count: 0, tests, example, story, has_context, missing_lines: None }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.story.iter().map(Kept::entry)
    }

    pub fn cited(&self) -> impl Iterator<Item = Entry<'_>> {
        self.entries().filter(|entry| self.example.events.contains(&entry.record.id))
    }

    pub fn add(&mut self, history: &History, detection: &Detection) {
        self.count += 1;
        if let Some(name) = history.test_name(detection.test)
            && self.tests.len() < TESTS_MAX
            && self.tests.last() != Some(name)
        {
            self.tests.insert(name.clone());
        }
        if history.has_senders && self.count > 1 {
            self.prefer_lines(history, detection);
        }
    }

    /// Stacks are sampled, so not every detection has its lines.
    fn prefer_lines(&mut self, history: &History, detection: &Detection) {
        let missing = self.missing_lines.unwrap_or_else(|| missing_lines(self.cited()));
        self.missing_lines = Some(missing);
        let cited = detection.events.iter().filter_map(|id| history.get(*id));
        if missing > 0 && missing_lines(cited) < missing {
            self.tell_by(history, detection);
        }
    }

    /// Makes this the example.
    pub fn tell_by(&mut self, history: &History, detection: &Detection) {
        self.story = story(history, detection, self.has_context);
        (self.example, self.missing_lines) = (detection.clone(), None);
    }
}

/// How many of these a client sent from a line that is not known.
fn missing_lines<'a>(cited: impl Iterator<Item = Entry<'a>>) -> usize {
    let missing = cited.filter(|entry| entry.record.intent.is_some() && !entry.has_line());
    missing.map(|entry| entry.record.id).collect::<IndexSet<_>>().len()
}

/// The cited events that are still in the history, and the latest others on its key among them.
fn story(history: &History, detection: &Detection, with_context: bool) -> Arc<[Kept]> {
    let cited = &detection.events;
    let mut entries: Vec<_> = cited.iter().filter_map(|id| history.get(*id)).collect();
    if let (true, Some(first), Some(subject)) =
        (with_context, cited.iter().min(), history.get(detection.subject))
    {
        let latest = history.lock_entries().rev().take(CONTEXT_SEARCH_MAX);
        let around = latest.take_while(|entry| entry.record.id > *first).filter(|entry| {
            (entry.record.key, entry.record.test) == (subject.record.key, subject.record.test)
        });
        entries.extend(around.take(CONTEXT_EVENTS_MAX));
    }
    entries.sort_unstable_by_key(|entry| entry.record.id);
    entries.dedup_by_key(|entry| entry.record.id);
    entries.iter().map(Entry::keep).collect()
}
