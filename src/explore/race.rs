//! Places where two clients nearly met in a run with no mishap, and a pause could make them meet.

use std::time::Duration;

use foldhash::HashMap;

use super::hold::{CleanTest, Hold};
use super::point::{KeyName, Point};
use super::request::{Fingerprint, Signature};
use super::trace::{Entry, Note};
use crate::node::sender::Code;

/// Steps that are further apart than this did not nearly meet.
const GAP_MAX: Duration = Duration::from_secs(2);
/// What a pause has beyond twice the gap, for a busy machine.
const SLACK: Duration = Duration::from_secs(1);
/// Of the holds or the steps that follow one, so many are compared with it.
const NEIGHBOURS_MAX: usize = 32;

/// One client's step, after which it is held until another client has taken a step of its own.
#[derive(Clone)]
pub struct Race {
    pub kind: RaceKind,
    pub after: StepPoint,
    pub until: Until,
    /// It is let go after this long in any case.
    pub limit: Duration,
    /// Both used one connection and no package says by which thread, so there may be only one client.
    pub is_guess: bool,
}

#[derive(Clone)]
pub struct StepPoint {
    pub point: Point,
    pub signature: Signature,
}

#[derive(Clone)]
pub enum RaceKind {
    /// It reads data and then writes it, and no one lock keeps the other client away meanwhile.
    Update { write: StepPoint, own: Fingerprint, others: Fingerprint },
    /// It takes two locks, and the other client takes them in the opposite order.
    Order,
    /// It reads a lock as free, and takes it in a second step.
    Take,
}

#[derive(Clone)]
pub enum Until {
    /// Of the key of the step after which it is held.
    Read,
    Write,
    Grant(KeyName),
    /// It is held for the whole time, at a place where that reorders nothing.
    Never,
}

impl Race {
    /// The same delay, after the client's write and not before it.
    pub fn control(&self) -> Option<Self> {
        let RaceKind::Update { write, .. } = &self.kind else { return None };
        Some(Self { after: write.clone(), until: Until::Never, ..self.clone() })
    }
}

/// Finds the races in one test's holds.
pub struct Races<'a> {
    holds: &'a [Hold],
    /// The reads and writes of each key, in order.
    accesses: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> Races<'a> {
    pub fn new(holds: &'a [Hold]) -> Self {
        let mut accesses = HashMap::<_, Vec<_>>::default();
        for (index, entry) in holds.first().into_iter().flat_map(|hold| hold.test.log.from(0)) {
            if entry.is_data() && entry.caller.code != Code::Setup {
                accesses.entry(entry.key()).or_default().push(index);
            }
        }
        Self { holds, accesses }
    }

    /// One in which the hold at this place among the test's has a part.
    pub fn of(&self, place: usize) -> Option<Race> {
        self.racy_take(place).or_else(|| self.opposite_order(place)).or_else(|| self.update(place))
    }

    fn later(&self, place: usize) -> impl Iterator<Item = &'a Hold> + Clone {
        self.holds[place + 1..].iter().take(NEIGHBOURS_MAX)
    }

    fn racy_take(&self, place: usize) -> Option<Race> {
        let hold = &self.holds[place];
        let (take, log) = (hold.take(), &hold.test.log);
        (!hold.grant().is_exclusive && take.command != "exec").then_some(())?;
        let mut earlier =
            log.entries[..hold.outline.take].iter().enumerate().rev().take(NEIGHBOURS_MAX);
        let (read, _) =
            earlier.find(|(_, entry)| entry.is_on_key_of(take) && !entry.touch.is_change)?;
        let is_others =
            |other: &&Hold| other.take().is_on_key_of(take) && !other.take().is_same_client(take);
        let other = self.later(place).find(is_others)?;
        let until = Until::Grant(hold.test.key_name(take.key()));
        race(&hold.test, RaceKind::Take, (read, other.outline.take), until, None)
    }

    fn opposite_order(&self, place: usize) -> Option<Race> {
        let outer = &self.holds[place];
        let is_inside = |inner: &Hold, outer: &Hold| {
            (outer.outline.take + 1..outer.outline.release).contains(&inner.outline.take)
                && inner.take().is_same_client(outer.take())
        };
        let is_on = |hold: &Hold, other: &Hold| hold.take().is_on_key_of(other.take());
        let is_plain = |hold: &Hold| hold.outline.nodes.len() == 1 && !hold.grant().is_shared;
        is_plain(outer).then_some(())?;
        let mut inners =
            self.later(place).filter(|inner| is_inside(inner, outer) && is_plain(inner));
        inners.find_map(|inner| {
            let other = self.later(place).find(|other| {
                is_on(other, inner)
                    && !other.take().is_same_client(outer.take())
                    && self.later(place).any(|last| is_on(last, outer) && is_inside(last, other))
            })?;
            let until = Until::Grant(outer.test.key_name(inner.take().key()));
            let steps = (outer.outline.take, other.outline.take);
            race(&outer.test, RaceKind::Order, steps, until, Some(outer))
        })
    }

    /// Around the hold's own steps on data, as the first of the two clients or as the second.
    fn update(&self, place: usize) -> Option<Race> {
        let hold = &self.holds[place];
        let around = |(index, entry): (usize, &Entry)| {
            let accesses = self.accesses.get(entry.key())?;
            let at = accesses.binary_search(&index).ok()?;
            let reads = at.saturating_sub(3)..=at;
            Some(reads.filter_map(move |read| self.update_from(&hold.test, &accesses[read..])))
        };
        hold.data().filter_map(around).flatten().min_by_key(|race| race.is_guess)
    }

    /// `accesses` may start with one client's read and write, and go on to another's write.
    fn update_from(&self, test: &CleanTest, accesses: &[usize]) -> Option<Race> {
        let entry = |index: usize| &test.log.entries[index];
        let [read, write, later @ ..] = accesses else { return None };
        let (read, write) = (*read, *write);
        let is_update = entry(read).is_read() && entry(write).is_plain_write();
        (is_update && entry(read).is_same_client(entry(write))).then_some(())?;
        let at = later.iter().take(NEIGHBOURS_MAX).position(|index| !entry(*index).is_read())?;
        let others = later[at];
        let others_read =
            later[..at].iter().rfind(|read| entry(**read).is_same_client(entry(others)));
        // A pool lends a connection to one thread after another.
        let is_guess = entry(others).is_same_client(entry(write))
            && entry(others).caller.is_same_thread(&entry(write).caller).is_none();
        let is_others_update = entry(others).is_plain_write()
            && !matches!(entry(others).command, "del" | "unlink")
            && (is_guess || !entry(others).is_same_client(entry(write)))
            && entry(others).is_in_yard_of(entry(write))
            && (others_read.is_some() || !entry(others).is_overwrite())
            && !test.log.has_note_between(Note::Flush, read, others);
        // Two that store the same value lose nothing.
        let is_same_value =
            entry(write).is_overwrite() && entry(write).fingerprint == entry(others).fingerprint;
        (is_others_update && !is_same_value).then_some(())?;

        let shared_lock = |own: (usize, usize), theirs: (usize, usize)| {
            let is_theirs = |hold: &&Hold| {
                self.covering(theirs).any(|other| other.take().is_on_key_of(hold.take()))
            };
            self.covering(own).find(is_theirs)
        };
        let others_start = others_read.copied().unwrap_or(others);
        if shared_lock((read, write), (others_start, others)).is_some() {
            return None;
        }
        // The other cannot come to its write while this one has the lock, but it can read.
        let (until, passing) = match shared_lock((read, read), (others, others)) {
            Some(_) if others_read.is_some() => (Until::Read, others_start),
            Some(_) => return None,
            None => (Until::Write, others),
        };
        let (own, others) = (entry(write).fingerprint, entry(others).fingerprint);
        let kind = RaceKind::Update { write: step_point(test, write), own, others };
        let race = race(test, kind, (read, passing), until, self.covering((read, read)).next())?;
        Some(Race { is_guess, ..race })
    }

    fn covering(&self, (from, to): (usize, usize)) -> impl Iterator<Item = &'a Hold> {
        let begun = self.holds.partition_point(|hold| hold.outline.take < from);
        let latest = self.holds[..begun].iter().rev().take(NEIGHBOURS_MAX);
        latest.filter(move |hold| to < hold.outline.release)
    }
}

fn race(
    test: &CleanTest,
    kind: RaceKind,
    (after, passing): (usize, usize),
    until: Until,
    under: Option<&Hold>,
) -> Option<Race> {
    let gap = test.log.entries[passing].at.saturating_sub(test.log.entries[after].at);
    let lease = under.and_then(|hold| hold.grant().lease_ms);
    let half_lease = lease.map_or(Duration::MAX, |ms| Duration::from_millis(ms.unsigned_abs() / 2));
    let limit = (2 * gap + SLACK).min(half_lease);
    (gap <= GAP_MAX && gap < limit).then(|| Race {
        kind,
        after: step_point(test, after),
        until,
        limit,
        is_guess: false,
    })
}

fn step_point(test: &CleanTest, index: usize) -> StepPoint {
    let signature = test.log.entries[index].signature;
    StepPoint { point: test.point(index, |entry: &Entry| entry.signature == signature), signature }
}
